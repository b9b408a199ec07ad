//! Loops that ask for their chunks one at a time, and doacross nests. Bounds are inclusive.

use std::ops::Range;

use omp_engine::icv::ScheduleKind;
use omp_engine::raw::{Dispatch, Doacross, Loop, LoopSchedule, Thread, Workshare};
use omp_engine::site::Site;

use super::Loc;
use crate::abi::{self, Index, list, thread, thread_fast};
use crate::fast::apart_at;

pub(super) const MONOTONIC: u32 = 1 << 29;
pub(super) const NONMONOTONIC: u32 = 1 << 30;

// `sched_type`. The ordered kinds are 32 above these, and the "no merge" kinds 128 above both.
pub(super) const STATIC_CHUNKED: u32 = 33;
pub(super) const STATIC: u32 = 34;
const DYNAMIC: u32 = 35;
const RUNTIME: u32 = 37;
const AUTO: u32 = 38;
const STATIC_GREEDY: u32 = 40;
const STATIC_BALANCED: u32 = 41;
const STATIC_STEAL: u32 = 44;
pub(super) const STATIC_SIMD: u32 = 45;
const RUNTIME_SIMD: u32 = 47;
const ORDERED: Range<u32> = 65..72;
pub(super) const DISTRIBUTE_CHUNKED: u32 = 91;
pub(super) const DISTRIBUTE: u32 = 92;

#[inline(always)]
pub(super) fn trips<T: Index>(lower: T, upper: T, step: i64) -> u64 {
    abi::trips(lower, upper, true, step > 0, step as u64)
}

/// `schedule(simd: runtime)`: the schedule's chunk size counts vectors of `width` iterations.
#[cold]
fn in_whole_vectors(thread: &Thread, width: u64, trips: u64, monotonic: bool) -> LoopSchedule {
    let schedule = LoopSchedule::runtime(&thread.icvs(), monotonic);
    let (kind, vectors) = match (schedule.kind, schedule.chunk) {
        (ScheduleKind::Static | ScheduleKind::Auto, 0) => {
            (ScheduleKind::Static, trips.div_ceil(width).div_ceil(thread.team().size().into()))
        }
        chunked => chunked,
    };
    LoopSchedule { kind, chunk: vectors.max(1).saturating_mul(width), ..schedule }
}

fn decode_schedule(thread: &Thread, code: u32, chunk: i64, trips: u64) -> (LoopSchedule, bool) {
    let base = code & !(MONOTONIC | NONMONOTONIC | 128);
    let ordered = ORDERED.contains(&base);
    // Compilers that know OpenMP 5.0 say when a loop is nonmonotonic.
    let monotonic = code & NONMONOTONIC == 0 && base != STATIC_STEAL;
    let (kind, chunk) = match if ordered { base - 32 } else { base } {
        STATIC_CHUNKED => (ScheduleKind::Static, chunk.max(1)),
        STATIC | STATIC_GREEDY | STATIC_BALANCED | STATIC_SIMD => (ScheduleKind::Static, 0),
        DYNAMIC | STATIC_STEAL => (ScheduleKind::Dynamic, chunk),
        RUNTIME if thread.icvs().schedule_kind != ScheduleKind::Auto => {
            return (LoopSchedule::runtime(&thread.icvs(), monotonic), ordered);
        }
        RUNTIME_SIMD => return (in_whole_vectors(thread, chunk.max(1) as u64, trips, monotonic), ordered),
        // What libomp makes of `auto`, and so what clang's programs have been tuned with.
        AUTO | RUNTIME => (ScheduleKind::Guided, 0),
        _ => (ScheduleKind::Guided, chunk),
    };
    (LoopSchedule { kind, chunk: chunk.max(0) as u64, monotonic }, ordered)
}

#[inline(always)]
pub(super) fn dispatch_init<T: Index>(schedule: u32, lower: T, upper: T, step: i64, chunk: i64, site: Site) {
    let (thread, trips) = (thread(), trips(lower, upper, step));
    let (schedule, ordered) = decode_schedule(thread, schedule, chunk, trips);
    Dispatch::begin(thread, Loop { start: lower.widen(), step: step as u64, trips, schedule, ordered }, site);
}

