//! `std` has no control over pages, so nothing is mapped, pinned or placed.

use std::alloc::Layout;
use std::ptr::NonNull;

use crate::sys::NodePolicy;

pub fn allowed_nodes() -> Vec<usize> {
    Vec::new()
}

pub fn map(_layout: Layout, _pinned: bool, _place: impl FnOnce(*mut u8, usize)) -> Option<NonNull<u8>> {
    None
}

pub unsafe fn unmap(_start: NonNull<u8>, _layout: Layout) {
    unreachable!("nothing is ever mapped")
}

pub fn prefer(_start: *mut u8, _length: usize, _policy: NodePolicy, _nodes: &[usize]) {}

pub unsafe fn renew(_start: *mut u8, _length: usize) {}

pub fn migrate(_start: *const u8, _length: usize, _node: usize) {}

pub fn current_node() -> usize {
    0
}

pub fn page_size() -> usize {
    4096
}
