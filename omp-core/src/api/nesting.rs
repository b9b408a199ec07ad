//! Cheap checks that constructs nest, for steps that [`NestingLevel`] would cost too much.

#![forbid(unsafe_code)]

pub use crate::nesting::{NestingLevel, out_of_order};
use crate::raw::{LocalMember, Thread};

/// Aborts unless `member`'s region is the innermost. That is enough for a step of a loop, whose state is the member's.
#[inline(always)]
pub fn check_region(thread: &Thread, member: &LocalMember) {
    if !std::ptr::eq(thread.member(), member) {
        out_of_order();
    }
}

/// Aborts if the caller has moved from `thread`. That is enough for a `join`, which knows its half by its address.
#[inline(always)]
pub fn check_thread(thread: &Thread) {
    if !thread.is_caller() {
        out_of_order();
    }
}
