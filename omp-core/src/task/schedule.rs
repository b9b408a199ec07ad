//! Queueing tasks and running them. [`crate::sync::queues`] and [`crate::sync::steal`] have the protocols.

use std::ptr::{NonNull, null_mut};
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering::*};
use std::time::Duration;

use omp_ompt::{SyncKind, TaskFlags, TaskStatus, ThreadState};

use super::{Chain, Constraint, Marks, Queued, Task, TaskPtr};
use crate::mode;
use crate::policy::flood::DEEP;
use crate::site::Site;
use crate::sync::deque::Entry;
use crate::sync::queues::{self, End, Lane, MemberQueues, Parkers, Seat, TeamQueues};
use crate::sync::steal::Scope;
use crate::team::{Member, Team};
use crate::thread::Thread;
use crate::thread::wait::{Runs, Wait};

/// Under a race detector, a thread pauses after this many of its first tasks in a phase.
const SHUFFLED_TASKS: u32 = 16;
/// This many ancestors take a few hundred kilobytes.
const LONG_CHAIN: u32 = 1024;
/// A prime, so that each sibling of a link has its turn.
const HELD_BACK_ONE_IN: u8 = 61;

/// The task in which a member sleeps, while it may run only that one's descendants.
#[derive(Default)]
pub(crate) struct Sleeper {
    /// It is only compared, since the task may be gone by then.
    task: AtomicPtr<Task>,
    depth: AtomicU32,
}

impl Sleeper {
    pub fn set(&self, task: Option<TaskPtr>) {
        self.depth.store(task.map_or(0, |task| task.depth.get()), Relaxed);
        self.task.store(task.map_or(null_mut(), |task| task.0.as_ptr()), Release);
    }
}

impl queues::Team for &'static Team {
    #[inline(always)]
    fn queues(self) -> &'static TeamQueues {
        &self.queues
    }

    #[inline(always)]
    fn size(self) -> u32 {
        self.members().len() as u32
    }

    #[inline(always)]
    fn member(self, num: u32) -> &'static MemberQueues {
        &Team::member(self, num).queues
    }

    /// It follows the task's ancestors or the team's members, whichever are fewer.
    fn sleeping_ancestors(self, entry: Entry) -> Parkers {
        let parent = Queued::of(entry).parent();
        let wake_if_in = |member: &Member, task: TaskPtr| {
            let (mark, task) = (&member.sleeper.task, task.0.as_ptr());
            let is_there =
                mark.load(Acquire) == task && mark.compare_exchange(task, null_mut(), Relaxed, Relaxed).is_ok();
            is_there.then(|| Some(&member.occupant()?.bell.parker))?
        };
        if parent.depth.get() <= Team::size(self) {
            let ancestors = std::iter::successors(Some(parent), |task| task.is_explicit().then(|| task.creator()));
            return ancestors.filter_map(|task| wake_if_in(task.member.get(), task)).collect();
        }
        let sleepers = self.members().iter().filter(|member| !member.sleeper.task.load(Acquire).is_null());
        sleepers
            .filter_map(|member| wake_if_in(member, parent.ancestor_at(member.sleeper.depth.load(Relaxed))))
            .collect()
    }

    #[inline(always)]
    fn can_move(self, entry: Entry) -> bool {
        matches!(Queued::of(entry), Queued::Task(_))
    }
}

impl Member {
    #[inline(always)]
    pub(super) fn queue_seat(&self) -> Seat<&'static Team> {
        Seat { team: self.team, num: self.num, phase: self.phase() }
    }

    /// For its own thread.
    #[inline(always)]
    pub(super) fn push(&self, entry: Entry) {
        #[cold]
        #[inline(never)]
        fn publish(member: &Member) {
            // SAFETY: only a member's own thread creates tasks as that member.
            unsafe { member.queue_seat().publish() };
        }
        // SAFETY: as above.
        if !unsafe { self.queues.push(entry) } {
            publish(self);
        }
    }

    /// For its own thread, as it leaves a phase.
    #[inline(always)]
    pub(crate) fn close_deque(&self) {
        if !self.queues.is_closed() {
            // SAFETY: the caller is the member's thread.
            unsafe { self.queue_seat().close() };
        }
    }
}

impl Thread {
    /// Queues a counted task that is ready to run. This thread is a member of its team.
    #[inline(always)]
    pub(super) fn enqueue(&self, task: TaskPtr) {
        match task.priority.get() {
            0 if task.depth.get() >= LONG_CHAIN && self.holds_back(task) => {}
            0 => self.member().push(task.entry()),
            priority => self.member().queue_seat().push_in_line(Lane::Urgent, priority, task.entry()),
        }
    }

