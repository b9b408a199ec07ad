//! The kinds of work that rayon's demos have.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::Scope;
use rayon::prelude::*;

use crate::{Call, Program, mix, numbers};

fn life(side: usize) -> Call {
    let board: Vec<bool> = numbers(side * side).iter().map(|number| number % 3 == 0).collect();
    Box::new(move || {
        let next = |cell: usize| {
            let around = |at: usize| [(at + side - 1) % side, at, (at + 1) % side];
            let rows = around(cell / side).map(|row| around(cell % side).map(|column| board[row * side + column]));
            let alive = rows.as_flattened().iter().filter(|&&it| it).count();
            alive == 3 || (alive == 4 && board[cell])
        };
        (0..side * side).into_par_iter().map(next).collect::<Vec<_>>().iter().filter(|&&it| it).count() as u64
    })
}

fn matrix_product(side: usize) -> Call {
    fn rows(out: &mut [f32], left: &[f32], right: &[f32], side: usize) {
        if out.len() > side {
            let half = out.len() / side / 2 * side;
            let ((out_a, out_b), (left_a, left_b)) = (out.split_at_mut(half), left.split_at(half));
            rayon::join(|| rows(out_a, left_a, right, side), || rows(out_b, left_b, right, side));
            return;
        }
        out.fill(0.0);
        for (factor, row) in left.iter().zip(right.chunks(side)) {
            out.iter_mut().zip(row).for_each(|(out, value)| *out += factor * value);
        }
    }
    let matrix: Vec<f32> = numbers(side * side).iter().map(|number| (number % 8) as f32).collect();
    let mut product = matrix.clone();
    Box::new(move || {
        rows(&mut product, &matrix, &matrix, side);
        product[side + 1] as u64
    })
}

fn bodies(count: usize) -> Call {
    let places: Vec<[f64; 3]> =
        numbers(count).iter().map(|&it| [it, it >> 8, it >> 16].map(|x| (x % 256) as f64)).collect();
    let mut forces = vec![0.0; count];
    Box::new(move || {
        forces.par_iter_mut().zip(&places).for_each(|(force, own)| {
            let distance = |other: &[f64; 3]| (0..3).map(|axis| (own[axis] - other[axis]).powi(2)).sum::<f64>() + 1.0;
            *force = places.iter().map(|other| (other[0] - own[0]) / (distance(other) * distance(other).sqrt())).sum();
        });
        forces[3].to_bits()
    })
}

fn sieve(limit: usize) -> Call {
    let primes: Vec<usize> = (2..=limit.isqrt()).filter(|&n| (2..n).all(|divisor| n % divisor != 0)).collect();
    let (mut is_prime, span) = (vec![true; limit], (limit / 16).min(1 << 15));
    Box::new(move || {
        let strike = |(index, part): (usize, &mut [bool])| {
            part.fill(true);
            for &prime in &primes {
                let first = (index * span).next_multiple_of(prime).max(prime * prime) - index * span;
                part.iter_mut().skip(first).step_by(prime).for_each(|it| *it = false);
            }
            part.iter().filter(|&&it| it).count() as u64
        };
        is_prime.par_chunks_mut(span).enumerate().map(strike).sum()
    })
}

fn quicksort(values: &mut [u64]) {
    if values.len() <= 16 {
        return values.sort_unstable();
    }
    let (last, mut below) = (values.len() - 1, 0);
    for index in 0..last {
        let is_below = values[index] < values[last];
        values.swap(index, below);
        below += usize::from(is_below);
    }
    values.swap(below, last);
    let (low, high) = values.split_at_mut(below);
    rayon::join(|| quicksort(low), || quicksort(&mut high[1..]));
}

fn mergesort(values: &mut [u64], spare: &mut [u64]) {
    if values.len() <= 64 {
        return values.sort_unstable();
    }
    let half = values.len() / 2;
    let ((low, high), (spare_low, spare_high)) = (values.split_at_mut(half), spare.split_at_mut(half));
    rayon::join(|| mergesort(low, spare_low), || mergesort(high, spare_high));
    let (mut from_low, mut from_high) = (0, 0);
    for out in spare.iter_mut() {
        let takes_low = from_high == high.len() || (from_low < low.len() && low[from_low] <= high[from_high]);
        *out = if takes_low { low[from_low] } else { high[from_high] };
        (from_low, from_high) = (from_low + usize::from(takes_low), from_high + usize::from(!takes_low));
    }
    values.copy_from_slice(spare);
}

fn sorting(count: usize, sort: fn(&mut [u64], &mut [u64])) -> Call {
    let (input, mut spare) = (numbers(count), vec![0; count]);
    Box::new(move || {
        let mut values = input.clone();
        sort(&mut values, &mut spare);
        values[count / 3]
    })
}

/// Branch and bound, with a job for each partial tour near the root.
fn extend_tour<'s>(scope: &Scope<'s>, best: &'s AtomicU64, last: u64, unvisited: u32, length: u64) {
    let road = move |to: u64| mix(last.min(to) * 64 + last.max(to)) % 100;
    if unvisited == 0 {
        best.fetch_min(length + road(0), Relaxed);
    }
    for city in (1..32).filter(|&city| unvisited >> city & 1 == 1 && length + road(city) < best.load(Relaxed)) {
        let go_on = move |scope: &Scope<'s>| extend_tour(scope, best, city, unvisited ^ 1 << city, length + road(city));
        if unvisited.count_ones() > 4 { scope.spawn(go_on) } else { go_on(scope) }
    }
}

fn salesman(cities: usize) -> Call {
    Box::new(move || {
        let best = AtomicU64::new(u64::MAX);
        rayon::scope(|scope| extend_tour(scope, &best, 0, (1 << cities) - 2, 0));
        best.into_inner()
    })
}

fn factorial(n: usize) -> Call {
    Box::new(move || (1..n as u64 + 1).into_par_iter().reduce(|| 1, |a, b| a * b % 4_294_967_291))
}

fn pythagoras(limit: usize) -> Call {
    fn are_coprime(a: u64, b: u64) -> bool {
        if b == 0 { a == 1 } else { are_coprime(b, a % b) }
    }
    let triples =
        |m: u64| (1..m).into_par_iter().filter(move |n| (m - n) % 2 == 1 && are_coprime(m, *n)).map(move |n| m * n);
    Box::new(move || (1..limit as u64).into_par_iter().flat_map(triples).sum())
}

pub const PROGRAMS: &[Program] = &[
    ("life", [50, 1000], life),
    ("matrix_product", [48, 400], matrix_product),
    ("bodies", [64, 2000], bodies),
    ("sieve", [8000, 8_000_000], sieve),
    ("quicksort", [3000, 1_000_000], |count| sorting(count, |values, _| quicksort(values))),
    ("mergesort", [3000, 500_000], |count| sorting(count, mergesort)),
    ("salesman", [8, 13], salesman),
    ("factorial", [4000, 4_000_000], factorial),
    ("pythagoras", [80, 1500], pythagoras),
];
