//! Worksharing constructs: loops, `sections`, `single` and `masked`.

mod dispatch;
mod doacross;
mod in_order;
mod ordered;
pub mod partition;
mod shared;
mod single;
mod steal;

use std::any::Any;
use std::cell::Cell;
use std::sync::Arc;

pub use dispatch::{Loop, LoopSchedule};
pub use doacross::Dimension;
pub(crate) use in_order::COUNTERS;
use omp_ompt::{Endpoint, WorkKind};
pub(crate) use ordered::OrderedTurns;
pub(crate) use shared::SharedStates;

use crate::mode;
use crate::site::Site;
use crate::thread::Thread;

/// A member's state in its current worksharing construct.
#[derive(Default)]
#[repr(C)]
pub(crate) struct Workshare {
    dispatch: dispatch::Dispatch,
    ordered: ordered::Ordered,
    doacross: doacross::Doacross,
    /// The construct that a tool has yet to hear the end of.
    open: Cell<Option<OpenWork>>,
    kept: Cell<Option<Arc<dyn Any + Send + Sync>>>,
    /// Whether `doacross` or `kept` may hold memory.
    holds_memory: Cell<bool>,
}

/// A worksharing construct whose beginning has been reported.
#[derive(Clone, Copy)]
pub(crate) struct OpenWork {
    kind: WorkKind,
    count: u64,
    site: Site,
    /// The member's phase at the time.
    phase: u64,
    /// Whether a later call of the program's is sure to end it, even after a barrier.
    has_end: bool,
}

impl Workshare {
    /// The region ends.
    #[inline(always)]
    pub fn clear(&self) {
        if self.holds_memory.get() {
            self.free_memory();
        }
    }

    #[cold]
    fn free_memory(&self) {
        self.doacross.end();
        self.kept.take();
        self.holds_memory.set(false);
    }
}

impl Thread {
    /// Tells a tool that a worksharing construct begins, with `count` iterations or sections.
    #[inline(always)]
    pub fn begin_work(&self, kind: WorkKind, count: u64, site: Site) {
        if mode::is_traced() {
            self.open_work(kind, count, site);
        }
    }

    #[inline(never)]
    fn open_work(&self, kind: WorkKind, count: u64, site: Site) {
        let (_entered, member) = (self.enter(site), self.member());
        self.close_work(None);
        member.workshare.open.set(Some(OpenWork {
            kind,
            count,
            site: self.lasting(site),
            phase: member.phase(),
            has_end: false,
        }));
        self.report_work(kind, Endpoint::Begin, count, site);
    }

    /// Tells a tool that this member's part of the construct has ended, unless it knows.
    #[inline(always)]
    pub fn end_work(&self, site: Site) {
        if mode::is_traced() {
            self.close_work(Some(site));
        }
    }

    /// Ends a construct whose end the compiler does not mark, as gcc's `single`, or that was cancelled.
    #[inline(always)]
    pub(crate) fn close_open_work(&self) {
        if mode::is_traced() {
            self.close_work(None);
        }
    }

    /// Says that the open construct has barriers inside it, and a call that ends it. gcc's loops and `sections` do.
    #[inline(always)]
    pub fn keep_work_open(&self) {
        if mode::is_traced() {
            self.member().workshare.open.update(|work| work.map(|work| OpenWork { has_end: true, ..work }));
        }
    }

    /// A barrier ends any construct but those.
    pub(crate) fn close_work_at_barrier(&self) {
        if self.member().workshare.open.get().is_some_and(|work| !work.has_end || self.team().is_cancelled()) {
            self.close_work(None);
        }
    }

    /// The same, when the program's call at `site` starts the next worksharing construct with something else.
    pub fn close_open_work_at(&self, site: Site) {
        let _entered = self.enter(site);
        self.close_open_work();
    }

    /// A taskgroup begins. What is open must not end inside it, so the caller keeps that for
    /// [`Self::resume_work`].
    #[inline(always)]
    pub(crate) fn suspend_work(&self) -> Option<OpenWork> {
        (mode::is_traced() && !self.task().is_explicit()).then(|| self.member().workshare.open.take())?
    }

    /// The taskgroup has ended. So has the construct around it, if there was a barrier meanwhile.
    #[inline(never)]
    pub(crate) fn resume_work(&self, outer: OpenWork) {
        self.member().workshare.open.set(Some(outer));
        if outer.phase != self.member().phase() {
            self.close_work(None);
        }
    }

    #[inline(never)]
    fn close_work(&self, end: Option<Site>) {
        if let Some(OpenWork { kind, count, site, .. }) = self.member().workshare.open.take() {
            self.report_work(kind, Endpoint::End, count, end.unwrap_or(site));
        }
    }
}
