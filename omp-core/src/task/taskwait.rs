//! `taskwait`, and the other waits for descendants.

use omp_ompt::{SyncKind, ThreadState};

use super::Constraint;
use crate::mode;
use crate::site::Site;
use crate::thread::Thread;
use crate::thread::wait::{Runs, WaitSpec};

const TASKWAIT: WaitSpec = WaitSpec { runs: Runs::Awaited, ..WaitSpec::plain(ThreadState::WaitTaskwait) };

impl Thread {
    /// Whether a `taskwait` would have nothing to do.
    #[inline(always)]
    pub fn taskwait_fast(&self) -> bool {
        self.chain.get().is_unrecorded() || (!mode::is_traced() && self.recorded_task().children.incomplete() == 0)
    }

    /// Waits for the children of the current task.
    #[inline(always)]
    pub fn taskwait(&'static self, site: Site) {
        if self.taskwait_fast() {
            return;
        }
        let task = self.task();
        let wait = || self.wait_for_descendants(TASKWAIT, || task.children.incomplete() == 0);
        let shows = self.begin_awaiting_all(task);
        self.synchronize(SyncKind::Taskwait, site, wait);
        if shows {
            task.end_awaiting_all();
        }
    }

    /// Runs descendants of the current task until `done`, which only the completion of a child may bring about.
    #[inline(always)]
    pub(crate) fn help_until(&'static self, done: impl Fn() -> bool) {
        self.wait_for_descendants(WaitSpec::for_children(ThreadState::WaitTaskwait), done);
    }

    /// Most such waits only have the thread's own newest tasks to run.
    #[inline(always)]
    pub(super) fn wait_for_descendants(&'static self, wait: WaitSpec, done: impl Fn() -> bool) {
        let Some(constraint) = Constraint::of(self, wait.runs) else { return self.wait(wait, done) };
        while !done() {
            match self.take_newest(constraint) {
                Some(entry) => {
                    self.run_entry(entry);
                    self.flush_completions();
                }
                None if self.member().counters.follows_libgomp.get() => return self.wait_as_libgomp(wait, done),
                None => return self.wait_in_phase(wait, self.member().phase(), done),
            }
        }
    }
}
