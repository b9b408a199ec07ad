//! Puts the recorded steps together into graphs of tasks.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::path::Path;

use omp_profile::record::{Action, CallerId, GRAPH_EXTENSION, GraphRecord, Snapshot, Step, TaskNumber};

use crate::profile::folder::files_in;

/// What a task does in turn. The numbers are positions in its graph.
#[derive(Clone, Copy)]
pub enum Op {
    Work(u64),
    Spawn(usize),
    Await(Awaited),
}

#[derive(Clone, Copy)]
pub enum Awaited {
    Child(usize),
    Children,
    Descendants,
}

#[derive(Default)]
pub struct Task {
    pub parent: Option<usize>,
    pub ops: Vec<Op>,
    /// The sets of siblings that must end before it starts, and those that it is in.
    pub after: Vec<usize>,
    pub joins: Vec<usize>,
    /// The positions of its descendants.
    pub descendants: Range<usize>,
    /// If it is one of a `taskloop`'s: how many tasks that has, and how many iterations this one.
    pub taskloop: Option<(u32, u32)>,
}

/// An implicit task from one barrier to the next, followed by its descendants, depth first.
#[derive(Default)]
pub struct Graph {
    pub tasks: Vec<Task>,
    /// How many sets of siblings their dependences name.
    pub sets: usize,
}

/// The graphs of each region of the process whose threads have their records in `folder`.
pub fn read_graphs(folder: &Path) -> HashMap<CallerId, Vec<Graph>> {
    let files = files_in(folder).filter(|file| file.extension() == Some(GRAPH_EXTENSION.as_ref()));
    let records = files.filter_map(|file| Snapshot::<GraphRecord>::open(&file).ok());
    graphs_of(records.flat_map(|record| record.steps().to_vec()))
}

pub fn graphs_of(steps: impl IntoIterator<Item = Step>) -> HashMap<CallerId, Vec<Graph>> {
    let (mut by_task, mut roots) = (HashMap::<_, Vec<Step>>::new(), BTreeMap::new());
    for step in steps {
        by_task.entry(step.task).or_default().push(step);
        if let Action::Root(region) = step.action() {
            roots.insert(step.task, region);
        }
    }
    let mut graphs = HashMap::<_, Vec<Graph>>::new();
    for (root, region) in roots {
        graphs.entry(region).or_default().push(Graph::take(root, &mut by_task));
    }
    graphs
}

/// A task whose steps are being read.
struct Reading {
    position: usize,
    steps: std::vec::IntoIter<Step>,
    children: Vec<usize>,
    /// How many children it had when its last `taskloop` began.
    before_taskloop: usize,
    /// The position of each set of its children.
    sets: HashMap<u32, usize>,
}

impl Graph {
    /// Each task's steps are taken out, so that a damaged record cannot make a task its own descendant.
    fn take(root: TaskNumber, by_task: &mut HashMap<TaskNumber, Vec<Step>>) -> Self {
        let mut graph = Self::default();
        let mut stack = vec![graph.add(None, by_task.remove(&root))];
        while let Some(reading) = stack.last_mut() {
            let (position, next) = (reading.position, graph.tasks.len());
            let Some(step) = reading.steps.next() else {
                graph.tasks[position].descendants = position + 1..next;
                stack.pop();
                continue;
            };
            let ops = &mut graph.tasks[position].ops;
            ops.extend((step.work > 0).then_some(Op::Work(step.work)));
            match step.action() {
                Action::Stop | Action::Root(_) => {}
                action @ (Action::Spawn(child) | Action::Call(child)) => {
                    ops.push(Op::Spawn(next));
                    ops.extend((action == Action::Call(child)).then_some(Op::Await(Awaited::Child(next))));
                    reading.children.push(next);
                    stack.push(graph.add(Some(position), by_task.remove(&child)));
                }
                Action::Depend { after, joins } => graph.add_dependence(reading, after, joins),
                Action::Taskwait => ops.push(Op::Await(Awaited::Children)),
                Action::Taskgroup => ops.push(Op::Await(Awaited::Descendants)),
                Action::BeginTaskloop => reading.before_taskloop = reading.children.len(),
                Action::EndTaskloop(iterations) => {
                    let tasks = &reading.children[reading.before_taskloop..];
                    let count = tasks.len() as u32;
                    for (&task, index) in tasks.iter().zip(0..) {
                        let own = iterations / count + u32::from(index < iterations % count);
                        graph.tasks[task].taskloop = Some((count, own.max(1)));
                    }
                }
            }
        }
        graph
    }

    fn add(&mut self, parent: Option<usize>, steps: Option<Vec<Step>>) -> Reading {
        let (position, mut steps) = (self.tasks.len(), steps.unwrap_or_default());
        steps.sort_by_key(|step| step.order);
        self.tasks.push(Task { parent, ..Task::default() });
        Reading { position, steps: steps.into_iter(), children: Vec::new(), before_taskloop: 0, sets: HashMap::new() }
    }

    fn add_dependence(&mut self, parent: &mut Reading, after: u32, joins: u32) {
        let Some(child) = parent.children.last().map(|&child| &mut self.tasks[child]) else { return };
        // A task that names a variable twice does not wait for itself.
        let earlier = parent.sets.get(&after).filter(|set| !child.joins.contains(set));
        child.after.extend(earlier);
        let own = *parent.sets.entry(joins).or_insert(self.sets);
        self.sets = self.sets.max(own + 1);
        child.joins.push(own);
    }

    pub fn work(&self) -> u64 {
        let ops = self.tasks.iter().flat_map(|task| &task.ops);
        ops.map(|op| if let Op::Work(work) = op { *work } else { 0 }).fold(0, u64::saturating_add)
    }
}
