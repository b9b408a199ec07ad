//! What each kind of handle stands for, and how to tell that it has ended. The runtime uses its records again and
//! again, so an address alone would come to mean another thread, region or task.
#![forbid(unsafe_code)]

use std::ffi::c_int;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use omp_layout::{At, ENDED, STAMPED, Task, Thread};

use super::debugger::{Context, Debugger, Remote};
use super::handles::Handle;
use super::{Out, answer};
use crate::{Error, Region, Result};

pub type Target = crate::Target<Remote>;

/// An open address space.
#[derive(Clone, Copy)]
pub struct Space {
    pub target: Target,
    /// A later one may get the same handle.
    serial: u64,
}

impl Space {
    pub fn open(context: Context) -> Result<Handle> {
        static LAST: AtomicU64 = AtomicU64::new(0);
        let target = Target::new(Remote(context), Debugger::get()?.look_up(context, omp_layout::SYMBOL)?)?;
        Handle::new(Self { target, serial: LAST.fetch_add(1, Relaxed) })
    }
}

/// A thread, region or task.
pub trait Subject: Copy + 'static {
    /// What tells it from the earlier and later users of its record.
    type Mark: Copy + Ord;

    fn address(self) -> u64;
    fn mark(self, target: &Target) -> Result<Self::Mark>;
    fn has_ended(self, mark: Self::Mark, target: &Target) -> Result<bool>;
}

impl Subject for At<Thread> {
    type Mark = u64;

    fn address(self) -> u64 {
        self.0
    }

    fn mark(self, target: &Target) -> Result<u64> {
        target.get(self, target.layout.thread.generation)
    }

    fn has_ended(self, mark: u64, target: &Target) -> Result<bool> {
        Ok(self.mark(target)? != mark)
    }
}

impl Subject for Region {
    type Mark = u64;

    fn address(self) -> u64 {
        self.team.0
    }

    fn mark(self, _: &Target) -> Result<u64> {
        Ok(self.number)
    }

    fn has_ended(self, _: u64, target: &Target) -> Result<bool> {
        Ok(!target.is_running(self)?)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct TaskMark {
    team: u64,
    region: u64,
    /// For an explicit task: its parent, which is all that can tell without `OMP_DEBUG`.
    parent: u64,
    /// For an explicit task under `OMP_DEBUG`.
    stamp: Option<u64>,
}

impl Subject for At<Task> {
    type Mark = TaskMark;

    fn address(self) -> u64 {
        self.0
    }

    fn mark(self, target: &Target) -> Result<TaskMark> {
        let fields = &target.layout.task;
        let region = target.region_of(target.get(self, fields.member)?)?;
        let mut mark = TaskMark { team: region.team.0, region: region.number, parent: 0, stamp: None };
        if target.is_explicit(self)? {
            mark.parent = target.get(self, fields.parent)?.0;
            mark.stamp = Some(target.get(self, fields.stamp)? & !ENDED).filter(|stamp| stamp & STAMPED != 0);
        }
        Ok(mark)
    }

    fn has_ended(self, mark: TaskMark, target: &Target) -> Result<bool> {
        // While its region runs, the record is at least still mapped, unless it was a very large one.
        if !target.is_running(Region { team: mark.team.into(), number: mark.region })? {
            return Ok(true);
        }
        let now = self.mark(target)?;
        // It has no stamp until its body starts.
        if (TaskMark { stamp: mark.stamp.and(now.stamp), ..now }) != mark {
            return Ok(true);
        }
        let layout = &target.layout;
        if now.stamp.is_none() || target.get(self, layout.task.stamp)? & ENDED == 0 || target.has_retired(self)? {
            return Ok(false);
        }
        let thread = target.get(target.get(self, layout.task.member)?, layout.member.thread)?;
        Ok(target.get(thread, layout.thread.task)? != self)
    }
}

/// What a handle holds.
#[derive(Clone, Copy)]
struct Held<S: Subject> {
    space: (Handle, u64),
    subject: S,
    mark: S::Mark,
}

/// An address space that is still open, reached through its own handle or one of a subject in it.
pub struct Opened {
    pub target: Target,
    space: (Handle, u64),
}

impl Opened {
    pub fn space(handle: Handle) -> Result<Self> {
        let Space { target, serial } = handle.get()?;
        Ok(Self { target, space: (handle, serial) })
    }

    /// Fails if the subject has ended.
    pub fn subject<S: Subject>(handle: Handle) -> Result<(Self, S)> {
        let Held { space, subject, mark } = handle.get::<Held<S>>()?;
        let opened = Self::space(space.0)?;
        if opened.space != space || subject.has_ended(mark, &opened.target)? {
            return Err(Error::StaleHandle);
        }
        Ok((opened, subject))
    }

    pub fn new_handle<S: Subject>(&self, subject: S) -> Result<Handle> {
        Handle::new(Held { space: self.space, subject, mark: subject.mark(&self.target)? })
    }
}

/// Stores a new handle for what `step` finds from the subject of `handle`.
pub fn follow<S: Subject, T: Subject>(
    handle: Handle,
    out: Out<Handle>,
    step: impl FnOnce(&Target, S) -> Result<T>,
) -> Result<()> {
    let (opened, subject) = Opened::subject(handle)?;
    answer(out, || opened.new_handle(step(&opened.target, subject)?))
}

/// Orders handles, whether or not their subjects have ended.
pub fn compare<S: Subject>(first: Handle, second: Handle, order: Out<c_int>) -> Result<()> {
    let key = |handle: Handle| handle.get().map(|held: Held<S>| (held.space.1, held.subject.address(), held.mark));
    let (first, second) = (key(first)?, key(second)?);
    answer(order, || Ok(first.cmp(&second) as c_int))
}

pub fn release<S: Subject>(handle: Handle) -> Result<()> {
    handle.release::<Held<S>>()
}
