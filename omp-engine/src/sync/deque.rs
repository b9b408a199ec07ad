//! One member's queue of tasks, with a shared end for thieves and a private end that costs its owner no RMW.
//!
//! The slots `top..split` are shared, and used under the lock. The slots `split..bottom` are private.
//! 1. The owner pushes by storing a slot and `bottom` (Release), and pops by storing `bottom`. After a compiler fence it
//!    loads its bound, `ceiling` or `floor`. If it has passed that, it goes on under the lock.
//! 2. Whenever the owner takes the lock, all its tasks become shared and the queue is closed: both bounds then send it to
//!    the lock again. It may open the queue before it lets go.
//! 3. A thief closes the bounds of an open queue with a [`Claim`]. Once that holds, it moves `split` to `bottom` itself.
//!    That misses a task which the owner was popping. The pop then fails, and the task is as one that was just pushed.

use std::cell::Cell;

use crossbeam_utils::CachePadded;

use super::claim::Claim;
use super::spin_lock::SpinLock;
use crate::shim::atomic::{AtomicBool, AtomicUsize, Ordering::*};
use crate::shim::clock::Ticks;
use crate::shim::{light_fence, process_fence};

/// A task, as far as a queue is concerned.
pub type Entry = usize;

/// Slot zero is never used, so that a pop from an empty queue needs no test of its own.
const FIRST: usize = 1;
const FEWEST_SLOTS: usize = 4;
/// An empty queue gives back a larger buffer than this.
const MOST_SLOTS_KEPT: usize = 16 << 10;

struct PrivateEnd {
    bottom: AtomicUsize,
    /// The owner may pop slots from this one up.
    floor: AtomicUsize,
    /// It may push while `bottom` stays below this.
    ceiling: AtomicUsize,
    slots: Cell<*const AtomicUsize>,
}

#[derive(Clone, Copy)]
enum Access {
    Closed,
    Open,
    Claimed(Claim),
}

struct SharedEnd<S> {
    slots: Box<[AtomicUsize]>,
    top: usize,
    split: usize,
    access: Access,
    state: S,
}

/// `S` is what else the lock guards.
#[repr(C)]
pub struct Deque<S> {
    private: CachePadded<PrivateEnd>,
    // Copies for those who do not hold the lock.
    top: AtomicUsize,
    shared_len: AtomicUsize,
    is_closed: AtomicBool,
    shared: SpinLock<SharedEnd<S>>,
}

// SAFETY: only the owner uses `slots`, as the callers of the methods that do have promised.
unsafe impl<S: Send> Sync for Deque<S> {}
// SAFETY: `slots` points into its own buffer.
unsafe impl<S: Send> Send for Deque<S> {}

fn empty_slots(count: usize) -> Box<[AtomicUsize]> {
    (0..count).map(|_| AtomicUsize::new(0)).collect()
}

impl<S: Default> Default for Deque<S> {
    fn default() -> Self {
        let shared = SharedEnd {
            slots: empty_slots(FEWEST_SLOTS),
            top: FIRST,
            split: FIRST,
            access: Access::Closed,
            state: S::default(),
        };
        let private = PrivateEnd {
            bottom: AtomicUsize::new(FIRST),
            floor: AtomicUsize::new(usize::MAX),
            ceiling: AtomicUsize::new(0),
            slots: Cell::new(shared.slots.as_ptr()),
        };
        let (shared_len, is_closed) = (AtomicUsize::new(0), AtomicBool::new(true));
        Self {
            private: CachePadded::new(private),
            top: AtomicUsize::new(FIRST),
            shared_len,
            is_closed,
            shared: SpinLock::new(shared),
        }
    }
}

impl<S> Deque<S> {
    /// Returns false if the caller must go on with [`Self::as_owner`], before anything else.
    ///
    /// # Safety
    /// The caller is the owner.
    #[inline(always)]
    #[must_use]
    pub unsafe fn push(&self, entry: Entry) -> bool {
        let PrivateEnd { bottom, ceiling, slots, .. } = &*self.private;
        let index = bottom.load(Relaxed);
        // SAFETY: `as_owner` leaves a slot at `bottom`, and sets no ceiling beyond the last.
        unsafe { &*slots.get().add(index) }.store(entry, Relaxed);
        bottom.store(index + 1, Release);
        light_fence();
        index + 1 < ceiling.load(Relaxed)
    }

