//! Worksharing constructs: loops, `sections`, `single` and `masked`.

mod dispatch;
mod doacross;
mod in_order;
mod ordered;
pub mod partition;
mod shared;
pub(crate) mod single;
mod steal;

use std::any::Any;
use std::cell::Cell;
use std::sync::Arc;

pub use dispatch::{Dispatch, Loop, LoopSchedule};
pub use doacross::{Dimension, Doacross};
pub(crate) use in_order::COUNTERS;
use omp_ompt::{Endpoint, WorkKind};
pub use ordered::Ordered;
pub(crate) use ordered::OrderedTurns;
pub use shared::SharedStates;

use crate::mode;
use crate::site::Site;
use crate::thread::{Thread, report};

/// A member's state in its current worksharing construct.
#[derive(Default)]
#[repr(C)]
pub struct Workshare {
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
    pub(crate) fn clear(&self) {
        if self.holds_memory.get() {
            self.free_memory();
        }
    }

    #[cold]
    fn free_memory(&self) {
        self.doacross.clear();
        self.kept.take();
        self.holds_memory.set(false);
    }
}

impl Workshare {
    /// Tells a tool that a worksharing construct begins, with `count` iterations or sections.
    #[inline(always)]
    pub fn begin(thread: &Thread, kind: WorkKind, count: u64, site: Site) {
        if mode::is_traced() {
            Workshare::report_begin(thread, kind, count, site);
        }
    }

    #[inline(never)]
    fn report_begin(thread: &Thread, kind: WorkKind, count: u64, site: Site) {
        let (_entered, member) = (report::enter(thread, site), thread.member());
        Workshare::report_end(thread, None);
        member.workshare.open.set(Some(OpenWork {
            kind,
            count,
            site: report::lasting_site(thread, site),
            phase: member.phase(),
            has_end: false,
        }));
        report::work(thread, kind, Endpoint::Begin, count, site);
    }

    /// Tells a tool that this member's part of the construct has ended, unless it knows.
    #[inline(always)]
    pub fn end(thread: &Thread, site: Site) {
        if mode::is_traced() {
            Workshare::report_end(thread, Some(site));
        }
    }

    /// Ends a construct whose end the compiler does not mark, as gcc's `single`, or that was cancelled.
    #[inline(always)]
    pub(crate) fn close(thread: &Thread) {
        if mode::is_traced() {
            Workshare::report_end(thread, None);
        }
    }

    /// Says that the open construct has barriers inside it, and a call that ends it. gcc's loops and `sections` do.
    #[inline(always)]
    pub fn keep_open(thread: &Thread) {
        if mode::is_traced() {
            thread.member().workshare.open.update(|work| work.map(|work| OpenWork { has_end: true, ..work }));
        }
    }

    /// A barrier ends any construct but those.
    pub(crate) fn close_at_barrier(thread: &Thread) {
        if thread.member().workshare.open.get().is_some_and(|work| !work.has_end || thread.team().is_cancelled()) {
            Workshare::report_end(thread, None);
        }
    }

    /// Ends the open construct, when the program's call at `site` starts the next worksharing construct with something else.
    pub fn close_at(thread: &Thread, site: Site) {
        let _entered = report::enter(thread, site);
        Workshare::close(thread);
    }

    /// A taskgroup begins. What is open must not end inside it, so the caller keeps that for
    /// [`Workshare::resume`].
    #[inline(always)]
    pub(crate) fn suspend(thread: &Thread) -> Option<OpenWork> {
        (mode::is_traced() && !thread.task().is_explicit()).then(|| thread.member().workshare.open.take())?
    }

    /// The taskgroup has ended. So has the construct around it, if there was a barrier meanwhile.
    #[inline(never)]
    pub(crate) fn resume(thread: &Thread, outer: OpenWork) {
        thread.member().workshare.open.set(Some(outer));
        if outer.phase != thread.member().phase() {
            Workshare::report_end(thread, None);
        }
    }

    #[inline(never)]
    fn report_end(thread: &Thread, end: Option<Site>) {
        if let Some(OpenWork { kind, count, site, .. }) = thread.member().workshare.open.take() {
            report::work(thread, kind, Endpoint::End, count, end.unwrap_or(site));
        }
    }
}
