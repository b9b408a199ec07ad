//! Stackful coroutines, which safe crates offer, can leave a construct open. Those around it must then not go on.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::sync::atomic::{AtomicPtr, Ordering::SeqCst};

use omp_core::*;

/// It is never freed, so it may be left suspended.
struct Coroutine {
    own: libc::ucontext_t,
    caller: libc::ucontext_t,
    body: Option<fn(Handle)>,
}

#[derive(Clone, Copy)]
struct Handle(*mut Coroutine);

// SAFETY: the tests use a coroutine on one thread at a time.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

impl Handle {
    /// Runs `body` until it suspends.
    fn start(body: fn(Handle)) -> Self {
        static STARTING: AtomicPtr<Coroutine> = AtomicPtr::new(std::ptr::null_mut());
        extern "C" fn enter() {
            let handle = Handle(STARTING.load(SeqCst));
            // SAFETY: `start` has just stored it.
            unsafe { (*handle.0).body.unwrap()(handle) };
        }
        let stack = vec![0u128; 1 << 16].leak();
        // SAFETY: zero bytes are a valid coroutine, and neither it nor its stack ever moves.
        let handle = unsafe {
            let this: *mut Coroutine = Box::into_raw(Box::new(std::mem::zeroed()));
            libc::getcontext(&raw mut (*this).own);
            (*this).own.uc_stack.ss_size = size_of_val(stack);
            (*this).own.uc_stack.ss_sp = stack.as_mut_ptr().cast();
            (*this).own.uc_link = &raw mut (*this).caller;
            (*this).body = Some(body);
            libc::makecontext(&raw mut (*this).own, enter, 0);
            Self(this)
        };
        STARTING.store(handle.0, SeqCst);
        handle.resume();
        handle
    }

    fn resume(self) {
        // SAFETY: it is suspended.
        unsafe { libc::swapcontext(&raw mut (*self.0).caller, &raw const (*self.0).own) };
    }

    fn suspend(self) {
        // SAFETY: it is running.
        unsafe { libc::swapcontext(&raw mut (*self.0).own, &raw const (*self.0).caller) };
    }
}

fn open_a_region() -> Handle {
    Handle::start(|this| team().when(false).parallel_masked(|_| this.suspend()))
}

/// Leaves a region open on the primary thread. Another call would show that a construct has gone on.
fn open_once(cx: &Task) {
    static OPENED: std::sync::Once = std::sync::Once::new();
    if cx.thread_num() == 0 {
        assert!(!OPENED.is_completed(), "it went on");
        OPENED.call_once(|| _ = open_a_region());
    }
}

/// Suspends the coroutine that it is passed.
struct Suspender;

impl ompt::OmptTool for Suspender {
    fn events(&self) -> ompt::Events {
        ompt::Events::CONTROL_TOOL
    }

    fn control_tool(&self, _: &ompt::Inquiry, command: &ompt::ControlTool) {
        Handle(std::ptr::with_exposed_provenance_mut(command.arg)).suspend();
    }
}

fn pair() -> TeamBuilder {
    team().num_threads(2).schedule(Schedule::Cyclic(1))
}

/// Runs the calling test again in a process of its own, and there `body`. Returns how that ended, and what it said.
fn in_new_process(body: fn()) -> (std::process::ExitStatus, String) {
    if std::env::var_os("IN_CHILD").is_some() {
        // SAFETY: the call only reads the limit.
        unsafe { libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 }) };
        body();
        std::process::exit(0);
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "--nocapture", std::thread::current().name().unwrap()]).env("IN_CHILD", "1");
    let output = command.output().unwrap();
    (output.status, String::from_utf8_lossy(&output.stderr).into())
}

macro_rules! aborts {
    ($($name:ident: $body:expr;)+) => {$(
        #[test]
        fn $name() {
            let (status, said) = in_new_process(|| $body);
            assert_eq!(status.signal(), Some(libc::SIGABRT), "{said}");
            assert!(said.starts_with("OMP: Error: a construct cannot go on") && !said.contains("it went on"), "{said}");
        }
    )+};
}

aborts! {
    a_region_ends_no_other: pair().parallel(|cx| open_once(cx));
    a_worker_leaves_no_region_open: pair().parallel(|cx| _ = cx.masked_on(1, |_| open_a_region()));
    a_panic_ends_no_other_region: pair().parallel_masked(|cx| {
        open_once(cx);
        std::panic::resume_unwind(Box::new(()))
    });
    a_loop_takes_no_chunk_of_another_region: pair().for_each(0..9, |cx, _| open_once(cx));
    a_loop_ends_no_construct_that_shares_its_team:
        team().num_threads(2).for_each(0..1, |_, _| _ = Handle::start(|this| scope(|_| this.suspend())));
    a_barrier_is_not_another_teams: pair().parallel(|cx| {
        cx.schedule(Schedule::Static).for_each(0..2, |cx, _| open_once(cx));
        open_once(cx);
    });
    an_ordered_turn_is_not_another_teams: pair().ordered(0..9, |cx, _| open_once(cx), |()| panic!("it went on"));
    a_doacross_posts_for_no_other_team: pair().share(&mut [0; 4][..]).parallel(|cx, grid| {
        cx.doacross(grid, [2, 2], [[0, -1]], |cx, _, _, _| open_once(cx));
    });
    a_taskgroup_ends_no_other: pair().parallel_masked(|cx| {
        cx.taskgroup(|cx| open_once(cx));
        open_once(cx);
    });
    a_task_ends_no_other: pair().parallel_masked(|cx| cx.taskgroup(|cx| {
        cx.when(false).task(|cx| open_once(cx));
        open_once(cx);
    }));
    a_taskloop_ends_no_other: team().num_threads(1).parallel_masked(|cx| cx.taskloop(0..2, 1, |cx, _| open_once(cx)));
    a_task_cannot_end_under_a_suspended_callback: {
        set_tool(Suspender).unwrap();
        let call = |this: Handle| _ = control_tool(ompt::ControlCommand::FLUSH, 0, this.0.expose_provenance());
        pair().parallel_masked(|cx| cx.taskgroup(|cx| cx.when(false).task(move |_| _ = Handle::start(call))));
    };
    coroutines_cannot_finish_in_another_order: {
        let (first, _second) = (open_a_region(), open_a_region());
        first.resume();
    };
    a_region_cannot_end_on_another_thread: {
        let coroutine = open_a_region();
        std::thread::spawn(move || parallel_masked(|_| coroutine.resume())).join().unwrap();
    };
}

#[test]
fn coroutines_whose_constructs_nest_run_as_calls_do() {
    let generator = Handle::start(|this| {
        pair().parallel(|cx| {
            cx.for_each(0..6, |_, i| {
                if i % 2 == 0 {
                    this.suspend()
                }
            })
        })
    });
    for _ in 0..3 {
        assert_eq!(pair().reduce(0..10, op::Sum, |_, i| i), 45);
        open_a_region().resume();
        generator.resume();
    }
    assert_eq!(parallel_masked(|cx| cx.level()), 1);
}
