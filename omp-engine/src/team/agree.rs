//! What members compare at a barrier, for callers that cannot trust them to meet the same one.
//!
//! Before it arrives, each member swaps its token into its parent's node, and a parent also into its own. What it
//! finds there must be from an earlier region, from the last barrier, or equal to its own. The tree links all members,
//! so if no swap finds a difference, all tokens are equal. In a small team the one node is the line that the
//! barrier is about to use anyway. The swaps are `AcqRel`, so a member that finds a difference sees why the other left.

#![forbid(unsafe_code)]

use std::sync::atomic::Ordering::{AcqRel, Relaxed};

use super::Team;
use crate::sync::shape::{FLAT, Shape};
use crate::thread::Thread;

/// Returns false if another member has offered a different token since the last barrier. `previous` is the token
/// that was offered before that barrier, and differs from this one.
#[inline]
pub fn agree(thread: &Thread, token: u32, previous: u32) -> bool {
    let (member, team) = (thread.member(), thread.team());
    let (size, region) = (team.size(), member.region() as u32);
    let agrees_at = |num| {
        let node = if num == 0 { &team.sync_line.root } else { &*team.member(num).node };
        let found = node.token.swap(u64::from(region) << 32 | u64::from(token), AcqRel);
        (found >> 32) as u32 != region || [token, previous].contains(&(found as u32))
    };
    match (size, member.num) {
        (1, _) => true,
        (..=FLAT, _) | (_, 0) => agrees_at(0),
        (_, num) => agrees_at(Shape::of(size).parent(num)) && (num % 4 != 0 || agrees_at(num)),
    }
}

impl Team {
    /// A token keeps only the low half of its region's number. So between regions, all are aged before that repeats.
    #[inline(always)]
    pub(super) fn age_tokens(&self, last_region: u64, region: u64) {
        if (last_region ^ region) >> (u32::BITS - 1) != 0 {
            std::hint::cold_path();
            let nodes = self.member_list().iter().map(|member| &*member.node).chain([&self.sync_line.root]);
            nodes.for_each(|node| node.token.store((region - 1) << u32::BITS, Relaxed));
        }
    }
}
