//! `taskloop`: dividing a loop into tasks, and creating them.
//!
//! Where it can, a thread makes and runs one task after another, from a [`ChunkRange`] that others steal from. They find
//! that through a ticket: a queued task that moves part of the range to its thief, and leaves a new ticket behind.

use std::ops::Range;
use std::sync::Arc;

use omp_ompt::{Chunk, Endpoint, Events, TaskFlags, WorkItem, WorkKind};

use super::{Action, NewTask, RunningTask, TaskBody, TaskSpec, immediate, pool, queue, spawn};
use crate::policy::batch::BatchSize;
use crate::policy::flood::Pressure;
use crate::shim::relax;
use crate::site::Site;
use crate::sync::children::ALIVE;
use crate::sync::chunk_range::{ChunkRange, SharedLoop, Steal};
use crate::sys::clock;
use crate::thread::{Thread, report};
use crate::workshare::partition::block;
use crate::{events, mode};

/// Without a clause, a loop is cut into this many tasks for each thread.
const TASKS_PER_THREAD: u64 = 16;
/// Up to this many tasks are simply created one after another.
const MOST_EAGER_TASKS: u64 = 8;

/// The `grainsize` or `num_tasks` clause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskloopSize {
    /// Neither.
    Default,
    /// At least this many iterations a task, and fewer than twice as many.
    Grainsize(u64),
    /// Exactly this many, except in the last task.
    StrictGrainsize(u64),
    /// This many tasks.
    Tasks(u64),
}

/// A `taskloop` construct.
#[derive(Clone, Copy, Debug)]
pub struct Taskloop {
    /// The number of iterations.
    pub trips: u64,
    /// How they are divided.
    pub task_size: TaskloopSize,
    /// Whether its tasks have no priority and no false `if`, and may be made later, on any thread.
    pub can_be_lazy: bool,
}

/// Makes the tasks of one `taskloop`.
pub trait TaskloopBody: Send + Sync {
    /// Returns a new task for these iterations.
    fn instantiate(&self, thread: &'static Thread, iterations: Range<u64>, is_last: bool) -> NewTask;

    /// [`FOR_POOL`](pool::FOR_POOL), if free agents may run its tasks.
    fn pool_flag(&self) -> TaskFlags {
        TaskFlags::empty()
    }

    /// Whether its tasks must still be made, though the team or their group has been cancelled.
    fn outlives_cancellation(&self) -> bool {
        false
    }

    /// Runs each of these as a task, immediately. No tool is attached, and nothing is cancelled.
    #[inline(always)]
    fn run(&self, thread: &'static Thread, tasks: impl Iterator<Item = (Range<u64>, bool)>) {
        tasks.for_each(|(iterations, is_last)| immediate::run(thread, self.instantiate(thread, iterations, is_last)));
    }
}

#[derive(Clone, Copy)]
struct TaskloopPlan {
    trips: u64,
    tasks: u64,
    /// The iterations of each task, of which the first `longer` have one more.
    grain: u64,
    longer: u64,
}

impl TaskloopPlan {
    fn new(trips: u64, task_size: TaskloopSize, threads: u32) -> Self {
        let tasks = match task_size {
            _ if trips == 0 => 0,
            TaskloopSize::StrictGrainsize(grain @ 1..) => {
                return Self { trips, tasks: trips.div_ceil(grain), grain, longer: 0 };
            }
            TaskloopSize::Grainsize(grain @ 1..) => (trips / grain).max(1),
            TaskloopSize::Tasks(tasks @ 1..) => tasks.min(trips),
            _ if threads == 1 => 1,
            _ => (TASKS_PER_THREAD * u64::from(threads)).min(trips),
        };
        Self { trips, tasks, grain: trips / tasks.max(1), longer: trips % tasks.max(1) }
    }

    #[inline]
    fn task(&self, index: u64) -> (Range<u64>, bool) {
        let is_last = index + 1 == self.tasks;
        let Range { start, end } = block(self.grain, self.longer, index);
        (start..if is_last { self.trips } else { end }, is_last)
    }
}

struct LazyLoop<B> {
    body: B,
    plan: TaskloopPlan,
    threads: u32,
}

/// The first range has all tasks, and the others start empty.
impl<B> SharedLoop for LazyLoop<B> {
    fn threads(&self) -> u32 {
        self.threads
    }

    fn share(&self, num: u32) -> Range<u64> {
        0..if num == FIRST { self.plan.tasks } else { 0 }
    }

    /// Halves would all begin at multiples of a power of two. Where costs have such a period, as rows and blocks often
    /// do, all threads would then meet their long tasks together, perhaps last.
    fn kept(&self, chunks: u64) -> u64 {
        chunks / 2 + chunks / 8
    }
}

const FIRST: u32 = 0;
const THIEF: u32 = 1;

/// The payload of a task that takes part in a loop.
struct Ticket<B> {
    shared: Arc<LazyLoop<B>>,
    /// The range to steal from. The loop's first ticket has none.
    victim: Option<Arc<ChunkRange>>,
}

/// Tells a tool of a task's iterations as it starts. A record has no room for them, so until then this stands in for the
/// task's body and code.
struct Announcement {
    chunk: Chunk,
    body: TaskBody,
    code: usize,
}

impl Announcement {
    #[inline(never)]
    fn attach(task: &NewTask, Range { start, end }: Range<u64>) {
        let chunk = Chunk { start, iterations: end - start };
        let announcement = Self { chunk, body: task.body().replace(Self::announce), code: task.code().get() };
        task.code().set(Box::into_raw(Box::new(announcement)).expose_provenance());
    }

