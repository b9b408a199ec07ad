//! The threads that no team is using.
//!
//! An outermost team keeps its workers for as long as its initial thread lives, since `threadprivate` data must last
//! from one region to the next. A nested team keeps them only until another team would have to create a thread.

mod acquire;
mod inheritance;
mod rest;

use std::sync::atomic::{AtomicU32, Ordering::*};
use std::time::Duration;
use std::{mem, ptr};

use omp_ompt::ThreadState;

use super::stack::Stacks;
use super::wait::WaitSpec;
use super::worker::{self, Order};
use super::{SharedThread, Thread, agents, exit};
use crate::fork_safe::ForkSafe;
use crate::memory::Backing;
use crate::sync::spin_lock::relax_while;
use crate::sys;
use crate::sys::thread::Handle;
use crate::task::slabs;
use crate::team::{SharedMember, Team};

pub(crate) use acquire::{acquire, acquire_agent, take_idle_worker};
pub(crate) use inheritance::Inheritance;
pub(super) use rest::rest;

/// How long the last step of a free agent's task may take, after that task is seen to have completed.
const AGENTS_LAST_STEP: Duration = Duration::from_millis(10);
/// The same on a crowded machine. It is for where a tool would miss the agent's last events.
const AGENTS_SLOWEST_STEP: Duration = Duration::from_millis(250);

struct WorkerPool {
    idle_workers: Vec<&'static SharedThread>,
    /// The records of workers that have ended.
    spare_workers: Vec<&'static SharedThread>,
    /// Those of initial threads, each with the teams that it has started. Teams are never freed, so if a record could
    /// serve in either role, every record would in time have a set of them.
    spare_initial: Vec<&'static SharedThread>,
    nested_teams: Vec<&'static Team>,
    /// Workers that have been told to end, and that nobody waits for. Each uses its record while its mailbox is busy.
    ending_workers: Vec<&'static SharedThread>,
    /// By a record's id: its worker, if it has one, and the size of that one's stack.
    handles: Vec<Option<(Handle, usize)>>,
    /// How many of those there are.
    workers: usize,
    stacks: Stacks,
    has_main_thread: bool,
    /// How many records a `fork` has left without a thread.
    lost_in_fork: u32,
}

static POOL: ForkSafe<WorkerPool> = ForkSafe::new(WorkerPool::EMPTY);
static NEXT_ID: AtomicU32 = AtomicU32::new(0);
/// How many of this process's ancestors have had the runtime. It is written in a new child, while that has one thread.
static FORKS: AtomicU32 = AtomicU32::new(0);

#[inline]
pub(crate) fn forks() -> u32 {
    FORKS.load(Relaxed)
}

/// For the child of a `fork`. Returns the lowest id that a new thread can have.
pub(crate) fn forget_threads() -> u32 {
    FORKS.fetch_add(1, Relaxed);
    agents::forget();
    let records = NEXT_ID.load(Relaxed);
    let lost_in_fork = records - u32::from(Thread::known().is_some());
    POOL.with(|pool| {
        mem::forget(mem::replace(
            pool,
            WorkerPool { lost_in_fork, stacks: pool.stacks.after_fork(), ..WorkerPool::EMPTY },
        ))
    });
    records
}

/// A record for an initial thread that is new to the runtime.
pub(crate) fn take_record() -> &'static Thread {
    reuse_or_make(POOL.with(|pool| pool.spare_initial.pop()), || Backing::Heap)
}

fn take_workers_record() -> &'static SharedThread {
    let spare = POOL.with(|pool| {
        pool.collect_ended_workers();
        pool.spare_workers.pop()
    });
    reuse_or_make(spare, Backing::for_worker)
}

