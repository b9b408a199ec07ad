//! Worksharing loops. Bounds are inclusive.

use std::ops::Range;

use omp_core::icv::ScheduleKind;
use omp_core::raw::{Loop, Schedule, Thread, partition};
use omp_core::site::Site;

use super::Loc;
use crate::abi::{self, Index, list, thread, thread_at_hand};
use crate::quick::apart;

const MONOTONIC: u32 = 1 << 29;
const NONMONOTONIC: u32 = 1 << 30;

// `sched_type`. The ordered kinds are 32 above these, and the "no merge" kinds 128 above both.
const STATIC_CHUNKED: u32 = 33;
const STATIC: u32 = 34;
const DYNAMIC: u32 = 35;
const RUNTIME: u32 = 37;
const AUTO: u32 = 38;
const STATIC_GREEDY: u32 = 40;
const STATIC_BALANCED: u32 = 41;
const STATIC_STEAL: u32 = 44;
const STATIC_SIMD: u32 = 45;
const GUIDED_SIMD: u32 = 46;
const RUNTIME_SIMD: u32 = 47;
const ORDERED: Range<u32> = 65..72;
pub(super) const DISTRIBUTE_CHUNKED: u32 = 91;
pub(super) const DISTRIBUTE: u32 = 92;

#[inline(always)]
fn trips<T: Index>(lower: T, upper: T, step: i64) -> u64 {
    abi::trips(lower, upper, true, step > 0, step as u64)
}

/// Where a static loop's results go. The bounds hold the whole loop's at first.
pub(super) struct StaticBounds<'a, T> {
    pub is_last: Option<&'a mut i32>,
    pub lower: &'a mut T,
    pub upper: &'a mut T,
    /// The distance from one of the member's chunks to its next.
    pub stride: &'a mut T,
}

/// One member's part of a static loop.
struct StaticPart {
    /// The iterations of its first chunk.
    own: Range<u64>,
    stride: u64,
    is_last: bool,
}

impl StaticPart {
    #[inline(always)]
    fn block(trips: u64, members: u32, num: u32) -> Self {
        let own = partition::static_share(trips, members, num);
        Self { is_last: !own.is_empty() && own.end == trips, own, stride: trips.max(1) }
    }

    fn chunks(trips: u64, members: u64, num: u64, chunk: u64) -> Self {
        let chunks = partition::chunk_count(trips, chunk);
        let own = if num < chunks { num * chunk..(num + 1) * chunk } else { trips..trips };
        Self { own, stride: chunk * members.min(chunks), is_last: (chunks - 1) % members == num }
    }
}

impl<T: Index> StaticBounds<'_, T> {
    #[inline(always)]
    fn set(self, StaticPart { own, stride, is_last }: StaticPart, trips: u64, step: i64) {
        let first = self.lower.widen();
        let value = |iteration: u64| T::narrow(first.wrapping_add(iteration.wrapping_mul(step as u64)));
        if trips > 0 {
            // A member with no share gets bounds the wrong way round, from values that are known not to overflow.
            let beyond_first = || if trips > 1 { (trips - 1, trips - 2) } else { (1, 0) };
            let (lower, upper) = if own.is_empty() { beyond_first() } else { (own.start, own.end - 1) };
            (*self.lower, *self.upper) = (value(lower), value(upper));
        }
        *self.stride = T::narrow(stride.wrapping_mul(step as u64));
        if let Some(flag) = self.is_last {
            *flag = is_last.into();
        }
    }
}

#[inline(always)]
pub(super) fn static_init<T: Index>(
    loc: Loc,
    schedule: u32,
    bounds: StaticBounds<T>,
    step: i64,
    chunk: i64,
    site: Site,
) {
    let schedule = schedule & !(MONOTONIC | NONMONOTONIC);
    let is_usual = |thread: &&Thread| (schedule, step) == (STATIC, 1) && thread.can_skip_static_loop();
    if let Some(thread) = thread_at_hand().filter(is_usual) {
        let trips = trips(*bounds.lower, *bounds.upper, 1);
        return bounds.set(StaticPart::block(trips, thread.team().size(), thread.member().num), trips, 1);
    }
    apart(move |thread| {
        let trips = trips(*bounds.lower, *bounds.upper, step);
        let (num, members) = match schedule {
            DISTRIBUTE | DISTRIBUTE_CHUNKED => (thread.rank().num, thread.rank().of),
            _ => (thread.member().num, thread.team().size()),
        };
        let chunk = match schedule {
            _ if members == 1 && schedule != DISTRIBUTE_CHUNKED => 0,
            STATIC_CHUNKED | DISTRIBUTE_CHUNKED => (chunk.max(1) as u64).min(trips),
            STATIC_SIMD => trips.div_ceil(members.into()).next_multiple_of(chunk.max(1) as u64).min(trips),
            _ => 0,
        };
        let part = match chunk {
            0 => StaticPart::block(trips, members, num),
            _ => StaticPart::chunks(trips, members.into(), num.into(), chunk),
        };
        let kind = loc.static_work_kind();
        thread.begin_static_loop(kind, trips, site);
        thread.report_static_chunks(kind, trips, part.own.clone(), part.stride, site);
        bounds.set(part, trips, step);
    })
}

