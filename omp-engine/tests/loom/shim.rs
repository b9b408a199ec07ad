//! `src/shim.rs`, from loom's types.

use std::cell::Cell;

pub use loom::cell::UnsafeCell;
pub use loom::hint::spin_loop;

/// How the process-wide fence behaves. Where there is one, both it and the owner's half are `SeqCst` fences.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProcessFence {
    /// A claim holds as soon as it is made.
    Immediate,
    /// A claim is pending until some thread issues the fence, so the owner may answer first.
    OnRequest,
    Unavailable,
}

/// What the models assume of the system.
#[derive(Clone, Copy, Debug)]
pub struct World {
    pub fence: ProcessFence,
    /// How far the clock jumps each time that it is read.
    pub tick: clock::Ticks,
}

impl World {
    /// Every task seems long, and every delay is over by the next look.
    pub const USUAL: Self = Self { fence: ProcessFence::Immediate, tick: clock::micros(1000) };
    pub const SLOW_FENCE: Self = Self { fence: ProcessFence::OnRequest, ..Self::USUAL };
    pub const NO_FENCE: Self = Self { fence: ProcessFence::Unavailable, ..Self::USUAL };
    /// Every task seems tiny, and no delay ends.
    pub const STOPPED_CLOCK: Self = Self { tick: 0, ..Self::SLOW_FENCE };

    /// Starts one execution.
    pub fn enter(self) {
        WORLD.set(self);
        TIME.set(1);
        FENCES.set(0);
        futex::forget_words();
    }
}

// All threads of a model run on one real thread.
thread_local! {
    static WORLD: Cell<World> = const { Cell::new(World::USUAL) };
    static TIME: Cell<clock::Ticks> = const { Cell::new(0) };
    static FENCES: Cell<u64> = const { Cell::new(0) };
}

pub fn current_cpu() -> Option<u32> {
    Some(0)
}

pub mod clock {
    use super::{TIME, WORLD};

    pub type Ticks = u64;

    pub const fn nanos(count: u64) -> Ticks {
        count
    }

    pub const fn micros(count: u64) -> Ticks {
        count * 1000
    }

    pub fn now() -> Ticks {
        TIME.replace(TIME.get() + WORLD.get().tick)
    }

    pub fn between(start: Ticks, end: Ticks) -> Ticks {
        end.saturating_sub(start)
    }
}

pub mod process_fence {
    use super::atomic::{Ordering::SeqCst, fence};
    use super::{FENCES, ProcessFence, WORLD};

    pub fn is_available() -> bool {
        WORLD.get().fence != ProcessFence::Unavailable
    }

    pub fn epoch() -> u64 {
        assert!(is_available(), "work was private with no fence to force it");
        fence(SeqCst);
        FENCES.get()
    }

    pub fn has_begun_since(epoch: u64) -> bool {
        has_passed_since(epoch)
    }

    pub fn has_passed_since(epoch: u64) -> bool {
        WORLD.get().fence == ProcessFence::Immediate || FENCES.get() > epoch
    }

    pub fn issue() {
        fence(SeqCst);
        FENCES.set(FENCES.get() + 1);
    }
}

pub fn light_fence() {
    if process_fence::is_available() {
        atomic::fence(atomic::Ordering::SeqCst);
    }
}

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

    // Words share no lock, which would order their users.
    thread_local!(static BUCKETS: RefCell<HashMap<*const AtomicU32, Bucket>> = RefCell::default());

    fn bucket(word: *const AtomicU32) -> Bucket {
        BUCKETS.with_borrow_mut(|buckets| buckets.entry(word).or_default().clone())
    }

    /// loom's objects last for one execution.
    pub(super) fn forget_words() {
        BUCKETS.with_borrow_mut(HashMap::clear);
    }

    /// `Duration::MAX` never passes, and any other timeout passes immediately.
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

    pub fn wake_all(word: &AtomicU32) {
        let (lock, sleepers) = &*bucket(word);
        let _guard = lock.lock().unwrap();
        sleepers.notify_all();
    }
}
