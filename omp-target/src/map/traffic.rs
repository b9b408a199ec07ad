//! Long copies, which a construct makes once it has let go of the device's lock, so that others can run meanwhile.
//!
//! Under the lock it plans them, and notes their ranges as in transit. A later construct that such a range is in the
//! way of waits until the copies are complete, before it changes anything. So none finds a mapping whose contents have
//! yet to arrive, or makes a new one while the old is still being copied back. A construct waits only before it has
//! planned, so none waits in a circle.
#![forbid(unsafe_code)]

use std::ops::Range;
use std::sync::{Arc, Once};

use super::Environment;
use crate::backend::Space;
use crate::clause::{Item, MapType, Role};
use crate::device::Contents;
use crate::failure::Result;
use crate::port::Port;

/// A copy of this many bytes takes several times as long as a launch.
pub const LONG: usize = 256 << 10;

pub enum Step {
    Write { host: Range<usize>, device: usize },
    Read { host: Range<usize>, device: usize },
    Free { device: usize, size: usize },
}

#[derive(Default)]
pub struct Traffic {
    /// The steps of the construct that holds the lock.
    planned: Vec<Step>,
    /// Its `Once` is completed when they are.
    arrival: Option<Arc<Once>>,
    in_transit: Vec<Transit>,
}

struct Transit {
    host: Range<usize>,
    /// Whether it is only being updated, so that nothing but its unmapping has to wait.
    is_usable: bool,
    arrival: Arc<Once>,
}

pub fn overlap(first: &Range<usize>, second: &Range<usize>) -> bool {
    first.start < second.end && second.start < first.end
}

impl Traffic {
    /// Plans a copy that concerns the mapping of `host`.
    pub fn plan(&mut self, step: Step, host: Range<usize>, is_usable: bool) {
        let arrival = self.arrival.get_or_insert_with(|| Arc::new(Once::new())).clone();
        self.planned.push(step);
        self.in_transit.push(Transit { host, is_usable, arrival });
    }

    /// Frees memory now, or after the planned copies, which may be reading it.
    #[inline]
    pub fn free(&mut self, port: Port, device: usize, size: usize) {
        if self.planned.is_empty() {
            port.free(Space::Device, device, size);
        } else {
            self.planned.push(Step::Free { device, size });
        }
    }

    /// Makes now the planned copies that would overwrite the device's copy of `pointer`.
    #[inline]
    pub fn make_way_for(&mut self, port: Port, pointer: &Range<usize>) {
        let is_in_the_way = |step: &mut Step| matches!(step, Step::Write { host, .. } if overlap(host, pointer));
        self.planned.extract_if(.., is_in_the_way).for_each(|step| step.take(port));
    }
}

impl Step {
    fn take(self, port: Port) {
        match self {
            Self::Write { host, device } => port.write(device, host.start, host.len()),
            Self::Read { host, device } => _ = port.read_now(host.start, device, host.len()),
            Self::Free { device, size } => port.free(Space::Device, device, size),
        }
    }
}

impl Environment {
    /// What a construct with these items has to wait for.
    #[cold]
    fn obstacle(&mut self, items: &[Item], unmaps: bool) -> Option<Arc<Once>> {
        self.traffic.in_transit.retain(|transit| !transit.arrival.is_completed());
        let in_the_way = |range: Range<usize>, item: &Item| {
            let mapping = self.find(range.start, range.len()).map(|slot| &self.table[slot]);
            let is_last = mapping.is_some_and(|found| found.references() == Some(1));
            let frees = unmaps && (is_last || item.kind.contains(MapType::DELETE));
            let range = mapping.map_or(range, |found| found.host.clone());
            self.traffic
                .in_transit
                .iter()
                .find(|transit| (frees || !transit.is_usable) && overlap(&transit.host, &range))
        };
        let found = items.iter().find_map(|item| match item.role {
            Role::Literal => None,
            Role::Strided => in_the_way(item.base..item.base, item),
            Role::Attach => in_the_way(item.begin..item.begin, item).or(in_the_way(item.base..item.base + 1, item)),
            _ if item.kind.contains(MapType::POINTEE) => {
                in_the_way(item.range(), item).or(in_the_way(item.base..item.base + 1, item))
            }
            _ => in_the_way(item.range(), item),
        });
        found.map(|transit| transit.arrival.clone())
    }
}

impl Port<'_> {
    /// Runs `work` under the device's lock, and then makes the copies that it has planned. What it has queued comes
    /// before all that any later construct queues. `unmaps` says whether it lowers the items' counts.
    #[inline]
    pub fn change<R>(
        self,
        items: &mut [Item],
        unmaps: bool,
        work: impl FnOnce(&mut Contents, &mut [Item]) -> Result<R>,
    ) -> Result<R> {
        let mut contents = self.device.contents.lock();
        while !contents.data.traffic.in_transit.is_empty()
            && let Some(arrival) = contents.data.obstacle(items, unmaps)
        {
            parking_lot::MutexGuard::unlocked(&mut contents, || arrival.wait());
        }
        self.follow();
        let result = work(&mut contents, items).and_then(|result| self.publish().map(|()| result));
        let Some(arrival) = contents.data.traffic.arrival.take() else { return result };
        let steps = std::mem::take(&mut contents.data.traffic.planned);
        drop(contents);
        self.take_steps(steps, &arrival).and(result)
    }

    #[cold]
    fn take_steps(self, steps: Vec<Step>, arrival: &Once) -> Result {
        let mut outcome = Ok(());
        arrival.call_once(|| {
            steps.into_iter().for_each(|step| step.take(self));
            outcome = self.wait();
        });
        outcome
    }
}
