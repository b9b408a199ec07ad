//! A free agent's life: it answers calls, and is a guest of one team after another.

#![forbid(unsafe_code)]

use std::sync::atomic::Ordering::*;

use omp_ompt::{Endpoint, ThreadState};

use super::agents::{Agents, Duty, STARTING};
use super::backoff::Backoff;
use super::wait::{self, Polling, Runs};
use super::{Thread, exit, pool, worker};
use crate::mode;
use crate::sync::deque::Entry;
use crate::sync::steal::Search;
use crate::sys::clock::{self, Ticks, micros};
use crate::task::{Constraint, complete, guests_numbers, run};
use crate::team::open::{self, Attendance};
use crate::team::{LocalMember, Team, join};

/// How long a guest looks for work in its team before it answers another's call. Claiming private work takes about that.
const LOYALTY: Ticks = micros(3);

/// Returns once the thread is an idle worker again, and has been given something else to do.
pub(super) fn run(thread: &'static Thread, agents: &'static Agents) {
    STARTING.fetch_sub(1, Release);
    agents.unpin(thread);
    thread.spin_policy.impose(None);
    let (mut backoff, forks) = (Backoff::new(thread), pool::forks());
    loop {
        let duty = thread.agent.take_summons().map(Duty::Post).or_else(|| agents.answer(thread));
        let stay = Stay { thread, agents, backoff: &mut backoff, called_since: None };
        match duty {
            Some(Duty::Post(post)) => as_initial_task(thread, || post.serve(stay)),
            Some(Duty::Seat(member)) => Guest::new(member, stay).visit(),
            Some(Duty::Job(job)) => {
                agents.in_jobs.fetch_add(1, Relaxed);
                as_initial_task(thread, || run_job(stay, job));
                agents.in_jobs.fetch_sub(1, Relaxed);
            }
            None if !Agents::are_recalled() && stay.backoff.spin() => {}
            None if agents.release(thread) => break,
            None => {}
        }
        if pool::forks() != forks {
            // It is all that this child has, and has no program to go back to.
            std::process::exit(0);
        }
    }
    backoff.next_timeout();
    pool::rest(thread);
    backoff.finish();
}

fn run_job(mut stay: Stay, job: impl FnOnce()) {
    stay.run_on_its_own(job);
    pool::take_back_workers(stay.thread);
}

/// An agent's time in one place.
pub(crate) struct Stay<'a> {
    pub thread: &'static Thread,
    agents: &'static Agents,
    backoff: &'a mut Backoff<'static>,
    /// When it first saw a call from elsewhere, since its last work.
    called_since: Option<Ticks>,
}

impl Stay<'_> {
    /// From now on it counts the time that it is idle, among this many that wait at this address.
    pub fn begin(&mut self, place: usize, threads: u32, longest_spin: Ticks) {
        self.backoff.finish();
        self.backoff.set_limit(longest_spin);
        self.thread.spin_policy.crowding.wait_among(place, threads);
    }

    #[inline(always)]
    fn begin_work(&mut self) {
        self.thread.agent.become_busy();
        self.backoff.finish();
        self.called_since = None;
    }

    /// Runs work that belongs to no team, in the thread's initial task.
    #[inline]
    pub fn run_on_its_own(&mut self, work: impl FnOnce()) {
        let thread = self.thread;
        self.begin_work();
        let idle = thread.waiting.take();
        work();
        join::settle_implicit_task(thread);
        thread.waiting.set(idle);
        thread.agent.become_idle();
    }

    /// Returns false when it has been idle for long enough to leave, or is wanted elsewhere. `own_calls` of those that are
    /// waiting are from here.
    pub fn pass_a_moment(&mut self, own_calls: usize) -> bool {
        if self.agents.has_calls_beyond(own_calls) {
            let now = clock::now();
            if clock::between(*self.called_since.get_or_insert(now), now) >= LOYALTY {
                return false;
            }
        }
        !self.thread.agent.is_summoned() && !Agents::are_recalled() && self.backoff.spin()
    }
}

/// Tools need a task that the thread leaves for the program's.
fn as_initial_task(thread: &'static Thread, work: impl FnOnce()) {
    let report = |endpoint| {
        let idle = thread.waiting.take();
        exit::report_initial_task(thread, endpoint);
        thread.waiting.set(idle);
    };
    thread.home.start_initial_task();
    report(Endpoint::Begin);
    work();
    report(Endpoint::End);
}

