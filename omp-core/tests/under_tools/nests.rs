//! A random nest of the API's constructs for each seed. All members of a team draw alike.

use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

use omp_core::ompt::ControlReply;
use omp_core::*;

use crate::checker::{CHECK_ME, COUNT_REGIONS};

pub const FILE: &str = file!();
static REGIONS: AtomicI32 = AtomicI32::new(0);
static SECTION: Critical<u32> = Critical::new(0);

#[derive(Clone, Copy)]
struct Nest {
    state: u64,
    depth: u32,
}

pub fn run(seed: u64) {
    let mut nest = Nest { state: seed.wrapping_mul(0x9e37_79b9_7f4a_7c15), depth: 4 };
    nest.region();
    assert_eq!(control_tool(COUNT_REGIONS, 0, 0).0, REGIONS.load(Relaxed), "seed {seed}");
}

#[inline(never)]
fn check_me(cx: &Task) {
    let local = std::hint::black_box(0u8);
    assert_eq!(control_tool(CHECK_ME, cx.thread_num() as u64, (&raw const local).addr()), ControlReply::SUCCESS);
}

fn check_unless(cx: &Task, fails: bool) -> Result<(), ()> {
    (!fails).then(|| check_me(cx)).ok_or(())
}

impl Nest {
    fn draw(&mut self, limit: usize) -> usize {
        self.state = self.state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.state >> 33) as usize % limit
    }

    fn schedule(&mut self) -> Schedule {
        [Schedule::Static, Schedule::Cyclic(2), Schedule::Dynamic(1), Schedule::Guided(1)][self.draw(4)]
    }

    /// Runs a different nest, one level less deep, for each `salt`.
    fn inner(self, cx: &Task, salt: usize) {
        check_me(cx);
        let Some(depth) = self.depth.checked_sub(1) else { return };
        let mut nest = Self { state: self.state.wrapping_mul(31).wrapping_add(salt as u64), depth };
        for _ in 0..=nest.draw(2) {
            nest.in_task(cx);
            check_me(cx);
        }
    }

    fn region(&mut self) {
        REGIONS.fetch_add(1, Relaxed);
        let builder = team().num_threads(1 + self.draw(3)).max_active_levels(2).schedule(self.schedule());
        let (choice, trips, nest) = (self.draw(9), self.draw(5), *self);
        match choice {
            0 => builder.parallel_masked(|cx| nest.inner(cx, 0)),
            1 => builder.for_each(0..trips, |cx, i| nest.inner(cx, i)),
            2 => _ = builder.reduce(0..trips, op::Sum, |cx, i| (nest.inner(cx, i), 1).1),
            3 => builder.ordered(0..trips, |cx, i| nest.inner(cx, i), |()| ()),
            4 => _ = builder.try_for_each(0..9, |cx, i| check_unless(cx, i == trips)),
            5 => {
                let leave_early = |cx: &mut Member| (cx.thread_num() > 0).then(|| cx.barrier()).ok_or(());
                assert!(builder.try_parallel(leave_early).is_err());
            }
            _ => builder.parallel(|cx| {
                let mut nest = nest;
                (0..=nest.draw(3)).for_each(|_| nest.in_team(cx));
            }),
        }
    }

    fn in_team(&mut self, cx: &mut Member) {
        let (choice, trips, schedule, nest) = (self.draw(11), self.draw(5), self.schedule(), *self);
        match choice {
            0 => cx.barrier(),
            1 => cx.schedule(schedule).for_each(0..trips, |cx, i| nest.inner(cx, i)),
            2 => cx.nowait().schedule(schedule).for_each(0..trips, |cx, i| nest.inner(cx, i)),
            3 => _ = cx.schedule(schedule).reduce(0..trips, op::Sum, |cx, i| (nest.inner(cx, i), 1).1),
            4 => cx.single(|cx| nest.inner(cx, 0)),
            5 => _ = cx.nowait().single(|cx| nest.inner(cx, 0)),
            6 => _ = cx.masked(|cx| nest.inner(cx, 0)),
            7 => cx.sections(&[&|cx| nest.inner(cx, 0), &check_me, &check_me]),
            8 => _ = cx.try_for_each(0..9, |cx, i| check_unless(cx, i == trips)),
            9 => cx.ordered(0..trips, |cx, _| check_me(cx), |()| ()),
            _ => nest.inner(cx, cx.thread_num()),
        }
        check_me(cx);
    }

    fn in_task(&mut self, cx: &Task) {
        let (choice, flag, nest) = (self.draw(9), self.draw(3) > 0, *self);
        let item = Dep::new(0);
        match choice {
            0 => _ = cx.join(|cx| nest.inner(cx, 0), check_me),
            1 => cx.taskloop(0..5, 2, |cx, i| if i == 0 { nest.inner(cx, 0) } else { check_me(cx) }),
            2 => cx.critical(&SECTION, |count| *count += 1),
            3 => cx.taskgroup(|cx| {
                cx.when(flag).task(move |cx| nest.inner(cx, 0));
                cx.final_when(flag).task(|cx| cx.task(|cx| check_me(cx)));
                cx.taskyield();
                cx.taskwait();
            }),
            4 => cx.taskgroup(|cx| {
                cx.depend(item.output()).detached(|cx, _, event| cx.task(|_| event.fulfill()));
                cx.depend(item.input()).task(|cx, _| check_me(cx));
                cx.depend(item.mutexinoutset()).task(move |cx, _| nest.inner(cx, 0));
            }),
            5 => cx.taskgroup(|cx| {
                (0..4).for_each(|i| {
                    cx.task(move |cx| {
                        if i == 1 {
                            cx.cancel()
                        }
                    })
                })
            }),
            _ => self.region(),
        }
    }
}
