//! Which of a thread's loops have lately been so brief that small pieces would slow them.
//!
//! That is a guess about the next run, so it only chooses between two sizes of piece, and idle threads take either.

#![forbid(unsafe_code)]

use std::cell::Cell;

use crate::raw::parts::clock::{self, Ticks, micros};
use crate::site::Site;

/// Small pieces add about a fiftieth to a loop this long.
const BRIEF: Ticks = micros(20);
const SLOTS: usize = 16;

thread_local!(static BRIEF_LOOPS: [Cell<usize>; SLOTS] = const { [const { Cell::new(0) }; SLOTS] });

/// One run of a loop.
pub struct Timing {
    /// Stands for its place in the source, and for its length within a factor of two.
    key: usize,
    start: Ticks,
}

impl Timing {
    #[inline]
    pub fn start(site: Site, len: usize) -> Self {
        let location = site.location.map_or(0, |location| std::ptr::from_ref(location).addr() / align_of::<usize>());
        Self { key: location.wrapping_add(len.leading_zeros() as usize * 0x0100_0001), start: clock::now() }
    }

    #[inline]
    pub fn was_brief(&self) -> bool {
        BRIEF_LOOPS.with(|loops| loops[self.key % SLOTS].get() == self.key)
    }
}

impl Drop for Timing {
    #[inline]
    fn drop(&mut self) {
        let is_brief = clock::between(self.start, clock::now()) < BRIEF;
        BRIEF_LOOPS.with(|loops| loops[self.key % SLOTS].set(if is_brief { self.key } else { 0 }));
    }
}
