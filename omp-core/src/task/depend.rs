//! Dependences among sibling tasks.
//!
//! The parent keeps, for each address, the latest set of tasks that may run together, and what that set waited for.
//! Only the parent's thread uses this table; other threads see only the nodes.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasherDefault, Hasher};
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use omp_ompt::{Dependence, DependenceKind, Events, TaskFlags, TaskStatus, ThreadState};
use smallvec::SmallVec;

use super::exclusion::{Claim, Exclusions};
use super::{Task, TaskPtr};
use crate::policy::lookahead::Lookahead;
use crate::site::Site;
use crate::sync::node::Node;
use crate::sync::queues::{Lane, Seat};
use crate::sys::clock;
use crate::thread::Thread;
use crate::thread::wait::{Runs, Wait, Waker};
use crate::{mode, tool};

/// How often a creator that has paused looks at its graph, if no child wakes it.
const PAUSE: Duration = Duration::from_micros(500);
const LEAST_PRUNE_SIZE: usize = 1024;

pub(super) type NodeRef = Arc<Node<Work>>;

#[derive(Default)]
pub(super) struct Work {
    /// None for a node that stands for a whole set, so that two sets need no edge between each pair.
    pub task: Option<TaskPtr>,
    pub claim: Option<Box<Claim>>,
    /// The set that it stands for, if a tool wants to hear of each pair all the same.
    members: Box<[NodeRef]>,
}

/// Tasks with the same access to an address form a set, except writers.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    Write,
    Read,
    Set,
    Exclusive,
    WriteEverything,
}

impl Access {
    #[inline]
    fn of(dependence: &Dependence) -> Self {
        match dependence.kind {
            DependenceKind::In => Self::Read,
            DependenceKind::Inoutset => Self::Set,
            DependenceKind::Mutexinoutset => Self::Exclusive,
            DependenceKind::OutAllMemory | DependenceKind::InoutAllMemory => Self::WriteEverything,
            _ => Self::Write,
        }
    }
}

struct History {
    access: Access,
    latest: SmallVec<[NodeRef; 2]>,
    before: Option<NodeRef>,
}

impl History {
    fn is_over(&self) -> bool {
        self.latest.iter().all(|node| node.is_done())
    }

    fn add(&mut self, node: &NodeRef, mut access: Access) {
        if self.latest.last().is_some_and(|last| Arc::ptr_eq(last, node)) {
            if access == self.access {
                return;
            }
            // The task names the address in two ways, and writing covers both.
            access = Access::Write;
        }
        if access == Access::Write {
            self.latest.drain(..).for_each(|earlier| link(&earlier, node));
            self.before = None;
        } else {
            if access != self.access {
                self.before = self.close_set();
            } else if self.latest.len() == self.latest.capacity() {
                self.latest.retain(|node| !node.is_done());
                self.latest.reserve(self.latest.len());
            }
            self.before.take_if(|before| before.is_done());
            self.before.iter().for_each(|before| link(before, node));
        }
        self.access = access;
        self.latest.push(node.clone());
    }

    /// Empties the latest set, and returns a node that finishes with it.
    fn close_set(&mut self) -> Option<NodeRef> {
        self.latest.retain(|node| !node.is_done());
        if self.latest.len() <= 1 {
            return self.latest.pop();
        }
        let members = if tool::wants(Events::TASK_DEPENDENCE) { self.latest[..].into() } else { Box::default() };
        let whole = Node::new(Work { members, ..Work::default() });
        self.latest.drain(..).for_each(|earlier| link(&earlier, &whole));
        (!whole.unblock()).then_some(whole)
    }
}

#[inline]
fn link(earlier: &NodeRef, later: &NodeRef) {
    let mut is_new = false;
    earlier.precede(later, || is_new = true);
    if let Some(sink) = later.value.task.filter(|_| tool::wants(Events::TASK_DEPENDENCE) && is_new) {
        report_dependence(earlier, sink);
    }
}

#[inline(never)]
fn report_dependence(earlier: &NodeRef, sink: TaskPtr) {
    match earlier.value.task {
        Some(source) => earlier.unless_done(|| emit!(TaskDependence(&source.data, &sink.data))),
        None => earlier.value.members.iter().for_each(|member| report_dependence(member, sink)),
    }
}

