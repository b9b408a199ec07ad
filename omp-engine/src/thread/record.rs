//! The record of an OS thread, in two halves: what any thread may touch, and what only this one may.
//!
//! Records are reused and never freed, so a late wake-up can do no harm.

use std::cell::Cell;
use std::ops::Deref;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering::*, compiler_fence};

use crossbeam_utils::CachePadded;
use omp_ompt::{Data, TaskFlags};

use super::backoff::SpinPolicy;
use super::pool::Inheritance;
use super::post::AgentState;
use super::registry::Identity;
use super::tool_state::{InsideTool, ToolState};
use super::wait::Waiting;
use crate::icv::Icvs;
use crate::memory::Backing;
use crate::sync::mailbox::Mailbox;
use crate::sync::parker::Parker;
use crate::sys;
use crate::task::{Chain, FreeRecords, PendingCompletions, ReturnStack, RunningTask, SpareGraph, immediate};
use crate::team::{LocalMember, ParallelClauses, SharedMember, Team};

/// The half of a thread's record that other threads may use.
#[derive(Default)]
#[repr(C)]
pub struct SharedThread {
    pub(crate) mailbox: Mailbox,
    pub(crate) parker: CachePadded<Parker>,
    pub(crate) returned_records: ReturnStack,
    pub(crate) id: u32,
    pub(crate) place: Place,
    pub(crate) inside_tool: InsideTool,
    /// The member that a worker is to be in the next region posted to it.
    pub(crate) next_member: AtomicPtr<SharedMember>,
    pub(crate) data: Data,
    pub(crate) inheritance: Inheritance,
    pub(crate) identity: Identity,
    pub(crate) agent: CachePadded<AgentState>,
}

/// The calling thread: a worker, or a thread of the program's own that has used OpenMP. It is not `Sync`, so a
/// reference to it cannot reach another thread.
#[repr(C)]
pub struct Thread {
    /// It comes first, so that both halves have one address.
    pub(crate) shared: SharedThread,
    /// The innermost of its tasks that has a record.
    pub(crate) task: Cell<RunningTask>,
    pub(crate) chain: Cell<Chain>,
    /// Its member in its innermost team.
    pub(crate) member: Cell<&'static LocalMember>,
    /// The [`sys::thread_tag`] of its OS thread.
    pub(crate) tag: Cell<*const ()>,
    pub(crate) free_records: FreeRecords,
    pub(crate) pending: Cell<Option<PendingCompletions>>,
    /// Set while it creates a task on behalf of one further down its stack.
    pub(crate) acts_for_outer_task: Cell<bool>,
    pub(crate) spin_policy: SpinPolicy,
    pub(crate) waiting: Waiting,
    pub(crate) tool_state: ToolState,
    /// Clauses that a compiler passes ahead of the region that they belong to.
    pub next_clauses: Cell<ParallelClauses>,
    /// Where it has lately found its instances of `threadprivate` variables: a variable's address, and the instance's.
    pub recent_instances: [Cell<(usize, *mut u8)>; 16],
    pub(crate) spare_graph: SpareGraph,
    /// Its member in the team of one that it is in outside any region.
    pub(crate) home: &'static LocalMember,
    pub(crate) backing: Cell<Backing>,
}

/// The place that a thread is bound to, if any. Relaxed: others read it only while the thread is idle in the pool.
#[derive(Default)]
pub(crate) struct Place(AtomicU32);

impl Place {
    #[inline(always)]
    pub fn get(&self) -> Option<u32> {
        self.0.load(Relaxed).checked_sub(1)
    }

    pub fn set(&self, place: Option<u32>) {
        self.0.store(place.map_or(0, |place| place + 1), Relaxed);
    }
}

impl SharedThread {
    /// A small number that no other live thread has.
    #[inline]
    pub fn id(&self) -> u32 {
        self.id
    }

    /// Wakes it if it sleeps. The caller has fenced since making the change that it waits for.
    #[inline(always)]
    pub fn wake(&self) {
        self.parker.wake();
    }

    /// Gives the whole record to the calling thread.
    ///
    /// # Safety
    /// No other thread is using it, and the last one to have done so happens before this call.
    pub(super) unsafe fn take_over(&'static self) -> &'static Thread {
        // SAFETY: `Thread::new` has exposed the record that this half begins.
        unsafe { &*std::ptr::with_exposed_provenance(std::ptr::from_ref(self).addr()) }
    }
}

impl Deref for Thread {
    type Target = SharedThread;