    /// A chain sheds its finished ancestors only when a link starts after all that was queued beside it. Nothing says
    /// which task is the link, so now and then one goes behind all others.
    #[cold]
    fn holds_back(&self, task: TaskPtr) -> bool {
        let member = self.member();
        member.tally.deep_tasks.update(|count| (count + 1) % HELD_BACK_ONE_IN);
        let is_held = member.tally.deep_tasks.get() == 0 && member.queues.line_len(Lane::Yielded) < DEEP;
        if is_held {
            member.queue_seat().push_in_line(Lane::Yielded, 0, task.entry());
        }
        is_held
    }

    /// This thread's newest task, if it may run that and none of its own is more urgent.
    #[inline(always)]
    fn take_newest(&self, constraint: Constraint) -> Option<Entry> {
        let (member, wants) = (self.member(), |entry| constraint.allows(entry));
        (member.queues.line_len(Lane::Urgent) == 0).then_some(())?;
        // SAFETY: this is the member's thread.
        unsafe {
            member.queues.pop(wants).or_else(|| {
                member.queues.has_tasks().then(|| member.queue_seat().take_shared(End::Newest(1), wants))?
            })
        }
    }

    /// Runs one descendant of the current task, if this thread has queued any.
    pub(super) fn run_a_descendant(&'static self, why: TaskStatus) -> bool {
        let Some(constraint) = Constraint::of(self, Runs::Descendants) else { return false };
        // SAFETY: this is the member's thread.
        self.run_if_any(unsafe { self.member().queue_seat().take_own(constraint) }, why)
    }

    /// Runs this thread's newest tasks, as long as they are children that a `taskwait` would run.
    pub(super) fn run_own_while(&'static self, goes_on: impl Fn() -> bool) {
        let Some(constraint) = Constraint::of(self, Runs::Children) else { return };
        while goes_on() && self.run_if_any(self.take_newest(constraint), TaskStatus::Switch) {}
    }

    /// Runs this child of the current task, if it is in this thread's deque.
    pub(super) fn run_if_queued_here(&'static self, child: TaskPtr) {
        let (member, is_it) = (self.member(), |entry| entry == child.entry());
        // SAFETY: this is the member's thread.
        let take = || unsafe { member.queue_seat().take_shared(End::Newest(usize::MAX), is_it) };
        self.run_if_any(member.queues.has_tasks().then(take).flatten(), TaskStatus::Switch);
    }

    fn run_if_any(&'static self, entry: Option<Entry>, why: TaskStatus) -> bool {
        entry.inspect(|&entry| self.run_queued(Queued::of(entry), why));
        self.settle_debts();
        entry.is_some()
    }

    /// Returns whether another thread had made the task.
    #[inline(always)]
    pub(crate) fn run_entry(&'static self, entry: Entry) -> bool {
        let queued = Queued::of(entry);
        let is_foreign =
            !matches!(queued, Queued::Task(task) if task.home.is_some_and(|home| std::ptr::eq(home, self)));
        self.run_queued(queued, TaskStatus::Switch);
        if mode::any(mode::RACES_WATCHED) {
            self.let_others_run();
        }
        is_foreign
    }

    #[inline(always)]
    fn run_queued(&'static self, queued: Queued, why: TaskStatus) {
        let task = match queued {
            Queued::Task(task) => task,
            Queued::Half(half) => self.adopt_half(half),
        };
        self.execute_in(Chain::default(), task, why);
    }

    /// A race detector finds a race between two tasks only if different threads run them.
    #[cold]
    fn let_others_run(&self) {
        thread_local!(static PAUSES: std::cell::Cell<(u64, u32)> = const { std::cell::Cell::new((0, 0)) });
        let (team, phase) = (self.team(), self.team().queues.phase());
        let pauses = Some(PAUSES.get()).filter(|&(last, _)| last == phase).map_or(0, |(_, count)| count);
        if team.size() > 1 && pauses < SHUFFLED_TASKS {
            PAUSES.set((phase, pauses + 1));
            std::thread::sleep(Duration::from_micros(20));
        }
    }

    /// Runs a counted task to the end of its body, or until it yields.
    #[inline]
    pub(super) fn execute_in(&'static self, chain: Chain, task: TaskPtr, why: TaskStatus) {
        self.settle_debts_unless_sibling(task);
        let suspended = self.task();
        let outer = self.chain.replace(chain);
        if !mode::is_traced() {
            task.shorten_ancestry(self);
        }
        // The children of a pinned task may be reading this.
        if !task.has(Marks::PINNED) {
            task.member.set(self.member());
        }
        task.link.set(Some(suspended));
        let waiting = self.waiting.take();
        emit!(TaskSchedule(&suspended.data, why, Some(&task.data)));
        self.switch_to(task);
        // SAFETY: whoever made the task vouches for its body.
        unsafe { task.body.get()(self, task, self.fate_of(task)) };
        if task.has(Marks::YIELDED) {
            self.requeue(task, suspended);
        } else {
            self.finish(task, suspended);
        }
        self.chain.set(outer);
        self.waiting.set(waiting);
    }

