use omp_core::*;

fn with_an_earlier_variable_of_that_name(i: u32) {
    parallel!(collapse(2) for i in 0..10 {
        for j in 0..i {
            println!("{i} {j}");
        }
    });
}

fn two_loops_further_in(i: usize, lengths: [usize; 3]) {
    parallel!(collapse(3) for i in 0..3usize {
        for j in 0..3 {
            for k in 0..lengths[i] {
                println!("{i} {j} {k}");
            }
        }
    });
}

fn main() {}
