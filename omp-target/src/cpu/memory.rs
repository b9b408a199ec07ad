//! The CPU devices' memory.

use parking_lot::Mutex;

const PAGE: usize = 4096;
/// `malloc` gives blocks of this size back to the kernel, and faulting their pages in again costs more than a copy.
const LARGE: usize = 128 << 10;
/// The largest page in common use. An address that is aligned further is taken to be so by chance.
const WIDEST_ALIGNMENT: usize = 64 << 10;
const HUGE_PAGE: usize = 2 << 20;
/// How many freed large blocks are kept for reuse, and how many bytes.
const MOST_KEPT: (usize, usize) = (16, 1 << 30);

/// Oldest first.
static KEPT: Mutex<Vec<Block>> = Mutex::new(Vec::new());

/// What `malloc` gave. A copy lies just below the address that is handed out.
#[derive(Clone, Copy)]
struct Block {
    start: usize,
    size: usize,
}

/// The address is congruent to `like` modulo any alignment that an object within `size` bytes can have, up to a page.
/// That also aligns the members of a structure that is mapped only in part. And it is as well aligned as `like` is,
/// since a variable may be declared with an alignment above its size.
pub fn allocate(size: usize, like: usize) -> Option<usize> {
    let declared = if like == 0 { 1 } else { 1 << (like | WIDEST_ALIGNMENT).trailing_zeros() };
    let alignment = size.clamp(16, PAGE).next_power_of_two().max(declared);
    let needed = size.checked_add(size_of::<Block>() + alignment - 1)?;
    let block = reuse(needed).or_else(|| Block::new(needed))?;
    let earliest = block.start + size_of::<Block>();
    let address = earliest + (like.wrapping_sub(earliest) & (alignment - 1));
    // SAFETY: the block has room for its record below `earliest`.
    unsafe { (address as *mut Block).sub(1).write_unaligned(block) };
    Some(address)
}

/// # Safety
/// `address` came from [`allocate`], and is not used again.
pub unsafe fn free(address: usize) {
    // SAFETY: `allocate` put the record there.
    let block = unsafe { (address as *const Block).sub(1).read_unaligned() };
    if !(LARGE..=MOST_KEPT.1).contains(&block.size) {
        return block.release();
    }
    let mut kept = KEPT.lock();
    kept.push(block);
    while kept.len() > MOST_KEPT.0 || kept.iter().map(|block| block.size).sum::<usize>() > MOST_KEPT.1 {
        kept.remove(0).release();
    }
}

fn reuse(needed: usize) -> Option<Block> {
    let mut kept = (needed >= LARGE).then(|| KEPT.lock())?;
    let index = kept.iter().rposition(|block| block.size >= needed && block.size - needed <= needed / 4)?;
    Some(kept.remove(index))
}

impl Block {
    fn new(size: usize) -> Option<Self> {
        // SAFETY: `malloc` takes any size.
        let attempt = || Some(unsafe { libc::malloc(size) } as usize).filter(|&start| start != 0);
        let start = attempt().or_else(|| {
            KEPT.lock().drain(..).for_each(Self::release);
            attempt()
        })?;
        if size >= 2 * HUGE_PAGE {
            // SAFETY: it is only advice, about whole pages of the block.
            unsafe { libc::madvise(start.next_multiple_of(HUGE_PAGE) as _, size - HUGE_PAGE, libc::MADV_HUGEPAGE) };
        }
        Some(Self { start, size })
    }

    fn release(self) {
        // SAFETY: the block came from `malloc`, and has left both the program's hands and the list.
        unsafe { libc::free(self.start as _) }
    }
}
