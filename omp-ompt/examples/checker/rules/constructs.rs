//! The rules for what happens within a task: worksharing and synchronization.

use super::model::*;
use super::ompt::*;

impl Model {
    /// Checks that a scope's event names the current task and its region, and returns that region's id.
    pub fn scope(&mut self, scope: Scope, endpoint: Endpoint, region: Option<&Data>, task: &Data) -> u64 {
        self.pair(endpoint, scope);
        let expected = self.current(task).region;
        let closes_region = matches!(scope, Scope::Sync(kind) | Scope::Wait(kind) if is_closing(kind));
        match region {
            Some(region) => assert_eq!(region.get(), expected, "the event names the current region"),
            None => assert!(closes_region && endpoint == Endpoint::End, "the event names a region"),
        }
        expected
    }

    pub fn work(&mut self, e: &Work) {
        let region = self.scope(Scope::Work(e.kind), e.endpoint, Some(e.region), e.task);
        match (e.endpoint, e.kind) {
            _ if e.kind != WorkKind::Taskloop && self.is_alone(e.task) => {}
            (Endpoint::End, _) | (_, WorkKind::Scope | WorkKind::Distribute) => {}
            (_, WorkKind::SingleExecutor | WorkKind::SingleOther) => {
                let construct = self.begin_worksharing(region, e);
                let block = (e.kind == WorkKind::SingleExecutor).then_some(Chunk { start: 0, iterations: 1 });
                construct.extend(block);
            }
            // A loop that balances itself has no chunks: what another thread takes of it is a task.
            (_, WorkKind::LoopOther) if e.codeptr.location.is_some() => {}
            (_, WorkKind::Taskloop) => self.undispatched_taskloop_iterations += e.count,
            _ => _ = self.begin_worksharing(region, e),
        }
    }

    /// A target task whose region runs on the host is a team of one for the constructs in it.
    fn is_alone(&mut self, task: &Data) -> bool {
        self.current(task).flags.contains(TaskFlags::TARGET)
    }

    fn begin_worksharing(&mut self, region: u64, e: &Work) -> &mut Vec<Chunk> {
        self.current(e.task).worksharing_constructs += 1;
        let index = self.current(e.task).worksharing_constructs;
        let (count, pieces) = self.region(region).work.entry(index).or_insert((e.count, Vec::new()));
        assert_eq!(*count, e.count, "all members give the same count");
        pieces
    }

    pub fn dispatch(&mut self, e: &Dispatch) {
        let &mut Task { region, worksharing_constructs: index, .. } = self.current(e.task);
        assert_eq!(e.region.get(), region);
        if let WorkItem::TaskloopChunk(chunk) = e.item {
            return self.undispatched_taskloop_iterations -= chunk.iterations;
        }
        assert!(matches!(self.scopes().last(), Some(Scope::Work(_))), "a piece is dispatched within its construct");
        if matches!(e.item, WorkItem::DistributeChunk(_)) || self.is_alone(e.task) {
            return;
        }
        let (_, pieces) = self.region(region).work.get_mut(&index).expect("the construct has begun");
        pieces.push(match e.item {
            WorkItem::LoopChunk(chunk) => chunk,
            WorkItem::Iteration(start) => Chunk { start, iterations: 1 },
            _ => Chunk { start: pieces.len() as u64, iterations: 1 },
        });
    }

    pub fn synchronize(&mut self, e: &SyncRegion) {
        let region = self.scope(Scope::Sync(e.kind), e.endpoint, e.region, e.task);
        let phase = self.current(e.task).phase;
        let barrier = (!is_closing(e.kind)).then_some(phase);
        match (e.kind, e.endpoint) {
            (SyncKind::Taskwait, Endpoint::Begin) => {}
            (SyncKind::Taskwait, _) => assert_eq!(self.current(e.task).open_children, 0, "taskwait ends too early"),
            (SyncKind::Taskgroup, Endpoint::Begin) => {
                let group = self.groups.len() as u64;
                self.groups.push(0);
                self.current(e.task).groups.push(group);
            }
            (SyncKind::Taskgroup, _) => {
                let group = self.current(e.task).groups.pop().expect("the taskgroup has begun");
                assert_eq!(self.groups[group as usize], 0, "the taskgroup ends too early");
            }
            _ if self.is_alone(e.task) => {}
            (_, Endpoint::Begin) => *self.region(region).arrivals.entry(barrier).or_default() += 1,
            _ => {
                self.current(e.task).phase += 1;
                let region = self.region(region);
                // A league's teams may take turns on fewer threads, of which only the last meet at its barrier.
                if !region.is_league && (barrier.is_none() || !region.is_cancelled) {
                    let expected = if region.is_open { 1 } else { region.size };
                    assert_eq!(region.arrivals[&barrier], expected, "a barrier ends once all have arrived");
                    assert_eq!(region.open_tasks.get(&phase).unwrap_or(&0), &0, "a barrier ends after its tasks");
                }
            }
        }
    }

    pub fn cancel(&mut self, e: &Cancel) {
        self.has_discarded_tasks |= e.flags.contains(CancelFlags::DISCARDED_TASK);
        let region = self.current(e.task).region;
        if e.flags.contains(CancelFlags::ACTIVATED) && !e.flags.contains(CancelFlags::TASKGROUP) {
            self.region(region).is_cancelled = true;
        }
    }

    pub fn own_task(&mut self) -> &mut Task {
        let id = self.current_task().expect("the thread has a task");
        self.task(id)
    }
}

pub fn is_closing(kind: SyncKind) -> bool {
    matches!(kind, SyncKind::BarrierImplicitParallel | SyncKind::BarrierTeams)
}
