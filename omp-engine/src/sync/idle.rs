//! The members of a team that would run any task: those that search for one, and those that sleep.
//!
//! Invariant: while a queue may hold a task and such a member sleeps, another is searching.
//! 1. A pusher shows its task, and then wakes a sleeper unless some member searches. It counts that one as searching.
//! 2. A member that stops searching, to sleep or for any other reason, subtracts itself (`AcqRel`, with a fence). If it
//!    was the last, it looks at the queues once more, since pushers have relied on it.
//! 3. A sleeper puts its parker in its member's [`ParkerSlot`], fences, and makes sure that the member is in `sleepers`. A waker
//!    takes the member out, fences, and empties the slot. Whoever empties a slot owns that wake-up.
//!
//! An arena's member that no thread has is *vacant*, and counts as a sleeper. Whoever empties its slot has the member: a
//! waker, who sends for a thread, or a thread that wants it for itself.
//!
//! A member that wakes by itself stays in `sleepers`, so a program without tasks never writes to the set again.

use std::ptr::null_mut;

use super::member_set::MemberSet;
use super::parker::Parker;
use crate::shim::atomic::{AtomicPtr, AtomicU32, Ordering::*};
use crate::shim::fence_after_rmw;

/// Holds the parker of the thread that sleeps as one member.
#[derive(Default)]
pub struct ParkerSlot(AtomicPtr<Parker>);

const VACANT: *mut Parker = std::ptr::without_provenance_mut(1);

enum Sleeping {
    Thread(&'static Parker),
    Vacancy,
}

impl ParkerSlot {
    fn replace(&self, parker: *mut Parker) -> Option<Sleeping> {
        let before = self.0.swap(parker, AcqRel);
        fence_after_rmw();
        // SAFETY: only `register_sleeper` puts a parker here, and that one is static.
        if before == VACANT { Some(Sleeping::Vacancy) } else { unsafe { before.as_ref() }.map(Sleeping::Thread) }
    }

    /// Returns whether the member was vacant, and is now the caller's.
    #[inline]
    pub fn take_vacancy(&self) -> bool {
        self.0.load(Relaxed) == VACANT && self.0.compare_exchange(VACANT, null_mut(), Acquire, Relaxed).is_ok()
    }
}

#[derive(Default)]
pub struct Idle {
    searching: AtomicU32,
    sleepers: MemberSet,
}

impl Idle {
    #[inline]
    pub fn searching(&self) -> usize {
        self.searching.load(Acquire) as usize
    }

    /// It may include some that are awake.
    #[inline]
    pub fn sleeping(&self, size: u32) -> usize {
        self.sleepers.count(size)
    }

    pub fn start_searching(&self) {
        self.searching.fetch_add(1, AcqRel);
    }

    /// Returns whether no searcher is left.
    pub fn stop_searching(&self) -> bool {
        let was_last = self.searching.fetch_sub(1, AcqRel) == 1;
        fence_after_rmw();
        was_last
    }

    /// Wakes one sleeper, the nearest after `from`, unless `enough` members are searching. Returns a vacant member that
    /// the caller must find a thread for.
    #[inline]
    pub fn wake_one<'a>(
        &self,
        enough: usize,
        size: u32,
        from: u32,
        parker_slot: impl Fn(u32) -> &'a ParkerSlot,
    ) -> Option<u32> {
        while self.searching() < enough && !self.sleepers.is_empty(size) {
            self.start_searching();
            let sleeping = self.sleepers.iter(size, from).find_map(|num| {
                self.sleepers.remove(num);
                Some((num, parker_slot(num).replace(null_mut())?))
            });
            match sleeping {
                Some((_, Sleeping::Thread(parker))) => {
                    parker.wake();
                    break;
                }
                Some((num, Sleeping::Vacancy)) => return Some(num),
                // A member may have gone to sleep meanwhile, and trusted this search.
                None => _ = self.stop_searching(),
            }
        }
        None
    }

    /// For a thread whose parker is about to sleep.
    #[inline]
    pub fn register_sleeper(&self, num: u32, parker_slot: &ParkerSlot, parker: &'static Parker) {
        self.register(num, parker_slot, std::ptr::from_ref(parker).cast_mut());
    }

    /// For a thread that gives its member up.
    #[inline]
    pub fn register_vacancy(&self, num: u32, parker_slot: &ParkerSlot) {
        self.register(num, parker_slot, VACANT);
    }

    /// The members that may be vacant, from `from` on.
    pub fn sleepers(&self, size: u32, from: u32) -> impl Iterator<Item = u32> {
        self.sleepers.iter(size, from)
    }

    #[inline(always)]
    fn register(&self, num: u32, parker_slot: &ParkerSlot, parker: *mut Parker) {
        // A worker that has left the team may still sleep here.
        if let Some(Sleeping::Thread(former)) = parker_slot.replace(parker) {
            self.start_searching();
            former.wake();
        }
        if !self.sleepers.contains(num) {
            self.sleepers.insert(num);
        }
    }

    /// Returns whether another thread has woken this one, which then counts as searching.
    #[inline]
    pub fn unregister_sleeper(&self, parker_slot: &ParkerSlot, parker: &Parker) -> bool {
        parker_slot.0.compare_exchange(std::ptr::from_ref(parker).cast_mut(), null_mut(), AcqRel, Acquire).is_err()
    }

    /// For the child of a `fork`.
    pub fn forget(&self, size: u32) {
        self.searching.store(0, Relaxed);
        self.sleepers.clear(size);
    }
}
