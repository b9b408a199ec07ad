//! Checks the engine's atomic protocols with loom, on the code that ships.
//!
//! `src/sync` is compiled here unchanged, against a [`shim`] made of loom's types. Each model drives one protocol as
//! the engine does. A lost wake-up shows as a deadlock, and a missing ordering as a race on a
//! [`harness::Plain`].
//!
//! Set `LOOM_MAX_PREEMPTIONS` to search deeper.

#[expect(dead_code, reason = "hints and tuning are no part of any protocol")]
#[path = "../../src/sync/mod.rs"]
mod sync;

mod barrier;
mod fork;
mod harness;
mod locks;
mod loops;
mod shim;
mod sleep;
mod tasks;
