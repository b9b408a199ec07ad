//! Tasks with dependences: submitting them, starting their successors, and waiting for them.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::ptr::NonNull;
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use omp_ompt::{Dependence, Events, TaskFlags, TaskStatus, ThreadState};

use super::graph::{Graph, TaskNode, pointer_to, report_dependence};
use super::{Marks, Task, TaskPtr};
use crate::policy::flood::{DEEP, PER_THREAD};
use crate::policy::lookahead::GATED_WINDOW;
use crate::site::Site;
use crate::sync::queues::{Lane, QueueHandle};
use crate::sys::clock;
use crate::thread::Thread;
use crate::thread::wait::{Runs, WaitSpec, Waker};
use crate::{mode, tool};

/// How often a creator that has paused looks at its graph, if no child wakes it.
const PAUSE: Duration = Duration::from_micros(500);

impl Task {
    /// None of its children has a node any more.
    #[inline(always)]
    pub(crate) fn drop_graph(&self) {
        #[inline(never)]
        fn free(graph: NonNull<Graph>) {
            // SAFETY: `graph` boxed it, and the task has just given up the only pointer.
            drop(unsafe { Box::from_raw(graph.as_ptr()) });
        }
        if let Some(graph) = self.graph.get() {
            self.graph.set(None);
            free(graph);
        }
    }

    /// # Safety
    /// The caller is the task itself, and uses one such reference at a time.
    #[inline]
    #[allow(clippy::mut_from_ref)]
    unsafe fn graph(&self) -> &mut Graph {
        let graph = self.graph.get().unwrap_or_else(|| NonNull::from(Box::leak(Box::default())));
        self.graph.set(Some(graph));
        // SAFETY: no other task or thread uses this task's graph.
        unsafe { &mut *graph.as_ptr() }
    }

