//! Stops every thread of a process, and lets them go on as they were.
//!
//! It sends no signal, so neither the program nor its parent sees a stop. If `omp` is killed, the kernel lets them go.

use std::collections::HashMap;
use std::ffi::c_void;
use std::io;
use std::mem::MaybeUninit;
use std::time::{Duration, Instant};

use super::process::{self, Process};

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

/// # Safety
/// `data` is what `request` expects.
unsafe fn trace(request: impl Into<i64>, tid: i32, address: usize, data: *mut c_void) -> io::Result<()> {
    // SAFETY: the caller's promise.
    let result = unsafe { libc::ptrace(request.into() as _, tid, address, data) };
    if result == -1 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn order(request: impl Into<i64>, tid: i32, number: i32) -> io::Result<()> {
    // SAFETY: the three requests that this is used for take a number.
    unsafe { trace(request, tid, 0, number as usize as *mut c_void) }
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
            match order(libc::PTRACE_SEIZE, tid, 0).and_then(|()| order(libc::PTRACE_INTERRUPT, tid, 0)) {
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
            let mut status = 0;
            // SAFETY: `status` is writable.
            self.state = match unsafe { libc::waitpid(self.tid, &mut status, libc::__WALL | libc::WNOHANG) } {
                0 if Instant::now() >= deadline => return,
                // A main thread that has ended is not reported while others live.
                0 if process::has_ended(self.tid) => State::Ended,
                0 => {
                    std::thread::sleep(POLL);
                    State::Stopping
                }
                1.. if status >> 16 == libc::PTRACE_EVENT_STOP => State::Stopped(0),
                1.. if libc::WIFSTOPPED(status) => State::Stopped(libc::WSTOPSIG(status)),
                _ => State::Ended,
            };
        }
    }

    pub fn registers(&self) -> Option<libc::user_regs_struct> {
        let mut registers = MaybeUninit::<libc::user_regs_struct>::zeroed();
        let mut place = libc::iovec { iov_base: registers.as_mut_ptr().cast(), iov_len: size_of_val(&registers) };
        // SAFETY: the request fills the place that it is given, and any bytes are valid registers.
        unsafe {
            trace(libc::PTRACE_GETREGSET, self.tid, libc::NT_PRSTATUS as usize, (&raw mut place).cast()).ok()?;
            Some(registers.assume_init())
        }
    }
}

impl Drop for Pause {
    fn drop(&mut self) {
        for thread in self.0.values() {
            if let State::Stopped(signal) = thread.state {
                // This fails only if the thread has been killed meanwhile.
                let _ = order(libc::PTRACE_DETACH, thread.tid, signal);
            }
        }
    }
}
