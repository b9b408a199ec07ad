//! Places, and the binding of threads to them.

#![forbid(unsafe_code)]

mod assign;
mod bind;
mod format;
#[cfg(test)]
mod tests;

pub use assign::{Placement, assign};
pub(crate) use bind::{Binding, set_current_mask, unbind_forked_child};
pub use bind::{adopt_chosen_mask, bind_current_thread, num_procs, unbind_current_thread, unbind_new_thread};
pub use format::{ThreadFacts, current_format, format, set_format};

use crate::fork_safe::{self, Published};
use crate::machine::{self, CpuSet, Topology};
use crate::settings;

struct Layout {
    /// The mask that the places were cut from.
    mask: CpuSet,
    places: Vec<CpuSet>,
}

impl Layout {
    fn within(mask: CpuSet) -> Self {
        let settings = settings::get();
        let places = if machine::CAN_BIND {
            let allowed = settings.subset.select(&mask, Topology::of).unwrap_or_else(|| mask.clone());
            settings.places.resolve(&allowed, Topology::of)
        } else {
            Vec::new()
        };
        Self { mask, places }
    }
}

/// The CPUs that places are cut from. A forked child keeps to the mask that it has chosen.
fn mask_for_places() -> CpuSet {
    machine::widest_mask(settings::get().binds() && !fork_safe::is_child())
}

static LAYOUT: Published<Layout> = Published::new();

/// No thread is bound before this first runs, so the masks are those that the program chose.
fn layout() -> &'static Layout {
    settings::get();
    LAYOUT.get_or_init(|| Layout::within(mask_for_places()), |_| ())
}

/// The mask that the places were cut from.
pub fn allowed_cpus() -> &'static CpuSet {
    &layout().mask
}

/// The place list. It is worked out on first use, and is empty only where threads cannot be bound.
pub fn places() -> &'static [CpuSet] {
    &layout().places
}
