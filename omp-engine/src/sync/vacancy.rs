//! Members that threads take in turn. [`super::idle`] has the protocol: to give one up is to put it to sleep.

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

impl<T: QueueTeam, S: TaskFilter> Search<T, S> {
    /// Gives up a member whose deque is closed. The filter allows every task. `may_have_tasks` is called after a fence,
    /// and may spare the last searcher its look.
    #[inline]
    pub fn vacate(self, may_have_tasks: impl FnOnce() -> bool) {
        let (handle, idle) = (self.handle, &self.handle.team.queues().demand.idle);
        idle.register_vacancy(handle.num, &handle.own().parker_slot);
        let is_last = if self.is_counted { idle.stop_searching() } else { idle.searching() == 0 };
        if is_last && may_have_tasks() && self.has_task() {
            // Its own member comes last: the thread that has left it may want it back.
            QueueHandle { num: (handle.num + 1) % handle.team.size(), ..handle }.wake_searcher(1);
        }
    }

    /// Gives up such a member to a thread that is sent for, whether or not there are tasks.
    pub fn pass_to_new_thread(self) {
        if !self.is_counted {
            self.handle.team.queues().demand.idle.start_searching();
        }
        self.handle.team.fill_vacancy(self.handle.num);
    }
}
