//! Solves Poisson's equation on a square grid by conjugate gradients. One team runs all iterations, and since every
//! member gets each dot product, all decide alike when to stop.
//!
//! `cargo run --release --example conjugate_gradient [SIDE]`
#![forbid(unsafe_code)]

use omp_core::*;

/// The square of the residual's length, as a share of what it was at the start.
const TOLERANCE: f64 = 1e-16;

/// Sets `row` to row `i` of the five-point Laplacian of `grid`, and returns its dot product with that row of `grid`.
fn laplacian(grid: &[f64], i: usize, row: &mut [f64]) -> f64 {
    let side = row.len();
    let here = &grid[i * side..][..side];
    row.iter_mut().zip(here).for_each(|(cell, here)| *cell = 4.0 * here);
    let mut subtract = |from: usize, cells: &[f64]| row[from..].iter_mut().zip(cells).for_each(|(cell, x)| *cell -= x);
    subtract(0, &here[1..]);
    subtract(1, here);
    for neighbour in [i.wrapping_sub(1), i + 1].into_iter().filter(|&neighbour| neighbour < side) {
        subtract(0, &grid[neighbour * side..]);
    }
    row.iter().zip(here).map(|(a, b)| a * b).sum()
}

/// Moves one unknown along its direction `p`, whose image is `q`. Returns the square of its new residual.
fn advance(step: f64, (x, r, p, q): (&mut f64, &mut f64, &f64, &f64)) -> f64 {
    *x += step * p;
    *r -= step * q;
    *r * *r
}

/// The unknowns, the residual, the direction and its image, for a right-hand side of ones.
fn start(side: usize) -> [Vec<f64>; 4] {
    [0.0, 1.0, 1.0, 0.0].map(|value| vec![value; side * side])
}

fn serial(side: usize) -> Vec<f64> {
    let [mut x, mut r, mut p, mut q] = start(side);
    let (mut length, goal) = (x.len() as f64, TOLERANCE * x.len() as f64);
    while length > goal {
        let step = length / q.chunks_mut(side).enumerate().map(|(i, row)| laplacian(&p, i, row)).sum::<f64>();
        let cells = x.iter_mut().zip(&mut r).zip(&p).zip(&q);
        let before = std::mem::replace(&mut length, cells.map(|(((x, r), p), q)| advance(step, (x, r, p, q))).sum());
        p.iter_mut().zip(&r).for_each(|(p, r)| *p = r + length / before * *p);
    }
    x
}

fn parallel(side: usize) -> Vec<f64> {
    let [mut x, mut r, mut p, mut q] = start(side);
    team().share((&mut x[..], &mut r[..], &mut p[..], &mut q[..])).parallel(|cx, (x, r, p, q)| {
        let (mut length, goal) = (x.len() as f64, TOLERANCE * x.len() as f64);
        while length > goal {
            let step =
                length / cx.reduce(indexed(q.chunks_mut(side)), op::Sum, |cx, (i, row)| laplacian(p.read(cx), i, row));
            let cells = (x.iter_mut(), r.iter_mut(), p.iter(), q.iter());
            let before = std::mem::replace(&mut length, cx.reduce(cells, op::Sum, |_, cell| advance(step, cell)));
            cx.for_each((p.iter_mut(), r.iter()), |_, (p, r)| *p = r + length / before * *p);
        }
    });
    x
}

/// The largest amount by which an equation is off.
fn residual(side: usize, x: &[f64]) -> f64 {
    team().reduce(0..side, op::Max, |_, i| {
        let mut row = vec![0.0; side];
        laplacian(x, i, &mut row);
        row.iter().map(|cell| (cell - 1.0).abs()).fold(0.0, f64::max)
    })
}

fn main() {
    let side = omp_examples::size_argument("side", 300, 1..=8192);
    let (alone, together) = omp_examples::compare(|| serial(side), || parallel(side));
    let [alone, together] = [alone, together].map(|x| residual(side, &x));
    println!("largest residual of {} equations: {together:.1e}, and {alone:.1e} in the serial form", side * side);
}

#[test]
fn both_forms_solve_the_equations() {
    assert_eq!(parallel(2), [0.5; 4]);
    assert!(residual(20, &parallel(20)) < 1e-6 && residual(20, &serial(20)) < 1e-6);
}