/// Addresses need only be spread, and a hash that resists attack would cost more than the rest of a task.
#[derive(Default)]
pub(super) struct AddressHasher(u64);

pub(super) type AddressMap<T> = HashMap<u64, T, BuildHasherDefault<AddressHasher>>;

impl Hasher for AddressHasher {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u64(self.0 ^ u64::from(byte)));
    }

    #[inline]
    fn write_u64(&mut self, address: u64) {
        let product = u128::from(address) * 0x9e37_79b9_7f4a_7c15;
        self.0 = product as u64 ^ (product >> 64) as u64;
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}

#[derive(Default)]
pub(super) struct Graph {
    histories: AddressMap<History>,
    /// The latest task that depends on all memory. It is the first writer of every address not in the table.
    everything: Option<NodeRef>,
    prune_at: usize,
    exclusions: Option<Arc<Exclusions>>,
    lookahead: Lookahead,
    /// How many children it has had, up to the limit of the type.
    created: u32,
}

impl Graph {
    /// Visits the nodes that a task which no later sibling can overlap has to wait for, until `visit` returns false.
    /// For such a task, `mutexinoutset` is simply `inout`.
    #[inline]
    fn all_before(&self, dependences: &[Dependence], mut visit: impl FnMut(&NodeRef) -> bool) -> bool {
        let no_task_has_all_memory = self.everything.iter().all(&mut visit);
        no_task_has_all_memory
            && dependences.iter().all(|dependence| {
                match (Access::of(dependence), self.histories.get(&dependence.variable)) {
                    (Access::WriteEverything, _) => {
                        self.histories.values().flat_map(|past| &past.latest).all(&mut visit)
                    }
                    (_, None) => true,
                    (access @ (Access::Read | Access::Set), Some(past)) if access == past.access => {
                        past.before.iter().all(&mut visit)
                    }
                    (_, Some(past)) => past.latest.iter().all(&mut visit),
                }
            })
    }

    /// Returns a node for `task` that is still blocked by its creator.
    fn add(&mut self, task: TaskPtr, dependences: &[Dependence]) -> NodeRef {
        let has = |access| dependences.iter().filter(move |dependence| Access::of(dependence) == access);
        let claim = (has(Access::Exclusive).next().is_some() && !task.is_undeferred()).then(|| {
            Claim::new(self.exclusions.get_or_insert_default(), has(Access::Exclusive).map(|item| item.variable))
        });
        let node = Node::new(Work { task: Some(task), claim, members: Box::default() });
        self.created = self.created.saturating_add(1);
        self.everything.take_if(|everything| everything.is_done());
        if has(Access::WriteEverything).next().is_some() {
            let earlier = self.histories.drain().flat_map(|(_, past)| past.latest);
            earlier.chain(self.everything.replace(node.clone())).for_each(|earlier| link(&earlier, &node));
            return node;
        }
        if self.histories.len() >= self.prune_at {
            self.histories.retain(|_, past| !past.is_over());
            self.prune_at = (2 * self.histories.len()).max(LEAST_PRUNE_SIZE);
        }
        for dependence in dependences {
            let first =
                || History { access: Access::Write, latest: self.everything.iter().cloned().collect(), before: None };
            let access = match Access::of(dependence) {
                Access::Exclusive if task.is_undeferred() => Access::Write,
                access => access,
            };
            self.histories.entry(dependence.variable).or_insert_with(first).add(&node, access);
        }
        node
    }

    /// All tasks so far have completed.
    #[inline]
    fn forget(&mut self) {
        if !self.histories.is_empty() {
            // Clearing takes time in proportion to the capacity, which an earlier flood may have left large.
            let used = self.histories.len();
            self.histories.clear();
            self.histories.shrink_to(4 * used.max(64));
        }
    }
}

impl Task {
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
            finish_node(&node, thread);
        }
    }
}

