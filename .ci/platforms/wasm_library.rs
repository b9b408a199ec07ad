//! A library for a web page, as its author would build it: with rayon on our `rayon-core`, and `omp-core` beside it.

use rayon::prelude::*;

#[unsafe(no_mangle)]
pub extern "C" fn main(_: i32, _: i32) -> i32 {
    let with_omp = |end| omp_core::team().num_threads(4).reduce(1..end, omp_core::op::Sum, |_, i: u32| i);
    let with_rayon = |end| (1..end).into_par_iter().sum::<u32>();
    assert_eq!([with_omp(101), with_rayon(101)], [5050; 2]);

    let mut sums: Vec<_> = (1..3000).into_par_iter().rev().map(with_omp).collect();
    sums.par_sort();
    assert_eq!(sums, omp_core::team().map(1..3000, |_, end| with_rayon(end)));
    0
}
