//! The frames and paired events that most constructs share.

use omp_ompt::{CodePtr, Endpoint, FrameOwner, SyncKind, WorkKind};

use crate::site::Site;
use crate::task::TaskPtr;
use crate::thread::Thread;
use crate::{mode, sys};

/// Clears a task's enter frame when the runtime returns to it.
pub(crate) struct Entered(Option<TaskPtr>);

impl Drop for Entered {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(task) = self.0 {
            task.frame.clear_enter();
        }
    }
}

impl Thread {
    /// Notes that the current task has called the runtime, unless an outer call has.
    #[inline(always)]
    pub(crate) fn enter(&self, site: Site) -> Entered {
        if !mode::is_traced() || self.task().frame.enter() != 0 {
            return Entered(None);
        }
        self.task().frame.set_enter(site.cfa, FrameOwner::Runtime);
        Entered(Some(self.task()))
    }

    /// What tools are told of `site`. A body that ends by jumping into the runtime stands for its own last call.
    #[inline]
    pub(crate) fn codeptr(&self, site: Site) -> CodePtr {
        let jumped = sys::is_in_trampoline(site.return_address);
        CodePtr::new(if jumped { self.task().code.get() } else { site.return_address }, site.location)
    }

    #[inline(always)]
    pub(crate) fn report_work(&self, kind: WorkKind, endpoint: Endpoint, count: u64, site: Site) {
        emit!(Work(kind, endpoint, &self.team().data, &self.task().data, count, self.codeptr(site)));
    }

    #[inline(always)]
    pub(crate) fn report_sync(&self, kind: SyncKind, endpoint: Endpoint, site: Site) {
        emit!(SyncRegion(kind, endpoint, self.region_of(kind, endpoint), &self.task().data, self.codeptr(site)));
    }

    #[inline(always)]
    pub(crate) fn report_wait(&self, kind: SyncKind, endpoint: Endpoint, site: Site) {
        emit!(SyncRegionWait(kind, endpoint, self.region_of(kind, endpoint), &self.task().data, self.codeptr(site)));
    }

    fn region_of(&self, kind: SyncKind, endpoint: Endpoint) -> Option<&omp_ompt::Data> {
        ((kind, endpoint) != (SyncKind::BarrierImplicitParallel, Endpoint::End)).then_some(&self.team().data)
    }

    /// Runs `wait` as a synchronization region that is all waiting.
    #[inline(always)]
    pub(crate) fn synchronize<R>(&self, kind: SyncKind, site: Site, wait: impl FnOnce() -> R) -> R {
        let traced = mode::is_traced();
        let entered = traced.then(|| self.begin_synchronizing(kind, site));
        let result = wait();
        if let Some(entered) = entered {
            self.end_synchronizing(kind, site, entered);
        }
        result
    }

    #[inline(never)]
    fn begin_synchronizing(&self, kind: SyncKind, site: Site) -> Entered {
        let entered = self.enter(site);
        self.report_sync(kind, Endpoint::Begin, site);
        self.report_wait(kind, Endpoint::Begin, site);
        entered
    }

    #[inline(never)]
    fn end_synchronizing(&self, kind: SyncKind, site: Site, _entered: Entered) {
        self.report_wait(kind, Endpoint::End, site);
        self.report_sync(kind, Endpoint::End, site);
    }
}