    /// Takes the newest task if that is private and `is_wanted`. Otherwise the caller must go on with
    /// [`Self::as_owner`], unless the queue has no tasks.
    ///
    /// # Safety
    /// The caller is the owner.
    #[inline(always)]
    pub unsafe fn pop(&self, is_wanted: impl FnOnce(Entry) -> bool) -> Option<Entry> {
        // SAFETY: the caller's promise.
        unsafe { self.pop_at(self.end() - 1, is_wanted) }
    }

    /// For the owner: the slot that its next push takes.
    #[inline(always)]
    pub fn end(&self) -> usize {
        self.private.bottom.load(Relaxed)
    }

    /// [`Self::pop`] for a caller that has the newest slot's index at hand, so that the store waits for no load.
    ///
    /// # Safety
    /// The caller is the owner, and `index` is one below [`Self::end`].
    #[inline(always)]
    pub unsafe fn pop_at(&self, index: usize, is_wanted: impl FnOnce(Entry) -> bool) -> Option<Entry> {
        let PrivateEnd { bottom, floor, slots, .. } = &*self.private;
        bottom.store(index, Release);
        light_fence();
        // SAFETY: the slot is below `bottom`.
        let entry = unsafe { &*slots.get().add(index) }.load(Relaxed);
        if index >= floor.load(Relaxed) && is_wanted(entry) {
            return Some(entry);
        }
        bottom.store(index + 1, Release);
        None
    }

    #[inline]
    pub fn shared_len(&self) -> usize {
        self.shared_len.load(Relaxed)
    }

    #[inline]
    pub fn is_closed(&self) -> bool {
        self.is_closed.load(Relaxed)
    }

    /// For the owner.
    #[inline(always)]
    pub fn has_tasks(&self) -> bool {
        self.private.bottom.load(Relaxed) != self.top.load(Relaxed)
    }

    /// For the owner: whether it is open. If so, a thief whose claim holds later sees all that the owner has written.
    #[inline(always)]
    pub fn is_unclaimed(&self) -> bool {
        light_fence();
        self.private.floor.load(Relaxed) != usize::MAX
    }

    /// Whether it is closed and empty.
    #[inline]
    pub fn looks_idle(&self) -> bool {
        self.is_closed.load(Acquire) && self.shared_len() == 0
    }

    /// Gives `access` the shared end.
    #[inline]
    pub fn as_thief<R>(&self, access: impl FnOnce(&mut Locked<S>) -> R) -> R {
        self.shared.with(|shared| {
            let mut locked = Locked { private: &self.private, shared, has_news: false };
            let result = access(&mut locked);
            self.top.store(locked.shared.top, Relaxed);
            self.shared_len.store(locked.len(), Relaxed);
            self.is_closed.store(locked.is_closed(), Release);
            result
        })
    }

    /// Shares all tasks and closes the queue. `access` returns how many pushes may then be private, if any.
    ///
    /// # Safety
    /// The caller is the owner.
    #[inline]
    pub unsafe fn as_owner(&self, access: impl FnOnce(&mut Locked<S>) -> usize) {
        self.as_thief(|locked| {
            let PrivateEnd { bottom, floor, ceiling, .. } = locked.private;
            locked.has_news = locked.is_closed() && locked.seems_to_have_private_tasks();
            (locked.shared.split, locked.shared.access) = (bottom.load(Relaxed), Access::Closed);
            let room = Some(access(locked)).filter(|&room| room > 0 && process_fence::is_available());
            locked.make_room(room.unwrap_or(0));
            let split = locked.shared.split;
            bottom.store(split, Release);
            floor.store(room.map_or(usize::MAX, |_| split), Relaxed);
            ceiling.store(room.map_or(0, |room| split + room + 1), Relaxed);
            if room.is_some() {
                locked.shared.access = Access::Open;
            }
        });
    }

