//! What the workers take over from the primary thread at a fork.
//!
//! It is written only when it changes, so that a repeated region finds it in every worker's cache.

use super::{Job, LocalMember, Team};
use crate::affinity::Placement;
use crate::cells::FrozenCell;
use crate::icv::{Icvs, ProcBind};
use crate::mode;
use crate::sys::FloatMode;
use crate::task::{RunningTask, TaskRef};
use crate::thread::Thread;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Setup {
    pub icvs: Icvs,
    pub encountering: TaskRef,
    pub float_mode: FloatMode,
    pub bind: ProcBind,
    pub traced: bool,
    pub placement: Placement,
    /// The encountering task's, from which `icvs` follow.
    outer_icvs: Icvs,
}

/// The primary thread writes it between regions, and all members read it during them.
#[derive(Default)]
pub(super) struct SetupCell {
    setup: FrozenCell<Option<Setup>>,
    /// Counts the changes of `setup`.
    version: FrozenCell<u32>,
    /// The words of a job that is too long for a mailbox.
    long_job: FrozenCell<Vec<usize>>,
}

impl Team {
    /// That of the current region.
    #[inline(always)]
    pub(super) fn setup(&self) -> &Setup {
        // SAFETY: the caller is in a region of this team, so `set_up` has written it and will not until that has ended.
        unsafe { self.setup.setup.get_ref().as_ref().unwrap_unchecked() }
    }

    /// Differs between two regions if their setups do.
    #[inline(always)]
    pub(super) fn setup_version(&self) -> u32 {
        self.setup.version.get()
    }

    /// For the thread that is about to start a region of this team.
    #[inline(always)]
    pub(super) fn set_up(&self, thread: &Thread, clause: Option<ProcBind>) {
        let (task, float_mode) = (thread.recorded_task(), FloatMode::current());
        let is_current = self.setup.setup.get_ref().as_ref().is_some_and(|setup| {
            (setup.encountering, setup.float_mode, setup.traced) == (task.share(), float_mode, mode::is_traced())
                && setup.outer_icvs == task.icvs().get()
                && (setup.outer_icvs.proc_bind, setup.placement.place) == (ProcBind::False, None)
        });
        if !is_current || thread.place.get().is_some() || mode::any(mode::THREAD_COUNTS) {
            self.set_up_afresh(thread.member(), task, float_mode, clause);
        }
    }

    #[inline(never)]
    fn set_up_afresh(
        &self,
        outer: &'static LocalMember,
        task: RunningTask,
        float_mode: FloatMode,
        clause: Option<ProcBind>,
    ) {
        let icvs = task.icvs().get();
        let setup = Some(Setup {
            icvs: self.inherit(icvs),
            encountering: task.share(),
            float_mode,
            bind: clause.filter(|_| icvs.proc_bind != ProcBind::False).unwrap_or(icvs.proc_bind),
            traced: mode::is_traced(),
            placement: outer.placement(),
            outer_icvs: icvs,
        });
        // SAFETY: no region of this team is running.
        let old = unsafe { self.setup.setup.get_mut() };
        if *old != setup {
            *old = setup;
            // SAFETY: as above.
            unsafe { self.setup.version.set(self.setup.version.get().wrapping_add(1)) };
        }
    }

    /// Keeps a job's words with the team, and returns a short job that runs them. `words` is room for that one's.
    #[inline(never)]
    pub(super) fn shorten<'a>(&self, job: Job, words: &'a mut [usize; 1]) -> Job<'a> {
        unsafe fn run(thread: &'static Thread, words: &[usize]) {
            // SAFETY: the word is the long job's function, whose own words stay as they are until the region ends.
            unsafe { Job::from_message(words[0], thread.team().setup.long_job.get_ref()).call(thread) }
        }
        // SAFETY: no region of this team is running.
        let kept = unsafe { self.setup.long_job.get_mut() };
        if kept != job.words {
            job.words.clone_into(kept);
        }
        *words = [job.run as usize];
        Job { run, words }
    }
}
