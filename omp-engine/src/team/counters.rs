//! How far a member has come in the current region. All members count alike, so they agree without communicating.

#![forbid(unsafe_code)]

use std::cell::Cell;

use crate::sync::cursor::FIRST_UNIT;
use crate::sync::first_count;
use crate::sync::loop_ranges::FIRST_LOOP;

#[derive(Default)]
#[repr(C)]
pub(crate) struct Counters {
    /// The first phase of the region.
    pub region: Cell<u64>,
    /// That, plus the barriers that it has passed.
    pub phase: Cell<u64>,
    /// Where the next construct's part of the team's cursor starts.
    pub cursor_base: Cell<u64>,
    /// How far it knows that cursor to have come.
    pub cursor_seen: Cell<u64>,
    /// Where the next loop's part of a chunk counter starts.
    pub counter_base: Cell<u64>,
    /// The in-order loops of this phase.
    pub in_order_loops: Cell<usize>,
    /// The iterations of earlier ordered loops.
    pub ordered_base: Cell<u64>,
    /// The loops whose chunks may be stolen.
    pub stealing_loops: Cell<u64>,
    /// The constructs that have had memory for the whole team.
    pub shared_states: Cell<u64>,
    /// The address of the half that its innermost free `join` waits for.
    pub awaited_half: Cell<usize>,
    /// The turns that a team of two has taken in reductions.
    pub reduction_turns: Cell<u32>,
    /// A phase, and how often it has come too late for a `single` in that.
    pub lost_singles: Cell<(u32, u32)>,
    /// The locks that it has set and not unset.
    pub locks_held: Cell<u32>,
    /// Whether it has queued a task from gcc in this region, and so picks tasks as libgomp does.
    pub follows_libgomp: Cell<bool>,
    /// The tasks with very many ancestors that it has queued. It wraps.
    pub deep_tasks: Cell<u8>,
    /// Its `taskyield`s. It wraps.
    pub yields: Cell<u8>,
}

impl Counters {
    pub(super) fn new() -> Self {
        Self { phase: Cell::new(first_count(u32::BITS)), ..Self::default() }
    }

    pub(super) fn position(&self) -> [u64; 4] {
        [self.cursor_base.get(), self.counter_base.get(), self.in_order_loops.get() as u64, self.shared_states.get()]
    }

    /// How many units of the construct that starts at `base` are known to have gone out.
    #[inline(always)]
    pub(crate) fn cursor_seen_since(&self, base: u64) -> u64 {
        (self.cursor_seen.get().wrapping_sub(base) as i64).max(0) as u64
    }

    #[inline(always)]
    pub(super) fn advance_phase(&self) {
        self.phase.update(|phase| phase + 1);
        self.in_order_loops.set(0);
    }

    #[inline(always)]
    pub(crate) fn start_region(&self, region: u64) {
        [&self.region, &self.phase].into_iter().for_each(|number| number.set(region));
        [&self.cursor_base, &self.cursor_seen, &self.ordered_base].into_iter().for_each(|base| base.set(FIRST_UNIT));
        [&self.counter_base, &self.shared_states].into_iter().for_each(|count| count.set(0));
        self.in_order_loops.set(0);
        self.stealing_loops.set(FIRST_LOOP);
        self.reduction_turns.set(first_count(u32::BITS) as u32);
        self.locks_held.set(0);
        self.follows_libgomp.set(false);
    }
}
