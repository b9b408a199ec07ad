//! Barriers, fork and join.
//!
//! A team with a tree has more members than loom has threads. So some are extras: a thread arrives for them before it
//! does for itself, and nobody waits for them at a join.

use crate::harness::{Plain, assert_all, fence_and_wake, sleep_until, threads};
use crate::shim::atomic::{AtomicBool, Ordering::*};
use crate::sync::mailbox::{CAPACITY, Mailbox};
use crate::sync::parker::Parker;
use crate::sync::queues::TeamQueues;
use crate::sync::shape::{FLAT, Shape};
use crate::sync::tree::{BarrierNode, BarrierWait, FlatWait, Sleepers, Tree, finish, fork, join, pass, pass_flat};

const TREE: u32 = FLAT + 1;

struct Team {
    size: u32,
    /// The member that each thread is.
    members: &'static [u32],
    root: BarrierNode,
    stations: Vec<BarrierNode>,
    mailboxes: Vec<Mailbox>,
    parkers: Vec<Parker>,
    cancelled: Option<AtomicBool>,
    /// Set if all members meet at the root.
    flat: Option<TeamQueues>,
    /// For each round, what each thread writes before it.
    data: [Vec<Plain>; 2],
}

fn defaults<T: Default>(count: usize) -> Vec<T> {
    (0..count).map(|_| T::default()).collect()
}

impl Team {
    fn new(size: u32, members: &'static [u32]) -> Self {
        Self {
            size,
            members,
            root: BarrierNode::default(),
            stations: defaults(size as usize),
            mailboxes: Vec::new(),
            parkers: defaults(members.len()),
            cancelled: None,
            flat: None,
            data: [(); 2].map(|()| defaults(members.len())),
        }
    }

    fn cancellable(self) -> Self {
        Self { cancelled: Some(AtomicBool::new(false)), ..self }
    }

    fn flat(self) -> Self {
        Self { flat: Some(TeamQueues::default()), ..self }
    }

    fn with_mailboxes(self) -> Self {
        Self { mailboxes: defaults(self.size as usize), ..self }
    }

    fn member(&'static self, thread: usize) -> Member {
        Member { team: self, num: self.members[thread] }
    }

    fn cancel(&self) {
        self.cancelled.as_ref().unwrap().store(true, Release);
        self.parkers.iter().for_each(fence_and_wake);
        self.flat.iter().for_each(|queues| queues.sleepers.together.wake_all());
    }

    /// Returns whether this thread has passed. It first arrives for `extras`.
    fn meet(&'static self, thread: usize, round: usize, extras: &[u32]) -> bool {
        self.data[round][thread].add(1);
        extras.iter().for_each(|&num| _ = pass(Member { team: self, num }, &Member { team: self, num }));
        let has_passed = pass(self.member(thread), &self.member(thread));
        if has_passed {
            assert_all(&self.data[round], 1);
        }
        has_passed
    }

    /// The same at one node. The threads in `apart` wait on their own parkers from the start.
    fn meet_flat(&'static self, thread: usize, round: usize, apart: &[usize]) -> bool {
        self.data[round][thread].add(1);
        let (member, queues, phase) = (self.member(thread), self.flat.as_ref().unwrap(), 1 + round as u64);
        let extras = (0..self.size).filter(|num| thread == 0 && !self.members.contains(num));
        extras.for_each(|num| assert!(self.root.arrivals.arrive(num, self.size, true).is_some()));
        let wait = Flat { member, queues, phase, is_apart: apart.contains(&thread) };
        let has_passed = pass_flat(member, wait.sleepers(), phase, &wait);
        if has_passed {
            assert_all(&self.data[round], 1);
        }
        has_passed
    }

