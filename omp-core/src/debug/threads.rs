//! The list of all thread records, and which OS thread has each. Records join it at its head, and never leave.

use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicUsize, Ordering::*};

use super::{PROCESS, points};
use crate::sys;
use crate::thread::Thread;

/// The part of a thread's record that only debuggers read.
#[derive(Default)]
pub(crate) struct Identity {
    is_listed: AtomicBool,
    pub(super) next: AtomicPtr<Thread>,
    pub(super) lwp: AtomicU32,
    pub(super) pthread: AtomicUsize,
    pub(super) generation: AtomicU32,
}

impl Identity {
    fn take(&self) {
        self.pthread.store(sys::thread::posix_id(), Relaxed);
        self.lwp.store(sys::thread::native_id().map_or(0, |id| id as u32), Release);
    }

    fn give_up(&self) {
        self.lwp.store(0, Relaxed);
        self.generation.fetch_add(1, Relaxed);
    }
}

impl Thread {
    /// The calling thread has taken this record.
    pub(crate) fn appear_to_debuggers(&'static self) {
        self.identity.take();
        if !self.identity.is_listed.swap(true, Relaxed) {
            PROCESS.threads.update(Release, Relaxed, |head| {
                self.identity.next.store(head, Relaxed);
                std::ptr::from_ref(self).cast_mut()
            });
        }
        if points::is_enabled() {
            points::thread_begin();
        }
    }

    /// The calling thread, whose record this is, is ending.
    pub(crate) fn vanish_from_debuggers(&self) {
        if points::is_enabled() {
            points::thread_end();
        }
        self.identity.give_up();
    }
}

/// In the child of a `fork` only the calling thread is left, and it has a new id.
pub(crate) fn forget_other_threads() {
    // SAFETY: the list holds only thread records, which are never freed.
    let follow = |link: &AtomicPtr<Thread>| unsafe { link.load(Acquire).as_ref() };
    let caller = Thread::known();
    for thread in std::iter::successors(follow(&PROCESS.threads), |thread| follow(&thread.identity.next)) {
        if caller.is_some_and(|caller| std::ptr::eq(caller, thread)) {
            thread.identity.take();
        } else {
            thread.identity.give_up();
        }
    }
}
