//! Submitting a task, and the choice between queueing it and running it immediately.
//!
//! To run it blocks whatever its creator would do next, so that is done only where the program's own runtime would: in a
//! flood, or for want of a second thread. Even then a task is queued while its creator holds a lock, and when a chain of
//! such tasks has used up its share of the stack.

#![forbid(unsafe_code)]

use omp_ompt::{CancelFlags, CodePtr, Dependence, TaskCreate, TaskFlags};

use super::{Action, LocalTask, Marks, NewTask, OwnedTask, TaskSpec, depend, immediate, pool, queue, run};
use crate::mode;
use crate::policy::flood::{DEEP, PER_THREAD, Pressure};
use crate::site::Site;
use crate::sync::children::{ALIVE, INCOMPLETE};
use crate::sync::queues::Lane;
use crate::team::TeamKind;
use crate::thread::{Thread, debugger, report};

/// How many tasks with a priority, or children of a task deep in the stack, are a flood.
const MANY: usize = 4 * DEEP;

/// How a new task starts, once its dependences are met.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    /// It goes into a queue.
    Queued,
    /// Its creator runs it, as a task with a record.
    Immediate,
    /// Its creator may simply call its body, through [`immediate::run_unrecorded`].
    Unrecorded,
}

/// What decides how a task starts, besides the state of its creator.
#[derive(Clone, Copy)]
struct StartFactors {
    clauses: TaskFlags,
    marks: Marks,
    has_priority: bool,
    is_bulky: bool,
}

impl StartFactors {
    #[inline(always)]
    fn of(task: &LocalTask) -> Self {
        let has_priority = task.priority().get() > 0;
        Self { clauses: task.flags(), marks: task.marks(), has_priority, is_bulky: task.is_bulky() }
    }

    /// The one rule for running a task now or queueing it.
    #[inline(always)]
    fn start(self, thread: &Thread) -> Start {
        let (member, team) = (thread.member(), thread.team());
        let is_usual = !mode::any(mode::TRACED | mode::CANCELLATION | mode::UNTHROTTLED);
        let is_flooded = || match self.has_priority {
            false => member.queues.has_pressure(if self.is_bulky { Pressure::Deep } else { Pressure::Flooded }),
            true => member.queues.lane_len(Lane::Urgent) >= MANY.max(PER_THREAD * team.size() as usize),
        };
        // Outside any region no barrier would come to run a queued task.
        let is_alone = || {
            team.kind != TeamKind::Active
                && (!self.marks.contains(Marks::DEFERS_ALONE) || team.level == 0)
                && !self.clauses.contains(pool::FOR_POOL)
        };
        let is_included = || thread.is_in_final() && !thread.acts_for_outer_task.get();
        if !(self.clauses.contains(TaskFlags::UNDEFERRED)
            || ((is_flooded() || is_alone()) && may_run_child(thread, is_usual || !mode::any(mode::UNTHROTTLED)))
            || is_included())
        {
            return Start::Queued;
        }
        // Only a record can say that a task is the first final one.
        let needs_record = (self.clauses.contains(TaskFlags::FINAL) && !thread.is_in_final())
            || (!is_usual && (mode::is_traced() || thread.recorded_task().is_cancelled()));
        if needs_record { Start::Immediate } else { Start::Unrecorded }
    }
}

/// Whether running a deferrable child keeps the program's meaning. It might want a lock that this thread holds, or be
/// one more link of an endless chain.
#[inline(always)]
pub(super) fn may_run_child(thread: &Thread, is_throttled: bool) -> bool {
    ((!thread.member().holds_lock() && is_throttled) || thread.team().level == 0) && thread.chain.get().has_room()
}

/// How a task with no priority, event or dependence would start. A caller asks so that it need not allocate one.
#[inline(always)]
pub fn choose(thread: &Thread, TaskSpec { clauses, semantics }: TaskSpec) -> Start {
    StartFactors { clauses, marks: semantics.into(), has_priority: false, is_bulky: false }.start(thread)
}

/// How a task that has been allocated would start, once its dependences are met.
#[inline(always)]
fn choose_for(thread: &Thread, task: &LocalTask) -> Start {
    match StartFactors::of(task).start(thread) {
        Start::Unrecorded if task.is_detached() => Start::Immediate,
        start => start,
    }
}

