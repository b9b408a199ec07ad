//! A block: jobs of one group that a thread has spawned in a row, in one allocation. The group's latch counts blocks,
//! so such a job costs its creator neither a call of the allocator nor an atomic update.
//!
//! Invariant: a block is freed, and counts its latch down, once it is closed and all its jobs have ended.
//! 1. `left` starts at [`OPEN`]. Each job subtracts one (`AcqRel`) as it ends.
//! 2. The thread that fills it closes it by subtracting `OPEN` less the number of its jobs. Whoever leaves zero frees it.
//! 3. That thread closes it before it idles, turns to other work, or goes back to a caller that has been waiting.

use std::alloc::{self, Layout};
use std::cell::Cell;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering::*};

use super::job::Latch;

/// The allocator serves this size from its per-thread cache. A job that waits long keeps no more than this alive.
const LAYOUT: Layout = Layout::new::<[u128; 64]>();
const LARGEST_JOB: usize = LAYOUT.size() / 4;
const OPEN: usize = LAYOUT.size();

struct JobBlock {
    left: AtomicUsize,
    latch: *const Latch,
}

/// A block with a job that has not ended.
#[derive(Clone, Copy)]
pub(super) struct BlockRef(NonNull<JobBlock>);

// SAFETY: any thread may count a block or a latch down.
unsafe impl Send for BlockRef {}

impl BlockRef {
    /// # Safety
    /// The caller is one of its jobs, and uses neither the block nor its group again.
    #[inline]
    pub unsafe fn end_job(self) {
        // SAFETY: the caller's promise.
        unsafe { self.subtract(1) }
    }

    #[inline]
    unsafe fn subtract(self, amount: usize) {
        // SAFETY: the amount keeps the block alive, and the block its latch.
        unsafe {
            if (*self.0.as_ptr()).left.fetch_sub(amount, AcqRel) == amount {
                let latch = self.0.as_ref().latch;
                alloc::dealloc(self.0.as_ptr().cast(), LAYOUT);
                Latch::count_down(latch);
            }
        }
    }
}

/// The block that a thread is filling, if any.
#[derive(Default)]
pub(super) struct OpenBlock {
    block: Cell<Option<BlockRef>>,
    /// Its latch's address, which the threads that run its jobs do not take out of this one's cache.
    latch: Cell<usize>,
    used: Cell<usize>,
    jobs: Cell<usize>,
}

impl OpenBlock {
    /// Room for a job that `latch` is to wait for, unless the job is too large.
    ///
    /// # Safety
    /// The latch's owner waits for it, and cannot have seen it open meanwhile. The caller makes a job there.
    #[inline(always)]
    pub unsafe fn allocate<T>(&self, latch: &Latch) -> Option<(BlockRef, NonNull<T>)> {
        if size_of::<T>() > LARGEST_JOB || align_of::<T>() > LAYOUT.align() {
            return None;
        }
        let start = || self.used.get().next_multiple_of(align_of::<T>());
        let block = self.block.get().filter(|_| self.is_for(latch) && start() + size_of::<T>() <= LAYOUT.size());
        let (block, start) = (block.unwrap_or_else(|| self.open(latch)), start());
        self.used.set(start + size_of::<T>());
        self.jobs.update(|jobs| jobs + 1);
        // SAFETY: that is within the block.
        Some((block, unsafe { block.0.byte_add(start) }.cast()))
    }

    #[inline(never)]
    fn open(&self, latch: &Latch) -> BlockRef {
        latch.add(1);
        self.close();
        // SAFETY: the layout is not empty, and has room for the start of a block.
        let block = unsafe {
            let memory = NonNull::new(alloc::alloc(LAYOUT)).unwrap_or_else(|| alloc::handle_alloc_error(LAYOUT)).cast();
            memory.write(JobBlock { left: AtomicUsize::new(OPEN), latch });
            BlockRef(memory)
        };
        self.block.set(Some(block));
        self.latch.set(std::ptr::from_ref(latch).addr());
        self.used.set(size_of::<JobBlock>());
        self.jobs.set(0);
        block
    }

    #[inline(always)]
    fn is_for(&self, latch: &Latch) -> bool {
        self.latch.get() == std::ptr::from_ref(latch).addr()
    }

    #[inline(always)]
    pub fn close(&self) {
        if let Some(block) = self.block.get() {
            self.block.set(None);
            // SAFETY: this much is left of `OPEN`.
            unsafe { block.subtract(OPEN - self.jobs.get()) };
        }
    }

    #[inline(always)]
    pub fn close_unless_for(&self, latch: &Latch) {
        if !self.is_for(latch) {
            self.close();
        }
    }

    /// It would otherwise keep the latch shut with nothing to wait for.
    #[inline(always)]
    pub fn close_if_jobs_have_ended(&self) {
        // SAFETY: an open block is alive.
        let left = self.block.get().map(|block| unsafe { block.0.as_ref() }.left.load(Relaxed));
        if left == Some(OPEN - self.jobs.get()) {
            self.close();
        }
    }
}
