//! The safe API, as a program sees it.
#![forbid(unsafe_code)]

mod agreement;
mod balance;
mod collect;
mod dependences;
mod loops;
mod macros;
mod operators;
mod panics;
mod pool;
mod random_panics;
mod reductions;
mod regions;
mod shared;
mod sharing;
mod smuggling;
mod sources;
mod tasks;
mod tour;
mod with_rayon;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use omp_core::{Schedule, TeamBuilder, team};

const SIZES: [usize; 5] = [1, 2, 3, 7, 64];

const SCHEDULES: [Schedule; 9] = {
    use Schedule::*;
    [Static, Cyclic(1), Cyclic(5), Dynamic(1), Dynamic(7), Guided(1), Guided(4), Auto, Runtime]
};

/// A team of each size.
fn teams() -> impl Iterator<Item = TeamBuilder> {
    SIZES.into_iter().map(|size| team().num_threads(size))
}

/// Those with more than one member.
fn crowds() -> impl Iterator<Item = TeamBuilder> {
    teams().skip(1)
}

/// A team of each size, with each schedule.
fn scheduled_teams() -> impl Iterator<Item = TeamBuilder> {
    teams().flat_map(|team| SCHEDULES.map(|schedule| team.schedule(schedule)))
}

/// Panics without printing anything.
fn boom() -> ! {
    resume_unwind(Box::new("boom"))
}

/// Checks that `body` panics with a message that holds `text`, and that the thread can start teams afterwards.
#[track_caller]
fn assert_panics<R>(text: &str, body: impl FnOnce() -> R) {
    let payload = catch_unwind(AssertUnwindSafe(body)).err().unwrap_or_else(|| panic!("no panic about {text:?}"));
    let message = payload.downcast_ref::<&str>().copied().or(payload.downcast_ref::<String>().map(String::as_str));
    assert!(message.is_some_and(|message| message.contains(text)), "{message:?} does not hold {text:?}");
    team().num_threads(3).schedule(Schedule::Dynamic(1)).parallel(|cx| {
        assert_eq!(cx.reduce(0..100, omp_core::op::Sum, |_, i| i), 4950);
    });
}

/// A count that threads add to, and can wait for.
#[derive(Clone, Default)]
struct Count(Arc<AtomicUsize>);

impl Count {
    fn add(&self) -> usize {
        self.0.fetch_add(1, SeqCst)
    }

    fn get(&self) -> usize {
        self.0.load(SeqCst)
    }

    fn wait_for(&self, count: usize) {
        while self.get() < count {
            std::thread::sleep(std::time::Duration::from_micros(100));
        }
    }

    /// How many clones are alive. It shows whether the closures and results that held one were dropped.
    fn clones(&self) -> usize {
        Arc::strong_count(&self.0) - 1
    }
}

/// Runs this program's tests that match `filters` in a new process, with these variables.
#[track_caller]
fn rerun(filters: &[&str], variables: &[(&str, &str)]) {
    let mut command = Command::new(std::env::current_exe().unwrap());
    let output = command.args(filters).envs(variables.iter().copied()).env(RERUN, "1").output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && !report.contains("ok. 0 passed"), "with {variables:?}: {report}");
}

const RERUN: &str = "API_TEST_RERUN";

/// Runs `body`, which is that of the test `name`, in a process of its own.
#[track_caller]
fn in_new_process(name: &str, variables: &[(&str, &str)], body: impl FnOnce()) {
    if std::env::var_os(RERUN).is_some() { body() } else { rerun(&[name], variables) }
}

#[test]
fn the_tour_holds_at_every_default_team_size() {
    for size in SIZES {
        rerun(&["tour::", "macros::"], &[("OMP_NUM_THREADS", &size.to_string()), ("OMP_SCHEDULE", "dynamic,3")]);
    }
}

/// A tool or debugger turns every shortcut off, and ends each region in a barrier.
#[test]
fn failures_are_handled_under_a_debugger_and_with_cancellation_on() {
    let variables = [("OMP_DEBUG", "enabled"), ("OMP_CANCELLATION", "true")];
    rerun(&["tour::", "panics::", "agreement::", "smuggling::"], &variables);
}
