//! The free agents: workers that are in no team of their own, and serve whichever team or detached job calls for one.
//!
//! Calls wait in a queue. Each one sets another worker to work, up to the caller's limit. An agent goes back to the idle
//! workers only when, under the lock, it finds the queue empty. So no call is left while an agent is idle.

#![forbid(unsafe_code)]

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize, Ordering::*};
use std::time::{Duration, Instant};
use std::{io, mem};

use crossbeam_utils::CachePadded;

use super::post::Post;
use super::worker::{self, Order};
use super::{SharedThread, Thread, pool, registry};
use crate::fork_safe::ForkSafe;
use crate::machine::{self, CpuSet};
use crate::sync::spin_lock::relax_while;
use crate::sys::{Priority, sched};
use crate::team::{LocalMember, Team};
use crate::{affinity, settings};

/// A job that nobody waits for. It must not unwind.
pub type DetachedJob = Box<dyn FnOnce() + Send>;

enum Call {
    Team(&'static Team),
    Job(DetachedJob),
}

impl Call {
    fn address(&self) -> usize {
        match self {
            Self::Team(team) => std::ptr::from_ref(*team).addr(),
            Self::Job(job) => (&raw const **job).addr(),
        }
    }
}

/// What an agent does next.
pub(super) enum Duty {
    Post(&'static Post),
    Seat(&'static LocalMember),
    Job(DetachedJob),
}

/// The agents of one priority. A thread can pass on no other than its own, and most programs have only one.
pub(crate) struct Agents {
    priority: Priority,
    /// The process's CPUs, which they run on whoever has created them.
    mask: CpuSet,
    /// That mask's hash, once an agent has had it. It is a hint.
    mask_hash: AtomicU64,
    calls: ForkSafe<VecDeque<Call>>,
    /// The length of `calls`, and the agents that are not among the idle workers. Both change under the lock.
    waiting_calls: CachePadded<AtomicUsize>,
    active: AtomicU32,
    /// How many of those are running detached jobs.
    pub(super) in_jobs: AtomicU32,
}

static ALL: ForkSafe<Vec<&'static Agents>> = ForkSafe::new(Vec::new());
/// How many threads are in [`recall`].
static RECALLS: AtomicU32 = AtomicU32::new(0);
/// How many agents have been sent for, and have yet to start. A new thread is not in the registry until then.
pub(super) static STARTING: AtomicU32 = AtomicU32::new(0);

/// Passes on a team's call, where `limit` leaves a CPU to the team's own thread. If no thread can be had, the team
/// does its work itself.
#[inline(never)]
pub(crate) fn send_to(team: &'static Team, limit: u32) {
    let agents = Agents::of_caller(limit);
    // That thread may be an agent itself.
    let is_agent = agents.in_jobs.load(Relaxed) > 0 || Thread::known().is_some_and(|it| it.agent.holds_post());
    _ = agents.add(Call::Team(team), limit + u32::from(is_agent));
}

/// Has a free agent run `job`. It fails, and drops the job, only if there is none and none can be created.
pub fn detach(job: DetachedJob) -> io::Result<()> {
    let limit = settings::get().icvs.default_size();
    let agents = Agents::of_caller(limit);
    agents.add(Call::Job(job), limit)
}

/// Has the agents that are only looking for work go back to the idle workers. It waits up to `patience` for the others,
/// which may be just ending a task.
pub(crate) fn recall(patience: Duration) {
    let has_active = || ALL.with(|all| all.iter().any(|agents| agents.active.load(Relaxed) > 0));
    if !has_active() {
        return;
    }
    let (start, caller) = (Instant::now(), Thread::known());
    let others = || registry::all().filter(|other| caller.is_none_or(|caller| !caller.is(other)));
    RECALLS.fetch_add(1, Relaxed);
    // An agent that starts becomes an idle one, and an idle one may send for another.
    let is_starting = || STARTING.load(Acquire) > 0;
    let has_idle = || is_starting() || others().any(|it| it.agent.is_idle()) || is_starting();
    relax_while(|| has_idle() || (start.elapsed() < patience && has_active()));
    RECALLS.fetch_sub(1, Relaxed);
}

/// For the child of a `fork`. Jobs that have not started are left to the parent.
pub(crate) fn forget() {
    for agents in ALL.with(|all| all.clone()) {
        agents.calls.with(|calls| mem::forget(mem::take(calls)));
        agents.waiting_calls.store(0, Relaxed);
        agents.active.store(0, Relaxed);
        agents.in_jobs.store(0, Relaxed);
    }
    RECALLS.store(0, Relaxed);
    STARTING.store(0, Relaxed);
    registry::all().for_each(|thread| thread.agent.reset());
}

impl Agents {
    /// It asks the system for the caller's priority only if it may have to wake or create a thread.
    fn of_caller(limit: u32) -> &'static Self {
        thread_local!(static LAST: Cell<Option<&'static Agents>> = const { Cell::new(None) });
        let busy = LAST.get().filter(|agents| agents.active.load(Relaxed) >= limit);
        let agents = busy.unwrap_or_else(|| Self::with_priority(sched::inherited_priority(0)));
        LAST.set(Some(agents));
        agents
    }

    fn with_priority(priority: Priority) -> &'static Self {
        let find = |all: &[&'static Self]| all.iter().copied().find(|agents| agents.priority == priority);
        ALL.with(|all| find(all)).unwrap_or_else(|| {
            let mask = machine::widest_mask(true);
            ALL.with(|all| {
                find(all).unwrap_or_else(|| {
                    let (mask_hash, calls, waiting_calls, active, in_jobs) = Default::default();
                    all.push(Box::leak(Box::new(Self {
                        priority,
                        mask,
                        mask_hash,
                        calls,
                        waiting_calls,
                        active,
                        in_jobs,
                    })));
                    all[all.len() - 1]
                })
            })
        })
    }

    /// The one that [`Order::Serve`] names.
    pub(super) fn at(address: usize) -> &'static Self {
        let found = ALL.with(|all| all.iter().copied().find(|&agents| std::ptr::from_ref(agents).addr() == address));
        found.expect("agents are never forgotten")
    }

    fn add(&'static self, call: Call, limit: u32) -> io::Result<()> {
        let address = call.address();
        let needs_agent = self.calls.with(|calls| {
            calls.push_back(call);
            self.waiting_calls.store(calls.len(), Relaxed);
            self.active.try_update(Relaxed, Relaxed, |active| (active < limit).then_some(active + 1)).is_ok()
        });
        if needs_agent {
            match pool::acquire_agent(self.priority, |_| true) {
                Ok(worker) => self.start(worker, None),
                Err(error) => return self.withdraw(address).map_or(Ok(()), |_| Err(error)),
            }
        }
        Ok(())
    }

    /// Makes an agent of a worker that the caller has taken from the pool, whatever the limit. It goes to `post` first.
    pub(super) fn send_to_post(worker: &'static SharedThread, priority: Priority, post: &'static Post) {
        let agents = Self::with_priority(priority);
        agents.calls.with(|_| agents.active.fetch_add(1, Relaxed));
        agents.start(worker, Some(post));
    }

    fn start(&'static self, worker: &SharedThread, post: Option<&'static Post>) {
        worker.agent.start(post);
        STARTING.fetch_add(1, Relaxed);
        worker::order_with(worker, Order::Serve, &[std::ptr::from_ref(self).addr()]);
    }

    /// No thread was to be had for this call. Returns it, unless some agent will come to it.
    #[cold]
    fn withdraw(&self, address: usize) -> Option<Call> {
        self.calls.with(|calls| {
            (self.active.fetch_sub(1, Relaxed) == 1).then_some(())?;
            let own = calls.iter().rposition(|call| call.address() == address).and_then(|own| calls.remove(own));
            // Each team does its work itself, and calls again for the next.
            for call in calls.iter().chain(&own) {
                if let Call::Team(team) = call {
                    team.queues.door.hang_up();
                }
            }
            calls.retain(|call| matches!(call, Call::Job(_)));
            self.waiting_calls.store(calls.len(), Relaxed);
            own
        })
    }

    /// Whether more calls are waiting than `known`.
    #[inline]
    pub(super) fn has_calls_beyond(&self, known: usize) -> bool {
        self.waiting_calls.load(Relaxed) > known
    }

    /// Whether an agent without work should stop looking for any.
    #[inline]
    pub(super) fn are_recalled() -> bool {
        RECALLS.load(Relaxed) > 0
    }

    /// Answers the oldest call that still needs an agent.
    pub(super) fn answer(&self, thread: &'static Thread) -> Option<Duty> {
        self.has_calls_beyond(0).then_some(())?;
        self.calls.with(|calls| {
            let duty = std::iter::from_fn(|| calls.pop_front()).find_map(|call| match call {
                Call::Team(team) => team.take_seat(thread).map(Duty::Seat),
                Call::Job(job) => Some(Duty::Job(job)),
            });
            self.waiting_calls.store(calls.len(), Relaxed);
            duty
        })
    }

    /// Makes the calling agent an idle worker, unless a call is waiting. Both happen under the one lock, so the next
    /// caller finds this worker and creates no other.
    pub(super) fn release(&self, thread: &'static Thread) -> bool {
        pool::return_agent_if(thread, &self.calls, |calls| {
            let is_released = calls.is_empty() && thread.agent.try_end();
            if is_released {
                self.active.fetch_sub(1, Relaxed);
            }
            is_released
        })
    }

    /// Frees a worker of the mask that it has from its creator or from its last team.
    pub(super) fn unpin(&self, thread: &Thread) {
        if thread.place.get().is_some()
            || settings::get().binds()
            || thread.scheduling().mask != self.mask_hash.load(Relaxed)
        {
            thread.place.set(None);
            affinity::unbind_current_thread();
            // If those CPUs have been taken away, its own are as good as any.
            _ = self.mask.apply_to_current_thread();
            thread.inheritance.doubt_scheduling();
            self.mask_hash.store(thread.scheduling().mask, Relaxed);
        }
        affinity::unbind_new_thread();
    }
}
