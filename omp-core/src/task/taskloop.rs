//! `taskloop`: dividing a loop into tasks, and creating them.
//!
//! Where it can, a thread creates and runs one task after another, and queues the later half of those that remain
//! whenever its queue is empty. So no single thread has to feed the team, and small tasks cost no queueing.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use omp_ompt::{Chunk, Endpoint, Events, TaskFlags, WorkItem, WorkKind};

use super::{Body, Fate, TaskPtr};
use crate::site::Site;
use crate::sync::queue::Stock;
use crate::sys::clock::{self, Ticks, micros};
use crate::thread::Thread;
use crate::workshare::partition::block;
use crate::{mode, tool};

/// Without a clause, a loop is cut into this many tasks for each thread.
const TASKS_PER_THREAD: u64 = 16;
/// Up to this many tasks are simply created one after another.
const MOST_EAGER_TASKS: u64 = 8;
const FINE_TASK: Ticks = micros(2);

/// The `grainsize` or `num_tasks` clause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Division {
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
    pub division: Division,
    /// Whether its tasks have no priority and no false `if`, and may be made later, on any thread.
    pub can_be_lazy: bool,
}

/// Makes the tasks of one `taskloop`.
pub trait TaskloopBody: Send + Sync {
    /// Returns a new task for these iterations.
    fn instantiate(&self, thread: &'static Thread, iterations: Range<u64>, is_last: bool) -> TaskPtr;

    /// Runs each of these as a task, at once. No tool is attached, and nothing is cancelled.
    #[inline(always)]
    fn run(&self, thread: &'static Thread, tasks: impl Iterator<Item = (Range<u64>, bool)>) {
        tasks.for_each(|(iterations, is_last)| thread.run_unqueued(self.instantiate(thread, iterations, is_last)));
    }
}

#[derive(Clone, Copy)]
struct Plan {
    trips: u64,
    tasks: u64,
    /// The iterations of each task, of which the first `longer` have one more.
    grain: u64,
    longer: u64,
}

impl Plan {
    fn new(trips: u64, division: Division, threads: u32) -> Self {
        let tasks = match division {
            _ if trips == 0 => 0,
            Division::StrictGrainsize(grain @ 1..) => {
                return Self { trips, tasks: trips.div_ceil(grain), grain, longer: 0 };
            }
            Division::Grainsize(grain @ 1..) => (trips / grain).max(1),
            Division::Tasks(tasks @ 1..) => tasks.min(trips),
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

struct Shared<B> {
    body: B,
    plan: Plan,
    /// Whether the tasks that were last timed were so short that queueing each would show. It is only a hint.
    is_fine: AtomicBool,
}

/// The payload of a task that creates some of a loop's tasks.
struct Portion<B> {
    shared: Arc<Shared<B>>,
    tasks: Range<u64>,
}

/// Tells a tool of a task's iterations as it starts. A record has no room for them, so until then this stands in for the
/// task's body and code.
struct Announcement {
    chunk: Chunk,
    body: Body,
    code: usize,
}

impl Announcement {
    #[inline(never)]
    fn attach(task: TaskPtr, Range { start, end }: Range<u64>) {
        let chunk = Chunk { start, iterations: end - start };
        let announcement = Self { chunk, body: task.body.replace(Self::announce), code: task.code.get() };
        task.code.set(Box::into_raw(Box::new(announcement)).expose_provenance());
    }

    unsafe fn announce(thread: &'static Thread, task: TaskPtr, fate: Fate) {
        // SAFETY: `attach` stored the box, and a body is called once.
        let Self { chunk, body, code } = *unsafe { Box::from_raw(task.code.get() as *mut Self) };
        task.code.set(code);
        if fate == Fate::Run {
            emit!(Dispatch(&thread.team().data, &task.data, WorkItem::TaskloopChunk(chunk)));
        }
        // SAFETY: whoever made the task vouches for its body.
        unsafe { body(thread, task, fate) }
    }
}

impl Thread {
    /// Creates a loop's tasks. Any taskgroup around them is the caller's concern.
    pub fn taskloop<B: TaskloopBody>(&'static self, taskloop: Taskloop, body: B, site: Site) {
        let _entered = self.enter(site);
        let threads = self.team().size();
        let plan = Plan::new(taskloop.trips, taskloop.division, threads);
        self.report_work(WorkKind::Taskloop, Endpoint::Begin, plan.trips, site);
        let is_plain = !self.task().flags().contains(TaskFlags::FINAL) && !mode::any(mode::TRACED | mode::CANCELLATION);
        if taskloop.can_be_lazy && is_plain && threads > 1 && plan.tasks > MOST_EAGER_TASKS {
            self.queue_portion(Portion {
                shared: Arc::new(Shared { body, plan, is_fine: false.into() }),
                tasks: 0..plan.tasks,
            });
        } else {
            for (iterations, is_last) in (0..plan.tasks).map(|index| plan.task(index)) {
                let task = body.instantiate(self, iterations.clone(), is_last);
                if tool::wants(Events::DISPATCH) {
                    Announcement::attach(task, iterations);
                }
                self.submit(task, &[], site);
            }
        }
        self.report_work(WorkKind::Taskloop, Endpoint::End, plan.trips, site);
    }

    fn run_portion<B: TaskloopBody>(&'static self, Portion { shared, mut tasks }: Portion<B>) {
        let (body, plan, is_fine) = (&shared.body, shared.plan, &shared.is_fine);
        // While they may be long tasks, there must be enough in the queue for every thief.
        let mut wanted = if is_fine.load(Relaxed) { Stock::Low } else { Stock::Enough };
        while tasks.start < tasks.end {
            if !self.member().queue.has(wanted) && tasks.end - tasks.start > 1 {
                let middle = tasks.start.midpoint(tasks.end);
                let later = middle..std::mem::replace(&mut tasks.end, middle);
                self.queue_portion(Portion { shared: shared.clone(), tasks: later });
                continue;
            }
            let (queue, first) = (&self.member().queue, tasks.start);
            let mut start = plan.task(first).0.start;
            let until_robbed = std::iter::from_fn(|| {
                let index = tasks.start;
                (index < tasks.end && (queue.has(Stock::Low) || index == first)).then(|| {
                    tasks.start += 1;
                    let end = start + (plan.grain + u64::from(index < plan.longer)).min(plan.trips - start);
                    (std::mem::replace(&mut start, end)..end, end == plan.trips)
                })
            });
            let began = clock::now();
            body.run(self, until_robbed);
            let were_fine = clock::between(began, clock::now()) < FINE_TASK * (tasks.start - first);
            if is_fine.load(Relaxed) != were_fine {
                is_fine.store(were_fine, Relaxed);
            }
            wanted = Stock::Low;
        }
        // A `taskwait` after the loop sees only the first portion, which must therefore outlast all the loop's tasks.
        self.help_until(|| self.task().children.incomplete() == 0);
    }

    #[inline(never)]
    fn queue_portion<B: TaskloopBody>(&'static self, portion: Portion<B>) {
        let task = self.new_task(TaskFlags::empty(), size_of::<Portion<B>>(), |thread, task, fate| {
            // SAFETY: the payload is the portion written below.
            let portion = unsafe { task.payload().cast::<Portion<B>>().read() };
            if fate == Fate::Run {
                thread.run_portion(portion);
            }
        });
        // SAFETY: the payload has the room and the alignment.
        unsafe { task.payload().cast::<Portion<B>>().write(portion) };
        self.adopt(task);
        self.enqueue(task);
    }
}