    /// Forgets its tasks, whoever was changing it.
    ///
    /// # Safety
    /// No other thread exists.
    pub unsafe fn abandon(&self)
    where
        S: Default,
    {
        // SAFETY: the caller's promise, and nothing of the old contents is used.
        unsafe {
            self.shared.break_open();
            self.private.bottom.store(FIRST, Relaxed);
            self.as_owner(|locked| {
                std::mem::forget(std::mem::replace(&mut locked.shared.slots, empty_slots(FEWEST_SLOTS)));
                self.private.slots.set(locked.shared.slots.as_ptr());
                (locked.shared.top, locked.shared.state) = (FIRST, S::default());
                0
            });
        }
    }
}

/// The shared end, under its lock. Tasks are numbered from the oldest.
pub struct Locked<'a, S> {
    private: &'a PrivateEnd,
    shared: &'a mut SharedEnd<S>,
    /// For the owner: the queue was closed, so others have taken it for complete, and yet it had a private task.
    pub has_news: bool,
}

impl<S> Locked<'_, S> {
    #[inline]
    pub fn state(&mut self) -> &mut S {
        &mut self.shared.state
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.shared.split - self.shared.top
    }

    #[inline]
    pub fn is_closed(&self) -> bool {
        matches!(self.shared.access, Access::Closed)
    }

    #[inline]
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = Entry> + ExactSizeIterator {
        self.shared.slots[self.shared.top..self.shared.split].iter().map(|slot| slot.load(Relaxed))
    }

    /// Takes one task out, and closes the gap from the old end.
    #[inline]
    pub fn remove(&mut self, position: usize) -> Entry {
        let older = &self.shared.slots[self.shared.top..=self.shared.top + position];
        let entry = older[position].load(Relaxed);
        older.windows(2).rev().for_each(|pair| pair[1].store(pair[0].load(Relaxed), Relaxed));
        self.shared.top += 1;
        entry
    }

    /// Like [`Self::remove`], from the new end. Only [`Deque::as_owner`] allows it.
    #[inline]
    pub fn remove_as_owner(&mut self, position: usize) -> Entry {
        if position < self.len() / 2 {
            return self.remove(position);
        }
        let newer = &self.shared.slots[self.shared.top + position..self.shared.split];
        let entry = newer[0].load(Relaxed);
        newer.windows(2).for_each(|pair| pair[0].store(pair[1].load(Relaxed), Relaxed));
        self.shared.split -= 1;
        entry
    }

    /// Asks for the private tasks, and shares them if an earlier claim holds by now. Returns the claim that is pending.
    pub fn claim(&mut self, threads: u32, now: Ticks) -> Option<Claim> {
        if matches!(self.shared.access, Access::Open) {
            self.private.floor.store(usize::MAX, Relaxed);
            self.private.ceiling.store(0, Relaxed);
            self.shared.access = Access::Claimed(Claim::new(threads, now));
        }
        let Access::Claimed(claim) = self.shared.access else { return None };
        if !claim.holds() {
            return Some(claim);
        }
        // In the middle of a pop, `bottom` can be one too low.
        self.shared.split = self.shared.split.max(self.private.bottom.load(Acquire));
        self.shared.access = Access::Closed;
        None
    }

    /// A hint, which costs the owner a cache miss.
    pub fn seems_to_have_private_tasks(&self) -> bool {
        self.private.bottom.load(Relaxed) > self.shared.split
    }

    /// Leaves more than `room` free slots above the tasks.
    #[inline]
    fn make_room(&mut self, room: usize) {
        if self.len() == 0 {
            (self.shared.top, self.shared.split) = (FIRST, FIRST);
        }
        let slots = self.shared.slots.len();
        if self.shared.split + room >= slots || (self.len() == 0 && slots > MOST_SLOTS_KEPT) {
            self.move_tasks(room);
        }
    }

    #[cold]
    fn move_tasks(&mut self, room: usize) {
        let (len, needed) = (self.len(), 2 * (FIRST + self.len() + room + 1));
        let fits = (needed..=needed.max(MOST_SLOTS_KEPT)).contains(&self.shared.slots.len());
        let new = (!fits).then(|| empty_slots(needed.next_power_of_two()));
        let slots = new.as_ref().unwrap_or(&self.shared.slots);
        slots[FIRST..].iter().zip(self.entries()).for_each(|(slot, entry)| slot.store(entry, Relaxed));
        if let Some(new) = new {
            self.shared.slots = new;
            self.private.slots.set(self.shared.slots.as_ptr());
        }
        (self.shared.top, self.shared.split) = (FIRST, FIRST + len);
    }
}
