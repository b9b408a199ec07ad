//! An arena: a fixed number of slots, whose threads run jobs from any number of callers. It is a rayon pool.
//!
//! Each slot has a member's queues, and a thread in a slot pushes, steals and sleeps as a member does. But a job is no
//! task. It has no record and no parent, a waiting worker may run any job, and to OpenMP a job is its thread's serial code.
//!
//! | Arena | Who is in its slots |
//! |---|---|
//! | With its own threads | One thread for each, for the arena's life |
//! | Shared | A free agent, the same one each time, while there are jobs. Or a caller from outside, for its own call |

mod block;
mod broadcast;
mod call;
mod group;
mod job;
mod join;
mod outside;
mod slot;
mod staff;
mod worker;

use std::any::Any;
use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::*};

use crossbeam_utils::CachePadded;

pub use call::in_arena;
pub use group::Group;
pub use job::SpawnOrder;
pub use join::join;
pub use staff::{OwnedArena, WorkerPlace};
pub use worker::Worker;

use self::job::JobRef;
use self::slot::Slot;
use crate::fork_safe::Published;
use crate::message;
use crate::mutex::Mutex;
use crate::policy::WAKE_UP;
use crate::policy::head_start::HEAD_START;
use crate::shim::fence_after_rmw;
use crate::sync::deque::Entry;
use crate::sync::queues::{Lane, MemberQueues, Parkers, QueueHandle, QueueTeam, TeamQueues};
use crate::sys::clock::{self, Ticks};
use crate::thread::pool;

/// An arena has no barrier.
const PHASE: u64 = 1;

/// How long a thread with no job spins. Programs that use rayon tend to have other threads, which need an idle CPU to start on.
const IDLE_SPIN: Ticks = 4 * WAKE_UP;

/// What a panic carries.
pub type Payload = Box<dyn Any + Send>;

/// What an arena needs of the program that has made it.
pub trait ArenaHost: Send + Sync {
    /// Takes the panic of a job that nobody waits for.
    fn handle_panic(&self, payload: Payload);

    /// The life of a thread that the engine has started in the child of a `fork`, where the program's own does not exist.
    fn serve(&self, place: WorkerPlace);
}

/// How an arena is staffed and run.
#[derive(Clone, Copy)]
pub struct ArenaSpec {
    /// The number of slots, from one to [`Arena::MOST_SLOTS`].
    pub size: u32,
    /// Whether free agents and outside callers take its slots. Such an arena lasts for ever.
    pub is_shared: bool,
    /// Whether a thread starts the oldest of its own jobs first.
    pub is_breadth_first: bool,
    /// The size of the stack that its jobs may count on.
    pub stack_size: usize,
}

/// See the module.
pub struct Arena {
    spec: ArenaSpec,
    /// The count of forks in the process that has its threads.
    forks: u32,
    /// One more than its size. The last has no thread, and its lane holds the jobs from outside.
    slots: Box<[Slot]>,
    queues: TeamQueues,
    /// The calls from outside, the detached jobs, and the pool of an arena with its own threads. With none it has no job.
    holds: CachePadded<AtomicUsize>,
    /// Whether a caller has found no vacant slot. It is a hint.
    is_slot_wanted: CachePadded<AtomicBool>,
    /// Whether it has had a detached job since it last had no hold. It is a hint.
    may_have_detached_jobs: AtomicBool,
    /// Whether it has ever had a broadcast, which may leave thread-local data with the workers, or collect it from them.
    has_had_broadcast: AtomicBool,
    /// Gives all slots their broadcasts in one order.
    broadcasting: Mutex<()>,
    host: Arc<dyn ArenaHost>,
    /// Takes its place in the child of a `fork`.
    heir: Published<Arc<Arena>>,
}

impl Arena {
    /// The largest size.
    pub const MOST_SLOTS: u32 = crate::icv::MAX_THREADS - 1;