fn reuse_or_make(spare: Option<&'static SharedThread>, backing: fn() -> Backing) -> &'static Thread {
    // SAFETY: a spare record's thread has ended, and the pool's lock has given it to this thread alone.
    let spare = spare.map(|spare| unsafe { spare.take_over() });
    let thread = spare.unwrap_or_else(|| Thread::new(NEXT_ID.fetch_add(1, Relaxed), backing()));
    thread.data.set(0);
    thread.place.set(None);
    thread.agent.reset();
    thread.inheritance.forget_scheduling();
    thread.waiting.set(None);
    thread.next_clauses.take();
    thread.recent_instances.iter().for_each(|recent| _ = recent.take());
    thread.home.start_initial_task();
    thread
}

/// Takes back the record of an initial thread that is ending, and the workers of its teams.
pub(crate) fn return_record(thread: &'static Thread) {
    slabs::free_all(thread);
    take_back_workers(thread);
    POOL.with(|pool| pool.spare_initial.push(thread));
}

/// Takes the workers of all teams of a thread that is outside any region, and that will start none soon.
pub(super) fn take_back_workers(thread: &'static Thread) {
    let kept = rest::default_size();
    POOL.with(|pool| {
        let known = pool.idle_workers.len();
        pool.take_workers_of(thread);
        // The record's next thread would otherwise find them there, whatever its own mask and priority.
        let is_home = |member: &SharedMember| ptr::eq(member, &**thread.home);
        pool.take_nested_workers(|team| team.parent.is_some_and(|parent| parent.enclosing().any(is_home)));
        for worker in &pool.idle_workers[known..] {
            // Its regions may have pinned or demoted them.
            worker.inheritance.doubt_scheduling();
            if pool.workers > kept {
                worker::order(worker, Order::Rest);
            }
        }
    });
}

/// Makes a free agent an idle worker if `is_released`, which is given `calls` under the same lock.
pub(super) fn return_agent_if<T>(
    agent: &'static Thread,
    calls: &ForkSafe<T>,
    is_released: impl FnOnce(&mut T) -> bool,
) -> bool {
    POOL.with_other(calls, |pool, calls| is_released(calls).then(|| pool.idle_workers.push(agent)).is_some())
}

fn return_workers_record(worker: &'static SharedThread) {
    POOL.with(|pool| pool.spare_workers.push(worker));
}

/// Takes back the workers of `thread`'s outermost team, which is not in use.
pub fn release_workers(thread: &Thread) {
    POOL.with(|pool| pool.take_workers_of(thread));
}

pub(crate) fn register_nested(team: &'static Team) {
    POOL.with(|pool| pool.nested_teams.push(team));
}

impl WorkerPool {
    const EMPTY: Self = Self {
        idle_workers: Vec::new(),
        spare_workers: Vec::new(),
        spare_initial: Vec::new(),
        nested_teams: Vec::new(),
        ending_workers: Vec::new(),
        handles: Vec::new(),
        workers: 0,
        stacks: Stacks::NONE,
        has_main_thread: true,
        lost_in_fork: 0,
    };

    /// `thread` is outside any region.
    fn take_workers_of(&mut self, thread: &Thread) {
        if let Some(team) = thread.home.own_team() {
            team.release_workers(&mut self.idle_workers);
        }
    }

    /// Takes the workers of those nested teams that are `wanted` and not in use.
    fn take_nested_workers(&mut self, wanted: impl Fn(&Team) -> bool) {
        for team in self.nested_teams.iter().filter(|team| wanted(team) && team.try_claim()) {
            team.release_workers(&mut self.idle_workers);
            team.release_claim();
        }
    }

    /// Takes every worker that no region is using, but for those of outermost teams.
    fn take_idle(&mut self) -> Vec<&'static SharedThread> {
        self.take_nested_workers(|_| true);
        mem::take(&mut self.idle_workers)
    }

    fn add_worker(&mut self, worker: &SharedThread, handle: Handle, stack_bytes: usize) {
        let id = worker.id as usize;
        self.handles.resize_with(self.handles.len().max(id + 1), || None);
        self.handles[id] = Some((handle, stack_bytes));
        self.workers += 1;
    }

    /// Strikes off a worker that is about to be told to end.
    fn remove_worker(&mut self, worker: &SharedThread) -> Option<Handle> {
        let (handle, stack_bytes) = self.handles.get_mut(worker.id as usize)?.take()?;
        self.workers -= 1;
        self.stacks.release(stack_bytes);
        Some(handle)
    }

    fn collect_ended_workers(&mut self) {
        self.spare_workers.extend(self.ending_workers.extract_if(.., |worker| !worker.mailbox.is_busy()));
    }
}

