//! The global pool.

#![forbid(unsafe_code)]

use std::sync::atomic::{AtomicU32, Ordering::*};

use omp_engine::raw::arena::{Arena, OwnedArena, Worker};
use omp_engine::raw::parts::{Published, relax_while};
use omp_engine::raw::pool::HAS_THREADS;

use crate::ThreadPoolBuilder;
use crate::error::{Cause, ThreadPoolBuildError};

static GLOBAL: Published<OwnedArena> = Published::new();

/// The id of the process in which a thread is making the pool, or zero. So a `fork` never leaves it locked.
static MAKER: AtomicU32 = AtomicU32::new(0);

#[inline]
pub fn pool() -> &'static OwnedArena {
    GLOBAL.get().unwrap_or_else(make_default_pool)
}

pub fn arena() -> &'static Arena {
    pool().arena()
}

/// Gives `access` the arena of the caller's pool, or else that of the global one.
#[inline(always)]
pub fn with_current<R>(access: impl FnOnce(&Arena) -> R) -> R {
    Worker::with_current(|worker| access(worker.map_or_else(|| arena(), Worker::arena)))
}

#[cold]
fn make_default_pool() -> &'static OwnedArena {
    let builder = ThreadPoolBuilder::new();
    let outcome = if HAS_THREADS { builder } else { builder.num_threads(1).use_current_thread() }.build_global();
    GLOBAL.get().unwrap_or_else(|| panic!("cannot start rayon's global thread pool: {}", outcome.unwrap_err()))
}

/// Makes the pool from `start` the global one, unless there is one. Other threads that need it wait meanwhile.
pub fn set(start: impl FnOnce() -> Result<OwnedArena, ThreadPoolBuildError>) -> Result<(), ThreadPoolBuildError> {
    struct Making;
    impl Drop for Making {
        fn drop(&mut self) {
            MAKER.store(0, Release);
        }
    }
    let own = if HAS_THREADS { std::process::id() } else { 1 };
    relax_while(|| MAKER.swap(own, Acquire) == own);
    let _making = Making;
    if GLOBAL.get().is_some() {
        return Err(ThreadPoolBuildError { kind: Cause::GlobalPoolAlreadyInitialized });
    }
    start().map(|pool| GLOBAL.replace(pool))
}
