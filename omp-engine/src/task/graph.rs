//! The dependence graph of one task's children.
//!
//! The parent keeps, for each address, the latest set of tasks that may run together, and what that set waited for.
//! Only the parent's thread uses this table; other threads see only the nodes.

use std::cell::Cell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use omp_ompt::{Dependence, DependenceKind, Events};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::exclusion::{Exclusions, ExclusiveClaim};
use super::{GroupRef, OwnedTask, TaskRef};
use crate::policy::lookahead::{Lookahead, WINDOW};
use crate::sync::node::{self, DependenceNode};
use crate::{events, sys};

/// A node is fetched from the cache of the thread that finished it this many nodes before its next use.
const PREFETCHED_NODES: usize = 6;
const LEAST_PRUNE_SIZE: usize = 1024;

pub(super) type NodeRef = Rc<DependenceNode<Work>>;
pub(super) type TaskNode = node::NodePtr<Work>;

#[derive(Default)]
pub(super) struct Work {
    /// None for a node that stands for a whole set, so that two sets need no edge between each pair.
    pub task: Option<TaskRef>,
    pub claim: Option<Box<ExclusiveClaim>>,
    /// The task's innermost taskgroup. It is only compared.
    group: Option<GroupRef>,
    /// The set that it stands for, if a tool wants to hear of each pair all the same.
    members: Box<[NodeRef]>,
}

/// All nodes of a graph, roughly from the oldest. One that is done, and that the table has forgotten, is used again.
#[derive(Default)]
struct Nodes(VecDeque<NodeRef>);

impl Nodes {
    #[inline]
    fn add(&mut self, work: Work) -> NodeRef {
        self.0.get(PREFETCHED_NODES).inspect(|node| sys::prefetch(Rc::as_ptr(node).cast::<u8>().wrapping_sub(16), 2));
        // A node that is long in finishing must not keep those behind it from being used.
        let spare = self.take_oldest().or_else(|| self.take_oldest());
        let mut node = spare.unwrap_or_else(|| Rc::new(DependenceNode::new(Work::default())));
        *Rc::get_mut(&mut node).expect("a spare node has no other user") = DependenceNode::new(work);
        self.0.push_back(node.clone());
        node
    }

    #[inline]
    fn take_oldest(&mut self) -> Option<NodeRef> {
        let node = self.0.pop_front()?;
        if node.is_done() {
            return (Rc::strong_count(&node) == 1).then_some(node);
        }
        self.0.push_back(node);
        None
    }
}

#[inline(always)]
pub(super) fn pointer_to(node: &NodeRef) -> TaskNode {
    // SAFETY: `Nodes` keeps it until it is done, and a graph is dropped only after all its tasks have completed.
    unsafe { TaskNode::new(node) }
}

/// Tasks with the same access to an address form a set, except writers.
#[derive(Clone, Copy, PartialEq, Eq)]
enum AccessKind {
    Write,
    Read,
    Set,
    Exclusive,
    WriteEverything,
}

impl AccessKind {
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
    access: AccessKind,
    latest: SmallVec<[NodeRef; 2]>,
    before: Option<NodeRef>,
}

impl History {
    fn is_over(&self) -> bool {
        self.latest.iter().all(|node| node.is_done())
    }

