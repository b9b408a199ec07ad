//! Takes each event to its rules. The program can add checks of its own through `omp_control_tool`.

mod constructs;
mod model;
mod tasks;

use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;

use model::*;
use ompt::*;

use super::ompt;

/// The program's code starts at the argument, and the modifier is its length.
pub const CODE_IS_AT: ControlCommand = ControlCommand(64);
/// The argument is the address of a variable in the caller's frame, and the modifier is `omp_get_thread_num()`.
pub const CHECK_ME: ControlCommand = ControlCommand(65);
/// The reply is the number of regions that the program has started.
pub const COUNT_REGIONS: ControlCommand = ControlCommand(66);
/// The reply is the number of explicit tasks that it has created.
pub const COUNT_TASKS: ControlCommand = ControlCommand(67);

#[derive(Default)]
pub struct Checker(Mutex<Model>);

impl Checker {
    /// Also checks that each construct's position is in this file.
    #[allow(dead_code, reason = "positions do not reach a tool in a library")]
    pub fn for_rust_source(file: &'static str) -> Self {
        Self(Mutex::new(Model { source: Some(file), ..Model::default() }))
    }

    /// A runtime would only detach a tool that panics, so a broken rule ends the process here.
    fn enforce(&self, event: &dyn Debug, rules: impl FnOnce(&mut Model)) {
        let model = &mut *self.0.lock().unwrap();
        if catch_unwind(AssertUnwindSafe(|| rules(model))).is_err() {
            eprintln!("checker: at {event:x?}\nchecker: on thread {} of {:?}", model.thread, model.threads);
            std::process::abort();
        }
    }

    fn check(&self, rt: &Inquiry, event: &dyn Debug, rules: impl FnOnce(&mut Model)) {
        self.enforce(event, |model| {
            assert!(!model.is_finalized, "no event follows finalize");
            model.events += 1;
            model.thread = rt.thread_data().expect("the thread is known").get();
            rules(model);
        });
    }

    /// For an event that a call in the program causes.
    fn check_call(&self, rt: &Inquiry, event: &dyn Debug, codeptr: CodePtr, rules: impl FnOnce(&mut Model)) {
        self.check_either(rt, event, Some(codeptr), rules);
    }

    /// For one that the runtime may also cause itself.
    fn check_either(&self, rt: &Inquiry, event: &dyn Debug, call: Option<CodePtr>, rules: impl FnOnce(&mut Model)) {
        self.check(rt, event, |model| {
            model.check_inquiries(rt);
            call.inspect(|&codeptr| model.check_call(rt, codeptr));
            rules(model);
        });
    }
}

fn unless_closing(kind: SyncKind, codeptr: CodePtr) -> Option<CodePtr> {
    (codeptr.address.is_some() || !constructs::is_closing(kind)).then_some(codeptr)
}

/// The region that the runtime puts inside each team of a league has no call.
fn unless_in_league(rt: &Inquiry, codeptr: CodePtr) -> Option<CodePtr> {
    let in_league = rt.task_info(0).is_some_and(|task| task.kind == TaskKind::Initial) && rt.task_info(1).is_some();
    (codeptr.address.is_some() || !in_league).then_some(codeptr)
}

impl OmptTool for Checker {
    fn events(&self) -> Events {
        Events::all()
    }

    fn finalize(&self) {
        self.enforce(&"finalize", |model| {
            model.is_finalized = true;
            assert!(model.threads.iter().all(Option::is_none), "each thread ends: {:?}", model.threads);
            assert!(model.undispatched_taskloop_iterations == 0 || model.has_discarded_tasks);
            println!("checker: {} events were in order", model.events);
        });
    }

    fn thread_begin(&self, rt: &Inquiry, e: &ThreadBegin) {
        self.check(rt, e, |model| model.thread = add(&mut model.threads, Some(Vec::new()), e.thread));
    }

    fn thread_end(&self, rt: &Inquiry, e: &ThreadEnd) {
        self.check(rt, e, |model| assert_eq!(model.threads[e.thread.get() as usize - 1].take(), Some(Vec::new())));
    }

    fn parallel_begin(&self, rt: &Inquiry, e: &ParallelBegin) {
        self.check_either(rt, e, unless_in_league(rt, e.codeptr), |model| {
            model.program_regions += usize::from(e.codeptr.address.is_some());
            model.begin_region(e);
        });
    }

    fn parallel_end(&self, rt: &Inquiry, e: &ParallelEnd) {
        self.check_either(rt, e, unless_in_league(rt, e.codeptr), |model| model.end_region(e));
    }

    fn implicit_task(&self, rt: &Inquiry, e: &ImplicitTask) {
        self.check(rt, e, |model| {
            if e.endpoint == Endpoint::Begin {
                model.begin_implicit_task(e);
            }
            model.check_inquiries(rt);
            if e.endpoint == Endpoint::End {
                model.end_implicit_task(e);
            }
        });
    }

    fn task_create(&self, rt: &Inquiry, e: &TaskCreate) {
        self.check_call(rt, e, e.codeptr, |model| model.create_task(e));
    }

    fn task_schedule(&self, rt: &Inquiry, e: &TaskSchedule) {
        self.check_either(rt, e, None, |model| model.schedule_task(e));
    }

