//! A group of jobs that borrow from its creator, who waits for them all.

use std::marker::PhantomData;
use std::panic::resume_unwind;
use std::sync::{Arc, OnceLock};

use super::call::{self, CallRef};
use super::job::{Fifo, JobRef, Latch, SpawnOrder};
use super::{Arena, ArenaRef, Payload, Worker, catch};
use crate::mutex::Mutex;
use crate::site::Site;
use crate::thread::Thread;

/// Its jobs may borrow what outlives `'s`.
pub struct Group<'s> {
    arena: ArenaRef,
    call: Option<CallRef>,
    /// One for each slot.
    fifos: OnceLock<Box<[Fifo]>>,
    first_panic: Mutex<Option<Payload>>,
    latch: Latch,
    is_invariant: PhantomData<fn(&'s ()) -> &'s ()>,
}

/// A group, for one of its jobs. A reference would have to stay valid until the job's last instruction.
struct GroupPointer<'s>(*const Group<'s>);

// SAFETY: it stands for a `&Group`, and that type is `Sync`.
unsafe impl Send for GroupPointer<'_> {}

const _: for<'a> fn(&'a Group<'static>) -> &'a dyn Sync = |group| group;

impl<'s> Group<'s> {
    /// Runs `body` on the calling thread, and waits for the jobs that it gives the arena and for theirs. Then it passes on
    /// the first panic of them all.
    #[inline(always)]
    pub fn run<R>(arena: &Arena, site: Site, body: impl FnOnce(&Self) -> R) -> R {
        let ready = arena.with_own_worker(|own| own.filter(|it| it.is_ready()).map(|it| (it.thread, it.call.get())));
        let outcome = match ready {
            Some((thread, call)) => Self::run_in(thread, arena, call, body),
            None => Self::run_as_call(arena, site, body),
        };
        outcome.unwrap_or_else(|payload| resume_unwind(payload))
    }

    #[inline(never)]
    fn run_as_call<R>(arena: &Arena, site: Site, body: impl FnOnce(&Self) -> R) -> Result<R, Payload> {
        let (thread, mut body, mut outcome) = (call::current_thread(), Some(body), None);
        let mut run = |call| outcome = body.take().map(|body| Self::run_in(thread, arena, call, body));
        arena.with_own_worker(|worker| match worker {
            Some(worker) => _ = worker.lead(site, &mut || run(worker.call.get())),
            None => {
                arena.hold();
                CallRef::begin(thread, arena, None, site, &mut |call| run(Some(call)));
                arena.release();
            }
        });
        outcome.expect("the body has run")
    }

    #[inline(always)]
    fn run_in<R>(
        thread: &'static Thread,
        arena: &Arena,
        call: Option<CallRef>,
        body: impl FnOnce(&Self) -> R,
    ) -> Result<R, Payload> {
        let mut group = Self {
            arena: arena.handle(0).team,
            call,
            fifos: OnceLock::new(),
            first_panic: Mutex::default(),
            latch: Latch::new(0, thread),
            is_invariant: PhantomData,
        };
        let result = group.catching(|| body(&group));
        arena.wait_for(&group.latch, call);
        group.first_panic.get_mut().take().map_or_else(|| Ok(result.expect("only a panic leaves no result")), Err)
    }

    /// Its arena.
    pub fn arena(&self) -> &Arena {
        &self.arena
    }

    /// Queues a job, and returns.
    #[inline]
    pub fn spawn(&self, order: SpawnOrder, body: impl FnOnce(&Self) + Send + 's) {
        let new_fifos = || (0..self.arena.size()).map(|_| Fifo::new(self.call)).collect();
        self.arena.with_own_worker(|creator| {
            let job = self.job(creator, |group, _| body(group));
            // SAFETY: the group waits for the job.
            unsafe { self.arena.queue(creator, job, order, |index| &self.fifos.get_or_init(new_fifos)[index]) };
        });
    }

    /// Queues a job for each slot, and returns.
    pub fn spawn_broadcast(&self, body: impl Fn(&Self, &Worker) + Send + Sync + 's) {
        let body = Arc::new(body);
        self.arena.add_broadcasts(body, |body| self.job(None, move |group, worker| body(group, worker)));
    }

    #[inline]
    fn job(&self, creator: Option<&Worker>, body: impl FnOnce(&Self, &Worker) + Send + 's) -> JobRef {
        let pointer = GroupPointer(self);
        let run = move |worker: &Worker| {
            let GroupPointer(group) = { pointer };
            // SAFETY: the latch counts this job.
            let group = unsafe { &*group };
            worker.block.close_unless_for(&group.latch);
            worker.as_part_of(group.call, || group.catching(|| body(group, worker)));
        };
        // SAFETY: the group waits for the job, within its call and within `'s`.
        unsafe { JobRef::counted(creator, self.call, &self.latch, run) }
    }

    #[inline]
    fn catching<R>(&self, body: impl FnOnce() -> R) -> Option<R> {
        #[cold]
        #[expect(improper_ctypes_definitions, reason = "it is only that so as not to unwind")]
        extern "C" fn keep(first_panic: &Mutex<Option<Payload>>, payload: Payload) {
            let mut first = first_panic.lock();
            let later = if first.is_none() { first.replace(payload) } else { Some(payload) };
            drop((first, later));
        }
        catch(body).map_err(|payload| keep(&self.first_panic, payload)).ok()
    }
}
