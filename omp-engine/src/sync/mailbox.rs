//! Fork and join between a worker and its parent in the team's tree, through one cache line.
//!
//! The line belongs to the parent while `state` is even, and to the worker while it is odd.
//! 1. The parent writes the words, then makes `state` odd (Release).
//! 2. The worker sees it odd (Acquire), reads the words and does its part of the region.
//! 3. The worker makes `state` even (Release). The parent sees that (Acquire), and with it all the worker's writes.
//!
//! Each side then fences and wakes the other's [`super::parker::Parker`].

#![forbid(unsafe_code)]

use std::ops::Range;

use crate::shim::atomic::{AtomicU32, AtomicU64, AtomicUsize, Ordering::*};

/// How many words a message holds.
pub const CAPACITY: usize = 13;
const IN_FIRST_LINE: usize = 5;

#[derive(Default)]
#[repr(C, align(128))]
pub struct Mailbox {
    /// Twice the number of the team's latest region, plus one while the worker is busy with it.
    state: AtomicU64,
    len: AtomicU32,
    /// Free for the region's own use, and zero at its start. Whatever travels here costs no further cache line.
    pub turn: AtomicU32,
    function: AtomicUsize,
    words: [AtomicUsize; CAPACITY],
}

impl Mailbox {
    /// Hands a region to the worker: a function, and up to [`CAPACITY`] words for it.
    #[inline(always)]
    pub fn post(&self, region: u64, function: usize, words: &[usize]) {
        // The second line stays in the worker's cache as long as it does not change.
        if let Some(later) = words.get(IN_FIRST_LINE..) {
            let changes =
                self.words[IN_FIRST_LINE..].iter().zip(later).filter(|(slot, word)| slot.load(Relaxed) != **word);
            changes.for_each(|(slot, &word)| slot.store(word, Relaxed));
        }
        for (slot, &word) in self.words[..IN_FIRST_LINE].iter().zip(words) {
            slot.store(word, Relaxed);
        }
        self.function.store(function, Relaxed);
        self.len.store(words.len() as u32, Relaxed);
        self.turn.store(0, Relaxed);
        self.state.store(region << 1 | 1, Release);
    }

    /// Whether a region has been posted and not yet finished.
    #[inline]
    pub fn is_busy(&self) -> bool {
        self.state.load(Acquire) & 1 == 1
    }

    /// The posted region's number, function and words.
    #[inline(always)]
    pub fn read<'a>(&self, buffer: &'a mut [usize; CAPACITY]) -> (u64, usize, &'a [usize]) {
        let len = (self.len.load(Relaxed) as usize).min(CAPACITY);
        let mut copy = |range: Range<usize>| range.for_each(|index| buffer[index] = self.words[index].load(Relaxed));
        copy(0..IN_FIRST_LINE);
        if len > IN_FIRST_LINE {
            copy(IN_FIRST_LINE..CAPACITY);
        }
        (self.state.load(Relaxed) >> 1, self.function.load(Relaxed), &buffer[..len])
    }

    /// Tells the parent that the worker, and all below it, have finished.
    #[inline]
    pub fn finish(&self, region: u64) {
        self.state.store(region << 1, Release);
    }
}
