//! Places, and the binding of threads to them.

mod assign;
mod format;
mod place_list;
#[cfg(test)]
mod tests;

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub use assign::{Placement, assign};
pub use format::{DEFAULT_FORMAT, ThreadFacts, current_format, format, set_format};
pub use place_list::{PlaceList, Subset, SubsetLayer};

use crate::machine::{self, CpuSet, Topology};
use crate::message;
use crate::settings::{self, Published};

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

static LAYOUT: Published<Layout> = Published::new();

thread_local! {
    static BOUND_TO: Cell<Option<&'static CpuSet>> = const { Cell::new(None) };
}

/// No thread is bound before this first runs, so the caller's mask is the one that the program chose.
fn layout() -> &'static Layout {
    settings::get();
    LAYOUT.get_or_init(|| Layout::within(CpuSet::of_current_thread()), |_| ())
}

/// The mask that the places were cut from.
pub fn allowed_cpus() -> &'static CpuSet {
    &layout().mask
}

/// Gives the calling thread a mask of the program's choice, in place of any binding.
pub(crate) fn set_current_mask(cpus: &CpuSet) -> std::io::Result<()> {
    machine::fix_num_procs(allowed_cpus().len());
    cpus.apply_to_current_thread().inspect(|()| BOUND_TO.set(None))
}

/// The place list. It is worked out on first use, and is empty only where threads cannot be bound.
pub fn places() -> &'static [CpuSet] {
    &layout().places
}

/// Binds the calling thread to `places()[place]`. If the system refuses, the thread runs on where it is.
pub fn bind_current_thread(place: u32) {
    static WARNED: AtomicBool = AtomicBool::new(false);
    let layout = layout();
    let Some(cpus) = layout.places.get(place as usize) else { return };
    machine::fix_num_procs(layout.mask.len());
    match cpus.apply_to_current_thread() {
        Ok(()) => BOUND_TO.set(Some(cpus)),
        Err(_) if WARNED.swap(true, Relaxed) => {}
        Err(error) => message::warn(format_args!("cannot bind a thread to CPUs {cpus}: {error}. Leaving it as it is.")),
    }
}

/// Gives the calling thread back the mask that the places were cut from, if it was bound.
pub fn unbind_current_thread() {
    if BOUND_TO.take().is_some() {
        // This fails only if all of those CPUs have been taken away, and then the kernel has already moved the thread.
        let _ = layout().mask.apply_to_current_thread();
    }
}

/// For the first region in the child of a `fork`: if the child has chosen a mask, cuts the places from that one.
///
/// Returns whether it did, in which case every earlier [`Placement`] is void.
pub fn adopt_chosen_mask() -> bool {
    let Some(layout) = LAYOUT.get() else { return false };
    let mask = CpuSet::of_current_thread();
    let chosen = mask != *BOUND_TO.get().unwrap_or(&layout.mask);
    if chosen {
        BOUND_TO.set(None);
        machine::fix_num_procs(mask.len());
        LAYOUT.replace(Layout::within(mask));
    }
    chosen
}
