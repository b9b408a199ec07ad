//! The tree over a team's members that fork, join, barriers and reductions use.
//!
//! A small team is one flat group. In a larger one, each four neighbours form a group, each four of those groups form
//! one on the next level, and so on. Neighbours in number are usually neighbours in the machine.

#![forbid(unsafe_code)]

/// The largest team that is one flat group.
pub const FLAT: u32 = 8;
/// With up to this many threads on each CPU, a team gains by waking its members one by one, each from its own CPU.
pub const FEW_PER_CPU: u32 = 2;
const TREE_BITS: u32 = 2;

/// The tree for a team of one size.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    size: u32,
    /// Each level's groups have up to `1 << bits` children.
    bits: u32,
}

/// One group of the tree, as seen from a member within it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Siblings {
    /// Its lowest member.
    pub first: u32,
    /// The distance between the lowest members of two neighbouring children.
    pub span: u32,
    /// How many children it has.
    pub children: u32,
    /// The child that holds the member.
    pub child: u32,
    /// Whether it holds the whole team.
    pub is_root: bool,
}

impl Shape {
    /// The tree for `size` members.
    #[inline]
    pub fn of(size: u32) -> Self {
        Self { size, bits: if size <= FLAT { FLAT.ilog2() } else { TREE_BITS } }
    }

    /// The number of members.
    #[inline]
    pub fn size(self) -> u32 {
        self.size
    }

    /// The group at `level`, counted from the leaves, that holds member `num`.
    #[inline]
    pub fn group(self, num: u32, level: u32) -> Siblings {
        let (shift, width) = (level * self.bits, 1 << ((level + 1) * self.bits));
        let first = num & !(width - 1);
        let children = (((self.size - first).min(width) - 1) >> shift) + 1;
        Siblings { first, span: 1 << shift, children, child: (num - first) >> shift, is_root: width >= self.size }
    }

    /// The member that forks and joins worker `num`: the lowest of the first group in which `num` is not the lowest.
    #[inline]
    pub fn parent(self, num: u32) -> u32 {
        if self.size <= FLAT { 0 } else { self.group(num, num.trailing_zeros() / TREE_BITS).first }
    }

    /// False for most workers, which are leaves.
    #[inline]
    pub fn may_have_children(self, num: u32) -> bool {
        self.size > FLAT && num.trailing_zeros() >= TREE_BITS
    }

    /// Visits the members whose parent is `num`: in ascending order, or else with the largest subtrees first.
    #[inline(always)]
    pub fn for_each_child(self, num: u32, ascending: bool, visit: impl FnMut(u32)) {
        if self.size <= FLAT {
            return (1..if num == 0 { self.size } else { 1 }).for_each(visit);
        }
        if self.may_have_children(num) {
            self.for_each_child_in_tree(num, ascending, visit);
        }
    }

    #[inline(never)]
    fn for_each_child_in_tree(self, num: u32, ascending: bool, mut visit: impl FnMut(u32)) {
        // Member zero heads a group on every level.
        let limit = (1u32 << (num.trailing_zeros() / TREE_BITS * TREE_BITS).min(30)).min(self.size - num);
        let mut span = if ascending { 1 } else { 1 << ((limit - 1).max(1).ilog2() / TREE_BITS * TREE_BITS) };
        while (1..limit).contains(&span) {
            let mut distance = span;
            while distance < limit.min(span << TREE_BITS) {
                visit(num + distance);
                distance += span;
            }
            span = if ascending { span << TREE_BITS } else { span >> TREE_BITS };
        }
    }
}

/// Whether a barrier uses one counter and one futex. On a few CPUs a tree gains nothing, and one wake-up for all
/// is cheaper than many.
#[inline(always)]
pub fn sleeps_together(threads: u32, cpus: u32) -> bool {
    cpus <= FLAT && threads > FLAT.min(FEW_PER_CPU * cpus)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn subtree(shape: Shape, num: u32, members: &mut Vec<u32>) {
        members.push(num);
        shape.for_each_child(num, true, |child| {
            assert_eq!(shape.parent(child), num);
            assert!(num == 0 || shape.may_have_children(num));
            subtree(shape, child, members);
        });
    }

    #[test]
    fn only_a_crowd_on_a_few_cpus_sleeps_together() {
        let smallest = |cpus| (1..=1024).find(|&threads| sleeps_together(threads, cpus));
        assert_eq!([1, 2, 4, 8, 9].map(smallest), [Some(3), Some(5), Some(9), Some(9), None]);
    }

    #[test]
    fn the_tree_reaches_every_member_once_in_thread_order() {
        for size in (1..=300).chain([1024, 1025, 32_768]) {
            let mut members = Vec::new();
            subtree(Shape::of(size), 0, &mut members);
            assert!(members.into_iter().eq(0..size), "{size} members");
        }
    }

    #[test]
    fn either_order_visits_the_same_children() {
        for (size, num) in (1..=300).flat_map(|size| (0..size).map(move |num| (size, num))) {
            let [ascending, mut descending] = [true, false].map(|order| {
                let mut children = Vec::new();
                Shape::of(size).for_each_child(num, order, |child| children.push(child));
                children
            });
            descending.sort_unstable();
            assert_eq!(ascending, descending);
        }
    }

    #[test]
    fn no_two_groups_below_the_root_share_a_second_child() {
        for size in 9..=300 {
            let shape = Shape::of(size);
            let mut hosts = std::collections::HashMap::new();
            for num in 0..size {
                let groups = (0..).map(|level| shape.group(num, level)).take_while(|group| !group.is_root);
                for group in groups.filter(|group| group.children > 1) {
                    assert_eq!(*hosts.entry(group.first + group.span).or_insert(group.span), group.span);
                }
            }
        }
    }
}
