//! `omp_pause_resource`. Threads come back as regions need them, so there is no step that resumes.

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

impl Thread {
    /// Pauses the runtime. Inside a region or an explicit task, only returns false.
    pub fn pause(&'static self, kind: Pause) -> bool {
        if !self.is_at_top_level() {
            return false;
        }
        match kind {
            Pause::Soft => pool::put_workers_to_sleep(self),
            Pause::Hard | Pause::StopTool => self.dismiss_idle_workers(),
        }
        if kind == Pause::StopTool {
            tool::finalize();
        }
        true
    }
}
