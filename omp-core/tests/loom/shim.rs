//! `src/shim.rs`, from loom's types.

pub use std::sync::Arc;

pub use loom::cell::UnsafeCell;

pub mod atomic {
    pub use loom::sync::atomic::*;

    /// loom lets a store fall between the read and the write of another thread's RMW, which no processor does. So in
    /// the types that the protocols use both ways, a store is a swap.
    macro_rules! with_ordered_stores {
        ($name:ident, $value:ty) => {
            #[derive(Default)]
            pub struct $name(loom::sync::atomic::$name);

            impl $name {
                pub fn new(value: $value) -> Self {
                    Self(value.into())
                }

                pub fn store(&self, value: $value, order: Ordering) {
                    self.0.swap(value, order);
                }
            }

            impl std::ops::Deref for $name {
                type Target = loom::sync::atomic::$name;

                fn deref(&self) -> &Self::Target {
                    &self.0
                }
            }
        };
    }

    with_ordered_stores!(AtomicBool, bool);
    with_ordered_stores!(AtomicU32, u32);
}

pub fn fence_after_rmw() {
    atomic::fence(atomic::Ordering::SeqCst);
}

pub fn relax(attempt: u32) {
    // Two waiters could take turns for ever, and a further round shows nothing new.
    if attempt > 0 {
        loom::skip_branch();
    }
    loom::thread::yield_now();
}

/// The kernel's side: for each word, a lock around the comparison and a queue of sleepers.
pub mod futex {
    use std::cell::RefCell;
    use std::collections::HashMap;
    use std::rc::Rc;
    use std::time::Duration;

    use loom::sync::{Condvar, Mutex};

    use super::atomic::{AtomicU32, Ordering::Relaxed};

    type Bucket = Rc<(Mutex<()>, Condvar)>;

    // All threads of a model run on one real thread. Words share no lock, which would order their users.
    thread_local!(static BUCKETS: RefCell<HashMap<*const AtomicU32, Bucket>> = RefCell::default());

    fn bucket(word: *const AtomicU32) -> Bucket {
        BUCKETS.with_borrow_mut(|buckets| buckets.entry(word).or_default().clone())
    }

    /// loom's objects last for one execution.
    pub fn forget_words() {
        BUCKETS.with_borrow_mut(HashMap::clear);
    }

    /// `Duration::MAX` never passes, and any other timeout passes at once.
    pub fn wait(word: &AtomicU32, expected: u32, timeout: Option<Duration>) {
        if timeout.is_some_and(|timeout| timeout < Duration::MAX) {
            return loom::thread::yield_now();
        }
        let (lock, sleepers) = &*bucket(word);
        let guard = lock.lock().unwrap();
        // The kernel never compares a stale value, and in loom only an RMW is sure to read the latest.
        if word.compare_exchange(u32::MAX, u32::MAX, Relaxed, Relaxed) == Err(expected) {
            drop(sleepers.wait(guard));
        }
    }

    pub fn wake_one(word: *const AtomicU32) {
        let (lock, sleepers) = &*bucket(word);
        let _guard = lock.lock().unwrap();
        sleepers.notify_one();
    }
}
