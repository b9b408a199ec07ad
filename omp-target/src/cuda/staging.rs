//! The pinned memory that a stream's copies pass through. The GPU can reach no other without the driver's help, and
//! the driver holds up other threads while it helps.

use std::ptr::copy_nonoverlapping;

use super::driver::{
    CU_MEMHOSTALLOC_PORTABLE, CUevent, CUevent_flags, CUpointer_attribute, CUstream, Result, call, get,
};

/// A longer copy goes in pieces.
pub const SHORT: usize = 64 << 10;
const SHELF_BYTES: usize = 4 * SHORT;
/// Pieces stay in the processor's cache, and take the bus far longer than they take to start.
const PIECE: usize = 1 << 20;

pub fn allocate_pinned(size: usize) -> Result<usize> {
    get!(cuMemHostAlloc(size, CU_MEMHOSTALLOC_PORTABLE)).map(|address| address as usize)
}

pub fn new_event(flags: CUevent_flags) -> Result<CUevent> {
    get!(cuEventCreate(flags as u32))
}

/// Whether the driver knows the host memory at both ends of the range, as it does pinned and managed memory.
pub fn is_pinned(host: usize, size: usize) -> bool {
    use super::driver::{CUresult, cuPointerGetAttribute};
    let (mut kind, attribute) = (0u32, CUpointer_attribute::CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
    // SAFETY: this attribute is an `unsigned`, and any address may be asked about.
    let mut is_known =
        |address: usize| unsafe { cuPointerGetAttribute((&raw mut kind).cast(), attribute, address as u64) };
    is_known(host) == CUresult::CUDA_SUCCESS && is_known(host + size - 1) == CUresult::CUDA_SUCCESS
}

/// # Safety
/// Both have `size` bytes.
pub unsafe fn copy_on_host(to: usize, from: usize, size: usize) {
    // SAFETY: the caller's promise. One of them is pinned memory of this library's, so they do not overlap.
    unsafe { copy_nonoverlapping(from as *const u8, to as *mut u8, size) }
}

/// The same for a piece of a long copy. Its stores go around the cache, so that no line is read only to be overwritten.
///
/// # Safety
/// As above.
unsafe fn copy_piece(to: usize, from: usize, size: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the caller's promise, and each vector store is aligned. The fence orders them before later stores.
    unsafe {
        use std::arch::x86_64::{_mm_loadu_si128, _mm_sfence, _mm_stream_si128};
        const LINE: usize = 64;
        let head = (to.next_multiple_of(LINE) - to).min(size);
        let tail = size - (size - head) % LINE;
        copy_on_host(to, from, head);
        for line in (head..tail).step_by(LINE) {
            for at in [0, 16, 32, 48].map(|offset| line + offset) {
                _mm_stream_si128((to + at) as _, _mm_loadu_si128((from + at) as _));
            }
        }
        _mm_sfence();
        copy_on_host(to + tail, from + tail, size - tail);
    }
    #[cfg(not(target_arch = "x86_64"))]
    // SAFETY: the caller's promise.
    unsafe {
        copy_on_host(to, from, size);
    }
}

/// Room for the short copies that a stream queues between two waits.
#[derive(Default)]
pub struct Shelf {
    start: usize,
    used: usize,
}

impl Shelf {
    pub fn has_room(&self, size: usize) -> bool {
        self.used + size <= SHELF_BYTES
    }

    pub fn take(&mut self, size: usize) -> Result<usize> {
        if self.start == 0 {
            self.start = allocate_pinned(SHELF_BYTES)?;
        }
        let address = self.start + self.used;
        self.used += size.next_multiple_of(64);
        Ok(address)
    }

    pub fn clear(&mut self) {
        self.used = 0;
    }
}

/// Two buffers for long copies. The processor copies one piece while the bus carries the other.
pub struct Pipeline {
    /// Each buffer, and the event that follows its last transfer.
    halves: [(usize, CUevent); 2],
}

/// The offset and size of each piece. A copy has at least four, so that most of it overlaps.
fn pieces(size: usize) -> impl Iterator<Item = (usize, usize)> + Clone {
    let piece = (size / 4).next_multiple_of(SHORT).clamp(2 * SHORT, PIECE);
    (0..size).step_by(piece).map(move |offset| (offset, piece.min(size - offset)))
}

impl Pipeline {
    pub fn new() -> Result<Self> {
        let (start, event) = (allocate_pinned(2 * PIECE)?, || new_event(CUevent_flags::CU_EVENT_DISABLE_TIMING));
        Ok(Self { halves: [(start, event()?), (start + PIECE, event()?)] })
    }

    /// The last pieces are still under way on return.
    ///
    /// # Safety
    /// The device has `size` bytes at `to`, and the host at `from`.
    pub unsafe fn write(&self, stream: CUstream, to: usize, from: usize, size: usize) -> Result {
        pieces(size).zip(self.halves.iter().cycle()).try_for_each(|((offset, size), &(buffer, event))| {
            call!(cuEventSynchronize(event))?;
            // SAFETY: the caller's promise, and the buffer holds a piece.
            unsafe { copy_on_host(buffer, from + offset, size) };
            call!(cuMemcpyAsync((to + offset) as u64, buffer as u64, size, stream))?;
            call!(cuEventRecord(event, stream))
        })
    }

    /// It is complete on return.
    ///
    /// # Safety
    /// The host has `size` bytes at `to`, and the device at `from`.
    pub unsafe fn read(&self, stream: CUstream, to: usize, from: usize, size: usize) -> Result {
        let steps = pieces(size).zip(self.halves.iter().cycle());
        let mut fetches = steps.clone().map(|((offset, size), &(buffer, event))| {
            call!(cuMemcpyAsync(buffer as u64, (from + offset) as u64, size, stream))?;
            call!(cuEventRecord(event, stream))
        });
        fetches.next().transpose()?;
        for ((offset, size), &(buffer, event)) in steps {
            fetches.next().transpose()?;
            call!(cuEventSynchronize(event))?;
            // SAFETY: the caller's promise, and the buffer holds a piece.
            unsafe { copy_piece(to + offset, buffer, size) };
        }
        Ok(())
    }
}
