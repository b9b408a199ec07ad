//! The owner's side of a member's queues. Only the member's thread has a [`LocalMember`], so here these calls are safe.

use super::{LocalMember, Team};
use crate::sync::deque::Entry;
use crate::sync::queues::{End, Lane, QueueHandle};
use crate::sync::steal::{Search, TaskFilter};

impl LocalMember {
    #[inline(always)]
    pub(crate) fn queue_handle(&self) -> QueueHandle<&'static Team> {
        QueueHandle { team: self.team, num: self.num, phase: self.phase() }
    }

    #[inline(always)]
    pub(crate) fn push(&self, entry: Entry) {
        #[cold]
        #[inline(never)]
        fn publish(member: &LocalMember) {
            // SAFETY: this is the owner.
            unsafe { member.queue_handle().publish() };
        }
        // SAFETY: this is the owner.
        if !unsafe { self.queues.push(entry) } {
            publish(self);
        }
    }

    /// Takes an entry back if it is private, and still the newest in the slot that it was pushed to.
    #[inline(always)]
    pub(crate) fn unpush(&self, slot: usize, entry: Entry) -> bool {
        // SAFETY: this is the owner.
        unsafe { self.queues.unpush(slot, entry) }
    }

    /// Takes an entry back, wherever it lies in the deque.
    pub(crate) fn recall(&self, entry: Entry) -> bool {
        // SAFETY: this is the owner.
        unsafe { self.queue_handle().recall(entry) }
    }

    /// Its newest task, if the filter allows that and none of its own is more urgent.
    #[inline(always)]
    pub(crate) fn take_newest(&self, filter: impl TaskFilter) -> Option<Entry> {
        let wants = |entry| filter.allows(entry);
        (self.queues.lane_len(Lane::Urgent) == 0).then_some(())?;
        // SAFETY: this is the owner.
        unsafe { self.queues.pop(wants).or_else(|| self.queue_handle().take_if_any(End::Newest(1), wants)) }
    }

    /// One task from its own queues.
    pub(crate) fn take_own(&self, filter: impl TaskFilter) -> Option<Entry> {
        self.search(self.phase(), filter, false).take_own()
    }

    /// One task from any queue, if one look finds any.
    pub(crate) fn take_any(&self, filter: impl TaskFilter, thorough: bool) -> Option<Entry> {
        self.search(self.phase(), filter, false).take_any(thorough)
    }

    /// A search for tasks of this `phase`. A worker that `has_left` the region may have lost the member since.
    #[inline(always)]
    pub(crate) fn search<F: TaskFilter>(&self, phase: u64, filter: F, has_left: bool) -> Search<&'static Team, F> {
        // SAFETY: this is the owner, or was until it left.
        unsafe { Search::new(QueueHandle { team: self.team, num: self.num, phase }, filter, has_left) }
    }

    /// Whether its deque is closed or claimed, as it is once a thief has wanted more than it had shared.
    #[inline(always)]
    pub fn is_wanted_by_thief(&self) -> bool {
        self.queues.may_have_sleeping_ancestors()
    }

    /// Shares all its tasks, as it must when it leaves a phase.
    #[inline(always)]
    pub fn close_deque(&self) {
        if !self.queues.is_closed() {
            // SAFETY: this is the owner.
            unsafe { self.queue_handle().close() };
        }
    }
}
