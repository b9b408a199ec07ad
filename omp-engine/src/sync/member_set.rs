//! A set of a team's members, so that finding one with some property takes no look at the others.
//!
//! Changes are `AcqRel` and followed by a fence, so each can be one side of a handshake. Reads are Acquire.

#![forbid(unsafe_code)]

use std::sync::OnceLock;

use crate::shim::atomic::{AtomicU64, Ordering::*};
use crate::shim::fence_after_rmw;

/// Enough for the largest team.
const WORDS: usize = 512;

#[derive(Default)]
pub struct MemberSet {
    first: AtomicU64,
    /// Only teams of more than 64 need these.
    rest: OnceLock<Box<[AtomicU64]>>,
}

impl MemberSet {
    #[inline]
    fn word(&self, index: u32) -> u64 {
        match index {
            0 => self.first.load(Acquire),
            _ => self.rest.get().map_or(0, |rest| rest[index as usize - 1].load(Acquire)),
        }
    }

    #[inline]
    fn word_of(&self, num: u32) -> &AtomicU64 {
        match num / 64 {
            0 => &self.first,
            index => &self.rest.get_or_init(|| (1..WORDS).map(|_| AtomicU64::new(0)).collect())[index as usize - 1],
        }
    }

    #[inline]
    pub fn contains(&self, num: u32) -> bool {
        self.word(num / 64) >> (num % 64) & 1 == 1
    }

    #[inline]
    pub fn insert(&self, num: u32) {
        self.word_of(num).fetch_or(1 << (num % 64), AcqRel);
        fence_after_rmw();
    }

    #[inline]
    pub fn remove(&self, num: u32) {
        self.word_of(num).fetch_and(!(1 << (num % 64)), AcqRel);
        fence_after_rmw();
    }

    pub fn clear(&self, size: u32) {
        (0..size).step_by(64).for_each(|num| self.word_of(num).store(0, Relaxed));
    }

    /// The members from `64 * index` on, and below `size`; or with `flip`, the others.
    #[inline(always)]
    fn bits(&self, index: u32, size: u32, flip: u64) -> u64 {
        (self.word(index) ^ flip) & u64::MAX >> (64 * (index + 1)).saturating_sub(size)
    }

    #[inline(always)]
    pub fn is_empty(&self, size: u32) -> bool {
        self.bits(0, size, 0) == 0 && (size <= 64 || self.rest.get().is_none_or(|rest| Self::has_none(rest, size - 64)))
    }

    #[inline(never)]
    fn has_none(words: &[AtomicU64], size: u32) -> bool {
        let (whole, left) = (size as usize / 64, size % 64);
        words[..whole].iter().all(|word| word.load(Acquire) == 0)
            && (left == 0 || words[whole].load(Acquire).trailing_zeros() >= left)
    }

    #[inline]
    pub fn count(&self, size: u32) -> usize {
        let ones = |bits: u64| if bits == 0 { 0 } else { bits.count_ones() as usize };
        (0..size.div_ceil(64)).map(|index| ones(self.bits(index, size, 0))).sum()
    }

    /// Its members below `size`, starting with those that follow `from`.
    #[inline]
    pub fn iter(&self, size: u32, from: u32) -> impl Iterator<Item = u32> {
        self.walk(size, from, 0)
    }

    /// Like [`Self::iter`], for the members that are not in the set.
    #[inline]
    pub fn others(&self, size: u32, from: u32) -> impl Iterator<Item = u32> {
        self.walk(size, from, u64::MAX)
    }

    #[inline(always)]
    fn walk(&self, size: u32, from: u32, flip: u64) -> impl Iterator<Item = u32> {
        let count = size.div_ceil(64);
        let (mut unread, mut next, mut first, mut left) = (count, from / 64, 0, 0u64);
        std::iter::from_fn(move || {
            while left == 0 {
                unread = unread.checked_sub(1)?;
                let index = if next < count { next } else { 0 };
                (next, first, left) = (index + 1, 64 * index, self.bits(index, size, flip).rotate_right(from % 64));
            }
            let distance = left.trailing_zeros();
            left &= left - 1;
            Some(first + (distance + from) % 64)
        })
    }
}
