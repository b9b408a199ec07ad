//! A call: an outermost `join` or scope with all its jobs. A caller from outside knows its own jobs by it, and tools
//! see it as a region.

use std::cell::{Cell, OnceCell};
use std::ops::Range;
use std::panic::resume_unwind;
use std::ptr::NonNull;
use std::sync::atomic::{Ordering::*, fence};

use super::job::StackJob;
use super::{Arena, ArenaRef, Payload, Worker, catch, slot};
use crate::policy::head_start::{Briefness, HEAD_START};
use crate::site::Site;
use crate::sync::queues::{Lane, QueueHandle};
use crate::sync::wait_table::bucket_of;
use crate::sys::clock;
use crate::team::shown::ShownRegion;
use crate::thread::Thread;
use crate::{lifecycle, mode, sys};

struct OutermostCall {
    region: Option<ShownRegion>,
    /// The slot of the thread that leads it, or the arena's size if that has none.
    leader: u32,
}

/// A call that has not returned. It cannot before its jobs have ended, so any of those may keep this.
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub(super) struct CallRef(NonNull<OutermostCall>);

// SAFETY: it stands for an `&OutermostCall`, and that type is `Sync`.
unsafe impl Send for CallRef {}
// SAFETY: as above.
unsafe impl Sync for CallRef {}

const _: fn(&OutermostCall) -> &dyn Sync = |call| call;

impl CallRef {
    fn get(&self) -> &OutermostCall {
        // SAFETY: the call has not returned.
        unsafe { self.0.as_ref() }
    }

    pub fn site(self) -> Option<Site> {
        self.get().region.map(|region| region.site)
    }

    /// Runs `body`, which must not unwind, as a new call of a thread that is in this slot of the arena, or in none.
    #[inline]
    pub fn begin(thread: &'static Thread, arena: &Arena, slot: Option<u32>, site: Site, body: &mut dyn FnMut(Self)) {
        let leader = slot.unwrap_or(arena.size());
        let mut run = |region| body(Self(NonNull::from(&OutermostCall { region, leader })));
        if mode::is_traced() && !thread.is_inside_tool() {
            let size = arena.size() + u32::from(slot.is_none());
            ShownRegion::lead(thread, size, site, &mut |region| run(Some(region)));
        } else {
            run(None);
        }
    }
}

pub(super) fn current_thread() -> &'static Thread {
    // SAFETY: an arena's only constructs are calls that catch their bodies' panics, so they nest.
    unsafe { lifecycle::current_thread() }
}

impl Worker {
    /// Whether a `join` or a scope here needs no call of its own.
    #[inline(always)]
    pub(super) fn is_ready(&self) -> bool {
        !mode::is_traced() || self.call.get().is_some()
    }

    /// Runs the body of a job, which must not unwind.
    #[inline(always)]
    pub(super) fn as_part_of<R>(&self, call: Option<CallRef>, body: impl FnOnce() -> R) -> R {
        #[cold]
        #[inline(never)]
        fn attending<R>(worker: &Worker, call: CallRef, body: impl FnOnce() -> R) -> R {
            let (mut body, mut result) = (Some(body), None);
            worker.attend(call.get(), &mut || result = body.take().map(|body| body()));
            result.expect("the body has run")
        }
        let outer = self.call.replace(call);
        let result = match call.filter(|_| mode::is_traced() && call != outer) {
            Some(call) => attending(self, call, body),
            None => body(),
        };
        self.call.set(outer);
        result
    }

    #[cold]
    fn attend(&self, call: &OutermostCall, body: &mut dyn FnMut()) {
        // The leader is thread 0, and an agent in the slot that it has lent comes after all others.
        let num = match self.handle.num {
            own if own == call.leader => self.arena().size(),
            own => own + u32::from(own < call.leader),
        };
        match call.region {
            Some(region) => region.attend(self.thread, num, body),
            None => body(),
        }
    }

    /// Runs a call, and gives it a head start if those of its `kind` have lately been brief. That is the address of some
    /// code that only they run.
    #[inline(always)]
    pub(super) fn with_head_start<R>(&self, kind: usize, body: impl FnOnce() -> R) -> R {
        const KINDS: usize = 64;
        thread_local!(static HISTORY: [Cell<Briefness>; KINDS] = const { [const { Cell::new(Briefness::UNKNOWN) }; KINDS] });
        let index = bucket_of(kind as u64, KINDS);
        let mut briefness = HISTORY.with(|history| history[index].get());
        let start = briefness.grants().then(clock::now);
        let until = start.map_or(0, |start| start + HEAD_START);
        if self.slot.head_start.load(Relaxed) != until {
            self.slot.head_start.store(until, Relaxed);
        }
        let result = body();
        start.inspect(|&start| briefness.note(clock::between(start, clock::now())));
        HISTORY.with(|history| history[index].set(briefness));
        result
    }

    pub(super) fn lead(&self, site: Site, body: &mut dyn FnMut()) -> Result<(), Payload> {
        let mut outcome = Ok(());
        CallRef::begin(self.thread, self.arena(), Some(self.handle.num), site, &mut |call| {
            let outer = self.call.replace(Some(call));
            outcome = catch(&mut *body);
            self.call.set(outer);
        });
        outcome
    }
}

