//! Runs the program as a child, and outlives it however it ends.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io;
use std::ops::Range;
use std::os::fd::AsFd;
use std::path::Path;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify};
use nix::sys::signal::Signal::{self, *};
use nix::sys::signal::{SigSet, SigmaskHow, kill};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::ForkResult;
use omp_profile::now;

use crate::launch::Launch;
use crate::sys;

/// The signals by which people and batch systems address a job. They are meant for the program.
const PASSED_ON: [Signal; 6] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];

/// A run that is over.
pub struct Run {
    pub(super) command: String,
    pub(super) time: Range<u64>,
    pub ending: Ending,
    /// When each record was let go of. That is the only trace of the moment at which a process was killed.
    pub(super) closed: HashMap<OsString, u64>,
}

/// How the program ended.
#[derive(Clone, Copy)]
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
    /// Runs the program, whose processes keep their records in `records`.
    pub fn watch(launch: Launch, records: &Path) -> io::Result<Self> {
        let closings = Inotify::init(InitFlags::IN_CLOEXEC | InitFlags::IN_NONBLOCK)?;
        closings.add_watch(records, AddWatchFlags::IN_CLOSE_WRITE)?;
        let awaited: SigSet = PASSED_ON.into_iter().chain([SIGCHLD]).collect();
        let mask = awaited.thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
        let signals = SignalFd::with_flags(&awaited, SfdFlags::SFD_CLOEXEC | SfdFlags::SFD_NONBLOCK)?;

        let (command, start) = (launch.command_line(), now());
        let ForkResult::Parent { child: program } = sys::fork(mask)? else { launch.exec().exit() };
        let mut closed = HashMap::new();
        let ending = loop {
            let mut sources = [signals.as_fd(), closings.as_fd()].map(|source| PollFd::new(source, PollFlags::POLLIN));
            poll(&mut sources, PollTimeout::NONE).or_else(|cause| (cause == Errno::EINTR).then_some(0).ok_or(cause))?;
            let files = closings.read_events().into_iter().flatten().filter_map(|event| event.name);
            closed.extend(files.map(|file| (file, now())));
            while let Some(received) = signals.read_signal()? {
                // What the terminal sends, such as Ctrl-C, has reached the program too.
                let is_from_process = received.ssi_code <= libc::SI_USER;
                if is_from_process && let Ok(signal) = Signal::try_from(received.ssi_signo as i32) {
                    let _ = kill(program, signal);
                }
            }
            if let Some(status) = sys::try_wait(program)? {
                break Ending::of(status);
            }
        };
        // The signals stay blocked, so that a second Ctrl-C does not cost the report.
        Ok(Self { command, time: start..now(), ending, closed })
    }
}
