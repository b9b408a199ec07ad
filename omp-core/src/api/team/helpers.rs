//! Who helps a construct that needs no team of its own: the team that it is called in, or the pool's free agents.

#![forbid(unsafe_code)]

use std::panic::resume_unwind;
use std::sync::atomic::Ordering::Relaxed;

use super::region::{Region, RegionClauses};
use crate::api::Task;
use crate::api::body::{self, without_unwinding};
use crate::api::context::Epoch;
use crate::api::nesting::NestingLevel;
use crate::icv::ProcBind;
use crate::raw::agents::{self, Hosting, PoolWork};
use crate::raw::{Thread, cancel, open};

pub enum Helpers {
    /// The idle members of the current team, and free agents if that is smaller than the default.
    Enclosing,
    /// Free agents, in an open team of this size.
    Pool {
        size: u32,
        #[cfg(feature = "rayon")]
        _on_rayon: Option<crate::api::rayon::RayonPrimary>,
    },
}

impl Helpers {
    /// None if the construct must start a real team, perhaps of one.
    #[inline]
    pub fn find(thread: &'static Thread, clauses: &RegionClauses) -> Option<Self> {
        // A tool's callback may have interrupted the current team anywhere.
        if !clauses.are_default() || thread.is_inside_tool() {
            return None;
        }
        let team = thread.team();
        // A team that C code may cancel must not make the construct's taskgroups unwind into that.
        let may_nest = || team.active_level < thread.icvs().max_active_levels || cancel::is_enabled(thread);
        if team.size() > 1 && (team.is_open() || !may_nest()) {
            return Some(Self::Enclosing);
        }
        let size = Some(open::size(thread)).filter(|&size| size > 1)?;
        Some(Self::Pool {
            size,
            #[cfg(feature = "rayon")]
            _on_rayon: crate::api::rayon::RayonPrimary::arrive_for_pool(thread).ok()?,
        })
    }

    /// How many threads may take part.
    #[inline]
    pub fn nominal_size(&self, thread: &Thread) -> u32 {
        match *self {
            Self::Enclosing => thread.team().size().max(default_size(thread)),
            Self::Pool { size, .. } => size,
        }
    }
}

/// The size that a team gets if none is asked for, unless there are too few threads.
#[inline]
pub fn default_size(thread: &Thread) -> u32 {
    thread.icvs().default_size()
}

/// Whether a new task of the current one would already be within reach of all the threads that it can have.
#[inline(always)]
pub fn has_all_helpers(thread: &Thread) -> bool {
    let team = thread.team();
    team.is_open()
        || (team.size() > 1
            && (team.size() >= default_size(thread) || thread.task().flags().contains(agents::WITH_DESCENDANTS)))
}

impl Region {
    /// Runs `work` on this thread, and has the helpers run its tasks. While it waits, it runs none but its own.
    #[inline(always)]
    pub fn run_with<R>(&self, thread: &'static Thread, helpers: &Helpers, work: impl FnOnce(&Task) -> R) -> R {
        let (mut work, mut result) = (Some(work), None);
        self.lead(thread, helpers, &mut |cx| result = work.take().map(|work| work(cx)));
        result.expect("work that has not panicked has a result")
    }

    #[inline(never)]
    fn lead(&self, thread: &'static Thread, helpers: &Helpers, work: &mut dyn FnMut(&Task)) {
        let work = || work(&Task::new(thread, Epoch::first_of(self.id())));
        self.is_enclosed.store(matches!(helpers, Helpers::Enclosing), Relaxed);
        let outcome = match *helpers {
            Helpers::Pool { size, .. } => {
                let level = NestingLevel::enter();
                open::begin(thread, size, self.site);
                let outcome = body::call(thread, work);
                drop(level);
                without_unwinding(|| open::end(thread));
                outcome
            }
            Helpers::Enclosing if has_all_helpers(thread) => body::call_as_child(thread, self.site, work),
            Helpers::Enclosing => {
                let has_guests = thread.icvs().proc_bind == ProcBind::False && agents::admit(thread, PoolWork::Task);
                let hosting = has_guests.then(|| Hosting::begin(thread));
                let flags = hosting.as_ref().map(|_| agents::FOR_POOL | agents::WITH_DESCENDANTS);
                body::call_as_task(thread, flags.unwrap_or_default(), self.site, work)
            }
        };
        outcome.unwrap_or_else(|payload| resume_unwind(payload));
    }
}
