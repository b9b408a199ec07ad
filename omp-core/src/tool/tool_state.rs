//! Which threads are running the tool's code, so that `finalize` can come after all of it.
//!
//! 1. A thread marks itself as inside, and only then checks that its event is still wanted.
//! 2. The finalizer wants no more events, pauses, and then waits until no other thread is marked (Acquire, pairs with
//!    the Release that clears the mark).
//!
//! A fence in step 1 would double the cost of an event. The pause stands in for it: it is thousands of times longer
//! than a processor holds a store back.

use std::cell::Cell;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicPtr, AtomicU8, AtomicU64, Ordering::*, compiler_fence};
use std::time::Duration;

use omp_ompt::Data;
use omp_ompt::runtime::TargetActivity;

use crate::thread::Thread;

const PAUSE: Duration = Duration::from_millis(1);
/// A callback may be waiting for something that the finalizing thread holds, or belong to the parent of a `fork`.
const MOST_PAUSES: u32 = 2000;

// A state of zero means that the thread is not yet listed.
const OUTSIDE: u8 = 1;
const INSIDE: u8 = 2;

/// Each thread that has run the tool's code. Records are never freed, and never leave the list.
static FIRST: AtomicPtr<Thread> = AtomicPtr::new(std::ptr::null_mut());

/// A thread's dealings with the tool.
#[derive(Default)]
pub(crate) struct ToolState {
    state: AtomicU8,
    next: AtomicPtr<Thread>,
    /// How many unique ids it has given out.
    pub(super) ids: AtomicU64,
    /// The target construct that it is carrying out. This and the next field are for the thread itself.
    pub(crate) target: Cell<Option<NonNull<TargetActivity>>>,
    /// The word of the target task of a construct that the compiler made no task for.
    pub(crate) merged_target_task: Data,
}

impl Thread {
    /// Whether the tool's code is on this thread's stack. Regions are then serial, and nothing is reported.
    #[inline(always)]
    pub(crate) fn is_in_tool(&self) -> bool {
        self.tool_state.state.load(Relaxed) == INSIDE
    }

    /// Runs the tool's code, unless that is what has called the runtime.
    #[inline(always)]
    pub(super) fn visit_tool<R>(&'static self, visit: impl FnOnce() -> R) -> Option<R> {
        let state = &self.tool_state.state;
        if state.load(Relaxed) != OUTSIDE {
            self.enlist()?;
        }
        state.store(INSIDE, Relaxed);
        compiler_fence(SeqCst);
        let result = visit();
        state.store(OUTSIDE, Release);
        Some(result)
    }

    #[cold]
    fn enlist(&'static self) -> Option<()> {
        (!self.is_in_tool()).then(|| {
            FIRST.update(Release, Relaxed, |first| {
                self.tool_state.next.store(first, Relaxed);
                std::ptr::from_ref(self).cast_mut()
            });
        })
    }

    /// A callback has ended the program or the tool, whose last events must get through all the same.
    pub(super) fn step_out_of_tool(&self) {
        let _ = self.tool_state.state.compare_exchange(INSIDE, OUTSIDE, Relaxed, Relaxed);
    }
}

/// Waits for the callbacks that are running. No event is wanted any more, and the caller is in none.
pub(super) fn await_callbacks() {
    // SAFETY: a link is null or a thread's record.
    let follow = |link: &AtomicPtr<Thread>| unsafe { link.load(Acquire).as_ref() };
    for _ in 0..MOST_PAUSES {
        std::thread::sleep(PAUSE);
        let mut threads = std::iter::successors(follow(&FIRST), |thread| follow(&thread.tool_state.next));
        if threads.all(|thread| thread.tool_state.state.load(Acquire) != INSIDE) {
            return;
        }
    }
}