    unsafe fn announce(thread: &'static Thread, task: RunningTask, action: Action) {
        // SAFETY: `attach` stored the box, and a body is called once.
        let Self { chunk, body, code } = *unsafe { Box::from_raw(task.code().get() as *mut Self) };
        task.code().set(code);
        if action == Action::Run {
            emit!(Dispatch(&thread.team().data, &task.data, WorkItem::TaskloopChunk(chunk)));
        }
        // SAFETY: whoever made the task vouches for its body.
        unsafe { body(thread, task, action) }
    }
}

impl Taskloop {
    /// Creates a loop's tasks. Any taskgroup around them is the caller's concern.
    pub fn spawn<B: TaskloopBody>(thread: &'static Thread, taskloop: Taskloop, body: B, site: Site) {
        let _entered = report::enter(thread, site);
        let has_guests = !body.pool_flag().is_empty() || thread.task().flags().contains(pool::WITH_DESCENDANTS);
        let threads = if has_guests { thread.team().seats() } else { thread.team().size() };
        let plan = TaskloopPlan::new(taskloop.trips, taskloop.task_size, threads);
        report::work(thread, WorkKind::Taskloop, Endpoint::Begin, plan.trips, site);
        let is_plain =
            !thread.task().flags().contains(TaskFlags::FINAL) && !mode::any(mode::TRACED | mode::CANCELLATION);
        let is_flooded = thread.member().queues.has_pressure(Pressure::Flooded);
        if taskloop.can_be_lazy && is_plain && !is_flooded && threads > 1 && plan.tasks > MOST_EAGER_TASKS {
            let task = Taskloop::new_ticket(
                thread,
                Ticket { shared: Arc::new(LazyLoop { body, plan, threads }), victim: None },
            );
            let task = task.bind(thread);
            spawn::defer(thread, &task);
            queue::push(thread, task);
        } else {
            for (iterations, is_last) in (0..plan.tasks).map(|index| plan.task(index)) {
                let task = body.instantiate(thread, iterations.clone(), is_last);
                if events::wants(Events::DISPATCH) {
                    Announcement::attach(&task, iterations);
                }
                spawn::submit_bound(thread, task.bind(thread), &[], site);
            }
        }
        report::work(thread, WorkKind::Taskloop, Endpoint::End, plan.trips, site);
    }

    fn run_ticket<B: TaskloopBody>(thread: &'static Thread, Ticket { shared, victim }: Ticket<B>) {
        let (range, num) = (Arc::new(ChunkRange::default()), if victim.is_some() { THIEF } else { FIRST });
        if let Some(victim) = victim {
            for attempt in 0.. {
                let now = clock::now();
                match victim.steal(&*shared, THIEF, (&range, THIEF), true, now) {
                    Steal::Taken => break,
                    Steal::Nothing => return,
                    Steal::Pending(claim) => claim.press(now),
                }
                relax(attempt);
            }
            Taskloop::queue_ticket(thread, &shared, victim);
        }
        let (plan, mut sizes, mut missed, mut done) = (shared.plan, BatchSize::default(), None, 0);
        while let Some((first, has_batch)) = range.refill(&*shared, num, missed.take(), sizes.next(done, clock::now()))
        {
            // Only now has the range entered the loop.
            if done == 0 {
                Taskloop::queue_ticket(thread, &shared, range.clone());
            }
            let rest = std::iter::from_fn(|| has_batch.then(|| range.take(1).map_err(|at| missed = Some(at)).ok())?);
            shared.body.run(thread, std::iter::once(first).chain(rest).map(|index| plan.task(index)));
            done = missed.map_or(1, |index| index - first);
        }
    }

    /// Queues a ticket as a sibling of the current one, so that whoever waits for the loop waits for it too.
    fn queue_ticket<B: TaskloopBody>(thread: &'static Thread, shared: &Arc<LazyLoop<B>>, victim: Arc<ChunkRange>) {
        let current = thread.task();
        let NewTask(task) = Taskloop::new_ticket(thread, Ticket { shared: shared.clone(), victim: Some(victim) });
        task.descend_from(current.creator());
        task.set_member(thread.member());
        task.group().set(current.group().get());
        task.icvs().set(current.icvs().get());
        task.set_marks(current.marks());
        task.set_flags(current.flags() & pool::BOTH);
        task.creator().children.add_shared(ALIVE + task.weight_until_complete());
        task.counting_group().inspect(|group| group.children.add_shared(ALIVE));
        queue::push(thread, task);
    }

    fn new_ticket<B: TaskloopBody>(thread: &'static Thread, ticket: Ticket<B>) -> NewTask {
        let spec = TaskSpec { clauses: ticket.shared.body.pool_flag(), ..TaskSpec::PLAIN };
        let body = move |thread, _, action| {
            if action == Action::Run || ticket.shared.body.outlives_cancellation() {
                Taskloop::run_ticket(thread, ticket);
            }
        };
        // SAFETY: the loop's body is `Send` and `Sync`, and can make tasks for as long as the loop has any.
        unsafe { NewTask::with_closure(thread, spec, body) }
    }
}
