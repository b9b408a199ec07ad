//! The threads that carry out `nowait` constructs on GPUs, each through a queue of its own.

use std::cell::Cell;
use std::sync::LazyLock;
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use parking_lot::{Condvar, Mutex};

use crate::host;

/// As many as libomp has.
const MOST_HELPERS: usize = 8;
/// How long one looks for another job before it sleeps: several times what waking it takes.
const SPIN_TIME: Duration = Duration::from_micros(200);

type Job = Box<dyn FnOnce() + Send>;

struct Counts {
    helpers: usize,
    /// The jobs that are queued or running.
    jobs: usize,
    /// The process that has the helpers. A forked child has none.
    process: u32,
}

static JOBS: LazyLock<(Sender<Job>, Receiver<Job>)> = LazyLock::new(crossbeam_channel::unbounded);
static COUNTS: Mutex<Counts> = Mutex::new(Counts { helpers: 0, jobs: 0, process: 0 });
static NO_JOBS: Condvar = Condvar::new();

thread_local!(static IS_HELPER: Cell<bool> = const { Cell::new(false) });

pub fn is_helper() -> bool {
    IS_HELPER.get()
}

/// Runs `job` on a helper, or here if there can be none.
pub fn run(job: impl FnOnce() + Send + 'static) {
    let mut counts = COUNTS.lock();
    if counts.helpers <= counts.jobs
        && counts.helpers < MOST_HELPERS
        && thread::Builder::new().name("omp-target".into()).spawn(help).is_ok()
    {
        if counts.helpers == 0 {
            counts.process = std::process::id();
            // SAFETY: the library is never unloaded. Being later than the driver's handler, this one runs before it.
            unsafe { libc::atexit(wait_for_all) };
        }
        counts.helpers += 1;
    }
    if counts.helpers == 0 || counts.process != std::process::id() {
        drop(counts);
        return job();
    }
    counts.jobs += 1;
    drop(counts);
    JOBS.0.send(Box::new(job)).expect("the receiver is a static");
}

fn help() {
    IS_HELPER.set(true);
    (host::table().unbind)();
    loop {
        let start = Instant::now();
        while JOBS.1.is_empty() && start.elapsed() < SPIN_TIME {
            thread::yield_now();
        }
        JOBS.1.recv().expect("the sender is a static")();
        let mut counts = COUNTS.lock();
        counts.jobs -= 1;
        if counts.jobs == 0 {
            NO_JOBS.notify_all();
        }
    }
}

/// Lets the constructs that a program has not waited for end before the driver does.
extern "C" fn wait_for_all() {
    if !is_helper() && !host::is_failing() {
        NO_JOBS.wait_while(&mut COUNTS.lock(), |counts| counts.jobs > 0 && counts.process == std::process::id());
    }
}
