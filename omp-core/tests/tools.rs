//! What a tool hears of Rust constructs. A process has one tool, so this is one test.
#![forbid(unsafe_code)]

use std::collections::BTreeSet;
use std::sync::Mutex;

use omp_core::ompt::*;
use omp_core::*;

/// Only these CPUs have return addresses.
const HAS_ADDRESSES: bool =
    cfg!(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"), not(omp_portable)));

#[derive(Default)]
struct Listener {
    /// Each kind of event, with its line in this file.
    heard: Mutex<BTreeSet<(String, u32)>>,
    faults: Mutex<BTreeSet<String>>,
}

impl Listener {
    fn hear(&self, rt: &Inquiry, event: impl std::fmt::Debug, codeptr: CodePtr) {
        let Some(at) = codeptr.location else { return };
        let event = format!("{event:?}").replace('"', "");
        let frame = rt.ancestors().next().map(|task| task.frame).unwrap_or_default();
        // A thread that takes over part of a loop creates its task while it is in none of the program's code.
        let is_part = event == "task" && self.heard.lock().unwrap().contains(&("LoopOther".into(), at.line()));
        let checks = [
            ("is in another file", at.file() == file!()),
            ("has no address", codeptr.address.is_some() == HAS_ADDRESSES),
            ("has its frames reversed", frame.enter.cfa.zip(frame.exit.cfa).is_none_or(|(enter, exit)| enter <= exit)),
            (
                "has no enter frame",
                frame.enter.cfa.is_some() || is_part || !matches!(&*event, "parallel" | "task" | "BarrierExplicit"),
            ),
            (
                "has no exit frame",
                frame.exit.cfa.is_some() || is_part || !matches!(&*event, "task" | "BarrierExplicit"),
            ),
        ];
        let faults =
            checks.into_iter().filter(|&(_, holds)| !holds).map(|(fault, _)| format!("{event} at {at} {fault}"));
        self.faults.lock().unwrap().extend(faults);
        self.heard.lock().unwrap().insert((event, at.line()));
    }
}

impl OmptTool for Listener {
    fn events(&self) -> Events {
        Events::all()
    }

    fn parallel_begin(&self, rt: &Inquiry, e: &ParallelBegin) {
        self.hear(rt, "parallel", e.codeptr);
        // A region in a callback runs serially, and would otherwise be heard of for ever.
        assert_eq!(team().num_threads(3).parallel_reduce(op::Sum, |_| 1), 1);
    }

    fn task_create(&self, rt: &Inquiry, e: &TaskCreate) {
        self.hear(rt, "task", e.codeptr);
    }

    fn work(&self, rt: &Inquiry, e: &Work) {
        self.hear(rt, e.kind, e.codeptr);
    }

    fn sync_region(&self, rt: &Inquiry, e: &SyncRegion) {
        self.hear(rt, e.kind, e.codeptr);
    }

    fn reduction(&self, rt: &Inquiry, e: &Reduction) {
        self.hear(rt, e.kind, e.codeptr);
    }

    fn mutex_acquired(&self, rt: &Inquiry, e: &MutexAcquired) {
        self.hear(rt, e.kind, e.codeptr);
    }

    fn masked(&self, rt: &Inquiry, e: &Masked) {
        self.hear(rt, "masked", e.codeptr);
    }

    fn cancel(&self, rt: &Inquiry, e: &Cancel) {
        self.hear(rt, "cancel", e.codeptr);
    }
}

#[test]
fn every_construct_reports_its_callers_line() {
    let listener = set_tool(Listener::default()).unwrap();
    let expected = Mutex::new(BTreeSet::new());
    let expect =
        |events: &str, line| expected.lock().unwrap().extend(events.split(' ').map(|event| (event.to_owned(), line)));
    macro_rules! reports {
        ($events:literal, $construct:expr) => {{
            expect($events, line!());
            $construct;
        }};
    }
    let (team, section) = (|| team().num_threads(3), Critical::new(()));

    reports!("parallel", parallel(|_| ()));
    reports!("parallel", team().try_parallel(|_| Ok::<_, ()>(())).unwrap());
    reports!("parallel masked", parallel_masked(|_| ()));
    reports!("parallel LoopOther", team().for_each(0..9, |_, _| ()));
    reports!("parallel LoopOther", omp_core::team().for_each(0..9, |_, _| ()));
    reports!("parallel LoopStatic", team().schedule(Schedule::Static).for_each(0..9, |_, _| ()));
    reports!("parallel LoopOther", team().try_for_each(0..9, |_, _| Err(())).unwrap_err());
    reports!("LoopGuided Reduction", team().schedule(Schedule::Guided(1)).reduce(0..9, op::Sum, |_, i| i));
    reports!("parallel Ordered", team().ordered(0..9, |_, _| (), drop));
    reports!("parallel LoopStatic", team().inclusive_scan(0..9, op::Sum, |_, i| i, |_, _, _| ()));
    reports!("parallel LoopDynamic", parallel!(num_threads(2) schedule(dynamic) for _ in 0..9 {}));
    team().share(&mut [0; 9][..]).parallel(|cx, data| {
        reports!("BarrierExplicit", cx.barrier());
        reports!("LoopStatic BarrierImplicitWorkshare", cx.for_each(0..9, |_, _| ()));
        reports!("LoopStatic Reduction", cx.fold(0..9, op::Sum, |_, sum: &mut i32, i| *sum += i));
        reports!("LoopStatic", cx.doacross(data, [9], [[-1]], |_, _, _, _| ()));
        reports!("SingleExecutor SingleOther", cx.single(|_| 1));
        reports!("SingleExecutor", cx.single_mut(data, |_, _| ()));
        reports!("Sections", cx.nowait().sections(&[&|_| ()]));
        reports!("masked", cx.masked(|_| ()));
        reports!("Critical", cx.critical(&section, |_| ()));
        reports!("task Taskgroup", cx.join(|_| (), |_| ()));
        reports!("Taskloop task Taskgroup", cx.taskloop(0..9, 2, |_, _| ()));
        let dep = Dep::new(0);
        cx.taskgroup(|cx| {
            cx.task(|cx| reports!("task", cx.task(|_| ())));
            reports!("task", cx.depend(dep.inout()).detached(|_, _, _| ()));
            reports!("task", task!(cx, depend(in: _dep = dep) {}));
            reports!("Taskwait", cx.taskwait());
        });
        reports!("Taskgroup cancel", cx.taskgroup(|cx| cx.cancel()));
    });

    let (expected, heard) = (expected.into_inner().unwrap(), listener.heard.lock().unwrap());
    assert_eq!(expected.difference(&heard).collect::<Vec<_>>(), [] as [&(String, u32); 0]);
    assert_eq!(*listener.faults.lock().unwrap(), BTreeSet::new());
    assert_eq!(set_tool(Listener::default()).err(), Some(TooLate));
}
