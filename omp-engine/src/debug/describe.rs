//! `field!`: describes a field from its real type, so that a change which a debugger could not follow does not compile.

#![forbid(unsafe_code)]

use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::{MaybeUninit, offset_of};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicPtr, AtomicU32, AtomicU64, AtomicUsize};

use crossbeam_utils::CachePadded;
use omp_layout::{self as described, At, Field};
use omp_ompt::{Data, FrameCell, TaskFlags, ThreadState};

use super::globals::Globals;
use crate::cells::{FrozenCell, OwnerCell};
use crate::icv::{ProcBind, ScheduleKind};
use crate::sync::children::LocalCount;
use crate::task::{LocalTask, RunningTask, SharedTask, TaskLink, TaskRef};
use crate::team::{LocalMember, MemberList, SharedMember, Team};
use crate::thread::registry::ThreadList;
use crate::thread::{SharedThread, Thread};

/// `field!(Team.own => PrimaryOnly.region)` describes `region`, which lies in a wrapper in `own`.
macro_rules! field {
    ($record:ident $(.$first:ident)+ $(=> $inner:ident $(.$rest:ident)+)*) => {
        $crate::debug::describe::Path::new(std::mem::offset_of!($record, $($first).+), |it: &$record| &it$(.$first)+)
            $(.then(std::mem::offset_of!($inner, $($rest).+), |it: &$inner| &it$(.$rest)+))*
            .field()
    };
}

pub(super) use field;

/// The way from the start of an `R` to an `F` in it.
pub(super) struct Path<R, F>(usize, PhantomData<fn(&R) -> &F>);

impl<R: Stored, F> Path<R, F> {
    pub const fn new(offset: usize, _select: fn(&R) -> &F) -> Self {
        Self(offset, PhantomData)
    }

    pub const fn then<Inner, G>(self, offset: usize, _select: fn(&Inner) -> &G) -> Path<R, G>
    where
        F: StartsWith<Inner>,
    {
        Path(self.0 + offset, PhantomData)
    }

    pub const fn field(self) -> Field<R::As, F::As>
    where
        F: Stored,
    {
        Field::new(self.0, F::SIZE)
    }
}

/// A wrapper that has its `T` at its start.
pub(super) trait StartsWith<T> {}

impl<T> StartsWith<T> for Cell<T> {}
impl<T> StartsWith<T> for FrozenCell<T> {}
impl<T> StartsWith<T> for OwnerCell<T> {}
impl<T> StartsWith<T> for CachePadded<T> {}

/// A type that a debugger can read, as an integer, a pointer or a record.
pub(super) trait Stored: Sized {
    type As;
    const SIZE: usize = size_of::<Self>();
}

macro_rules! stored {
    ($($($type:ty),+ => $as:ty;)+) => {$($(impl Stored for $type { type As = $as; })+)+};
}

stored! {
    bool, u32, i32, u64, usize, AtomicBool, AtomicI32, AtomicU32, AtomicU64, AtomicUsize, LocalCount => u64;
    Data, TaskFlags, Option<ThreadState>, ScheduleKind, ProcBind => u64;
    super::Process => described::Process;
    Globals => described::Globals;
    ThreadList => described::ThreadList;
    Thread, SharedThread => described::Thread;
    LocalMember, SharedMember => described::Member;
    Team => described::Team;
    SharedTask, MaybeUninit<LocalTask> => described::Task;
    RunningTask, Option<TaskRef>, TaskLink => At<described::Task>;
    FrameCell => described::Frame;
    MemberList, Box<[u8]>, Box<[u32]> => described::Slice;
}

// A debugger follows a pointer to a shared half as one to the whole record.
const _: () = assert!(offset_of!(Thread, shared) == 0 && offset_of!(LocalMember, shared) == 0);
// With no room for a tag, `None` is an invalid value.
const _: () = assert!(size_of::<Option<ThreadState>>() == size_of::<ThreadState>());

impl<T: Stored> Stored for Cell<T> {
    type As = T::As;
}

impl<T: Stored> Stored for FrozenCell<T> {
    type As = T::As;
}

impl<T: Stored> Stored for OwnerCell<T> {
    type As = T::As;
}

impl<T: Stored> Stored for CachePadded<T> {
    type As = T::As;
    const SIZE: usize = T::SIZE;
}

impl<T: Stored> Stored for &T {
    type As = At<T::As>;
}

impl<T: Stored> Stored for Option<&T> {
    type As = At<T::As>;
}

impl<T: Stored> Stored for AtomicPtr<T> {
    type As = At<T::As>;
}
