//! Members that threads take in turn. [`super::idle`] has the protocol: to give one up is to put it to sleep.
//!
//! Invariant: a member is not left vacant while there is a demand for it.
//! 1. Whoever has a demand adds it, fences, and tries to take the member. If it can, it gives the member up again.
//! 2. Whoever gives one up first hands it to a thread that wants it back, or else to a new thread if it needs one.
//! 3. Otherwise it makes the member vacant, fences, and looks for demands once more.

#![forbid(unsafe_code)]

use super::queues::{QueueHandle, QueueTeam};
use super::steal::{Search, TaskFilter};

impl<T: QueueTeam> QueueHandle<T> {
    /// Returns whether the member was vacant. The caller is then its owner.
    #[inline]
    pub fn take_if_vacant(self) -> bool {
        self.own().parker_slot.take_vacancy()
    }

    /// Takes this member if it is vacant, and otherwise any that is.
    #[inline]
    pub fn take_any_vacant(self) -> Option<Self> {
        let others = || self.team.queues().demand.idle.sleepers(self.team.size(), self.num);
        let take = |num| Some(Self { num, ..self }).filter(|handle| handle.take_if_vacant());
        take(self.num).or_else(|| others().find_map(take))
    }
}

/// What others may want of a member that its thread gives up. After a change, they fence and try to take the member.
pub trait Demands {
    /// Takes one of the threads that want the member back, as a closure that hands it over (Release).
    fn next_lender(&self) -> Option<impl FnOnce()>;

    fn has_lender(&self) -> bool;

    /// Whether it has work that no other member can do.
    fn needs_thread(&self) -> bool;

    /// If this is false after a fence, the last searcher is spared its look.
    fn may_have_tasks(&self) -> bool;
}

impl<T: QueueTeam, S: TaskFilter> Search<T, S> {
    /// Gives up a member whose deque is closed. The filter allows every task.
    #[inline]
    pub fn give_up_member(mut self, demands: &impl Demands) {
        let (handle, idle) = (self.handle, &self.handle.team.queues().demand.idle);
        loop {
            if let Some(hand_over) = demands.next_lender() {
                self.finish();
                return hand_over();
            }
            if demands.needs_thread() {
                if !self.is_counted {
                    idle.start_searching();
                }
                return handle.team.fill_vacancy(handle.num);
            }
            idle.register_vacancy(handle.num, &handle.own().parker_slot);
            let is_last =
                if std::mem::take(&mut self.is_counted) { idle.stop_searching() } else { idle.searching() == 0 };
            if is_last && demands.may_have_tasks() && self.has_task() {
                // Its own member comes last: the thread that has left it may want it back.
                QueueHandle { num: (handle.num + 1) % handle.team.size(), ..handle }.wake_searcher(1);
            }
            if !((demands.has_lender() || demands.needs_thread()) && handle.take_if_vacant()) {
                return;
            }
        }
    }
}
