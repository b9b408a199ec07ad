//! Collapsed loop nests whose arithmetic Intel's compilers leave to the runtime.

use omp_engine::raw::partition;

use super::Loc;
use crate::abi::thread;

// `comparison_t`.
const AT_MOST: u32 = 0;
const AT_LEAST: u32 = 1;

/// `loop_type_t`: twice the logarithm of an integer's size, plus one if it is signed.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Type(u32);

impl Type {
    fn signed(self) -> Self {
        Self(self.0 | 1)
    }

    /// The value that the low bits of `bits` have in this type.
    fn value(self, bits: u64) -> i128 {
        let unused = 64 - (8 << (self.0 / 2 % 4));
        if self.0 % 2 == 1 { ((bits << unused) as i64 >> unused).into() } else { (bits << unused >> unused).into() }
    }
}

/// `bounds_info_t`: one loop. Each bound is a constant, and a multiple of the variable of loop `outer`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Level {
    bounds_type: Type,
    variable_type: Type,
    comparison: u32,
    outer: i32,
    lower: [u64; 2],
    upper: [u64; 2],
    step: u64,
    trips: u64,
}

impl Level {
    fn step(&self) -> i128 {
        self.bounds_type.signed().value(self.step)
    }

    /// `outer` holds the variables of the loops around this one.
    fn bound(&self, [constant, factor]: [u64; 2], outer: &[u64]) -> i128 {
        let variable = outer.get(self.outer as usize).copied().unwrap_or(0);
        self.bounds_type.value(constant.wrapping_add(factor.wrapping_mul(variable)))
    }

    fn count(&self, outer: &[u64]) -> u64 {
        let distance = (self.bound(self.upper, outer) - self.bound(self.lower, outer)) * self.step().signum();
        let distance = distance - i128::from(self.comparison > AT_LEAST);
        distance.try_into().map_or(0, |distance| partition::trips_within(distance, self.step().unsigned_abs() as u64))
    }

    fn variable(&self, iteration: u64, outer: &[u64]) -> u64 {
        let bits = (self.bound(self.lower, outer) as u64).wrapping_add(iteration.wrapping_mul(self.step() as u64));
        self.variable_type.value(bits) as u64
    }

    /// Compiled code expects to find an inclusive upper bound afterwards.
    fn make_inclusive(&mut self) {
        if self.comparison > AT_LEAST {
            self.upper[0] = self.upper[0].wrapping_sub(self.step().signum() as u64);
            self.comparison = if self.step() > 0 { AT_MOST } else { AT_LEAST };
        }
    }
}

/// Passes over up to `limit` iterations of the `levels` within `point`, and returns how many. If one is left,
/// `point` is extended to its variables.
fn skip(levels: &[Level], point: &mut Vec<u64>, limit: u64) -> u64 {
    let [level, inner @ ..] = levels else { return 0 };
    let (depth, count) = (point.len(), level.count(point));
    if inner.is_empty() {
        point.extend((limit < count).then(|| level.variable(limit, point)));
        return count.min(limit);
    }
    let mut skipped = 0;
    for iteration in 0..count {
        point.push(level.variable(iteration, point));
        skipped += skip(inner, point, limit - skipped);
        if point.len() > depth + 1 {
            break;
        }
        point.pop();
    }
    skipped
}

/// # Safety
/// `items` has `depth` elements, which is positive.
unsafe fn array<'a, T>(items: *mut T, depth: i32) -> &'a mut [T] {
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts_mut(items, depth as usize) }
}

entry! {
    /// Returns the iterations of a rectangular nest, and notes those of each loop.
    fn __kmpc_process_loop_nest_rectang(_loc: Loc, _id: i32, nest: *mut Level, depth: i32) -> u64 {
        // SAFETY: the compiler passes `depth` loops.
        unsafe { array(nest, depth) }.iter_mut().fold(1, |total, level| {
            level.trips = level.count(&[]);
            level.make_inclusive();
            level.trips.wrapping_mul(total)
        })
    }

    /// Gives the loops' variables in an iteration of such a nest.
    fn __kmpc_calc_original_ivs_rectang(_loc: Loc, iteration: u64, nest: *mut Level, variables: *mut u64, depth: i32) {
        // SAFETY: the compiler passes `depth` of each.
        let pairs = unsafe { array(nest, depth).iter().zip(array(variables, depth)) };
        pairs.rev().fold(iteration, |iteration, (level, variable)| {
            *variable = level.variable(iteration % level.trips.max(1), &[]);
            iteration / level.trips.max(1)
        });
    }

    /// Gives this member the first and last points of its static share of any nest. Returns whether it has one.
    fn __kmpc_for_collapsed_init(_loc: Loc, _id: i32, nest: *mut Level, chunk: *mut Level, depth: i32, is_last: &mut i32) -> i32 {
        // SAFETY: the compiler passes `depth` of each.
        let (nest, chunk) = unsafe { (array(nest, depth), array(chunk, depth)) };
        let trips = skip(nest, &mut Vec::new(), u64::MAX);
        let share = partition::static_share(trips, thread().team().size(), thread().member().num);
        let [first, last] = [share.start, share.end.wrapping_sub(1)].map(|iteration| {
            let mut point = Vec::new();
            skip(nest, &mut point, iteration);
            point
        });
        nest.iter_mut().for_each(Level::make_inclusive);
        for ((bounds, level), (first, last)) in chunk.iter_mut().zip(nest).zip(first.into_iter().zip(last)) {
            *bounds = Level { lower: [first, 0], upper: [last, 0], ..*level };
        }
        *is_last = (!share.is_empty() && share.end == trips).into();
        (!share.is_empty()).into()
    }
}
