//! Runs the program as a child, and outlives it however it ends.

use std::collections::HashMap;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify};
use nix::sys::signal::Signal::{self, *};
use nix::sys::signal::{SigSet, SigmaskHow, kill};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::ForkResult;
use omp_profile::now;
use serde::{Deserialize, Serialize};

use super::journal::{self, Journal};
use super::sampler::Sampler;
use crate::launch::Launch;
use crate::sys;

/// The signals by which people and batch systems address a job. They are meant for the program.
const PASSED_ON: [Signal; 6] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];

/// The journal of [`Event`]s.
pub const RUN_FILE: &str = "run";

#[derive(Serialize, Deserialize)]
enum Event {
    Began { time: u64, command: String },
    Closed { time: u64, file: String },
    Ended { time: u64, ending: Ending },
}

/// What `omp profile` has seen of a run. It has seen nothing of records that a program has begun by itself.
#[derive(Default)]
pub struct Run {
    pub command: Option<String>,
    pub start: Option<u64>,
    pub end: Option<(u64, Ending)>,
    /// When each record was let go of. That is the only trace of the moment at which a process was killed.
    closed: HashMap<String, u64>,
}

/// How the program ended.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Ending {
    Exited(i32),
    Killed(i32),
}

impl Ending {
    fn of(wait_status: i32) -> Self {
        if libc::WIFSIGNALED(wait_status) {
            Self::Killed(libc::WTERMSIG(wait_status))
        } else {
            Self::Exited(libc::WEXITSTATUS(wait_status))
        }
    }

    /// The status that a shell would give.
    pub fn exit_status(self) -> i32 {
        match self {
            Self::Exited(status) => status,
            Self::Killed(signal) => 128 + signal,
        }
    }
}

impl Run {
    pub fn read(records: &Path) -> Self {
        let mut run = Self::default();
        for event in journal::read(&records.join(RUN_FILE)) {
            match event {
                Event::Began { time, command } => (run.start, run.command) = (Some(time), Some(command)),
                Event::Closed { time, file } => _ = run.closed.insert(file, time),
                Event::Ended { time, ending } => run.end = Some((time, ending)),
            }
        }
        run
    }

    pub fn closing_of(&self, record: &Path) -> Option<u64> {
        self.closed.get(record.file_name()?.to_str()?).copied()
    }
}

/// Takes samples, and then waits until the next are due. Returns early, and true, if a source can be read.
pub fn wait_for(sources: &[BorrowedFd], sampler: Option<&mut Sampler>) -> nix::Result<bool> {
    let mut sources: Vec<PollFd> = sources.iter().map(|&source| PollFd::new(source, PollFlags::POLLIN)).collect();
    let milliseconds = sampler.map(|sampler| u16::try_from(sampler.work().as_millis() + 1).unwrap_or(u16::MAX));
    match poll(&mut sources, PollTimeout::from(milliseconds)) {
        Err(Errno::EINTR) => Ok(false),
        ready => Ok(ready? > 0),
    }
}

/// Runs the program, whose processes keep their records in `records`. Samples are taken `from` that time on.
pub fn watch(launch: Launch, records: &Path, from: u64) -> io::Result<Ending> {
    let closings = Inotify::init(InitFlags::IN_CLOEXEC | InitFlags::IN_NONBLOCK)?;
    closings.add_watch(records, AddWatchFlags::IN_CLOSE_WRITE)?;
    let awaited: SigSet = PASSED_ON.into_iter().chain([SIGCHLD]).collect();
    // The signals stay blocked, so that neither a second Ctrl-C nor a limit on the size of files costs the report.
    let mask = (awaited | SIGXFSZ).thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
    let signals = SignalFd::with_flags(&awaited, SfdFlags::SFD_CLOEXEC | SfdFlags::SFD_NONBLOCK)?;

    let mut journal = Journal::create(&records.join(RUN_FILE))?;
    journal.add(&Event::Began { time: now(), command: launch.command_line() });
    let ForkResult::Parent { child: program } = sys::fork(mask)? else { launch.exec().exit() };
    let mut sampler = Sampler::new(program.as_raw(), records, from).ok();
    loop {
        if !wait_for(&[signals.as_fd(), closings.as_fd()], sampler.as_mut())? {
            continue;
        }
        for file in closings.read_events().into_iter().flatten().filter_map(|event| event.name) {
            journal.add(&Event::Closed { time: now(), file: file.to_string_lossy().into() });
        }
        while let Some(received) = signals.read_signal()? {
            // What the terminal sends, such as Ctrl-C, has reached the program too.
            let is_from_process = received.ssi_code <= libc::SI_USER;
            if is_from_process && let Ok(signal) = Signal::try_from(received.ssi_signo as i32) {
                let _ = kill(program, signal);
            }
        }
        if let Some(ending) = sys::try_wait(program)?.map(Ending::of) {
            journal.add(&Event::Ended { time: now(), ending });
            return Ok(ending);
        }
    }
}
