//! Running a task that has been queued.

use std::time::Duration;

use omp_ompt::TaskStatus;

use super::{Chain, Constraint, Marks, Queued, TaskPtr};
use crate::mode;
use crate::sync::deque::Entry;
use crate::sync::queues::{End, Lane};
use crate::sync::steal::TaskFilter;
use crate::thread::Thread;
use crate::thread::wait::Runs;

/// Under a race detector, a thread pauses after this many of its first tasks in a phase.
const SHUFFLED_TASKS: u32 = 16;

impl Thread {
    /// This thread's newest task, if it may run that and none of its own is more urgent.
    #[inline(always)]
    pub(super) fn take_newest(&self, constraint: Constraint) -> Option<Entry> {
        let (member, wants) = (self.member(), |entry| constraint.allows(entry));
        (member.queues.lane_len(Lane::Urgent) == 0).then_some(())?;
        // SAFETY: this is the member's thread.
        unsafe { member.queues.pop(wants).or_else(|| member.queue_handle().take_if_any(End::Newest(1), wants)) }
    }

    /// Runs one descendant of the current task, if this thread has queued any.
    pub(super) fn run_a_descendant(&'static self) -> bool {
        let Some(constraint) = Constraint::of(self, Runs::Descendants) else { return false };
        // SAFETY: this is the member's thread.
        self.run_if_any(unsafe { self.member().queue_handle().take_own(constraint) }, TaskStatus::Switch)
    }

    /// Runs this thread's newest tasks, as long as they are children of the current one.
    pub(super) fn run_own_while(&'static self, goes_on: impl Fn() -> bool) {
        let Some(constraint) = Constraint::of(self, Runs::Children) else { return };
        while goes_on() && self.run_if_any(self.take_newest(constraint), TaskStatus::Switch) {}
    }

    /// Runs this child of the current task, if it is in this thread's deque.
    pub(super) fn run_if_queued_here(&'static self, child: TaskPtr) {
        // SAFETY: this is the member's thread.
        let is_taken = unsafe { self.member().queue_handle().recall(child.entry()) };
        self.run_if_any(is_taken.then_some(child.entry()), TaskStatus::Switch);
    }

    /// Runs one task from any queue, if one look finds any.
    pub(super) fn run_one(&'static self, runs: Runs, thorough: bool, why: TaskStatus) -> bool {
        // SAFETY: this is the member's thread.
        let take = |scope| unsafe { self.member().queue_handle().take_any(scope, thorough) };
        self.run_if_any(Constraint::of(self, runs).and_then(take), why)
    }

    fn run_if_any(&'static self, entry: Option<Entry>, why: TaskStatus) -> bool {
        entry.inspect(|&entry| self.run_queued(Queued::of(entry), why));
        self.flush_completions();
        entry.is_some()
    }

    /// Returns whether another thread had made the task.
    #[inline(always)]
    pub(crate) fn run_entry(&'static self, entry: Entry) -> bool {
        let queued = Queued::of(entry);
        let is_foreign =
            !matches!(queued, Queued::Task(task) if task.home.is_some_and(|home| std::ptr::eq(home, self)));
        self.run_queued(queued, TaskStatus::Switch);
        is_foreign
    }

    #[inline(always)]
    fn run_queued(&'static self, queued: Queued, why: TaskStatus) {
        let task = match queued {
            Queued::Task(task) => task,
            Queued::Half(half) => self.adopt_half(half),
        };
        self.execute_in(Chain::default(), task, why);
        if mode::any(mode::RACES_WATCHED) {
            self.let_others_run();
        }
    }

    /// A race detector finds a race between two tasks only if different threads run them.
    #[cold]
    fn let_others_run(&self) {
        thread_local!(static PAUSES: std::cell::Cell<(u64, u32)> = const { std::cell::Cell::new((0, 0)) });
        let (team, phase) = (self.team(), self.team().queues.phase());
        let pauses = Some(PAUSES.get()).filter(|&(last, _)| last == phase).map_or(0, |(_, count)| count);
        if team.size() > 1 && pauses < SHUFFLED_TASKS {
            PAUSES.set((phase, pauses + 1));
            std::thread::sleep(Duration::from_micros(20));
        }
    }

    /// Runs a counted task to the end of its body, or until it yields.
    #[inline]
    pub(super) fn execute_in(&'static self, chain: Chain, task: TaskPtr, why: TaskStatus) {
        self.flush_completions_unless_sibling(task);
        let suspended = self.task();
        let outer = self.chain.replace(chain);
        if !mode::is_traced() {
            task.shorten_ancestry(self);
        }
        // The children of a pinned task may be reading this.
        if !task.has(Marks::PINNED) {
            task.member.set(self.member());
        }
        task.link.set(Some(suspended));
        let waiting = self.waiting.take();
        emit!(TaskSchedule(&suspended.data, why, Some(&task.data)));
        self.switch_to(task);
        // SAFETY: whoever made the task vouches for its body.
        unsafe { task.body.get()(self, task, self.action_for(task)) };
        if task.has(Marks::YIELDED) {
            self.requeue(task, suspended);
        } else {
            self.finish(task, suspended);
        }
        self.chain.set(outer);
        self.waiting.set(waiting);
    }

    /// No barrier will come for tasks queued outside any region, so the outermost task runs them as it ends.
    pub(super) fn drain_if_outside_regions(&'static self) {
        if self.team().level == 0 && !self.task().is_explicit() {
            while !self.task().children.is_settled() && self.run_a_descendant() {}
        }
    }
}
