//! The engine's record of an OS thread. Every construct is a method on it.

mod backoff;
mod call;
mod crowding;
pub(crate) mod pool;
mod stack;
pub(crate) mod wait;
mod worker;

use std::cell::Cell;
use std::sync::atomic::{AtomicPtr, Ordering, compiler_fence};

pub(crate) use backoff::Backoff;
use crossbeam_utils::CachePadded;
use omp_ompt::Data;

use crate::icv::Icvs;
use crate::memory::Residence;
use crate::sync::mailbox::Mailbox;
use crate::sync::parker::Parker;
use crate::task::{Chain, PendingCompletions, Records, TaskPtr};
use crate::team::{Member, ParallelClauses, Team};
use crate::{lifecycle, sys, tool};

/// A worker, or a thread of the program's own that has used OpenMP.
///
/// Records are reused and never freed, so a late wake-up can do no harm.
#[repr(C)]
pub struct Thread {
    /// The innermost of its tasks that has a record.
    pub(crate) task: Cell<TaskPtr>,
    pub(crate) chain: Cell<Chain>,
    /// Its place in its innermost team.
    pub(crate) member: Cell<&'static Member>,
    pub(crate) records: Records,
    pub(crate) pending: Cell<Option<PendingCompletions>>,
    /// Set while it creates a task on behalf of one further down its stack.
    pub(crate) acts_for_outer_task: Cell<bool>,
    pub(crate) spin_policy: backoff::SpinPolicy,
    pub(crate) waiting: wait::Waiting,
    pub(crate) tool_state: tool::ToolState,
    /// Clauses that a compiler passes ahead of the region that they belong to.
    pub next_clauses: Cell<ParallelClauses>,
    pub(crate) place: Cell<Option<u32>>,
    pub(crate) inheritance: pool::Inheritance,
    /// Its place in the team of one that it is in outside any region.
    pub(crate) home: &'static Member,
    pub(crate) id: u32,
    pub(crate) data: Data,
    pub(crate) identity: crate::debug::Identity,
    pub(crate) residence: Cell<Residence>,
    pub(crate) mailbox: Mailbox,
    pub(crate) bell: CachePadded<Bell>,
}

/// The rarely written part of a thread that others read.
#[derive(Default)]
pub(crate) struct Bell {
    pub parker: Parker,
    /// The member that a worker is to be in the next region posted to it.
    pub next_member: AtomicPtr<Member>,
}

// SAFETY: other threads use only `mailbox`, `bell`, `tool_state` and `Returns::give_back`, which are atomic. A record changes hands
// only through the pool's lock or `spawn`.
unsafe impl Sync for Thread {}

impl Thread {
    pub(crate) fn new(id: u32, residence: Residence) -> &'static Self {
        let home = Team::initial();
        let thread = residence.leak(Self {
            task: Cell::new(home.implicit_task()),
            chain: Cell::default(),
            member: Cell::new(home),
            records: Records::default(),
            pending: Cell::new(None),
            acts_for_outer_task: Cell::new(false),
            spin_policy: backoff::SpinPolicy::new(),
            waiting: wait::Waiting::default(),
            tool_state: tool::ToolState::default(),
            next_clauses: Cell::default(),
            place: Cell::new(None),
            inheritance: pool::Inheritance::default(),
            home,
            id,
            data: Data::new(),
            identity: Default::default(),
            residence: Cell::new(residence),
            mailbox: Mailbox::default(),
            bell: CachePadded::default(),
        });
        home.assign_thread(Some(thread));
        thread
    }

    /// The calling thread, if the runtime has met it.
    #[inline(always)]
    pub(crate) fn known() -> Option<&'static Self> {
        // SAFETY: the slot is null or was set by `attach`, and records are never freed.
        unsafe { sys::thread_pointer().cast::<Self>().as_ref() }
    }

    /// The calling thread. The first call on each thread makes it an initial thread.
    ///
    /// # Safety
    /// The record may be used on this thread only, and as OpenMP allows: begin and end calls nest, all members of a
    /// team meet the same constructs, and a [`TaskPtr`] is not used after it has been handed back.
    #[inline(always)]
    pub unsafe fn current() -> &'static Self {
        #[cold]
        #[inline(never)]
        fn find() -> &'static Thread {
            Thread::known().unwrap_or_else(lifecycle::adopt_thread)
        }
        // SAFETY: the caller's promise.
        unsafe { Self::current_fast() }.unwrap_or_else(find)
    }

    /// The calling thread, if finding it takes no call.
    ///
    /// # Safety
    /// As for [`Self::current`].
    #[inline(always)]
    pub unsafe fn current_fast() -> Option<&'static Self> {
        // SAFETY: as in `known`.
        unsafe { sys::thread_pointer_fast().cast::<Self>().as_ref() }
    }

    pub(crate) fn attach(&'static self) {
        sys::set_thread_pointer(std::ptr::from_ref(self).cast());
    }

    /// A signal handler may follow `task` at any moment, so all that it leads to is written first.
    #[inline(always)]
    pub(crate) fn switch_to(&self, task: TaskPtr) {
        compiler_fence(Ordering::Release);
        self.task.set(task);
        compiler_fence(Ordering::SeqCst);
    }

    /// A small number that no other live thread has.
    #[inline]
    pub fn id(&self) -> u32 {
        self.id
    }

    /// The task that it is running.
    #[inline]
    pub fn task(&self) -> TaskPtr {
        if self.chain.get().is_unrecorded() {
            self.record_current_task();
        }
        self.task.get()
    }

    /// That task, or the ancestor that stands for it as long as it has no record of its own.
    #[inline(always)]
    pub(crate) fn recorded_task(&self) -> TaskPtr {
        self.task.get()
    }

    /// Its place in its innermost team.
    #[inline]
    pub fn member(&self) -> &'static Member {
        self.member.get()
    }

    /// Its innermost team.
    #[inline]
    pub fn team(&self) -> &'static Team {
        self.member.get().team
    }

    /// The current task's settings.
    #[inline]
    pub fn icvs(&self) -> Icvs {
        self.recorded_task().icvs.get()
    }

    /// Changes the current task's settings.
    #[inline]
    pub fn update_icvs(&self, change: impl FnOnce(&mut Icvs)) {
        let mut icvs = self.icvs();
        change(&mut icvs);
        self.task().icvs.set(icvs);
    }
}
