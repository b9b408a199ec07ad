//! Critical sections.

use std::cell::UnsafeCell;

use omp_ompt::{MutexKind, SyncHint};

use super::Task;
use super::body::{OnDrop, here};
use crate::raw::Lock;
use crate::site::Site;

/// A value that one task at a time may use, through [`Task::critical`]. A panic does not poison it.
#[derive(Default)]
pub struct Critical<T: ?Sized> {
    lock: Lock,
    value: UnsafeCell<T>,
}

// SAFETY: the lock gives the value to one thread at a time.
unsafe impl<T: ?Sized + Send> Sync for Critical<T> {}

impl<T> Critical<T> {
    /// Guards `value`.
    pub const fn new(value: T) -> Self {
        Self { lock: Lock::new(), value: UnsafeCell::new(value) }
    }

    /// The value.
    pub fn into_inner(self) -> T {
        self.value.into_inner()
    }
}

impl<T: ?Sized> Critical<T> {
    /// The value, which no task can be using.
    pub fn get_mut(&mut self) -> &mut T {
        self.value.get_mut()
    }
}

impl Task {
    /// Runs `body` on the value of `section`, once no other task is using it.
    ///
    /// ```
    /// # use omp_core::*;
    /// let seen = Critical::new(Vec::new());
    /// team().for_each(0..5, |cx, i| cx.critical(&seen, |seen| seen.push(i)));
    /// assert_eq!(seen.into_inner().len(), 5);
    /// ```
    ///
    /// # Panics
    /// If this thread is already inside `section`, or this region was started from inside it.
    #[inline(always)]
    #[track_caller]
    pub fn critical<T: ?Sized, R>(&self, section: &Critical<T>, body: impl FnOnce(&mut T) -> R) -> R {
        let site = here();
        self.enter_critical(&section.lock, site);
        let _leave = OnDrop(|| section.lock.unset(self.thread, MutexKind::Critical, site));
        // SAFETY: this task holds the lock, and the reference ends with the call.
        body(unsafe { &mut *section.value.get() })
    }

    #[inline]
    #[track_caller]
    fn enter_critical(&self, lock: &Lock, site: Site) {
        assert!(!lock.would_wait_for_itself(self.thread), "a `Critical` was entered again from inside itself");
        lock.set(self.thread, MutexKind::Critical, SyncHint::empty(), site);
    }
}
