//! Which of the program's task functions wait for their children.
//!
//! libgomp's `taskwait` runs only children, so a program built by gcc may have a grandchild wait for what comes after
//! the `taskwait`. That cannot be if the child waits for the grandchild too. Such recursion needs the waiter's help.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::{Marks, Task};
use crate::team::Team;

/// A bit for each hash of a function's address.
static SEEN_WAITING: [AtomicU64; 256] = [const { AtomicU64::new(0) }; _];

impl Task {
    #[inline(always)]
    fn place_of_code(&self) -> (&'static AtomicU64, u64) {
        let hash = (self.code.get() as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (&SEEN_WAITING[(hash >> 56) as usize], 1 << ((hash >> 50) % 64))
    }

    /// Whether a task with its function has waited for children.
    #[inline(always)]
    pub(super) fn is_known_to_wait(&self) -> bool {
        let (word, bit) = self.place_of_code();
        word.load(Relaxed) & bit != 0
    }

    /// For the task itself, as it begins to wait.
    #[inline(always)]
    pub(super) fn note_wait(&self, team: &Team) {
        if self.has(Marks::AS_LIBGOMP) && !self.is_known_to_wait() {
            let (word, bit) = self.place_of_code();
            word.fetch_or(bit, Relaxed);
            team.wake_all();
        }
    }
}
