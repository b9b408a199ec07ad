//! `omp_pause_resource`. Threads come back as regions need them, so there is no step that resumes.

#![forbid(unsafe_code)]

use crate::thread::{Thread, pool};
use crate::tool;

/// How much a pause gives up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    /// The idle workers sleep. They may not end, since their `threadprivate` data would go with them.
    Soft,
    /// The idle workers end.
    Hard,
    /// The idle workers end, and so does the tool.
    StopTool,
}

/// Pauses the runtime. Inside a region or an explicit task, only returns false.
pub fn pause(thread: &'static Thread, kind: Pause) -> bool {
    if !thread.is_at_top_level() {
        return false;
    }
    match kind {
        Pause::Soft => pool::put_workers_to_sleep(thread),
        Pause::Hard | Pause::StopTool => pool::dismiss_idle_workers(thread),
    }
    if kind == Pause::StopTool {
        tool::finalize();
    }
    true
}
