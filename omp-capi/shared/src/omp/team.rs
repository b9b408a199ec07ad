//! Routines about teams, and the ICVs that shape them.

use std::ffi::c_int;

use omp_engine::icv::{MAX_ACTIVE_LEVELS, MAX_THREADS, ScheduleKind};
use omp_engine::raw::SharedMember;
use omp_engine::{affinity, settings};

use crate::abi::thread;

/// `omp_sched_monotonic`.
const MONOTONIC: u32 = 1 << 31;

pub(super) fn ancestor(level: c_int) -> Option<&'static SharedMember> {
    thread().member().ancestor(level.try_into().ok()?)
}

routines! {
    fn omp_get_thread_num | __kmpc_bound_thread_num() -> c_int {
        thread().member().programs_num()
    }

    fn omp_get_num_threads | __kmpc_bound_num_threads() -> u32 {
        thread().team().size()
    }

    fn omp_get_max_threads() -> u32 {
        thread().icvs().num_threads
    }

    fn omp_set_num_threads | ompc_set_num_threads + _8_(count: c_int) {
        thread().update_icvs(|icvs| icvs.num_threads = (count.max(1) as u32).min(MAX_THREADS));
    }

    fn omp_get_num_procs() -> u32 {
        affinity::num_procs()
    }

    fn omp_in_parallel | __kmpc_in_parallel() -> c_int {
        (thread().team().active_level > 0).into()
    }

    fn omp_get_level() -> u32 {
        thread().team().level
    }

    fn omp_get_active_level() -> u32 {
        thread().team().active_level
    }

    fn omp_get_ancestor_thread_num | ompc_get_ancestor_thread_num + _8_(level: c_int) -> c_int {
        ancestor(level).map_or(-1, SharedMember::thread_num)
    }

    fn omp_get_team_size | ompc_get_team_size + _8_(level: c_int) -> c_int {
        ancestor(level).map_or(-1, |member| member.team.size() as c_int)
    }

    fn omp_get_dynamic() -> c_int {
        thread().icvs().dynamic.into()
    }

    fn omp_set_dynamic | ompc_set_dynamic + _8_(on: c_int) {
        thread().update_icvs(|icvs| icvs.dynamic = on != 0);
    }

    fn omp_get_nested() -> c_int {
        let thread = thread();
        (thread.icvs().max_active_levels > thread.team().active_level.max(1)).into()
    }

    fn omp_set_nested | ompc_set_nested + _8_(on: c_int) {
        let levels = |now: u32| if on != 0 { MAX_ACTIVE_LEVELS } else { now.min(1) };
        thread().update_icvs(|icvs| icvs.max_active_levels = levels(icvs.max_active_levels));
    }

    fn omp_get_max_active_levels() -> u32 {
        thread().icvs().max_active_levels
    }

    fn omp_set_max_active_levels | ompc_set_max_active_levels + _8_(levels: c_int) {
        if let Ok(levels) = u32::try_from(levels) {
            thread().update_icvs(|icvs| icvs.max_active_levels = levels.min(MAX_ACTIVE_LEVELS));
        }
    }

    fn omp_get_supported_active_levels() -> u32 {
        MAX_ACTIVE_LEVELS
    }

    fn omp_get_thread_limit() -> u32 {
        thread().icvs().thread_limit
    }

    fn omp_get_proc_bind() -> u32 {
        thread().icvs().proc_bind as u32
    }

    fn omp_get_cancellation() -> c_int {
        settings::get().cancellation.into()
    }

    fn omp_set_schedule | ompc_set_schedule + _8_(kind: u32, chunk: c_int) {
        let Some(known) = ScheduleKind::from_raw(kind & !MONOTONIC) else { return };
        thread().update_icvs(|icvs| {
            icvs.schedule_kind = known;
            icvs.schedule_monotonic = kind & MONOTONIC != 0;
            icvs.schedule_chunk = if known == ScheduleKind::Auto { 0 } else { chunk.max(0) as u32 };
        });
    }
}

fn schedule() -> (u32, u32) {
    let icvs = thread().icvs();
    // What `schedule(runtime)` then means to gcc's code, which may set it again later.
    if icvs.chosen_chunk().is_none() && omp_engine::raw::tool::has_gcc_code() {
        return (ScheduleKind::Dynamic as u32, 1);
    }
    let is_chunked = icvs.schedule_kind != ScheduleKind::Static;
    let kind = icvs.schedule_kind as u32 | if icvs.schedule_monotonic { MONOTONIC } else { 0 };
    (kind, icvs.chosen_chunk().unwrap_or(0).max(is_chunked.into()))
}

entry! {
    fn omp_get_schedule(kind: &mut u32, chunk: &mut u32) {
        (*kind, *chunk) = schedule();
    }

    /// gfortran's module has no name for the modifier, so its programs compare the kind without it.
    fn omp_get_schedule_(kind: &mut u32, chunk: &mut u32) {
        (*kind, *chunk) = (schedule().0 & !MONOTONIC, schedule().1);
    }

    fn omp_get_schedule_8_(kind: &mut u32, chunk: &mut u64) {
        (*kind, *chunk) = (schedule().0 & !MONOTONIC, schedule().1.into());
    }
}
