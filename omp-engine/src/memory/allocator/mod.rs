//! OpenMP's memory allocators. `docs/allocators.md` is their manual.
//!
//! Every memory space is the host's ordinary memory, so allocators differ only in their traits.

mod block;
mod marks;
mod pages;
mod pool;
#[cfg(test)]
mod tests;
mod traits;

use std::ptr::{self, NonNull};
use std::sync::Arc;

use block::Block;
pub use marks::{mark, take_mark};
use traits::{Fallback, Traits};

use crate::message::fatal;

/// An `omp_allocator_handle_t`: a small number for a predefined allocator, or else the address of its traits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Allocator(pub usize);

/// What the program asks an allocator for.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    /// The size in bytes.
    pub size: usize,
    /// The least alignment: a power of two.
    pub alignment: usize,
    /// Whether the bytes must start as zero.
    pub zeroed: bool,
}

impl Request {
    /// Uninitialised bytes, aligned as `malloc` would.
    pub const fn bytes(size: usize) -> Self {
        Self { size, alignment: 1, zeroed: false }
    }
}

impl Allocator {
    /// `omp_null_allocator`.
    pub const NULL: Self = Self(0);
    /// `omp_default_mem_alloc`.
    pub const DEFAULT: Self = Self(1);
    /// libgomp's `ompx_gnu_pinned_mem_alloc`.
    const PINNED: Self = Self(200);
    /// No predefined allocator, of any runtime's header, has a larger handle.
    pub const LAST_PREDEFINED: Self = Self(1024);

    /// Makes an allocator from the keys and values of `omp_alloctrait_t`s; `None` if they are not valid.
    ///
    /// # Safety
    /// An allocator given as `fb_data` is predefined, or not yet destroyed.
    pub unsafe fn new(traits: impl IntoIterator<Item = (u32, usize)>) -> Option<Self> {
        // SAFETY: the caller's duty is the same.
        let traits = unsafe { Traits::decode(traits) }?;
        Some(Self(Arc::into_raw(Arc::new(traits)).expose_provenance()))
    }

    /// Gives up the handle. Its blocks stay valid, and so do the allocators that fall back on it.
    ///
    /// # Safety
    /// The allocator is predefined, or this is the last use of it.
    pub unsafe fn destroy(self) {
        if let Some(traits) = self.address() {
            // SAFETY: this takes back the count that `new` gave to the handle.
            drop(unsafe { Arc::from_raw(traits) });
        }
    }

    /// Allocates a block for [`free`]. `None` if the size is zero, or neither this allocator nor its fallback can.
    ///
    /// # Safety
    /// The allocator is predefined, or not yet destroyed.
    #[inline]
    pub unsafe fn allocate(self, request: Request) -> Option<NonNull<u8>> {
        // SAFETY: the caller's duty is the same.
        unsafe { self.allocate_block(request, None) }.map(Block::into_data)
    }

    /// Moves a block to one of `size` bytes from this allocator, or from the block's own if this is [`Self::NULL`].
    /// On failure the old block stays. A size of zero frees it.
    ///
    /// # Safety
    /// `data` is a live block that nothing else is using. The allocator is predefined, or not yet destroyed.
    pub unsafe fn reallocate(self, data: NonNull<u8>, size: usize) -> Option<NonNull<u8>> {
        // SAFETY: the caller hands over a live block.
        let mut old = unsafe { Block::from_data(data) };
        if size == 0 {
            old.free();
            return None;
        }
        let allocator = if self == Self::NULL { old.allocator() } else { self };
        if allocator.is_plain() && old.resize_on_heap(size, allocator) {
            return Some(old.into_data());
        }
        // SAFETY: the caller says that the allocator is live.
        let mut new = unsafe { allocator.allocate_block(Request::bytes(size), Some(&old)) }?;
        new.copy_from(&old);
        old.free();
        Some(new.into_data())
    }

