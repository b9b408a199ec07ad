//! `omp_pause_resource`. Threads come back as regions need them, so there is no step that resumes.

use crate::thread::Thread;
use crate::tool;

impl Thread {
    /// Ends the idle workers, and the tool if `stops_tool`. Inside a region or an explicit task, only returns false.
    pub fn pause(&'static self, stops_tool: bool) -> bool {
        if !self.is_at_top_level() {
            return false;
        }
        self.dismiss_idle_workers();
        if stops_tool {
            tool::finalize();
        }
        true
    }
}
