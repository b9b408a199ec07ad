//! How large a worker's stack is, and how many of them a limit on memory has room for.

#![forbid(unsafe_code)]

use crate::settings::Settings;
use crate::sys;

/// A default stack is not cut below the usual limit of a main thread.
const USUAL_SIZE: usize = 8 << 20;
/// What stacks always leave of a limited memory, and what they leave for each thread's records and allocations. Both
/// are guesses, several times what the runtime itself needs.
const LEAST_ROOM: usize = 4 << 20;
const ROOM_PER_WORKER: usize = 32 << 10;
/// How much of the stacks of ended threads glibc keeps mapped for new ones.
const CACHE_SIZE: usize = 40 << 20;

/// The stacks that a team asks for.
pub(super) struct StackRequest {
    count: usize,
    /// The bounds on what each worker can use. They are equal if the user has chosen the size.
    least: usize,
    most: usize,
    /// What the system takes on top of that.
    overhead: usize,
    /// All stacks together may take this many times the memory that they leave the program.
    ratio: usize,
}

impl StackRequest {
    pub fn new(settings: &Settings, count: usize, is_nested: bool) -> Self {
        let is_chosen = settings.is_set("OMP_STACKSIZE");
        let least = if is_chosen { settings.stack_size } else { settings.stack_size.min(USUAL_SIZE) };
        // The generous size for an unlimited stack counts on unused pages costing nothing.
        let is_costly = !is_chosen && settings.host.stack_limit.is_none() && sys::memory::is_locked();
        Self {
            count,
            least,
            most: if is_costly { least } else { settings.stack_size },
            overhead: sys::thread::stack_overhead(),
            // Nested teams multiply, often by accident, and their inner threads add the least.
            ratio: if is_nested && !is_chosen { 1 } else { 16 },
        }
    }
}

/// The stacks that a team gets.
pub(super) struct StackPlan {
    pub count: usize,
    size: usize,
    least: usize,
    overhead: usize,
}

impl StackPlan {
    /// The sizes to try in turn for each worker.
    pub fn sizes(&self) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(self.size), |&size| (size > self.least).then_some((size / 4).max(self.least)))
    }

    fn bytes_each(&self) -> usize {
        self.size.saturating_add(self.overhead)
    }
}

/// The memory that workers' stacks take, in bytes.
#[derive(Clone, Copy)]
pub(super) struct Stacks {
    workers: usize,
    mapped: usize,
    /// For threads that are being created. Teams may do that side by side.
    reserved: usize,
    /// What the system counts as taken, though new threads can have it.
    cached: usize,
}

impl Stacks {
    pub const NONE: Self = Self { workers: 0, mapped: 0, reserved: 0, cached: 0 };

    /// `room` is what the process may still map, if that is limited. Each stack of the plan must then be committed or
    /// cancelled.
    pub fn reserve(&mut self, request: &StackRequest, room: Option<usize>) -> StackPlan {
        let &StackRequest { count, least, most, overhead, ratio } = request;
        let mut plan = StackPlan { count, size: most, least, overhead };
        if let Some(room) = room {
            let room = room.saturating_add(self.cached).saturating_sub(self.reserved);
            let taken = self.mapped.saturating_add(self.reserved);
            let share = (room.saturating_add(taken) / 4).saturating_sub(taken) / count;
            plan.size = share.saturating_sub(overhead).clamp(least, most);
            let spare = room.saturating_sub(LEAST_ROOM + taken / ratio + self.workers * ROOM_PER_WORKER);
            plan.count = count.min(spare / (plan.bytes_each() + plan.bytes_each() / ratio + ROOM_PER_WORKER));
        }
        self.reserved = self.reserved.saturating_add(plan.bytes_each().saturating_mul(plan.count));
        plan
    }

    /// Gives up `count` of the plan's stacks.
    pub fn cancel(&mut self, plan: &StackPlan, count: usize) {
        self.reserved = self.reserved.saturating_sub(plan.bytes_each().saturating_mul(count));
    }

    /// One of the plan's threads exists, with a stack of `size`. Returns what to release when it ends.
    pub fn commit(&mut self, plan: &StackPlan, size: usize) -> usize {
        let bytes = size + plan.overhead;
        self.cancel(plan, 1);
        self.workers += 1;
        self.mapped += bytes;
        self.cached = self.cached.saturating_sub(bytes);
        bytes
    }

    pub fn release(&mut self, bytes: usize) {
        self.workers -= 1;
        self.mapped -= bytes;
        if self.cached + bytes <= CACHE_SIZE {
            self.cached += bytes;
        }
    }

    /// The child's new threads get the stacks of those that it has lost.
    pub fn after_fork(self) -> Self {
        Self { cached: self.cached + self.mapped, ..Self::NONE }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::machine::Host;

    const MB: usize = 1 << 20;

    fn request(variables: &[(&str, &str)], stack_limit: Option<usize>, count: usize, is_nested: bool) -> StackRequest {
        let settings = Settings::parse(variables.iter().copied(), Host { stack_limit, ..Host::current() });
        StackRequest { overhead: 0, ..StackRequest::new(&settings, count, is_nested) }
    }

    fn plan(request: &StackRequest, room: Option<usize>) -> StackPlan {
        { Stacks::NONE }.reserve(request, room)
    }

    fn megabytes(variables: &[(&str, &str)], stack_limit: Option<usize>, room: Option<usize>) -> Vec<usize> {
        plan(&request(variables, stack_limit, 16, false), room).sizes().map(|bytes| bytes / MB).collect()
    }

    #[test]
    fn a_large_default_shrinks_to_the_usual_size_and_a_small_one_stays() {
        assert_eq!(megabytes(&[], Some(256 * MB), None), [256, 64, 16, 8]);
        assert_eq!(megabytes(&[], Some(MB), None), [1]);
    }

    #[test]
    fn large_default_stacks_take_at_most_a_quarter_of_a_limited_memory() {
        assert_eq!(megabytes(&[], None, Some(1024 * MB)), [16, 8]);
        assert_eq!(megabytes(&[], None, Some(MB)), [8]);
    }

    #[test]
    fn a_chosen_size_is_never_cut() {
        assert_eq!(megabytes(&[("GOMP_STACKSIZE", "256M")], None, Some(1024 * MB)), [256]);
    }

    #[test]
    fn an_outermost_team_may_take_most_of_the_room_and_a_nested_one_half() {
        let count = |is_nested| plan(&request(&[], Some(8 * MB), 1000, is_nested), Some(1024 * MB)).count;
        assert_eq!((count(false), count(true)), (119, 63));
    }

    #[test]
    fn teams_that_start_side_by_side_share_the_room() {
        let (mut stacks, request) = (Stacks::NONE, request(&[], Some(8 * MB), 40, true));
        let plans = [(); 3].map(|()| stacks.reserve(&request, Some(1024 * MB)));
        assert_eq!(plans.each_ref().map(|plan| plan.count), [40, 23, 0]);
        stacks.cancel(&plans[1], 23);
        assert_eq!(stacks.reserve(&request, Some(1024 * MB)).count, 23);
    }

    #[test]
    fn a_forked_child_has_room_for_its_parents_team() {
        let (mut stacks, request) = (Stacks::NONE, request(&[("OMP_STACKSIZE", "800M")], None, 1, false));
        let plan = stacks.reserve(&request, Some(1024 * MB));
        stacks.commit(&plan, 800 * MB);
        assert_eq!(stacks.after_fork().reserve(&request, Some(224 * MB)).count, 1);
    }
}