/// Makes a new task a child of the current one, and starts it at the time and place that suit it best.
#[inline(always)]
pub fn submit(thread: &'static Thread, task: NewTask, dependences: &[Dependence], site: Site) {
    match choose_for(thread, &task) {
        Start::Unrecorded if dependences.is_empty() => immediate::run_unbound(thread, task),
        start => start_bound(thread, task.bind(thread), start, dependences, site),
    }
}

/// [`submit`] for a task that has its parent already. It keeps its record, however it starts.
#[inline(always)]
pub(super) fn submit_bound(thread: &'static Thread, task: OwnedTask, dependences: &[Dependence], site: Site) {
    let start = choose_for(thread, &task);
    start_bound(thread, task, start, dependences, site);
}

#[inline(always)]
fn start_bound(thread: &'static Thread, task: OwnedTask, start: Start, dependences: &[Dependence], site: Site) {
    if mode::is_traced() {
        start_traced(thread, task, start, dependences, site)
    } else {
        run_or_queue(thread, task, start, dependences)
    }
}

#[inline(never)]
fn start_traced(thread: &'static Thread, task: OwnedTask, start: Start, dependences: &[Dependence], site: Site) {
    let _entered = report::enter(thread, site);
    report_creation(thread, &task, dependences, site);
    run_or_queue(thread, task, start, dependences);
}

#[inline(always)]
fn run_or_queue(thread: &'static Thread, task: OwnedTask, start: Start, dependences: &[Dependence]) {
    if !dependences.is_empty() {
        depend::submit(thread, task, start, dependences);
    } else if start != Start::Queued {
        immediate::run_bound(thread, task);
    } else {
        if !thread.chain.get().has_room() {
            stem_flood(thread);
        }
        defer(thread, &task);
        queue::push(thread, task);
    }
}

/// A task deep in the stack must not queue a flood without bound. It runs an earlier child, since the latest may be
/// the next link of a chain.
#[cold]
fn stem_flood(thread: &'static Thread) {
    if thread.task().children.incomplete() as usize >= MANY && !thread.member().holds_lock() {
        run::a_descendant(thread);
    }
}

/// Counts a task that will be queued, in its parent and its taskgroup.
#[inline]
pub(super) fn defer(thread: &Thread, task: &OwnedTask) {
    task.count_in_parent(INCOMPLETE + ALIVE);
    task.mark(Marks::QUEUED);
    if task.has(Marks::AS_LIBGOMP) {
        thread.member().counters.follows_libgomp.set(true);
    }
}

/// Whether a task that is about to start has been cancelled, which a tool is then told.
#[inline]
pub(super) fn action_for(thread: &Thread, task: &LocalTask) -> Action {
    #[cold]
    fn report_discard(thread: &Thread, task: &LocalTask) {
        let cause = if thread.team().is_cancelled() { CancelFlags::PARALLEL } else { CancelFlags::TASKGROUP };
        emit!(Cancel(&task.data, cause | CancelFlags::DISCARDED_TASK, CodePtr::NONE));
    }
    if !task.is_cancelled() {
        return Action::Run;
    }
    report_discard(thread, task);
    Action::Discard
}

#[inline(always)]
pub(super) fn report_creation(thread: &'static Thread, task: &OwnedTask, dependences: &[Dependence], site: Site) {
    let parent = thread.task();
    if !task.flags().intersects(TaskFlags::TARGET | TaskFlags::TASKWAIT) {
        task.set_flags(task.flags() | TaskFlags::EXPLICIT);
    }
    // Beside free agents it may have to wait for one of their tasks, so tools must not take it for undeferred.
    if thread.team().seats() > thread.team().size() {
        task.mark(Marks::DEFERS_ALONE);
    }
    task.data.set(0);
    debugger::task_created(task);
    let (flags, has_dependences, code) =
        (task.flags_for_tools(), !dependences.is_empty(), report::codeptr(thread, site));
    report::send(thread, TaskCreate::new(&parent.data, &parent.frame, &task.data, flags, has_dependences, code));
    if has_dependences {
        emit!(Dependences(&task.data, dependences));
    }
}

impl OwnedTask {
    /// For the creator's thread.
    #[inline]
    pub(super) fn count_in_parent(&self, amount: u64) {
        self.creator().children.add(amount);
        if let Some(group) = self.counting_group() {
            group.children.add(ALIVE);
        }
    }
}
