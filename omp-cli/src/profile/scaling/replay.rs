//! Runs a graph of tasks on imaginary cores, by the runtime's rules: a core takes its own newest task, or else steals
//! another's oldest, and while its task waits it takes only that task's descendants.
//!
//! Work and critical path alone do not give the time. Cores idle while a graph fans out, and at the end of its chains.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, VecDeque};

use super::CORES;
use super::graph::{Awaited, Graph, Op, Task};

/// Without a clause, the runtime cuts a `taskloop` into this many tasks for each thread: from gcc, clang and Rust.
const TASKLOOP_TASKS_PER_THREAD: [u32; 3] = [1, 10, 16];
/// An idle core comes for a new task after this fraction of the mean task, and these nanoseconds at most: the longer
/// threads idle, the more soundly they sleep. So a task that goes straight to a `taskwait` keeps its last child.
const WAKING_DIVISOR: u64 = 64;
const LONGEST_WAKING: u64 = 50_000;

/// For some numbers of cores, the time for which the average one has no task, as a share of the critical path. Unlike
/// a time, that carries over from a region's first tasks to all of them.
pub struct Idleness(BTreeMap<u32, f64>);

impl Idleness {
    /// `graphs` were recorded in a team of `team` threads.
    pub fn of(graphs: &[Graph], team: u32) -> Option<Self> {
        let path: f64 = graphs.iter().map(|graph| critical_path(graph) as f64).sum();
        let idle = |cores: u32| {
            let idle = |graph| time(graph, team, cores) as f64 - graph.work() as f64 / f64::from(cores);
            graphs.iter().map(idle).sum::<f64>().max(0.0)
        };
        (path > 0.0).then(|| Self(CORES.into_iter().chain([team]).map(|cores| (cores, idle(cores) / path)).collect()))
    }

    /// `cores` is one, the team's size, or among [`CORES`].
    pub fn on(&self, cores: u32) -> f64 {
        self.0.get(&cores).copied().unwrap_or(0.0)
    }
}

fn critical_path(graph: &Graph) -> u64 {
    Replay::new(graph, graph.tasks.len(), 0, |_| 1).run()
}

fn time(graph: &Graph, team: u32, cores: u32) -> u64 {
    // Tools are not told of a `taskloop`'s clauses. One with just a default number of tasks is taken to have none.
    let is_default = |tasks| TASKLOOP_TASKS_PER_THREAD.iter().any(|each| each.saturating_mul(team) == tasks);
    let finer = if cores.is_multiple_of(team) { cores / team } else { cores };
    let parts = |task: &Task| match task.taskloop {
        Some((tasks, iterations)) if is_default(tasks) && task.descendants.is_empty() => {
            iterations.div_ceil(iterations.div_ceil(finer))
        }
        _ => 1,
    };
    let waking = (graph.work() / graph.tasks.len() as u64 / WAKING_DIVISOR).min(LONGEST_WAKING);
    Replay::new(graph, cores as usize, waking, parts).run()
}

#[derive(Default)]
struct TaskState {
    /// Into how many equal parts it is cut, and how many of those have yet to end.
    parts: u32,
    parts_left: u32,
    /// How many sets of siblings it still waits for.
    blockers: usize,
    /// Its children that have not ended, and those that have a descendant that has not, or have not themselves.
    children: usize,
    subtrees: usize,
    /// The core that has begun it.
    core: usize,
}

#[derive(Clone, Default)]
struct SetState {
    unfinished: usize,
    blocked: Vec<usize>,
}

#[derive(Default)]
struct Core {
    /// The tasks that it has begun, each with the position of its next op.
    stack: Vec<(usize, usize)>,
    queue: VecDeque<usize>,
}

struct Replay<'a> {
    graph: &'a Graph,
    tasks: Vec<TaskState>,
    sets: Vec<SetState>,
    /// Only those that have been needed so far.
    cores: Vec<Core>,
    most_cores: usize,
    waking: u64,
    /// The cores that have nothing to do: with no task, and with one that waits.
    free: Vec<usize>,
    waiting: Vec<usize>,
    /// How many tasks are in queues.
    queued: usize,
    /// When each of the other cores goes on.
    agenda: BinaryHeap<Reverse<(u64, usize)>>,
    now: u64,
}

impl<'a> Replay<'a> {
    fn new(graph: &'a Graph, most_cores: usize, waking: u64, parts: impl Fn(&Task) -> u32) -> Self {
        let state = |parts| TaskState { parts, parts_left: parts, ..TaskState::default() };
        Self {
            graph,
            tasks: graph.tasks.iter().map(parts).map(state).collect(),
            sets: vec![SetState::default(); graph.sets],
            cores: vec![Core { stack: vec![(0, 0)], queue: VecDeque::new() }],
            most_cores,
            waking,
            free: Vec::new(),
            waiting: Vec::new(),
            queued: 0,
            agenda: [Reverse((0, 0))].into(),
            now: 0,
        }
    }

