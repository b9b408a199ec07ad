//! Jobs, and how a thread learns that they have ended.

use std::cell::UnsafeCell;
use std::collections::VecDeque;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ptr::{NonNull, with_exposed_provenance_mut};
use std::sync::atomic::{AtomicUsize, Ordering::*};

use super::block::BlockRef;
use super::call::CallRef;
use super::{Arena, Payload, Worker, catch};
use crate::mode;
use crate::shim::fence_after_rmw;
use crate::site::Site;
use crate::sync::deque::Entry;
use crate::sync::spin_lock::SpinLock;
use crate::task::immediate;
use crate::thread::{SharedThread, call};

/// Which of a thread's spawned jobs it starts first. Others always take the oldest.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SpawnOrder {
    /// The newest.
    Lifo,
    /// The oldest of those that were spawned in this order.
    Fifo,
}

/// The start of whatever holds a job.
#[repr(C)]
pub(super) struct JobHeader {
    run: unsafe extern "C" fn(NonNull<JobHeader>, &Worker),
    /// The call that it is part of.
    call: Option<CallRef>,
}

/// The right to run a job once, on any thread in its arena.
pub(super) struct JobRef(Entry);

impl JobRef {
    /// # Safety
    /// The caller has taken the entry from a queue.
    #[inline(always)]
    pub unsafe fn from_entry(entry: Entry) -> Self {
        Self(entry)
    }

    #[inline(always)]
    pub fn entry(self) -> Entry {
        self.0
    }

    /// # Safety
    /// The entry cannot leave its queue meanwhile, or the caller has taken it.
    #[inline(always)]
    pub unsafe fn call_of(entry: Entry) -> Option<CallRef> {
        // SAFETY: a job lives until it has run.
        unsafe { (*with_exposed_provenance_mut::<JobHeader>(entry)).call }
    }

    #[inline(always)]
    pub fn run(self, worker: &Worker) {
        // SAFETY: each constructor makes an entry of a header whose function can be called with it, once.
        unsafe {
            let header = NonNull::new_unchecked(with_exposed_provenance_mut::<JobHeader>(self.0));
            (header.as_ref().run)(header, worker);
        }
    }

    /// If `body` unwinds, the process aborts.
    ///
    /// # Safety
    /// `call`, and what `body` borrows, last until it has done with them.
    #[inline]
    unsafe fn boxed<F: FnOnce(&Worker) + Send>(call: Option<CallRef>, body: F) -> Self {
        #[repr(C)]
        struct Boxed<F>(JobHeader, F);
        unsafe extern "C" fn run<F: FnOnce(&Worker)>(header: NonNull<JobHeader>, worker: &Worker) {
            // SAFETY: it is the box below. That is freed first, so that the body's own jobs can have its memory.
            let body = { *unsafe { Box::from_raw(header.cast::<Boxed<F>>().as_ptr()) } }.1;
            body(worker);
        }
        Self(Box::into_raw(Box::new(Boxed(JobHeader { run: run::<F>, call }, body))).expose_provenance())
    }

    /// A job that `latch` waits for: in the block that `creator` is filling, or else in a box. It must not unwind.
    ///
    /// # Safety
    /// The latch's owner waits for it, within `call` and within the life of what `body` borrows. The caller is that owner
    /// before its wait, or is within a job that it waits for.
    #[inline(always)]
    pub unsafe fn counted<F>(creator: Option<&Worker>, call: Option<CallRef>, latch: &Latch, body: F) -> Self
    where
        F: FnOnce(&Worker) + Send,
    {
        #[repr(C)]
        struct InBlock<F>(JobHeader, BlockRef, F);
        unsafe extern "C" fn run<F: FnOnce(&Worker)>(header: NonNull<JobHeader>, worker: &Worker) {
            // SAFETY: it is the job below, which runs once.
            unsafe {
                let InBlock(_, block, body) = header.cast::<InBlock<F>>().read();
                body(worker);
                block.end_job();
            }
            worker.block.close_if_jobs_have_ended();
        }
        // SAFETY: the caller's promise.
        unsafe {
            if let Some((block, room)) = creator.and_then(|creator| creator.block.allocate(latch)) {
                room.write(InBlock(JobHeader { run: run::<F>, call }, block, body));
                return Self(room.as_ptr().expose_provenance());
            }
            latch.add(1);
            let latch = LatchRef(latch);
            Self::boxed(call, move |worker| {
                body(worker);
                worker.block.close_if_jobs_have_ended();
                Latch::count_down({ latch }.0);
            })
        }
    }

    /// A job that nobody waits for. Tools see it as a task.
    pub fn detached(arena: &Arena, site: Site, body: impl FnOnce(&Worker) + Send + 'static) -> Self {
        arena.hold();
        if !arena.may_have_detached_jobs.load(Relaxed) {
            arena.may_have_detached_jobs.store(true, Relaxed);
        }
        let run = move |worker: &Worker| {
            worker.block.close();
            let work = || worker.arena().catching(|| body(worker));
            worker.as_part_of(None, || if mode::is_traced() { as_task(worker, site, work) } else { work() });
            worker.arena().release();
        };
        // SAFETY: it borrows nothing.
        unsafe { Self::boxed(None, run) }
    }
}

#[cold]
fn as_task(worker: &Worker, site: Site, work: impl FnOnce()) {
    let (thread, mut work) = (worker.thread, Some(work));
    let mut body = || call::closure(thread, || work.take().map_or((), |work| work()));
    immediate::run_called(thread, <_>::default(), Site { cfa: 0, ..site }, &mut body);
}

/// Counts the jobs that one thread waits for.
///
/// Each subtracts itself (`AcqRel`) as its last use of anything that it borrows. The last then fences and wakes the owner.
pub(super) struct Latch {
    count: AtomicUsize,
    owner: &'static SharedThread,
}