    fn run_regions(&'static self, thread: usize, letters: &[&[usize]]) {
        let (me, parker, data) = (self.member(thread), &self.parkers[thread], &self.data[0]);
        let own = me.mailbox(me.num);
        for (region, &letter) in (1..).zip(letters) {
            if thread == 0 {
                data.iter().for_each(|data| data.add(1));
            } else {
                sleep_until(parker, || own.is_busy());
                assert_eq!(own.read(&mut [0; CAPACITY]), (region, letter[0], &letter[1..]));
            }
            fork(me, region, letter[0], &letter[1..]);
            data[thread].add(1);
            join(me, |mailbox| {
                if self.members.iter().any(|&num| std::ptr::eq(me.mailbox(num), mailbox)) {
                    sleep_until(parker, || !mailbox.is_busy());
                }
            });
            if thread == 0 {
                assert_all(data, 2 * region as usize);
            } else {
                finish(me, me.shape(), own, region);
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Member {
    team: &'static Team,
    num: u32,
}

impl Member {
    /// An extra has none.
    fn parker(self, num: u32) -> Option<&'static Parker> {
        self.team.members.iter().position(|&member| member == num).map(|thread| &self.team.parkers[thread])
    }
}

impl Tree for Member {
    fn num(self) -> u32 {
        self.num
    }

    fn shape(self) -> Shape {
        Shape::of(self.team.size)
    }

    fn node(self, second_child: Option<u32>) -> &'static BarrierNode {
        second_child.map_or(&self.team.root, |num| &self.team.stations[num as usize])
    }

    fn mailbox(self, num: u32) -> &'static Mailbox {
        &self.team.mailboxes[num as usize]
    }

    fn wake(self, num: u32) {
        self.parker(num).into_iter().for_each(Parker::wake);
    }

    fn is_cancelled(self) -> bool {
        self.team.cancelled.as_ref().is_some_and(|cancelled| cancelled.load(Acquire))
    }
}

impl BarrierWait for Member {
    fn until(&self, _: &'static BarrierNode, done: impl Fn() -> bool) {
        if let Some(parker) = self.parker(self.num) {
            sleep_until(parker, done);
        }
    }
}

struct Flat {
    member: Member,
    queues: &'static TeamQueues,
    phase: u64,
    is_apart: bool,
}

impl Flat {
    fn sleepers(&self) -> &'static Sleepers {
        &self.queues.sleepers
    }
}

impl BarrierWait for Flat {
    fn until(&self, node: &'static BarrierNode, done: impl Fn() -> bool) {
        self.member.until(node, done);
    }
}

impl FlatWait for Flat {
    fn together(&self, _: &'static BarrierNode, done: impl Fn() -> bool) -> bool {
        let is_over = || self.is_apart || done() || self.queues.has_tasks(self.phase);
        while !is_over() {
            self.sleepers().together.sleep_unless(is_over);
        }
        !self.is_apart && done()
    }
}

/// The first two threads race to go up from one leaf. The third is alone in the last leaf, and speaks for the middle one.
fn tree() -> Team {
    Team::new(TREE, &[0, 3, 8])
}

const EXTRAS: [&[u32]; 3] = [&[1, 2], &[], &[4, 5, 6, 7]];

/// The second round takes the counter's count past its limit.
#[test]
fn a_gate_serves_one_round_after_another() {
    let run = |thread, team: &'static Team| (0..2).for_each(|round| assert!(team.meet(thread, round, &[])));
    threads(2).explore(|| Team::new(2, &[0, 1]), run, |_| ());
}

#[test]
fn nobody_passes_a_flat_barrier_early_or_sleeps_through_it() {
    threads(3).explore(|| Team::new(3, &[0, 1, 2]), |thread, team| assert!(team.meet(thread, 0, &[])), |_| ());
}

#[test]
fn nobody_passes_a_tree_barrier_early_or_sleeps_through_it() {
    threads(3).explore(tree, |thread, team| assert!(team.meet(thread, 0, EXTRAS[thread])), |_| ());
}

#[test]
fn a_tree_serves_one_round_after_another() {
    let run = |thread, team: &'static Team| (0..2).for_each(|round| assert!(team.meet(thread, round, EXTRAS[thread])));
    threads(3).long().explore(tree, run, |_| ());
}

