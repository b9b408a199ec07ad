//! The waits of gcc's programs, which have come to rely on what libgomp runs meanwhile, and on what it does not.
//!
//! Its `taskwait` runs only children, so a grandchild may wait for what comes after the `taskwait`. That cannot be while
//! the child waits for the grandchild too, and such recursion needs the waiter's help. So a task shows when it awaits all
//! its children. Relaxed: it stops showing that before it creates another, which a queue then publishes.

use std::cell::Cell;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use omp_ompt::TaskStatus;

use super::complete::{AWAITS_ALL, NOT_DETACHED};
use super::{Marks, TaskPtr};
use crate::sys::clock;
use crate::thread::Thread;
use crate::thread::wait::{Runs, Wait, Waker};

/// How often a waiter asks whether libgomp would have run a task that it has left alone.
const RECONSIDER: Duration = Duration::from_millis(50);
/// A waiter helps with tasks this many levels down at most, so that it tells them in constant time.
const MOST_LEVELS: u32 = 64;

impl TaskPtr {
    /// Whether the `taskwait` of the ancestor at `depth` cannot end before this one's children have completed.
    #[inline]
    pub(super) fn passes_wait_on(self, depth: u32) -> bool {
        let line = std::iter::successors(Some(self), |task| (task.depth.get() > depth + 1).then(|| task.creator()));
        self.depth.get() - depth <= MOST_LEVELS && { line }.all(|task| task.event.load(Relaxed) == AWAITS_ALL)
    }

    #[inline(always)]
    pub(super) fn end_awaiting_all(self) {
        if self.event.load(Relaxed) == AWAITS_ALL {
            self.event.store(NOT_DETACHED, Relaxed);
        }
    }
}

impl Thread {
    /// The current task cannot go on until all its children have completed.
    #[inline(always)]
    pub(super) fn begin_awaiting_all(&self, task: TaskPtr) {
        #[cold]
        #[inline(never)]
        fn wake_ancestors(thread: &Thread, task: TaskPtr) {
            thread.member().queue_seat().wake_ancestors(task.entry());
        }
        if task.has(Marks::AS_LIBGOMP) && !task.has(Marks::NOT_A_CHILD) && !task.is_detached() {
            task.event.store(AWAITS_ALL, Relaxed);
            if self.member().queues.may_have_sleeping_ancestors() {
                wake_ancestors(self, task);
            }
        }
    }

    /// The rest of a wait for descendants, once this thread has none of its own to run.
    #[inline(never)]
    pub(super) fn wait_as_libgomp(&'static self, wait: Wait, done: &dyn Fn() -> bool) {
        let (task, team, phase) = (self.task(), self.team(), self.member().phase());
        if wait.waker != Waker::Direct {
            return self.wait_in_phase(wait, phase, done);
        }
        // libgomp runs new tasks itself from a smaller flood on, and one of those might have fulfilled the event.
        let may_need_any = || team.open_events.load(Relaxed) > 0 && team.queues.has_had_flood(phase);
        let may_need_child = || wait.runs == Runs::Group && task.graph.get().is_some();
        let (due, is_due) = (Cell::new(None), Cell::new(false));
        let must_reconsider = || {
            if may_need_child() || may_need_any() {
                let now = clock::now();
                due.update(|due| due.or(Some(now + clock::nanos(RECONSIDER.as_nanos() as u64))));
                is_due.update(|is_due| is_due || due.get() <= Some(now));
            }
            is_due.get()
        };
        loop {
            self.wait_in_phase(Wait { waker: Waker::Timer(RECONSIDER), ..wait }, phase, || done() || must_reconsider());
            if !is_due.take() {
                return;
            }
            due.set(None);
            let wider = || match may_need_child() && task.is_group_blocked() {
                _ if may_need_any() => Runs::Descendants,
                true => Runs::Children,
                false => Runs::Nothing,
            };
            while !done() && self.run_one(wider(), true, TaskStatus::Switch) {}
        }
    }
}

impl TaskPtr {
    /// Whether all that is left of this running task's innermost taskgroup waits for dependences. libgomp then runs any
    /// child.
    fn is_group_blocked(self) -> bool {
        // SAFETY: the caller is the task itself, and adds nothing to its graph meanwhile.
        let graph = self.graph.get().map(|graph| unsafe { graph.as_ref() });
        let mut both = graph.zip(self.groups().next()).into_iter();
        both.any(|(graph, group)| graph.blocked_in(NonNull::from(group)) == group.children.alive() as usize)
    }
}