impl Latch {
    #[inline(always)]
    pub fn new(count: usize, owner: &'static SharedThread) -> Self {
        Self { count: AtomicUsize::new(count), owner }
    }

    /// For the owner before it waits, and for a job that is counted.
    #[inline]
    pub fn add(&self, count: usize) {
        self.count.fetch_add(count, Relaxed);
    }

    #[inline(always)]
    pub fn is_open(&self) -> bool {
        self.count.load(Acquire) == 0
    }

    /// # Safety
    /// The caller is counted. The latch may be gone before this returns.
    #[inline]
    pub unsafe fn count_down(latch: *const Self) {
        // SAFETY: the owner waits until the subtraction.
        let (owner, before) = unsafe { ((*latch).owner, (*latch).count.fetch_sub(1, AcqRel)) };
        if before == 1 {
            fence_after_rmw();
            owner.wake();
        }
    }
}

/// A latch, for a thread that it counts.
pub(super) struct LatchRef(pub *const Latch);

// SAFETY: any thread may count a latch down.
unsafe impl Send for LatchRef {}

/// A job on the stack of the thread that waits for it. Its body is told whether it has come through a queue.
#[repr(C)]
pub(super) struct StackJob<F, R> {
    header: JobHeader,
    pub latch: Latch,
    body: ManuallyDrop<F>,
    result: UnsafeCell<MaybeUninit<Result<R, Payload>>>,
}

impl<F: FnOnce(bool) -> R + Send, R: Send> StackJob<F, R> {
    #[inline(always)]
    pub fn new(call: Option<CallRef>, owner: &'static SharedThread, body: F) -> Self {
        Self {
            header: JobHeader { run: Self::run, call },
            latch: Latch::new(1, owner),
            body: ManuallyDrop::new(body),
            result: UnsafeCell::new(MaybeUninit::uninit()),
        }
    }

    #[inline(always)]
    pub fn entry(&self) -> Entry {
        std::ptr::from_ref(self).expose_provenance()
    }

    /// # Safety
    /// It is called once. The caller then neither returns nor unwinds until the latch opens, or it has the job back.
    #[inline(always)]
    pub unsafe fn job(&self) -> JobRef {
        JobRef(self.entry())
    }

    /// # Safety
    /// The caller has taken the job from its queue, and calls this once.
    #[inline(always)]
    pub unsafe fn take_body(&self) -> F {
        // SAFETY: the caller's promise.
        unsafe { ManuallyDrop::into_inner((&raw const self.body).read()) }
    }

    /// # Safety
    /// The latch has opened, and this is called once.
    #[inline]
    pub unsafe fn take_result(&self) -> Result<R, Payload> {
        // SAFETY: the caller's promise.
        unsafe { (*self.result.get()).assume_init_read() }
    }

    unsafe extern "C" fn run(header: NonNull<JobHeader>, worker: &Worker) {
        let this = header.cast::<Self>().as_ptr();
        // SAFETY: the promise made to `job`. The body and its result are `Send`.
        unsafe {
            worker.block.close();
            let body = (*this).take_body();
            (*(*this).result.get()).write(worker.as_part_of((*this).header.call, || catch(|| body(true))));
            Latch::count_down(&raw const (*this).latch);
        }
    }
}

/// Jobs that start oldest first. For each, the deque holds a ticket, which runs whichever is the oldest by then.
#[repr(C, align(128))]
pub(super) struct Fifo {
    header: JobHeader,
    jobs: SpinLock<VecDeque<JobRef>>,
}

impl Fifo {
    pub fn new(call: Option<CallRef>) -> Self {
        unsafe extern "C" fn run(header: NonNull<JobHeader>, worker: &Worker) {
            // SAFETY: the promise made to `ticket_for`.
            let job = unsafe { header.cast::<Fifo>().as_ref() }.jobs.with(VecDeque::pop_front);
            job.expect("each ticket has a job").run(worker);
        }
        Self { header: JobHeader { run, call }, jobs: SpinLock::default() }
    }

    /// # Safety
    /// The queue lasts until the job has run, and has the job's call.
    pub unsafe fn ticket_for(&self, job: JobRef) -> JobRef {
        self.jobs.with(|jobs| jobs.push_back(job));
        JobRef(std::ptr::from_ref(self).expose_provenance())
    }
}

impl Arena {
    /// Queues a job that nobody waits for, and returns.
    pub fn spawn(&self, order: SpawnOrder, site: Site, body: impl FnOnce() + Send + 'static) {
        let job = JobRef::detached(self, site, |_| body());
        // SAFETY: the job holds the arena.
        self.with_own_worker(|worker| unsafe { self.queue(worker, job, order, |index| &self.slots[index].fifo) });
    }

    /// Gives `access` the calling thread's worker, if that is in this arena.
    #[inline(always)]
    pub fn with_own_worker<R>(&self, access: impl FnOnce(Option<&Worker>) -> R) -> R {
        Worker::with_current(|worker| access(worker.filter(|worker| worker.is_in(self))))
    }

    /// Gives a job to the slot of `creator`, if that is here.
    ///
    /// # Safety
    /// As for [`Fifo::ticket_for`], with the queue that `fifo` gives for that slot.
    #[inline(always)]
    pub(super) unsafe fn queue<'a>(
        &self,
        creator: Option<&Worker>,
        job: JobRef,
        order: SpawnOrder,
        fifo: impl FnOnce(usize) -> &'a Fifo,
    ) {
        match creator {
            // SAFETY: the caller's promise.
            Some(worker) if order == SpawnOrder::Fifo => worker.push(unsafe { fifo(worker.index()).ticket_for(job) }),
            Some(worker) => worker.push(job),
            None => self.inject(job),
        }
    }
}
