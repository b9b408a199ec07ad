//! Finds out who has called a region, for every region and at the cost of a few loads.
//!
//! A stack is unwound only the first time that it is seen. The thread then remembers where each return address lay. If
//! it comes from the same place with the same stack pointer, and finds all of those unchanged, it is the same stack.
//! Python's calls are told apart likewise, by a hash of the instructions that its frames are at.

mod interpreter;
mod native;

use rustc_hash::FxHashMap;

pub use self::interpreter::forget as forget_interpreter;
use self::native::{Anchor, Fingerprint};
use crate::process::Process;
use crate::record::{Caller, CallerId};
use crate::sys;

/// The nanoseconds that a thread may spend on new stacks at once, and how many of its own earn it another.
const ALLOWANCE: u64 = 200_000_000;
const EARNED_EVERY: u64 = 100;
/// How many stacks are compared that only their return addresses tell apart.
const MOST_ALIKE: usize = 32;
const MOST_REMEMBERED: usize = 1 << 14;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Situation {
    address: u64,
    anchor: Anchor,
    python: Option<u64>,
    enclosing: CallerId,
}

/// The stacks that one thread has seen.
pub struct Callers {
    /// The latest first.
    seen: FxHashMap<Situation, Vec<(Fingerprint, CallerId)>>,
    /// Until this time it has spent what it has earned.
    spent_until: u64,
}

impl Callers {
    pub fn new() -> Self {
        Self { seen: FxHashMap::default(), spent_until: 0 }
    }

    /// The caller of the construct at `address`, within a region that was called by `enclosing`.
    #[inline(never)]
    pub fn find(&mut self, process: &Process, address: u64, enclosing: CallerId) -> CallerId {
        let situation = Situation { address, anchor: Anchor::here(), python: interpreter::position(), enclosing };
        if let Some(alike) = self.seen.get_mut(&situation)
            && let Some(index) = alike.iter().position(|(stack, _)| stack.is_current(situation.anchor))
        {
            alike[..=index].rotate_right(1);
            return alike[0].1;
        }
        self.unwind(process, situation)
    }

    #[cold]
    fn unwind(&mut self, process: &Process, situation: Situation) -> CallerId {
        let start = sys::now();
        if self.spent_until > start {
            return CallerId::UNKNOWN;
        }
        let (native, fingerprint) = native::unwind(situation.address, situation.anchor);
        let python = situation.python.and_then(|_| interpreter::frames()).unwrap_or_default();
        let id = process.add_caller(Caller { enclosing: situation.enclosing, native, python });
        if self.seen.len() == MOST_REMEMBERED {
            self.seen.clear();
        }
        let alike = self.seen.entry(situation).or_default();
        alike.truncate(MOST_ALIKE - 1);
        alike.insert(0, (fingerprint, id));
        let debt = self.spent_until.max(start.saturating_sub(ALLOWANCE * EARNED_EVERY));
        self.spent_until = debt + sys::now().saturating_sub(start) * EARNED_EVERY;
        id
    }
}
