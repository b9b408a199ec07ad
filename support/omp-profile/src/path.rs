//! Follows the critical path: the time that a region's tasks would take if each had a thread of its own.
//!
//! Every task has a clock, which starts at its creator's and advances by its own work. A wait sets it to the latest end
//! of the tasks that it waits for. The work of a team's members counts only in `single` and `masked`, since the rest
//! would be shared among more members. At each barrier the clocks start again from zero.
//!
//! The same events give the steps of a task that [`crate::graph`] records.
//!
//! The atomics are Relaxed: the runtime orders each task's end before whatever waits for it.

use std::mem::take;
use std::ptr;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use omp_ompt::{Data, Dependence, DependenceKind};
use rustc_hash::FxHashMap;

use crate::graph::GraphWriter;
use crate::record::{Action, CallerId, Key, Step};

/// A task that names more variables than this between two waits forgets the earlier ones.
const MOST_VARIABLES: usize = 1 << 16;
/// Set in a task's data word if that holds a [`Task`].
const IS_TASK: u64 = 1;

/// Some sibling tasks that name one variable.
#[derive(Default)]
struct Siblings {
    /// Tells them from their parent's other such sets. Zero for an empty one.
    number: u32,
    /// The latest end among them.
    end: AtomicU64,
}

/// What the threads share of a task. It lives until its descendants have ended.
#[derive(Default)]
pub struct Task {
    pub key: Key,
    pub is_undeferred: bool,
    /// Its number in the graph, or zero if its steps are not recorded, or no longer.
    number: AtomicU32,
    steps: AtomicU32,
    /// Its clock, whenever it is not running.
    time: AtomicU64,
    children_end: AtomicU64,
    descendants_end: AtomicU64,
    parent: Option<Arc<Task>>,
    /// For each dependence, the tasks that it waits for and those that it is one of.
    dependences: OnceLock<Vec<[Arc<Siblings>; 2]>>,
}

impl Task {
    /// Keeps it in the word that the runtime has for it. All other values of such words are even.
    pub fn attach(self, word: &Data) {
        word.set(Arc::into_raw(Arc::new(self)).expose_provenance() as u64 | IS_TASK);
    }

    /// The task that is kept in `word`.
    pub fn of(word: &Data) -> Option<Arc<Self>> {
        let task = Self::pointer(word)?;
        // SAFETY: the word owns a reference, and a task's events come one after another.
        unsafe {
            Arc::increment_strong_count(task);
            Some(Arc::from_raw(task))
        }
    }

    /// Empties the word of a task that has ended.
    pub fn detach(word: &Data) {
        if let Some(task) = Self::pointer(word) {
            word.set(0);
            // SAFETY: the word owned this reference.
            drop(unsafe { Arc::from_raw(task) });
        }
    }

    fn pointer(word: &Data) -> Option<*const Self> {
        (word.get() & IS_TASK != 0).then(|| ptr::with_exposed_provenance((word.get() & !IS_TASK) as usize))
    }

    /// When it can start or go on.
    pub fn ready(&self) -> u64 {
        let earlier = self.dependences.get().into_iter().flatten();
        earlier.map(|[earlier, _]| earlier.end.load(Relaxed)).fold(self.time.load(Relaxed), u64::max)
    }

    fn leave(&self, time: u64) {
        self.time.store(time, Relaxed);
        let ends = self.dependences.get().into_iter().flatten().map(|[_, own]| &own.end);
        for end in ends.chain(self.parent.as_ref().map(|parent| &parent.children_end)) {
            end.fetch_max(time, Relaxed);
        }
    }
}

/// Passes the end of its subtree upwards, in a loop, since a chain of tasks can be longer than a stack.
impl Drop for Task {
    fn drop(&mut self) {
        let mut end = self.time.load(Relaxed).max(self.descendants_end.load(Relaxed));
        let mut next = self.parent.take();
        while let Some(parent) = next {
            parent.descendants_end.fetch_max(end, Relaxed);
            next = Arc::into_inner(parent).and_then(|mut parent| {
                end = parent.time.load(Relaxed).max(parent.descendants_end.load(Relaxed));
                parent.parent.take()
            });
        }
    }
}

/// The sibling tasks that have last named a variable, and those before them.
#[derive(Default)]
struct Users {
    earlier: Arc<Siblings>,
    latest: Arc<Siblings>,
    /// How they use it, if they can run at one time.
    shared_as: Option<DependenceKind>,
}

