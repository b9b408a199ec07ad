//! Stops every thread of a process, and lets them go on as they were.
//!
//! It sends no signal, so neither the program nor its parent sees a stop. If `omp` is killed, the kernel lets them go.

use std::collections::HashMap;
use std::io;
use std::time::{Duration, Instant};

use nix::unistd::Pid;

use crate::remote::process::{self, Process};
use crate::sys::{self, trace};

/// A thread in an uninterruptible call, such as a read from a lost file server, does not stop until that returns.
const TIMEOUT: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_micros(200);

/// The threads go on when this is dropped. They are listed by the ids that they have in their own PID namespace.
pub struct Pause(HashMap<i32, Thread>);

pub struct Thread {
    pub tid: i32,
    state: State,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Stopping,
    /// With the signal that it was about to handle, or zero.
    Stopped(i32),
    Ended,
}

impl Pause {
    pub fn new(process: &Process) -> Result<Self, String> {
        let (mut pause, deadline) = (Self(HashMap::new()), Instant::now() + TIMEOUT);
        let refusal = |cause| process::refusal(process.pid, &cause);
        // A thread may start another until it has stopped.
        while pause.seize_new_threads(process.pid).map_err(refusal)? && Instant::now() < deadline {
            for thread in pause.0.values_mut() {
                thread.wait_until(deadline);
            }
        }
        Ok(pause)
    }

    /// Returns whether there were any.
    fn seize_new_threads(&mut self, pid: i32) -> io::Result<bool> {
        let before = self.0.len();
        for tid in process::thread_ids(pid)? {
            let own_id = process::status(tid, "NSpid").and_then(|ids| ids.split_whitespace().last()?.parse().ok());
            let std::collections::hash_map::Entry::Vacant(entry) = self.0.entry(own_id.unwrap_or(tid)) else {
                continue;
            };
            match trace::interrupt(tid) {
                Ok(()) => _ = entry.insert(Thread { tid, state: State::Stopping }),
                Err(_) if process::has_ended(tid) => {}
                Err(cause) => return Err(cause),
            }
        }
        Ok(self.0.len() > before)
    }

    pub fn thread(&self, own_id: i32) -> Option<&Thread> {
        self.0.get(&own_id)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_complete(&self) -> bool {
        self.0.values().all(|thread| thread.state != State::Stopping)
    }
}

impl Thread {
    fn wait_until(&mut self, deadline: Instant) {
        while self.state == State::Stopping {
            self.state = match sys::try_wait(Pid::from_raw(self.tid)) {
                Ok(None) if Instant::now() >= deadline => return,
                // A main thread that has ended is not reported while others live.
                Ok(None) if process::has_ended(self.tid) => State::Ended,
                Ok(None) => {
                    std::thread::sleep(POLL);
                    State::Stopping
                }
                Ok(Some(status)) if status >> 16 == libc::PTRACE_EVENT_STOP => State::Stopped(0),
                Ok(Some(status)) if libc::WIFSTOPPED(status) => State::Stopped(libc::WSTOPSIG(status)),
                _ => State::Ended,
            };
        }
    }

    pub fn registers(&self) -> Option<libc::user_regs_struct> {
        trace::registers(self.tid).ok()
    }
}

impl Drop for Pause {
    fn drop(&mut self) {
        for thread in self.0.values() {
            if let State::Stopped(signal) = thread.state {
                // This fails only if the thread has been killed meanwhile.
                let _ = trace::detach(thread.tid, signal);
            }
        }
    }
}