#[inline(never)]
fn finish_node(node: &NodeRef, thread: Option<&Thread>) {
    if let Some(claim) = &node.value.claim {
        claim.release().into_iter().for_each(|task| make_runnable(task, thread));
    }
    for successor in node.finish().into_iter().filter(|successor| successor.unblock()) {
        start_node(&successor, thread);
    }
}

/// The node has no blocker left.
fn start_node(node: &NodeRef, thread: Option<&Thread>) {
    match (node.value.task, &node.value.claim) {
        (None, _) => finish_node(node, thread),
        (Some(_), Some(claim)) if !claim.acquire_or_wait(node) => {}
        (Some(task), _) => make_runnable(task, thread),
    }
}

fn make_runnable(task: TaskPtr, thread: Option<&Thread>) {
    let Some(thread) = thread else {
        // The task keeps its team in its phase, which its creator has announced.
        let member = task.member.get();
        let seat = Seat { team: member.team, num: member.num, phase: member.team.queues.phase() };
        let lane = if task.priority.get() > 0 { Lane::Urgent } else { Lane::Batch };
        return seat.push_in_line(lane, task.priority.get(), task.entry());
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
        let can_skip_node = !task.is_detached() && (self.team().size() == 1 || !mode::is_traced());
        if (task.is_undeferred() && !task.is_detached()) || (is_alone && can_skip_node && self.prefers_at_once(task)) {
            return self.run_unqueued(task);
        }
        // SAFETY: this thread runs the parent, and the tasks that it runs meanwhile have their own graphs.
        let graph = unsafe { parent.graph() };
        if is_alone {
            graph.forget();
        }
        // A task that completes before its next sibling is created needs no node.
        if can_skip_node && self.prefers_at_once(task) && graph.all_before(dependences, |node| node.is_done()) {
            return self.run_unqueued(task);
        }
        let node = graph.add(task, dependences);
        task.node.set(Some(node.clone()));
        if task.is_undeferred() {
            return self.run_unqueued(task);
        }
        self.adopt(task);
        self.team().queues.expect_tasks(self.member().phase());
        if node.unblock() {
            start_node(&node, Some(self));
        }
        self.drain_if_outside_regions();
        if graph.lookahead.must_pause(parent.children.incomplete()) {
            self.pause_creator(graph);
        }
    }

    /// Keeps a flood of dependent tasks in bounded memory, but not for ever: they may be waiting for the creator itself.
    #[cold]
    fn pause_creator(&'static self, graph: &mut Graph) {
        let (parent, team) = (self.task(), self.team());
        if self.member().tally.locks_held.get() > 0 || mode::any(mode::UNTHROTTLED) {
            return;
        }
        let unfinished = || parent.children.incomplete();
        // Until one child has completed, the first may be one that waits for the creator.
        let created = graph.created;
        let is_gated = || team.size() > 1 && unfinished() >= created;
        graph.lookahead.pause(unfinished(), clock::now());
        let (lookahead, has_resumed) = (RefCell::new(&mut graph.lookahead), Cell::new(false));
        let may_resume = || {
            // With an event open, the creator may be all that the graph waits for.
            let is_awaited = team.queues.idle_members(team.size()) > 0 || team.open_events.load(Relaxed) > 0;
            has_resumed.update(|it| it || lookahead.borrow_mut().may_resume(unfinished(), is_awaited, clock::now()));
            has_resumed.get()
        };
        let wait = Wait { waker: Waker::Timer(PAUSE), ..Wait::plain(ThreadState::WaitTaskwait) };
        self.wait(wait, || !is_gated() || may_resume());
        self.wait_for_descendants(Wait { runs: Runs::Descendants, ..wait }, may_resume);
    }

    /// Tells a tool of the tasks that [`Self::wait_for_earlier`] is about to wait for.
    fn report_earlier(&self, sink: TaskPtr, dependences: &[Dependence]) {
        let parent = self.task();
        if tool::wants(Events::TASK_DEPENDENCE) && parent.children.incomplete() > 0 {
            let mut reported = HashSet::new();
            // SAFETY: this thread runs the graph's task.
            unsafe { parent.graph() }.all_before(dependences, |node| {
                if reported.insert(Arc::as_ptr(node)) {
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
        unsafe { parent.graph() }.all_before(dependences, |node| {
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
