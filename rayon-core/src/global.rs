//! The global pool.

#![forbid(unsafe_code)]

use omp_engine::raw::arena::{Arena, HAS_THREADS, Pool, Worker};
use omp_engine::raw::parts::Published;

use crate::ThreadPoolBuilder;
use crate::error::{Cause, ThreadPoolBuildError};

static GLOBAL: Published<Pool> = Published::new();

#[inline]
pub fn pool() -> &'static Pool {
    GLOBAL.get_or_init(default_pool, |_| ())
}

pub fn arena() -> &'static Arena {
    pool().arena()
}

/// Gives `access` the arena of the caller's pool, or else that of the global one.
#[inline(always)]
pub fn with_current<R>(access: impl FnOnce(&Arena) -> R) -> R {
    Worker::with_current(|worker| access(worker.map_or_else(|| arena(), Worker::arena)))
}

fn default_pool() -> Pool {
    let builder = ThreadPoolBuilder::new();
    let builder = if HAS_THREADS { builder } else { builder.num_threads(1).use_current_thread() };
    builder.start(true).unwrap_or_else(|error| panic!("cannot start rayon's global thread pool: {error}"))
}

/// Makes the pool from `start` the global one, unless there is one.
pub fn set(start: impl FnOnce() -> Result<Pool, ThreadPoolBuildError>) -> Result<(), ThreadPoolBuildError> {
    let mut is_set = false;
    if GLOBAL.get().is_none() {
        let pool = start()?;
        GLOBAL.get_or_init(|| pool, |_| is_set = true);
    }
    is_set.then_some(()).ok_or(ThreadPoolBuildError(Cause::GlobalPoolExists))
}
