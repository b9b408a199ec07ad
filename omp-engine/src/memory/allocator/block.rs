//! A block of memory, with a header just before its data that says how to free it.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::NonNull;

use super::pool::Charge;
use super::traits::PageTraits;
use super::{Allocator, Request, pages};
use crate::sys;

/// What `malloc` promises, and so the least that a block has.
const LEAST_ALIGNMENT: usize = 16;
/// The room kept for a header. It is a multiple of the least alignment.
const HEADER_ROOM: usize = size_of::<Header>().next_multiple_of(LEAST_ALIGNMENT);

struct Header {
    base: NonNull<u8>,
    size: usize,
    alignment_bits: u8,
    is_in_pages: bool,
    /// The allocator that was asked, even if its fallback served.
    allocator: Allocator,
    charge: Option<Charge>,
}

/// The sizes of an underlying allocation: padding, the header, then the data.
#[derive(Clone, Copy)]
struct BlockLayout {
    size: usize,
    alignment: usize,
}

impl BlockLayout {
    #[inline]
    fn of(request: Request) -> Self {
        Self { size: request.size, alignment: request.alignment.max(LEAST_ALIGNMENT) }
    }

    /// `None` if the alignment is no power of two, or the whole is too large.
    #[inline]
    fn layout(self) -> Option<Layout> {
        let alignment = Some(self.alignment).filter(|alignment| alignment.is_power_of_two())?;
        Layout::from_size_align(self.size.checked_add(Self::most_overhead(alignment))?, LEAST_ALIGNMENT).ok()
    }

    /// The data is aligned by padding, since `posix_memalign` takes ten times as long as `malloc`.
    #[inline]
    fn most_overhead(alignment: usize) -> usize {
        HEADER_ROOM + alignment - LEAST_ALIGNMENT
    }
}

/// What a block of `size` bytes takes from a pool. Programs count on some overhead, and on no more than libgomp's.
pub(super) fn cost(size: usize) -> usize {
    size.saturating_add(32)
}

/// The sole right to a live block. Dropping it leaves the block with the program.
pub(super) struct Block {
    data: NonNull<u8>,
}

impl Block {
    #[inline]
    pub fn on_heap(request: Request, allocator: Allocator, charge: Option<Charge>) -> Option<Self> {
        let shape = BlockLayout::of(request);
        let layout = shape.layout()?;
        // SAFETY: the layout has room for a header, so it is not empty.
        let base = unsafe { if request.zeroed { System.alloc_zeroed(layout) } else { System.alloc(layout) } };
        // SAFETY: `base` is a fresh allocation of this shape.
        Some(unsafe { Self::start(NonNull::new(base)?, shape, false, allocator, charge) })
    }

    pub fn in_pages(
        request: Request,
        allocator: Allocator,
        charge: Option<Charge>,
        traits: PageTraits,
    ) -> Option<Self> {
        let shape = BlockLayout::of(request);
        let base = pages::map(shape.layout()?, traits)?;
        // SAFETY: `base` is a fresh allocation of this shape.
        Some(unsafe { Self::start(base, shape, true, allocator, charge) })
    }

    /// # Safety
    /// `base` is an allocation with the layout of `shape`, which the block now owns.
    #[inline]
    unsafe fn start(
        base: NonNull<u8>,
        shape: BlockLayout,
        is_in_pages: bool,
        allocator: Allocator,
        charge: Option<Charge>,
    ) -> Self {
        let padding = (base.addr().get() + HEADER_ROOM).wrapping_neg() & (shape.alignment - 1);
        let alignment_bits = shape.alignment.trailing_zeros() as u8;
        // SAFETY: the data's offset is within the allocation, and leaves aligned room for the header before it.
        unsafe {
            let block = Self { data: base.add(padding + HEADER_ROOM) };
            block.header_address().write(Header {
                base,
                size: shape.size,
                alignment_bits,
                is_in_pages,
                allocator,
                charge,
            });
            block
        }
    }

    /// # Safety
    /// `data` came from [`Self::into_data`], has not been freed, and nothing else is using it.
    #[inline]
    pub unsafe fn from_data(data: NonNull<u8>) -> Self {
        Self { data }
    }

    #[inline]
    pub fn into_data(self) -> NonNull<u8> {
        self.data
    }

    pub fn allocator(&self) -> Allocator {
        self.header().allocator
    }

    pub fn charge(&self) -> Option<&Charge> {
        self.header().charge.as_ref()
    }

    pub fn copy_from(&mut self, other: &Self) {
        let size = self.header().size.min(other.header().size);
        // SAFETY: they are different blocks, and each has at least that many bytes.
        unsafe { self.data.copy_from_nonoverlapping(other.data, size) }
    }

    /// Resizes with `realloc`, which often need not copy. Declines if the block is in pages, in a pool, or padded.
    pub fn resize_on_heap(&mut self, size: usize, allocator: Allocator) -> bool {
        let old = self.header();
        let shape = BlockLayout { size, alignment: 1 << old.alignment_bits };
        let is_plain = !old.is_in_pages && old.charge.is_none() && shape.alignment == LEAST_ALIGNMENT;
        let Some(new_layout) = shape.layout().filter(|_| is_plain) else {
            return false;
        };
        let (base, layout) = self.allocation();
        // SAFETY: the block came from `System` with that layout, and the new size is valid for its alignment.
        let Some(base) = NonNull::new(unsafe { System.realloc(base.as_ptr(), layout, new_layout.size()) }) else {
            return false;
        };
        // SAFETY: `base` has the new shape. The header that this overwrites owned nothing.
        *self = unsafe { Self::start(base, shape, false, allocator, None) };
        true
    }

    #[inline]
    pub fn free(self) {
        let (base, layout) = self.allocation();
        // SAFETY: the header is moved out once, and the memory goes back the way that it came.
        unsafe {
            let header = self.header_address().read();
            if header.is_in_pages { sys::pages::unmap(base, layout) } else { System.dealloc(base.as_ptr(), layout) }
        }
    }

    #[inline]
    fn allocation(&self) -> (NonNull<u8>, Layout) {
        let Header { base, size, alignment_bits, .. } = *self.header();
        // SAFETY: `BlockLayout::layout` accepted these numbers when the block was made.
        (base, unsafe {
            Layout::from_size_align_unchecked(size + BlockLayout::most_overhead(1 << alignment_bits), LEAST_ALIGNMENT)
        })
    }

    #[inline]
    fn header(&self) -> &Header {
        // SAFETY: `start` wrote it, and the block is live.
        unsafe { self.header_address().as_ref() }
    }

    #[inline]
    fn header_address(&self) -> NonNull<Header> {
        // SAFETY: the allocation has this much room before the data.
        unsafe { self.data.sub(HEADER_ROOM).cast() }
    }
}