/// A task on a thread's stack.
#[derive(Default)]
struct Running {
    /// An implicit task has none until it has a child.
    task: Option<Arc<Task>>,
    time: u64,
    /// The part of its time that is in no step yet.
    since_step: u64,
    /// In how many constructs it is whose work cannot be shared.
    alone: u32,
    has_been_alone: bool,
    variables: FxHashMap<u64, Users>,
}

impl Running {
    /// What the threads share of it. An implicit task's is made here, and is recorded if `region` is given.
    #[inline]
    fn shared(&mut self, region: Option<CallerId>, graph: &mut GraphWriter) -> &Arc<Task> {
        if self.task.is_none() {
            let number = region.map_or(0, |region| graph.number(region));
            self.task.insert(Arc::default()).number.store(number, Relaxed);
            self.step(Action::Root(region.unwrap_or_default()), graph);
        }
        self.task.get_or_insert_default()
    }

    #[inline]
    fn step(&mut self, action: Action, graph: &mut GraphWriter) {
        if let Some(task) = &self.task
            && let number @ 1.. = task.number.load(Relaxed)
        {
            graph.add(Step::new(number, task.steps.fetch_add(1, Relaxed), take(&mut self.since_step), action));
        }
    }
}

/// The critical path between two barriers, as one member sees it.
pub struct Stretch {
    pub length: u64,
    /// Whether only this member had one, as when it made the tasks in a `single`.
    pub is_lone: bool,
}

/// One thread's tasks. Each function is given the thread's work so far.
#[derive(Default)]
pub struct Path {
    stack: Vec<Running>,
    /// How many implicit tasks above the stack have done nothing that bears on the path. Most never do.
    unused: usize,
    work: u64,
    /// How many sets of [`Siblings`] it has made.
    sets: u32,
    graph: GraphWriter,
}

impl Path {
    pub fn new(graph: GraphWriter) -> Self {
        Self { graph, ..Self::default() }
    }

    /// Forgets the tasks of a thread that has ended.
    pub fn clear(&mut self) {
        self.stack.clear();
        self.unused = 0;
    }

    /// Puts the unused implicit tasks on the stack.
    #[inline]
    fn fill_stack(&mut self) {
        if self.unused > 0 {
            self.stack.resize_with(self.stack.len() + take(&mut self.unused), Running::default);
        }
    }

    #[inline]
    fn advance(&mut self, work: u64) -> Option<(&mut Running, &mut GraphWriter)> {
        self.fill_stack();
        let elapsed = work.saturating_sub(self.work);
        self.work += elapsed;
        let running = self.stack.last_mut()?;
        if running.alone > 0 {
            (running.time, running.since_step) = (running.time + elapsed, running.since_step + elapsed);
        }
        Some((running, &mut self.graph))
    }

    /// Begins an implicit task. It `is_alone` if the other members only run its tasks.
    #[inline]
    pub fn begin_region(&mut self, is_alone: bool, work: u64) {
        self.advance(work);
        self.unused += 1;
        if is_alone {
            self.set_alone(true, work);
        }
    }

    /// Ends an implicit task, or a barrier within it.
    #[inline]
    pub fn end_stretch(
        &mut self,
        ends_region: bool,
        region: impl FnOnce() -> Option<CallerId>,
        work: u64,
    ) -> Option<Stretch> {
        if self.unused > 0 {
            (self.unused, self.work) = (self.unused - usize::from(ends_region), self.work.max(work));
            return None;
        }
        self.end_used_stretch(ends_region, region(), work)
    }

    fn end_used_stretch(&mut self, ends_region: bool, region: Option<CallerId>, work: u64) -> Option<Stretch> {
        let (running, graph) = self.advance(work)?;
        let stretch = (running.has_been_alone || running.task.is_some()).then(|| {
            running.step(Action::Stop, graph);
            let Running { task, time, has_been_alone, .. } = take(running);
            // A block without tasks is a graph too, of one step.
            if let Some(region) = region.filter(|_| task.is_none())
                && let number @ 1.. = graph.number(region)
            {
                graph.add(Step::new(number, 0, time, Action::Root(region)));
            }
            let length = task.map_or(0, |task| task.descendants_end.load(Relaxed)).max(time);
            Stretch { length, is_lone: has_been_alone }
        });
        if ends_region {
            self.stack.pop();
        }
        stretch
    }

    /// Enters or leaves a `single` or `masked` block.
    #[inline]
    pub fn set_alone(&mut self, is_alone: bool, work: u64) {
        if let Some((running, _)) = self.advance(work) {
            running.alone = if is_alone { running.alone + 1 } else { running.alone.saturating_sub(1) };
            running.has_been_alone = true;
        }
    }

