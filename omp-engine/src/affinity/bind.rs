//! Changes a thread's CPU mask, and gives it its own back.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use super::{LAYOUT, Layout, allowed_cpus, layout, mask_for_places};
use crate::fork_safe::ForkSafe;
use crate::machine::CpuSet;
use crate::{message, settings};

/// What the runtime has done to a thread's mask.
#[derive(Clone, Copy, Default)]
pub(crate) struct Binding {
    /// The place that it is bound to.
    place: Option<&'static CpuSet>,
    /// The mask that it had before it was first bound.
    own: Option<&'static CpuSet>,
}

thread_local!(static BINDING: Cell<Binding> = const { Cell::new(Binding { place: None, own: None }) });

/// Whether any thread has been bound. A thread that has inherited a binding was created after the store.
static HAS_BOUND: AtomicBool = AtomicBool::new(false);

/// The answer of [`num_procs`]; zero until the runtime binds a thread. It guards no data, so every access is Relaxed.
static PROCS_BEFORE_BINDING: AtomicU32 = AtomicU32::new(0);

/// How many CPUs the program may use. The runtime's own binding of threads does not lower this.
pub fn num_procs() -> u32 {
    // Reading the settings frees a thread that another runtime has pinned.
    let settings = settings::get();
    match PROCS_BEFORE_BINDING.load(Relaxed) {
        0 if settings.binds() => mask_for_places().len(),
        0 => CpuSet::of_current_thread().len(),
        count => count,
    }
}

/// Fixes [`num_procs`], since a bound thread's mask no longer tells it.
fn fix_num_procs(count: u32) {
    PROCS_BEFORE_BINDING.store(count, Relaxed);
}

impl Binding {
    /// The calling thread's binding.
    pub fn current() -> Self {
        BINDING.get()
    }

    /// Makes this, its creator's binding, that of a new thread, which has inherited the mask.
    pub fn inherit(self) {
        if self.place.is_some() {
            BINDING.set(self);
        }
    }
}

/// Whether the caller, which the runtime has not bound, seems to have its mask from an initial thread that it has.
fn has_inherited_a_place(layout: &Layout) -> bool {
    HAS_BOUND.load(Relaxed) && settings::get().binds() && layout.places.first().is_some_and(CpuSet::is_current_mask)
}

/// The mask of a thread that is not bound. It allocates only for one that is new to the process.
fn own_mask(layout: &'static Layout) -> &'static CpuSet {
    static KNOWN: ForkSafe<Vec<&'static CpuSet>> = ForkSafe::new(Vec::new());
    if layout.mask.is_current_mask() || has_inherited_a_place(layout) {
        return &layout.mask;
    }
    let mask = CpuSet::of_current_thread();
    KNOWN.with(|known| {
        let index = known.iter().position(|&other| *other == mask).unwrap_or(known.len());
        if index == known.len() {
            known.push(Box::leak(Box::new(mask)));
        }
        known[index]
    })
}

/// Gives the calling thread a mask of the program's choice, in place of any binding.
pub(crate) fn set_current_mask(cpus: &CpuSet) -> std::io::Result<()> {
    fix_num_procs(allowed_cpus().len());
    cpus.apply_to_current_thread().inspect(|()| BINDING.set(Binding::default()))
}

/// Binds the calling thread to `places()[place]`. If the system refuses, the thread runs on where it is.
pub fn bind_current_thread(place: u32) {
    static WARNED: AtomicBool = AtomicBool::new(false);
    let layout = layout();
    let Some(cpus) = layout.places.get(place as usize) else { return };
    fix_num_procs(layout.mask.len());
    let own = BINDING.get().own.unwrap_or_else(|| own_mask(layout));
    match cpus.apply_to_current_thread() {
        Ok(()) => {
            BINDING.set(Binding { place: Some(cpus), own: Some(own) });
            HAS_BOUND.store(true, Relaxed);
        }
        Err(_) if WARNED.swap(true, Relaxed) => {}
        Err(error) => message::warn(format_args!("cannot bind a thread to CPUs {cpus}: {error}. Leaving it as it is.")),
    }
}

/// Gives the calling thread its own mask back, if it was bound.
pub fn unbind_current_thread() {
    if let Binding { place: Some(_), own: Some(own) } = BINDING.get() {
        BINDING.set(Binding { place: None, own: Some(own) });
        // This fails only if all of those CPUs have been taken away, and then the kernel has already moved the thread.
        let _ = own.apply_to_current_thread();
    }
}

/// Undoes any binding that a new thread, which belongs to no team, has from its creator.
pub fn unbind_new_thread() {
    if HAS_BOUND.load(Relaxed) {
        let _ = layout().mask.apply_to_current_thread();
    }
}

/// Undoes a binding that the new child of a `fork` has from its parent. Returns whether there was one.
pub(crate) fn unbind_forked_child() -> bool {
    let Some(layout) = LAYOUT.get() else { return false };
    let own = match BINDING.get() {
        Binding { place: Some(place), own } => own.filter(|_| place.is_current_mask()),
        Binding { place: None, .. } => has_inherited_a_place(layout).then_some(&layout.mask),
    };
    let is_undone = own.is_some_and(|own| own.apply_to_current_thread().is_ok());
    if is_undone {
        BINDING.take();
    }
    is_undone
}

/// Cuts the places from the mask that the child of a `fork` has chosen, if any, before its first region.
///
/// Returns whether it did, in which case every earlier [`super::Placement`] is void.
pub fn adopt_chosen_mask() -> bool {
    let Some(layout) = LAYOUT.get() else { return false };
    let mask = CpuSet::of_current_thread();
    let chosen = mask != *BINDING.get().place.unwrap_or(&layout.mask);
    if chosen {
        BINDING.take();
        fix_num_procs(mask.len());
        LAYOUT.replace(Layout::within(mask));
    }
    chosen
}
