//! Turns events into the scopes that a thread opens and closes.
//!
//! The data word of a region holds its [`Key`], for the threads that run it, and that of a target construct its address.
//! That of an explicit task holds a [`Task`], and that of an implicit task its thread's [`Part`].
#![forbid(unsafe_code)]

use omp_ompt::*;

use crate::path::Task;
use crate::process::Process;
#[cfg(doc)]
use crate::record::Key;
use crate::record::{Kind, Pauses, Role};
use crate::recorder::Part;
use crate::{recorder, sys};

/// The tool's own command: start new records in the folder that the argument names.
const BEGIN: ControlCommand = ControlCommand(64);

// An implicit task's word has its team's size above these bits. The lowest is for explicit tasks.
const IS_OPEN: u64 = 2;
const IS_LEAGUE: u64 = 4;
const FLAG_BITS: u32 = 3;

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
        let tasks = Events::TASK_CREATE | Events::TASK_SCHEDULE | Events::DEPENDENCES;
        let others = Events::THREAD | Events::SYNC_REGION_WAIT | Events::DISPATCH | Events::CONTROL_TOOL;
        regions | tasks | locks | devices | others
    }

    fn initialize(&self, rt: &Inquiry) -> bool {
        Process::initialize(rt)
    }

    fn finalize(&self) {
        Process::current().inspect(|process| process.finish());
    }

    fn control_tool(&self, rt: &Inquiry, e: &ControlTool) {
        let command = |change| Process::start(rt).inspect(|process| process.command(change)).is_some();
        let is_done = match e.command {
            ControlCommand::START => command(Pauses::resume),
            ControlCommand::PAUSE => command(Pauses::pause),
            // The records are always in their files.
            ControlCommand::FLUSH => true,
            ControlCommand::END => {
                Process::end();
                true
            }
            BEGIN => sys::path_at(e.arg).is_some_and(|folder| Process::begin(folder, rt)),
            _ => false,
        };
        e.reply.set(if is_done { ControlReply::SUCCESS } else { ControlReply::IGNORED });
    }

    fn thread_begin(&self, rt: &Inquiry, e: &ThreadBegin) {
        recorder::IS_WORKER.set(e.kind == ThreadKind::Worker);
        recorder::with(rt, |_| {});
    }

    fn thread_end(&self, _: &Inquiry, _: &ThreadEnd) {
        recorder::retire();
    }

    fn parallel_begin(&self, rt: &Inquiry, e: &ParallelBegin) {
        e.region.set(0);
        // The region that tools are shown inside each team of a league is none of the program's, and has no address.
        if let Some(address) = e.codeptr.address {
            // This may be the first event within an outer region, and is the last at which that is the innermost.
            recorder::with(rt, |thread| {
                thread.starts_open_team = e.flags.contains(ParallelFlags::OPEN);
                e.region.set(thread.key_with_caller(address as u64).0);
            });
        }
    }

    fn implicit_task(&self, rt: &Inquiry, e: &ImplicitTask) {
        if let (Endpoint::Begin, Some(region)) = (e.endpoint, e.region) {
            let kind = if e.flags.contains(TaskFlags::INITIAL) { Kind::Teams } else { Kind::Parallel };
            e.task.set(0);
            // An initial task that no construct made is the serial part of the program. A worker does not wait to
            // read the region's word.
            if (kind == Kind::Parallel && e.index > 0) || region.get() != 0 {
                recorder::with(rt, |thread| {
                    let is_open = std::mem::take(&mut thread.starts_open_team);
                    let flags = if is_open { IS_OPEN } else { 0 } | if kind == Kind::Teams { IS_LEAGUE } else { 0 };
                    e.task.set((e.team_size as u64) << FLAG_BITS | flags);
                    thread.begin_region(region, Part { kind, number: e.index, team_size: e.team_size, is_open });
                });
            }
        } else if let word @ 1.. = e.task.get() {
            let kind = if word & IS_LEAGUE != 0 { Kind::Teams } else { Kind::Parallel };
            let part =
                Part { kind, number: e.index, team_size: (word >> FLAG_BITS) as usize, is_open: word & IS_OPEN != 0 };
            recorder::with(rt, |thread| thread.end_region(part));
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
            // A taskloop has no row, since its tasks have its address.
            WorkKind::Taskloop => {
                return recorder::with(rt, |thread| thread.mark_taskloop(e.endpoint, e.count));
            }
            WorkKind::Scope => return,
        };
        recorder::with(rt, |thread| {
            if e.endpoint != Endpoint::End {
                thread.begin_worksharing(address(e.codeptr), kind, e.count);
            }
            if e.endpoint != Endpoint::Begin {
                thread.end_worksharing();
            }
            if e.kind == WorkKind::SingleExecutor && e.endpoint != Endpoint::BeginEnd {
                thread.set_alone(e.endpoint == Endpoint::Begin);
            }
        });
    }

    fn dispatch(&self, rt: &Inquiry, e: &Dispatch) {
        match e.item {
            WorkItem::LoopChunk(chunk) => recorder::with(rt, |thread| thread.begin_chunk(chunk.iterations)),
            WorkItem::Section(_) => recorder::with(rt, |thread| thread.begin_piece()),
            _ => {}
        }
    }

    fn masked(&self, rt: &Inquiry, e: &Masked) {
        scope(rt, e.endpoint, Role::Construct, e.codeptr, Kind::Masked, 0);
        recorder::with(rt, |thread| thread.set_alone(e.endpoint == Endpoint::Begin));
    }

    fn sync_region_wait(&self, rt: &Inquiry, e: &SyncRegionWait) {
        let ends_region = matches!(e.kind, SyncKind::BarrierImplicitParallel | SyncKind::BarrierTeams);
        match (e.kind, e.endpoint) {
            (SyncKind::Taskwait | SyncKind::Taskgroup, Endpoint::End) => {
                recorder::with(rt, |thread| thread.end_wait_for_tasks(e.kind == SyncKind::Taskgroup));
            }
            (SyncKind::Taskwait, _) => scope(rt, e.endpoint, Role::Wait, e.codeptr, Kind::Taskwait, 0),
            (SyncKind::Taskgroup, _) => scope(rt, e.endpoint, Role::Wait, e.codeptr, Kind::Taskgroup, 0),
            (kind, Endpoint::Begin) => recorder::with(rt, |thread| {
                thread.begin_barrier(address(e.codeptr), kind == SyncKind::BarrierImplicitWorkshare, ends_region);
            }),
            (_, Endpoint::End) if !ends_region => recorder::with(rt, |thread| thread.end_barrier()),
            // The implicit task ends next, and one reading of the clock closes both.
            _ => {}
        }
    }

    fn task_create(&self, rt: &Inquiry, e: &TaskCreate) {
        e.task.set(0);
        let is_undeferred = e.flags.contains(TaskFlags::UNDEFERRED);
        recorder::with(rt, |thread| thread.create_task(address(e.codeptr), is_undeferred).attach(e.task));
        if e.flags.contains(TaskFlags::TASKWAIT) {
            scope(rt, Endpoint::Begin, Role::Wait, e.codeptr, Kind::Taskwait, 0);
        }
    }

    fn dependences(&self, rt: &Inquiry, e: &Dependences) {
        // Those of a doacross loop are its iterations', and not the task's.
        let has = |kind| e.dependences.iter().any(|it| it.kind == kind);
        if has(DependenceKind::Sink) {
            recorder::with(rt, |thread| thread.pass_sink());
        } else if let Some(task) = Task::of(e.task).filter(|_| !has(DependenceKind::Source)) {
            recorder::with(rt, |thread| thread.add_dependences(&task, e.dependences));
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
                recorder::with(rt, |thread| thread.begin_task(Task::of(next).unwrap_or_default()));
            }
            (Complete | Cancel | Detach, _) => {
                Task::detach(e.prior);
                recorder::with(rt, |thread| thread.end_task());
            }
            (TaskwaitComplete, _) => {
                recorder::with(rt, |thread| thread.end_wait_for_dependences(Task::of(e.prior)));
                Task::detach(e.prior);
            }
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
