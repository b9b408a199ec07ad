//! `omp_pause_resource`. Threads come back as regions need them, so there is no step that resumes.

use crate::thread::{Patience, Thread};
use crate::tool;

/// `omp_pause_resource_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    /// Workers sleep, and keep their `threadprivate` data.
    Soft,
    /// Workers end.
    Hard,
    /// As `Hard`, and the tool is finalized.
    StopTool,
}

impl Thread {
    /// Gives up what idle workers hold. Returns false, and does nothing, inside a region or an explicit task.
    pub fn pause(&'static self, kind: Pause) -> bool {
        if !self.is_at_top_level() {
            return false;
        }
        match kind {
            Pause::Soft => Patience::end_current_spins(),
            Pause::Hard | Pause::StopTool => self.dismiss_idle_workers(),
        }
        if kind == Pause::StopTool {
            tool::finalize();
        }
        true
    }
}
