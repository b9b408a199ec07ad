//! Pages for the blocks that are pinned, or placed on NUMA nodes.

#![forbid(unsafe_code)]

use std::alloc::Layout;
use std::ptr::NonNull;

use super::traits::{PageTraits, Partition};
use crate::fork_safe::Published;
use crate::sys::NodePolicy;
use crate::sys::pages::{self, current_node, page_size, prefer};

/// The nodes that the process may use; none if the system will not say.
fn nodes() -> &'static [usize] {
    static NODES: Published<Vec<usize>> = Published::new();
    NODES.get_or_init(pages::allowed_nodes, |_| ())
}

#[inline]
pub(super) fn may_be_needed(traits: PageTraits) -> bool {
    traits.pinned || traits.partition != Partition::Environment
}

/// Whether a block needs pages of its own. Unlocking a shared page would unpin the block's neighbours.
pub(super) fn are_needed(traits: PageTraits, size: usize) -> bool {
    may_be_needed(traits) && (traits.pinned || (size >= page_size() && nodes().len() > 1))
}

/// Zeroed memory; `None` if the system refuses to provide or pin it.
pub(super) fn map(layout: Layout, traits: PageTraits) -> Option<NonNull<u8>> {
    pages::map(layout, traits.pinned, |start, length| spread(start, length, traits.partition))
}

fn spread(start: *mut u8, length: usize, partition: Partition) {
    match partition {
        Partition::Environment => {}
        Partition::Nearest => prefer(start, length, NodePolicy::Preferred, &[current_node()]),
        Partition::Interleaved => prefer(start, length, NodePolicy::Interleaved, nodes()),
        Partition::Blocked => {
            let boundary = |part| length / page_size() * part / nodes().len() * page_size();
            for (part, &node) in nodes().iter().enumerate() {
                let (from, to) = (boundary(part), boundary(part + 1));
                prefer(start.wrapping_add(from), to - from, NodePolicy::Preferred, &[node]);
            }
        }
    }
}