    /// The task has completed. `thread` is the member that ran it, if that is the caller.
    #[inline(always)]
    pub(super) fn release_successors(&self, thread: Option<&Thread>) {
        if let Some(node) = self.node.take() {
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

fn make_runnable(task: TaskPtr, thread: Option<&Thread>) {
    task.prefetch();
    let Some(thread) = thread else {
        // The task keeps its team in its phase, which its creator has announced.
        let member = task.member.get();
        let handle = QueueHandle { team: member.team, num: member.num, phase: member.team.queues.phase() };
        let lane = if task.priority.get() > 0 { Lane::Urgent } else { Lane::Batch };
        return handle.push_to_lane(lane, task.priority.get(), task.entry());
    };
    thread.enqueue(task);
}

impl Thread {
    pub(super) fn submit_dependent(&'static self, task: TaskPtr, dependences: &[Dependence]) {
        let parent = self.task();
        if task.is_undeferred() {
            self.report_earlier(task, dependences);
            self.wait_for_earlier(dependences);
        }
        let is_alone = parent.children.incomplete() == 0;
        let needs_no_node = !task.is_detached() && (self.team().size() == 1 || !mode::is_traced());
        if (task.is_undeferred() && !task.is_detached()) || (is_alone && needs_no_node && self.prefers_at_once(task)) {
            return self.run_unqueued(task);
        }
        // SAFETY: this thread runs the parent, and the tasks that it runs meanwhile have their own graphs.
        let graph = unsafe { parent.graph() };
        if is_alone {
            graph.forget();
        }
        // A task that completes before its next sibling is created needs no node.
        if needs_no_node && self.prefers_at_once(task) && graph.all_before(dependences, |node| node.is_done()) {
            return self.run_unqueued(task);
        }
        let node = pointer_to(&graph.add(task, dependences));
        task.node.set(Some(node));
        if task.is_undeferred() {
            return self.run_unqueued(task);
        }
        self.adopt(task);
        self.team().queues.expect_tasks(self.member().phase());
        if node.complete_edges() {
            start_node(node, Some(self));
        }
        self.drain_if_outside_regions();
        let unfinished = parent.children.incomplete();
        if graph.lookahead.must_pause(unfinished) {
            self.pause_creator(graph);
        } else if unfinished as usize >= DEEP && self.member().queues.has_tiny_tasks() {
            self.work_off_tiny_flood(unfinished as usize);
        }
    }

    /// Tiny tasks run fastest on the core that has made them. libgomp's creator runs tasks too, by the time that it has
    /// this many; libomp's does not.
    #[inline(never)]
    fn work_off_tiny_flood(&'static self, unfinished: usize) {
        let member = self.member();
        if member.counters.follows_libgomp.get()
            && unfinished > PER_THREAD * self.team().size() as usize
            && self.may_run_child()
            && !mode::any(mode::UNTHROTTLED)
        {
            self.run_own_while(|| member.queues.has_tiny_tasks());
        }
    }

    /// Keeps a flood of dependent tasks in bounded memory, but not for ever: they may be waiting for the creator itself.
    #[cold]
    fn pause_creator(&'static self, graph: &mut Graph) {
        let (parent, team) = (self.task(), self.team());
        if self.member().counters.locks_held.get() > 0 || mode::any(mode::UNTHROTTLED) {
            return;
        }
        let unfinished = || parent.children.incomplete();
        // Until one child has completed, the first may be one that waits for the creator.
        let created = graph.created;
        let may_be_awaited = unfinished() >= created && unfinished() < GATED_WINDOW;
        if may_be_awaited && team.size() == 1 && self.member().counters.follows_libgomp.get() {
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
        self.wait(wait, || !is_gated() || may_resume());
        self.wait_for_descendants(WaitSpec { runs: Runs::Children, ..wait }, may_resume);
    }

    /// Tells a tool of the tasks that [`Self::wait_for_earlier`] is about to wait for.
    fn report_earlier(&self, sink: TaskPtr, dependences: &[Dependence]) {
        let parent = self.task();
        if tool::wants(Events::TASK_DEPENDENCE) && parent.children.incomplete() > 0 {
            let mut reported = HashSet::new();
            // SAFETY: this thread runs the graph's task.
            unsafe { parent.graph() }.all_before(dependences, |node| {
                if reported.insert(Rc::as_ptr(node)) {
                    report_dependence(node, sink);
                }
                true
            });
        }
    }

    fn wait_for_earlier(&'static self, dependences: &[Dependence]) {
        let parent = self.task();
        if parent.children.incomplete() == 0 {
            return;
        }
        // SAFETY: this thread runs the parent, and the tasks that it runs meanwhile have their own graphs.
        let graph = unsafe { parent.graph() };
        // libgomp runs the awaited tasks before other children, which might wait for what comes next.
        if self.member().counters.follows_libgomp.get() {
            graph.all_before(dependences, |node| {
                node.value.task.filter(|_| node.is_ready()).inspect(|&task| self.run_if_queued_here(task));
                true
            });
        }
        graph.all_before(dependences, |node| {
            self.help_until(|| node.is_done());
            true
        });
    }

    /// `taskwait nowait` with dependences: a task that only orders others.
    pub fn submit_empty(&'static self, dependences: &[Dependence], site: Site) {
        self.submit(self.new_task(TaskFlags::empty(), 0, |_, _, _| ()), dependences, site);
    }

    /// `taskwait` with dependences: waits for the children that a task with these would wait for.
    pub fn taskwait_for(&'static self, dependences: &[Dependence], site: Site) {
        if !mode::is_traced() {
            return self.wait_for_earlier(dependences);
        }
        let _entered = self.enter(site);
        let flags = TaskFlags::TASKWAIT | TaskFlags::UNDEFERRED | TaskFlags::MERGEABLE;
        let stand_in = self.new_task(flags, 0, |_, _, _| ());
        self.report_creation(stand_in, dependences, site);
        self.report_earlier(stand_in, dependences);
        self.wait_for_earlier(dependences);
        emit!(TaskSchedule(&stand_in.data, TaskStatus::TaskwaitComplete, None));
        self.abandon(stand_in);
    }
}
