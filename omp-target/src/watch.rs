//! The link to the tool, and what one construct or routine tells it.

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use omp_abi::entry::Caller;
use omp_ompt::runtime::{SendToC, TargetActivity, ToolLink, Tracer};
use omp_ompt::*;

use crate::backend::{Queue, time_on_host};
use crate::device::Device;
use crate::host;

static LINK: OnceLock<&'static ToolLink> = OnceLock::new();
/// Set while a tool is attached. The runtime drops what comes too late, so Relaxed is enough.
static IS_WATCHED: AtomicBool = AtomicBool::new(false);

/// Looks for a tool. `on_finalize` runs just before that tool is finalized.
pub fn connect(on_finalize: fn()) {
    // SAFETY: this is the runtime's `ompt_libomp_connect`.
    if let Some(link) = unsafe { ToolLink::connect(host::table().connect, on_finalize) } {
        LINK.get_or_init(|| link);
        IS_WATCHED.store(true, Relaxed);
    }
}

pub fn disconnect() {
    IS_WATCHED.store(false, Relaxed);
}

#[inline]
fn link() -> Option<&'static ToolLink> {
    IS_WATCHED.load(Relaxed).then(|| LINK.get().copied())?
}

/// Sends an event, if there is a tool.
pub fn send(event: &impl SendToC) {
    link().inspect(|link| link.send(event));
}

/// A construct or routine that the tool is watching.
pub struct Watch<'a> {
    device: &'static Device,
    activity: &'a TargetActivity,
    target_task: &'a Data,
    /// What the trace calls the construct.
    id: Cell<u64>,
    codeptr: CodePtr,
}

/// Where a construct or routine comes from.
#[derive(Clone, Copy)]
pub struct Origin {
    caller: Caller,
    /// The words of the task that met it and of its target task, if the current task is not one of those.
    tasks: Option<[&'static Data; 2]>,
}

impl Origin {
    #[inline]
    pub fn here(caller: Caller) -> Self {
        Self { caller, tasks: None }
    }

    /// For another thread, which is done with it before the current task completes.
    pub fn lasting(caller: Caller) -> Self {
        let Some(link) = link() else { return Self::here(Caller { cfa: 0, ..caller }) };
        let return_address = host::entered(caller, None, |codeptr| codeptr.address.unwrap_or(0));
        // SAFETY: a task's record outlives its descendants, so both last until then.
        Self { caller: Caller { return_address, cfa: 0 }, tasks: Some(unsafe { link.tasks() }) }
    }
}

/// Runs a construct, or with `None` a routine. `body` is given a watch if there is a tool.
#[inline]
pub fn observe<R>(
    origin: &Origin,
    device: &'static Device,
    construct: Option<TargetConstruct>,
    body: impl FnOnce(Option<&Watch>) -> R,
) -> R {
    let Some(link) = link() else { return body(None) };
    std::hint::cold_path();
    let activity = &TargetActivity::new(device.number);
    host::entered(origin.caller, construct.and(Some(activity)), |codeptr| {
        // SAFETY: they are used only within this call.
        let [task, target_task] = origin.tasks.unwrap_or_else(|| unsafe { link.tasks() });
        let watch = Watch { device, activity, target_task, id: Cell::new(0), codeptr };
        construct.inspect(|&construct| watch.target(construct, Endpoint::Begin, task));
        let result = body(Some(&watch));
        construct.inspect(|&construct| watch.target(construct, Endpoint::End, task));
        result
    })
}

/// A word as its event left it, or else a number of its own.
fn id_for(word: &Data) -> u64 {
    if word.get() != 0 { word.get() } else { host::unique_id() }
}

impl Watch<'_> {
    fn target(&self, construct: TargetConstruct, endpoint: Endpoint, task: &Data) {
        let (device_num, target, time) = (self.device.number, &self.activity.target, Tracer::now());
        send(&Target::new(construct, endpoint, device_num, task, self.target_task, target, self.codeptr));
        if endpoint == Endpoint::Begin {
            self.id.set(id_for(target));
        }
        self.trace([time; 2], || Traced::Target { construct, endpoint, device_num, task: task.get() });
    }

    pub fn map(&self, items: &[MapItem]) {
        send(&TargetMap::new(&self.activity.target, items, self.codeptr));
        items.iter().for_each(|&item| self.trace([Tracer::now(); 2], || Traced::Map(item)));
    }

    /// `work` may fill in what it finds out.
    pub fn data_op(&self, queue: &dyn Queue, mut op: DataOp, work: &mut dyn FnMut(&mut DataOp)) {
        let TargetActivity { target, operation, .. } = self.activity;
        let event = |endpoint, op| TargetDataOp::new(endpoint, self.target_task, target, operation, op, self.codeptr);
        send(&event(Endpoint::Begin, op));
        let times = match op.kind {
            DataOpKind::TransferToDevice | DataOpKind::TransferFromDevice | DataOpKind::Memset => {
                self.complete(queue, &mut || work(&mut op))
            }
            _ => time_on_host(|| work(&mut op)),
        };
        send(&event(Endpoint::End, op));
        self.trace(times, || Traced::DataOp { operation: id_for(operation), op });
        operation.set(0);
    }

    /// `launch` gives the number of teams that ran.
    pub fn submit(&self, queue: &dyn Queue, requested_teams: u32, launch: &dyn Fn() -> u32) {
        let TargetActivity { target, operation, .. } = self.activity;
        send(&TargetSubmit::new(Endpoint::Begin, target, operation, requested_teams));
        let mut granted_teams = 0;
        let times = self.complete(queue, &mut || granted_teams = launch());
        send(&TargetSubmit::new(Endpoint::End, target, operation, requested_teams));
        self.trace(times, || Traced::Submit { operation: id_for(operation), requested_teams, granted_teams });
        operation.set(0);
    }

    /// Waits for what `work` queues. It gives the device's times if the trace wants them.
    fn complete(&self, queue: &dyn Queue, work: &mut dyn FnMut()) -> [u64; 2] {
        if self.device.tracer.is_recording() {
            return queue.time(work);
        }
        time_on_host(|| {
            work();
            // The construct's own wait reports a failure.
            _ = queue.wait();
        })
    }

    fn trace(&self, [start, end]: [u64; 2], what: impl FnOnce() -> Traced) {
        if self.device.tracer.is_recording() {
            // SAFETY: it only reads this thread's id. glibc has a wrapper only since 2.30.
            let thread = unsafe { libc::syscall(libc::SYS_gettid) } as u64;
            let (target, codeptr) = (self.id.get(), self.codeptr);
            self.device.tracer.record(&TraceRecord { start, end, thread, target, codeptr, what: what() });
        }
    }
}
