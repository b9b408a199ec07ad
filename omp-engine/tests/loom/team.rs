//! A double for a team with tasks. A task is its index, and its body a function of the model's.

use std::cell::Cell;
use std::time::Duration;

use crate::harness::{Plain, assert_all, fence_and_wake, sleep_until};
use crate::shim::atomic::{AtomicBool, AtomicUsize, Ordering::*, fence};
use crate::sync::deque::Entry;
use crate::sync::parker::Parker;
use crate::sync::queues::{self, End, Lane, MemberQueues, Parkers, QueueHandle, QueueTeam, TeamQueues};
use crate::sync::steal::{Search, TaskFilter};
use crate::sync::vacancy::Demands;
use crate::sync::wait::{TaskRunner, sleep_until_tasks, wait_with_tasks};

pub const PHASE: u64 = 7;

/// The tasks that a waiting thread may run.
#[derive(Clone, Copy)]
pub enum Allowed {
    Any,
    /// The same, as libgomp orders them.
    OldestFirst,
    /// These descend from the task that the thread waits in.
    Only(&'static [Entry]),
    /// All descend from it, but it may run none until their parent awaits them.
    OnceAwaited(&'static Team),
}

impl TaskFilter for Allowed {
    fn is_free(self) -> bool {
        matches!(self, Self::Any | Self::OldestFirst)
    }

    fn takes_oldest(self) -> bool {
        matches!(self, Self::OldestFirst)
    }

    fn function(self, entry: Entry) -> usize {
        entry + 1
    }

    fn allows(self, entry: Entry) -> bool {
        match self {
            Self::Only(tasks) => tasks.contains(&entry),
            Self::OnceAwaited(team) => team.is_awaited.load(Relaxed),
            _ => true,
        }
    }
}

pub struct Team {
    pub queues: TeamQueues,
    pub members: Vec<MemberQueues>,
    /// One for each thread.
    parkers: [Parker; 3],
    /// A thread that waits in a task, and that task's descendants.
    ancestor: Option<(usize, &'static [Entry])>,
    is_ancestor_asleep: AtomicBool,
    is_awaited: AtomicBool,
    /// Whether thread 1 has been sent to a vacant member.
    is_sent_for: AtomicBool,
    /// Whether thread 2 waits to get that member back, and whether it has.
    is_wanted_back: AtomicBool,
    is_handed_back: AtomicBool,
    /// Each is written by its creator, and again by whoever runs it.
    tasks: Vec<Plain>,
    /// A bit for each task.
    started: AtomicUsize,
    /// The count of started tasks for which others wait.
    goal: usize,
    has_tasks_that_wait: bool,
    body: fn(Thread, Entry),
    /// Set in a model where one thread takes over another's member.
    pub occupant: Option<AtomicUsize>,
    /// How many tasks each thread has run. The threads of a model share one real thread.
    pub runs: [Cell<usize>; 3],
}

impl Team {
    pub fn new(size: usize, tasks: usize) -> Self {
        Self {
            queues: TeamQueues::default(),
            members: (0..size).map(|_| MemberQueues::default()).collect(),
            parkers: Default::default(),
            ancestor: None,
            is_ancestor_asleep: AtomicBool::new(false),
            is_awaited: AtomicBool::new(false),
            is_sent_for: AtomicBool::new(false),
            is_wanted_back: AtomicBool::new(false),
            is_handed_back: AtomicBool::new(false),
            tasks: (0..tasks).map(|_| Plain::default()).collect(),
            started: AtomicUsize::new(0),
            goal: tasks,
            has_tasks_that_wait: false,
            body: |_, _| (),
            occupant: None,
            runs: Default::default(),
        }
    }

    pub fn with_body(self, body: fn(Thread, Entry)) -> Self {
        Self { body, ..self }
    }

    /// Then each start of a task wakes the other threads.
    pub fn with_tasks_that_wait(self) -> Self {
        Self { has_tasks_that_wait: true, ..self }
    }

    /// An open team, whose second member is a seat for thread 1.
    pub fn with_one_vacancy(self) -> Self {
        self.queues.expect_tasks(PHASE);
        self.queues.door.add_host();
        self.queues.door.add_vacancies(1);
        self
    }

    pub fn with_occupant(self, thread: usize) -> Self {
        Self { occupant: Some(AtomicUsize::new(thread)), ..self }
    }

    /// The model then ends once the descendants have started.
    pub fn with_ancestor(self, thread: usize, descendants: &'static [Entry]) -> Self {
        Self { ancestor: Some((thread, descendants)), goal: descendants.len(), ..self }
    }

    /// The thread of the member with the same number.
    pub fn thread(&'static self, index: usize) -> Thread {
        Thread { index, handle: QueueHandle { team: self, num: index as u32, phase: PHASE } }
    }

    pub fn is_done(&self) -> bool {
        self.started.load(Acquire).count_ones() as usize == self.goal
    }

    pub fn has_run(&self, task: Entry) -> bool {
        self.tasks[task].get() == 2
    }

    pub fn assert_each_has_run(&self) {
        assert_all(&self.tasks, 2);
    }

    pub fn assert_each_ran_once(&self) {
        self.assert_each_has_run();
        // With nobody asleep this is the count of searchers, and one too many would keep later sleepers from waking.
        assert_eq!(self.queues.idle_members(0), 0);
    }
}

impl queues::QueueTeam for &'static Team {
    fn call_agent(self) {
        if self.queues.door.call() {
            fence_and_wake(&self.parkers[1]);
        }
    }

    fn fill_vacancy(self, _: u32) {
        assert!(!self.is_sent_for.swap(true, Release), "two threads are sent to one member");
        fence_and_wake(&self.parkers[1]);
    }

    fn queues(self) -> &'static TeamQueues {
        &self.queues
    }

    fn size(self) -> u32 {
        self.members.len() as u32
    }

    fn member(self, num: u32) -> &'static MemberQueues {
        &self.members[num as usize]
    }

