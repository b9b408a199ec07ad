//! The record of a task. Any thread may hold a [`SharedTask`]; its cells open only to a [`LocalTask`].

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::{Deref, Range};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, AtomicU8, Ordering::Relaxed};

use omp_ompt::{Data, FrameCell, TaskFlags};

use super::graph::{Graph, TaskNode};
use super::{GroupRef, RunningTask, TaskRef, complete, ids, pool};
use crate::cells::{FrozenCell, OwnerCell};
use crate::icv::Icvs;
use crate::settings;
use crate::sync::children::Children;
use crate::team::SharedMember;
use crate::thread::{SharedThread, Thread};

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

/// Runs or discards a task, on its thread. It must not unwind.
pub type TaskBody = unsafe fn(&'static Thread, RunningTask, Action);

/// Whose rules a task follows. Programs have come to rely on when their own runtime starts a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Semantics {
    /// A team of one runs it immediately.
    Libomp,
    /// Any team defers it, and a barrier starts the oldest first.
    Libgomp,
    /// Any team defers it.
    Rust,
}

/// Where a task is in its life. Only debug builds keep track, and they assert each step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TaskState {
    /// The record is on a free list.
    Free,
    /// Its creator is filling it in.
    New,
    /// It waits for its dependences.
    Blocked,
    /// It is in a queue, perhaps after it has yielded.
    Ready,
    /// Its body has started. An implicit task is always in this state.
    Running,
    /// Its body has returned. The record stays for its event and its descendants.
    Finished,
}

/// What the scheduler knows of a task, besides its state.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Marks(u8);

bitflags::bitflags! {
    impl Marks: u8 {
        /// Its parent's `taskwait` does not wait for it: it has replaced a finished parent in the chain, or is a half.
        const NOT_A_CHILD = 1;
        /// A team of one queues it.
        const DEFERS_ALONE = 1 << 1;
        /// It follows [`Semantics::Libgomp`].
        const AS_LIBGOMP = 1 << 2;
        /// It is undeferred, and its creator has no record.
        const IN_UNRECORDED = 1 << 3;
        /// It has been in a queue, so nothing on its thread's stack waits for it.
        const QUEUED = 1 << 4;
        /// It is untied, and its current part has called `taskyield`.
        const WANTS_TO_YIELD = 1 << 5;
        /// Its body has returned, but is to be called again.
        const YIELDED = 1 << 6;
        /// It has yielded, and only its own thread may go on with it.
        const PINNED = 1 << 7;
    }
}

impl From<Semantics> for Marks {
    #[inline(always)]
    fn from(semantics: Semantics) -> Self {
        match semantics {
            Semantics::Libomp => Self::empty(),
            Semantics::Libgomp => Self::DEFERS_ALONE | Self::AS_LIBGOMP,
            Semantics::Rust => Self::DEFERS_ALONE,
        }
    }
}

/// The next free record; or for a running task, the one that its thread left for it. Relaxed: the owner writes it.
#[derive(Default)]
#[repr(transparent)]
pub(crate) struct TaskLink(AtomicPtr<SharedTask>);

impl TaskLink {
    #[inline(always)]
    pub(super) fn get(&self) -> Option<TaskRef> {
        TaskRef::from_raw(self.0.load(Relaxed))
    }

    #[inline(always)]
    pub(super) fn set(&self, task: Option<TaskRef>) {
        self.0.store(task.map_or(null_mut(), TaskRef::as_raw), Relaxed);
    }
}

/// An initial, implicit, explicit or target task, in three cache lines. An explicit task's payload follows them.
#[repr(C, align(64))]
pub struct SharedTask {
    /// The task that created it, or that started its region.
    pub(crate) parent: FrozenCell<Option<TaskRef>>,
    /// The member that runs it; until then, its creator's.
    pub(crate) member: FrozenCell<&'static SharedMember>,
    pub(super) group: OwnerCell<Option<GroupRef>>,
    /// An ancestor further up: see [`super::constraint`].
    pub(super) jump: FrozenCell<Option<TaskRef>>,
    pub(crate) icvs: OwnerCell<Icvs>,

