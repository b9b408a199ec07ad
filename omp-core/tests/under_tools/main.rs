//! Rust programs under tools. A process has one tool, so each test runs its program in a process of its own.
#![cfg(target_os = "linux")]

#[path = "../../../omp-ompt/examples/checker/rules/mod.rs"]
mod checker;
mod nests;

use std::ffi::OsStr;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use omp_core::ompt::{self, *};
use omp_core::{op, set_tool, team};

/// Runs `program` as the calling test of a new process. Returns what that printed, and `None` within it.
fn run_apart(variables: &[(&str, &OsStr)], program: fn()) -> Option<String> {
    const IS_APART: &str = "TOOL_TEST_IS_APART";
    if std::env::var_os(IS_APART).is_some() {
        program();
        return None;
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([std::thread::current().name().unwrap(), "--exact", "--nocapture"]);
    let output = command.env_clear().env(IS_APART, "1").envs(variables.iter().copied()).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success(), "{text}");
    Some(text)
}

#[track_caller]
fn assert_prints(output: Option<String>, expected: &str) {
    assert!(output.as_ref().is_none_or(|text| text.matches(expected).count() == 1), "{output:?} lacks {expected:?}");
}

fn count_members(size: usize) -> usize {
    team().num_threads(size).parallel_reduce(op::Sum, |_| 1)
}

#[test]
fn random_nests_give_exact_events() {
    let output = run_apart(&[], || {
        set_tool(checker::Checker::for_rust_source(nests::FILE)).unwrap();
        (0..300).for_each(nests::run);
    });
    assert_prints(output, "events were in order");
}

#[test]
fn constructs_on_the_pool_give_exact_events() {
    let output = run_apart(&[("OMP_NUM_THREADS", "4".as_ref())], || {
        set_tool(checker::Checker::for_rust_source(file!())).unwrap();
        let nap = || std::thread::sleep(std::time::Duration::from_micros(50));
        let inner = || team().for_each(0..6, |_, _| _ = omp_core::join(nap, nap));
        for _ in 0..30 {
            team().for_each(0..20, |_, _| inner());
            omp_core::join(inner, inner);
            omp_core::scope(|cx| (0..5).for_each(|_| cx.task(|_| inner())));
            team().num_threads(2).parallel(|_| inner());
            team().num_threads(2).for_each(0..8, |_, _| inner());
        }
        let (sender, receiver) = std::sync::mpsc::channel();
        omp_core::spawn(move || {
            team().for_each(0..20, |_, _| nap());
            sender.send(()).unwrap();
        });
        receiver.recv().unwrap();
    });
    assert_prints(output, "events were in order");
}

#[test]
fn a_c_tool_watches_an_unchanged_program() {
    let library = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("count_members.so");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/under_tools/count_members.c");
    if std::env::var_os("OMP_TOOL_LIBRARIES").is_none() {
        assert!(Command::new("gcc").args(["-shared", "-fPIC", source, "-o"]).arg(&library).status().unwrap().success());
    }
    let output = run_apart(&[("OMP_TOOL_LIBRARIES", library.as_ref())], || assert_eq!(count_members(3), 3));
    assert_prints(output, "3 members, and work is always reported");
}

#[test]
fn a_tool_that_panics_is_detached() {
    struct Fragile(AtomicUsize);
    impl OmptTool for Fragile {
        fn events(&self) -> Events {
            Events::PARALLEL_BEGIN | Events::PARALLEL_END
        }
        fn parallel_begin(&self, _: &Inquiry, _: &ParallelBegin) {
            panic!("broken");
        }
        fn parallel_end(&self, _: &Inquiry, _: &ParallelEnd) {
            self.0.fetch_add(1, Relaxed);
        }
    }
    let output = run_apart(&[], || {
        let tool = set_tool(Fragile(AtomicUsize::new(0))).unwrap();
        assert_eq!([count_members(2), count_members(3), tool.0.load(Relaxed)], [2, 3, 0]);
        assert_eq!(omp_core::control_tool(ControlCommand::FLUSH, 0, 0), ControlReply::NO_CALLBACK);
    });
    assert_prints(output, "The tool panicked in parallel_begin");
}

#[test]
fn a_region_in_a_callback_is_serial_and_unreported() {
    struct Nesting(AtomicUsize);
    impl OmptTool for Nesting {
        fn events(&self) -> Events {
            Events::PARALLEL
        }
        fn initialize(&self, _: &Inquiry) -> bool {
            count_members(4) == 1
        }
        fn parallel_begin(&self, _: &Inquiry, _: &ParallelBegin) {
            self.0.fetch_add(count_members(4), Relaxed);
        }
        fn implicit_task(&self, _: &Inquiry, _: &ImplicitTask) {
            assert_eq!(count_members(4), 1);
        }
    }
    run_apart(&[], || {
        let tool = set_tool(Nesting(AtomicUsize::new(0))).unwrap();
        assert_eq!([count_members(3), count_members(1), tool.0.load(Relaxed)], [3, 1, 2]);
        assert!(set_tool(Nesting(AtomicUsize::new(0))).is_err());
    });
}

/// To create a task on an outer scope, the thread poses as the member that has started the running team.
#[test]
fn a_region_in_a_callback_leaves_the_running_team_alone() {
    struct Nesting;
    impl OmptTool for Nesting {
        fn events(&self) -> Events {
            Events::TASK_CREATE
        }
        fn task_create(&self, _: &Inquiry, _: &TaskCreate) {
            team().for_each(0..1, |_, _| ());
        }
    }
    run_apart(&[], || {
        set_tool(Nesting).unwrap();
        let (alone, iterations) = (|| team().num_threads(1), AtomicUsize::new(0));
        alone().parallel_masked(|cx| {
            cx.taskgroup(|outer| {
                let outer = send_wrapper::SendWrapper::new(outer);
                alone().schedule(omp_core::Schedule::Cyclic(1)).for_each(0..8, |_, _| {
                    outer.task(|_| ());
                    iterations.fetch_add(1, Relaxed);
                });
            })
        });
        assert_eq!(iterations.into_inner(), 8);
    });
}