/// `schedule(simd: runtime)`: the schedule's chunk size counts vectors of `width` iterations.
#[cold]
fn in_whole_vectors(thread: &Thread, width: u64, trips: u64, monotonic: bool) -> Schedule {
    let schedule = Schedule::runtime(&thread.icvs(), monotonic);
    let (kind, vectors) = match (schedule.kind, schedule.chunk) {
        (ScheduleKind::Static | ScheduleKind::Auto, 0) => {
            (ScheduleKind::Static, trips.div_ceil(width).div_ceil(thread.team().size().into()))
        }
        chunked => chunked,
    };
    Schedule { kind, chunk: vectors.max(1).saturating_mul(width), ..schedule }
}

fn decode_schedule(thread: &Thread, code: u32, chunk: i64, trips: u64) -> (Schedule, bool) {
    let base = code & !(MONOTONIC | NONMONOTONIC | 128);
    let ordered = ORDERED.contains(&base);
    // Compilers that know OpenMP 5.0 say when a loop is nonmonotonic.
    let monotonic = code & NONMONOTONIC == 0 && base != STATIC_STEAL;
    let (kind, chunk) = match if ordered { base - 32 } else { base } {
        STATIC_CHUNKED => (ScheduleKind::Static, chunk.max(1)),
        STATIC | STATIC_GREEDY | STATIC_BALANCED | STATIC_SIMD => (ScheduleKind::Static, 0),
        DYNAMIC | STATIC_STEAL => (ScheduleKind::Dynamic, chunk),
        RUNTIME => return (Schedule::runtime(&thread.icvs(), monotonic), ordered),
        RUNTIME_SIMD => return (in_whole_vectors(thread, chunk.max(1) as u64, trips, monotonic), ordered),
        // What libomp makes of it, and so what clang's programs have been tuned with.
        AUTO => (ScheduleKind::Guided, 0),
        _ => (ScheduleKind::Guided, chunk),
    };
    (Schedule { kind, chunk: chunk.max(0) as u64, monotonic }, ordered)
}

#[inline(always)]
pub(super) fn dispatch_init<T: Index>(schedule: u32, lower: T, upper: T, step: i64, chunk: i64, site: Site) {
    let (thread, trips) = (thread(), trips(lower, upper, step));
    // Only Intel's compilers pass these two, for loops that are vectorized chunk by chunk.
    let keeps_chunks = matches!(schedule & !(MONOTONIC | NONMONOTONIC), GUIDED_SIMD | RUNTIME_SIMD);
    let (schedule, ordered) = decode_schedule(thread, schedule, chunk, trips);
    thread.begin_loop_with(
        Loop { start: lower.widen(), step: step as u64, trips, schedule, ordered },
        keeps_chunks,
        site,
    );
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
        let (step, trips) = thread.loop_step_and_trips();
        let (lower, upper) = (thread.loop_value(iterations.start), thread.loop_value(iterations.end - 1));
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
        fn [__kmpc_for_static_init_ $suffix](site; loc: Loc, _id: i32, schedule: u32, is_last: Option<&mut i32>,
                lower: &mut $index, upper: &mut $index, stride: &mut $index, step: $signed, chunk: $signed) {
            static_init(loc, schedule, StaticBounds { is_last, lower, upper, stride }, step.into(), chunk.into(), site);
        }

        fn [__kmpc_dispatch_init_ $suffix](site; _loc: Loc, _id: i32, schedule: u32, lower: $index, upper: $index,
                step: $signed, chunk: $signed) {
            dispatch_init(schedule, lower, upper, step.into(), chunk.into(), site);
        }

        fn [__kmpc_dispatch_next_ $suffix](site; _loc: Loc, _id: i32, is_last: Option<&mut i32>, lower: &mut $index,
                upper: &mut $index, step: Option<&mut $index>) -> i32 {
            let bounds = ChunkBounds { is_last, lower, upper, step };
            if let Some(thread) = thread_at_hand()
                && let Some(iterations) = thread.next_chunk_at_hand()
            {
                return bounds.set(thread, iterations);
            }
            apart(move |thread| thread.next_chunk(site).map_or(0, |iterations| bounds.set(thread, iterations)))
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
        quickly!(thread => thread.can_skip_static_loop().then_some(()); otherwise thread.end_work(site))
    }

    fn __kmpc_doacross_init(loc: Loc, _id: i32, depth: i32, dimensions: *const Dimension) {
        // SAFETY: the compiler passes `depth` of them.
        let dimensions = unsafe { list(dimensions, depth) };
        thread().begin_doacross(dimensions.iter().map(|&Dimension { lower, upper, step }| {
            // clang numbers iterations from zero, and gives their number where others give the last one.
            let includes_upper = !(loc.is_from_llvm() && (lower, step) == (0, 1));
            omp_core::raw::Dimension { start: lower, step, trips: abi::trips(lower, upper, includes_upper, step > 0, step as u64) }
        }));
    }

    fn __kmpc_doacross_wait(_loc: Loc, _id: i32, iteration: *const i64) {
        // SAFETY: the vector has a value for each loop.
        let index = move |depth| unsafe { *iteration.add(depth) };
        quickly!(thread => thread.can_skip_doacross_wait(index).then_some(()); otherwise thread.doacross_wait(index))
    }

    fn __kmpc_doacross_post(_loc: Loc, _id: i32, iteration: *const i64) {
        // SAFETY: the vector has a value for each loop.
        let index = move |depth| unsafe { *iteration.add(depth) };
        quickly!(thread => thread.doacross_post_quickly(index); otherwise thread.doacross_post(index))
    }

    fn __kmpc_doacross_fini(_loc: Loc, _id: i32) {
        thread().end_doacross();
    }
}
