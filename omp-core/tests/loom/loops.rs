//! Sharing out loops: the cursor and the stashes.

use crate::harness::{Plain, explore};
use crate::sync::cursor::Cursor;
use crate::sync::stash::{LoopId, Share, Stash, Status};

fn assert_each_ran_once(chunks: &[Plain]) {
    assert_eq!(chunks.iter().map(Plain::get).collect::<Vec<_>>(), vec![1; chunks.len()]);
}

#[test]
fn members_that_run_ahead_claim_each_unit_of_each_construct_once() {
    let run = |num: usize, (cursor, units): &(Cursor, [Plain; 6])| {
        for (base, total) in [(0, 3), (3, 1), (4, 2)] {
            while let Some(claimed) = cursor.claim(base, total, |_| num as u64 + 1) {
                claimed.for_each(|unit| units[(base + unit) as usize].add(1));
            }
        }
    };
    explore(3, Default::default, run, |(_, units)| assert_each_ran_once(units));
}

struct Team {
    stashes: [Stash; 2],
    /// How many chunks of each loop a member starts with.
    share: u64,
    /// Those of all loops, one after another.
    chunks: Vec<Plain>,
}

impl Team {
    fn new(loops: u64, share: u64) -> Self {
        Self { stashes: <_>::default(), share, chunks: (0..2 * loops * share).map(|_| Plain::default()).collect() }
    }

    /// A member's part of one `nowait` loop. It asks for a batch that it finds lent, but does not wait for it.
    fn run_loop(&self, num: usize, nth: usize) {
        let id = LoopId { region: 1, nth: nth as u64 + 1 };
        let initial = |num: usize| Share { first: (2 * nth + num) as u64 * self.share, count: self.share };
        let (own, other) = (&self.stashes[num], &self.stashes[1 - num]);
        let mut spare = Share::default();
        loop {
            spare = own.refill(id, initial(num), 1, spare, 2);
            if spare.count == 0 {
                let stolen = match other.status(id) {
                    Status::Stocked => other.steal(id, initial(1 - num), 1),
                    Status::Lent => return other.recall(),
                    Status::Exhausted => None,
                };
                let Some(stolen) = stolen else { return };
                spare = stolen;
                continue;
            }
            loop {
                self.chunks[spare.first as usize].add(1);
                spare = Share { first: spare.first + 1, count: spare.count - 1 };
                if spare.count == 0 || own.is_recalled() {
                    break;
                }
            }
        }
    }
}

#[test]
fn stealing_and_recalling_lose_and_repeat_no_chunk() {
    explore(2, || Team::new(1, 3), |num, team| team.run_loop(num, 0), |team| assert_each_ran_once(&team.chunks));
}

#[test]
fn a_member_that_is_a_loop_ahead_skips_no_share_of_a_late_one() {
    let run = |num: usize, team: &Team| (0..2).for_each(|nth| team.run_loop(num, nth));
    explore(2, || Team::new(2, 1), run, |team| assert_each_ran_once(&team.chunks));
}
