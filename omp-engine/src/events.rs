//! The table through which the constructs reach a tool: which events it wants, and where they go.
//!
//! It lies below the constructs. [`crate::tool`], above them, finds the tool and fills the table in.

#![forbid(unsafe_code)]

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use omp_ompt::runtime::{CTool, Event};
use omp_ompt::{Events, Inquiry, OmptTool, Runtime};

use crate::nesting::NestingLevel;

#[derive(Clone, Copy)]
pub enum Tool {
    /// Apart from other tools, so that an event becomes a direct call of its C callback.
    C(&'static CTool),
    Rust(&'static dyn OmptTool),
}

/// A tool, and the parts of the runtime that serve it.
pub struct Connection {
    pub tool: Tool,
    /// Answers its questions.
    pub runtime: &'static (dyn Runtime + Sync),
    /// Makes the calling thread known to the runtime.
    pub adopt_thread: fn(),
}

pub static CONNECTION: OnceLock<Connection> = OnceLock::new();
static WANTED: AtomicU64 = AtomicU64::new(0);

pub fn set_wanted(events: Events) {
    WANTED.store(events.bits(), Relaxed);
}

/// Whether the tool wants this event. The code for that case is laid out as cold.
#[inline(always)]
pub fn wants(event: Events) -> bool {
    let wanted = WANTED.load(Relaxed) & event.bits() != 0;
    if wanted {
        std::hint::cold_path();
    }
    wanted
}

/// Calls the tool, if it still wants the event. `task_key` is as [`Runtime::task_key`] would give it.
#[inline(always)]
pub fn call<E: Event>(event: &E, task_key: impl FnOnce() -> usize) {
    let Some(connection) = CONNECTION.get().filter(|_| WANTED.load(Relaxed) & E::BIT.bits() != 0) else { return };
    match connection.tool {
        Tool::C(tool) => event.deliver(tool, &Inquiry::with_task_key(connection.runtime, 0)),
        Tool::Rust(tool) => {
            // The task that it is lent must not end while a coroutine has the callback suspended.
            let _level = NestingLevel::enter();
            event.deliver(tool, &Inquiry::with_task_key(connection.runtime, task_key()));
        }
    }
}
