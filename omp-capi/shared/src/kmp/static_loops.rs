//! Static loops, which the program runs by itself from one call's answer. Bounds are inclusive.
//!
//! One answer has to suit each loop that a compiler puts around the call:
//!
//! | Caller | Its loop |
//! |---|---|
//! | clang | Runs `lower..=upper`, cut to the loop's end. With a chunk size it adds `stride` to both, and repeats |
//! | clang's `distribute parallel for schedule(static, 1)` | Steps from `lower` by `stride`, and never reads `upper` |
//! | flang | Runs `upper - lower + 1` iterations, in arithmetic that wraps. With a chunk size it divides by `stride` |

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use omp_engine::icv::ScheduleKind;
use omp_engine::raw::{Dispatch, Doacross, League, Thread, partition};
use omp_engine::site::Site;
use omp_ompt::WorkKind;

use super::Loc;
use super::loops::{
    DISTRIBUTE, DISTRIBUTE_CHUNKED, MONOTONIC, NONMONOTONIC, STATIC, STATIC_CHUNKED, STATIC_SIMD, trips,
};
use crate::abi::{Index, thread_fast};
use crate::fast::apart;

/// Whether the process has begun a `distribute` construct. Relaxed: the fork of the region inside it publishes this.
static HAS_DISTRIBUTED: AtomicBool = AtomicBool::new(false);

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
        let own = if num < chunks { partition::chunk(trips, chunk, num) } else { trips..trips };
        // After an only chunk, a step just past the end does as well as a whole round, which might overflow.
        let stride = if num + members < chunks { chunk * members } else { (trips - own.start).max(1) };
        Self { own, stride, is_last: (chunks - 1) % members == num }
    }
}

impl<T: Index> StaticBounds<'_, T> {
    #[inline(always)]
    fn trips(&self, loc: Loc, step: i64) -> u64 {
        // flang passes 0 and `trips - 1` as unsigned numbers, without first testing for zero.
        let has_wrapped = *self.upper == T::narrow(u64::MAX) && self.lower.widen() == 0 && step == 1;
        if has_wrapped && loc.is_from_llvm() { 0 } else { trips(*self.lower, *self.upper, step) }
    }

    #[inline(always)]
    fn set(self, StaticPart { own, stride, is_last }: StaticPart, trips: u64, step: i64) {
        let first = self.lower.widen();
        let value = |iteration: u64| T::narrow(first.wrapping_add(iteration.wrapping_mul(step as u64)));
        if !own.is_empty() {
            (*self.lower, *self.upper) = (value(own.start), value(own.end - 1));
        } else if trips > 0 {
            // A member with no share starts one step past the end, or at the end if the type has no such value.
            let (last, beyond) = (value(trips - 1), value(trips));
            let fits = (beyond > last) == (step > 0);
            (*self.lower, *self.upper) = if fits { (beyond, last) } else { (last, value(trips.wrapping_sub(2))) };
        }
        *self.stride = T::narrow(stride.wrapping_mul(step as u64));
        if let Some(flag) = self.is_last {
            *flag = is_last.into();
        }
    }
}

/// The iterations in each chunk, or zero for one block a member.
#[inline(always)]
fn chunk_size(schedule: u32, chunk: u64, trips: u64, members: u32) -> u64 {
    // A member that is alone is quickest with one block, but only a loop that reads `upper` can take that.
    let may_ignore_upper = || chunk == 1 && HAS_DISTRIBUTED.load(Relaxed);
    match schedule {
        DISTRIBUTE_CHUNKED => chunk.min(trips),
        STATIC_CHUNKED if members > 1 || may_ignore_upper() => chunk.min(trips),
        STATIC_SIMD if members > 1 => trips.div_ceil(members.into()).div_ceil(chunk).saturating_mul(chunk).min(trips),
        _ => 0,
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
    let is_usual = |thread: &&Thread| (schedule, step) == (STATIC, 1) && Dispatch::begin_static_fast(thread);
    if let Some(thread) = thread_fast().filter(is_usual) {
        let trips = bounds.trips(loc, 1);
        return bounds.set(StaticPart::block(trips, thread.team().size(), thread.member().num), trips, 1);
    }
    apart(move |thread| {
        let trips = bounds.trips(loc, step);
        let (kind, num, members) = match schedule {
            DISTRIBUTE | DISTRIBUTE_CHUNKED => {
                if !HAS_DISTRIBUTED.load(Relaxed) {
                    HAS_DISTRIBUTED.store(true, Relaxed);
                }
                (WorkKind::Distribute, League::rank(thread).num, League::rank(thread).of)
            }
            _ => (loc.static_work_kind(), thread.member().num, thread.team().size()),
        };
        let chunk = chunk_size(schedule, chunk.max(1) as u64, trips, members);
        let part = match chunk {
            0 => StaticPart::block(trips, members, num),
            _ => StaticPart::chunks(trips, members.into(), num.into(), chunk),
        };
        Doacross::size(thread, trips, ScheduleKind::Static, chunk);
        Dispatch::begin_static(thread, kind, trips, site);
        Dispatch::report_static_chunks(thread, kind, trips, part.own.clone(), part.stride, site);
        bounds.set(part, trips, step);
    })
}

macro_rules! static_entries {
    ($($suffix:tt $index:ty, $signed:ty;)+) => {$(entry! {
        fn [__kmpc_for_static_init_ $suffix](site; loc: Loc, _id: i32, schedule: u32, is_last: Option<&mut i32>,
                lower: &mut $index, upper: &mut $index, stride: &mut $index, step: $signed, chunk: $signed) {
            static_init(loc, schedule, StaticBounds { is_last, lower, upper, stride }, step.into(), chunk.into(), site);
        }
    })+};
}

static_entries! {
    4 i32, i32;
    4u u32, i32;
    8 i64, i64;
    8u u64, i64;
}