    pub(crate) flags: FrozenCell<TaskFlags>,
    /// Zero for an implicit task, and otherwise more than its parent's.
    pub(super) depth: FrozenCell<u32>,
    body: OwnerCell<TaskBody>,
    pub(crate) link: TaskLink,
    /// The thread whose free lists the record returns to; none if it is too large for them.
    pub(super) home: Option<&'static SharedThread>,
    pub(crate) stamp: OwnerCell<u64>,
    pub(crate) code: OwnerCell<usize>,
    /// Tells it from other live tasks, as the holder of a lock.
    pub(crate) id: u32,
    priority: OwnerCell<u32>,
    payload_len: OwnerCell<u32>,
    tag: OwnerCell<u8>,
    /// See [`complete`].
    pub(super) event: AtomicU8,
    /// Relaxed: only the owner writes them.
    marks: AtomicU8,
    /// Last, or it would be loaded as part of a word that has just been written to, which stalls.
    class_and_state: OwnerCell<u8>,

    pub(crate) children: Children,
    pub(super) node: OwnerCell<Option<TaskNode>>,
    graph: OwnerCell<Option<Box<Graph>>>,
    pub(crate) data: Data,
    pub(crate) frame: FrameCell,
}

/// The record has no byte to spare for a state, so debug builds keep that above the size class.
const STATE_SHIFT: u32 = 5;

impl SharedTask {
    /// A free record.
    #[inline]
    pub(super) fn blank(
        member: &'static SharedMember,
        id: u32,
        home: Option<&'static SharedThread>,
        class: u8,
    ) -> Self {
        Self {
            parent: FrozenCell::new(None),
            member: FrozenCell::new(member),
            group: OwnerCell::new(None),
            jump: FrozenCell::new(None),
            icvs: OwnerCell::new(settings::get().icvs),
            flags: FrozenCell::default(),
            depth: FrozenCell::new(0),
            body: OwnerCell::new(|_, _, _| ()),
            link: TaskLink::default(),
            home,
            stamp: OwnerCell::new(0),
            code: OwnerCell::new(0),
            id,
            priority: OwnerCell::new(0),
            payload_len: OwnerCell::new(0),
            tag: OwnerCell::new(0),
            event: AtomicU8::new(complete::NOT_DETACHED),
            marks: AtomicU8::new(0),
            class_and_state: OwnerCell::new(class),
            children: Children::default(),
            node: OwnerCell::new(None),
            graph: OwnerCell::new(None),
            data: Data::new(),
            frame: FrameCell::new(),
        }
    }

    /// Its kind and clauses.
    #[inline(always)]
    pub fn flags(&self) -> TaskFlags {
        self.flags.get()
    }

    /// Whether it was made by a `task` or `taskloop` construct.
    #[inline(always)]
    pub fn is_explicit(&self) -> bool {
        self.depth.get() > 0
    }

    #[inline(always)]
    pub(super) fn is_undeferred(&self) -> bool {
        self.flags().contains(TaskFlags::UNDEFERRED)
    }

    /// Tells it from other live tasks.
    pub fn id(&self) -> u32 {
        self.id
    }

    /// The id of the task that created it, or that started its region.
    pub fn parent_id(&self) -> Option<u32> {
        self.parent.get().map(|parent| parent.id)
    }

    /// The parent of an explicit task that has been bound.
    #[inline(always)]
    pub(super) fn creator(&self) -> TaskRef {
        debug_assert!(self.is_explicit());
        // SAFETY: `descend_from` sets the depth and the parent together.
        unsafe { self.parent.get().unwrap_unchecked() }
    }

    /// The task that this running one has suspended, or that started its region.
    pub(crate) fn below(&self) -> Option<TaskRef> {
        if self.is_explicit() { self.link.get() } else { self.parent.get() }
    }

    #[inline(always)]
    pub(super) fn marks(&self) -> Marks {
        Marks::from_bits_retain(self.marks.load(Relaxed))
    }

    #[inline(always)]
    pub(super) fn has(&self, marks: Marks) -> bool {
        self.marks().intersects(marks)
    }

