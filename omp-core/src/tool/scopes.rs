//! The frames and paired events that most constructs share.

use omp_ompt::runtime::Event;
use omp_ompt::{CodePtr, Endpoint, FrameOwner, SyncKind, SyncRegion, SyncRegionWait, ThreadState, WorkKind};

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
        // A site with no frame is the runtime's own part of a combined construct, with none of the program's above it.
        let task = self.task();
        task.frame.set_enter(if site.cfa == 0 { task.frame.exit() } else { site.cfa }, FrameOwner::Runtime);
        Entered(Some(self.task()))
    }

    /// Sends an event if the tool wants it, with no call of our own. It is for hot paths that only run under a tool.
    #[inline(always)]
    pub(crate) fn send(&'static self, event: impl Event) {
        self.visit_tool(|| super::call_tool(&event));
    }

    /// What tools are told of `site`. A body that ends by jumping into the runtime stands for its own last call.
    #[inline]
    pub fn codeptr(&self, site: Site) -> CodePtr {
        let jumped = sys::is_in_trampoline(site.return_address);
        CodePtr::new(if jumped { self.task().code.get() } else { site.return_address }, site.location)
    }

    /// A site that can be kept for later events, when its frame is gone and another task may be the current one.
    #[inline(always)]
    pub fn lasting(&self, site: Site) -> Site {
        let return_address = if mode::is_traced() { self.codeptr(site).address } else { None };
        Site { return_address: return_address.unwrap_or(site.return_address), cfa: 0, ..site }
    }

    #[inline(always)]
    pub(crate) fn report_work(&self, kind: WorkKind, endpoint: Endpoint, count: u64, site: Site) {
        emit_at!(self, site, Work(kind, endpoint, &self.team().data, &self.task().data, count));
    }

    #[inline(always)]
    pub(crate) fn report_sync(&self, kind: SyncKind, endpoint: Endpoint, site: Site) {
        emit_at!(self, site, SyncRegion(kind, endpoint, Some(&self.team().data), &self.task().data));
    }

    #[inline(always)]
    pub(crate) fn report_wait(&self, kind: SyncKind, endpoint: Endpoint, site: Site) {
        emit_at!(self, site, SyncRegionWait(kind, endpoint, Some(&self.team().data), &self.task().data));
    }

    /// The thread starts or stops combining the parts of a reduction.
    #[inline(always)]
    pub(crate) fn report_reduction(&self, endpoint: Endpoint, site: Site) {
        if mode::is_traced() {
            self.report_traced_reduction(endpoint, site);
        }
    }

    #[inline(never)]
    fn report_traced_reduction(&self, endpoint: Endpoint, site: Site) {
        self.waiting.set((endpoint == Endpoint::Begin).then_some(ThreadState::WorkReduction));
        emit_at!(self, site, Reduction(SyncKind::Reduction, endpoint, Some(&self.team().data), &self.task().data));
    }

    /// Runs `wait` as a synchronization region that is all waiting.
    #[inline(always)]
    pub(crate) fn synchronize<R>(&'static self, kind: SyncKind, site: Site, wait: impl FnOnce() -> R) -> R {
        if mode::is_traced() { self.synchronize_traced(kind, site, wait) } else { wait() }
    }

    #[inline(never)]
    fn synchronize_traced<R>(&'static self, kind: SyncKind, site: Site, wait: impl FnOnce() -> R) -> R {
        let (_entered, codeptr, task) = (self.enter(site), self.codeptr(site), self.task());
        let region = Some(&self.team().data);
        self.send(SyncRegion::new(kind, Endpoint::Begin, region, &task.data, codeptr));
        self.send(SyncRegionWait::new(kind, Endpoint::Begin, region, &task.data, codeptr));
        let result = wait();
        let region = region.filter(|_| kind != SyncKind::BarrierImplicitParallel);
        self.send(SyncRegionWait::new(kind, Endpoint::End, region, &task.data, codeptr));
        self.send(SyncRegion::new(kind, Endpoint::End, region, &task.data, codeptr));
        result
    }
}
