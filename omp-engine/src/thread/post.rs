//! A post: work for a free agent that goes to the same thread each time, unless that one is busy elsewhere.
//!
//! Invariant: a summons is never left with a thread that may not come.
//! 1. An agent that only looks for work is *idle*. A summons replaces that state by the post (Release).
//! 2. Before any work, and before it goes back to the pool, an agent swaps its state out (Acquire). If it finds a post
//!    there it goes to that, or has another thread go.

use std::io;
use std::ptr::{self, null_mut, without_provenance_mut};
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::*};

use super::agent::Stay;
use super::agents::Agents;
use super::{SharedThread, pool, registry};
use crate::policy::WAKE_UP;
use crate::sync::spin_lock::relax_while;
use crate::sys::clock::{self, Ticks};
use crate::{message, sys};

const BUSY: *mut Post = null_mut();
const IDLE: *mut Post = without_provenance_mut(1);
/// An agent's last steps in some other work take less than this, and a new thread more.
const PATIENCE: Ticks = 2 * WAKE_UP;

/// What a thread is doing as a free agent.
#[derive(Default)]
pub(crate) struct AgentState {
    /// A thread that is no agent is [`BUSY`].
    state: AtomicPtr<Post>,
    /// It guards no data.
    holds_post: AtomicBool,
}

impl AgentState {
    /// Whether it is an agent that has no work in hand.
    pub fn is_idle(&self) -> bool {
        self.state.load(Acquire) != BUSY
    }

    #[inline]
    pub(super) fn is_summoned(&self) -> bool {
        self.state.load(Relaxed).addr() > IDLE.addr()
    }

    pub(super) fn holds_post(&self) -> bool {
        self.holds_post.load(Relaxed)
    }

    /// For a worker that the caller has taken from the pool.
    pub(super) fn start(&self, post: Option<&'static Post>) {
        self.state.store(post.map_or(IDLE, |post| ptr::from_ref(post).cast_mut()), Release);
    }

    #[inline(always)]
    fn replace(&self, state: *mut Post) -> Option<&'static Post> {
        let before = self.state.swap(state, Acquire);
        // SAFETY: any other value is a static post.
        (before.addr() > IDLE.addr()).then(|| unsafe { &*before })
    }

    /// For the agent, while it is idle.
    pub(super) fn take_summons(&self) -> Option<&'static Post> {
        self.is_summoned().then(|| self.replace(IDLE))?
    }

    #[inline(always)]
    pub(super) fn become_busy(&self) {
        if self.state.load(Relaxed) != BUSY
            && let Some(post) = self.replace(BUSY)
        {
            post.fill_or_abort();
        }
    }

    /// For the agent, while it is busy.
    #[inline(always)]
    pub(super) fn become_idle(&self) {
        self.state.store(IDLE, Release);
    }

    /// For the agent, as it goes back to the pool. Returns false if it has been summoned.
    pub(super) fn try_end(&self) -> bool {
        self.state.compare_exchange(IDLE, BUSY, AcqRel, Relaxed).is_ok()
    }

    fn summon(&self, post: &'static Post) -> bool {
        self.state.compare_exchange(IDLE, ptr::from_ref(post).cast_mut(), Release, Relaxed).is_ok()
    }

    /// For a record whose thread is gone.
    pub(super) fn reset(&self) {
        self.state.store(BUSY, Relaxed);
        self.holds_post.store(false, Relaxed);
    }
}

pub(crate) struct Post {
    /// Only the one thread that may fill the post uses it.
    holder: AtomicPtr<SharedThread>,
    work: Box<dyn Fn(&mut Stay) + Send + Sync>,
}

impl Post {
    pub fn new(work: impl Fn(&mut Stay) + Send + Sync + 'static) -> Self {
        Self { holder: AtomicPtr::default(), work: Box::new(work) }
    }

    /// Has an agent do its work once. One thread at a time may call this, and not again until the work has begun.
    pub fn fill(&'static self) -> io::Result<()> {
        // SAFETY: thread records are never freed.
        let holder = unsafe { self.holder.load(Acquire).as_ref() };
        if let Some(holder) = holder.filter(|holder| holder.agent.holds_post()) {
            let (start, mut is_sent) = (clock::now(), false);
            relax_while(|| {
                is_sent = holder.agent.summon(self) || self.send_from_pool(holder);
                !is_sent && clock::between(start, clock::now()) < PATIENCE
            });
            if is_sent {
                return Ok(());
            }
            holder.agent.holds_post.store(false, Relaxed);
        }
        self.recruit()
    }

    #[cold]
    pub fn fill_or_abort(&'static self) {
        self.fill().unwrap_or_else(|error| message::abort(format_args!("cannot create a thread: {error}.")));
    }

    fn send_from_pool(&'static self, holder: &'static SharedThread) -> bool {
        let idle = pool::take_idle_worker(|worker| ptr::eq(worker, holder));
        idle.inspect(|&(worker, priority)| Agents::send_to_post(worker, priority, self)).is_some()
    }

    /// Gives the post to a thread that has none.
    #[cold]
    fn recruit(&'static self) -> io::Result<()> {
        let appoint = |thread: &'static SharedThread| {
            let is_free = !thread.agent.holds_post.swap(true, Relaxed);
            is_free.then(|| self.holder.store(ptr::from_ref(thread).cast_mut(), Release)).is_some()
        };
        for agent in registry::all().filter(|thread| thread.agent.is_idle() && appoint(thread)) {
            if agent.agent.summon(self) || self.send_from_pool(agent) {
                return Ok(());
            }
            agent.agent.holds_post.store(false, Relaxed);
        }
        self.holder.store(null_mut(), Relaxed);
        let priority = sys::sched::inherited_priority(0);
        let worker = pool::acquire_agent(priority, |worker| !worker.agent.holds_post())?;
        appoint(worker);
        Agents::send_to_post(worker, priority, self);
        Ok(())
    }

    pub(super) fn serve(&self, mut stay: Stay) {
        (self.work)(&mut stay);
        pool::take_back_workers(stay.thread);
    }
}
