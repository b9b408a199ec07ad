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
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

pub struct Published<T>(AtomicPtr<Version<T>>);

struct Version<T> {
    value: T,
    /// The version that this one replaced. The link keeps leak checkers from reporting it.
    previous: AtomicPtr<Self>,
}

impl<T: Send + Sync + 'static> Default for Published<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Version<T> {
    fn allocate(value: T) -> *mut Self {
        Box::into_raw(Box::new(Self { value, previous: AtomicPtr::default() }))
    }
}

impl<T: Send + Sync + 'static> Published<T> {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    #[inline]
    pub fn get(&self) -> Option<&'static T> {
        // SAFETY: by the invariant.
        unsafe { self.0.load(Acquire).as_ref() }.map(|version| &version.value)
    }

    /// The value, which `make` supplies if there is none. `announce` runs once, on the thread whose value won.
    #[inline]
    pub fn get_or_init(&self, make: impl FnOnce() -> T, announce: impl FnOnce(&T)) -> &'static T {
        self.get().unwrap_or_else(|| self.init(make, announce))
    }

    #[cold]
    fn init(&self, make: impl FnOnce() -> T, announce: impl FnOnce(&T)) -> &'static T {
        let ours = Version::allocate(make());
        let lost = self.0.compare_exchange(ptr::null_mut(), ours, Release, Acquire).err();
        // SAFETY: whichever pointer won is published, so the invariant holds for it.
        let winner = unsafe { &(*lost.unwrap_or(ours)).value };
        match lost {
            // SAFETY: `ours` came from a box, and was never published.
            Some(_) => drop(unsafe { Box::from_raw(ours) }),
            None => announce(winner),
        }
        winner
    }

    /// Publishes a new value. The old one stays allocated, since references to it live on.
    pub fn replace(&self, value: T) {
        let ours = Version::allocate(value);
        let old = self.0.swap(ours, Release);
        // SAFETY: a published version is never freed.
        unsafe { &*ours }.previous.store(old, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
    use std::sync::{Arc, Barrier, LazyLock};

    use super::Published;

    #[test]
    fn racing_threads_agree_on_one_value_announce_it_once_and_drop_the_rest() {
        static CELL: Published<Arc<()>> = Published::new();
        static TOKEN: LazyLock<Arc<()>> = LazyLock::new(Arc::default);
        static ALL_MAKING: Barrier = Barrier::new(4);
        static ANNOUNCED: AtomicU32 = AtomicU32::new(0);
        let make = || {
            ALL_MAKING.wait();
            Arc::clone(&TOKEN)
        };
        let racers = [(); 4]
            .map(|()| std::thread::spawn(move || CELL.get_or_init(make, |_| _ = ANNOUNCED.fetch_add(1, Relaxed))));
        let seen = racers.map(|racer| racer.join().unwrap());
        assert!(seen.iter().all(|value| std::ptr::eq(*value, CELL.get().unwrap())));
        assert_eq!((ANNOUNCED.load(Relaxed), Arc::strong_count(&TOKEN)), (1, 2));
    }
}
