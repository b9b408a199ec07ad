//! Device memory. The driver takes from ten to thousands of microseconds over a block, and to free one it waits for
//! every kernel. So freed blocks are kept for reuse.

use std::collections::BTreeMap;

use parking_lot::Mutex;

use super::driver::{call, get};

/// The driver aligns blocks to this.
pub const ALIGNMENT: usize = 256;
/// It rounds large ones up to this.
const LARGE_PAGE: usize = 2 << 20;
/// One part in so many of the GPU's memory may be kept. Other libraries and processes cannot have that.
const SHARE: usize = 16;

pub struct Pool {
    most_kept: usize,
    kept: Mutex<Kept>,
}

#[derive(Default)]
struct Kept {
    /// The addresses of the blocks of each size, newest last.
    blocks: BTreeMap<usize, Vec<usize>>,
    bytes: usize,
}

/// It adds at most an eighth.
fn block_size(size: usize) -> Option<usize> {
    size.max(1).checked_next_multiple_of((size.checked_next_power_of_two()? / 16).clamp(ALIGNMENT, LARGE_PAGE))
}

impl Pool {
    pub fn new(total_bytes: usize) -> Self {
        Self { most_kept: total_bytes / SHARE, kept: Mutex::default() }
    }

    pub fn allocate(&self, size: usize) -> Option<usize> {
        let size = block_size(size)?;
        let fresh = || get!(cuMemAlloc_v2(size)).ok().map(|address| address as usize);
        let reused = self.kept.lock().take(size);
        reused.or_else(fresh).or_else(|| {
            self.trim(0);
            fresh()
        })
    }

    /// `size` is what was asked for.
    pub fn free(&self, address: usize, size: usize) {
        let Some(size) = block_size(size).filter(|&size| size <= self.most_kept) else { return release(address) };
        self.trim(self.most_kept - size);
        let mut kept = self.kept.lock();
        kept.blocks.entry(size).or_default().push(address);
        kept.bytes += size;
    }

    /// Gives back the largest blocks, until no more than `bytes` are kept.
    fn trim(&self, bytes: usize) {
        let surplus = || {
            let mut kept = Some(self.kept.lock()).filter(|kept| kept.bytes > bytes)?;
            kept.blocks.retain(|_, blocks| !blocks.is_empty());
            let largest = *kept.blocks.last_key_value()?.0;
            kept.take(largest)
        };
        std::iter::from_fn(surplus).for_each(release);
    }
}

impl Kept {
    fn take(&mut self, size: usize) -> Option<usize> {
        self.blocks.get_mut(&size)?.pop().inspect(|_| self.bytes -= size)
    }
}

fn release(address: usize) {
    // It fails only on a device that has failed already.
    _ = call!(cuMemFree_v2(address as u64));
}
