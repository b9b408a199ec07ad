//! Parallel regions, alone and combined with a loop or `sections`.

use std::cell::Cell;

use omp_engine::icv::ScheduleKind;
use omp_engine::raw::{
    Dispatch, Job, Loop, LoopSchedule, ParallelClauses, Taskgroup, Thread, Workshare, call, parallel, report,
};
use omp_engine::site::Site;
use omp_ompt::ParallelFlags;

use super::loops::{Kind, signed_loop};
use super::reduce::Reductions;
use crate::abi::thread;
use crate::omp::proc_bind_clause;

/// The outlined function, and the block of variables that it takes.
#[derive(Clone, Copy)]
struct Body(usize, usize);

impl Body {
    #[inline(always)]
    fn call(self, thread: &Thread) {
        // SAFETY: the compiler passed the two together.
        unsafe { call::with_pointers(thread, self.0, [self.1], &[]) }
    }
}

/// Every region starts with this.
#[inline(always)]
fn clauses(num_threads: u32, flags: u32) -> ParallelClauses {
    omp_engine::raw::tool::note_gcc_region();
    ParallelClauses { num_threads, proc_bind: proc_bind_clause(flags & 7) }
}

pub(super) fn run_body(thread: &'static Thread, words: &[usize]) {
    Body(words[0], words[1]).call(thread);
}

/// The worksharing construct that each member begins before it calls the body.
#[derive(Clone, Copy)]
enum Combined {
    Loop(Loop),
    Sections(u32),
}

impl Combined {
    const SECTIONS: usize = 0;

    fn encode(self, body: Body, site: Site) -> [usize; 8] {
        let [trips, kind, chunk, start, step] = match self {
            Self::Sections(count) => [count.into(), Self::SECTIONS as u64, 0, 0, 0],
            Self::Loop(Loop { start, step, trips, schedule, .. }) => {
                [trips, schedule.kind as u64, schedule.chunk, start, step]
            }
        }
        .map(|word| word as usize);
        [body.0, body.1, report::lasting_site(thread(), site).return_address, trips, kind, chunk, start, step]
    }

    fn begin(thread: &'static Thread, words: &[usize]) {
        let site = Site { return_address: words[2], ..Site::default() };
        let [trips, code, chunk, start, step] = [3, 4, 5, 6, 7].map(|index| words[index] as u64);
        match ScheduleKind::from_raw(code as u32) {
            None => Dispatch::begin_sections(thread, trips, site),
            Some(kind) => {
                let schedule = LoopSchedule { kind, chunk, monotonic: true };
                Dispatch::begin(thread, Loop { start, step, trips, schedule, ordered: false }, site);
            }
        }
        Workshare::keep_open(thread);
    }

    fn run(thread: &'static Thread, words: &[usize]) {
        Self::begin(thread, words);
        run_body(thread, words);
    }

    fn parallel(self, body: Body, clauses: ParallelClauses, site: Site) {
        // SAFETY: every member can run the body.
        unsafe { parallel::run(thread(), clauses, Job { run: Self::run, words: &self.encode(body, site) }, site) }
    }

    fn start(self, body: Body, num_threads: u32, site: Site) {
        let words = self.encode(body, site);
        start(Job { run: Self::run, words: &words }, num_threads, site, Self::begin);
    }
}

