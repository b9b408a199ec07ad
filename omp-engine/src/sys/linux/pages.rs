//! Whole pages: mapping and pinning them, and placing them on NUMA nodes.

use std::alloc::Layout;
use std::ffi::{c_int, c_ulong};
use std::ptr::{self, NonNull};

pub use super::memory::page_size;
use crate::sys::NodePolicy;

/// The most nodes that the kernel can be built for.
const MAX_NODES: usize = 1024;
const WORD_BITS: usize = c_ulong::BITS as usize;
const MPOL_F_MEMS_ALLOWED: c_ulong = 4;
const MPOL_MF_MOVE: c_ulong = 2;

type NodeMask = [c_ulong; MAX_NODES / WORD_BITS];

/// The nodes that the process may use; none if the kernel will not say.
pub fn allowed_nodes() -> Vec<usize> {
    let mut mask = NodeMask::default();
    // SAFETY: the mask has as many bits as the kernel is told.
    unsafe { libc::syscall(libc::SYS_get_mempolicy, 0usize, &raw mut mask, MAX_NODES, 0usize, MPOL_F_MEMS_ALLOWED) };
    (0..MAX_NODES).filter(|node| mask[node / WORD_BITS] >> (node % WORD_BITS) & 1 == 1).collect()
}

/// Zeroed memory; `None` if the system refuses to provide or pin it. `place` gets its start and length before any page
/// is touched.
pub fn map(layout: Layout, pinned: bool, place: impl FnOnce(*mut u8, usize)) -> Option<NonNull<u8>> {
    let length = layout.size().next_multiple_of(page_size());
    let slack = layout.align().saturating_sub(page_size());
    let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: a new anonymous mapping disturbs nothing, and the other calls stay within it.
    unsafe {
        let mapping = libc::mmap(ptr::null_mut(), length.checked_add(slack)?, access, kind, -1, 0);
        if mapping == libc::MAP_FAILED {
            return None;
        }
        let before = mapping.addr().next_multiple_of(layout.align()) - mapping.addr();
        let start = mapping.byte_add(before);
        for (unused, length) in [(mapping, before), (start.byte_add(length), slack - before)] {
            if length > 0 {
                libc::munmap(unused, length);
            }
        }
        place(start.cast(), length);
        if pinned && libc::mlock(start, length) != 0 {
            libc::munmap(start, length);
            return None;
        }
        NonNull::new(start.cast())
    }
}

/// # Safety
/// [`map`] returned `start` for this layout, and this is the last use of the memory.
pub unsafe fn unmap(start: NonNull<u8>, layout: Layout) {
    // SAFETY: the caller gives up exactly these pages.
    unsafe { libc::munmap(start.as_ptr().cast(), layout.size()) };
}

/// Asks for these pages to lie on `nodes`. If the kernel refuses, they are as usable as before.
pub fn prefer(start: *mut u8, length: usize, policy: NodePolicy, nodes: &[usize]) {
    let policy = match policy {
        NodePolicy::Preferred => libc::MPOL_PREFERRED,
        NodePolicy::Interleaved => libc::MPOL_INTERLEAVE,
    };
    let mut mask = NodeMask::default();
    for node in nodes {
        mask[node / WORD_BITS] |= 1 << (node % WORD_BITS);
    }
    // SAFETY: a policy changes no contents. The kernel reads one bit fewer than it is told.
    unsafe { libc::syscall(libc::SYS_mbind, start, length, policy as usize, &raw const mask, MAX_NODES + 1, 0usize) };
}

/// Has these pages start afresh as small ones. As part of a huge page, they could only move with all of it.
///
/// # Safety
/// They are the caller's, and hold nothing that it needs.
pub unsafe fn renew(start: *mut u8, length: usize) {
    // SAFETY: the caller's promise.
    unsafe { libc::madvise(start.cast(), length, libc::MADV_DONTNEED) };
}

/// Moves whole pages to `node`, and sets no policy. If the kernel refuses, they are as usable as before.
pub fn migrate(start: *const u8, length: usize, node: usize) {
    let pages: Vec<_> = (0..length).step_by(page_size()).map(|offset| start.wrapping_add(offset)).collect();
    let (nodes, mut states) = (vec![node as c_int; pages.len()], vec![0 as c_int; pages.len()]);
    // SAFETY: the three arrays have one length, and a move changes neither contents nor addresses.
    unsafe {
        libc::syscall(
            libc::SYS_move_pages,
            0usize,
            pages.len(),
            pages.as_ptr(),
            nodes.as_ptr(),
            states.as_mut_ptr(),
            MPOL_MF_MOVE,
        )
    };
}

/// The node that the calling thread is running on.
pub fn current_node() -> usize {
    let mut node = 0u32;
    // SAFETY: the kernel writes only the node's number.
    unsafe { libc::syscall(libc::SYS_getcpu, 0usize, &raw mut node, 0usize) };
    node as usize
}
