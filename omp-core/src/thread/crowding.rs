//! Finds out whether a thread shares its CPU with others of the runtime.
//!
//! A thread that has to wait signs in on its CPU. If the last signature is another's, they are taking turns there, and
//! spinning would only keep that one from running. These are hints, so all access is Relaxed.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::machine;

/// After meeting another thread, this many waits or yields alone show that the CPU is no longer shared.
const MEMORY: u32 = 4;
const SLEEPS_PER_SIGNATURE: u32 = 8;

/// The thread that last waited on a CPU.
#[repr(align(64))]
struct Signature(AtomicUsize);

static SIGNATURES: [Signature; 1024] = [const { Signature(AtomicUsize::new(0)) }; _];

#[derive(Default)]
pub(crate) struct Crowding {
    /// Above zero while other threads of the runtime want this CPU.
    memory: Cell<u32>,
    sleeps: Cell<u32>,
}

impl Crowding {
    #[inline]
    pub fn is_crowded(&self) -> bool {
        self.memory.get() > 0
    }

    /// For a thread that has not found out yet, and has reason to think so.
    pub fn expect(&self) {
        self.memory.set(MEMORY);
    }

    /// A thread that sleeps right away gains only its first few spins from being alone, so in a crowd it seldom asks.
    #[inline]
    pub(super) fn sign_in_before_sleep(&self) {
        self.sleeps.update(|sleeps| sleeps.wrapping_add(1));
        if self.memory.get() < MEMORY || self.sleeps.get().is_multiple_of(SLEEPS_PER_SIGNATURE) {
            self.sign_in(false);
        }
    }

    /// `others_ran` says that some thread has just run in this one's place. That has to do where CPUs are not known.
    #[inline(never)]
    pub(super) fn sign_in(&self, others_ran: bool) {
        let me = std::ptr::from_ref(self).addr();
        let has_met = machine::current_cpu().map_or(others_ran, |cpu| {
            let Signature(signature) = &SIGNATURES[cpu as usize % SIGNATURES.len()];
            let last = signature.load(Relaxed);
            signature.store(me, Relaxed);
            last != me && last != 0
        });
        self.memory.update(|memory| if has_met { MEMORY } else { memory.saturating_sub(1) });
    }
}
