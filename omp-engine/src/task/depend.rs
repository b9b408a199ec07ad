//! Tasks with dependences: submitting them, starting their successors, and waiting for them.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use omp_ompt::{Dependence, Events, TaskFlags, TaskStatus, ThreadState};
use rustc_hash::FxHashSet;

use super::graph::{Graph, TaskNode, pointer_to, report_dependence};
use super::{
    LocalTask, Marks, NewTask, OwnedTask, Start, TaskRef, TaskSpec, TaskState, immediate, queue, run, spawn, taskwait,
};
use crate::policy::flood::{DEEP, PER_THREAD};
use crate::policy::lookahead::GATED_WINDOW;
use crate::site::Site;
use crate::sys::clock;
use crate::thread::wait::{self, Runs, WaitSpec, Waker};
use crate::thread::{Thread, report};
use crate::{events, mode};

/// How often a creator that has paused looks at its graph, if no child wakes it.
const PAUSE: Duration = Duration::from_micros(500);

impl LocalTask {
    /// None of its children has a node any more.
    #[inline(always)]
    pub(crate) fn drop_graph(&self, thread: Option<&Thread>) {
        #[inline(never)]
        fn keep_or_free(task: &LocalTask, thread: Option<&Thread>) {
            let graph = task.graph().take();
            thread.inspect(|thread| thread.spare_graph.keep(graph));
        }
        if self.has_graph() {
            keep_or_free(self, thread);
        }
    }

    /// Lends the graph of this running task's children. The tasks that run meanwhile have graphs of their own.
    #[inline(always)]
    pub(super) fn with_graph<R>(&self, access: impl FnOnce(&mut Graph) -> R) -> R {
        let mut graph = self.graph().take().unwrap_or_default();
        let result = access(&mut graph);
        self.graph().set(Some(graph));
        result
    }

    /// The task has completed. `thread` is the member that ran it, if that is the caller.
    #[inline(always)]
    pub(super) fn release_successors(&self, thread: Option<&Thread>) {
        if let Some(node) = self.node().take() {
            finish_node(node, thread, thread.is_some() && !self.has(Marks::AS_LIBGOMP));
        }
    }
}

/// libomp queues the successors in `reverse`, so that this thread goes on with the earliest.
#[inline(never)]
fn finish_node(node: TaskNode, thread: Option<&Thread>, reverse: bool) {
    if let Some(claim) = &node.value.claim {
        claim.release().into_iter().for_each(|task| make_runnable(task, thread));
    }
    let mut successors = node.finish();
    if reverse {
        successors.reverse();
    }
    for successor in successors.into_iter().filter(|successor| successor.unblock()) {
        start_node(successor, thread);
    }
}

/// The node has no blocker left.
fn start_node(node: TaskNode, thread: Option<&Thread>) {
    match (node.value.task, &node.value.claim) {
        (None, _) => finish_node(node, thread, false),
        (Some(_), Some(claim)) if !claim.acquire_or_wait(node) => {}
        (Some(task), _) => make_runnable(task, thread),
    }
}

fn make_runnable(task: TaskRef, thread: Option<&Thread>) {
    task.prefetch();
    // SAFETY: `submit` has given the handle up, and only one thread finds a node free to start.
    let task = unsafe { task.assume_owned() };
    match thread {
        Some(thread) => queue::push(thread, task),
        None => queue::push_from_outside(task),
    }
}

/// Starts a child of the current task, once these dependences are met.
pub(super) fn submit(thread: &'static Thread, task: OwnedTask, start: Start, dependences: &[Dependence]) {
    let parent = thread.task();
    if task.is_undeferred() {
        report_earlier(thread, task.share(), dependences);
        wait_for_earlier(thread, dependences);
    }
    let is_alone = parent.children.incomplete() == 0;
    // A task that completes before its next sibling is created needs no node.
    let needs_no_node = !task.is_detached()
        && (task.is_undeferred()
            || ((thread.team().size() == 1 || !mode::is_traced())
                && start != Start::Queued
                && (is_alone || parent.with_graph(|graph| graph.all_before(dependences, |node| node.is_done())))));
    if needs_no_node {
        return immediate::run_bound(thread, task);
    }
    if !parent.has_graph() {
        parent.graph().set(thread.spare_graph.take());
    }
    parent.with_graph(|graph| {
        if is_alone {
            graph.forget();
        }
        let node = pointer_to(&graph.add(&task, dependences));
        task.node().set(Some(node));
        if task.is_undeferred() {
            return immediate::run_bound(thread, task);
        }
        spawn::defer(thread, &task);
        task.advance(&[TaskState::New], TaskState::Blocked);
        thread.team().queues.expect_tasks(thread.member().phase());
        if node.complete_edges() {
            start_node(node, Some(thread));
        }
        run::drain_if_outside_regions(thread);
        let unfinished = parent.children.incomplete();
        let pauses = graph.lookahead.must_pause(unfinished);
        if pauses {
            pause_creator(thread, graph);
        }
        #[cfg(feature = "c-abi")]
        if !pauses && unfinished as usize >= DEEP && thread.member().queues.has_tiny_tasks() {
            work_off_tiny_flood(thread, unfinished as usize);
        }
    });
}

