//! The parts of `num_threads` that few programs use: sizes for inner levels, and the `strict` modifier.

#![forbid(unsafe_code)]

use std::cell::RefCell;

use omp_ompt::Severity;

use super::{Team, error};
use crate::icv::MAX_THREADS;
use crate::mode;
use crate::site::Site;
use crate::sync::spin_lock::SpinLock;
use crate::thread::Thread;

/// What a `num_threads` clause says besides the size of its own team.
#[derive(Default)]
pub struct ThreadCounts {
    /// The sizes for regions further in. If there are any, they replace those of `OMP_NUM_THREADS`.
    pub inner: Vec<u32>,
    /// With `strict`: the size, what to do if the team is smaller, and the `message` clause.
    pub strict: Option<(u32, Severity, String)>,
}

thread_local! {
    static NEXT: RefCell<ThreadCounts> = RefCell::default();
}

/// The sizes that a clause has left for the regions inside a team's; `None` if `OMP_NUM_THREADS` still rules.
#[derive(Default)]
pub(super) struct InnerSizes(SpinLock<Option<Vec<u32>>>);

impl ThreadCounts {
    /// Applies to the next region that this thread starts.
    pub fn push(self) {
        mode::set(mode::THREAD_COUNTS, true);
        NEXT.set(self);
    }

    /// A false `if` clause asks for one thread, whatever `num_threads` insists on.
    #[inline]
    pub fn waive_strict_size() {
        if mode::any(mode::THREAD_COUNTS) {
            NEXT.with_borrow_mut(|counts| counts.strict = None);
        }
    }
}

impl Team {
    /// The region is starting, with its size settled. Returns `nthreads-var` for its tasks, if a clause decides it.
    #[cold]
    pub(super) fn apply_thread_counts(&self, inherited: u32) -> Option<u32> {
        let ThreadCounts { inner, strict } = NEXT.try_with(RefCell::take).unwrap_or_default();
        let outer = self.parent?;
        if let Some((requested, severity, message)) = strict
            && self.size() < requested
        {
            let cause = format!("num_threads(strict: {requested}) got a team of {}. {message}", self.size());
            error::raise(Thread::known()?, severity, &message, cause.trim_end(), Site::default());
        }
        let mut sizes =
            if inner.is_empty() { outer.team.inner_sizes.0.with(|sizes| sizes.clone()) } else { Some(inner) };
        let next = sizes.as_mut().map(|sizes| if sizes.is_empty() { inherited } else { sizes.remove(0) });
        self.inner_sizes.0.with(|own| *own = sizes);
        next.map(|size| size.clamp(1, MAX_THREADS))
    }
}
