//! Sharing out loops: in order from a cursor or a counter, and in any order from ranges.

use std::ops::Range;

use crate::harness::{Plain, assert_all, fence_and_wake, sleep_until, threads};
use crate::shim::World;
use crate::shim::atomic::{AtomicU64, Ordering::*};
use crate::sync::chunk_range::ChunkRange;
use crate::sync::counter::Counter;
use crate::sync::cursor::{Cursor, FIRST_UNIT};
use crate::sync::loop_ranges::{FIRST_LOOP, Found, LoopRanges, LoopState};
use crate::sync::member_set::MemberSet;
use crate::sync::parker::Parker;

const FENCES: &[World] = &[World::USUAL, World::SLOW_FENCE, World::NO_FENCE];

/// The cursor passes its limit in the first of the constructs.
#[test]
fn members_that_run_ahead_claim_each_unit_of_each_construct_once() {
    const SKIPPED: u64 = 30;
    let make = || {
        let cursor = Cursor::default();
        assert_eq!(cursor.claim(FIRST_UNIT, SKIPPED, 0, |left| left), Ok(0..SKIPPED));
        (cursor, <_>::default())
    };
    let run = |num: usize, (cursor, units): &(Cursor, [Plain; 6])| {
        for (offset, total) in [(0, 3), (3, 1), (4, 2)] {
            let (base, mut position) = (FIRST_UNIT.wrapping_add(SKIPPED + offset), 0);
            while let Ok(claimed) = cursor.claim(base, total, position, |_| num as u64 + 1) {
                position = claimed.end;
                claimed.for_each(|unit| units[(offset + unit) as usize].add(1));
            }
        }
    };
    threads(3).explore(make, run, |(_, units)| assert_all(units, 1));
}

#[derive(Default)]
struct InOrder {
    counter: Counter,
    chunks: [Plain; 4],
    started: AtomicU64,
    parker: Parker,
}

impl InOrder {
    const BASE: u64 = 9;

    /// A member's part of the loop. A lessee asks for the lease after its first chunk.
    fn run_loop(&self, mut wants_lease: bool, mut body: impl FnMut(u64)) {
        let (counter, last) = (&self.counter, self.chunks.len() as u64 - 1);
        let redeem = |drawn| counter.redeem(Self::BASE, drawn, 3);
        let (mut index, mut has_lease) = (redeem(counter.draw_first(Self::BASE)), false);
        while let Some(chunk) = self.chunks.get(index as usize) {
            has_lease |= std::mem::take(&mut wants_lease) && counter.lease(Self::BASE, last);
            chunk.add(1);
            body(index);
            let leased = has_lease.then(|| counter.take_leased(Self::BASE));
            has_lease = leased.is_some_and(|leased| leased.is_ok());
            let own = leased.and_then(|leased| leased.map_or_else(|it| counter.end_lease(Self::BASE, it), Some));
            let next = own.unwrap_or_else(|| redeem(counter.draw(Self::BASE)));
            assert!(next > index);
            index = next;
        }
    }

    fn assert_it_ran(&self) {
        assert_all(&self.chunks, 1);
    }
}

#[test]
fn a_counter_gives_out_each_chunk_once_wherever_the_last_loop_has_left_it() {
    threads(3).explore(InOrder::default, |_, it| it.run_loop(false, |_| ()), InOrder::assert_it_ran);
}

#[test]
fn a_lease_that_others_revoke_loses_and_repeats_no_chunk() {
    let run = |num, it: &InOrder| it.run_loop(num == 0, |_| ());
    threads(2).in_worlds(FENCES).explore(InOrder::default, run, InOrder::assert_it_ran);
    threads(3).long().explore(InOrder::default, run, InOrder::assert_it_ran);
}

/// The first chunk lasts until all others have started.
#[test]
fn a_loop_goes_on_while_its_lessee_is_in_a_long_chunk() {
    let run = |num, it: &'static InOrder| {
        it.run_loop(num == 0, |chunk| {
            it.started.fetch_add(1, Relaxed);
            match chunk {
                0 => sleep_until(&it.parker, || it.started.load(Relaxed) == 4),
                _ => fence_and_wake(&it.parker),
            }
        });
    };
    threads(2).in_worlds(FENCES).explore(InOrder::default, run, InOrder::assert_it_ran);
}

#[test]
fn a_lease_that_a_cancelled_loop_has_left_leaves_the_next_one_whole() {
    let make = || {
        let it = InOrder::default();
        assert!(it.counter.draw_first(0) == 0 && it.counter.lease(0, 3));
        it
    };
    threads(2).explore(make, |num, it| it.run_loop(num == 0, |_| ()), InOrder::assert_it_ran);
}

struct Team {
    state: LoopState,
    empty: MemberSet,
    ranges: Vec<ChunkRange>,
    /// The chunks that each member starts with. The loop has one more.
    shares: &'static [Range<u64>],
    stride: u64,
    /// For each loop.
    chunks: [Vec<Plain>; 2],
    started: AtomicU64,
    parker: Parker,
}