    /// # Safety
    /// The allocator is predefined, or not yet destroyed.
    #[inline]
    unsafe fn allocate_block(self, request: Request, replacing: Option<&Block>) -> Option<Block> {
        if request.size == 0 {
            return None;
        }
        if self.is_plain() {
            return Block::on_heap(request, self, None);
        }
        // SAFETY: the caller's duty is the same.
        let traits = unsafe { self.traits() };
        let aligned = Request { alignment: request.alignment.max(traits.alignment), ..request };
        let only_aligns = traits.pool.is_none() && !pages::may_be_needed(traits.pages);
        only_aligns
            .then(|| Block::on_heap(aligned, self, None))
            .flatten()
            .or_else(|| self.allocate_by(traits, aligned, replacing))
    }

    #[inline(never)]
    fn allocate_by(self, mut traits: &Traits, mut request: Request, replacing: Option<&Block>) -> Option<Block> {
        loop {
            // A program that asked for an alignment relies on it, whichever allocator ends up serving.
            request.alignment = request.alignment.max(traits.alignment);
            if let Some(block) = self.try_once(traits, request, replacing) {
                return Some(block);
            }
            match &traits.fallback {
                Fallback::DefaultMemory => return Block::on_heap(request, self, None),
                Fallback::Null => return None,
                Fallback::Abort => fatal(format_args!(
                    "an allocator cannot provide {} bytes, and its fallback trait is abort_fb.",
                    request.size
                )),
                Fallback::Allocator(next) => traits = next,
            }
        }
    }

    fn try_once(self, traits: &Traits, request: Request, replacing: Option<&Block>) -> Option<Block> {
        let account = match &traits.pool {
            Some(pool) => Some(pool.charge(block::cost(request.size), replacing.and_then(Block::charge))?),
            None => None,
        };
        if pages::are_needed(traits.pages, request.size) {
            Block::in_pages(request, self, account, traits.pages)
        } else {
            Block::on_heap(request, self, account)
        }
    }

    #[inline]
    fn is_plain(self) -> bool {
        self.address().is_none() && self != Self::PINNED
    }

    #[inline]
    fn address(self) -> Option<*const Traits> {
        (self.0 > Self::LAST_PREDEFINED.0).then(|| ptr::with_exposed_provenance(self.0))
    }

    /// # Safety
    /// The allocator is predefined, or is not destroyed during `'a`.
    unsafe fn traits<'a>(self) -> &'a Traits {
        static PLAIN: Traits = Traits::predefined(false);
        static PINNED: Traits = Traits::predefined(true);
        match self.address() {
            // SAFETY: the handle holds a count on its traits.
            Some(traits) => unsafe { &*traits },
            None if self == Self::PINNED => &PINNED,
            None => &PLAIN,
        }
    }

    /// The traits, kept alive whatever happens to the handle.
    ///
    /// # Safety
    /// The allocator is predefined, or not yet destroyed.
    unsafe fn share(self) -> Arc<Traits> {
        let Some(traits) = self.address() else { return Arc::new(Traits::predefined(self == Self::PINNED)) };
        // SAFETY: `traits` came from `Arc::into_raw`, and the handle still holds its count.
        unsafe {
            Arc::increment_strong_count(traits);
            Arc::from_raw(traits)
        }
    }
}

/// An allocator that is destroyed when this is dropped.
#[derive(Debug)]
pub(crate) struct OwnedAllocator(Allocator);

impl OwnedAllocator {
    /// Makes one from the keys and values of `omp_alloctrait_t`s; `None` if they are not valid, or if `fb_data` is not a
    /// predefined allocator.
    pub fn new(traits: &[(u32, usize)]) -> Option<Self> {
        if traits.iter().any(|&(key, value)| key == traits::key::FALLBACK_DATA && Allocator(value).address().is_some())
        {
            return None;
        }
        // SAFETY: any `fb_data` is predefined.
        unsafe { Allocator::new(traits.iter().copied()) }.map(Self)
    }

    pub fn handle(&self) -> Allocator {
        self.0
    }
}

impl Drop for OwnedAllocator {
    fn drop(&mut self) {
        // SAFETY: every use of a handle is unsafe, and its caller promises that the allocator is not yet destroyed.
        unsafe { self.0.destroy() };
    }
}

/// Frees a block, whichever allocator it came from.
///
/// # Safety
/// `data` is a live block, and this is the last use of it.
#[inline]
pub unsafe fn free(data: NonNull<u8>) {
    // SAFETY: the caller hands over a live block.
    unsafe { Block::from_data(data) }.free();
}
