//! Finds out whether a thread shares its CPU with others of the runtime, and parts two that need not share one.
//!
//! A thread that has to wait signs in on its CPU. If the last signature is another's, they are taking turns there, and
//! spinning would only keep that one from running. These are hints, so all access is Relaxed.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use crate::machine;
use crate::sys::clock::{self, Ticks, micros};

/// After meeting another thread, this many waits or yields alone show that the CPU is no longer shared.
const MEMORY: u32 = 4;
/// The kernel can leave two threads that take quick turns on one CPU for a tenth of a second, beside an idle one.
const MEETINGS_BEFORE_MOVING: u32 = 24;
/// A CPU on which no thread has waited for this long is taken to be free.
const VACANT_AFTER: Ticks = micros(400);
/// The kernel may have its reasons, so each move that it undoes doubles the time until the next.
const SHORTEST_STAY: Ticks = micros(1000);
const LONGEST_STAY: Ticks = micros(64_000);

#[repr(align(64))]
struct Signature {
    thread: AtomicUsize,
    time: AtomicU64,
}

static SIGNATURES: [Signature; 1024] =
    [const { Signature { thread: AtomicUsize::new(0), time: AtomicU64::new(0) } }; _];

fn signature(cpu: u32) -> &'static Signature {
    &SIGNATURES[cpu as usize % SIGNATURES.len()]
}

#[derive(Default)]
pub(crate) struct Crowding {
    /// Above zero while other threads of the runtime want this CPU.
    memory: Cell<u32>,
    meetings: Cell<u32>,
    /// Only workers are moved. The program's own threads are its own business.
    pub may_move: Cell<bool>,
    /// When it last looked for a free CPU, and how long after that it will not look again.
    stay: Cell<(Ticks, Ticks)>,
}

impl Crowding {
    #[inline]
    pub fn is_crowded(&self) -> bool {
        self.memory.get() > 0
    }

    /// `others_ran` says that some thread has just run in this one's place. That has to do where CPUs are not known.
    pub(super) fn sign_in(&self, now: Ticks, others_ran: bool) {
        let (me, cpu) = (std::ptr::from_ref(self).addr(), machine::current_cpu());
        let has_met = cpu.map(signature).map_or(others_ran, |signature| {
            let last = signature.thread.load(Relaxed);
            signature.thread.store(me, Relaxed);
            signature.time.store(now, Relaxed);
            last != me && last != 0
        });
        self.memory.update(|memory| if has_met { MEMORY } else { memory.saturating_sub(1) });
        self.meetings.update(|meetings| if self.is_crowded() { meetings.saturating_add(has_met.into()) } else { 0 });
        if let Some(cpu) = cpu.filter(|_| self.may_move.get() && self.meetings.get() >= MEETINGS_BEFORE_MOVING) {
            self.move_away(cpu, now);
        }
    }

    #[cold]
    fn move_away(&self, from: u32, now: Ticks) {
        let (since, stay) = self.stay.get();
        let stayed = clock::between(since, now);
        if stayed < stay {
            return;
        }
        self.meetings.set(0);
        self.stay.set((now, if stayed > 2 * LONGEST_STAY { SHORTEST_STAY } else { (2 * stay).min(LONGEST_STAY) }));
        let is_vacant = |cpu| clock::between(signature(cpu).time.load(Relaxed), now) > VACANT_AFTER;
        if machine::move_current_thread(from, is_vacant) {
            self.memory.set(0);
        }
    }
}
