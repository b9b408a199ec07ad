//! `single`, `copyprivate` and `masked`.

use std::sync::atomic::Ordering::Relaxed;

use omp_ompt::{Endpoint, SyncKind, WorkKind};

use crate::site::Site;
use crate::thread::Thread;

impl Thread {
    /// Returns whether this member is the first to arrive. It then runs the block, and may call [`Self::end_work`].
    #[inline]
    pub fn begin_single(&self, site: Site) -> bool {
        let (base, team) = (&self.member().counters.cursor_base, self.team());
        let is_first = team.size() == 1 || {
            let (base, cursor) = (base.replace(base.get().wrapping_add(1)), &team.sync_line.cursor);
            cursor.claim(base, 1, cursor.position(base), |_| 1).is_ok()
        };
        self.begin_work(if is_first { WorkKind::SingleExecutor } else { WorkKind::SingleOther }, 1, site);
        if !is_first {
            self.end_work(site);
        }
        is_first
    }

    /// Passes one member's word to all, through a barrier; `None` if the region is cancelled. Another barrier must
    /// come before the next broadcast.
    #[inline]
    pub fn broadcast(&'static self, word: Option<usize>, site: Site) -> Option<usize> {
        let slot = &self.team().sync_line.broadcast;
        if let Some(word) = word {
            slot.store(word, Relaxed);
        }
        self.barrier(SyncKind::BarrierImplementation, site).then(|| word.unwrap_or_else(|| slot.load(Relaxed)))
    }

    /// Returns whether this is thread `filter`, which then runs the block and calls [`Self::end_masked`].
    #[inline]
    pub fn begin_masked(&self, filter: u32, site: Site) -> bool {
        let is_chosen = self.member().num == filter;
        if is_chosen {
            emit_at!(self, site, Masked(Endpoint::Begin, &self.team().data, &self.task().data));
        }
        is_chosen
    }

    /// Ends the block of a `masked` construct.
    #[inline]
    pub fn end_masked(&self, site: Site) {
        emit_at!(self, site, Masked(Endpoint::End, &self.team().data, &self.task().data));
    }
}
