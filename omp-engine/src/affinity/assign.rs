//! Which place each thread of a team gets.

use std::ops::Range;

use crate::icv::ProcBind;

/// A thread's place and its `place-partition-var`. The default is unbound, with the whole list as its partition.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Placement {
    /// The place that the thread is bound to.
    pub place: Option<u32>,
    /// The partition's first place.
    pub first: u32,
    /// The partition's length. Zero stands for the whole list, which need not have been worked out yet.
    pub count: u32,
}

impl Placement {
    /// The places of the partition.
    pub fn partition(self) -> Range<u32> {
        match self.count {
            0 => 0..super::places().len() as u32,
            count => self.first..self.first + count,
        }
    }
}

/// The placement of thread `thread_num` in a team that a thread at `parent` starts. `True` means `Spread`.
///
/// The primary thread keeps its place; an unbound one takes the first of its partition.
#[inline]
pub fn assign(parent: Placement, bind: ProcBind, team_size: u32, thread_num: u32) -> Placement {
    if bind == ProcBind::False {
        return parent;
    }
    let Range { start: first, end } = parent.partition();
    let count = end - first;
    if count == 0 {
        return parent;
    }
    let primary = parent.place.filter(|place| (first..end).contains(place)).map_or(0, |place| place - first);
    let neighbour = || first + (primary + Blocks::new(team_size, count).holding(thread_num)) % count;
    match bind {
        ProcBind::Primary => Placement { place: Some(first + primary), first, count },
        ProcBind::Close => Placement { place: Some(neighbour()), first, count },
        _ if team_size > count => Placement { place: Some(neighbour()), first: neighbour(), count: 1 },
        _ => {
            let blocks = Blocks::new(count, team_size);
            let block = (blocks.holding(primary) + thread_num) % team_size;
            let start = blocks.start(block);
            let place = if thread_num == 0 { primary } else { start };
            Placement { place: Some(first + place), first: first + start, count: blocks.start(block + 1) - start }
        }
    }
}

/// Consecutive items cut into blocks of `size`, of which the first `longer` have one more.
struct Blocks {
    size: u32,
    longer: u32,
}

impl Blocks {
    fn new(items: u32, blocks: u32) -> Self {
        Self { size: items / blocks, longer: items % blocks }
    }

    fn start(&self, block: u32) -> u32 {
        block * self.size + block.min(self.longer)
    }

    fn holding(&self, item: u32) -> u32 {
        if item < self.start(self.longer) { item / (self.size + 1) } else { (item - self.longer) / self.size }
    }
}
