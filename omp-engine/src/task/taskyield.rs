//! `taskyield`, and untied tasks that go back to the queue.

#![forbid(unsafe_code)]

use omp_ompt::{TaskFlags, TaskStatus};

use super::{LocalTask, Marks, OwnedTask, RunningTask, complete, run};
use crate::site::Site;
use crate::sync::queues::Lane;
use crate::thread::wait::Runs;
use crate::thread::{Thread, report};

/// Lets another task run: a descendant now, or after an untied task's current part, any.
pub fn to_task(thread: &'static Thread, site: Site) {
    let (_entered, task, yields) = (report::enter(thread, site), thread.task(), &thread.member().counters.yields);
    if task.flags().contains(TaskFlags::UNTIED) {
        task.mark(Marks::WANTS_TO_YIELD);
    }
    // A thorough search takes time in proportion to the queues.
    let thorough = yields.replace(yields.get().wrapping_add(1)) == u8::MAX;
    if task.children.is_settled() || !run::any_task(thread, Runs::Children, thorough, TaskStatus::Yield) {
        cpu_if_crowded(thread);
    }
}

/// libgomp's `taskyield`. It runs no task, since that one might wait for what this one does next.
pub fn cpu_if_crowded(thread: &Thread) {
    if thread.spin_policy.is_crowded() {
        std::thread::yield_now();
    }
}

/// For the body of an untied task that has returned from one part, after a `taskyield`. If this returns true, the
/// body must return too, and is called again later for the next part.
pub fn untied_task(thread: &Thread, task: &LocalTask) -> bool {
    let (member, team) = (thread.member(), thread.team());
    let yields = task.marks().contains(Marks::WANTS_TO_YIELD | Marks::QUEUED)
        && !member.holds_lock()
        && team.queues.may_have_tasks(team.size());
    task.set_marks((task.marks() - Marks::WANTS_TO_YIELD) | if yields { Marks::YIELDED } else { Marks::empty() });
    yields
}

#[cold]
pub(super) fn requeue(thread: &'static Thread, task: OwnedTask, resumed: RunningTask) {
    // Its children count on its thread.
    let stays = if task.children.is_settled() { Marks::empty() } else { Marks::PINNED };
    task.set_marks((task.marks() - Marks::YIELDED - Marks::PINNED) | stays);
    emit!(TaskSchedule(&task.data, TaskStatus::Yield, Some(&resumed.data)));
    thread.switch_to(resumed);
    complete::flush(thread);
    thread.member().queue_handle().push_to_lane(Lane::Yielded, 0, task.into_entry());
}