    #[inline(always)]
    fn deref(&self) -> &SharedThread {
        &self.shared
    }
}

impl Thread {
    pub(super) fn new(id: u32, backing: Backing) -> &'static Self {
        let home = Team::initial();
        let thread = backing.leak(Self {
            shared: SharedThread { id, ..SharedThread::default() },
            task: Cell::new(home.implicit_task()),
            chain: Cell::default(),
            member: Cell::new(home),
            tag: Cell::new(std::ptr::null()),
            free_records: FreeRecords::default(),
            pending: Cell::new(None),
            acts_for_outer_task: Cell::new(false),
            spin_policy: SpinPolicy::new(),
            waiting: Waiting::default(),
            tool_state: ToolState::default(),
            next_clauses: Cell::default(),
            recent_instances: Default::default(),
            spare_graph: SpareGraph::default(),
            home,
            backing: Cell::new(backing),
        });
        std::ptr::from_ref(thread).expose_provenance();
        home.assign_thread(Some(thread));
        thread
    }

    /// The calling thread, if the runtime has met it.
    #[inline(always)]
    pub(crate) fn known() -> Option<&'static Self> {
        // SAFETY: the slot is null or was set by `attach`, on this thread.
        unsafe { sys::thread_pointer().cast::<Self>().as_ref() }
    }

    /// [`Self::known`], if finding it takes no call.
    #[inline(always)]
    pub(crate) fn known_fast() -> Option<&'static Self> {
        // SAFETY: as in `known`.
        unsafe { sys::thread_pointer_fast().cast::<Self>().as_ref() }
    }

    pub(crate) fn attach(&'static self) {
        sys::set_thread_pointer(std::ptr::from_ref(self).cast());
        self.tag.set(sys::thread_tag());
    }

    #[inline(always)]
    pub(crate) fn as_static(&self) -> &'static Self {
        // SAFETY: `new` makes every record, and never frees one.
        unsafe { &*std::ptr::from_ref(self) }
    }

    #[inline(always)]
    pub(crate) fn is(&self, other: &SharedThread) -> bool {
        std::ptr::eq(&self.shared, other)
    }

    /// Whether it is the calling thread, as it is unless a coroutine has moved.
    #[inline(always)]
    pub fn is_caller(&self) -> bool {
        sys::thread_tag() == self.tag.get()
    }

    /// Whether it is in one of a tool's callbacks.
    #[inline(always)]
    pub fn is_inside_tool(&self) -> bool {
        self.inside_tool.get()
    }

    /// Whether this is its member in its innermost team.
    #[inline(always)]
    pub fn is_member(&self, member: &SharedMember) -> bool {
        std::ptr::eq(&**self.member(), member)
    }

    /// A signal handler may follow `task` at any moment, so all that it leads to is written first.
    #[inline(always)]
    pub(crate) fn switch_to(&self, task: RunningTask) {
        compiler_fence(Release);
        self.task.set(task);
        compiler_fence(SeqCst);
    }

    /// Goes back to the task that it left for the current one.
    #[inline(always)]
    pub(crate) fn resume_suspended(&self) {
        if let Some(suspended) = self.recorded_task().suspended() {
            self.switch_to(suspended);
        }
    }

    /// The task that it is running.
    #[inline]
    pub fn task(&self) -> RunningTask {
        if self.chain.get().is_unrecorded() {
            immediate::record_current_task(self.as_static());
        }
        self.task.get()
    }

    /// That task, or the ancestor that stands for it as long as it has no record of its own.
    #[inline(always)]
    pub(crate) fn recorded_task(&self) -> RunningTask {
        self.task.get()
    }

    /// Whether the current task is final.
    #[inline(always)]
    pub fn is_in_final(&self) -> bool {
        self.recorded_task().flags().contains(TaskFlags::FINAL)
    }

    /// Whether it is outside all regions and explicit tasks.
    pub fn is_at_top_level(&self) -> bool {
        self.task() == self.home.implicit_task()
    }

    /// Its member in its innermost team.
    #[inline]
    pub fn member(&self) -> &'static LocalMember {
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
        self.recorded_task().icvs().get()
    }

    /// Changes the current task's settings.
    #[inline]
    pub fn update_icvs(&self, change: impl FnOnce(&mut Icvs)) {
        let mut icvs = self.icvs();
        change(&mut icvs);
        self.task().icvs().set(icvs);
    }

    /// Gives it a piece of another scheduler's work to do in place of sleeping. The hook returns whether it found any,
    /// and must not unwind. Returns the hook before.
    pub fn set_idle_hook(&self, hook: Option<fn() -> bool>) -> Option<fn() -> bool> {
        self.spin_policy.set_idle_hook(hook)
    }
}
