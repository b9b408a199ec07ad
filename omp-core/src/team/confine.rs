//! Keeps one region to some of the places.

use std::ops::Range;

use crate::affinity::{self, Placement};
use crate::thread::Thread;

impl Thread {
    /// Calls `region` with these places, if any, as the partition, and then puts the thread back where it was.
    pub(crate) fn within_places(&self, places: Option<Range<u32>>, region: impl FnOnce()) {
        let (placement, place) = (&self.member().placed().placement, self.place.get());
        let outer = placement.get();
        if let Some(places) = places {
            placement.set(Placement { first: places.start, count: places.len() as u32, ..outer });
        }
        region();
        placement.set(outer);
        if self.place.replace(place) != place {
            place.map_or_else(affinity::unbind_current_thread, affinity::bind_current_thread);
        }
    }
}
