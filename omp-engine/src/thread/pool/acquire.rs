//! Finds the workers that a team lacks: idle ones that are scheduled as its primary thread is, and then new ones.

#![forbid(unsafe_code)]

use std::io;
use std::time::Duration;

use super::{POOL, WorkerPool, return_workers_record, take_workers_record};
use crate::machine::Scheduling;
use crate::sync::spin_lock::relax_while;
use crate::sys::Priority;
use crate::thread::stack::{StackPlan, StackRequest};
use crate::thread::{SharedThread, Thread, agents};
use crate::{settings, sys};

/// Up to `count` workers for the calling thread, and if they are fewer, why.
pub(crate) fn acquire(primary: &Thread, count: usize, is_nested: bool) -> (Vec<&'static SharedThread>, io::Result<()>) {
    // They would spin beside the team's own workers.
    agents::recall(Duration::ZERO);
    let (workers, outcome) = find(primary, count, is_nested);
    // One may have yet to take an order to rest.
    workers.iter().for_each(|worker| relax_while(|| worker.mailbox.is_busy()));
    (workers, outcome)
}

/// The idle worker that has last come back, among those that are `wanted`, and its priority.
pub(crate) fn take_idle_worker(wanted: impl Fn(&SharedThread) -> bool) -> Option<(&'static SharedThread, Priority)> {
    POOL.with(|pool| {
        let worker = pool.idle_workers.remove(pool.idle_workers.iter().rposition(|worker| wanted(worker))?);
        Some((worker, worker.scheduling().priority))
    })
}

/// A new worker, or one that is `wanted`, with this priority, which is the caller's. It may have any mask.
pub(crate) fn acquire_agent(
    priority: Priority,
    wanted: fn(&SharedThread) -> bool,
) -> io::Result<&'static SharedThread> {
    let idle = take_idle_worker(|worker| wanted(worker) && worker.scheduling().priority == priority);
    let mut workers = Vec::from_iter(idle.map(|(worker, _)| worker));
    if workers.is_empty() {
        spawn_workers(None, 1, false, &mut workers)?;
    }
    Ok(workers[0])
}

fn find(primary: &Thread, count: usize, is_nested: bool) -> (Vec<&'static SharedThread>, io::Result<()>) {
    let (was_known, scheduling) = (primary.inheritance.is_known(), primary.scheduling());
    let mut workers = POOL.with(|pool| pool.take_alike(scheduling, count));
    if workers.len() == count {
        return (workers, Ok(()));
    }

    // Any thread may have changed since it was last seen, and asking again costs less than a new one.
    if was_known {
        primary.inheritance.doubt_scheduling();
    }
    let scheduling = primary.scheduling();
    workers.extend(POOL.with(|pool| {
        pool.idle_workers.iter().for_each(|worker| worker.inheritance.doubt_scheduling());
        pool.take_alike(scheduling, count - workers.len())
    }));
    let missing = count - workers.len();
    if missing == 0 {
        return (workers, Ok(()));
    }

    // Two kinds of thread can take turns without creating workers, and ever new kinds cannot pile them up.
    retire_idle_workers(count);
    let outcome = spawn_workers(Some(primary), missing, is_nested, &mut workers);
    if outcome.is_err() {
        retire_idle_workers(0);
    }
    (workers, outcome)
}

impl WorkerPool {
    /// Takes up to `count` idle workers, from nested teams that are not in use if there are too few others.
    fn take_alike(&mut self, scheduling: Scheduling, count: usize) -> Vec<&'static SharedThread> {
        let is_alike = |worker: &SharedThread| worker.scheduling() == scheduling;
        let mut found = self.idle_workers.iter().filter(|worker| is_alike(worker)).count();
        for team in &self.nested_teams {
            if found >= count {
                break;
            }
            if team.try_claim() {
                let alike = team.workers().filter(|worker| is_alike(worker)).count();
                if alike > 0 {
                    team.release_workers(&mut self.idle_workers);
                    found += alike;
                }
                team.release_claim();
            }
        }
        // The last to have come back, in their old order.
        let mut passed = 0;
        let is_taken = |worker: &mut &SharedThread| {
            passed += usize::from(is_alike(worker));
            is_alike(worker) && passed + count > found
        };
        self.idle_workers.extract_if(.., is_taken).collect()
    }
}

/// Ends those that have been idle longest, until `kept` are left.
fn retire_idle_workers(kept: usize) {
    POOL.with(|pool| {
        let surplus: Vec<_> = pool.idle_workers.drain(..pool.idle_workers.len().saturating_sub(kept)).collect();
        surplus.into_iter().for_each(|worker| pool.retire(worker));
    });
}

/// Stops at the first thread that cannot be created.
fn spawn_workers(
    creator: Option<&Thread>,
    count: usize,
    is_nested: bool,
    workers: &mut Vec<&SharedThread>,
) -> io::Result<()> {
    let request = StackRequest::new(settings::get(), count, is_nested);
    let plan = POOL.with(|pool| pool.stacks.reserve(&request, sys::memory::room()));
    for left in (1..=plan.count).rev() {
        workers.push(spawn_worker(creator, &plan).inspect_err(|_| POOL.with(|pool| pool.stacks.cancel(&plan, left)))?);
    }
    if plan.count < count {
        return Err(io::Error::other("its stack would leave the program too little memory"));
    }
    Ok(())
}

fn spawn_worker(creator: Option<&Thread>, plan: &StackPlan) -> io::Result<&'static SharedThread> {
    let worker = take_workers_record();
    creator.inspect(|creator| creator.pass_scheduling_to(worker));
    let mut spawned: io::Result<_> = Err(io::ErrorKind::OutOfMemory.into());
    for size in plan.sizes() {
        spawned = spawned.or_else(|_| Ok((sys::thread::spawn(size, worker)?, size)));
    }
    let (handle, size) = spawned.inspect_err(|_| return_workers_record(worker))?;
    POOL.with(|pool| {
        let stack_bytes = pool.stacks.commit(plan, size);
        pool.add_worker(worker, handle, stack_bytes);
    });
    Ok(worker)
}
