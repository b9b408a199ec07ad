//! Keeps a tool's panics away from the program.

#![forbid(unsafe_code)]

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::table::event_table;
use crate::*;

/// Wraps a Rust tool so that none of its methods unwinds.
///
/// The first panic is reported and detaches the tool: it gets no more events and no `finalize`, since its state may
/// be broken. Callbacks that other threads have already entered run to their end.
pub struct Guarded<T> {
    tool: T,
    /// Set once and never cleared. It guards no data, so Relaxed is enough.
    detached: AtomicBool,
    warn: fn(&str),
}

impl<T> Guarded<T> {
    /// `warn` is given the report, as a sentence for the person running the program.
    pub const fn new(tool: T, warn: fn(&str)) -> Self {
        Self { tool, detached: AtomicBool::new(false), warn }
    }

    /// The tool itself.
    pub fn tool(&self) -> &T {
        &self.tool
    }

    /// Whether the tool has panicked.
    #[inline]
    pub fn is_detached(&self) -> bool {
        self.detached.load(Relaxed)
    }

    /// Gives the default (`false`, no events) if the tool panics now or did before.
    #[inline]
    fn run<R: Default>(&self, method: &str, rt: Option<&Inquiry>, call: impl FnOnce(&T) -> R) -> R {
        if self.is_detached() {
            return R::default();
        }
        catch_unwind(AssertUnwindSafe(|| call(&self.tool))).unwrap_or_else(|payload| {
            self.detach(method, rt, payload);
            R::default()
        })
    }

    #[cold]
    fn detach(&self, method: &str, rt: Option<&Inquiry>, payload: Box<dyn Any + Send>) {
        let first = !self.detached.swap(true, Relaxed);
        if let Some(rt) = rt {
            rt.set_events(Events::empty());
        }
        let report = panic_report(method, payload);
        if first {
            (self.warn)(&report);
        }
    }
}

/// Words a tool's panic for the person running the program.
pub(crate) fn panic_report(place: &str, payload: Box<dyn Any + Send>) -> String {
    let text = payload.downcast_ref::<&str>().copied().or(payload.downcast_ref::<String>().map(String::as_str));
    let cause = text.map(|text| format!(": {text:?}")).unwrap_or_default();
    // The payload is the tool's value, so dropping it can panic too.
    if let Err(second) = catch_unwind(AssertUnwindSafe(|| drop(payload))) {
        std::mem::forget(second);
    }
    format!("The tool panicked in {place}{cause}. It is detached, and the program goes on without it.")
}

macro_rules! guard_events {
    ($($section:ident {$(
        $(#[$doc:meta])* $number:literal $bit:ident $method:ident $name:ident $(<$life:lifetime>)? { $($fields:tt)* }
    )*})*) => {$($(
        fn $method(&self, rt: &Inquiry, e: &$name) {
            self.run(stringify!($method), Some(rt), |tool| tool.$method(rt, e));
        }
    )*)*};
}

impl<T: OmptTool> OmptTool for Guarded<T> {
    fn events(&self) -> Events {
        self.run("events", None, T::events)
    }

    fn initialize(&self, rt: &Inquiry) -> bool {
        self.run("initialize", Some(rt), |tool| tool.initialize(rt))
    }

    fn finalize(&self) {
        self.run("finalize", None, T::finalize);
    }

    event_table!(guard_events);
}
