//! What the members of a team are given to run.

use crate::thread::Thread;

/// What each member of a team runs. It is copied to each worker, and up to five words arrive with the signal itself.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    /// It must not unwind.
    pub run: unsafe fn(&'static Thread, &[usize]),
    /// Its arguments.
    pub words: &'a [usize],
}

impl<'a> Job<'a> {
    /// # Safety
    /// `run` is the address of a job's function.
    #[inline(always)]
    pub(crate) unsafe fn from_message(run: usize, words: &'a [usize]) -> Self {
        // SAFETY: the caller's promise.
        Self { run: unsafe { std::mem::transmute::<usize, unsafe fn(&'static Thread, &[usize])>(run) }, words }
    }

    /// # Safety
    /// As for [`fork::run`](super::fork::run).
    #[inline(always)]
    pub(super) unsafe fn call(self, thread: &'static Thread) {
        // SAFETY: the caller's promise.
        unsafe { (self.run)(thread, self.words) }
    }
}
