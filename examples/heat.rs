//! Heat spreads through a square plate whose top edge is hot. One team lives through all the steps.
//!
//! `cargo run --release --example heat [SIDE]`
#![forbid(unsafe_code)]

use omp_core::*;

const STEPS: usize = 4000;
const HOT: f64 = 100.0;
const ROOM: f64 = 20.0;

fn plate(side: usize) -> Vec<f64> {
    (0..side * side).map(|cell| if cell < side { HOT } else { ROOM }).collect()
}

/// Sets each inner cell of row `i` to the mean of its neighbours in `old`. The edges keep their temperature.
fn relax(old: &[f64], i: usize, row: &mut [f64]) {
    let side = row.len();
    if i == 0 || i == side - 1 {
        return;
    }
    let [above, here, below] = [i - 1, i, i + 1].map(|i| &old[i * side..][..side]);
    for j in 1..side - 1 {
        row[j] = 0.25 * (above[j] + below[j] + here[j - 1] + here[j + 1]);
    }
}

fn serial(side: usize, steps: usize) -> Vec<f64> {
    let (mut old, mut new) = (plate(side), plate(side));
    for _ in 0..steps {
        new.chunks_mut(side).enumerate().for_each(|(i, row)| relax(&old, i, row));
        (old, new) = (new, old);
    }
    old
}

fn parallel(side: usize, steps: usize) -> Vec<f64> {
    let (mut even, mut odd) = (plate(side), plate(side));
    team().share((&mut even[..], &mut odd[..])).parallel(|cx, (mut old, mut new)| {
        for _ in 0..steps {
            cx.for_each(indexed(new.chunks_mut(side)), |cx, (i, row)| relax(old.read(cx), i, row));
            (old, new) = (new, old);
        }
    });
    if steps.is_multiple_of(2) { even } else { odd }
}

fn main() {
    let side = omp_examples::size_argument("side", 256, 3..=16_384);
    let (expected, plate) = omp_examples::compare(|| serial(side, STEPS), || parallel(side, STEPS));
    assert!(plate == expected, "the two forms must agree bit for bit");
    let mean = team().reproducible(side).reduce(&plate, op::Sum, |_, &cell| cell) / plate.len() as f64;
    println!("mean temperature of the {side} x {side} plate after {STEPS} steps: {mean:.4} degrees");
}

#[test]
fn the_centre_settles_at_the_mean_of_the_four_edges() {
    let plate = parallel(15, 2001);
    assert_eq!(plate, serial(15, 2001));
    assert!((plate[7 * 15 + 7] - (HOT + 3.0 * ROOM) / 4.0).abs() < 1e-9);
}
