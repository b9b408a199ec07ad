//! When a queue is so full that its owner runs new tasks itself, and when thieves leave it alone for a while.

use super::{LINE_TRANSFER, WAKE_UP};
use crate::shim::clock::{Ticks, between};

/// libomp runs a new task in its creator once the thread's queue holds this many.
pub const DEEP: usize = 256;
/// libgomp does once the team holds this many for each thread.
pub const PER_THREAD: usize = 64;
/// Beside idle threads, a creator queues at least this many in a row.
pub const SUSTAINED: usize = 16 * DEEP;
const SHORTEST_REST: Ticks = 20 * LINE_TRANSFER;
pub const LONGEST_REST: Ticks = 8 * WAKE_UP;
/// After a long task, thieves stay eager for this many times its length.
const EAGERNESS: Ticks = 8;
const LONGEST_EAGERNESS: Ticks = 100_000 * WAKE_UP;

/// How full a queue is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pressure {
    Low,
    /// As full as makes libomp and libgomp stop queueing. Only a task with a very large payload yields to that.
    Deep,
    Flooded,
}

/// What the owner sees of its team.
#[derive(Clone, Copy)]
pub struct Demand {
    pub threads: u32,
    /// The tasks in all queues.
    pub backlog: usize,
    pub has_idle_threads: bool,
}

/// The recent past of one queue.
#[derive(Default)]
pub struct Flood {
    /// How many tasks thieves have taken since the owner last took one.
    stolen_in_a_row: usize,
    /// When a thief ended the flood, unless the owner has come back since.
    relieved_at: Option<Ticks>,
    /// Zero unless the tasks that were last stolen were not worth it.
    rest: Ticks,
    rests_until: Ticks,
    eager_until: Ticks,
}

impl Flood {
    pub fn pressure(&self, len: usize, Demand { threads, backlog, has_idle_threads }: Demand) -> Pressure {
        if len < DEEP || backlog < PER_THREAD * threads as usize {
            return Pressure::Low;
        }
        let in_a_row = len + if self.has_tiny_tasks() { self.stolen_in_a_row } else { 0 };
        if !has_idle_threads || in_a_row >= SUSTAINED { Pressure::Flooded } else { Pressure::Deep }
    }

    pub fn has_tiny_tasks(&self) -> bool {
        self.rest > 0
    }

    /// Thieves leave the queue alone until then.
    pub fn rests_until(&self) -> Ticks {
        self.rests_until
    }

    pub fn note_steal(&mut self, count: usize, ends_flood: bool, now: Ticks) {
        self.stolen_in_a_row += count;
        if ends_flood {
            self.relieved_at = Some(now);
        }
    }

    pub fn note_pop(&mut self) {
        self.stolen_in_a_row = 0;
    }

    /// If the owner is late to refill a flooded queue, a task that it ran itself was long.
    pub fn note_push(&mut self, now: impl FnOnce() -> Ticks) {
        if let Some(then) = self.relieved_at.take() {
            let now = now();
            if between(then, now) > LONGEST_REST {
                self.note_real_work(between(then, now), now);
            }
        }
    }

    /// A thief that emptied the queue at this time has found all its tasks tiny.
    pub fn note_tiny_tasks(&mut self, now: Ticks, longest_rest: Ticks) {
        if now >= self.eager_until {
            self.rest = (2 * self.rest).clamp(SHORTEST_REST, longest_rest);
            self.rests_until = now + self.rest;
        }
    }

    /// Work from this queue has been worth moving, and has lasted for `length` a task.
    pub fn note_real_work(&mut self, length: Ticks, now: Ticks) {
        (self.rest, self.rests_until) = (0, 0);
        if length > LONGEST_REST {
            self.eager_until = now + length.saturating_mul(EAGERNESS).min(LONGEST_EAGERNESS);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shim::clock::micros;

    const TEAMS: [u32; 5] = [2, 3, 16, 64, 256];

    fn resting() -> Flood {
        let mut flood = Flood::default();
        (0..20).for_each(|_| flood.note_tiny_tasks(0, LONGEST_REST));
        flood.note_steal(SUSTAINED, true, 0);
        flood
    }

    fn pressure(flood: &Flood, len: usize, threads: u32, has_idle_threads: bool) -> Pressure {
        flood.pressure(len, Demand { threads, backlog: len, has_idle_threads })
    }

    #[test]
    fn a_flood_starts_no_sooner_than_on_libomp_or_libgomp() {
        for threads in TEAMS {
            let least = DEEP.max(PER_THREAD * threads as usize);
            assert_eq!(pressure(&resting(), least - 1, threads, false), Pressure::Low);
            assert_eq!(pressure(&Flood::default(), least, threads, false), Pressure::Flooded);
        }
    }

    #[test]
    fn beside_idle_threads_a_flood_starts_later_but_does_start() {
        assert_eq!(pressure(&Flood::default(), DEEP, 2, true), Pressure::Deep);
        assert_eq!(pressure(&resting(), DEEP, 2, true), Pressure::Flooded);
        for threads in TEAMS {
            assert_eq!(pressure(&Flood::default(), PER_THREAD * 256, threads, true), Pressure::Flooded);
        }
    }

    #[test]
    fn no_rest_or_claim_keeps_work_from_an_idle_thread_for_100_microseconds() {
        assert!(resting().rests_until() + super::super::grace(256) + WAKE_UP < micros(100));
    }

    #[test]
    fn one_long_task_in_the_creator_ends_rests_for_several_times_its_length() {
        let (mut flood, long) = (resting(), micros(1000));
        flood.note_push(|| long);
        flood.note_tiny_tasks(long + EAGERNESS * long - 1, LONGEST_REST);
        assert_eq!(pressure(&flood, DEEP, 2, true), Pressure::Deep);
        flood.note_tiny_tasks(long + EAGERNESS * long, LONGEST_REST);
        assert!(flood.has_tiny_tasks());
    }
}
