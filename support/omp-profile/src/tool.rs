//! Turns events into the scopes that a thread opens and closes.
//!
//! The data word of a region or an explicit task holds the address that created it, for the threads that run it.
//! So does that of a target construct. That of an implicit task holds the size of its team.
#![forbid(unsafe_code)]

use omp_ompt::*;

use crate::process::Process;
use crate::record::{Kind, Role};
use crate::{recorder, sys};

/// In an explicit task's word: it is undeferred. In that of a primary thread's implicit task: its team is open.
const MARK: u64 = 1 << 63;

/// The tool. Its state is with the process and its threads.
pub struct Profiler;

#[inline]
fn address(codeptr: CodePtr) -> u64 {
    codeptr.address.unwrap_or(0) as u64
}

impl OmptTool for Profiler {
    fn events(&self) -> Events {
        let regions = Events::PARALLEL_BEGIN | Events::IMPLICIT_TASK | Events::WORK | Events::MASKED;
        let locks = Events::MUTEX_ACQUIRE | Events::MUTEX_ACQUIRED | Events::MUTEX_RELEASED | Events::NEST_LOCK;
        let devices = Events::TARGET | Events::TARGET_DATA_OP | Events::TARGET_SUBMIT;
        Events::THREAD | Events::TASK | Events::SYNC_REGION_WAIT | regions | locks | devices
    }

    fn initialize(&self, rt: &Inquiry) -> bool {
        Process::start(rt.num_procs()).is_some()
    }

    fn finalize(&self) {
        if let Some(process) = Process::current() {
            process.record().end = sys::now();
        }
    }

    fn thread_begin(&self, rt: &Inquiry, e: &ThreadBegin) {
        recorder::with(rt, |thread| thread.is_worker = e.kind == ThreadKind::Worker);
    }

    fn thread_end(&self, _: &Inquiry, _: &ThreadEnd) {
        recorder::retire();
    }

    fn parallel_begin(&self, rt: &Inquiry, e: &ParallelBegin) {
        // This may be the first event within an outer region, and is the last at which that is the innermost.
        recorder::with(rt, |thread| thread.starts_open_team = e.flags.contains(ParallelFlags::OPEN));
        e.region.set(address(e.codeptr));
    }

    fn implicit_task(&self, rt: &Inquiry, e: &ImplicitTask) {
        if let (Endpoint::Begin, Some(region)) = (e.endpoint, e.region) {
            let kind = if e.flags.contains(TaskFlags::INITIAL) { Kind::Teams } else { Kind::Parallel };
            // An initial task that no construct made is the serial part of the program.
            if kind == Kind::Parallel || region.get() != 0 {
                recorder::with(rt, |thread| {
                    let mark = if std::mem::take(&mut thread.starts_open_team) { MARK } else { 0 };
                    e.task.set(e.team_size as u64 | mark);
                    thread.begin_region(region, kind, e.index, e.team_size);
                });
            }
        } else if e.task.get() != 0 {
            let (team_size, is_open) = ((e.task.get() & !MARK) as usize, e.task.get() & MARK != 0);
            recorder::with(rt, |thread| thread.end_region(e.index, team_size, is_open));
        }
    }

    fn work(&self, rt: &Inquiry, e: &Work) {
        let kind = match e.kind {
            WorkKind::LoopStatic => Kind::StaticLoop,
            WorkKind::LoopDynamic => Kind::DynamicLoop,
            WorkKind::LoopGuided => Kind::GuidedLoop,
            WorkKind::LoopOther => Kind::BalancedLoop,
            WorkKind::Loop | WorkKind::Distribute | WorkKind::Workshare => Kind::Loop,
            WorkKind::Sections => Kind::Sections,
            WorkKind::SingleExecutor | WorkKind::SingleOther => Kind::Single,
            // The tasks of a taskloop have its address, and a scope shares nothing out.
            WorkKind::Taskloop | WorkKind::Scope => return,
        };
        recorder::with(rt, |thread| {
            if e.endpoint != Endpoint::End {
                thread.begin_worksharing(address(e.codeptr), kind, e.count);
            }
            if e.endpoint != Endpoint::Begin {
                thread.end_worksharing();
            }
        });
    }

    fn masked(&self, rt: &Inquiry, e: &Masked) {
        scope(rt, e.endpoint, Role::Construct, e.codeptr, Kind::Masked, 0);
    }

