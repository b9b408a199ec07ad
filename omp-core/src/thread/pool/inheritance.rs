//! What a worker has from the thread that created it: a CPU mask and a priority.
//!
//! The runtime cannot change either for a new team. Binding may be off, and few programs may raise a priority. So a
//! worker serves only threads that are scheduled as it is. What the system has said of that is kept, since some
//! programs take workers from the pool for every region.

use std::cell::Cell;

use crate::affinity::Binding;
use crate::machine::{self, Scheduling};
use crate::settings;
use crate::thread::Thread;

/// A thread uses its own. That of an idle worker is used under the pool's lock.
#[derive(Default)]
pub(crate) struct Inheritance {
    /// As last seen, with the mask that the thread has when the runtime does not bind it.
    scheduling: Cell<Option<Scheduling>>,
    /// Whether to ask the system again before relying on that.
    is_in_doubt: Cell<bool>,
    /// A worker's number in the system.
    native_id: Cell<u64>,
    /// Its creator's, at the time.
    binding: Cell<Binding>,
}

impl Inheritance {
    /// For a new worker, on its own thread.
    pub(super) fn take_up(&self) {
        self.native_id.set(machine::native_thread_id().unwrap_or(0));
        self.binding.get().inherit();
    }

    /// For a record that goes to another thread.
    pub(super) fn forget_scheduling(&self) {
        self.scheduling.set(None);
        self.is_in_doubt.set(false);
    }

    pub(super) fn doubt_scheduling(&self) {
        self.is_in_doubt.set(true);
    }

    pub(super) fn is_known(&self) -> bool {
        self.scheduling.get().is_some() && !self.is_in_doubt.get()
    }
}

impl Thread {
    /// Of the calling thread, or of an idle worker. It asks the system only what it does not know.
    pub(super) fn scheduling(&self) -> Scheduling {
        let inheritance = &self.inheritance;
        let last = inheritance.scheduling.get();
        if let Some(known) = last.filter(|_| inheritance.is_known()) {
            return known;
        }
        // A worker that has forked has another number in the child.
        let is_caller = Self::known().is_some_and(|caller| std::ptr::eq(caller, self));
        let mut now = Scheduling::of_thread(if is_caller { 0 } else { inheritance.native_id.get() });
        if settings::get().binds() {
            // Every region sets its workers' masks.
            now.mask = 0;
        } else if let Some(last) = last.filter(|_| self.place.get().is_some()) {
            now.mask = last.mask;
        }
        inheritance.scheduling.set(Some(now));
        inheritance.is_in_doubt.set(false);
        now
    }

    /// Fills in the record of a worker that this thread, the caller, is about to create.
    pub(super) fn pass_scheduling_to(&self, worker: &Thread) {
        worker.inheritance.scheduling.set(Some(self.scheduling()));
        worker.inheritance.binding.set(Binding::current());
        worker.place.set(self.place.get());
    }
}
