//! `taskloop`. The compiler makes one task as a pattern, and each real task is a copy with its own bounds.

use std::ops::Range;

use omp_engine::raw::{
    NewTask, TaskRef, TaskSpec, Taskgroup, Taskloop, TaskloopBody, TaskloopSize, Thread, agents, partition, spawn,
};
use omp_engine::site::Site;
use omp_ompt::TaskFlags;

use super::Loc;
use super::task::{KmpTask, run};
use crate::abi::{copy_bytes, thread};

/// Constructs a copy's private variables, and tells it whether it has the last iteration.
type Duplicate = unsafe extern "C" fn(KmpTask, KmpTask, i32);

struct Pattern {
    /// It is never submitted, and nobody changes it until it is dropped.
    task: TaskRef,
    len: usize,
    tag: u8,
    clauses: TaskFlags,
    /// Where in the payload the inclusive bounds lie.
    offsets: [usize; 2],
    first: u64,
    step: u64,
    duplicate: Option<Duplicate>,
}

impl Pattern {
    #[inline(always)]
    fn copy(&self, thread: &'static Thread, iterations: Range<u64>, is_last: bool) -> KmpTask {
        // SAFETY: the two payloads have one size and layout, and `duplicate` is the compiler's for it.
        unsafe {
            let task = NewTask::allocate(thread, TaskSpec { clauses: self.clauses, ..TaskSpec::PLAIN }, self.len, run);
            task.tag().set(self.tag);
            let (payload, copy, pattern) = (task.payload(), KmpTask::of(task), KmpTask(self.task.payload().cast()));
            copy_bytes(self.task.payload(), payload, self.len);
            (*copy.0).shareds = payload.offset((*pattern.0).shareds.offset_from(self.task.payload()));
            for (offset, iteration) in self.offsets.into_iter().zip([iterations.start, iterations.end - 1]) {
                let value = self.first.wrapping_add(iteration.wrapping_mul(self.step));
                payload.add(offset).cast::<u64>().write(value);
            }
            if let Some(duplicate) = self.duplicate {
                duplicate(copy, pattern, is_last.into());
            }
            copy
        }
    }
}

impl TaskloopBody for Pattern {
    fn instantiate(&self, thread: &'static Thread, iterations: Range<u64>, is_last: bool) -> NewTask {
        self.copy(thread, iterations, is_last).prepared()
    }

    fn pool_flag(&self) -> TaskFlags {
        self.clauses & agents::FOR_POOL
    }

    #[inline(always)]
    fn run(&self, thread: &'static Thread, tasks: impl Iterator<Item = (Range<u64>, bool)>) {
        for task in tasks.map(|(iterations, is_last)| self.copy(thread, iterations, is_last)) {
            if self.clauses.contains(TaskFlags::FINAL) {
                spawn::run_immediately(thread, task.prepared());
            } else {
                task.run_unrecorded(thread);
            }
        }
    }
}

impl Drop for Pattern {
    fn drop(&mut self) {
        let task = KmpTask(self.task.payload().cast());
        task.destroy(thread());
        task.unsubmitted().discard(thread());
    }
}

struct Call {
    task: KmpTask,
    is_deferred: bool,
    /// These point into the task.
    bounds: [*const u64; 2],
    step: i64,
    is_grouped: bool,
    task_size: TaskloopSize,
    duplicate: Option<Duplicate>,
}

fn task_size(task: KmpTask, clause: i32, amount: u64, is_strict: bool) -> TaskloopSize {
    match clause {
        1 if is_strict => TaskloopSize::StrictGrainsize(amount),
        1 => TaskloopSize::Grainsize(amount),
        2 => TaskloopSize::Tasks(amount),
        _ if task.record().flags().contains(agents::FOR_POOL) => TaskloopSize::Default,
        // What libomp makes of it. That decides which iterations share a `firstprivate` copy.
        _ => TaskloopSize::Tasks(10 * u64::from(thread().team().size())),
    }
}

fn taskloop(Call { task, is_deferred, bounds, step, is_grouped, task_size, duplicate }: Call, site: Site) {
    let thread = thread();
    // SAFETY: the compiler has stored both bounds.
    let [first, last] = bounds.map(|bound| unsafe { *bound });
    // The bounds' type is unknown, but an empty loop's last lies one step before its first.
    let distance = if step > 0 { last.wrapping_sub(first) } else { first.wrapping_sub(last) };
    let trips = if (distance as i64) < 0 { 0 } else { partition::trips_within(distance, step.unsigned_abs()) };
    let mut clauses = task.record().flags();
    clauses.set(TaskFlags::UNDEFERRED, !is_deferred || clauses.contains(TaskFlags::UNDEFERRED));
    let offsets = bounds.map(|bound| bound.addr() - task.0.addr());
    // `duplicate` copies from the original variables, which may have changed by the time a lazy task is made.
    let can_be_lazy = is_deferred && duplicate.is_none() && !task.has_destructors_or_priority();
    if is_grouped {
        Taskgroup::begin(thread, site);
    }
    let (len, tag) = (task.record().payload_len().get() as usize, task.record().tag().get());
    let pattern = Pattern { task: task.share(), len, tag, clauses, offsets, first, step: step as u64, duplicate };
    Taskloop::spawn(thread, Taskloop { trips, task_size, can_be_lazy }, pattern, site);
    if is_grouped {
        Taskgroup::end(thread, site);
    }
}

entry! {
    fn __kmpc_taskloop(site; _loc: Loc, _id: i32, task: KmpTask, condition: i32, first: *const u64, last: *const u64,
            step: i64, nogroup: i32, clause: i32, amount: u64, duplicate: Option<Duplicate>) {
        let (is_deferred, is_grouped, task_size) = (condition != 0, nogroup == 0, task_size(task, clause, amount, false));
        taskloop(Call { task, is_deferred, bounds: [first, last], step, is_grouped, task_size, duplicate }, site);
    }

    fn __kmpc_taskloop_5(site; _loc: Loc, _id: i32, task: KmpTask, condition: i32, first: *const u64, last: *const u64,
            step: i64, nogroup: i32, clause: i32, amount: u64, strict: i32, duplicate: Option<Duplicate>) {
        let (is_deferred, is_grouped, task_size) = (condition != 0, nogroup == 0, task_size(task, clause, amount, strict != 0));
        taskloop(Call { task, is_deferred, bounds: [first, last], step, is_grouped, task_size, duplicate }, site);
    }
}
