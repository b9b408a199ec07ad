//! A worker's life.

use std::sync::atomic::{Ordering::*, fence};

use omp_ompt::{ThreadKind, ThreadState};

use super::Thread;
use super::wait::{Polling, WaitSpec};
use crate::sync::mailbox::CAPACITY;
use crate::sys::FloatMode;
use crate::team::Job;

const IDLE: WaitSpec = WaitSpec::in_barrier(ThreadState::Idle);

/// What an idle worker can be told to do, in place of a job's function.
#[derive(Clone, Copy)]
pub(super) enum Order {
    /// Sleep until the next post, whatever the wait policy.
    Sleep,
    Exit,
    ReportEnd,
}

impl Thread {
    pub(super) fn order(&self, order: Order) {
        self.mailbox.post(0, order as usize, &[]);
        fence(SeqCst);
        self.bell.parker.wake();
    }

    /// Serves the regions posted to this worker, until it is told to stop.
    pub(super) fn work(&'static self) {
        self.waiting.set(Some(ThreadState::Idle));
        // A new thread often starts on its creator's CPU.
        self.spin_policy.crowding.expect();
        self.attach();
        self.appear_to_debuggers();
        emit!(ThreadBegin(ThreadKind::Worker, &self.data));
        let mut buffer = [0; CAPACITY];
        let mut phase = u64::MAX;
        loop {
            // Read ahead of the post, where it costs no time.
            let float_mode = FloatMode::current();
            // A join has no release step: a worker that has finished waits for the next region at once, and until
            // then helps with the tasks that the last one has left.
            if !self.spin_briefly(Polling::Eager, Some(phase), || self.mailbox.is_busy()) {
                self.wait_in_phase(IDLE, phase, || self.mailbox.is_busy());
            }
            let (region, function, words) = self.mailbox.read(&mut buffer);
            if function <= Order::ReportEnd as usize {
                std::hint::cold_path();
                self.go_home();
                if function == Order::Sleep as usize {
                    self.mailbox.finish(0);
                    self.sleep_until_posted();
                    continue;
                }
                emit!(ThreadEnd(&self.data));
                if function == Order::Exit as usize {
                    break;
                }
                self.mailbox.finish(0);
                continue;
            }
            // SAFETY: a worker is seated before a job is posted to it, and members are never freed.
            let member = unsafe { &*self.bell.next_member.load(Relaxed) };
            // SAFETY: only `fork` posts anything but an order.
            phase = self.serve(member, region, unsafe { Job::from_message(function, words) }, float_mode);
        }
        self.vanish_from_debuggers();
    }

    #[cold]
    fn sleep_until_posted(&self) {
        while !self.mailbox.is_busy() {
            self.bell.parker.sleep_unless(None, || self.mailbox.is_busy());
        }
    }

    /// Returns to the thread's own team of one.
    pub(crate) fn go_home(&self) {
        self.switch_to(self.home.implicit_task());
        self.member.set(self.home);
    }
}
