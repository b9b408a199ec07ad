//! Without Linux's page controls, partitions have no effect and pinned requests go to their fallback.

use std::alloc::Layout;
use std::ptr::NonNull;

use super::traits::Placement;

pub(super) fn are_needed(placement: Placement, _size: usize) -> bool {
    placement.pinned
}

pub(super) fn map(_layout: Layout, _placement: Placement) -> Option<NonNull<u8>> {
    None
}

pub(super) unsafe fn unmap(_start: NonNull<u8>, _layout: Layout) {
    unreachable!("nothing is ever mapped")
}

pub(super) unsafe fn renew(_start: *mut u8, _length: usize) {}

pub(super) fn migrate(_start: *const u8, _length: usize, _node: usize) {}

pub(super) fn current_node() -> usize {
    0
}

pub(super) fn page_size() -> usize {
    4096
}