    /// The time at which the last task ends.
    fn run(mut self) -> u64 {
        while let Some(Reverse((time, core))) = self.agenda.pop() {
            self.now = time;
            if let Some(work) = self.next_work(core) {
                self.agenda.push(Reverse((time.saturating_add(work), core)));
            }
        }
        self.now
    }

    /// Takes `core` up to its next work. `None` if it has none for now.
    fn next_work(&mut self, core: usize) -> Option<u64> {
        loop {
            let Some((task, next)) = self.cores[core].stack.last_mut() else {
                self.begin_any(core)?;
                continue;
            };
            let (task, state) = (*task, &self.tasks[*task]);
            let op = self.graph.tasks[task].ops.get(*next).copied();
            let must_wait = match op {
                Some(Op::Await(Awaited::Child(child))) => self.tasks[child].parts_left > 0,
                Some(Op::Await(Awaited::Children)) => state.children > 0,
                Some(Op::Await(Awaited::Descendants)) => state.subtrees > 0,
                _ => false,
            };
            *next += usize::from(!must_wait);
            match op {
                Some(Op::Work(work)) => return Some(work / u64::from(state.parts)),
                Some(Op::Spawn(child)) => self.spawn(core, task, child),
                Some(Op::Await(_)) if must_wait => self.begin_any(core)?,
                Some(Op::Await(_)) => {}
                None => self.end(core, task),
            }
        }
    }

    fn may_begin(&self, core: usize, task: usize) -> bool {
        self.cores[core].stack.last().is_none_or(|&(top, _)| self.graph.tasks[top].descendants.contains(&task))
    }

    /// Begins a queued task, or else sets `core` aside until it is woken.
    fn begin_any(&mut self, core: usize) -> Option<()> {
        let may_begin = |task: Option<&usize>| task.is_some_and(|&task| self.may_begin(core, task));
        let task = if may_begin(self.cores[core].queue.back()) {
            self.cores[core].queue.pop_back()
        } else {
            let victims = if self.queued > 0 { &self.cores[..] } else { &[] };
            let victim = victims.iter().position(|victim| may_begin(victim.queue.front()));
            victim.and_then(|victim| self.cores[victim].queue.pop_front())
        };
        let Some(task) = task else {
            if self.cores[core].stack.is_empty() { &mut self.free } else { &mut self.waiting }.push(core);
            return None;
        };
        (self.tasks[task].core, self.queued) = (core, self.queued - 1);
        self.cores[core].stack.push((task, 0));
        Some(())
    }

    fn spawn(&mut self, core: usize, parent: usize, child: usize) {
        self.tasks[parent].children += 1;
        self.tasks[parent].subtrees += 1;
        for &set in &self.graph.tasks[child].after {
            if self.sets[set].unfinished > 0 {
                self.sets[set].blocked.push(child);
                self.tasks[child].blockers += 1;
            }
        }
        self.graph.tasks[child].joins.iter().for_each(|&set| self.sets[set].unfinished += 1);
        if self.tasks[child].blockers == 0 {
            self.enqueue(core, child);
        }
    }

    fn enqueue(&mut self, core: usize, task: usize) {
        for _ in 0..self.tasks[task].parts {
            self.cores[core].queue.push_back(task);
            self.queued += 1;
            if self.free.is_empty() && self.cores.len() < self.most_cores {
                self.free.push(self.cores.len());
                self.cores.push(Core::default());
            }
            let helper = self.free.pop().or_else(|| {
                let index = self.waiting.iter().position(|&core| self.may_begin(core, task))?;
                Some(self.waiting.swap_remove(index))
            });
            self.agenda.extend(helper.map(|helper| Reverse((self.now.saturating_add(self.waking), helper))));
        }
    }

    fn end(&mut self, core: usize, task: usize) {
        self.cores[core].stack.pop();
        self.tasks[task].parts_left -= 1;
        if self.tasks[task].parts_left > 0 {
            return;
        }
        for &set in &self.graph.tasks[task].joins {
            self.sets[set].unfinished -= 1;
            if self.sets[set].unfinished == 0 {
                for successor in std::mem::take(&mut self.sets[set].blocked) {
                    self.tasks[successor].blockers -= 1;
                    if self.tasks[successor].blockers == 0 {
                        self.enqueue(core, successor);
                    }
                }
            }
        }
        if let Some(parent) = self.graph.tasks[task].parent {
            self.tasks[parent].children -= 1;
            self.wake(parent);
        }
        let mut root = task;
        while let (0, 0, Some(parent)) =
            (self.tasks[root].parts_left, self.tasks[root].subtrees, self.graph.tasks[root].parent)
        {
            self.tasks[parent].subtrees -= 1;
            self.wake(parent);
            root = parent;
        }
    }

