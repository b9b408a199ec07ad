//! Which threads are running the tool's code, so that `finalize` can come after all of it.
//!
//! 1. A thread marks itself as inside, and only then checks that its event is still wanted.
//! 2. The finalizer wants no more events, pauses, and then waits until no other thread is marked (Acquire, pairs with
//!    the Release that clears the mark).
//!
//! A fence in step 1 would double the cost of an event. The pause stands in for it: it is thousands of times longer
//! than a processor holds a store back.

#![forbid(unsafe_code)]

use std::cell::Cell;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::*, compiler_fence};
use std::time::Duration;

use omp_ompt::Data;
use omp_ompt::runtime::TargetActivity;

use super::registry;

const PAUSE: Duration = Duration::from_millis(1);
/// A callback may be waiting for something that the finalizing thread holds, or belong to the parent of a `fork`.
const MOST_PAUSES: u32 = 2000;

/// What a thread keeps for the tool.
#[derive(Default)]
pub(crate) struct ToolState {
    /// The last unique id that it has given out. A signal handler may ask for one too.
    pub ids: AtomicU64,
    /// The target construct that it is carrying out.
    pub target: Cell<Option<NonNull<TargetActivity>>>,
    /// The word of the target task of a construct that the compiler made no task for.
    pub merged_target_task: Data,
}

/// Whether the tool's code is on a thread's stack. Regions are then serial, and nothing is reported.
#[derive(Default)]
pub(crate) struct InsideTool(AtomicBool);

impl InsideTool {
    #[inline(always)]
    pub fn get(&self) -> bool {
        self.0.load(Relaxed)
    }

    /// Runs the tool's code, unless that is what has called the runtime.
    #[inline(always)]
    pub fn visit<R>(&self, tool_code: impl FnOnce() -> R) -> Option<R> {
        (!self.get()).then(|| {
            self.0.store(true, Relaxed);
            compiler_fence(SeqCst);
            let result = tool_code();
            self.clear();
            result
        })
    }

    #[inline(always)]
    pub fn clear(&self) {
        self.0.store(false, Release);
    }
}

/// Waits for the callbacks that are running. No event is wanted any more, and the caller is in none.
pub(crate) fn await_callbacks() {
    for _ in 0..MOST_PAUSES {
        std::thread::sleep(PAUSE);
        if registry::all().all(|thread| !thread.inside_tool.0.load(Acquire)) {
            return;
        }
    }
}