/// Where a dispatched chunk goes.
struct ChunkBounds<'a, T> {
    is_last: Option<&'a mut i32>,
    lower: &'a mut T,
    upper: &'a mut T,
    step: Option<&'a mut T>,
}

impl<T: Index> ChunkBounds<'_, T> {
    #[inline(always)]
    fn set(self, thread: &Thread, iterations: Range<u64>) -> i32 {
        let (step, trips) = Dispatch::step_and_trips(thread);
        let (lower, upper) = (Dispatch::value(thread, iterations.start), Dispatch::value(thread, iterations.end - 1));
        (*self.lower, *self.upper) = (T::narrow(lower), T::narrow(upper));
        if let Some(flag) = self.is_last {
            *flag = (iterations.end == trips).into();
        }
        if let Some(slot) = self.step {
            *slot = T::narrow(step);
        }
        1
    }
}

macro_rules! loop_entries {
    ($($suffix:tt $index:ty, $signed:ty;)+) => {$(entry! {
        fn [__kmpc_dispatch_init_ $suffix](site; _loc: Loc, _id: i32, schedule: u32, lower: $index, upper: $index,
                step: $signed, chunk: $signed) {
            dispatch_init(schedule, lower, upper, step.into(), chunk.into(), site);
        }

        fn [__kmpc_dispatch_next_ $suffix](site; _loc: Loc, _id: i32, is_last: Option<&mut i32>, lower: &mut $index,
                upper: &mut $index, step: Option<&mut $index>) -> i32 {
            let bounds = ChunkBounds { is_last, lower, upper, step };
            if let Some(thread) = thread_fast()
                && let Some(iterations) = Dispatch::next_chunk_fast(thread)
            {
                return bounds.set(thread, iterations);
            }
            apart_at(site, move |thread, site| Dispatch::next_chunk(thread, site).map_or(0, |iterations| bounds.set(thread, iterations)))
        }

        /// Ends an iteration of an ordered loop. The engine passes the turn on by chunks, so there is nothing to do.
        fn [__kmpc_dispatch_fini_ $suffix](_loc: Loc, _id: i32) {}
    })+};
}

loop_entries! {
    4 i32, i32;
    4u u32, i32;
    8 i64, i64;
    8u u64, i64;
}

/// `kmp_dim`: one loop of a doacross nest.
#[repr(C)]
struct Dimension {
    lower: i64,
    upper: i64,
    step: i64,
}

entry! {
    fn __kmpc_for_static_fini | __kmpc_dispatch_deinit(site; _loc: Loc, _id: i32) {
        fast_path!(thread, site => Dispatch::begin_static_fast(thread).then_some(()); otherwise Workshare::end(thread, site))
    }

    fn __kmpc_doacross_init(loc: Loc, _id: i32, depth: i32, dimensions: *const Dimension) {
        // SAFETY: the compiler passes `depth` of them.
        let dimensions = unsafe { list(dimensions, depth) };
        Doacross::begin(thread(), dimensions.iter().map(|&Dimension { lower, upper, step }| {
            // clang numbers iterations from zero, and gives their number where others give the last one.
            let includes_upper = !(loc.is_from_llvm() && (lower, step) == (0, 1));
            omp_engine::raw::Dimension { start: lower, step, trips: abi::trips(lower, upper, includes_upper, step > 0, step as u64) }
        }));
    }

    fn __kmpc_doacross_wait(_loc: Loc, _id: i32, iteration: *const i64) {
        // SAFETY: the vector has a value for each loop.
        let index = move |depth| unsafe { *iteration.add(depth) };
        fast_path!(thread => Doacross::wait_fast(thread, index).then_some(()); otherwise Doacross::wait(thread, index))
    }

    fn __kmpc_doacross_post(_loc: Loc, _id: i32, iteration: *const i64) {
        // SAFETY: the vector has a value for each loop.
        let index = move |depth| unsafe { *iteration.add(depth) };
        fast_path!(thread => Doacross::post_fast(thread, index); otherwise Doacross::post(thread, index))
    }

    fn __kmpc_doacross_fini(_loc: Loc, _id: i32) {
        Doacross::end(thread());
    }
}
