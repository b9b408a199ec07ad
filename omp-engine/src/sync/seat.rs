//! How a member hands a job to an idle guest through one cache line, with no promise that the guest will come.
//!
//! 1. The guest makes `state` ready. One teammate, which all know, writes the words and replaces that by an offer (Release).
//! 2. Either that teammate takes the offer back, or the guest takes it (Acquire). Both compare and swap.
//! 3. The guest runs the job, and makes `state` ready again (Release). Then it fences and wakes the teammate.
//! 4. To do anything else, the guest first replaces ready by away. Any state but taken shows that the job has ended.

#![forbid(unsafe_code)]

use crate::shim::atomic::{AtomicU32, AtomicUsize, Ordering::*};

/// How many words a job has, beside its function.
pub const WORDS: usize = 5;

const AWAY: u32 = 0;
const READY: u32 = 1;
const OFFERED: u32 = 2;
const TAKEN: u32 = 3;

#[derive(Default)]
#[repr(C, align(128))]
pub struct Seat {
    state: AtomicU32,
    /// The member that has made the offer.
    poster: AtomicU32,
    function: AtomicUsize,
    words: [AtomicUsize; WORDS],
}

impl Seat {
    /// Returns false if no guest is waiting there. The last offer has been taken back or has ended.
    #[inline]
    pub fn offer(&self, poster: u32, function: usize, words: &[usize]) -> bool {
        self.words.iter().zip(words).for_each(|(slot, &word)| slot.store(word, Relaxed));
        self.function.store(function, Relaxed);
        self.poster.store(poster, Relaxed);
        self.state.compare_exchange(READY, OFFERED, Release, Relaxed).is_ok()
    }

    /// Returns false if the guest has taken the offer.
    #[inline]
    pub fn take_back(&self) -> bool {
        self.has_offer() && self.state.compare_exchange(OFFERED, READY, Relaxed, Relaxed).is_ok()
    }

    /// For the poster of an offer that the guest has taken.
    #[inline(always)]
    pub fn has_finished(&self) -> bool {
        self.state.load(Acquire) != TAKEN
    }

    #[inline(always)]
    pub fn has_offer(&self) -> bool {
        self.state.load(Relaxed) == OFFERED
    }

    /// The first word of an offer that may yet be taken back. It is only a hint.
    #[inline(always)]
    pub fn peek(&self) -> usize {
        self.words[0].load(Relaxed)
    }

    /// For the guest, while it is away or once it has run a job.
    #[inline(always)]
    pub fn open(&self) {
        self.state.store(READY, Release);
    }

    /// For the guest, while it is not away. Returns false if it has an offer instead.
    #[inline]
    pub fn close(&self) -> bool {
        self.state.compare_exchange(READY, AWAY, Release, Relaxed).is_ok()
    }

    /// For the guest. Returns the poster, the function and the words, unless there is no offer.
    #[inline(always)]
    pub fn take(&self) -> Option<(u32, usize, [usize; WORDS])> {
        self.state.compare_exchange(OFFERED, TAKEN, Acquire, Relaxed).ok()?;
        Some((self.poster.load(Relaxed), self.function.load(Relaxed), self.words.each_ref().map(|it| it.load(Relaxed))))
    }
}
