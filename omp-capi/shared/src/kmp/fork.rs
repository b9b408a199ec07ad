//! Parallel regions.

use std::ffi::c_char;

use omp_engine::raw::{Job, ParallelClauses, Thread, ThreadCounts, call, parallel};
use omp_engine::site::Site;
use omp_ompt::ParallelFlags;
use smallvec::SmallVec;

use super::{Loc, severity};
use crate::abi::{list, thread};
use crate::entry::stack_arguments;
use crate::omp::proc_bind_clause;
use crate::routine::c_text;

/// The words are a microtask and its arguments.
unsafe fn run_microtask(thread: &'static Thread, words: &[usize]) {
    let (mut id, mut num) = (thread.id(), thread.member().num);
    // SAFETY: a microtask takes pointers to its thread's two numbers, and then what was passed with it.
    unsafe { call::with_pointers(thread, words[0], [&raw mut id as usize, &raw mut num as usize], &words[1..]) }
}

/// Gives `start` the job for a variadic call whose first three arguments came in registers.
///
/// # Safety
/// `site` is that of a variadic entry point, which was passed `count` arguments for `microtask`.
#[inline(always)]
pub(super) unsafe fn with_job(site: Site, microtask: usize, count: i32, first: [usize; 3], start: impl FnOnce(Job)) {
    // SAFETY: the caller's promise.
    let (count, rest) = (count.max(0) as usize, unsafe { list(stack_arguments(site), count - 3) });
    let (few, mut many);
    let words = if rest.is_empty() {
        few = [microtask, first[0], first[1], first[2]];
        &few[..=count.min(3)]
    } else {
        many = SmallVec::<[usize; 64]>::from_slice(&[microtask, first[0], first[1], first[2]]);
        many.extend(rest.iter().copied());
        &many
    };
    start(Job { run: run_microtask, words });
}

fn push_num_threads(count: i32) {
    let clauses = &thread().next_clauses;
    clauses.set(ParallelClauses { num_threads: count.max(0) as u32, ..clauses.get() });
}

/// `strict` holds the clauses `severity` and `message`.
///
/// # Safety
/// The message is null or a C string.
unsafe fn push_counts(counts: &[i32], strict: Option<(i32, *const c_char)>) {
    let [first, inner @ ..] = counts else { return };
    push_num_threads(*first);
    let inner = inner.iter().map(|&count| count.max(1) as u32).collect();
    // SAFETY: the caller's promise.
    let strict = strict.map(|(level, message)| ((*first).max(0) as u32, severity(level), unsafe { c_text(message) }));
    ThreadCounts { inner, strict }.push();
}

entry! {
    fn __kmpc_global_thread_num(_loc: Loc) -> u32 {
        thread().id()
    }

    fn __kmpc_push_num_threads(_loc: Loc, _id: i32, count: i32) {
        push_num_threads(count);
    }

    fn __kmpc_push_num_threads_strict(_loc: Loc, _id: i32, count: i32, level: i32, message: *const c_char) {
        // SAFETY: the message is the compiler's.
        unsafe { push_counts(&[count], Some((level, message))) }
    }

    fn __kmpc_push_num_threads_list(_loc: Loc, _id: i32, len: u32, counts: *const i32) {
        // SAFETY: the compiler passes `len` counts.
        unsafe { push_counts(list(counts, len), None) }
    }

    fn __kmpc_push_num_threads_list_strict(_loc: Loc, _id: i32, len: u32, counts: *const i32, level: i32,
            message: *const c_char) {
        // SAFETY: the compiler passes `len` counts, and its message.
        unsafe { push_counts(list(counts, len), Some((level, message))) }
    }

    fn __kmpc_push_proc_bind(_loc: Loc, _id: i32, policy: u32) {
        let clauses = &thread().next_clauses;
        clauses.set(ParallelClauses { proc_bind: proc_bind_clause(policy), ..clauses.get() });
    }

    fn __kmpc_fork_call(site, variadic; _loc: Loc, count: i32, microtask: usize, a: usize, b: usize, c: usize) {
        let thread = thread();
        // SAFETY: the compiler passes `count` arguments for a microtask that every member can run.
        unsafe { with_job(site, microtask, count, [a, b, c], |job| parallel::run(thread, thread.next_clauses.take(), job, site)) }
    }

    fn __kmpc_fork_call_if(site; _loc: Loc, _count: i32, microtask: usize, condition: i32, argument: usize) {
        let thread = thread();
        let pushed = thread.next_clauses.take();
        if condition == 0 {
            ThreadCounts::waive_strict_size();
        }
        let clauses = if condition == 0 { ParallelClauses { num_threads: 1, ..pushed } } else { pushed };
        // SAFETY: the microtask takes this one argument, or none.
        unsafe { parallel::run(thread, clauses, Job { run: run_microtask, words: &[microtask, argument] }, site) }
    }

    fn __kmpc_serialized_parallel(site; _loc: Loc, _id: i32) {
        let thread = thread();
        thread.next_clauses.take();
        ThreadCounts::waive_strict_size();
        parallel::fork_serial(thread, 1, ParallelFlags::INVOKER_PROGRAM, site);
        parallel::program_calls_body(thread, site);
    }

    fn __kmpc_end_serialized_parallel(_loc: Loc, _id: i32) {
        parallel::join(thread());
    }
}
