//! `taskyield`, and untied tasks that go back to the queue.

use omp_ompt::{TaskFlags, TaskStatus};

use super::{Marks, TaskPtr};
use crate::site::Site;
use crate::sync::queues::Lane;
use crate::thread::Thread;
use crate::thread::wait::Runs;

impl Thread {
    /// Lets another task run: a descendant now, or after an untied task's current part, any.
    pub fn taskyield(&'static self, site: Site) {
        let (_entered, task, yields) = (self.enter(site), self.task(), &self.member().counters.yields);
        if task.flags().contains(TaskFlags::UNTIED) {
            task.mark(Marks::WANTS_TO_YIELD);
        }
        // A thorough search takes time in proportion to the queues.
        let thorough = yields.replace(yields.get().wrapping_add(1)) == u8::MAX;
        if task.children.is_settled() || !self.run_one(Runs::Children, thorough, TaskStatus::Yield) {
            self.yield_cpu_if_crowded();
        }
    }

    /// libgomp's `taskyield`. It runs no task, since that one might wait for what this one does next.
    pub fn yield_cpu_if_crowded(&self) {
        if self.spin_policy.is_crowded() {
            std::thread::yield_now();
        }
    }

    /// For the body of an untied task that has returned from one part, after a `taskyield`. If this returns true, the
    /// body must return too, and is called again later for the next part.
    pub fn try_to_yield(&self, task: TaskPtr) -> bool {
        let (member, team) = (self.member(), self.team());
        let yields = task.take_mark(Marks::WANTS_TO_YIELD)
            && task.has(Marks::QUEUED)
            && member.counters.locks_held.get() == 0
            && team.queues.may_have_tasks(team.size());
        if yields {
            task.mark(Marks::YIELDED);
        }
        yields
    }

    #[cold]
    pub(super) fn requeue(&'static self, task: TaskPtr, resumed: TaskPtr) {
        // Its children count on its thread.
        let stays = if task.children.is_settled() { Marks::empty() } else { Marks::PINNED };
        task.marks.update(|marks| (marks - Marks::YIELDED - Marks::PINNED) | stays);
        emit!(TaskSchedule(&task.data, TaskStatus::Yield, Some(&resumed.data)));
        self.switch_to(resumed);
        self.flush_completions();
        self.member().queue_handle().push_to_lane(Lane::Yielded, 0, task.entry());
    }
}
