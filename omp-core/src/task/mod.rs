//! Tasks: their records, and how they are created, scheduled and completed.
//!
//! A task stays on the thread that starts it, unless it is untied and yields. Its record lives until its whole subtree has completed,
//! so the chain of parents can always be followed.

mod at_once;
mod complete;
mod constraint;
mod depend;
mod exclusion;
mod graph;
mod group;
mod half;
mod ids;
mod libgomp;
mod live_tasks;
mod origin;
mod queue;
mod records;
mod reduction;
mod returns;
mod run;
mod spawn;
mod taskloop;
mod taskwait;
mod taskyield;

use std::cell::Cell;
use std::ops::{Deref, Range};
use std::ptr::NonNull;
use std::sync::atomic::AtomicU8;

pub(crate) use at_once::Chain;
pub(crate) use complete::PendingCompletions;
pub(crate) use constraint::Constraint;
pub(crate) use half::Half;
use half::Queued;
pub(crate) use live_tasks::LiveTasks;
use omp_ompt::{Data, FrameCell, TaskFlags};
pub use origin::Origin;
pub(crate) use queue::Sleeper;
pub(crate) use records::Records;
pub use reduction::{Copies, CopyLayout, Operations, ReductionItem};
pub use taskloop::{Taskloop, TaskloopBody, TaskloopSize};

use crate::icv::Icvs;
use crate::settings;
use crate::sync::children::Children;
use crate::team::Member;
use crate::thread::Thread;

/// The alignment of a task's payload.
pub const PAYLOAD_ALIGN: usize = 64;

/// What is to become of a task's body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// It runs.
    Run,
    /// It has been cancelled, and only frees what its payload owns.
    Discard,
}

/// Whose programs a task is from. Each has come to rely on when its own runtime starts a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Semantics {
    /// A team of one runs it immediately.
    Libomp,
    /// Any team defers it, and a barrier starts the oldest first.
    Libgomp,
    /// Any team defers it.
    Rust,
}

bitflags::bitflags! {
    /// What the scheduler knows of a task.
    #[derive(Clone, Copy, Default, PartialEq)]
    struct Marks: u8 {
        /// Its parent's `taskwait` does not wait for it: it has replaced a finished parent in the chain, or is a half.
        const NOT_A_CHILD = 1;
        const DEFERS_ALONE = 1 << 1;
        const AS_LIBGOMP = 1 << 2;
        /// It is undeferred, and its creator has no record.
        const IN_UNRECORDED = 1 << 3;
        /// It has been in a queue, so nothing on its thread's stack waits for it.
        const QUEUED = 1 << 4;
        const WANTS_TO_YIELD = 1 << 5;
        /// Its body has returned, but is to be called again.
        const YIELDED = 1 << 6;
        /// It has yielded, and only its own thread may go on with it.
        const PINNED = 1 << 7;
    }
}

