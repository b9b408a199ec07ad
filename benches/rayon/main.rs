//! Programs that know only rayon. `compare.py` builds this twice, and has the two take turns.
//!
//! It lists its cases. Then for each line `INDEX CALLS` that it reads, it prints the seconds per call and the result.

mod demos;
mod iterators;
mod jobs;

use std::hint::black_box;
use std::io::stdin;
use std::time::Instant;

/// One call of a program, which gives a checksum.
type Call = Box<dyn FnMut() -> u64>;
/// A name, a small and a large size, and what prepares the input of a size.
type Program = (&'static str, [usize; 2], fn(usize) -> Call);

fn mix(value: u64) -> u64 {
    let value = (value ^ value >> 30).wrapping_add(1).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    (value ^ value >> 27).wrapping_mul(0x94d0_49bb_1331_11eb) >> 32
}

/// About two nanoseconds of work for each step.
fn work(seed: u64, steps: usize) -> u64 {
    (0..steps).fold(seed, |value, _| mix(value))
}

fn numbers(count: usize) -> Vec<u64> {
    (0..count as u64).map(mix).collect()
}

fn main() {
    let programs = [iterators::PROGRAMS, jobs::PROGRAMS, demos::PROGRAMS].concat();
    let sized =
        |&(name, [small, large], prepare): &Program| [(name, "small", small, prepare), (name, "large", large, prepare)];
    let cases: Vec<_> = programs.iter().flat_map(sized).collect();
    println!("{}", cases.iter().map(|(name, kind, ..)| format!("{kind}/{name}")).collect::<Vec<_>>().join(" "));
    let mut prepared: Option<(usize, Call)> = None;
    for line in stdin().lines() {
        let words: Vec<usize> = line.unwrap().split(' ').map(|word| word.parse().unwrap()).collect();
        let (index, calls, (_, _, size, prepare)) = (words[0], words[1], cases[words[0]]);
        prepared.take_if(|(last, _)| *last != index);
        let (_, call) = prepared.get_or_insert_with(|| (index, prepare(size)));
        let (result, start) = (call(), Instant::now());
        (0..calls).for_each(|_| _ = black_box(call()));
        println!("{} {result}", start.elapsed().as_secs_f64() / calls as f64);
    }
}
