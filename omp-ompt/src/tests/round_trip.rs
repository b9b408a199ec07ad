//! A Rust tool, exported to C and hosted as a C tool, sees what it would have seen directly.

use std::cell::Cell;
use std::fmt::Debug;
use std::ptr::NonNull;
use std::sync::Mutex;

use super::in_own_process;
use super::mock::Mock;
use crate::abi::signature;
use crate::export::{callbacks::callback_for, start};
use crate::runtime::{CTool, Event};
use crate::table::event_table;
use crate::*;

static SEEN: Mutex<Vec<String>> = Mutex::new(Vec::new());

fn take_seen() -> Vec<String> {
    std::mem::take(&mut SEEN.lock().unwrap())
}

/// Records each event, then runs `then`.
struct Recorder {
    events: Events,
    then: fn(&Inquiry),
}

macro_rules! record_events {
    ($($section:ident {$(
        $(#[$doc:meta])* $number:literal $bit:ident $method:ident $name:ident $(<$life:lifetime>)? { $($fields:tt)* }
    )*})*) => {$($(
        fn $method(&self, rt: &Inquiry, e: &$name) {
            SEEN.lock().unwrap().push(format!("{e:?}"));
            (self.then)(rt);
        }
    )*)*};
}

impl OmptTool for Recorder {
    fn events(&self) -> Events {
        self.events
    }

    fn finalize(&self) {
        SEEN.lock().unwrap().push("finalize".into());
    }

    event_table!(record_events);
}

fn through_c(tool: impl OmptTool) -> (&'static Mock, CTool) {
    let mock = Mock::leak();
    // SAFETY: this is what the exported `ompt_start_tool` returns.
    let tool = unsafe { CTool::new(NonNull::new(start(|| tool).cast_mut()).unwrap(), mock) };
    assert!(mock.attach(&tool));
    (mock, tool)
}

#[test]
fn every_event_arrives_with_every_field() {
    fn check<E: Event + Debug>(mock: &Mock, tool: &CTool, event: E) -> Events {
        mock.emit(tool, &event);
        assert_eq!(take_seen(), [format!("{event:?}")]);
        E::BIT
    }
    in_own_process(|| {
        let (mock, tool) = through_c(Recorder { events: Events::all(), then: |_| () });
        let ([task, parent, _], region, frame) = (&mock.tasks, &mock.regions[0], &mock.frames[0]);
        let (at, id, chunk) = (CodePtr::new(0x4321, None), WaitId(u64::MAX), Chunk { start: 1 << 40, iterations: 7 });
        let (begin, end) = (Endpoint::Begin, Endpoint::End);
        let sink = Dependence { variable: u64::MAX, kind: DependenceKind::Sink };
        let [from, to] = [1, 2].map(|device| DeviceAddress { device, address: device as usize * 64 });
        let op = DataOp { asynchronous: true, ..DataOp::new(DataOpKind::TransferToDevice, from, to, 1 << 35) };
        let tracer = super::tracing::tracer(2);
        macro_rules! check_all {
            ($($event:expr,)*) => { $(check(mock, &tool, $event))|* };
        }
        let checked = check_all![
            ThreadBegin::new(ThreadKind::Worker, &mock.thread),
            ThreadEnd::new(&mock.thread),
            ParallelBegin::new(parent, frame, region, 9, ParallelFlags::TEAM | ParallelFlags::INVOKER_RUNTIME, at),
            ParallelEnd::new(region, parent, ParallelFlags::LEAGUE, CodePtr::NONE),
            ImplicitTask::new(end, None, task, 4, 3, TaskFlags::IMPLICIT),
            TaskCreate::new(parent, frame, task, TaskFlags::EXPLICIT | TaskFlags::MERGED, true, at),
            TaskSchedule::new(task, TaskStatus::Yield, Some(parent)),
            Dependences::new(task, &[sink; 20]),
            Dependences::new(task, &[]),
            TaskDependence::new(parent, task),
            Work::new(WorkKind::LoopGuided, begin, region, task, 1 << 50, at),
            Dispatch::new(region, task, WorkItem::Iteration(1 << 33)),
            Dispatch::new(region, task, WorkItem::Section(0x99)),
            Dispatch::new(region, task, WorkItem::LoopChunk(chunk)),
            Dispatch::new(region, task, WorkItem::TaskloopChunk(chunk)),
            Dispatch::new(region, task, WorkItem::DistributeChunk(chunk)),
            Masked::new(end, region, task, at),
            SyncRegion::new(SyncKind::Taskgroup, begin, Some(region), task, at),
            SyncRegionWait::new(SyncKind::BarrierImplicitParallel, end, None, task, at),
            Reduction::new(SyncKind::Reduction, Endpoint::BeginEnd, Some(region), task, at),
            MutexAcquire::new(MutexKind::Critical, SyncHint::CONTENDED, MutexImpl::Spin, id, at),
            MutexAcquired::new(MutexKind::Ordered, id, at),
            MutexReleased::new(MutexKind::Atomic, id, at),
            NestLock::new(begin, id, at),
            LockInit::new(MutexKind::NestLock, SyncHint::empty(), MutexImpl::Queuing, id, at),
            LockDestroy::new(MutexKind::Lock, id, at),
            Flush::new(&mock.thread, at),
            Cancel::new(task, CancelFlags::LOOP | CancelFlags::DETECTED, at),
            Error::new(Severity::Fatal, "größer %s", at),
            ControlTool::new(ControlCommand(70), 8, 0x55, at, &Cell::new(ControlReply::NO_CALLBACK)),
            DeviceInitialize::new(2, c"cpu", tracer.device(), Some(c"text")),
            DeviceFinalize::new(2),
            DeviceLoad::new(2, Some(c"file"), Some(9), None, 1 << 33, 4, 5, 6),
            DeviceLoad::new(2, None, None, Some(8), 1, 0, 0, 0),
            DeviceUnload::new(2, 6),
            Target::new(TargetConstruct { kind: TargetKind::Update, nowait: true }, end, 2, parent, task, region, at),
            TargetDataOp::new(begin, task, region, parent, op, at),
            TargetSubmit::new(end, region, parent, 12),
            TargetMap::new(region, &[MapItem { host: 1, device: 2, bytes: 3, flags: MapFlags::TO }; 20], at),
        ];
        assert_eq!(checked, Events::all() - Events::DEVICE_TRACE);
        tool.finalize();
        mock.emit(&tool, &ThreadEnd::new(task));
        assert_eq!(take_seen(), ["finalize"]);
    });
}

#[test]
fn every_inquiry_gives_the_runtimes_answer() {
    fn answers(rt: &Inquiry) -> String {
        let mut lists = [vec![], vec![], vec![], vec![]];
        (0..3).for_each(|place| rt.place_proc_ids(place, |id| lists[place].push(id)));
        rt.partition_place_nums(|place| lists[3].push(place));
        let chains = (rt.ancestors().collect::<Vec<_>>(), rt.regions().collect::<Vec<_>>());
        let thread = (rt.thread_data(), rt.state(), rt.task_memory(), rt.task_body(), rt.proc_id(), rt.place_num());
        let deliveries = [Events::WORKSHARE, Events::TASK].map(|events| rt.delivery(events));
        format!(
            "{:?}",
            (lists, chains, thread, deliveries, rt.num_procs(), rt.num_places(), rt.num_devices(), rt.unique_id())
        )
    }
    in_own_process(|| {
        let then = |rt: &Inquiry| SEEN.lock().unwrap().push(answers(rt));
        let (mock, tool) = through_c(Recorder { events: Events::FLUSH, then });
        mock.emit(&tool, &Flush::new(&mock.thread, CodePtr::NONE));
        assert_eq!(take_seen()[1], answers(&Inquiry::new(Mock::leak())));
    });
}

#[test]
fn a_tool_gets_only_the_events_that_it_now_wants() {
    in_own_process(|| {
        let (mock, tool) = through_c(Recorder { events: Events::FLUSH, then: |rt| rt.set_events(Events::THREAD_END) });
        assert_eq!(mock.wanted(), Events::FLUSH);
        let (flush, end) = (Flush::new(&mock.thread, CodePtr::NONE), ThreadEnd::new(&mock.thread));
        for _ in 0..2 {
            mock.emit(&tool, &end);
            mock.emit(&tool, &flush);
        }
        assert_eq!(take_seen(), [format!("{flush:?}"), format!("{end:?}")]);
    });
}

#[test]
fn the_reply_to_a_command_reaches_the_program() {
    struct Ignores;
    impl OmptTool for Ignores {
        fn events(&self) -> Events {
            Events::CONTROL_TOOL
        }

        fn control_tool(&self, _: &Inquiry, e: &ControlTool) {
            e.reply.set(ControlReply::IGNORED);
        }
    }
    in_own_process(|| {
        let ((mock, tool), reply) = (through_c(Ignores), Cell::new(ControlReply::NO_CALLBACK));
        mock.emit(&tool, &ControlTool::new(ControlCommand::PAUSE, 0, 0, CodePtr::NONE, &reply));
        assert_eq!(reply.get(), ControlReply::IGNORED);
    });
}

#[test]
fn an_exported_tools_panic_does_not_cross_into_c() {
    in_own_process(|| {
        let (mock, tool) = through_c(Recorder { events: Events::THREAD, then: |_| panic!("broken") });
        (0..2).for_each(|_| mock.emit(&tool, &ThreadEnd::new(&mock.thread)));
        tool.finalize();
        assert_eq!(take_seen().len(), 1);
    });
}

#[test]
fn a_tool_that_panics_while_it_is_made_declines() {
    in_own_process(|| assert!(start(|| -> Recorder { panic!("broken") }).is_null()));
}

#[test]
fn a_second_runtime_is_refused() {
    in_own_process(|| {
        let make = || Recorder { events: Events::empty(), then: |_| () };
        assert_eq!([start(make).is_null(), start(make).is_null()], [false, true]);
    });
}

#[test]
fn null_words_are_made_up_for_and_unknown_kinds_are_dropped() {
    in_own_process(|| {
        through_c(Recorder { events: Events::WORK, then: |_| () });
        // SAFETY: this is the callback's type, and it accepts null.
        unsafe {
            let work = std::mem::transmute::<abi::FnAddress, signature::Work>(callback_for(Events::WORK));
            [99, 2].into_iter().for_each(|kind| work(kind, 1, std::ptr::null(), std::ptr::null(), 3, 0));
        }
        let expected = format!(
            "{:?}",
            Work::new(WorkKind::Sections, Endpoint::Begin, &Data::new(), &Data::new(), 3, CodePtr::NONE)
        );
        assert_eq!(take_seen(), [expected]);
    });
}