impl sys::Body for SharedThread {
    fn number(&self) -> u32 {
        self.id
    }

    fn run(&'static self) {
        // SAFETY: the record's last user was this thread's creator, who has kept only this half.
        let thread = unsafe { self.take_over() };
        exit::watch_thread_end();
        self.inheritance.take_up();
        worker::run(thread);
        slabs::free_all(thread);
        // A destructor that uses OpenMP from here on gets a record of its own.
        sys::set_thread_pointer(ptr::null());
        self.mailbox.finish(0);
    }
}

/// Lets go of every worker that no team is using.
fn dismiss() {
    agents::recall(AGENTS_LAST_STEP);
    let dismissed: Vec<_> = POOL.with(|pool| {
        let idle = pool.take_idle().into_iter();
        idle.filter_map(|worker| Some((worker, pool.remove_worker(worker)?))).collect()
    });
    for (worker, _) in &dismissed {
        worker::order(worker, Order::Exit);
    }
    for (worker, handle) in dismissed {
        handle.join();
        return_workers_record(worker);
    }
}

/// A thread is ending. Once the main one has, the process ends with its last thread, so no idle worker may stay.
pub(crate) fn let_process_end(is_main_thread: bool) {
    let has_main_thread = POOL.with(|pool| {
        pool.has_main_thread &= !is_main_thread;
        pool.has_main_thread
    });
    if !has_main_thread {
        dismiss();
    }
}

/// Ends the idle workers as far as a tool can tell, and those of `thread`, which is outside any region. They live on,
/// since the program may still need their `threadprivate` data, or its statics may be gone.
pub(crate) fn report_end_of_workers(thread: Option<&Thread>) {
    order_idle_workers(thread, Order::ReportEnd, AGENTS_SLOWEST_STEP);
}

/// Makes the idle workers stop spinning, and those of `thread`, which is outside any region.
pub(crate) fn put_workers_to_sleep(thread: &Thread) {
    order_idle_workers(Some(thread), Order::Sleep, AGENTS_LAST_STEP);
}

/// Returns once each has taken the order.
fn order_idle_workers(thread: Option<&Thread>, order: Order, patience: Duration) {
    agents::recall(patience);
    let idle = POOL.with(WorkerPool::take_idle);
    let own = thread.and_then(|thread| thread.home.own_team()).into_iter().flat_map(Team::workers);
    let workers = idle.iter().copied().chain(own);
    workers.clone().for_each(|worker| worker::order(worker, order));
    for worker in workers {
        relax_while(|| worker.mailbox.is_busy());
    }
    POOL.with(|pool| pool.idle_workers.extend(idle));
}

/// How many live threads the runtime has met or created.
pub fn known_threads() -> u32 {
    POOL.with(|pool| {
        let ended = pool.spare_workers.len() + pool.spare_initial.len() + pool.ending_workers.len();
        NEXT_ID.load(Relaxed) - pool.lost_in_fork - ended as u32
    })
}

/// Ends every worker that no region is using, this thread's own among them if it is outside any region.
pub fn dismiss_idle_workers(thread: &'static Thread) {
    if ptr::eq(thread.member(), thread.home) {
        POOL.with(|pool| pool.take_workers_of(thread));
    }
    let outer = thread.waiting.replace(Some(WaitSpec::in_barrier(ThreadState::Overhead)));
    dismiss();
    thread.waiting.set(outer);
}
