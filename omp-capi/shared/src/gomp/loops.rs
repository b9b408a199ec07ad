//! Worksharing loops and `sections`. Upper bounds are exclusive.
//!
//! A loop's variable is a `long` or an `unsigned long long`. Both are passed around as `u64` once the loop is counted.

use std::ops::Range;
use std::sync::atomic::AtomicU64;

use omp_engine::icv::ScheduleKind;
use omp_engine::raw::{Dimension, Dispatch, Doacross, Loop, LoopSchedule, SharedStates, Thread, Workshare, barrier};
use omp_engine::site::Site;
use omp_ompt::SyncKind;

use super::reduce::Reductions;
use crate::abi::{list, thread, trips};
use crate::entry::stack_arguments;

/// The schedule that an entry point's name gives. libgomp hands out every loop's chunks in ascending order, whatever the
/// name allows, and programs rely on that.
#[derive(Clone, Copy)]
pub(super) enum Kind {
    Static,
    Dynamic,
    Guided,
    Runtime,
}

impl Kind {
    /// From `enum gomp_schedule_type`, in which "auto" stands for `nonmonotonic: runtime`.
    fn decode(code: u64) -> Self {
        const MONOTONIC: u32 = 1 << 31;
        match code as u32 & !MONOTONIC {
            1 => Self::Static,
            2 => Self::Dynamic,
            3 => Self::Guided,
            _ => Self::Runtime,
        }
    }

    #[inline(always)]
    pub fn schedule(self, chunk: u64) -> LoopSchedule {
        let (kind, chunk) = match self {
            Self::Static => (ScheduleKind::Static, chunk),
            Self::Dynamic => (ScheduleKind::Dynamic, chunk),
            Self::Guided => (ScheduleKind::Guided, chunk),
            Self::Runtime => {
                let icvs = thread().icvs();
                icvs.chosen_chunk().map_or((ScheduleKind::Dynamic, 1), |chunk| (icvs.schedule_kind, chunk.into()))
            }
        };
        LoopSchedule { kind, chunk, monotonic: true }
    }
}

#[inline(always)]
pub(super) fn signed_loop(start: i64, end: i64, step: i64, schedule: LoopSchedule, ordered: bool) -> Loop {
    let trips = trips(start, end, false, step > 0, step as u64);
    Loop { start: start as u64, step: step as u64, trips, schedule, ordered }
}

#[inline(always)]
fn unsigned_loop(counts_up: bool, start: u64, end: u64, step: u64, schedule: LoopSchedule, ordered: bool) -> Loop {
    Loop { start, step, trips: trips(start, end, false, counts_up, step), schedule, ordered }
}

/// Announces a doacross nest, and returns its worksharing loop.
///
/// # Safety
/// `counts` has `depth` elements, and `depth` is not zero.
unsafe fn doacross_loop(depth: u32, counts: *const u64, schedule: LoopSchedule) -> Loop {
    // SAFETY: the caller's promise.
    let counts = unsafe { list(counts, depth) };
    Doacross::begin(thread(), counts.iter().map(|&trips| Dimension { start: 0, step: 1, trips }));
    Loop { start: 0, step: 1, trips: counts[0], schedule, ordered: false }
}

#[inline(always)]
fn store(thread: &Thread, iterations: Range<u64>, from: &mut u64, to: &mut u64) -> bool {
    (*from, *to) = (Dispatch::value(thread, iterations.start), Dispatch::value(thread, iterations.end));
    true
}

#[inline(always)]
fn find_chunk(thread: &'static Thread, from: &mut u64, to: &mut u64, site: Site) -> bool {
    Dispatch::next_chunk(thread, site).is_some_and(|iterations| store(thread, iterations, from, to))
}

#[inline(never)]
fn start(spec: Loop, from: &mut u64, to: &mut u64, site: Site) -> bool {
    let thread = thread();
    Dispatch::begin(thread, spec, site);
    Workshare::keep_open(thread);
    find_chunk(thread, from, to, site)
}

/// What the constructs of OpenMP 5.0 may need besides: task reductions, and zeroed memory that all members share.
/// `memory` holds the number of bytes at first.
fn share(reductions: Option<Reductions>, memory: Option<&mut usize>, site: Site) {
    let thread = thread();
    Workshare::close_at(thread, site);
    if let Some(reductions) = reductions {
        reductions.begin_workshare(thread, site);
    }
    if let Some(memory) = memory {
        let words = SharedStates::get_or_make(thread, || {
            (0..memory.div_ceil(8)).map(|_| AtomicU64::new(0)).collect::<Box<[_]>>()
        });
        *memory = words.as_ptr() as usize;
        SharedStates::keep(thread, words);
    }
}

fn start_sections(count: u32, site: Site) -> u32 {
    let thread = thread();
    Dispatch::begin_sections(thread, count.into(), site);
    Workshare::keep_open(thread);
    next_section(site)
}

fn next_section(site: Site) -> u32 {
    Dispatch::next_chunk(thread(), site).map_or(0, |sections| sections.end as u32)
}

#[inline(always)]
fn end_nowait(site: Site) -> &'static Thread {
    let thread = thread();
    Workshare::end(thread, site);
    Doacross::end(thread);
    thread
}

