//! Task reductions. gcc's code initializes and combines the copies; the runtime only places and finds them.

use std::ptr::NonNull;
use std::sync::Arc;

use omp_engine::message::fatal;
use omp_engine::raw::{Copies, ReductionItem, SharedStates, Taskgroup, Thread, barrier};
use omp_engine::site::Site;
use omp_ompt::SyncKind;

use crate::abi::{list, thread};

#[repr(C)]
struct Description {
    count: usize,
    /// The size of one thread's block.
    block_size: usize,
    /// The blocks' alignment at first, then their address.
    blocks: usize,
    allocator: usize,
    next: usize,
    /// The runtime's own word. It keeps the blocks until the program has combined them.
    copies: *const Copies,
    unused: usize,
    /// Each variable's address, its offset in a block, and a word for the runtime.
    items: [[usize; 3]; 0],
}

/// The compiler's description of a construct's reductions, which lasts until it is unregistered.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Reductions(NonNull<Description>);

impl Reductions {
    fn items<'a>(self) -> &'a [[usize; 3]] {
        // SAFETY: the description ends in `count` items.
        unsafe { list((&raw const (*self.0.as_ptr()).items).cast(), (*self.0.as_ptr()).count) }
    }

    fn allocate(self, thread: &Thread) -> Copies {
        let items =
            self.items().iter().map(|&[original, offset, _]| ReductionItem { original, offset, operations: None });
        // SAFETY: the description is valid, and its items fit its blocks.
        unsafe {
            let Description { block_size, blocks: align, .. } = *self.0.as_ptr();
            let Ok(block) = std::alloc::Layout::from_size_align(block_size, align) else {
                fatal("a task reduction is too large.")
            };
            Copies::new(items, block, thread.team().seats())
        }
    }

    /// Tells the program where the copies are.
    fn publish(self, copies: Copies) -> Arc<Copies> {
        let copies = Arc::new(copies);
        // SAFETY: no other thread uses the description yet.
        unsafe {
            (*self.0.as_ptr()).blocks = copies.start();
            (*self.0.as_ptr()).copies = Arc::into_raw(copies.clone());
        }
        copies
    }

    /// For a taskgroup that has just begun.
    pub fn register(self, thread: &Thread) {
        Copies::register(thread, self.publish(self.allocate(thread)));
    }

    /// For each member of a region, all with the same description.
    pub fn register_for_region(self, thread: &Thread) {
        Copies::register(
            thread,
            Arc::clone(&SharedStates::get_or_make(thread, || self.publish(self.allocate(thread)))),
        );
    }

    /// For each member of a worksharing construct, each with its own description.
    pub fn begin_workshare(self, thread: &Thread, site: Site) {
        let shared = SharedStates::get_or_make(thread, || self.allocate(thread));
        let copies = self.publish(shared.with_originals(self.items().iter().map(|item| item[0])));
        Taskgroup::begin_for_reduction(thread, site);
        Copies::register(thread, copies.clone());
        // The program uses the blocks only within the taskgroup, and never unregisters this description.
        self.unregister();
    }

    fn unregister(self) {
        // SAFETY: `publish` stored it, and this is the one call for that.
        drop(unsafe { Arc::from_raw((*self.0.as_ptr()).copies) });
    }
}

entry! {
    fn GOMP_taskgroup_reduction_register(reductions: Reductions) {
        reductions.register(thread());
    }

    fn GOMP_taskgroup_reduction_unregister(reductions: Reductions) {
        reductions.unregister();
    }

    fn GOMP_workshare_task_reduction_unregister(site; is_cancelled: bool) {
        let thread = thread();
        Taskgroup::end(thread, site);
        if !is_cancelled {
            barrier::wait(thread, SyncKind::BarrierImplicitWorkshare, site);
        }
    }

    /// Replaces `count` addresses with those of this thread's copies, and appends the first few's originals.
    fn GOMP_task_reduction_remap(count: usize, originals: usize, addresses: *mut usize) {
        let thread = thread();
        for index in 0..count {
            // SAFETY: the array has `count + originals` elements.
            unsafe {
                let (copy, original) = Copies::find_own(thread, *addresses.add(index));
                *addresses.add(index) = copy as usize;
                if index < originals {
                    *addresses.add(count + index) = original;
                }
            }
        }
    }
}