/// Tiny tasks run fastest on the core that has made them. libgomp's creator runs tasks too, by the time that it has
/// this many; libomp's does not.
#[cfg(feature = "c-abi")]
#[inline(never)]
fn work_off_tiny_flood(thread: &'static Thread, unfinished: usize) {
    let member = thread.member();
    if member.counters.follows_libgomp.get()
        && unfinished > PER_THREAD * thread.team().size() as usize
        && spawn::may_run_child(thread, !mode::any(mode::UNTHROTTLED))
    {
        run::own_tasks_while(thread, || member.queues.has_tiny_tasks());
    }
}

/// Keeps a flood of dependent tasks in bounded memory, but not for ever: they may be waiting for the creator itself.
#[cold]
fn pause_creator(thread: &'static Thread, graph: &mut Graph) {
    let (parent, team) = (thread.task(), thread.team());
    if thread.member().holds_lock() || mode::any(mode::UNTHROTTLED) {
        return;
    }
    let unfinished = || parent.children.incomplete();
    // Until one child has completed, the first may be one that waits for the creator.
    let created = graph.created;
    let may_be_awaited = unfinished() >= created && unfinished() < GATED_WINDOW;
    if may_be_awaited && team.size() == 1 && thread.member().counters.follows_libgomp.get() {
        return;
    }
    let is_gated = || team.size() > 1 && unfinished() >= created;
    graph.lookahead.pause(unfinished(), clock::now());
    let (lookahead, has_resumed) = (RefCell::new(&mut graph.lookahead), Cell::new(false));
    let may_resume = || {
        // With an event open, the creator may be all that the graph waits for.
        let is_awaited = team.queues.idle_members(team.size()) > 0 || team.open_events.load(Relaxed) > 0;
        let mut lookahead = lookahead.borrow_mut();
        lookahead.is_gated = is_gated();
        has_resumed.update(|it| it || lookahead.may_resume(unfinished(), is_awaited, clock::now()));
        has_resumed.get()
    };
    let wait = WaitSpec { waker: Waker::Timer(PAUSE), ..WaitSpec::plain(ThreadState::WaitTaskwait) };
    wait::until(thread, wait, || !is_gated() || may_resume());
    taskwait::for_descendants(thread, WaitSpec { runs: Runs::Children, ..wait }, may_resume);
}

/// Tells a tool of the tasks that [`wait_for_earlier`] is about to wait for.
fn report_earlier(thread: &'static Thread, sink: TaskRef, dependences: &[Dependence]) {
    let parent = thread.task();
    if events::wants(Events::TASK_DEPENDENCE) && parent.children.incomplete() > 0 {
        let mut reported = FxHashSet::default();
        parent.with_graph(|graph| {
            graph.for_each_before(dependences, |node| {
                if reported.insert(Rc::as_ptr(node)) {
                    report_dependence(node, sink);
                }
            })
        });
    }
}

fn wait_for_earlier(thread: &'static Thread, dependences: &[Dependence]) {
    let parent = thread.task();
    if parent.children.incomplete() == 0 {
        return;
    }
    parent.with_graph(|graph| {
        // libgomp runs the awaited tasks before other children, which might wait for what comes next.
        #[cfg(feature = "c-abi")]
        if thread.member().counters.follows_libgomp.get() {
            graph.for_each_before(dependences, |node| {
                node.value.task.filter(|_| node.is_ready()).inspect(|&task| run::child_if_queued_here(thread, task));
            });
        }
        graph.for_each_before(dependences, |node| taskwait::help_until(thread, || node.is_done()));
    });
}

/// `taskwait nowait` with dependences: a task that only orders others.
pub fn submit_empty(thread: &'static Thread, dependences: &[Dependence], site: Site) {
    spawn::submit(thread, NewTask::empty(thread, TaskSpec::PLAIN), dependences, site);
}

/// `taskwait` with dependences: waits for the children that a task with these would wait for.
pub fn wait(thread: &'static Thread, dependences: &[Dependence], site: Site) {
    if !mode::is_traced() {
        return wait_for_earlier(thread, dependences);
    }
    let _entered = report::enter(thread, site);
    let clauses = TaskFlags::TASKWAIT | TaskFlags::UNDEFERRED | TaskFlags::MERGEABLE;
    let stand_in = NewTask::empty(thread, TaskSpec { clauses, ..TaskSpec::PLAIN }).bind(thread);
    spawn::report_creation(thread, &stand_in, dependences, site);
    report_earlier(thread, stand_in.share(), dependences);
    wait_for_earlier(thread, dependences);
    emit!(TaskSchedule(&stand_in.data, TaskStatus::TaskwaitComplete, None));
    stand_in.free(Some(thread));
}
