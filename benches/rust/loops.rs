//! Loops. Each is started from the main thread, as a program would.

use std::hint::black_box;

use criterion::Criterion;
use omp_core::*;
use rayon::prelude::*;

use crate::{churn, group};

pub fn run(criterion: &mut Criterion) {
    for len in [2048, 1 << 23] {
        sum(criterion, len);
    }
    for len in [1 << 14, 1 << 23] {
        saxpy(criterion, len);
    }
    stencil(criterion, 256, 1000);
    uneven_rows(criterion, 2000);
}

fn sum(criterion: &mut Criterion, len: usize) {
    let numbers: Vec<_> = (0..len as u64).collect();
    let (mut group, numbers) = (group(criterion, &format!("sum/{len}"), len), || black_box(&numbers[..]));
    group.bench_function("serial", |b| b.iter(|| numbers().iter().sum::<u64>()));
    group.bench_function("omp", |b| b.iter(|| team().reduce(numbers(), op::Sum, |_, &x| x)));
    group.bench_function("rayon", |b| b.iter(|| numbers().par_iter().sum::<u64>()));
}

/// In a team of one it keeps up with the serial loop only if it is vectorised too.
fn saxpy(criterion: &mut Criterion, len: usize) {
    let (a, x, mut y) = (black_box(1.5f32), vec![1.0f32; len], vec![0.0f32; len]);
    let mut group = group(criterion, &format!("saxpy/{len}"), len);
    group.bench_function("serial", |b| b.iter(|| y.iter_mut().zip(&x).for_each(|(y, x)| *y += a * x)));
    for (name, size) in [("omp-alone", 1), ("omp", 0)] {
        group.bench_function(name, |b| {
            b.iter(|| team().num_threads(size).for_each((&mut y, &x), |_, (y, x)| *y += a * x))
        });
    }
    group.bench_function("rayon", |b| b.iter(|| y.par_iter_mut().zip(&x).for_each(|(y, x)| *y += a * x)));
}

/// All contenders run the very same code for a row.
#[inline(never)]
fn relax(old: &[f64], i: usize, row: &mut [f64]) {
    let side = row.len();
    if (1..side - 1).contains(&i) {
        let [above, here, below] = [i - 1, i, i + 1].map(|i| &old[i * side..][..side]);
        (1..side - 1).for_each(|j| row[j] = 0.25 * (above[j] + below[j] + here[j - 1] + here[j + 1]));
    }
}

fn stencil(criterion: &mut Criterion, side: usize, steps: usize) {
    let mut even: Vec<_> = (0..side * side).map(|cell| (1 + cell % 7) as f64).collect();
    let (mut odd, mut group) = (even.clone(), group(criterion, &format!("stencil/{side}"), steps));
    let mut step_by_step = |step: &dyn Fn(&[f64], &mut [f64])| {
        for _ in 0..steps {
            step(&even, &mut odd);
            std::mem::swap(&mut even, &mut odd);
        }
    };
    group.bench_function("serial", |b| {
        b.iter(|| step_by_step(&|old, new| new.chunks_mut(side).enumerate().for_each(|(i, row)| relax(old, i, row))));
    });
    group.bench_function("rayon", |b| {
        b.iter(|| {
            step_by_step(&|old, new| new.par_chunks_mut(side).enumerate().for_each(|(i, row)| relax(old, i, row)))
        });
    });
    group.bench_function("omp", |b| {
        b.iter(|| {
            team().share((&mut even[..], &mut odd[..])).parallel(|cx, (mut old, mut new)| {
                for _ in 0..steps {
                    cx.for_each(indexed(new.chunks_mut(side)), |cx, (i, row)| relax(old.read(cx), i, row));
                    (old, new) = (new, old);
                }
            });
        });
    });
}

/// Each row takes longer than the one before.
fn uneven_rows(criterion: &mut Criterion, rows: usize) {
    let (mut results, mut group) = (vec![1; rows], group(criterion, &format!("uneven/{rows}"), rows));
    let row = |(i, result): (usize, &mut u64)| *result = churn(*result, 2 * i);
    group.bench_function("serial", |b| b.iter(|| results.iter_mut().enumerate().for_each(row)));
    group.bench_function("omp", |b| {
        b.iter(|| team().schedule(Schedule::Dynamic(1)).for_each(indexed(&mut results), |_, item| row(item)));
    });
    group.bench_function("rayon", |b| b.iter(|| results.par_iter_mut().enumerate().for_each(row)));
}