impl Team {
    fn new(shares: &'static [Range<u64>], stride: u64) -> Self {
        let count = shares.iter().flat_map(|share| share.clone().step_by(stride as usize)).count() + 1;
        Self {
            state: LoopState::default(),
            empty: MemberSet::default(),
            ranges: shares.iter().map(|_| ChunkRange::default()).collect(),
            shares,
            stride,
            chunks: [(); 2].map(|()| (0..count).map(|_| Plain::default()).collect()),
            started: AtomicU64::new(0),
            parker: Parker::default(),
        }
    }

    /// A member's part of one `nowait` loop, in batches as large as can be. It stops early if `body` returns false.
    fn run_loop(&self, num: usize, nth: usize, mut body: impl FnMut(u64) -> bool) {
        let ranges = LoopRanges {
            state: &self.state,
            empty: &self.empty,
            region: 1,
            nth: FIRST_LOOP + nth as u64,
            threads: self.shares.len() as u32,
            stride: self.stride,
            range: |num| &self.ranges[num as usize],
            share: |num| self.shares[num as usize].clone(),
        };
        let (own, num, chunks, mut missed) = (&self.ranges[num], num as u32, &self.chunks[nth], None);
        let mut run = |chunk| {
            chunks[chunk as usize].add(1);
            body(chunk)
        };
        loop {
            let Some((first, has_batch)) = own.refill(&ranges, num, missed.take(), u64::MAX) else {
                match ranges.find(num, false, || false) {
                    Found::Chunks => continue,
                    Found::LastChunk => _ = run(chunks.len() as u64 - 1),
                    Found::Nothing => {}
                }
                return;
            };
            let rest =
                std::iter::from_fn(|| has_batch.then(|| own.take(self.stride).map_err(|at| missed = Some(at)).ok())?);
            if !std::iter::once(first).chain(rest).all(&mut run) {
                return self.state.cancel(ranges.nth);
            }
        }
    }

    fn assert_one_loop_ran(&self) {
        assert_all(&self.chunks[0], 1);
    }

    fn assert_both_loops_ran(&self) {
        self.chunks.iter().for_each(|chunks| assert_all(chunks, 1));
    }
}

#[test]
fn an_owner_and_a_forcing_thief_lose_and_repeat_no_chunk() {
    let run = |num, team: &Team| team.run_loop(num, 0, |_| true);
    threads(2).in_worlds(FENCES).explore(|| Team::new(&[0..4, 4..4], 1), run, Team::assert_one_loop_ran);
}

#[test]
fn chunks_that_are_dealt_like_cards_each_run_once() {
    let run = |num, team: &Team| team.run_loop(num, 0, |_| true);
    threads(2).in_worlds(FENCES).explore(|| Team::new(&[0..6, 1..5], 2), run, Team::assert_one_loop_ran);
}

#[test]
fn thieves_that_rob_each_other_lose_and_repeat_no_chunk() {
    let run = |num, team: &Team| team.run_loop(num, 0, |_| true);
    threads(3).long().explore(|| Team::new(&[0..4, 4..4, 4..4], 1), run, Team::assert_one_loop_ran);
}

/// The first chunk lasts until all others have started.
#[test]
fn the_rest_of_a_batch_runs_while_its_owner_is_in_a_long_chunk() {
    let run = |num, team: &'static Team| {
        team.run_loop(num, 0, |chunk| {
            team.started.fetch_add(1, Relaxed);
            match chunk {
                0 => sleep_until(&team.parker, || team.started.load(Relaxed) == 4),
                _ => fence_and_wake(&team.parker),
            }
            true
        });
    };
    threads(2).in_worlds(FENCES).explore(|| Team::new(&[0..3, 3..3], 1), run, Team::assert_one_loop_ran);
}

/// The third member never arrives.
#[test]
fn a_late_members_share_is_run_without_it() {
    let run = |num, team: &Team| team.run_loop(num, 0, |_| true);
    threads(2).explore(|| Team::new(&[0..1, 1..2, 2..4], 1), run, Team::assert_one_loop_ran);
}

#[test]
fn a_member_that_is_a_loop_ahead_takes_and_spoils_nothing_of_the_others() {
    let run = |num, team: &Team| (0..2).for_each(|nth| team.run_loop(num, nth, |_| true));
    threads(2).long().in_worlds(&[World::SLOW_FENCE]).explore(
        || Team::new(&[0..2, 2..3], 1),
        run,
        Team::assert_both_loops_ran,
    );
}

/// Each other member can have taken one chunk that it has yet to start.
#[test]
fn the_last_chunk_goes_out_last() {
    let run = |num, team: &Team| {
        team.run_loop(num, 0, |chunk| {
            let before = team.started.fetch_add(1, Relaxed);
            assert!(chunk < 4 || before >= 3, "only {before} chunks had started");
            true
        });
    };
    threads(2).in_worlds(FENCES).explore(|| Team::new(&[0..3, 3..4], 1), run, Team::assert_one_loop_ran);
}

#[test]
fn a_loop_that_is_cancelled_in_a_batch_leaves_the_next_one_whole() {
    let run = |num, team: &'static Team| {
        team.run_loop(num, 0, |chunk| chunk != 0);
        team.started.fetch_add(1, AcqRel);
        while team.started.load(Acquire) < 2 {
            loom::thread::yield_now();
        }
        team.run_loop(num, 1, |_| true);
    };
    threads(2).explore(|| Team::new(&[0..2, 2..3], 1), run, |team| assert_all(&team.chunks[1], 1));
}
