//! A global that is made on first use, without a lock.
//!
//! `OnceLock` would hang the child of a `fork` that happens while another thread initialises it. Here threads that
//! race each make a value, and one wins.
//!
//! Invariant: the pointer is null, or points to a value that is never changed or freed.
//! 1. A writer stores the pointer to its finished value (Release).
//! 2. A reader, or a writer that lost, loads it (Acquire, pairs with step 1).

use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

pub(crate) struct Published<T>(AtomicPtr<T>);

impl<T: Send + Sync + 'static> Published<T> {
    pub(crate) const fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    #[inline]
    pub(crate) fn get(&self) -> Option<&'static T> {
        // SAFETY: by the invariant.
        unsafe { self.0.load(Acquire).as_ref() }
    }

    /// `announce` runs once, on the thread whose value won.
    #[inline]
    pub(crate) fn get_or_init(&self, make: fn() -> T, announce: fn(&T)) -> &'static T {
        self.get().unwrap_or_else(|| self.init(make, announce))
    }

    #[cold]
    fn init(&self, make: fn() -> T, announce: fn(&T)) -> &'static T {
        let ours = Box::into_raw(Box::new(make()));
        let lost = self.0.compare_exchange(ptr::null_mut(), ours, Release, Acquire).err();
        // SAFETY: whichever pointer won is published, so the invariant holds for it.
        let winner = unsafe { &*lost.unwrap_or(ours) };
        match lost {
            // SAFETY: `ours` came from a box, and was never published.
            Some(_) => drop(unsafe { Box::from_raw(ours) }),
            None => announce(winner),
        }
        winner
    }

    /// The old value stays allocated, since references to it live on.
    pub(crate) fn replace(&self, value: T) {
        self.0.store(Box::into_raw(Box::new(value)), Release);
    }
}
