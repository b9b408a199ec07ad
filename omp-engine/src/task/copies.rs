//! Task reductions: each thread of the team has its own copy of a taskgroup's variables.

use std::alloc::{self, Layout};
use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;

use crate::message;
use crate::thread::Thread;

/// The compiler's code for a variable whose copies the runtime manages.
#[derive(Clone, Copy)]
pub struct Operations {
    /// Initializes a copy, given it and `model`. Without it, a copy starts as zero bytes.
    pub initialize: Option<unsafe extern "C" fn(*mut c_void, *mut c_void)>,
    /// The variable that an initializer knows as `omp_orig`.
    pub model: usize,
    /// Combines the second argument into the first.
    pub combine: unsafe extern "C" fn(*mut c_void, *mut c_void),
    /// Destroys a copy.
    pub destroy: Option<unsafe extern "C" fn(*mut c_void)>,
}

/// One variable of a task reduction.
#[derive(Clone, Copy)]
pub struct ReductionItem {
    /// The address of the variable that is reduced into.
    pub original: usize,
    /// Where its copy lies in each thread's block. Items are in ascending order of this.
    pub offset: usize,
    /// Without these, the program itself initializes and combines the copies.
    pub operations: Option<Operations>,
}

pub(super) type CopiesSlot = OnceLock<Arc<Copies>>;

/// The blocks of all threads, side by side and zeroed. Clones share the memory.
#[derive(Clone)]
pub struct Copies {
    items: SmallVec<[ReductionItem; 2]>,
    blocks: Arc<CopyBlocks>,
}

struct CopyBlocks {
    start: NonNull<u8>,
    stride: usize,
    threads: usize,
    /// After the blocks comes a byte for each thread and item, set once that copy is initialized.
    layout: Layout,
}

// SAFETY: each thread uses only its own block and bytes, until the group's owner has waited for all tasks.
unsafe impl Send for CopyBlocks {}
// SAFETY: as above.
unsafe impl Sync for CopyBlocks {}

impl Drop for CopyBlocks {
    fn drop(&mut self) {
        // SAFETY: `Copies::new` allocated it with this layout.
        unsafe { alloc::dealloc(self.start.as_ptr(), self.layout) };
    }
}

impl Copies {
    /// Makes a block for each of `threads`.
    ///
    /// # Safety
    /// Each item's copy fits `block`, and its operations can be called on it until the taskgroup ends.
    pub unsafe fn new(items: impl IntoIterator<Item = ReductionItem>, block: Layout, threads: u32) -> Self {
        let (items, threads): (SmallVec<_>, _) = (items.into_iter().collect(), threads as usize);
        let bytes = (block.size() + items.len()).saturating_mul(threads).max(1);
        let allocate = |layout| {
            // SAFETY: the layout is not empty.
            Some((NonNull::new(unsafe { alloc::alloc_zeroed(layout) })?, layout))
        };
        let Some((start, layout)) = Layout::from_size_align(bytes, block.align()).ok().and_then(allocate) else {
            message::fatal(format_args!("there is no memory for the {bytes} bytes of a task reduction."));
        };
        Self { items, blocks: Arc::new(CopyBlocks { start, stride: block.size(), threads, layout }) }
    }

    /// These blocks again, for a member that knows the variables by other addresses.
    pub fn with_originals(&self, originals: impl IntoIterator<Item = usize>) -> Self {
        let items =
            self.items.iter().zip(originals).map(|(&item, original)| ReductionItem { original, ..item }).collect();
        Self { items, blocks: self.blocks.clone() }
    }

    /// The address of the first block.
    pub fn start(&self) -> usize {
        self.blocks.start.as_ptr().expose_provenance()
    }

    fn copy(&self, thread: usize, index: usize) -> (*mut c_void, *mut bool) {
        let CopyBlocks { start, stride, threads, .. } = *self.blocks;
        let at = |offset| start.as_ptr().wrapping_add(offset);
        (
            at(thread * stride + self.items[index].offset).cast(),
            at(threads * stride + thread * self.items.len() + index).cast(),
        )
    }

    /// The item that has this address, itself or in any thread's block, and how far into the copy that is.
    #[inline]
    fn find(&self, address: usize) -> Option<(usize, usize)> {
        if let Some(index) = self.items.iter().position(|item| item.original == address) {
            return Some((index, 0));
        }
        let offset =
            Some(address.wrapping_sub(self.start())).filter(|&at| at < self.blocks.stride * self.blocks.threads)?;
        let offset = offset % self.blocks.stride;
        let index = self.items.iter().rposition(|item| item.offset <= offset)?;
        Some((index, offset - self.items[index].offset))
    }

    /// Combines the copies into their variables, in thread order. All tasks of the group have completed.
    pub(super) fn combine(&self) {
        for (index, item) in self.items.iter().enumerate() {
            let Some(operations) = item.operations else { continue };
            for (copy, is_initialized) in (0..self.blocks.threads).map(|thread| self.copy(thread, index)) {
                // SAFETY: the promise made to `new`; and no task is using the blocks.
                unsafe {
                    if *is_initialized {
                        (operations.combine)(item.original as *mut c_void, copy);
                        operations.destroy.inspect(|destroy| destroy(copy));
                    }
                }
            }
        }
    }
}

impl Copies {
    /// Gives the innermost taskgroup, which has no task yet, its reduction variables.
    pub fn register(thread: &Thread, copies: Arc<Copies>) {
        if let Some(group) = thread.task().groups().next() {
            group.copies.get_or_init(|| copies);
        }
    }

    /// Given the address of a reduction variable or of a copy, returns this thread's copy and the variable.
    #[inline]
    pub fn find_own(thread: &Thread, address: usize) -> (*mut c_void, usize) {
        let task = thread.task();
        let found = task.groups().find_map(|group| Some((group, group.copies.get()?.find(address)?)));
        let Some((copies, &(index, inner))) = found.as_ref().and_then(|(group, at)| Some((group.copies.get()?, at)))
        else {
            message::fatal(format_args!("no enclosing taskgroup reduces the in_reduction variable at {address:#x}."));
        };
        let (item, (copy, is_initialized)) = (&copies.items[index], copies.copy(thread.member().num as usize, index));
        // SAFETY: the promise made to `Copies::new`; and only this thread uses its copy.
        unsafe {
            if let Some(operations) = item.operations.as_ref().filter(|_| !*is_initialized) {
                *is_initialized = true;
                operations.initialize.inspect(|initialize| initialize(copy, operations.model as *mut c_void));
            }
        }
        (copy.wrapping_byte_add(inner), item.original)
    }
}
