//! What the first tasks of each region did, so that the report can replay them on other numbers of cores.

use std::io;

use super::CallerId;
use super::mapped::{List, Plain};

const MOST_STEPS: usize = 1 << 17;

/// A task's number in its process. Zero stands for one that is not recorded.
pub type TaskNumber = u32;

/// What a task does after a stretch of work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// It ends, or is put aside.
    Stop,
    /// It is an implicit task, from one barrier to the next, in the region with this caller.
    Root(CallerId),
    /// It creates a task.
    Spawn(TaskNumber),
    /// It creates a task and waits for it.
    Call(TaskNumber),
    /// The task that it has just created has a dependence. The numbers stand for sets of its children.
    Depend {
        /// The set that must end first.
        after: u32,
        /// The set that it is in.
        joins: u32,
    },
    /// It waits for its children.
    Taskwait,
    /// It waits for its descendants.
    Taskgroup,
    /// It begins to create the tasks of a `taskloop`.
    BeginTaskloop,
    /// It has created them, for so many iterations.
    EndTaskloop(u32),
}

/// A stretch of a task's work, and the [`Action`] that follows.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Step {
    /// Whose it is.
    pub task: TaskNumber,
    /// How many steps the task took before. An untied one can take them on several threads.
    pub order: u32,
    /// The work.
    pub work: u64,
    action: [u32; 3],
}

impl Step {
    /// The step with these parts.
    pub fn new(task: TaskNumber, order: u32, work: u64, action: Action) -> Self {
        let action = match action {
            Action::Stop => [0, 0, 0],
            Action::Root(caller) => [1, caller.0.into(), 0],
            Action::Spawn(child) => [2, child, 0],
            Action::Call(child) => [3, child, 0],
            Action::Depend { after, joins } => [4, after, joins],
            Action::Taskwait => [5, 0, 0],
            Action::Taskgroup => [6, 0, 0],
            Action::BeginTaskloop => [7, 0, 0],
            Action::EndTaskloop(iterations) => [8, iterations, 0],
        };
        Self { task, order, work, action }
    }

    /// What follows the work.
    pub fn action(&self) -> Action {
        match self.action {
            [1, caller, _] => Action::Root(CallerId(caller as u16)),
            [2, child, _] => Action::Spawn(child),
            [3, child, _] => Action::Call(child),
            [4, after, joins] => Action::Depend { after, joins },
            [5, ..] => Action::Taskwait,
            [6, ..] => Action::Taskgroup,
            [7, ..] => Action::BeginTaskloop,
            [8, iterations, _] => Action::EndTaskloop(iterations),
            _ => Action::Stop,
        }
    }
}

/// The steps that one thread has taken.
#[repr(C)]
pub struct GraphRecord(List<Step, MOST_STEPS>);

// SAFETY: it holds only integers.
unsafe impl Plain for GraphRecord {
    fn reserve(&mut self) -> io::Result<()> {
        self.0.reserve()
    }
}

impl GraphRecord {
    /// In the order in which they were taken.
    pub fn steps(&self) -> &[Step] {
        &self.0
    }

    /// A step that finds no room is lost, and its task looks shorter.
    pub(crate) fn add(&mut self, step: Step) {
        self.0.push(step);
    }
}