    /// Tools expect a task in a team of one to say that it is undeferred, though it may wait for an event or a lock.
    pub(crate) fn flags_for_tools(&self) -> TaskFlags {
        let is_alone = self.member.get().team.size() == 1
            && !self.has(Marks::DEFERS_ALONE)
            && !self.flags().intersects(TaskFlags::INITIAL | pool::FOR_POOL);
        let flags = TaskFlags::from_bits_truncate(self.flags().bits());
        if is_alone { flags | TaskFlags::UNDEFERRED } else { flags }
    }
}

/// A record as its owner sees it: the task's creator, then the thread that runs it, then the one that frees it. It is
/// not `Sync`, and only [`super::handle`] and [`Self::implicit`] give one out.
#[repr(transparent)]
pub struct LocalTask {
    shared: SharedTask,
    is_not_sync: PhantomData<Cell<()>>,
}

impl Deref for LocalTask {
    type Target = SharedTask;

    #[inline(always)]
    fn deref(&self) -> &SharedTask {
        &self.shared
    }
}

macro_rules! owners_cells {
    ($($(#[$doc:meta])* $visibility:vis $name:ident: $type:ty,)+) => {
        impl LocalTask {$(
            $(#[$doc])*
            #[inline(always)]
            $visibility fn $name(&self) -> &Cell<$type> {
                // SAFETY: only the owner has a `LocalTask`.
                unsafe { self.shared.$name.as_owner() }
            }
        )+}
    };
}

owners_cells! {
    /// Its innermost taskgroup.
    pub(super) group: Option<GroupRef>,
    pub(crate) icvs: Icvs,
    pub(super) body: TaskBody,
    /// Under a debugger, tells it from the earlier tasks in its record.
    pub(crate) stamp: u64,
    /// The address of the program's code for it. Under a tool or debugger it is always set.
    pub code: usize,
    pub(super) priority: u32,
    /// The size of its payload.
    pub payload_len: u32,
    /// A byte for its creator to use.
    pub tag: u8,
    class_and_state: u8,
    /// Its place among its siblings' dependences.
    pub(super) node: Option<TaskNode>,
    /// The dependences among its children.
    pub(super) graph: Option<Box<Graph>>,
}

impl LocalTask {
    pub(crate) fn implicit(member: &'static SharedMember, flags: TaskFlags) -> Self {
        let shared = SharedTask { flags: FrozenCell::new(flags), ..SharedTask::blank(member, ids::take(), None, 0) };
        let task = Self { shared, is_not_sync: PhantomData };
        task.advance(&[TaskState::Free], TaskState::Running);
        task
    }

    /// Moves on from one of the states in `from`.
    #[inline(always)]
    #[track_caller]
    pub(super) fn advance(&self, from: &[TaskState], to: TaskState) {
        if cfg!(debug_assertions) {
            let old = self.class_and_state().replace(self.size_class() | (to as u8) << STATE_SHIFT) >> STATE_SHIFT;
            assert!(
                from.iter().any(|&state| state as u8 == old),
                "a task in state {old}, not {from:?}, becomes {to:?}"
            );
        }
    }

    #[inline(always)]
    pub(super) fn size_class(&self) -> u8 {
        let byte = self.class_and_state().get();
        if cfg!(debug_assertions) { byte % (1 << STATE_SHIFT) } else { byte }
    }

    #[inline(always)]
    pub(super) fn set_marks(&self, marks: Marks) {
        self.marks.store(marks.bits(), Relaxed);
    }

    #[inline(always)]
    pub(super) fn mark(&self, marks: Marks) {
        self.set_marks(self.marks() | marks);
    }

    /// Whether any child has had dependences.
    #[inline(always)]
    pub(super) fn has_graph(&self) -> bool {
        // SAFETY: nothing else can use the cell during this read.
        unsafe { &*self.graph().as_ptr() }.is_some()
    }

    /// The addresses of its payload, if it has one.
    pub(crate) fn memory(&self) -> Option<Range<usize>> {
        let (start, len) = (std::ptr::from_ref(self).addr() + size_of::<Self>(), self.payload_len().get() as usize);
        (len > 0).then(|| start..start + len)
    }
}