    /// Lets `task` look whether its wait is over.
    fn wake(&mut self, task: usize) {
        if let Some(index) = self.waiting.iter().position(|&core| core == self.tasks[task].core) {
            self.agenda.push(Reverse((self.now, self.waiting.swap_remove(index))));
        }
    }
}

#[cfg(test)]
mod tests {
    use omp_profile::record::Action::{self, *};
    use omp_profile::record::{CallerId, Step};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::super::graph::graphs_of;
    use super::*;

    const ROOT: u32 = 1;

    /// The steps are each of a task, with its work and its action.
    fn graph(steps: impl IntoIterator<Item = (u32, u64, Action)>) -> Graph {
        let steps = [(ROOT, 0, Root(CallerId(1)))].into_iter().chain(steps).zip(0..);
        let steps = steps.map(|((task, work, action), order)| Step::new(task, order, work, action));
        graphs_of(steps).remove(&CallerId(1)).unwrap().remove(0)
    }

    fn times<const N: usize>(graph: &Graph, cores: [u32; N]) -> [u64; N] {
        cores.map(|cores| time(graph, 2, cores))
    }

    #[test]
    fn cores_idle_while_a_tree_fans_out() {
        let inner =
            (1..64).flat_map(|task| [(task, 1, Spawn(2 * task)), (task, 0, Spawn(2 * task + 1)), (task, 0, Taskwait)]);
        let tree = graph(inner.chain((64..128).map(|leaf| (leaf, 1, Stop))));
        assert_eq!((times(&tree, [1, 16, 64]), critical_path(&tree)), ([127, 11, 7], 7));
    }

    #[test]
    fn a_core_follows_its_chain_to_the_end_before_it_starts_another() {
        let link = |task: u32| {
            let after = task.saturating_sub(12);
            [(ROOT, 0, Spawn(task)), (ROOT, 0, Depend { after, joins: task }), (task, 1, Stop)]
        };
        assert_eq!(times(&graph((100..220).flat_map(link)), [4, 8, 16]), [30, 20, 10]);
    }

    #[test]
    fn a_lone_producer_feeds_only_so_many_cores() {
        let tasks = (2..102).flat_map(|task| [(ROOT, 1, Spawn(task)), (task, 10, Stop)]);
        assert_eq!(times(&graph(tasks), [1, 16, 256]), [1100, 110, 110]);
    }

    #[test]
    fn only_a_taskloop_of_the_default_size_is_cut_finer_for_more_cores() {
        let taskloop = |count: u32| {
            let tasks = (2..2 + count).flat_map(|task| [(ROOT, 0, Spawn(task)), (task, (128 / count).into(), Stop)]);
            graph([(ROOT, 0, BeginTaskloop)].into_iter().chain(tasks).chain([(ROOT, 0, EndTaskloop(128))]))
        };
        assert_eq!([32, 16].map(|count| times(&taskloop(count), [4, 64, 256])), [[32, 2, 1], [32, 8, 8]]);
        assert_eq!(times(&taskloop(2), [4, 64, 256]), [32, 2, 1]);
    }

    #[test]
    fn each_kind_of_wait_ends_with_the_tasks_that_it_covers() {
        let with = |creation, wait| {
            graph([(ROOT, 0, creation), (ROOT, 0, wait), (ROOT, 100, Stop), (2, 1, Spawn(3)), (3, 10, Stop)])
        };
        let waits = [(Spawn(2), Stop), (Call(2), Stop), (Spawn(2), Taskwait), (Spawn(2), Taskgroup)];
        assert_eq!(waits.map(|(creation, wait)| critical_path(&with(creation, wait))), [100, 101, 101, 111]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_steps_give_a_time_of_at_most_their_work(steps in prop::collection::vec((1..8u32, 0..9u64, 0..8usize, 0..8u32), 0..99)) {
            let action = |kind: usize, n| {
                [Stop, Spawn(n), Call(n), Depend { after: n / 2, joins: n }, Taskwait, Taskgroup, BeginTaskloop, EndTaskloop(n)][kind]
            };
            let graph = graph(steps.into_iter().map(|(task, work, kind, n)| (task, work, action(kind, n))));
            prop_assert!(times(&graph, [1, 3]).iter().all(|&time| time <= graph.work()));
        }
    }
}
