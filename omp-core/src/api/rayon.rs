//! Living beside rayon in one process.
//!
//! A member may call rayon and wait for one of its workers, while all of those are the primary threads of teams. So such
//! a primary runs rayon's jobs when its team keeps it waiting. And since rayon's workers already fill the machine, only
//! one of them at a time gets a team of the default size.

use std::sync::atomic::{AtomicBool, Ordering::*};

use rayon_core::{ThreadPoolBuilder, Yield};

use crate::affinity::{self, Placement};
use crate::settings;
use crate::thread::{Thread, pool};

/// A builder of a rayon pool that obeys `OMP_NUM_THREADS`, `OMP_THREAD_LIMIT`, `OMP_STACKSIZE`, `OMP_PROC_BIND` and
/// `OMP_PLACES`. By default it has a thread for each usable CPU, as a team does.
///
/// ```
/// let pool = omp_core::rayon_pool().build().unwrap();
/// assert_eq!(pool.join(|| 1, || 2), (1, 2));
/// ```
pub fn rayon_pool() -> ThreadPoolBuilder {
    let settings = settings::get();
    let (size, bind) = (settings.icvs.num_threads.min(settings.icvs.thread_limit), settings.icvs.proc_bind);
    ThreadPoolBuilder::new().num_threads(size as usize).stack_size(settings.stack_size).start_handler(move |index| {
        // The caller may go on to ask for more threads.
        if let Some(place) = affinity::assign(Placement::default(), bind, size, index as u32 % size).place {
            affinity::bind_current_thread(place);
        }
    })
}

/// Whether one of rayon's workers has a team of the default size. It guards no data.
static TEAM_IS_LENT: AtomicBool = AtomicBool::new(false);

/// One of rayon's workers, while it is a primary thread.
pub struct Guest {
    thread: &'static Thread,
    has_team: bool,
    outer_errand: Option<fn() -> bool>,
}

impl Guest {
    /// Returns `None` on any other thread. A `num_threads` of zero may become one.
    #[inline]
    pub fn arrive(thread: &'static Thread, num_threads: &mut u32) -> Option<Self> {
        rayon_core::current_thread_index()?;
        let has_team = *num_threads == 0 && !TEAM_IS_LENT.load(Relaxed) && !TEAM_IS_LENT.swap(true, Relaxed);
        if *num_threads == 0 && !has_team {
            *num_threads = 1;
        }
        let outer_errand = thread.habits.set_errand(Some(|| rayon_core::yield_now() == Some(Yield::Executed)));
        Some(Self { thread, has_team, outer_errand })
    }
}

impl Drop for Guest {
    fn drop(&mut self) {
        self.thread.habits.set_errand(self.outer_errand);
        if self.has_team {
            // The next guest takes these workers over, and so creates none.
            if self.thread.member().enclosing().all(|member| member.team.size() == 1) {
                pool::release_workers(self.thread);
            }
            TEAM_IS_LENT.store(false, Relaxed);
        }
    }
}