/// Before gcc 4.9, the program itself called the primary thread's body, and then `GOMP_parallel_end`.
fn start(job: Job, num_threads: u32, site: Site, prepare: fn(&'static Thread, &[usize])) {
    let thread = thread();
    // SAFETY: every member can run the body until the program ends the region.
    unsafe { parallel::fork(thread, clauses(num_threads, 0), job, ParallelFlags::INVOKER_PROGRAM, site) };
    prepare(thread, job.words);
    parallel::program_calls_body(thread, site);
}

entry! {
    fn GOMP_parallel(site; function: usize, data: usize, num_threads: u32, flags: u32) {
        // SAFETY: every member can run the body.
        unsafe { parallel::run(thread(), clauses(num_threads, flags), Job { run: run_body, words: &[function, data] }, site) }
    }

    fn GOMP_parallel_start(site; function: usize, data: usize, num_threads: u32) {
        start(Job { run: run_body, words: &[function, data] }, num_threads, site, |_, _| ());
    }

    fn GOMP_parallel_end() {
        parallel::join(thread());
    }

    /// The data starts with the address of the reductions' description. Returns the team's size.
    fn GOMP_parallel_reductions(site; function: usize, data: *const Reductions, num_threads: u32, flags: u32) -> u32 {
        unsafe fn run(thread: &'static Thread, words: &[usize]) {
            let site = Site { return_address: words[3], ..Site::default() };
            Taskgroup::begin(thread, site);
            // SAFETY: the words are those below, and only the primary thread uses the cell.
            unsafe {
                (*(words[1] as *const Reductions)).register_for_region(thread);
                if thread.member().num == 0 {
                    (*(words[2] as *const Cell<u32>)).set(thread.team().size());
                }
            }
            run_body(thread, words);
            Taskgroup::end(thread, site);
        }
        let size = Cell::new(0u32);
        let words = [function, data as usize, &raw const size as usize, report::lasting_site(thread(), site).return_address];
        // SAFETY: every member can run the body.
        unsafe { parallel::run(thread(), clauses(num_threads, flags), Job { run, words: &words }, site) };
        size.get()
    }

    fn GOMP_parallel_sections(site; function: usize, data: usize, num_threads: u32, count: u32, flags: u32) {
        Combined::Sections(count).parallel(Body(function, data), clauses(num_threads, flags), site);
    }

    fn GOMP_parallel_sections_start(site; function: usize, data: usize, num_threads: u32, count: u32) {
        Combined::Sections(count).start(Body(function, data), num_threads, site);
    }
}

/// The `runtime` forms have no chunk size.
macro_rules! combined_loops {
    ($($name:ident $($legacy:ident)?: $kind:ident $(, $chunk:ident)?;)+) => {$(
        combined_loops!(@one $name $kind ($($chunk)?) (flags: u32), |spec, body, threads, site| {
            Combined::Loop(spec).parallel(body, clauses(threads, flags), site)
        });
        combined_loops!(@legacy $($legacy)? $kind ($($chunk)?));
    )+};
    (@legacy $kind:ident $chunk:tt) => {};
    (@legacy $name:ident $kind:ident $chunk:tt) => {
        combined_loops!(@one $name $kind $chunk (), |spec, body, threads, site| Combined::Loop(spec).start(body, threads, site));
    };
    (@one $name:ident $kind:ident ($($chunk:ident)?) ($($last:tt)*), $run:expr) => {
        entry! {
            fn $name(site; function: usize, data: usize, threads: u32, start: i64, end: i64, step: i64,
                    $($chunk: i64,)? $($last)*) {
                let schedule = Kind::$kind.schedule(0 $(| $chunk.max(0) as u64)?);
                ($run)(signed_loop(start, end, step, schedule, false), Body(function, data), threads, site)
            }
        }
    };
}

combined_loops! {
    GOMP_parallel_loop_static GOMP_parallel_loop_static_start: Static, chunk;
    GOMP_parallel_loop_dynamic GOMP_parallel_loop_dynamic_start: Dynamic, chunk;
    GOMP_parallel_loop_guided GOMP_parallel_loop_guided_start: Guided, chunk;
    GOMP_parallel_loop_runtime GOMP_parallel_loop_runtime_start: Runtime;
    GOMP_parallel_loop_nonmonotonic_dynamic: Dynamic, chunk;
    GOMP_parallel_loop_nonmonotonic_guided: Guided, chunk;
    GOMP_parallel_loop_nonmonotonic_runtime: Runtime;
    GOMP_parallel_loop_maybe_nonmonotonic_runtime: Runtime;
}
