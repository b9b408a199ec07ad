//! The program as the events so far describe it. A record's id, kept in its data word, is its index plus one.

use std::collections::HashMap;
use std::ops::Range;

use super::ompt::*;

/// Something that a thread has begun, and must end before whatever it began earlier.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scope {
    Region(u64),
    Task(u64),
    Work(WorkKind),
    Masked,
    Sync(SyncKind),
    Wait(SyncKind),
    Reduction,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Stage {
    #[default]
    Created,
    Running,
    Detached,
    Done,
}

#[derive(Default)]
pub struct Task {
    pub flags: TaskFlags,
    pub stage: Stage,
    pub region: u64,
    pub thread_num: usize,
    pub creator: Option<u64>,
    /// The task that it suspended, or that started its region.
    pub below: Option<u64>,
    /// The taskgroups that it is in, and then those that it has begun.
    pub groups: Vec<u64>,
    pub open_children: usize,
    pub predecessors: Vec<u64>,
    /// How many barriers its team had passed when it was created; for an implicit task, until now.
    pub phase: usize,
    pub worksharing_constructs: usize,
    pub is_fulfilled: bool,
    pub requested_mutex: Option<WaitId>,
    pub held_mutexes: Vec<WaitId>,
}

#[derive(Default)]
pub struct Region {
    pub encountering: Option<u64>,
    pub is_league: bool,
    pub is_open: bool,
    pub is_cancelled: bool,
    pub size: usize,
    pub begun: Vec<usize>,
    pub ended: usize,
    /// By phase; `None` for the closing barrier.
    pub arrivals: HashMap<Option<usize>, usize>,
    pub open_tasks: HashMap<usize, usize>,
    /// By construct: its count, and the pieces handed out.
    pub work: HashMap<usize, (u64, Vec<Chunk>)>,
}

#[derive(Default)]
pub struct Model {
    /// Each thread's open scopes; `None` once it has ended.
    pub threads: Vec<Option<Vec<Scope>>>,
    pub regions: Vec<Region>,
    pub tasks: Vec<Task>,
    /// Each taskgroup's unfinished tasks.
    pub groups: Vec<usize>,
    /// The thread whose event is being checked.
    pub thread: u64,
    /// Where the program's code lies, if it has said.
    pub code: Option<Range<usize>>,
    /// The file that holds a Rust program's constructs.
    pub source: Option<&'static str>,
    pub events: usize,
    pub program_regions: usize,
    pub explicit_tasks: usize,
    pub undispatched_taskloop_iterations: u64,
    pub has_discarded_tasks: bool,
    pub is_finalized: bool,
}

/// Adds a record, and stores its id in a data word that must be as new.
pub fn add<T>(records: &mut Vec<T>, record: T, data: &Data) -> u64 {
    assert_eq!(data.get(), 0, "a data word starts as zero");
    records.push(record);
    data.set(records.len() as u64);
    data.get()
}

impl Model {
    pub fn task(&mut self, id: u64) -> &mut Task {
        &mut self.tasks[id as usize - 1]
    }

    pub fn region(&mut self, id: u64) -> &mut Region {
        &mut self.regions[id as usize - 1]
    }

    pub fn scopes(&mut self) -> &mut Vec<Scope> {
        self.threads[self.thread as usize - 1].as_mut().expect("no event follows a thread's end")
    }

    pub fn current_task(&mut self) -> Option<u64> {
        self.scopes().iter().rev().find_map(|scope| if let Scope::Task(id) = scope { Some(*id) } else { None })
    }

    /// The record of the task that an event names, which must be the current one.
    pub fn current(&mut self, task: &Data) -> &mut Task {
        assert_eq!(Some(task.get()), self.current_task(), "the event names the current task");
        self.task(task.get())
    }

    pub fn pair(&mut self, endpoint: Endpoint, scope: Scope) {
        match endpoint {
            Endpoint::Begin => self.scopes().push(scope),
            Endpoint::End => assert_eq!(self.scopes().pop(), Some(scope), "an end closes the innermost scope"),
            Endpoint::BeginEnd => {}
        }
    }

    /// Adds `change` to each count of unfinished tasks that has this one.
    pub fn count_open(&mut self, id: u64, change: isize) {
        let &mut Task { creator, region, phase, ref groups, .. } = self.task(id);
        let group = groups.last().copied();
        let apply = |count: &mut usize| *count = count.checked_add_signed(change).expect("a task ends once");
        creator.inspect(|&creator| apply(&mut self.task(creator).open_children));
        group.inspect(|&group| apply(&mut self.groups[group as usize]));
        apply(self.region(region).open_tasks.entry(phase).or_default());
    }

    /// Compares what the runtime says about every level with what its events have said.
    pub fn check_inquiries(&mut self, rt: &Inquiry) {
        let mut expected = self.current_task();
        for info in rt.ancestors() {
            assert_eq!(Some(info.data.get()), expected, "task_info follows the thread's tasks");
            self.note_borrowed_work(&info);
            let task = self.task(info.data.get());
            let ignored = if info.kind == TaskKind::Implicit { TaskFlags::UNDEFERRED } else { TaskFlags::empty() };
            assert_eq!(info.flags - ignored, task.flags, "task_info gives the flags of the task's event");
            assert_eq!((info.region.get(), info.thread_num), (task.region, task.thread_num));
            expected = task.below;
        }
        assert_eq!(expected, None, "task_info reaches the initial task");
        // Under a free agent's task lies its own initial task, whose region is not around that one's.
        let (mut inner, mut expected) = (self.current_task(), Vec::new());
        while let Some(id) = inner.map(|task| self.task(task).region) {
            expected.push((id, self.region(id).size));
            inner = self.region(id).encountering;
        }
        let actual: Vec<_> = rt.regions().map(|info| (info.data.get(), info.team_size)).collect();
        assert_eq!(actual, expected, "parallel_info follows the regions around the task");
        rt.ancestors().skip(1).for_each(|info| self.check_frame_in_runtime(&info));
    }

    /// An idle free agent that takes over part of a Rust loop creates the task itself, so no event names its region.
    fn note_borrowed_work(&mut self, info: &TaskInfo) {
        let (id, region) = (info.data.get(), info.region.get());
        let task = self.task(id);
        if info.thread_num == TaskInfo::UNASSIGNED && task.region != region && task.creator == task.below {
            self.count_open(id, -1);
            (self.task(id).region, self.task(id).thread_num) = (region, TaskInfo::UNASSIGNED);
            self.count_open(id, 1);
        }
    }

    /// A task whose body has called the runtime has both ends; any other has neither.
    pub fn check_frame_in_runtime(&mut self, info: &TaskInfo) {
        let Frame { enter, exit } = info.frame;
        match info.kind {
            TaskKind::Initial if self.task(info.data.get()).below.is_none() => assert_eq!(exit.cfa, None),
            _ => assert!(enter.cfa.is_some() == exit.cfa.is_some() && enter.cfa <= exit.cfa, "bad frame: {info:x?}"),
        }
    }

    pub fn check_address(&self, address: Option<usize>) {
        let address = address.filter(|&address| address != 0).expect("the event has a code address");
        assert!(self.code.as_ref().is_none_or(|code| code.contains(&address)), "{address:#x} is not in the program");
    }

    /// The event comes from a call in the program.
    pub fn check_call(&mut self, rt: &Inquiry, codeptr: CodePtr) {
        self.check_address(codeptr.address);
        if let Some(file) = self.source {
            assert_eq!(codeptr.location.map(|location| location.file()), Some(file));
        }
        self.check_frame_in_runtime(&rt.task_info(0).expect("the thread has a task"));
    }
}