    fn dependences(&self, rt: &Inquiry, e: &Dependences) {
        self.check_either(rt, e, None, |model| {
            let is_doacross = matches!(e.dependences[0].kind, DependenceKind::Source | DependenceKind::Sink);
            assert_eq!(model.task(e.task.get()).stage, if is_doacross { Stage::Running } else { Stage::Created });
        });
    }

    fn task_dependence(&self, rt: &Inquiry, e: &TaskDependence) {
        self.check_either(rt, e, None, |model| {
            let creator = model.task(e.source.get()).creator;
            assert_eq!(creator, model.current_task(), "only siblings depend on each other");
            assert_eq!(model.task(e.sink.get()).stage, Stage::Created);
            model.task(e.sink.get()).predecessors.push(e.source.get());
        });
    }

    fn work(&self, rt: &Inquiry, e: &Work) {
        self.check_call(rt, e, e.codeptr, |model| model.work(e));
    }

    fn dispatch(&self, rt: &Inquiry, e: &Dispatch) {
        self.check_either(rt, e, None, |model| {
            if let WorkItem::Section(address) = e.item {
                model.check_address(Some(address));
            }
            model.dispatch(e);
        });
    }

    fn masked(&self, rt: &Inquiry, e: &Masked) {
        self.check_call(rt, e, e.codeptr, |model| _ = model.scope(Scope::Masked, e.endpoint, Some(e.region), e.task));
    }

    fn sync_region(&self, rt: &Inquiry, e: &SyncRegion) {
        self.check_either(rt, e, unless_closing(e.kind, e.codeptr), |model| model.synchronize(e));
    }

    fn sync_region_wait(&self, rt: &Inquiry, e: &SyncRegionWait) {
        self.check_either(rt, e, unless_closing(e.kind, e.codeptr), |model| {
            assert!(e.endpoint == Endpoint::End || model.scopes().last() == Some(&Scope::Sync(e.kind)));
            model.scope(Scope::Wait(e.kind), e.endpoint, e.region, e.task);
        });
    }

    fn reduction(&self, rt: &Inquiry, e: &Reduction) {
        self.check_call(rt, e, e.codeptr, |model| _ = model.scope(Scope::Reduction, e.endpoint, e.region, e.task));
    }

    fn mutex_acquire(&self, rt: &Inquiry, e: &MutexAcquire) {
        self.check_call(rt, e, e.codeptr, |model| model.own_task().requested_mutex = Some(e.wait_id));
    }

    fn mutex_acquired(&self, rt: &Inquiry, e: &MutexAcquired) {
        self.check_call(rt, e, e.codeptr, |model| {
            assert_eq!(model.own_task().requested_mutex.take(), Some(e.wait_id), "a mutex is asked for first");
            model.own_task().held_mutexes.push(e.wait_id);
        });
    }

    fn nest_lock(&self, rt: &Inquiry, e: &NestLock) {
        self.check_call(rt, e, e.codeptr, |model| assert!(model.own_task().held_mutexes.contains(&e.wait_id)));
    }

    fn mutex_released(&self, rt: &Inquiry, e: &MutexReleased) {
        self.check_call(rt, e, e.codeptr, |model| {
            let held = &mut model.own_task().held_mutexes;
            held.remove(held.iter().position(|&id| id == e.wait_id).expect("the task holds the mutex"));
        });
    }

    fn lock_init(&self, rt: &Inquiry, e: &LockInit) {
        self.check_call(rt, e, e.codeptr, |_| ());
    }

    fn lock_destroy(&self, rt: &Inquiry, e: &LockDestroy) {
        self.check_call(rt, e, e.codeptr, |_| ());
    }

    fn flush(&self, rt: &Inquiry, e: &Flush) {
        self.check_call(rt, e, e.codeptr, |model| assert_eq!(e.thread.get(), model.thread));
    }

    fn cancel(&self, rt: &Inquiry, e: &Cancel) {
        let call = (!e.flags.contains(CancelFlags::DISCARDED_TASK)).then_some(e.codeptr);
        self.check_either(rt, e, call, |model| model.cancel(e));
    }

    fn control_tool(&self, rt: &Inquiry, e: &ControlTool) {
        self.check_call(rt, e, e.codeptr, |model| {
            e.reply.set(ControlReply::SUCCESS);
            match e.command {
                CODE_IS_AT => model.code = Some(e.arg..e.arg + e.modifier as usize),
                CHECK_ME => {
                    let TaskInfo { frame, thread_num, kind, .. } = rt.task_info(0).expect("the thread has a task");
                    assert!(frame.enter.cfa.is_some_and(|enter| enter <= e.arg), "stale enter frame: {frame:x?}");
                    assert!(frame.exit.cfa.map_or(kind == TaskKind::Initial, |exit| e.arg < exit), "{frame:x?}");
                    assert_eq!(thread_num as i32, e.modifier as i32);
                    match rt.state().0 {
                        state if thread_num == TaskInfo::UNASSIGNED => assert_eq!(state, ThreadState::WorkFreeAgent),
                        state => assert!(matches!(state, ThreadState::WorkSerial | ThreadState::WorkParallel)),
                    }
                }
                COUNT_REGIONS => e.reply.set(ControlReply(model.program_regions as i32)),
                COUNT_TASKS => e.reply.set(ControlReply(model.explicit_tasks as i32)),
                _ => e.reply.set(ControlReply::IGNORED),
            }
        });
    }
}