/// The `runtime` forms have no chunk size.
macro_rules! starts {
    ($($name:tt $ordered:literal: $kind:ident $(, $chunk:ident)?;)+) => {$(entry! {
        fn [GOMP_loop_ $name _start](site; first: i64, end: i64, step: i64, $($chunk: i64,)? from: &mut u64, to: &mut u64) -> bool {
            let schedule = Kind::$kind.schedule(0 $(| $chunk.max(0) as u64)?);
            start(signed_loop(first, end, step, schedule, $ordered), from, to, site)
        }

        fn [GOMP_loop_ull_ $name _start](site; up: bool, first: u64, end: u64, step: u64, $($chunk: u64,)? from: &mut u64,
                to: &mut u64) -> bool {
            start(unsigned_loop(up, first, end, step, Kind::$kind.schedule(0 $(| $chunk)?), $ordered), from, to, site)
        }

        fn [GOMP_loop_ $name _next] | [GOMP_loop_ull_ $name _next](site; from: &mut u64, to: &mut u64) -> bool {
            fast_path!(
                thread, site => Dispatch::next_chunk_fast(thread).map(|iterations| store(thread, iterations, from, to));
                otherwise find_chunk(thread, from, to, site)
            )
        }
    })+};
}

starts! {
    static false: Static, chunk;
    dynamic false: Dynamic, chunk;
    guided false: Guided, chunk;
    runtime false: Runtime;
    nonmonotonic_dynamic false: Dynamic, chunk;
    nonmonotonic_guided false: Guided, chunk;
    nonmonotonic_runtime false: Runtime;
    maybe_nonmonotonic_runtime false: Runtime;
    ordered_static true: Static, chunk;
    ordered_dynamic true: Dynamic, chunk;
    ordered_guided true: Guided, chunk;
    ordered_runtime true: Runtime;
}

/// With no place for a chunk, the program shares the loop out itself and wants only what [`share`] gives.
macro_rules! general_starts {
    ($($name:tt $ull_name:tt $ordered:literal;)+) => {$(entry! {
        fn $name(site; first: i64, end: i64, step: i64, kind: u64, chunk: i64, from: Option<&mut u64>, to: Option<&mut u64>,
                reductions: Option<Reductions>, memory: Option<&mut usize>) -> bool {
            share(reductions, memory, site);
            let spec = signed_loop(first, end, step, Kind::decode(kind).schedule(chunk.max(0) as u64), $ordered);
            from.zip(to).is_none_or(|(from, to)| start(spec, from, to, site))
        }

        fn $ull_name(site; up: bool, first: u64, end: u64, step: u64, kind: u64, chunk: u64, from: Option<&mut u64>,
                to: Option<&mut u64>, reductions: Option<Reductions>, memory: Option<&mut usize>) -> bool {
            share(reductions, memory, site);
            let spec = unsigned_loop(up, first, end, step, Kind::decode(kind).schedule(chunk), $ordered);
            from.zip(to).is_none_or(|(from, to)| start(spec, from, to, site))
        }
    })+};
}

general_starts! {
    GOMP_loop_start GOMP_loop_ull_start false;
    GOMP_loop_ordered_start GOMP_loop_ull_ordered_start true;
}

macro_rules! doacross_starts {
    ($($name:tt: $kind:ident $(, $chunk:ident)?;)+) => {$(entry! {
        fn [GOMP_loop_doacross_ $name _start] | [GOMP_loop_ull_doacross_ $name _start](site; depth: u32, counts: *const u64,
                $($chunk: u64,)? from: &mut u64, to: &mut u64) -> bool {
            // SAFETY: the compiler passes a count for each loop.
            start(unsafe { doacross_loop(depth, counts, Kind::$kind.schedule(0 $(| $chunk)?)) }, from, to, site)
        }
    })+};
}

doacross_starts! {
    static: Static, chunk;
    dynamic: Dynamic, chunk;
    guided: Guided, chunk;
    runtime: Runtime;
}

entry! {
    fn GOMP_loop_doacross_start | GOMP_loop_ull_doacross_start(site; depth: u32, counts: *const u64, kind: u64, chunk: u64,
            from: &mut u64, to: &mut u64, reductions: Option<Reductions>, memory: Option<&mut usize>) -> bool {
        share(reductions, memory, site);
        // SAFETY: the compiler passes a count for each loop.
        start(unsafe { doacross_loop(depth, counts, Kind::decode(kind).schedule(chunk)) }, from, to, site)
    }

    fn GOMP_doacross_post | GOMP_doacross_ull_post(iteration: *const i64) {
        // SAFETY: the vector has an index for each loop.
        let index = move |depth| unsafe { *iteration.add(depth) };
        fast_path!(thread => Doacross::post_fast(thread, index); otherwise Doacross::post(thread, index))
    }

    fn GOMP_doacross_wait | GOMP_doacross_ull_wait(site, variadic; a: i64, b: i64, c: i64, d: i64, e: i64, f: i64) {
        let index = move |depth: usize| match depth {
            0 => a,
            1 => b,
            2..6 => [c, d, e, f][depth - 2],
            // SAFETY: the compiler passes an index for each loop.
            _ => unsafe { *stack_arguments(site).add(depth - 6) as i64 },
        };
        fast_path!(thread => Doacross::wait_fast(thread, index).then_some(()); otherwise Doacross::wait(thread, index))
    }

    fn GOMP_sections_start(site; count: u32) -> u32 {
        start_sections(count, site)
    }

    fn GOMP_sections2_start(site; count: u32, reductions: Option<Reductions>, memory: Option<&mut usize>) -> u32 {
        share(reductions, memory, site);
        start_sections(count, site)
    }

    fn GOMP_sections_next(site;) -> u32 {
        next_section(site)
    }

    fn GOMP_scope_start(site; reductions: Option<Reductions>) {
        share(reductions, None, site);
    }

    fn GOMP_loop_end_nowait | GOMP_sections_end_nowait(site;) {
        end_nowait(site);
    }

    /// Returns whether the region is cancelled.
    fn GOMP_loop_end | GOMP_loop_end_cancel | GOMP_sections_end | GOMP_sections_end_cancel(site;) -> bool {
        !barrier::wait(end_nowait(site), SyncKind::BarrierImplicitWorkshare, site)
    }
}
