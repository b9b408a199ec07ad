//! The list of all thread records, and which OS thread has each. Records join it at its head, and never leave.

use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicUsize, Ordering::*};

use super::{SharedThread, Thread, debugger};
use crate::sys;

/// The head of the list.
pub(crate) struct ThreadList {
    pub first: AtomicPtr<SharedThread>,
}

pub(crate) static THREADS: ThreadList = ThreadList { first: AtomicPtr::new(std::ptr::null_mut()) };

/// A record's link in the list, and what debuggers know its thread by.
#[derive(Default)]
pub(crate) struct Identity {
    is_listed: AtomicBool,
    pub next: AtomicPtr<SharedThread>,
    pub lwp: AtomicU32,
    pub pthread: AtomicUsize,
    pub generation: AtomicU32,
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

/// Every record that a thread has ever had.
pub(super) fn all() -> impl Iterator<Item = &'static SharedThread> {
    // SAFETY: the list holds only thread records, which are never freed.
    let follow = |link: &AtomicPtr<SharedThread>| unsafe { link.load(Acquire).as_ref() };
    std::iter::successors(follow(&THREADS.first), move |thread| follow(&thread.identity.next))
}

/// The calling thread has taken this record.
pub(crate) fn register(thread: &'static Thread) {
    thread.attach();
    thread.identity.take();
    if !thread.identity.is_listed.swap(true, Relaxed) {
        THREADS.first.update(Release, Relaxed, |head| {
            thread.identity.next.store(head, Relaxed);
            std::ptr::from_ref(&thread.shared).cast_mut()
        });
    }
    debugger::at_thread_begin();
}

/// The calling thread, whose record this is, is ending.
pub(super) fn unregister(thread: &Thread) {
    debugger::at_thread_end();
    thread.identity.give_up();
}

/// In the child of a `fork` only the calling thread is left, and it has a new id.
pub(crate) fn forget_other_threads() {
    for thread in all() {
        if Thread::known().is_some_and(|caller| caller.is(thread)) {
            thread.identity.take();
        } else {
            thread.identity.give_up();
        }
    }
}
