//! The partial results of a loop, and the order in which they combine.

#![forbid(unsafe_code)]

use std::collections::BTreeMap;
use std::ops::Range;

use smallvec::{Array, SmallVec};

use super::op::Reduce;
use crate::mutex::Mutex;

/// Partial results, each with its rank in the order of combination.
pub type Parts<T> = SmallVec<[(usize, T); 2]>;

/// Which of a reduction's parts may be combined before all are there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Grouping {
    /// Any two neighbours.
    Free,
    /// Two siblings in a binary tree over the pieces, so that it does not matter which thread has run which. A part's
    /// rank is that of its node, counted from one in order.
    Tree,
    /// None: they all combine from left to right.
    None,
}

impl Grouping {
    /// Joins the parts of two neighbouring stretches.
    #[inline]
    pub fn merge<T>(self, op: &impl Reduce<T>, mut left: Parts<T>, mut right: Parts<T>) -> Parts<T> {
        match self {
            Self::Free => {
                let parts = left.drain(..).chain(right.drain(..));
                parts.reduce(|(rank, left), (_, right)| (rank, op.combine(left, right))).map_or_else(Parts::new, one)
            }
            Self::Tree => {
                right.drain(..).for_each(|node| push_node(op, &mut left, node));
                left
            }
            Self::None => append(left, right),
        }
    }

    /// The result of the whole loop, from all its parts in any order.
    #[inline]
    pub fn finish<T>(self, op: &impl Reduce<T>, mut parts: Parts<T>) -> T {
        if parts.len() == 1
            && let Some((_, whole)) = parts.pop()
        {
            return whole;
        }
        if self == Self::Tree {
            parts.sort_unstable_by_key(|&(rank, _)| rank);
            parts = self.merge(op, Parts::new(), parts);
        }
        combine(op, in_order(parts))
    }
}

#[inline(always)]
pub fn one<T>(part: (usize, T)) -> Parts<T> {
    let mut parts = Parts::new();
    parts.push(part);
    parts
}

/// The fewest nodes of the tree that cover these consecutive leaves, each of which comes with its index.
#[inline(always)]
pub fn tree_of<T>(op: &impl Reduce<T>, leaves: impl Iterator<Item = (usize, T)>) -> Parts<T> {
    #[inline]
    fn build<T, A: Array<Item = (usize, T)>>(
        op: &impl Reduce<T>,
        leaves: impl Iterator<Item = (usize, T)>,
    ) -> Parts<T> {
        let mut nodes = SmallVec::<A>::new();
        leaves.for_each(|(index, value)| push_node(op, &mut nodes, (2 * index + 1, value)));
        match nodes.len() {
            1 => nodes.pop().map_or_else(Parts::new, one),
            _ => nodes.drain(..).collect(),
        }
    }
    // Small values need no allocation on the way, and large ones would take too much stack for that.
    if size_of::<T>() <= 64 { build::<T, [_; 8]>(op, leaves) } else { build::<T, [_; 1]>(op, leaves) }
}

#[inline(always)]
fn push_node<T, A: Array<Item = (usize, T)>>(op: &impl Reduce<T>, nodes: &mut SmallVec<A>, mut node: (usize, T)) {
    // Siblings differ in the one bit above their lowest.
    while nodes.last().is_some_and(|&(left, _)| left ^ node.0 == 2 << left.trailing_zeros())
        && let Some((left, value)) = nodes.pop()
    {
        node = (left.midpoint(node.0), op.combine(value, node.1));
    }
    nodes.push(node);
}

/// The results of runs of consecutive items, which come in any order. Neighbours are combined as they come, so there are
/// about as many as there are threads.
pub struct OpenRuns<T>(Mutex<BTreeMap<usize, (usize, T)>>);

impl<T> OpenRuns<T> {
    #[inline]
    pub fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    pub fn add(&self, op: &impl Reduce<T>, (mut items, mut value): (Range<usize>, T)) {
        loop {
            let mut runs = self.0.lock();
            let before = runs.range(..items.start).next_back().filter(|(_, (end, _))| *end == items.start);
            let earlier = before.map(|(&start, _)| start).and_then(|start| runs.remove_entry(&start));
            let later = runs.remove(&items.end);
            if earlier.is_none() && later.is_none() {
                runs.insert(items.start, (items.end, value));
                return;
            }
            // The operator is the program's, and may be slow.
            drop(runs);
            if let Some((start, (_, earlier))) = earlier {
                (items.start, value) = (start, op.combine(earlier, value));
            }
            if let Some((end, later)) = later {
                (items.end, value) = (end, op.combine(value, later));
            }
        }
    }

    pub fn into_parts(self) -> Parts<T> {
        self.0.into_inner().into_iter().map(|(start, (_, value))| (start, value)).collect()
    }
}

/// Combines values from left to right.
#[inline]
pub fn combine<T>(op: &impl Reduce<T>, values: impl Iterator<Item = T>) -> T {
    values.reduce(|left, right| op.combine(left, right)).unwrap_or_else(|| op.identity())
}

/// Two threads' parts, still to be combined.
#[inline]
pub fn append<T>(mut left: Parts<T>, mut right: Parts<T>) -> Parts<T> {
    left.append(&mut right);
    left
}

/// The values of `parts`, by rank.
#[inline]
pub fn in_order<T>(mut parts: Parts<T>) -> impl Iterator<Item = T> {
    parts.sort_unstable_by_key(|&(rank, _)| rank);
    parts.into_iter().map(|(_, value)| value)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::op;

    #[test]
    fn the_tree_is_the_same_however_its_leaves_are_shared() {
        let bracket = op::custom(String::new, |left, right| format!("({left} {right})"));
        let stretch = |leaves: std::ops::Range<usize>| tree_of(&bracket, leaves.map(|leaf| (leaf, leaf.to_string())));
        assert_eq!(Grouping::Tree.finish(&bracket, stretch(0..7)), "((((0 1) (2 3)) (4 5)) 6)");
        for (len, first, second) in
            (0..20).flat_map(|len| (0..=len).flat_map(move |b| (0..=b).map(move |a| (len, a, b))))
        {
            let later = Grouping::Tree.merge(&bracket, stretch(first..second), stretch(second..len));
            let shared = Grouping::Tree.finish(&bracket, append(later, stretch(0..first)));
            assert_eq!(shared, Grouping::Tree.finish(&bracket, stretch(0..len)));
        }
    }
}
