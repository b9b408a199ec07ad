//! Tasks with random dependences give the result of running them in order.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use omp_engine::raw::{NewTask, TaskSpec, Thread, single, spawn};
use omp_engine::site::Site;
use omp_ompt::DependenceKind::{self, *};
use omp_ompt::{Dependence, TaskFlags};
use proptest::prelude::*;

use crate::{parallel, seeded};

const CELLS: usize = 6;

#[derive(Clone, Debug)]
struct Step {
    accesses: Vec<(usize, DependenceKind)>,
    is_undeferred: bool,
    /// Whether a later task fulfils its event.
    is_detached: bool,
    yields: bool,
}

/// All access is Relaxed, so only the engine orders it.
#[derive(Default)]
struct Memory {
    cells: [AtomicU64; CELLS],
    /// The sum of all that was read, each value weighted by its reader.
    digest: AtomicU64,
}

impl Memory {
    fn run(&self, number: u64, step: &Step) {
        let change = |cell: &AtomicU64, factor: u64| {
            let old = cell.load(Relaxed);
            if step.yields {
                std::thread::yield_now();
            }
            cell.store(old.wrapping_mul(factor).wrapping_add(number), Relaxed);
        };
        for &(index, kind) in &step.accesses {
            let cell = &self.cells[index];
            match kind {
                In => _ = self.digest.fetch_add(cell.load(Relaxed).wrapping_mul(number), Relaxed),
                // The tasks of a set may run in any order, and those of an `inoutset` at once.
                Inoutset => _ = cell.fetch_add(number, Relaxed),
                Mutexinoutset => change(cell, 1),
                InoutAllMemory => self.cells.iter().for_each(|cell| change(cell, 5)),
                _ => change(cell, 3),
            }
        }
    }

    fn result(self) -> ([u64; CELLS], u64) {
        (self.cells.map(AtomicU64::into_inner), self.digest.into_inner())
    }
}

/// A task that calls `body`, which must outlive it.
fn task_for<F: FnOnce()>(thread: &'static Thread, flags: TaskFlags, body: F) -> NewTask {
    // SAFETY: what the body borrows is `Sync`, and outlives the region.
    unsafe { NewTask::with_closure(thread, TaskSpec { clauses: flags, ..TaskSpec::PLAIN }, |_, _, _| body()) }
}

fn submit(thread: &'static Thread, memory: &Memory, number: u64, step: &Step) {
    let flags = if step.is_undeferred { TaskFlags::UNDEFERRED } else { TaskFlags::empty() };
    let task = task_for(thread, flags, move || memory.run(number, step));
    let dependence = |&(index, kind): &(usize, _)| Dependence { variable: 8 + 8 * index as u64, kind };
    let event = task.share();
    if step.is_detached {
        task.detach(thread);
    }
    spawn::submit(thread, task, &step.accesses.iter().map(dependence).collect::<Vec<_>>(), Site::default());
    if step.is_detached {
        // SAFETY: the task is detached, and this is its one fulfilment.
        let fulfill = move || unsafe { event.fulfill() };
        spawn::submit(thread, task_for(thread, TaskFlags::empty(), fulfill), &[], Site::default());
    }
}

fn any_step() -> impl Strategy<Value = Step> {
    let kind = prop_oneof![
        12 => Just(In), 6 => Just(Inout), 6 => Just(Inoutset), 6 => Just(Mutexinoutset), 1 => Just(InoutAllMemory)
    ];
    let rarely = || prop::bool::weighted(0.06);
    (prop::collection::vec((0..CELLS, kind), 1..4), rarely(), rarely(), rarely()).prop_map(
        |(accesses, is_undeferred, is_detached, yields)| Step { accesses, is_undeferred, is_detached, yields },
    )
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn a_random_graph_gives_the_serial_result(threads in 1..6u32, steps in prop::collection::vec(any_step(), 1..150)) {
        let (serial, memory) = (Memory::default(), Memory::default());
        (1..).zip(&steps).for_each(|(number, step)| serial.run(number, step));
        parallel(threads, |thread| {
            if single::begin(thread, Site::default()) {
                (1..).zip(&steps).for_each(|(number, step)| submit(thread, &memory, number, step));
            }
        });
        prop_assert_eq!(memory.result(), serial.result());
    }
}