    fn sync_region_wait(&self, rt: &Inquiry, e: &SyncRegionWait) {
        let ends_region = matches!(e.kind, SyncKind::BarrierImplicitParallel | SyncKind::BarrierTeams);
        match (e.kind, e.endpoint) {
            (SyncKind::Taskwait, _) => scope(rt, e.endpoint, Role::Wait, e.codeptr, Kind::Taskwait, 0),
            (SyncKind::Taskgroup, _) => scope(rt, e.endpoint, Role::Wait, e.codeptr, Kind::Taskgroup, 0),
            (kind, Endpoint::Begin) => recorder::with(rt, |thread| {
                thread.begin_barrier(address(e.codeptr), kind == SyncKind::BarrierImplicitWorkshare, ends_region);
            }),
            (_, Endpoint::End) if !ends_region => recorder::with(rt, |thread| thread.end(Role::Wait)),
            // The implicit task ends next, and one reading of the clock closes both.
            _ => {}
        }
    }

    fn task_create(&self, rt: &Inquiry, e: &TaskCreate) {
        e.task.set(address(e.codeptr) | if e.flags.contains(TaskFlags::UNDEFERRED) { MARK } else { 0 });
        if e.flags.contains(TaskFlags::TASKWAIT) {
            scope(rt, Endpoint::Begin, Role::Wait, e.codeptr, Kind::Taskwait, 0);
        }
    }

    fn task_schedule(&self, rt: &Inquiry, e: &TaskSchedule) {
        use TaskStatus::*;
        match (e.status, e.next) {
            // An untied task goes back into the queue, and the one under it resumes.
            (Yield, Some(next)) if rt.task_info(1).is_some_and(|task| std::ptr::eq(task.data, next)) => {
                recorder::with(rt, |thread| thread.end_task());
            }
            (Switch | Yield, Some(next)) => {
                recorder::with(rt, |thread| thread.begin_task(next.get() & !MARK, next.get() & MARK != 0));
            }
            (Complete | Cancel | Detach, _) => recorder::with(rt, |thread| thread.end_task()),
            (TaskwaitComplete, _) => recorder::with(rt, |thread| thread.end(Role::Wait)),
            _ => {}
        }
    }

    fn mutex_acquire(&self, rt: &Inquiry, e: &MutexAcquire) {
        if !is_test(e.kind) {
            scope(rt, Endpoint::Begin, Role::LockWait, e.codeptr, kind_of_mutex(e.kind), 0);
        }
    }

    fn mutex_acquired(&self, rt: &Inquiry, e: &MutexAcquired) {
        // No event says that a test has failed, so only those that succeed are counted.
        if is_test(e.kind) {
            scope(rt, Endpoint::Begin, Role::LockWait, e.codeptr, Kind::Lock, 0);
        }
        recorder::with(rt, |thread| thread.acquire(e.wait_id));
    }

    fn mutex_released(&self, rt: &Inquiry, e: &MutexReleased) {
        recorder::with(rt, |thread| thread.release(e.wait_id));
    }

    fn nest_lock(&self, rt: &Inquiry, e: &NestLock) {
        if e.endpoint == Endpoint::Begin {
            recorder::with(rt, |thread| thread.end(Role::LockWait));
        }
    }

    fn target(&self, rt: &Inquiry, e: &Target) {
        // The other constructs only copy, and their copies have their address.
        if e.construct.kind == TargetKind::Target {
            e.target.set(address(e.codeptr));
            scope(rt, e.endpoint, Role::Device, e.codeptr, Kind::Target, 0);
        }
    }

    fn target_submit(&self, rt: &Inquiry, e: &TargetSubmit) {
        scope(rt, e.endpoint, Role::Device, CodePtr::new(e.target.get() as usize, None), Kind::Kernel, 0);
    }

    fn target_data_op(&self, rt: &Inquiry, e: &TargetDataOp) {
        let is_to_host = || usize::try_from(e.op.destination.device).is_ok_and(|num| num >= rt.num_devices());
        let kind = match e.op.kind {
            DataOpKind::TransferFromDevice => Kind::FromDevice,
            DataOpKind::Transfer if is_to_host() => Kind::FromDevice,
            DataOpKind::TransferToDevice | DataOpKind::Transfer => Kind::ToDevice,
            _ => return,
        };
        scope(rt, e.endpoint, Role::Device, e.codeptr, kind, e.op.bytes as u64);
    }
}

/// One or both ends of something that a thread does on its own.
#[inline]
fn scope(rt: &Inquiry, endpoint: Endpoint, role: Role, codeptr: CodePtr, kind: Kind, amount: u64) {
    recorder::with(rt, |thread| {
        if endpoint != Endpoint::End {
            thread.begin(role, address(codeptr), kind, amount);
        }
        if endpoint != Endpoint::Begin {
            thread.end(role);
        }
    });
}

fn is_test(kind: MutexKind) -> bool {
    matches!(kind, MutexKind::TestLock | MutexKind::TestNestLock)
}

fn kind_of_mutex(kind: MutexKind) -> Kind {
    match kind {
        MutexKind::Critical => Kind::Critical,
        MutexKind::Ordered => Kind::Ordered,
        MutexKind::Atomic => Kind::Atomic,
        _ => Kind::Lock,
    }
}