#[test]
fn a_member_that_cancels_frees_those_in_a_flat_barrier() {
    let run =
        |thread, team: &'static Team| if thread == 2 { team.cancel() } else { assert!(!team.meet(thread, 0, &[])) };
    threads(3).explore(|| Team::new(3, &[0, 1, 2]).cancellable(), run, |_| ());
}

#[test]
fn a_member_that_cancels_frees_those_at_each_level_of_a_tree() {
    let run = |thread, team: &'static Team| match thread {
        2 => team.cancel(),
        _ => assert!(!team.meet(thread, 0, EXTRAS[thread])),
    };
    threads(3).explore(|| tree().cancellable(), run, |_| ());
}

#[test]
fn a_cancellation_after_a_flat_barrier_fails_only_the_next() {
    let run = |thread, team: &'static Team| {
        assert!(team.meet(thread, 0, &[]));
        if thread == 0 { team.cancel() } else { assert!(!team.meet(thread, 1, &[])) }
    };
    threads(2).explore(|| Team::new(2, &[0, 1]).cancellable(), run, |_| ());
}

#[test]
fn members_that_sleep_together_pass_one_round_after_another() {
    let run = |thread, team: &'static Team| (0..2).for_each(|round| assert!(team.meet_flat(thread, round, &[])));
    threads(3).long().explore(|| Team::new(3, &[0, 1, 2]).flat(), run, |_| ());
}

/// Each thread is the parent of the next.
#[test]
fn members_that_sleep_apart_are_woken_down_the_tree() {
    let make = || Team::new(TREE, &[0, 4, 5]).flat();
    threads(3).explore(make, |thread, team| assert!(team.meet_flat(thread, 0, &[0, 2])), |_| ());
}

#[test]
fn a_member_that_is_late_to_go_apart_hides_no_sleeper_of_the_next_round() {
    let run = |thread, team: &'static Team| (0..2).for_each(|round| assert!(team.meet_flat(thread, round, &[0, 1])));
    threads(2).explore(|| Team::new(2, &[0, 1]).flat(), run, |_| ());
}

#[test]
fn a_member_that_cancels_frees_those_that_sleep_together() {
    let run = |thread, team: &'static Team| match thread {
        2 => team.cancel(),
        _ => assert!(!team.meet_flat(thread, 0, &[1])),
    };
    threads(3).explore(|| Team::new(3, &[0, 1, 2]).flat().cancellable(), run, |_| ());
}

#[test]
fn the_first_task_of_a_phase_wakes_those_that_sleep_together() {
    let run = |thread, queues: &'static TeamQueues| match thread {
        0 => queues.expect_tasks(1),
        _ => {
            while !queues.has_tasks(1) {
                queues.sleepers.together.sleep_unless(|| queues.has_tasks(1));
            }
        }
    };
    threads(3).explore(TeamQueues::default, run, |_| ());
}

#[test]
fn a_hot_worker_gets_each_letter_whole_and_its_writes_reach_the_primary_thread() {
    // The seventh word lies in the second cache line, which is written only when it changes.
    const LETTERS: &[&[usize]] = &[&[1, 0, 0, 0, 0, 0, 7], &[2], &[3, 0, 0, 0, 0, 0, 7]];
    let make = || Team::new(2, &[0, 1]).with_mailboxes();
    threads(2).explore(make, |thread, team| team.run_regions(thread, LETTERS), |_| ());
}

#[test]
fn a_region_reaches_each_worker_of_a_flat_team() {
    let make = || Team::new(3, &[0, 1, 2]).with_mailboxes();
    threads(3).explore(make, |thread, team| team.run_regions(thread, &[&[1]]), |_| ());
}

#[test]
fn a_region_and_its_results_pass_through_the_tree() {
    let make = || Team::new(TREE, &[0, 4, 5]).with_mailboxes();
    threads(3).explore(make, |thread, team| team.run_regions(thread, &[&[1]]), |_| ());
}
