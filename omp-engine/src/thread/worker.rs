//! A worker's life.

use std::sync::atomic::{Ordering::*, fence};

use omp_ompt::{ThreadKind, ThreadState};

use super::agents::Agents;
use super::wait::{self, Polling, WaitSpec};
use super::{SharedThread, Thread, agent, pool, registry};
use crate::sync::mailbox::CAPACITY;
use crate::sync::spin_lock::relax_while;
use crate::sys::FloatMode;
use crate::team::{Job, fork};

const IDLE: WaitSpec = WaitSpec::in_barrier(ThreadState::Idle);

/// What an idle worker can be told to do, in place of a job's function.
#[derive(Clone, Copy)]
pub(super) enum Order {
    /// Sleep until the next post, whatever the wait policy.
    Sleep,
    /// The same, but end after a while if it is one of too many.
    Rest,
    /// Be one of the [`Agents`] whose address follows.
    Serve,
    Exit,
    ReportEnd,
}

pub(super) fn order(thread: &SharedThread, order: Order) {
    order_with(thread, order, &[]);
}

pub(super) fn order_with(thread: &SharedThread, order: Order, words: &[usize]) {
    // Nobody waits for an idle worker to take an order to rest.
    relax_while(|| thread.mailbox.is_busy());
    thread.mailbox.post(0, order as usize, words);
    fence(SeqCst);
    thread.parker.wake();
}

/// Serves the regions posted to this worker, until it is told to stop.
pub(super) fn run(thread: &'static Thread) {
    thread.waiting.set(Some(ThreadState::Idle));
    // A new thread often starts on its creator's CPU.
    thread.spin_policy.crowding.expect();
    registry::register(thread);
    emit!(ThreadBegin(ThreadKind::Worker, &thread.data));
    let mut buffer = [0; CAPACITY];
    let mut phase = u64::MAX;
    loop {
        // Read ahead of the post, where it costs no time.
        let float_mode = FloatMode::current();
        // A join has no release step: a worker that has finished waits for the next region immediately, and until
        // then helps with the tasks that the last one has left.
        if !wait::spin_briefly(thread, Polling::Eager, Some(phase), || thread.mailbox.is_busy()) {
            wait::in_phase(thread, IDLE, phase, || thread.mailbox.is_busy());
        }
        let (region, function, words) = thread.mailbox.read(&mut buffer);
        if function <= Order::ReportEnd as usize {
            std::hint::cold_path();
            go_home(thread);
            if function <= Order::Serve as usize {
                thread.mailbox.finish(0);
                match words {
                    &[agents] => agent::run(thread, Agents::at(agents)),
                    _ if function == Order::Rest as usize => pool::rest(thread),
                    _ => sleep_until_posted(thread),
                }
                continue;
            }
            emit!(ThreadEnd(&thread.data));
            if function == Order::Exit as usize {
                break;
            }
            thread.mailbox.finish(0);
            continue;
        }
        // SAFETY: a worker is given its member before a job is posted to it, and the mailbox orders that after the
        // member's last use by another thread.
        let member = unsafe { (*thread.next_member.load(Relaxed)).take_over() };
        // SAFETY: only `fork` posts anything but an order.
        phase = fork::serve(thread, member, region, unsafe { Job::from_message(function, words) }, float_mode);
    }
    registry::unregister(thread);
}

#[cold]
pub(super) fn sleep_until_posted(thread: &Thread) {
    while !thread.mailbox.is_busy() {
        thread.parker.sleep_unless(None, || thread.mailbox.is_busy());
    }
}

/// Returns to the thread's own team of one.
pub(crate) fn go_home(thread: &Thread) {
    thread.switch_to(thread.home.implicit_task());
    thread.member.set(thread.home);
}
