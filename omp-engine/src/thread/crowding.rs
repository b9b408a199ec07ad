//! Finds out whether a thread shares its CPU with others of the runtime.
//!
//! A thread that has to wait signs in on its CPU. If the last signature is another's, they are taking turns there, and
//! spinning would only keep that one from running. But if it only ever meets one thread, of another team, a little
//! spinning lets the two teams have all CPUs in turn. These are hints, so all access is Relaxed.

#![forbid(unsafe_code)]

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::machine;

/// After meeting another thread, this many waits or yields alone show that the CPU is no longer shared.
const MEMORY: u32 = 4;
const SLEEPS_PER_SIGNATURE: u32 = 8;

/// The threads that have last waited on a CPU.
#[repr(align(64))]
struct Signature {
    last: AtomicUsize,
    its_team: AtomicUsize,
    before: AtomicUsize,
}

static SIGNATURES: [Signature; 1024] =
    [const { Signature { last: AtomicUsize::new(0), its_team: AtomicUsize::new(0), before: AtomicUsize::new(0) } }; _];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Company {
    Nobody,
    /// One thread of another team.
    Neighbour,
    Crowd,
}

#[derive(Default)]
pub(crate) struct Crowding {
    /// Above zero while a crowd wants this CPU.
    memory: Cell<u32>,
    /// Above zero while a neighbour wants it.
    neighbour: Cell<u32>,
    /// The address of the team that it has last waited in.
    pub team: Cell<usize>,
    sleeps: Cell<u32>,
}

impl Signature {
    fn sign(&self, thread: usize, team: usize) -> Company {
        let (last, its_team, before) =
            (self.last.load(Relaxed), self.its_team.load(Relaxed), self.before.load(Relaxed));
        self.its_team.store(team, Relaxed);
        if last == thread {
            return Company::Nobody;
        }
        self.before.store(last, Relaxed);
        self.last.store(thread, Relaxed);
        match last {
            0 => Company::Nobody,
            _ if before == thread && its_team != team => Company::Neighbour,
            _ => Company::Crowd,
        }
    }
}

impl Crowding {
    #[inline]
    pub fn is_crowded(&self) -> bool {
        self.memory.get() > 0
    }

    #[inline]
    pub(super) fn has_neighbour(&self) -> bool {
        self.neighbour.get() > 0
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
        let sign =
            |cpu| SIGNATURES[cpu as usize % SIGNATURES.len()].sign(std::ptr::from_ref(self).addr(), self.team.get());
        let company = machine::current_cpu().map_or(if others_ran { Company::Crowd } else { Company::Nobody }, sign);
        for (memory, of) in [(&self.memory, Company::Crowd), (&self.neighbour, Company::Neighbour)] {
            memory.update(|memory| if company == of { MEMORY } else { memory.saturating_sub(1) });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Company::*;
    use super::*;

    #[test]
    fn only_one_thread_of_another_team_is_a_neighbour() {
        let last_of = |turns: &[(usize, usize)]| {
            let signature = Signature { last: 0.into(), its_team: 0.into(), before: 0.into() };
            turns.iter().fold(Nobody, |_, &(thread, team)| signature.sign(thread, team))
        };
        assert_eq!(last_of(&[(1, 7)]), Nobody);
        assert_eq!(last_of(&[(2, 7), (1, 7), (1, 7)]), Nobody);
        assert_eq!(last_of(&[(1, 7), (2, 8), (2, 8), (1, 7)]), Neighbour);
        assert_eq!(last_of(&[(1, 7), (2, 7), (1, 7)]), Crowd);
        assert_eq!(last_of(&[(1, 7), (2, 8), (3, 9), (1, 7)]), Crowd);
    }
}