    /// The number of its slots.
    #[inline]
    pub fn size(&self) -> u32 {
        self.spec.size
    }

    /// Tells it from the others that are alive.
    pub fn id(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    /// Calls `body`, and gives the host its panic. If the host panics too, the process aborts.
    pub fn catching(&self, body: impl FnOnce()) {
        if let Err(payload) = catch(body)
            && let Err(_second) = catch(|| self.host.handle_panic(payload))
        {
            message::abort("a pool's panic handler has panicked.");
        }
    }

    #[inline(always)]
    fn handle(&self, num: u32) -> QueueHandle<ArenaRef> {
        QueueHandle { team: ArenaRef(NonNull::from(self)), num, phase: PHASE }
    }

    /// Whether its threads exist only in an ancestor of this process.
    #[inline]
    fn is_lost_in_fork(&self) -> bool {
        self.forks != pool::forks()
    }

    /// It comes before the holder's first job. The fence pairs with that of a thread that gives up its slot.
    #[inline]
    fn hold(&self) {
        self.holds.fetch_add(1, AcqRel);
        fence_after_rmw();
    }

    #[inline]
    fn release(&self) {
        if self.holds.fetch_sub(1, AcqRel) == 1 && !self.spec.is_shared {
            fence_after_rmw();
            self.slots.iter().for_each(Slot::wake);
        }
    }

    /// Queues a job from a thread that is in none of its slots. It makes way for the jobs of those that are.
    fn inject(&self, job: JobRef) {
        self.handle(self.size()).push_to_lane(Lane::Yielded, 0, job.entry());
    }
}

/// Whatever a panic has left half done is seen only by those who catch that panic when it resumes.
#[inline(always)]
fn catch<R>(body: impl FnOnce() -> R) -> Result<R, Payload> {
    catch_unwind(AssertUnwindSafe(body))
}

/// An arena that is alive. It is kept only by the arena's own threads, and during calls that borrow the arena.
#[derive(Clone, Copy, PartialEq)]
struct ArenaRef(NonNull<Arena>);

// SAFETY: it stands for a `&Arena`, and that type is `Sync`.
unsafe impl Send for ArenaRef {}
// SAFETY: as above.
unsafe impl Sync for ArenaRef {}

const _: fn(&Arena) -> &dyn Sync = |arena| arena;

impl ArenaRef {
    /// The queues' protocols keep the reference no longer than this handle.
    #[inline(always)]
    fn get(self) -> &'static Arena {
        // SAFETY: the arena is alive.
        unsafe { self.0.as_ref() }
    }
}

impl Deref for ArenaRef {
    type Target = Arena;

    #[inline(always)]
    fn deref(&self) -> &Arena {
        self.get()
    }
}

impl QueueTeam for ArenaRef {
    const HAS_LOOSE_TASKS: bool = true;
    /// rayon takes that long to wake a worker.
    const LONGEST_REST: Ticks = WAKE_UP;

    #[inline(always)]
    fn queues(self) -> &'static TeamQueues {
        &self.get().queues
    }

    #[inline(always)]
    fn size(self) -> u32 {
        self.slots.len() as u32
    }

    #[inline(always)]
    fn member(self, num: u32) -> &'static MemberQueues {
        &self.get().slots[num as usize].queues
    }

    /// A thread that may run only some jobs gives up its slot before it sleeps.
    fn sleeping_ancestors(self, _: Entry) -> Parkers {
        Parkers::new()
    }

    #[inline(always)]
    fn can_move(self, _: Entry) -> bool {
        true
    }

    #[inline]
    fn head_start(self, num: u32, now: Ticks) -> Option<Ticks> {
        let until = self.slots[num as usize].head_start.load(Relaxed);
        (1..=HEAD_START).contains(&clock::between(now, until)).then_some(until)
    }

    fn fill_vacancy(self, num: u32) {
        self.get().slots[num as usize].post.fill_or_abort();
    }
}
