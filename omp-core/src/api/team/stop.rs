//! Where a loop stops once an iteration has failed.
//!
//! Only later iterations are skipped, so the earliest that fails always runs. A member leaves at the first such
//! iteration that it meets: under every schedule, the chunks that it still holds come later than its current one.
//!
//! Such a loop ends in a barrier, so a phase has at most one, and a failure of an earlier phase needs no reset.

#![forbid(unsafe_code)]

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::*, fence};

use crate::mutex::Mutex;

#[derive(Default)]
pub struct LoopStop {
    /// The last phase in which an iteration has failed. Its Release store publishes `earliest`.
    phase: AtomicU64,
    /// The earliest iteration that is known to have failed then. An older value only lets more iterations run.
    earliest: AtomicUsize,
    writer: Mutex<()>,
}

impl LoopStop {
    #[cold]
    pub fn fail(&self, phase: u64, iteration: usize) {
        let _alone = self.writer.lock();
        if !self.skips(phase, iteration) {
            self.earliest.store(iteration, Relaxed);
            self.phase.store(phase, Release);
        }
    }

    #[inline(always)]
    pub fn has_failed(&self, phase: u64) -> bool {
        self.phase.load(Relaxed) == phase
    }

    /// Whether an iteration before this one has failed.
    #[inline(always)]
    pub fn skips(&self, phase: u64, iteration: usize) -> bool {
        self.has_failed(phase) && {
            std::hint::cold_path();
            fence(Acquire);
            self.earliest.load(Relaxed) < iteration
        }
    }
}
