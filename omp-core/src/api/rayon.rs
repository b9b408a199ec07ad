//! Living beside rayon in one process.
//!
//! A member may call rayon and wait for one of its workers, while all of those are the primary threads of teams. Then,
//! and only then, a waiting primary runs the pool's jobs: a job may want a lock that the region's caller holds.
//!
//! A region of the default size never takes a pool's last free worker, and runs alone instead. So the last primary to
//! arrive has always asked for its team, and only such primaries need run jobs. And since rayon's workers already fill
//! the machine, only one of them at a time gets a team of the default size.

#![forbid(unsafe_code)]

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::*};

use rayon_core::{ThreadPoolBuilder, Yield};

use super::nesting::NestingLevel;
use crate::affinity::{self, Placement};
use crate::mutex::Mutex;
use crate::raw::{Thread, pool};
use crate::settings;

/// A builder of a rayon pool that obeys `OMP_NUM_THREADS`, `OMP_THREAD_LIMIT`, `OMP_STACKSIZE`, `OMP_PROC_BIND` and
/// `OMP_PLACES`. By default it has a thread for each usable CPU, as a team does.
///
/// ```
/// let pool = omp_core::rayon_pool().build().unwrap();
/// assert_eq!(pool.join(|| 1, || 2), (1, 2));
/// ```
pub fn rayon_pool() -> ThreadPoolBuilder {
    let settings = settings::get();
    let (size, bind) = (settings.icvs.default_size(), settings.icvs.proc_bind);
    ThreadPoolBuilder::new().num_threads(size as usize).stack_size(settings.stack_size).start_handler(move |index| {
        // The caller may go on to ask for more threads.
        if let Some(place) = affinity::assign(Placement::default(), bind, size, index as u32 % size).place {
            affinity::bind_current_thread(place);
        }
    })
}

/// Whether one of rayon's workers has a team of the default size. It guards no data.
static TEAM_IS_LENT: AtomicBool = AtomicBool::new(false);

/// The pool of each worker that is a primary thread.
static PRIMARIES: Mutex<Vec<PoolId>> = Mutex::new(Vec::new());

thread_local! {
    static POOL: Cell<Option<PoolId>> = const { Cell::new(None) };
    /// Whether this thread is among `PRIMARIES`.
    static IS_PRIMARY: Cell<bool> = const { Cell::new(false) };
}

/// Tells a pool from the others that are alive.
#[derive(Clone, Copy, PartialEq)]
struct PoolId {
    address: Option<usize>,
    workers: usize,
}

impl PoolId {
    /// That of the calling worker.
    fn current() -> Self {
        POOL.get().unwrap_or_else(|| {
            // rayon shows a pool's identity nowhere else. Should that change, pools of one size count as one, and
            // jobs are taken up sooner than they need be.
            let text = rayon_core::in_place_scope(|scope| format!("{scope:?}"));
            let number = |rest: &str| rest.split(|c: char| !c.is_ascii_digit()).find_map(|word| word.parse().ok());
            let address = text.split_once("pool_id").and_then(|(_, rest)| number(rest));
            let pool = Self { address, workers: rayon_core::current_num_threads() };
            POOL.set(Some(pool));
            pool
        })
    }

    /// How many of its workers are not among `primaries`.
    fn free_workers(self, primaries: &[Self]) -> usize {
        self.workers.saturating_sub(primaries.iter().filter(|&&pool| pool == self).count())
    }
}

/// Runs one of the pool's jobs, if no other worker is left to. Returns whether it did.
fn run_stranded_job() -> bool {
    let pool = PoolId::current();
    let is_stranded = pool.free_workers(&PRIMARIES.lock()) == 0;
    let _level = NestingLevel::enter();
    // The job's own loops must not join a team that is in the middle of a barrier.
    is_stranded && super::team().when(false).parallel_masked(|_| rayon_core::yield_now() == Some(Yield::Executed))
}

/// One of rayon's workers, while it is the primary thread of a team.
pub struct RayonPrimary {
    thread: &'static Thread,
    has_default_team: bool,
    /// Whether this is the thread's outermost team, for which it is among `PRIMARIES`.
    is_outermost: bool,
    outer_hook: Option<fn() -> bool>,
}

impl RayonPrimary {
    /// Gives a value only to one of rayon's workers that may have a team. The number is the size to ask for, which is one
    /// for any other of its workers.
    #[inline]
    pub fn arrive(thread: &'static Thread, num_threads: u32) -> (Option<Self>, u32) {
        if rayon_core::current_thread_index().is_none() {
            return (None, num_threads);
        }
        let rayon_primary = match num_threads {
            0 if TEAM_IS_LENT.load(Relaxed) => None,
            1 => None,
            asked => Self::take_team(thread, asked == 0, asked == 0),
        };
        let size = if rayon_primary.is_some() { num_threads } else { 1 };
        (rayon_primary, size)
    }

    /// Like [`Self::arrive`] for an open team, whose threads are bounded anyway. It fails for the pool's last free worker.
    #[inline]
    pub fn arrive_for_pool(thread: &'static Thread) -> Result<Option<Self>, ()> {
        rayon_core::current_thread_index().map(|_| Self::take_team(thread, true, false).ok_or(())).transpose()
    }

    fn take_team(thread: &'static Thread, is_default: bool, has_default_team: bool) -> Option<Self> {
        let (pool, is_outermost) = (PoolId::current(), !IS_PRIMARY.get());
        let mut primaries = PRIMARIES.lock();
        let leaves_a_worker = || pool.free_workers(&primaries) > usize::from(is_outermost);
        if is_default && (!leaves_a_worker() || (has_default_team && TEAM_IS_LENT.swap(true, Relaxed))) {
            return None;
        }
        primaries.extend(is_outermost.then_some(pool));
        drop(primaries);
        IS_PRIMARY.set(true);
        let outer_hook = thread.set_idle_hook((!is_default).then_some(run_stranded_job));
        Some(Self { thread, has_default_team, is_outermost, outer_hook })
    }
}

impl Drop for RayonPrimary {
    fn drop(&mut self) {
        self.thread.set_idle_hook(self.outer_hook);
        if self.is_outermost {
            let (pool, mut primaries) = (PoolId::current(), PRIMARIES.lock());
            if let Some(index) = primaries.iter().position(|&other| other == pool) {
                primaries.swap_remove(index);
            }
            IS_PRIMARY.set(false);
        }
        if self.has_default_team {
            // The next of its workers to start a team takes these workers over, and so creates none.
            if self.thread.member().enclosing().all(|member| member.team.size() == 1) {
                pool::release_workers(self.thread);
            }
            TEAM_IS_LENT.store(false, Relaxed);
        }
    }
}
