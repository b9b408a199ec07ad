//! What a worker has from the thread that created it: a CPU mask and a priority.
//!
//! The runtime cannot change either for a new team. Binding may be off, and few programs may raise a priority. So a
//! worker serves only threads that are scheduled as it is. What the system has said of that is kept, since some
//! programs take workers from the pool for every region.

#![forbid(unsafe_code)]

use crate::affinity::Binding;
use crate::machine::Scheduling;
use crate::sync::spin_lock::SpinLock;
use crate::thread::{SharedThread, Thread};
use crate::{settings, sys};

/// Only the thread itself and holders of the pool's lock take this one, so none but a lost thread's is held at a `fork`.
#[derive(Default)]
pub(crate) struct Inheritance(SpinLock<Inherited>);

#[derive(Clone, Copy, Default)]
struct Inherited {
    /// As last seen, with the mask that the thread has when the runtime does not bind it.
    scheduling: Option<Scheduling>,
    /// Whether to ask the system again before relying on that.
    is_in_doubt: bool,
    /// A worker's number in the system.
    native_id: u64,
    /// Its creator's, at the time.
    binding: Binding,
}

impl Inheritance {
    /// For a new worker, on its own thread.
    pub(super) fn take_up(&self) {
        let native_id = sys::thread::native_id().unwrap_or(0);
        self.0.with(|it| it.native_id = native_id);
        self.0.with(|it| it.binding).inherit();
    }

    /// For a record that goes to another thread.
    pub(super) fn forget_scheduling(&self) {
        self.0.with(|it| *it = Inherited::default());
    }

    pub(in crate::thread) fn doubt_scheduling(&self) {
        self.0.with(|it| it.is_in_doubt = true);
    }

    pub(super) fn is_known(&self) -> bool {
        self.0.with(|it| it.scheduling.is_some() && !it.is_in_doubt)
    }
}

impl SharedThread {
    /// That of the calling thread, or of an idle worker. It asks the system only what it does not know.
    pub(in crate::thread) fn scheduling(&self) -> Scheduling {
        let Inherited { scheduling: last, is_in_doubt, native_id, .. } = self.inheritance.0.with(|it| *it);
        if let Some(known) = last.filter(|_| !is_in_doubt) {
            return known;
        }
        // A worker that has forked has another number in the child.
        let is_caller = Thread::known().is_some_and(|caller| caller.is(self));
        let mut now = Scheduling::of_thread(if is_caller { 0 } else { native_id });
        if settings::get().binds() {
            // Every region sets its workers' masks.
            now.mask = 0;
        } else if let Some(last) = last.filter(|_| self.place.get().is_some()) {
            now.mask = last.mask;
        }
        self.inheritance.0.with(|it| (it.scheduling, it.is_in_doubt) = (Some(now), false));
        now
    }

    /// Fills in the record of a worker that this thread, the caller, is about to create.
    pub(super) fn pass_scheduling_to(&self, worker: &Self) {
        let (scheduling, binding) = (self.scheduling(), Binding::current());
        worker.inheritance.0.with(|it| (it.scheduling, it.binding) = (Some(scheduling), binding));
        worker.place.set(self.place.get());
    }
}