    fn add(&mut self, node: &NodeRef, mut access: AccessKind, nodes: &mut Nodes) {
        if self.latest.last().is_some_and(|last| Rc::ptr_eq(last, node)) {
            if access == self.access {
                return;
            }
            // The task names the address in two ways, and writing covers both.
            access = AccessKind::Write;
        }
        if access == AccessKind::Write {
            self.latest.drain(..).for_each(|earlier| link(&earlier, node));
            self.before = None;
        } else {
            if access != self.access {
                self.before = self.close_set(nodes);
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
    fn close_set(&mut self, nodes: &mut Nodes) -> Option<NodeRef> {
        self.latest.retain(|node| !node.is_done());
        if self.latest.len() <= 1 {
            return self.latest.pop();
        }
        let members = if events::wants(Events::TASK_DEPENDENCE) { self.latest[..].into() } else { Box::default() };
        let whole = nodes.add(Work { members, ..Work::default() });
        self.latest.drain(..).for_each(|earlier| link(&earlier, &whole));
        if whole.complete_edges() {
            pointer_to(&whole).finish();
        }
        Some(whole)
    }
}

#[inline]
fn link(earlier: &NodeRef, later: &NodeRef) {
    let is_new = earlier.precede(pointer_to(later));
    if let Some(sink) = later.value.task.filter(|_| events::wants(Events::TASK_DEPENDENCE) && is_new) {
        report_dependence(earlier, sink);
    }
}

#[inline(never)]
pub(super) fn report_dependence(earlier: &NodeRef, sink: TaskRef) {
    match earlier.value.task {
        Some(source) => earlier.unless_done(|| emit!(TaskDependence(&source.data, &sink.data))),
        None => earlier.value.members.iter().for_each(|member| report_dependence(member, sink)),
    }
}

/// The dependences among the children of one task.
#[derive(Default)]
pub(super) struct Graph {
    histories: FxHashMap<u64, History>,
    /// The latest task that depends on all memory. It is the first writer of every address not in the table.
    everything: Option<NodeRef>,
    prune_at: usize,
    exclusions: Option<Arc<Exclusions>>,
    nodes: Nodes,
    pub lookahead: Lookahead,
    /// How many children it has had, up to the limit of the type.
    pub created: u32,
}

// SAFETY: every `Rc` of a node is within the graph, so they all change threads together.
unsafe impl Send for Graph {}

/// The memory of a graph whose tasks have all completed. To allocate a node takes as long as all else that a task needs.
#[derive(Default)]
pub(crate) struct SpareGraph(Cell<Option<Box<Graph>>>);

impl SpareGraph {
    /// Nodes beyond this, which come to two megabytes, are from a graph that was let run ahead.
    const MOST_NODES: usize = 2 * WINDOW as usize;

    pub(super) fn keep(&self, graph: Option<Box<Graph>>) {
        if let Some(mut graph) = graph.filter(|graph| graph.nodes.0.len() <= Self::MOST_NODES) {
            graph.forget();
            let (histories, nodes) = (std::mem::take(&mut graph.histories), std::mem::take(&mut graph.nodes));
            *graph = Graph { histories, nodes, ..Graph::default() };
            self.0.set(Some(graph));
        }
    }

    pub(super) fn take(&self) -> Option<Box<Graph>> {
        self.0.take()
    }
}

impl Graph {
    /// Visits all the nodes that [`Self::all_before`] would.
    pub fn for_each_before(&self, dependences: &[Dependence], mut visit: impl FnMut(&NodeRef)) {
        self.all_before(dependences, |node| {
            visit(node);
            true
        });
    }

    /// Visits the nodes that a task which no later sibling can overlap has to wait for, until `visit` returns false.
    /// For such a task, `mutexinoutset` is simply `inout`.
    #[inline]
    pub fn all_before(&self, dependences: &[Dependence], mut visit: impl FnMut(&NodeRef) -> bool) -> bool {
        let no_task_has_all_memory = self.everything.iter().all(&mut visit);
        no_task_has_all_memory
            && dependences.iter().all(|dependence| {
                match (AccessKind::of(dependence), self.histories.get(&dependence.variable)) {
                    (AccessKind::WriteEverything, _) => {
                        self.histories.values().flat_map(|past| &past.latest).all(&mut visit)
                    }
                    (_, None) => true,
                    (access @ (AccessKind::Read | AccessKind::Set), Some(past)) if access == past.access => {
                        past.before.iter().all(&mut visit)
                    }
                    (_, Some(past)) => past.latest.iter().all(&mut visit),
                }
            })
    }

    /// Returns a node for `task` that is still blocked by its creator.
    pub fn add(&mut self, task: &OwnedTask, dependences: &[Dependence]) -> NodeRef {
        let has = |access| dependences.iter().filter(move |dependence| AccessKind::of(dependence) == access);
        let claim = (has(AccessKind::Exclusive).next().is_some() && !task.is_undeferred()).then(|| {
            ExclusiveClaim::new(
                self.exclusions.get_or_insert_default(),
                has(AccessKind::Exclusive).map(|item| item.variable),
            )
        });
        let node = self.nodes.add(Work {
            task: Some(task.share()),
            claim,
            group: task.group().get(),
            members: Box::default(),
        });
        self.created = self.created.saturating_add(1);
        self.everything.take_if(|everything| everything.is_done());
        if has(AccessKind::WriteEverything).next().is_some() {
            let earlier = self.histories.drain().flat_map(|(_, past)| past.latest);
            earlier.chain(self.everything.replace(node.clone())).for_each(|earlier| link(&earlier, &node));
            return node;
        }
        if self.histories.len() >= self.prune_at {
            self.histories.retain(|_, past| !past.is_over());
            self.prune_at = (2 * self.histories.len()).max(LEAST_PRUNE_SIZE);
        }
        for dependence in dependences {
            let first = || History {
                access: AccessKind::Write,
                latest: self.everything.iter().cloned().collect(),
                before: None,
            };
            let access = match AccessKind::of(dependence) {
                AccessKind::Exclusive if task.is_undeferred() => AccessKind::Write,
                access => access,
            };
            self.histories.entry(dependence.variable).or_insert_with(first).add(&node, access, &mut self.nodes);
        }
        node
    }

    /// How many tasks of this taskgroup wait for a predecessor.
    pub fn blocked_in(&self, group: GroupRef) -> usize {
        self.nodes
            .0
            .iter()
            .filter(|node| node.value.group == Some(group) && !node.is_ready() && !node.is_done())
            .count()
    }

    /// All tasks so far have completed.
    #[inline]
    pub fn forget(&mut self) {
        if !self.histories.is_empty() {
            // Clearing takes time in proportion to the capacity, which an earlier flood may have left large.
            let used = self.histories.len();
            self.histories.clear();
            self.histories.shrink_to(4 * used.max(64));
        }
    }
}