/// Runs `body` in the caller's arena, or if it has none in `default`. `body` is told whether it has come from outside.
#[inline(always)]
#[track_caller]
pub fn in_arena<R: Send>(default: fn() -> &'static Arena, body: impl FnOnce(&Worker, bool) -> R + Send) -> R {
    // SAFETY: the worker outlasts this call.
    match unsafe { Worker::current() } {
        Some(worker) if worker.is_ready() => body(worker, false),
        _ => in_new_call(default, mode::here(), &mut Some(body)),
    }
}

#[cold]
#[inline(never)]
fn in_new_call<F, R>(default: fn() -> &'static Arena, site: Site, body: &mut Option<F>) -> R
where
    F: FnOnce(&Worker, bool) -> R + Send,
    R: Send,
{
    let (mut result, kind) = (None, in_new_call::<F, R> as fn(_, _, _) -> _ as usize);
    begin_call(default, site, &mut |worker, is_from_outside| {
        result = body.take().map(|it| worker.with_head_start(kind, || it(worker, is_from_outside)))
    });
    result.expect("a body that has not panicked has a result")
}

fn begin_call(default: fn() -> &'static Arena, site: Site, body: &mut (dyn FnMut(&Worker, bool) + Send)) {
    let outcome = Worker::with_current(|worker| match worker {
        Some(worker) => worker.lead(site, &mut || body(worker, false)),
        None => {
            let arena = default();
            // Making the arena may have put this thread in it.
            let is_from_outside = Worker::with_current(|worker| worker.is_none());
            let mut lead = |worker: &Worker, site| worker.lead(site, &mut || body(worker, is_from_outside));
            arena.as_caller(|worker| lead(worker, site)).unwrap_or_else(|| {
                arena.install(|| Worker::with_current(|it| lead(it.expect("it is in a slot"), Site { cfa: 0, ..site })))
            })
        }
    });
    outcome.unwrap_or_else(|payload| resume_unwind(payload));
}

impl Arena {
    /// Has one of its threads run `body`, and waits for that.
    pub fn install<F: FnOnce() -> R + Send, R: Send>(&self, body: F) -> R {
        if self.with_own_worker(|worker| worker.is_some()) {
            return body();
        }
        let kind = Self::install::<F, R> as fn(_, _) -> _ as usize;
        let run = |worker: Option<&Worker>| worker.expect("a job runs in a slot").with_head_start(kind, body);
        let job = StackJob::new(None, current_thread(), |_| Worker::with_current(run));
        self.hold();
        // SAFETY: nothing unwinds before the latch has opened.
        let result = unsafe {
            self.inject(job.job());
            self.wait_for(&job.latch, None);
            job.take_result()
        };
        self.release();
        result.unwrap_or_else(|payload| resume_unwind(payload))
    }

    /// Runs `body`, which must not unwind, in a vacant slot. Returns `None` if there is none, or it must not be taken.
    #[inline]
    fn as_caller<R>(&self, body: impl FnOnce(&Worker) -> R) -> Option<R> {
        let (thread, handle) = (current_thread(), self.take_slot()?);
        self.hold();
        // SAFETY: it has the slot until it gives that up.
        let worker = unsafe { Worker::new(thread, handle, true) };
        let result = worker.as_current(|| body(&worker));
        if !self.is_lost_in_fork() {
            worker.share_all();
            // SAFETY: as above.
            unsafe { slot::give_up(handle, None, 1) };
            self.release();
        }
        Some(result)
    }

    /// A call may wait for a job that was spawned before it, so it must not take the workers before that has started.
    #[inline]
    fn may_have_earlier_jobs(&self) -> bool {
        let has_detached = self.may_have_detached_jobs.load(Relaxed);
        if has_detached && self.holds.load(Acquire) == 0 {
            self.may_have_detached_jobs.store(false, Relaxed);
            // A job that has come meanwhile may have seen the flag still set.
            fence(SeqCst);
            self.may_have_detached_jobs.fetch_or(self.holds.load(Acquire) > 0, Relaxed);
        }
        self.slots[self.size() as usize].queues.lane_len(Lane::Yielded) > 0
            || (has_detached && self.slots.iter().any(|slot| !slot.queues.looks_idle()))
    }

    fn take_slot(&self) -> Option<QueueHandle<ArenaRef>> {
        thread_local!(static LAST: Cell<u32> = const { Cell::new(0) });
        let is_as_good_as_worker = || has_stack(self.spec.stack_size) && !std::thread::panicking();
        let may_go_first = || !self.has_had_broadcast.load(Relaxed) && !self.may_have_earlier_jobs();
        (self.spec.is_shared && is_as_good_as_worker() && may_go_first()).then_some(())?;
        let handle = self.handle(LAST.get().min(self.size() - 1)).take_any_vacant();
        match handle {
            Some(handle) => LAST.set(handle.num),
            None => self.is_slot_wanted.store(true, Relaxed),
        }
        handle
    }
}

/// Whether the caller has most of `size` left, as a worker has at a job's start. A coroutine's stack never counts.
fn has_stack(size: usize) -> bool {
    thread_local!(static BOUNDS: OnceCell<Range<usize>> = const { OnceCell::new() });
    BOUNDS.with(|bounds| {
        let bounds = bounds.get_or_init(|| sys::thread::stack_bounds().unwrap_or_default());
        (bounds.start.saturating_add(size - size / 8)..bounds.end).contains(&sys::stack_position())
    })
}
