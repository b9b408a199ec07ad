//! The rules for the lives of regions and tasks.

use super::model::*;
use super::ompt::*;

impl Model {
    pub fn begin_region(&mut self, e: &ParallelBegin) {
        self.current(e.parent);
        let (is_league, is_open) = (e.flags.contains(ParallelFlags::LEAGUE), e.flags.contains(ParallelFlags::OPEN));
        let region = Region { encountering: Some(e.parent.get()), is_league, is_open, ..Region::default() };
        let id = add(&mut self.regions, region, e.region);
        self.pair(Endpoint::Begin, Scope::Region(id));
    }

    pub fn end_region(&mut self, e: &ParallelEnd) {
        self.pair(Endpoint::End, Scope::Region(e.region.get()));
        self.current(e.parent);
        let region = self.region(e.region.get());
        region.begun.sort_unstable();
        if region.is_open {
            let is_guest = |num| (1..region.size).contains(num);
            assert!(region.begun[0] == 0 && region.begun[1..].iter().all(is_guest), "{:?}", region.begun);
        } else {
            assert!(region.begun.iter().copied().eq(0..region.size), "each member begins once: {:?}", region.begun);
        }
        assert_eq!(region.ended, region.begun.len(), "members end before their region does");
        assert!(region.open_tasks.values().all(|&open| open == 0), "tasks end before their region does");
        for (count, chunks) in region.work.values_mut().filter(|_| !region.is_cancelled) {
            chunks.sort_unstable_by_key(|chunk| chunk.start);
            let end = chunks.iter().try_fold(0, |end, chunk| (chunk.start == end).then_some(end + chunk.iterations));
            assert_eq!(end, Some(*count), "the dispatched pieces cover the construct: {chunks:?}");
        }
    }

    pub fn begin_implicit_task(&mut self, e: &ImplicitTask) {
        let data = e.region.expect("a task begins in a region");
        let is_outermost = data.get() == 0;
        if is_outermost {
            assert_eq!((e.flags, e.team_size, e.index), (TaskFlags::INITIAL, 1, 1));
            let encountering = self.current_task();
            add(&mut self.regions, Region { encountering, ..Region::default() }, data);
        }
        let region = self.region(data.get());
        region.size = e.team_size;
        region.begun.push(e.index);
        let thread_num = if is_outermost { 0 } else { e.index };
        let (stage, below) = (Stage::Running, region.encountering);
        let task = Task { flags: e.flags, stage, region: data.get(), thread_num, below, ..Task::default() };
        let id = add(&mut self.tasks, task, e.task);
        self.pair(Endpoint::Begin, Scope::Task(id));
    }

    pub fn end_implicit_task(&mut self, e: &ImplicitTask) {
        self.pair(Endpoint::End, Scope::Task(e.task.get()));
        let task = self.task(e.task.get());
        assert_eq!((task.flags, task.open_children, &task.held_mutexes), (e.flags, 0, &vec![]));
        let region = task.region;
        self.region(region).ended += 1;
    }

    pub fn create_task(&mut self, e: &TaskCreate) {
        let &mut Task { region, phase, ref groups, .. } = self.current(e.parent);
        let (groups, creator) = (groups.last().copied().into_iter().collect(), Some(e.parent.get()));
        // A part of a Rust loop that is taken in a barrier: its work is done when that opens, but it may end just after.
        let is_in_barrier = matches!(self.scopes().last(), Some(Scope::Wait(SyncKind::BarrierImplicitParallel)));
        let phase = phase + if is_in_barrier { 1 } else { 0 };
        let id =
            add(&mut self.tasks, Task { flags: e.flags, region, phase, groups, creator, ..<_>::default() }, e.task);
        self.count_open(id, 1);
        self.explicit_tasks += usize::from(e.flags.kind() == TaskKind::Explicit);
    }

    pub fn schedule_task(&mut self, e: &TaskSchedule) {
        let (prior, next) = (e.prior.get(), e.next.map(Data::get));
        match e.status {
            TaskStatus::Yield if self.task(prior).below == next => {
                assert!(self.task(prior).flags.contains(TaskFlags::UNTIED), "only an untied task leaves its thread");
                self.pair(Endpoint::End, Scope::Task(prior));
                self.advance(prior, Stage::Running, Stage::Created);
            }
            TaskStatus::Switch | TaskStatus::Yield => {
                let (mut thread_num, next) = (self.current(e.prior).thread_num, next.expect("a task starts"));
                if self.task(next).region != self.task(prior).region {
                    assert_eq!(self.scopes().len(), 1, "only an idle free agent takes another region's task");
                    let is_target = self.task(next).flags.contains(TaskFlags::TARGET);
                    thread_num = if is_target { 0 } else { TaskInfo::UNASSIGNED };
                }
                self.start(next);
                (self.task(next).below, self.task(next).thread_num) = (Some(prior), thread_num);
                self.pair(Endpoint::Begin, Scope::Task(next));
            }
            TaskStatus::Complete | TaskStatus::Cancel | TaskStatus::Detach => {
                self.pair(Endpoint::End, Scope::Task(prior));
                assert_eq!(next, self.current_task(), "the suspended task resumes");
                if e.status == TaskStatus::Detach {
                    assert!(!self.task(prior).is_fulfilled, "a fulfilled task does not detach");
                    self.advance(prior, Stage::Running, Stage::Detached);
                } else {
                    self.advance(prior, Stage::Running, Stage::Done);
                }
            }
            TaskStatus::EarlyFulfill => {
                let task = self.task(prior);
                assert!(matches!(task.stage, Stage::Created | Stage::Running) && !task.is_fulfilled && next.is_none());
                task.is_fulfilled = true;
            }
            TaskStatus::LateFulfill => self.advance(prior, Stage::Detached, Stage::Done),
            TaskStatus::TaskwaitComplete => {
                self.start(prior);
                self.advance(prior, Stage::Running, Stage::Done);
            }
        }
    }

    fn start(&mut self, id: u64) {
        self.advance(id, Stage::Created, Stage::Running);
        for predecessor in std::mem::take(&mut self.task(id).predecessors) {
            assert_eq!(self.task(predecessor).stage, Stage::Done, "a task starts after those that it depends on");
        }
    }

    fn advance(&mut self, id: u64, from: Stage, to: Stage) {
        assert_eq!(std::mem::replace(&mut self.task(id).stage, to), from, "the task cannot become {to:?}");
        if to == Stage::Done {
            self.count_open(id, -1);
        }
    }
}