    pub fn create_task(&mut self, key: Key, is_undeferred: bool, region: Option<CallerId>, work: u64) -> Task {
        let mut task = Task::default();
        (task.key, task.is_undeferred) = (key, is_undeferred);
        if let Some((running, graph)) = self.advance(work) {
            let parent = running.shared(region, graph).clone();
            if parent.number.load(Relaxed) != 0 {
                let number = region.map_or(0, |region| graph.number(region));
                // A graph that is cut short also leaves out the work of creating the rest.
                if number == 0 {
                    parent.number.store(0, Relaxed);
                }
                running.step(if is_undeferred { Action::Call(number) } else { Action::Spawn(number) }, graph);
                task.number = number.into();
            }
            (task.time, task.parent) = (running.time.into(), Some(parent));
        }
        task
    }

    /// Records a step that has no bearing on the path.
    pub fn mark(&mut self, action: Action, region: Option<CallerId>) {
        self.fill_stack();
        if let Some(running) = self.stack.last_mut() {
            running.shared(region, &mut self.graph);
            running.step(action, &mut self.graph);
        }
    }

    pub fn add_dependences(&mut self, task: &Task, dependences: &[Dependence]) {
        self.fill_stack();
        let Some(running) = self.stack.last_mut() else { return };
        if running.variables.len() > MOST_VARIABLES {
            running.variables.clear();
        }
        let sets = dependences.iter().map(|&Dependence { variable, kind }| {
            let users = running.variables.entry(variable).or_default();
            if users.shared_as != Some(kind) {
                self.sets = self.sets.wrapping_add(1);
                let latest = Arc::new(Siblings { number: self.sets, end: 0.into() });
                users.earlier = std::mem::replace(&mut users.latest, latest);
                users.shared_as = matches!(kind, DependenceKind::In | DependenceKind::Inoutset).then_some(kind);
            }
            let [earlier, own] = [users.earlier.clone(), users.latest.clone()];
            running.step(Action::Depend { after: earlier.number, joins: own.number }, &mut self.graph);
            [earlier, own]
        });
        task.dependences.get_or_init(|| sets.collect());
    }

    pub fn begin_task(&mut self, task: Arc<Task>, work: u64) {
        self.advance(work);
        self.stack.push(Running { time: task.ready(), task: Some(task), alone: 1, ..Running::default() });
    }

    pub fn end_task(&mut self, work: u64) {
        if let Some((running, graph)) = self.advance(work) {
            running.step(Action::Stop, graph);
        }
        if let Some(Running { task: Some(task), time, .. }) = self.stack.pop() {
            task.leave(time);
            if task.is_undeferred {
                self.wait_until(time, work);
            }
        }
    }

    /// Ends a `taskwait`, or a `taskgroup`, which also waits for the children's descendants.
    pub fn end_wait(&mut self, is_group: bool, work: u64) {
        if let Some((running, graph)) = self.advance(work)
            && let Some(task) = &running.task
        {
            let descendants_end = if is_group { task.descendants_end.load(Relaxed) } else { 0 };
            running.time = running.time.max(task.children_end.load(Relaxed)).max(descendants_end);
            running.variables.clear();
            running.step(if is_group { Action::Taskgroup } else { Action::Taskwait }, graph);
        }
    }

    pub fn wait_until(&mut self, time: u64, work: u64) {
        if let Some((running, _)) = self.advance(work) {
            running.time = running.time.max(time);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs tasks of these lengths one after another, each with a dependence on one variable. Gives the critical path.
    fn path_of(tasks: &[(u64, DependenceKind)]) -> u64 {
        let (mut path, mut work) = (Path::default(), 0);
        path.begin_region(false, work);
        for &(length, kind) in tasks {
            let task = path.create_task(Key(1), false, None, work);
            path.add_dependences(&task, &[Dependence { variable: 8, kind }]);
            path.begin_task(Arc::new(task), work);
            work += length;
            path.end_task(work);
        }
        path.end_stretch(true, || None, work).unwrap().length
    }

    #[test]
    fn readers_run_together_between_writers() {
        use DependenceKind::*;
        assert_eq!(path_of(&[(10, Out), (5, In), (7, In), (20, Inout), (1, Inout)]), 38);
    }

    #[test]
    fn a_long_chain_of_descendants_counts_in_full() {
        let mut path = Path::default();
        path.begin_region(false, 0);
        let mut next = Arc::new(path.create_task(Key(1), false, None, 0));
        for work in 0..1_000_000 {
            path.begin_task(next, work);
            next = Arc::new(path.create_task(Key(1), false, None, work + 1));
            path.end_task(work + 1);
        }
        drop(next);
        assert_eq!(path.end_stretch(true, || None, 1_000_000).unwrap().length, 1_000_000);
    }
}
