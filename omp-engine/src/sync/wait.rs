//! The one routine that waits, and the waiter that runs tasks meanwhile.
//!
//! A member that may run any task sleeps as [`super::idle`] says. One that may run only some tasks marks the task that it waits in, counts
//! itself (`AcqRel`, with a fence), and looks at all queues. A pusher that sees the count wakes it by that mark.

#![forbid(unsafe_code)]

use std::time::Duration;

use super::deque::Entry;
use super::parker::Parker;
use super::queues::{QueueHandle, QueueTeam};
use super::steal::{Search, TaskFilter};
use crate::shim::atomic::Ordering::*;
use crate::shim::{fence_after_rmw, relax};

/// One way to pass the time: with tasks, with nothing to do, or at a lock.
pub trait Waiter {
    /// Does something that may end the wait, if it can. Returns whether it has.
    fn work(&mut self) -> bool;

    /// Passes a moment. Returns false when it is time to sleep instead.
    fn spin(&mut self) -> bool;

    /// Sleeps unless `done`. It may return early.
    fn sleep(&mut self, done: impl Fn() -> bool);
}

/// Works, or else spins, or at last sleeps, until `done`.
#[inline(always)]
pub fn wait(waiter: &mut impl Waiter, done: impl Fn() -> bool) {
    while !done() {
        if !waiter.work() && !waiter.spin() {
            waiter.sleep(&done);
        }
    }
}

/// What [`wait_with_tasks`] needs of its thread.
pub trait TaskRunner {
    fn parker(&self) -> &'static Parker;

    /// Whether the member is still this thread's. A worker's may be given to another once it has left its region.
    fn is_member(&self) -> bool;

    /// Runs a task. Returns whether another thread had made it.
    fn run(&mut self, entry: Entry) -> bool;

    /// Passes a moment. Returns false when it is time to sleep instead.
    fn spin(&mut self) -> bool;

    /// Calls `sleep` with the longest time to sleep for, unless it has something better to do.
    fn sleep(&mut self, sleep: impl FnOnce(Option<Duration>));

    /// Sets or clears the mark by which [`QueueTeam::sleeping_ancestors`] finds this thread.
    fn mark_asleep(&self, is_asleep: bool);
}

/// Returns once `done`, and runs what `search` finds until then. Whoever ends the wait fences and wakes the parker.
#[inline(always)]
pub fn wait_with_tasks<T: QueueTeam, S: TaskFilter>(
    runner: &mut impl TaskRunner,
    mut search: Option<Search<T, S>>,
    done: impl Fn() -> bool,
) {
    wait(&mut Searcher { runner, search: search.as_mut(), has_tried_to_sleep: false, refusals: 0 }, done);
    if let Some(search) = &mut search {
        search.finish();
    }
}

struct Searcher<'a, R, T: QueueTeam, S> {
    runner: &'a mut R,
    search: Option<&'a mut Search<T, S>>,
    has_tried_to_sleep: bool,
    /// How often a task that it could not get has kept it awake.
    refusals: u32,
}

impl<R: TaskRunner, T: QueueTeam, S: TaskFilter> Waiter for Searcher<'_, R, T, S> {
    #[inline(always)]
    fn work(&mut self) -> bool {
        let Some(search) = &mut self.search else { return false };
        let Some(entry) = search.find(self.has_tried_to_sleep) else { return false };
        if self.runner.run(entry) {
            search.note_foreign_task();
        }
        (self.has_tried_to_sleep, self.refusals) = (false, 0);
        true
    }

    #[inline(always)]
    fn spin(&mut self) -> bool {
        self.runner.spin()
    }

    #[inline(always)]
    fn sleep(&mut self, done: impl Fn() -> bool) {
        self.has_tried_to_sleep = true;
        // A task that is just out of reach keeps it from its futex, and whoever holds that may need this CPU.
        if !sleep(self.runner, self.search.as_deref_mut(), &done) {
            relax(self.refusals);
            self.refusals += 1;
        }
    }
}

/// One sleep of a free member whose phase has had no task, so that it needs no search. Returns whether it has been woken
/// for a task. It then counts as searching, and must go on with [`wait_with_tasks`], as it must once the phase has tasks.
#[inline(always)]
pub fn sleep_until_tasks<T: QueueTeam>(
    handle: QueueHandle<T>,
    parker: &'static Parker,
    done: impl FnOnce() -> bool,
) -> bool {
    let (queues, parker_slot) = (handle.team.queues(), &handle.own().parker_slot);
    parker.sleep_unless(None, || {
        queues.demand.idle.register_sleeper(handle.num, parker_slot, parker);
        queues.phase() >= handle.phase || done()
    });
    queues.demand.idle.unregister_sleeper(parker_slot, parker)
}

/// Returns false if a task has kept it awake.
#[cold]
#[inline(never)]
fn sleep<T: QueueTeam, S: TaskFilter, W: TaskRunner>(
    waiter: &mut W,
    search: Option<&mut Search<T, S>>,
    done: &dyn Fn() -> bool,
) -> bool {
    let (parker, mut has_task) = (waiter.parker(), false);
    let Some(search) = search else {
        waiter.sleep(|limit| _ = parker.sleep_unless(limit, done));
        return true;
    };
    let (handle, queues) = (search.handle, search.handle.team.queues());
    let (idle, parker_slot, constrained) =
        (&queues.demand.idle, &handle.own().parker_slot, &queues.demand.constrained_sleepers);
    if !search.filter.is_free() {
        waiter.mark_asleep(true);
        waiter.sleep(|limit| {
            parker.sleep_unless(limit, || {
                constrained.fetch_add(1, AcqRel);
                fence_after_rmw();
                has_task = queues.has_tasks(handle.phase) && search.has_task();
                has_task || done()
            });
            constrained.fetch_sub(1, Relaxed);
        });
        waiter.mark_asleep(false);
    } else if queues.phase.load(Acquire) <= handle.phase && waiter.is_member() {
        waiter.sleep(|limit| {
            parker.sleep_unless(limit, || {
                idle.register_sleeper(handle.num, parker_slot, parker);
                let is_last = if search.is_counted { idle.stop_searching() } else { idle.searching() == 0 };
                let phase = queues.phase.load(Acquire);
                has_task = is_last && phase == handle.phase && search.has_task();
                // Counted again, it passes on a duty that it cannot meet itself.
                search.is_counted = is_last && (has_task || phase > handle.phase);
                search.is_counted || done()
            });
            match (search.is_counted, idle.unregister_sleeper(parker_slot, parker)) {
                (true, false) => idle.start_searching(),
                (_, is_woken) => search.is_counted = is_woken,
            }
        });
    } else {
        // The team's tasks are no longer its concern.
        search.leave_search();
        waiter.sleep(|limit| _ = parker.sleep_unless(limit, done));
    }
    !has_task
}
