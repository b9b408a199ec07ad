//! Rust loops and OpenBLAS take turns on one pool of threads. It needs OpenBLAS's OpenMP build.
//!
//! `cargo run --release -p omp-interop-examples --features openblas --bin openblas`

use std::ffi::c_int;

use omp_core::{indexed, op, team};
// Links the C entry points, which OpenBLAS then finds before libgomp's.
use omp_shared as _;

const SIDE: usize = 512;

#[link(name = "openblas")]
unsafe extern "C" {
    fn cblas_dgemm(
        layout: c_int,
        transpose_a: c_int,
        transpose_b: c_int,
        m: c_int,
        n: c_int,
        k: c_int,
        alpha: f64,
        a: *const f64,
        a_stride: c_int,
        b: *const f64,
        b_stride: c_int,
        beta: f64,
        product: *mut f64,
        product_stride: c_int,
    );
}

fn square(matrix: &[f64]) -> Vec<f64> {
    const ROW_MAJOR: c_int = 101;
    const AS_IS: c_int = 111;
    assert_eq!(matrix.len(), SIDE * SIDE);
    let (mut product, a, n) = (vec![0.0; SIDE * SIDE], matrix.as_ptr(), SIDE as c_int);
    // SAFETY: both matrices have `n` rows of `n` numbers.
    unsafe { cblas_dgemm(ROW_MAJOR, AS_IS, AS_IS, n, n, n, 1.0, a, n, a, n, 0.0, product.as_mut_ptr(), n) };
    product
}

fn main() -> std::io::Result<()> {
    // A Markov chain that steps either way round a ring.
    let mut matrix = vec![0.0; SIDE * SIDE];
    team().for_each(indexed(&mut matrix), |_, (index, cell)| {
        let distance = (index / SIDE).abs_diff(index % SIDE);
        *cell = if distance == 1 || distance == SIDE - 1 { 0.5 } else { 0.0 };
    });
    for _ in 0..3 {
        matrix = square(&matrix);
    }
    let trace = team().reduce(0..SIDE, op::Sum, |_, row| matrix[row * SIDE + row]);
    println!("chance of being back after 8 steps: {}", trace / SIDE as f64);
    println!("threads in this process: {}", std::fs::read_dir("/proc/self/task")?.count());
    Ok(())
}
