//! What a tool sees.

use std::cell::RefCell;
use std::sync::Mutex;

use omp_ompt::*;
use rayon_core::*;

use crate::*;

/// What has begun, with the line of its construct.
static LOG: Mutex<Vec<(&str, u32)>> = Mutex::new(Vec::new());
static FAULTS: Mutex<Vec<String>> = Mutex::new(Vec::new());

thread_local!(static OPEN: RefCell<Vec<&'static str>> = const { RefCell::new(Vec::new()) });

fn step(what: &'static str, endpoint: Endpoint, line: u32) {
    if endpoint == Endpoint::Begin {
        LOG.lock().unwrap().push((what, line));
        OPEN.with_borrow_mut(|open| open.push(what));
    } else if OPEN.with_borrow_mut(Vec::pop) != Some(what) {
        FAULTS.lock().unwrap().push(format!("{what} ends out of order"));
    }
}

struct Watcher;

impl OmptTool for Watcher {
    fn events(&self) -> Events {
        Events::PARALLEL | Events::IMPLICIT_TASK | Events::SYNC_REGION_WAIT | Events::TASK_CREATE
    }

    fn parallel_begin(&self, _: &Inquiry, event: &ParallelBegin) {
        let line = event.codeptr.location.map_or(0, |location| location.line());
        event.region.set(line.into());
        step("region", Endpoint::Begin, line);
    }

    fn parallel_end(&self, _: &Inquiry, _: &ParallelEnd) {
        step("region", Endpoint::End, 0);
    }

    fn implicit_task(&self, _: &Inquiry, event: &ImplicitTask) {
        if event.flags.contains(TaskFlags::IMPLICIT) {
            let what = if event.index == 0 { "leader" } else { "helper" };
            step(what, event.endpoint, event.region.map_or(0, |region| region.get() as u32));
        }
    }

    fn sync_region_wait(&self, _: &Inquiry, event: &SyncRegionWait) {
        step("wait", event.endpoint, 0);
    }

    fn task_create(&self, _: &Inquiry, event: &TaskCreate) {
        LOG.lock().unwrap().push(("task", event.codeptr.location.map_or(0, |location| location.line())));
    }
}

#[test]
fn an_outermost_call_is_a_region_and_a_spawned_job_a_task() {
    in_new_process("an_outermost_call", &[("RAYON_NUM_THREADS", "3")], || {
        omp_engine::raw::tool::set_tool(Watcher).unwrap();
        let take_log = || Vec::from_iter(LOG.lock().unwrap().drain(..).filter(|&(what, _)| what != "wait"));
        let both = std::sync::Barrier::new(2);
        let meet = || _ = (both.wait(), join(|| (), || ()));
        let (_, line) = (join(meet, meet), line!());
        assert_eq!(take_log()[..3], [("region", line), ("leader", line), ("helper", line)]);
        let (_, line) = (pool_of(2).install(|| scope(|scope| (scope.spawn(|_| meet()), meet()))), line!());
        assert_eq!(take_log()[..3], [("region", line), ("leader", line), ("helper", line)]);
        let (sender, receiver) = std::sync::mpsc::channel();
        let (_, line) = (spawn(move || sender.send(()).unwrap()), line!());
        receiver.recv().unwrap();
        assert_eq!(take_log(), [("task", line)]);
        random::check_nests(3, 20);
        assert_eq!((&*FAULTS.lock().unwrap(), OPEN.take()), (&vec![], vec![]));
    });
}
