//! Checks the engine's atomic protocols with loom, on the code that ships.
//!
//! `src/sync` and `src/policy` are compiled here unchanged, against a [`shim`] made of loom's types. The models call the
//! routines that the engine calls, with doubles for its records. No sleep has a timeout and no waiter spins, so a lost
//! wake-up shows as a deadlock. A missing ordering shows as a race on a [`harness::Plain`].
//!
//! Set `LOOM_MAX_PREEMPTIONS` to search deeper.

#[path = "../../src/policy/mod.rs"]
mod policy;
#[expect(dead_code, reason = "hints, resets and recovery from `fork` are no part of any protocol")]
#[path = "../../src/sync/mod.rs"]
mod sync;

mod barrier;
mod completion;
mod guests;
mod harness;
mod locks;
mod loops;
mod shim;
mod sleep;
mod tasks;
mod team;
