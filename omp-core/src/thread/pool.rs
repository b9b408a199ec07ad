//! The threads that no team is using.
//!
//! An outermost team keeps its workers for as long as its initial thread lives, since `threadprivate` data must last
//! from one region to the next. A nested team keeps them only until another team would have to create a thread.

use std::io;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering::*, fence};
use std::thread::JoinHandle;

use omp_ompt::ThreadState;

use super::Thread;
use super::wait::Wait;
use crate::settings;
use crate::sync::spin_lock::SpinLock;
use crate::team::Team;

#[derive(Default)]
struct Pool {
    idle_workers: Vec<&'static Thread>,
    /// The records of threads that have ended.
    spare_records: Vec<&'static Thread>,
    nested_teams: Vec<&'static Team>,
    handles: Vec<(&'static Thread, JoinHandle<()>)>,
}

/// Behind a pointer, so that the child of a `fork` can start afresh whoever held the lock.
static POOL: AtomicPtr<SpinLock<Pool>> = AtomicPtr::new(std::ptr::null_mut());
static NEXT_ID: AtomicU32 = AtomicU32::new(0);

/// Makes the pool empty. No other thread may be using it.
pub(crate) fn start_afresh() {
    POOL.store(Box::leak(Box::default()), Release);
}

fn with_pool<R>(access: impl FnOnce(&mut Pool) -> R) -> R {
    // SAFETY: `start_afresh` ran before the first thread was adopted, and no pool is ever freed.
    unsafe { &*POOL.load(Acquire) }.with(access)
}

/// A record for a thread that is new to the runtime.
pub(crate) fn take_record() -> &'static Thread {
    let thread =
        with_pool(|pool| pool.spare_records.pop()).unwrap_or_else(|| Thread::new(NEXT_ID.fetch_add(1, Relaxed)));
    thread.data.set(0);
    thread.place.set(None);
    thread.waiting.set(None);
    thread.home.start_initial_task();
    thread
}

/// Takes back the record of a thread that has ended, and the workers of its teams.
pub(crate) fn return_record(thread: &'static Thread) {
    release_workers(thread);
    with_pool(|pool| pool.spare_records.push(thread));
}

/// Takes back the workers of the outermost teams of `thread`, which is outside any region.
pub(crate) fn release_workers(thread: &Thread) {
    with_pool(|pool| thread.home.for_each_outermost_team(&mut |team| team.unseat_workers(&mut pool.idle_workers)));
}

pub(crate) fn register_nested(team: &'static Team) {
    with_pool(|pool| pool.nested_teams.push(team));
}

impl Pool {
    /// Takes workers from nested teams that are not in use, until there are `wanted`.
    fn reclaim(&mut self, wanted: usize) {
        for team in &self.nested_teams {
            if self.idle_workers.len() >= wanted {
                break;
            }
            if team.try_claim() {
                team.unseat_workers(&mut self.idle_workers);
                team.release_claim();
            }
        }
    }
}

/// Gives `hire` up to `count` workers, and stops at the first thread that cannot be created.
pub(crate) fn recruit(count: usize, mut hire: impl FnMut(&'static Thread)) -> io::Result<()> {
    let idle = with_pool(|pool| {
        pool.reclaim(count);
        pool.idle_workers.split_off(pool.idle_workers.len().saturating_sub(count))
    });
    idle.iter().copied().for_each(&mut hire);
    (idle.len()..count).try_for_each(|_| spawn_worker().map(&mut hire))
}

fn spawn_worker() -> io::Result<&'static Thread> {
    let thread = take_record();
    match std::thread::Builder::new().stack_size(settings::get().stack_size).spawn(|| thread.work()) {
        Ok(handle) => {
            with_pool(|pool| pool.handles.push((thread, handle)));
            Ok(thread)
        }
        Err(error) => {
            return_record(thread);
            Err(error)
        }
    }
}

impl Thread {
    /// How many live threads the runtime has met or created.
    pub fn known_threads(&self) -> u32 {
        with_pool(|pool| NEXT_ID.load(Relaxed) - pool.spare_records.len() as u32)
    }

    /// Ends every worker that no region is using, this thread's own among them if it is outside any region.
    pub fn dismiss_idle_workers(&'static self) {
        if std::ptr::eq(self.member(), self.home) {
            release_workers(self);
        }
        let dismissed: Vec<_> = with_pool(|pool| {
            pool.reclaim(usize::MAX);
            let idle = std::mem::take(&mut pool.idle_workers);
            let is_idle = |worker: &Thread| idle.iter().any(|&other| std::ptr::eq(worker, other));
            pool.handles.extract_if(.., |(worker, _)| is_idle(worker)).collect()
        });
        for (worker, _) in &dismissed {
            worker.bell.seat.store(std::ptr::null_mut(), Relaxed);
            worker.mailbox.post(0, 0, &[]);
            fence(SeqCst);
            worker.bell.parker.wake();
        }
        let outer = self.waiting.replace(Some(Wait::in_barrier(ThreadState::Overhead)));
        for (worker, handle) in dismissed {
            // A worker cannot panic: its bodies are C functions, or catch their own panics.
            let _ = handle.join();
            worker.mailbox.finish(0);
            return_record(worker);
        }
        self.waiting.set(outer);
    }
}
