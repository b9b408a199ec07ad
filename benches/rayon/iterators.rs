//! Iterators, collects, sorts and bridges.

use std::collections::HashMap;

use rayon::prelude::*;

use crate::{Call, Program, mix, numbers, work};

const ITEMS: [usize; 2] = [4000, 4_000_000];
const FEWER: [usize; 2] = [3000, 500_000];

fn over_numbers(count: usize, body: fn(&[u64]) -> u64) -> Call {
    let input = numbers(count);
    Box::new(move || body(&input))
}

fn sorting(count: usize, sort: fn(&mut [u64])) -> Call {
    let input = numbers(count);
    let mut copy = input.clone();
    Box::new(move || {
        copy.copy_from_slice(&input);
        sort(&mut copy);
        copy[count / 3]
    })
}

fn middle(values: &[u64]) -> u64 {
    values[values.len() / 2]
}

fn histogram(input: &[u64]) -> u64 {
    let count = |mut bins: Vec<u64>, &value: &u64| {
        bins[value as usize % 64] += 1;
        bins
    };
    let add = |left: Vec<u64>, right: Vec<u64>| left.iter().zip(right).map(|(a, b)| a + b).collect();
    input.par_iter().fold(|| vec![0; 64], count).reduce(|| vec![0; 64], add)[7]
}

fn saxpy(count: usize) -> Call {
    let (x, mut y) = (vec![1.5f32; count], vec![0.0f32; count]);
    Box::new(move || {
        y.par_iter_mut().zip(&x).for_each(|(y, x)| *y = *y * 0.0 + 2.0 * x);
        y[count / 2] as u64
    })
}

fn words(count: usize) -> Call {
    let text: String = numbers(count).iter().map(|number| format!("{} ", number % 100_000)).collect();
    Box::new(move || text.par_split_whitespace().filter(|word| word.contains('7')).count() as u64)
}

/// Tiny calls, and then one with a few long items.
fn tiny_then_long(steps: usize) -> Call {
    Box::new(move || {
        let tiny: u64 = (0..20).map(|round| (0..16u64).into_par_iter().map(|item| item ^ round).sum::<u64>()).sum();
        (0..4).into_par_iter().map(|item| work(tiny + item, steps)).sum()
    })
}

/// The workers fall asleep between the calls.
fn after_serial_work(count: usize) -> Call {
    over_numbers(count, |input| work(1, 100_000) + input.par_iter().map(|&value| work(value, 4)).sum::<u64>())
}

pub const PROGRAMS: &[Program] = &[
    ("sum", ITEMS, |count| over_numbers(count, |input| input.par_iter().sum())),
    ("map_sum", ITEMS, |count| over_numbers(count, |input| input.par_iter().map(|&value| work(value, 4)).sum())),
    ("saxpy", ITEMS, saxpy),
    ("max", ITEMS, |count| over_numbers(count, |input| *input.par_iter().max_by_key(|&&value| mix(value)).unwrap())),
    ("histogram", ITEMS, |count| over_numbers(count, histogram)),
    ("find", ITEMS, |count| {
        over_numbers(count, |input| input.par_iter().position_first(|&it| it == middle(input)).unwrap() as u64)
    }),
    ("words", FEWER, words),
    ("uneven", [1000, 10_000], |count| {
        Box::new(move || (0..count).into_par_iter().map(|row| work(row as u64, row / 16)).sum())
    }),
    ("nested", ITEMS, |count| {
        over_numbers(count, |input| {
            input.par_chunks(250).map(|row| row.par_iter().map(|&it| mix(it)).sum::<u64>()).sum()
        })
    }),
    ("tiny_then_long", [2000, 500_000], tiny_then_long),
    ("after_serial_work", FEWER, after_serial_work),
    ("collect", ITEMS, |count| {
        over_numbers(count, |input| middle(&input.par_iter().map(|&value| mix(value)).collect::<Vec<_>>()))
    }),
    ("filter_collect", ITEMS, |count| {
        over_numbers(count, |input| middle(&input.par_iter().copied().filter(|it| it % 3 == 0).collect::<Vec<_>>()))
    }),
    ("flat_map_collect", FEWER, |count| {
        over_numbers(count, |input| middle(&input.par_iter().flat_map_iter(|&it| it..it + it % 4).collect::<Vec<_>>()))
    }),
    ("collect_strings", FEWER, |count| {
        over_numbers(count, |input| input.par_iter().map(u64::to_string).collect::<Vec<_>>()[9].len() as u64)
    }),
    ("collect_map", FEWER, |count| {
        over_numbers(count, |input| input.par_iter().map(|&it| (it % 5000, it)).collect::<HashMap<_, _>>().len() as u64)
    }),
    ("partition", FEWER, |count| {
        over_numbers(count, |input| middle(&input.par_iter().partition::<Vec<u64>, Vec<u64>, _>(|&it| it % 2 == 0).0))
    }),
    ("sort", [5000, 1_000_000], |count| sorting(count, |values| values.par_sort())),
    ("sort_unstable", [5000, 1_000_000], |count| sorting(count, |values| values.par_sort_unstable())),
    ("bridge", [1000, 100_000], |count| {
        over_numbers(count, |input| input.iter().par_bridge().map(|&value| work(value, 100)).sum())
    }),
];
