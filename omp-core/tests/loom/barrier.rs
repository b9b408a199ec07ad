//! Barriers: gates and parkers.

use crate::harness::{Plain, explore, sleep_until};
use crate::shim::atomic::{AtomicUsize, Ordering::Relaxed};
use crate::sync::gate::Gate;
use crate::sync::parker::Parker;

#[derive(Default)]
struct Team {
    root: Gate,
    leaf: Gate,
    /// Which of the leaf's two members has come up to the root.
    delegate: AtomicUsize,
    parkers: [Parker; 3],
    /// For each round, what each member writes before it.
    data: [[Plain; 3]; 2],
}

impl Team {
    /// Returns true to the last arrival, which has not waited.
    fn pass(&self, gate: &Gate, num: usize, child: usize, children: usize) -> bool {
        let round = gate.arrive(child as u32, children as u32, std::ptr::eq(gate, &self.root));
        round.inspect(|&round| sleep_until(&self.parkers[num], || gate.has_opened(round))).is_none()
    }

    fn flat(&self, num: usize, size: usize) {
        if self.pass(&self.root, num, num, size) {
            (0..size).filter(|&other| other != num).for_each(|other| self.parkers[other].wake());
        }
    }

    /// Members 0 and 1 meet at the leaf, and the later one meets member 2 at the root.
    fn two_levels(&self, num: usize) {
        if num == 2 {
            if self.pass(&self.root, num, 1, 2) {
                self.parkers[self.delegate.load(Relaxed)].wake();
            }
        } else if self.pass(&self.leaf, num, num, 2) {
            self.delegate.store(num, Relaxed);
            if self.pass(&self.root, num, 0, 2) {
                self.parkers[2].wake();
            }
            self.leaf.open();
            self.parkers[1 - num].wake();
        }
    }

    fn run(&self, num: usize, size: usize, rounds: usize, barrier: impl Fn()) {
        for data in &self.data[..rounds] {
            data[num].add(1);
            barrier();
            assert!(data[..size].iter().all(|written| written.get() == 1));
        }
    }
}

#[test]
fn a_gate_serves_one_round_after_another() {
    explore(2, Team::default, |num, team| team.run(num, 2, 2, || team.flat(num, 2)), |_| ());
}

#[test]
fn nobody_passes_a_flat_barrier_early_or_sleeps_through_it() {
    explore(3, Team::default, |num, team| team.run(num, 3, 1, || team.flat(num, 3)), |_| ());
}

#[test]
fn nobody_passes_a_tree_barrier_early_or_sleeps_through_it() {
    explore(3, Team::default, |num, team| team.run(num, 3, 2, || team.two_levels(num)), |_| ());
}