/// Runs or discards the task, which is the thread's current one. It must not unwind.
pub type TaskBody = unsafe fn(&'static Thread, TaskPtr, Action);

/// An initial, implicit or explicit task. An explicit task's payload follows its record in memory.
///
/// The cells belong to one thread at a time: the creator, then the thread that runs it, then the one that frees it.
/// Descendants on other threads read only what is fixed before the task starts.
#[repr(C, align(64))]
pub struct Task {
    /// The task that created it, or that started its region.
    pub(crate) parent: Cell<Option<TaskPtr>>,
    /// The member that runs it; until then, its creator's.
    pub(crate) member: Cell<&'static Member>,
    /// Its innermost taskgroup.
    group: Cell<Option<NonNull<group::Taskgroup>>>,
    /// An ancestor further up: see [`constraint`].
    jump: Cell<Option<TaskPtr>>,
    pub(crate) icvs: Cell<Icvs>,

    pub(crate) flags: Cell<TaskFlags>,
    /// Zero for an implicit task, and otherwise more than its parent's.
    depth: Cell<u32>,
    body: Cell<TaskBody>,
    /// The next free record, or the task that the thread left to run this one.
    pub(crate) link: Cell<Option<TaskPtr>>,
    /// The thread whose free lists the record returns to; none if it is too large for them.
    home: Option<&'static Thread>,
    /// Under a debugger, tells it from the earlier tasks in its record.
    pub(crate) stamp: Cell<u64>,
    /// The address of the program's code for it. Under a tool or debugger it is always set.
    pub code: Cell<usize>,
    /// Tells it from other live tasks, as the holder of a lock.
    pub(crate) id: u32,
    priority: Cell<u32>,
    payload_len: Cell<u32>,
    /// For its creator to use.
    pub tag: Cell<u8>,
    event: AtomicU8,
    marks: Cell<Marks>,
    /// Last, or it would be loaded as part of a word that has just been written to, which stalls.
    size_class: u8,

    pub(crate) children: Children,
    node: Cell<Option<graph::TaskNode>>,
    /// The dependences among its children.
    graph: Cell<Option<NonNull<graph::Graph>>>,
    pub(crate) data: Data,
    pub(crate) frame: FrameCell,
}

impl Task {
    #[inline]
    fn blank(member: &'static Member, id: u32, home: Option<&'static Thread>, size_class: u8) -> Self {
        Self {
            parent: Cell::new(None),
            member: Cell::new(member),
            group: Cell::new(None),
            jump: Cell::new(None),
            icvs: Cell::new(settings::get().icvs),
            flags: Cell::default(),
            depth: Cell::new(0),
            body: Cell::new(|_, _, _| ()),
            link: Cell::new(None),
            home,
            stamp: Cell::new(0),
            code: Cell::new(0),
            id,
            priority: Cell::new(0),
            payload_len: Cell::new(0),
            size_class,
            tag: Cell::new(0),
            event: AtomicU8::new(complete::NOT_DETACHED),
            marks: Cell::default(),
            children: Children::default(),
            node: Cell::new(None),
            graph: Cell::new(None),
            data: Data::new(),
            frame: FrameCell::new(),
        }
    }

    pub(crate) fn implicit(member: &'static Member, flags: TaskFlags) -> Self {
        Self { flags: Cell::new(flags), ..Self::blank(member, ids::take(), None, 0) }
    }

    /// Its kind and clauses.
    #[inline]
    pub fn flags(&self) -> TaskFlags {
        self.flags.get()
    }

    #[inline(always)]
    fn has(&self, marks: Marks) -> bool {
        self.marks.get().intersects(marks)
    }

    #[inline(always)]
    fn mark(&self, marks: Marks) {
        self.marks.update(|old| old | marks);
    }

    fn take_mark(&self, mark: Marks) -> bool {
        self.marks.replace(self.marks.get() - mark).contains(mark)
    }

    /// For a task that has not been submitted. Without this call its manner is libomp's.
    #[inline(always)]
    pub fn set_semantics(&self, semantics: Semantics) {
        self.marks.set(match semantics {
            Semantics::Libomp => Marks::empty(),
            Semantics::Libgomp => Marks::DEFERS_ALONE | Marks::AS_LIBGOMP,
            Semantics::Rust => Marks::DEFERS_ALONE,
        });
    }

    #[inline(always)]
    pub(crate) fn defers_alone(&self) -> bool {
        self.has(Marks::DEFERS_ALONE)
    }

    /// Whether it was made by a `task` or `taskloop` construct.
    #[inline]
    pub fn is_explicit(&self) -> bool {
        self.depth.get() > 0
    }

    /// Tells it from other live tasks.
    pub fn id(&self) -> u32 {
        self.id
    }

    /// The same for the task that created it, or that started its region.
    pub fn parent_id(&self) -> Option<u32> {
        self.parent.get().map(|parent| parent.id)
    }

    /// The size of its payload.
    #[inline]
    pub fn payload_len(&self) -> usize {
        self.payload_len.get() as usize
    }

    /// The addresses of its payload, if it has one.
    pub(crate) fn memory(&self) -> Option<Range<usize>> {
        let start = std::ptr::from_ref(self).addr() + size_of::<Self>();
        (self.payload_len() > 0).then(|| start..start + self.payload_len())
    }

    /// Sets the priority of a task that has not been submitted.
    pub fn set_priority(&self, priority: u32) {
        self.priority.set(priority.min(settings::get().max_task_priority));
    }
}

/// A pointer to a live task's record. See [`Thread::current`] for the promise that makes it safe to follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct TaskPtr(NonNull<Task>);

// SAFETY: a task changes threads only through a queue's lock, a node, or its event, each of which orders the handover.
unsafe impl Send for TaskPtr {}
// SAFETY: as above.
unsafe impl Sync for TaskPtr {}

impl Deref for TaskPtr {
    type Target = Task;

    #[inline(always)]
    fn deref(&self) -> &Task {
        // SAFETY: the engine uses a task only while it runs, is queued, or has a live descendant.
        unsafe { self.0.as_ref() }
    }
}

impl TaskPtr {
    #[inline(always)]
    pub(crate) fn from(task: &Task) -> Self {
        Self(NonNull::from(task))
    }

    /// The memory that its creator asked for, aligned to [`PAYLOAD_ALIGN`].
    #[inline(always)]
    pub fn payload(self) -> *mut u8 {
        self.0.as_ptr().wrapping_add(1).cast()
    }

    /// The task that owns this payload.
    ///
    /// # Safety
    /// `payload` came from [`Self::payload`], and the task is alive.
    #[inline(always)]
    pub unsafe fn from_payload(payload: *mut u8) -> Self {
        // SAFETY: the record lies just before its payload.
        Self(unsafe { NonNull::new_unchecked(payload.cast::<Task>().sub(1)) })
    }

    /// Starts to fetch the record and the start of its payload, which another thread may have used last.
    #[inline(always)]
    fn prefetch(self) {
        crate::sys::prefetch(self.0.as_ptr().cast(), size_of::<Task>() / 64 + 1);
    }

    /// Puts a new task in the tree.
    #[inline(always)]
    fn descend_from(self, parent: Self) {
        self.parent.set(Some(parent));
        self.jump.set(parent.jump_for_child());
        self.depth.set(parent.depth.get() + 1);
    }

    /// The parent of an explicit task.
    #[inline(always)]
    fn creator(self) -> Self {
        debug_assert!(self.is_explicit());
        // SAFETY: `new_task` gives every explicit task a parent.
        unsafe { self.parent.get().unwrap_unchecked() }
    }
}