struct Guest<'a> {
    thread: &'static Thread,
    member: &'static LocalMember,
    stay: Stay<'a>,
    is_open: bool,
    attendance: Attendance,
    /// Whether its seat is open to offers.
    is_ready: bool,
}

impl<'a> Guest<'a> {
    fn new(member: &'static LocalMember, stay: Stay<'a>) -> Self {
        let (is_open, attendance) = (member.team.is_open(), Attendance::default());
        Self { thread: stay.thread, member, stay, is_open, attendance, is_ready: false }
    }

    fn visit(mut self) {
        let (thread, member) = (self.thread, self.member);
        self.stay.begin(std::ptr::from_ref(member.team).addr(), member.team.size(), Ticks::MAX);
        let mut stay = || {
            thread.member.set(member);
            let search = self.work();
            worker::go_home(thread);
            member.vacate();
            if search.leave_seat() {
                member.team.call_agent();
            }
        };
        if member.team.is_open() || !mode::is_traced() { stay() } else { as_initial_task(thread, stay) }
    }

    /// Works for the team until it has nothing more, and returns its last search.
    fn work(&mut self) -> Search<&'static Team, Constraint> {
        let (member, runs) = (self.member, if self.is_open { Runs::Any } else { Runs::ForPool });
        let constraint = Constraint::of(self.thread, runs).expect("a guest runs tasks");
        loop {
            let phase = member.team.queues.phase();
            member.counters.start_region(phase);
            // Only an open team stays in its phase, so that the guest need not close its deque between tasks.
            let mut search = member.search(phase, constraint, !self.is_open);
            let stays = self.work_in_phase(&mut search);
            search.finish();
            complete::flush(self.thread);
            if !stays {
                member.close_deque();
                return search;
            }
        }
    }

    /// Returns false when it is time to leave.
    fn work_in_phase(&mut self, search: &mut Search<&'static Team, Constraint>) -> bool {
        let (thread, member, mut is_last_look) = (self.thread, self.member, false);
        while member.team.queues.has_tasks(search.phase()) {
            if member.seat.has_offer() {
                self.take_offers(search);
            } else if let Some(entry) = search.find(is_last_look) {
                if self.close_seat() {
                    self.run_task(entry, search);
                } else {
                    // Either may be long, and only a task can stay within the others' reach.
                    self.begin_work();
                    member.push(entry);
                }
            } else if is_last_look && self.close_seat() {
                self.attendance.pause(thread);
                return false;
            } else {
                is_last_look = is_last_look || !self.pass_a_moment();
                continue;
            }
            thread.agent.become_idle();
            is_last_look = false;
        }
        true
    }

    /// Loops often come in a row. Then a search would only disturb the deques, so it waits a little for the next offer.
    fn take_offers(&mut self, search: &mut Search<&'static Team, Constraint>) {
        let (thread, member) = (self.thread, self.member);
        search.finish();
        complete::flush(thread);
        loop {
            open::run_offer(thread, member, || self.begin_work());
            if !wait::spin_briefly(thread, Polling::Eager, None, || member.seat.has_offer()) {
                return;
            }
        }
    }

    #[inline(always)]
    fn run_task(&mut self, entry: Entry, search: &mut Search<&'static Team, Constraint>) {
        self.begin_work();
        if !self.is_open {
            self.member.set_thread_nums(guests_numbers(entry));
        }
        if run::entry(self.thread, entry) {
            search.note_foreign_task();
        }
    }

    /// It holds some of the team's work.
    #[inline(always)]
    fn begin_work(&mut self) {
        self.stay.begin_work();
        self.member.team.call_agent();
        if self.is_open {
            self.attendance.begin(self.thread, self.member);
        }
    }

    /// Returns false when it has been idle for long enough to leave.
    fn pass_a_moment(&mut self) -> bool {
        let (thread, door) = (self.thread, &self.member.team.queues.door);
        complete::flush(thread);
        self.attendance.pause(thread);
        debug_assert!(thread.waiting.state() == Some(ThreadState::Idle));
        if self.is_open && !mode::is_traced() {
            self.open_seat();
        }
        !door.is_overfull() && self.stay.pass_a_moment(door.has_called().into())
    }

    #[inline(always)]
    fn open_seat(&mut self) {
        if !std::mem::replace(&mut self.is_ready, true) {
            self.member.seat.open();
        }
    }

    /// Returns false if it has an offer instead.
    #[inline(always)]
    fn close_seat(&mut self) -> bool {
        self.is_ready = self.is_ready && !self.member.seat.close();
        !self.is_ready
    }
}
