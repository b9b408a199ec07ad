use omp_core::*;

macro_rules! bail {
    () => {
        return
    };
}

fn jumps() {
    parallel!(for i in 0..9 { if i == 3 { break } });
    parallel!(for i in 0..9 { if i == 3 { return } });
    parallel!(for i in 0..9 { u8::try_from(i)?; });
}

fn a_jump_in_another_macro() {
    parallel!(for i in 0..9 { if i == 3 { bail!() } });
}

fn a_jump_to_an_outer_label() {
    'outer: loop {
        parallel!(for _ in 0..9 { continue 'outer });
    }
}

fn main() {}
