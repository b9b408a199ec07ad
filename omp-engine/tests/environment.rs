//! Settings and binding in a real process. Each test runs itself again, alone, in the environment that it needs.
#![cfg(all(target_os = "linux", not(omp_portable)))]

use std::process::Command;
use std::thread;

use omp_engine::machine::CpuSet;
use omp_engine::{affinity, settings};

/// Runs `body` in a fresh process with only `vars` set, and hands its standard error to `check`.
fn in_process(vars: &[(&str, &str)], body: fn(), check: fn(&str)) {
    if std::env::var_os("IN_CHILD").is_some() {
        return body();
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", thread::current().name().unwrap()]).env_clear().env("IN_CHILD", "1");
    let output = command.envs(vars.iter().copied()).output().unwrap();
    let stdout = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && stdout.contains("1 passed"), "{stdout}");
    check(&String::from_utf8_lossy(&output.stderr));
}

fn silent(stderr: &str) {
    assert_eq!(stderr, "");
}

#[test]
fn warnings_and_the_display_are_printed_once_whatever_the_number_of_users() {
    let body = || {
        thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(settings::get))));
        omp_engine::raw::amend_settings("OMP_CANCELLATION=true|OMP_DYNAMIC=maybe");
        assert!(settings::get().cancellation);
        assert_eq!(settings::get().max_task_priority, 7);
    };
    let vars = [("OMP_NUM_THREADS", "four"), ("OMP_DISPLAY_ENV", "true"), ("OMP_MAX_TASK_PRIORITY", "7")];
    in_process(&vars, body, |stderr| {
        let parts = ["Warning: OMP_NUM_THREADS=\"four\"", "Warning: OMP_DYNAMIC=\"maybe\"", "ENVIRONMENT BEGIN"];
        assert_eq!(parts.map(|part| stderr.matches(part).count()), [1; 3], "{stderr}");
    });
}

#[test]
fn the_default_allocator_is_replaced_only_when_its_own_variable_is_amended() {
    let body = || {
        let after = |amendment| {
            omp_engine::raw::amend_settings(amendment);
            settings::get().icvs.default_allocator
        };
        let first = settings::get().icvs.default_allocator;
        assert_eq!(after("OMP_CANCELLATION=true"), first);
        assert_ne!(after("OMP_ALLOCATOR=omp_default_mem_space:pool_size=2k"), first);
    };
    in_process(&[("OMP_ALLOCATOR", "omp_default_mem_space:pool_size=1k")], body, silent);
}

#[test]
fn settings_and_places_need_no_file_descriptor() {
    let body = || {
        // SAFETY: the call only reads the limit.
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 }) }, 0);
        assert_eq!(settings::get().icvs.num_threads, affinity::num_procs());
        assert_eq!(affinity::places().len() as u32, affinity::num_procs());
    };
    in_process(&[("OMP_PLACES", "cores")], body, silent);
}

#[test]
fn only_binding_pins_a_thread_and_it_does_not_lower_the_processor_count() {
    let body = || {
        let whole = CpuSet::of_current_thread();
        let places = affinity::places();
        assert_eq!(CpuSet::of_current_thread(), whole);
        for (place, cpus) in (0..).zip(places) {
            affinity::bind_current_thread(place);
            assert_eq!((&CpuSet::of_current_thread(), affinity::num_procs()), (cpus, whole.len()));
            assert_eq!(affinity::format("%A", &affinity::ThreadFacts::default()), cpus.to_string());
        }
        assert!(!affinity::adopt_chosen_mask());
        affinity::unbind_current_thread();
        assert_eq!((CpuSet::of_current_thread(), places.len() as u32), (whole.clone(), whole.len()));
    };
    in_process(&[("OMP_PLACES", "threads")], body, silent);
}

#[test]
fn places_stay_inside_the_mask_that_the_program_chose() {
    let body = || {
        let whole = settings::get().host.cpus.clone();
        let last: CpuSet = whole.iter().last().into_iter().collect();
        // Places follow the main thread too, and the test may be running on another.
        let mut taskset = Command::new("taskset");
        taskset.args(["--all-tasks", "--pid", "--cpu-list", &last.to_string(), &std::process::id().to_string()]);
        assert!(taskset.output().unwrap().status.success());
        assert_eq!(affinity::places(), [last]);
        whole.apply_to_current_thread().unwrap();
        assert_eq!(affinity::adopt_chosen_mask(), whole.len() > 1);
        assert_eq!(affinity::places().len() as u32, whole.len());
    };
    in_process(&[("OMP_PLACES", "threads")], body, silent);
}