    /// For the body of an untied task that has returned from one part, after a `taskyield`. If this returns true, the
    /// body must return too, and is called again later for the next part.
    pub fn try_to_yield(&self, task: TaskPtr) -> bool {
        let (member, team) = (self.member(), self.team());
        let yields = task.take_mark(Marks::WANTS_TO_YIELD)
            && task.has(Marks::QUEUED)
            && member.tally.locks_held.get() == 0
            && team.queues.may_have_tasks(team.size());
        if yields {
            task.mark(Marks::YIELDED);
        }
        yields
    }

    #[cold]
    fn requeue(&'static self, task: TaskPtr, resumed: TaskPtr) {
        // Its children count on its thread.
        let stays = if task.children.is_settled() { Marks::empty() } else { Marks::PINNED };
        task.marks.update(|marks| (marks - Marks::YIELDED - Marks::PINNED) | stays);
        emit!(TaskSchedule(&task.data, TaskStatus::Yield, Some(&resumed.data)));
        self.switch_to(resumed);
        self.settle_debts();
        self.member().queue_seat().push_in_line(Lane::Yielded, 0, task.entry());
    }

    /// No barrier will come for tasks queued outside any region, so the outermost task runs them as it ends.
    pub(super) fn drain_if_outside_regions(&'static self) {
        if self.team().level == 0 && !self.task().is_explicit() {
            while !self.task().children.is_settled() && self.run_a_descendant(TaskStatus::Switch) {}
        }
    }

    /// Whether a `taskwait` would have nothing to do.
    #[inline(always)]
    pub fn can_skip_taskwait(&self) -> bool {
        self.chain.get().is_unrecorded() || (!mode::is_traced() && self.recorded_task().children.incomplete() == 0)
    }

    /// Waits for the children of the current task.
    #[inline(always)]
    pub fn taskwait(&'static self, site: Site) {
        if self.can_skip_taskwait() {
            return;
        }
        let task = self.task();
        task.note_wait(self.team());
        self.synchronize(SyncKind::Taskwait, site, || self.help_until(|| task.children.incomplete() == 0));
    }

    /// Runs descendants of the current task until `done`, which only the completion of a child may bring about.
    #[inline(always)]
    pub(crate) fn help_until(&'static self, done: impl Fn() -> bool) {
        self.wait_for_descendants(Wait::for_children(ThreadState::WaitTaskwait), done);
    }

    /// Most such waits only have the thread's own newest tasks to run.
    #[inline(always)]
    pub(super) fn wait_for_descendants(&'static self, wait: Wait, done: impl Fn() -> bool) {
        let Some(constraint) = Constraint::of(self, wait.runs) else { return self.wait(wait, done) };
        while !done() {
            match self.take_newest(constraint) {
                Some(entry) => {
                    self.run_entry(entry);
                    self.settle_debts();
                }
                None => return self.wait_in_phase(wait, self.member().phase(), done),
            }
        }
    }

    /// Lets another task run: a descendant now, or after an untied task's current part, any.
    pub fn taskyield(&'static self, site: Site) {
        let (_entered, task, team) = (self.enter(site), self.task(), self.team());
        if task.flags().contains(TaskFlags::UNTIED) {
            task.mark(Marks::WANTS_TO_YIELD);
        }
        // libgomp never runs a task here, and one might wait for what its creator does next.
        let tally = &self.member().tally;
        let is_left_to_others = tally.follows_libgomp.get() && team.queues.idle_members(team.size()) > 0;
        let scope = Constraint::of(self, Runs::Children).filter(|_| !is_left_to_others && !task.children.is_settled());
        // A thorough search takes time in proportion to the queues.
        let thorough = tally.yields.replace(tally.yields.get().wrapping_add(1)) == u8::MAX;
        // SAFETY: this is the member's thread.
        let entry = scope.and_then(|scope| unsafe { self.member().queue_seat().take_any(scope, thorough) });
        if !self.run_if_any(entry, TaskStatus::Yield) && self.habits.is_crowded() {
            std::thread::yield_now();
        }
    }
}

impl TaskPtr {
    #[inline(always)]
    pub(super) fn entry(self) -> Entry {
        self.0.as_ptr().expose_provenance()
    }

    #[inline(always)]
    pub(super) fn from_entry(entry: Entry) -> Self {
        // SAFETY: an entry is the address of a record.
        Self(unsafe { NonNull::new_unchecked(std::ptr::with_exposed_provenance_mut(entry)) })
    }
}