    fn sleeping_ancestors(self, entry: Entry) -> Parkers {
        let mark = &self.is_ancestor_asleep;
        let is_taken = || mark.load(Acquire) && mark.compare_exchange(true, false, Relaxed, Relaxed).is_ok();
        let sleeper = self.ancestor.filter(|(_, descendants)| descendants.contains(&entry) && is_taken());
        sleeper.map(|(thread, _)| &self.parkers[thread]).into_iter().collect()
    }

    fn can_move(self, _: Entry) -> bool {
        true
    }
}

impl Demands for Team {
    fn next_lender(&self) -> Option<impl FnOnce()> {
        let hand_over = || {
            self.is_handed_back.store(true, Release);
            fence_and_wake(&self.parkers[2]);
        };
        (self.has_lender() && self.is_wanted_back.swap(false, Relaxed)).then_some(hand_over)
    }

    fn has_lender(&self) -> bool {
        self.is_wanted_back.load(Relaxed)
    }

    fn needs_thread(&self) -> bool {
        false
    }

    fn may_have_tasks(&self) -> bool {
        true
    }
}

#[derive(Clone, Copy)]
pub struct Thread {
    pub index: usize,
    pub handle: QueueHandle<&'static Team>,
}

impl Thread {
    fn own(self) -> &'static MemberQueues {
        &self.handle.team.members[self.handle.num as usize]
    }

    /// Returns whether the task has stayed private.
    pub fn push(self, task: Entry) -> bool {
        self.handle.team.tasks[task].add(1);
        // SAFETY: each model gives a member one owner at a time.
        unsafe {
            let is_private = self.own().push(task);
            if !is_private {
                self.handle.publish();
            }
            is_private
        }
    }

    pub fn push_to_lane(self, lane: Lane, task: Entry) {
        self.handle.team.tasks[task].add(1);
        self.handle.push_to_lane(lane, 0, task);
    }

    /// Runs this member's newest task, if it has any left.
    pub fn run_newest(mut self) -> bool {
        let own = self.own();
        // SAFETY: as in `push`.
        let task = unsafe { own.pop(|_| true).or_else(|| self.handle.take_if_any(End::Newest(1), |_| true)) };
        task.map(|task| self.run(task)).is_some()
    }

    /// As the parent of `task` does when it begins to wait.
    pub fn await_children(self, task: Entry) {
        self.handle.team.is_awaited.store(true, Relaxed);
        if self.own().may_have_sleeping_ancestors() {
            self.handle.wake_ancestors(task);
        }
    }

    pub fn close(self) {
        // SAFETY: as in `push`.
        unsafe { self.handle.close() };
    }

    /// Stands for a long body: it looks at no queue until the model's tasks have started.
    pub fn block(self) {
        sleep_until(self.parker(), || self.handle.team.is_done());
    }

    /// The same, until this task has.
    pub fn block_until_started(self, task: Entry) {
        sleep_until(self.parker(), || self.handle.team.started.load(Acquire) >> task & 1 == 1);
    }

    /// Runs tasks until the model's have started.
    pub fn help(self, allowed: Allowed) {
        self.wait(allowed, false);
    }

    /// The same, as a worker that has left the region of its handle's phase.
    pub fn idle(self) {
        self.wait(Allowed::Any, true);
    }

    /// As a free agent that leaves as soon as it finds no task, until the model's have started.
    pub fn answer_calls(mut self) {
        let (team, door) = (self.handle.team, &self.handle.team.queues.door);
        while !team.is_done() {
            sleep_until(self.parker(), || door.has_called() || team.is_done());
            if door.answer() {
                // SAFETY: as in `push`.
                let mut search = unsafe { Search::new(self.handle, Allowed::Any, false) };
                while let Some(task) = search.find(true) {
                    self.run(task);
                }
                search.finish();
                if search.leave_seat() {
                    team.call_agent();
                }
            }
        }
    }

    /// As an arena's agent that gives its member up as soon as it finds no task, until the model's have started.
    pub fn fill_vacancies(mut self) {
        let team = self.handle.team;
        team.queues.expect_tasks(PHASE);
        // SAFETY: as in `push`.
        let new_search = move || unsafe { Search::new(self.handle, Allowed::Any, false) };
        new_search().give_up_member(self.handle.team);
        while !team.is_done() {
            sleep_until(self.parker(), || team.is_sent_for.load(Acquire));
            team.is_sent_for.store(false, Relaxed);
            let mut search = new_search().counted_if(true);
            while let Some(task) = search.find(true) {
                self.run(task);
            }
            search.give_up_member(self.handle.team);
        }
    }

    /// As a caller that has no work of its own for the arena.
    pub fn borrow_vacancy(self) {
        if let Some(handle) = self.handle.take_any_vacant() {
            // SAFETY: it has taken the member.
            unsafe { Search::new(handle, Allowed::Any, false) }.give_up_member(self.handle.team);
        }
    }

    /// As thread 2, which has lent this member, uses it once more and gives it up.
    pub fn take_back_and_push(self, task: Entry) {
        let team = self.handle.team;
        // SAFETY: it has the member each time.
        let give_up = || unsafe { Search::new(self.handle, Allowed::Any, false) }.give_up_member(team);
        team.is_wanted_back.store(true, Relaxed);
        fence(SeqCst);
        if self.handle.take_if_vacant() {
            give_up();
        }
        sleep_until(&team.parkers[2], || team.is_handed_back.load(Acquire));
        self.push(task);
        self.close();
        give_up();
    }

    fn wait(mut self, allowed: Allowed, has_left: bool) {
        let (team, mut is_woken) = (self.handle.team, false);
        while allowed.is_free()
            && !is_woken
            && team.queues.phase() < self.handle.phase
            && self.is_member()
            && !team.is_done()
        {
            is_woken = sleep_until_tasks(self.handle, self.parker(), || team.is_done());
        }
        // SAFETY: as in `push`.
        let search = unsafe { Search::new(self.handle, allowed, has_left) };
        wait_with_tasks(&mut self, Some(search.counted_if(is_woken)), || team.is_done());
    }
}

impl TaskRunner for Thread {
    fn parker(&self) -> &'static Parker {
        &self.handle.team.parkers[self.index]
    }

    fn is_member(&self) -> bool {
        self.handle.team.occupant.as_ref().is_none_or(|occupant| occupant.load(Acquire) == self.index)
    }

    fn run(&mut self, task: Entry) -> bool {
        let team = self.handle.team;
        team.tasks[task].add(1);
        team.runs[self.index].update(|runs| runs + 1);
        let counts = team.ancestor.is_none_or(|(_, descendants)| descendants.contains(&task));
        let started = counts.then(|| team.started.fetch_or(1 << task, AcqRel).count_ones() as usize + 1);
        if started == Some(team.goal) || team.has_tasks_that_wait {
            let others = team.parkers.iter().filter(|&parker| !std::ptr::eq(parker, self.parker()));
            others.for_each(fence_and_wake);
        }
        (team.body)(*self, task);
        true
    }

    fn spin(&mut self) -> bool {
        false
    }

    fn sleep(&mut self, sleep: impl FnOnce(Option<Duration>)) {
        sleep(None);
    }

    fn mark_asleep(&self, is_asleep: bool) {
        self.handle.team.is_ancestor_asleep.store(is_asleep, Release);
    }
}
