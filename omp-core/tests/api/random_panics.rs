//! Random nests of all constructs, with a panic in one random body, clone or operator call.
//!
//! Each program must end, the panic must reach the caller, and each value must be dropped once. The checks' atomics are
//! Relaxed, so that they hide no race from ThreadSanitizer. `RANDOM_PANICS_SEEDS=a..b` runs other programs.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use omp_core::*;

use crate::*;

/// How many more steps until the panic.
static FUSE: AtomicI64 = AtomicI64::new(0);
static LIVE_VALUES: AtomicI64 = AtomicI64::new(0);

fn step() {
    if FUSE.fetch_sub(1, Relaxed) == 1 {
        boom();
    }
}

/// More strictly aligned than a task's payload or a member's note.
#[repr(align(256))]
struct Value(Box<usize>);

impl Value {
    fn new(number: usize) -> Self {
        step();
        LIVE_VALUES.fetch_add(1, Relaxed);
        Self(Box::new(number))
    }

    fn get(&self) -> usize {
        *self.0
    }
}

impl Clone for Value {
    fn clone(&self) -> Self {
        Self::new(self.get())
    }
}

impl Drop for Value {
    fn drop(&mut self) {
        assert!(std::hint::black_box(std::ptr::from_ref(self)).is_aligned());
        LIVE_VALUES.fetch_sub(1, Relaxed);
    }
}

/// SplitMix64. Members start from copies, so they choose alike.
#[derive(Clone, Copy)]
struct Dice(u64);

impl Dice {
    fn split(&mut self) -> Self {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let bits = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        Self(bits ^ bits >> 31)
    }

    fn for_item(self, index: usize) -> Self {
        Self(self.0 ^ index as u64).split()
    }

    fn below(&mut self, limit: usize) -> usize {
        (self.split().0 % limit as u64) as usize
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn schedule(&mut self) -> Schedule {
        use Schedule::*;
        let chunk = self.pick(&[1, 2, 7, usize::MAX]);
        self.pick(&[Static, Cyclic(chunk), Dynamic(chunk), Guided(chunk), Auto])
    }
}

fn tasks(cx: &Task, mut dice: Dice, depth: u32) {
    step();
    let Some(depth) = depth.checked_sub(1) else { return };
    let (left, right) = (dice.split(), dice.split());
    match dice.below(6) {
        0 => _ = cx.join(|cx| (tasks(cx, left, depth), Value::new(1)), |cx| (tasks(cx, right, depth), Value::new(2))),
        1 => cx.taskloop(0..dice.below(20), 1, |cx, i| tasks(cx, left.for_item(i), depth / 2)),
        2 | 3 => graph(cx, left, depth / 2),
        4 => region(left, depth / 2, 2),
        _ => {}
    }
}

/// The value of a `Dep`, which notices a writer beside any other task.
#[derive(Default)]
struct Guarded {
    /// The number of readers, or -1 for a writer.
    users: AtomicI64,
    writes: usize,
}

fn write_one_and_read_another((written, read): (&mut Guarded, &Guarded)) {
    assert_eq!(written.users.swap(-1, Relaxed), 0);
    assert!(read.users.fetch_add(1, Relaxed) >= 0);
    std::thread::yield_now();
    written.writes += 1;
    read.users.fetch_sub(1, Relaxed);
    assert_eq!(written.users.swap(0, Relaxed), -1);
}

fn graph(cx: &Task, mut dice: Dice, depth: u32) {
    let (cells, count) = (<[Dep<Guarded>; 3]>::default(), dice.below(24));
    cx.taskgroup(|cx| {
        for _ in 0..count {
            let (first, inner) = (dice.below(3), dice.split());
            let written = if dice.below(2) == 0 { cells[first].inout() } else { cells[first].mutexinoutset() };
            let builder = cx.when(dice.below(4) > 0).priority(dice.pick(&[0, 1])).final_when(dice.below(8) == 0);
            let builder = builder.depend((written, cells[(first + 1) % 3].input()));
            // Too large for the records that threads keep.
            let held = (Value::new(0), [0u8; 9000]);
            let work = move |cx: &Scope, lent: (&mut Guarded, &Guarded)| {
                write_one_and_read_another(lent);
                cx.task(move |cx| {
                    tasks(cx, inner, depth);
                    drop(held);
                });
            };
            if dice.below(4) == 0 {
                builder.detached(move |cx, lent, event| {
                    std::thread::spawn(move || event.fulfill());
                    work(cx, lent);
                });
            } else {
                builder.task(work);
            }
        }
    });
    assert_eq!(cells.into_iter().map(|cell| cell.into_inner().writes).sum::<usize>(), count);
}

fn region(mut dice: Dice, depth: u32, size: usize) {
    let shape = [dice.below(9), dice.below(9)];
    let (mut numbers, mut units) = (vec![0; shape[0] * shape[1]], vec![(); shape[0] * shape[1]]);
    let team = team().num_threads(size).max_active_levels(2);
    team.share((&mut numbers[..], &mut units[..])).parallel(|cx, (numbers, units)| {
        (0..5).for_each(|nth| construct(cx, dice.for_item(nth), depth, shape, numbers, units));
    });
}

#[allow(clippy::result_large_err)]
fn construct(
    cx: &mut Member,
    mut dice: Dice,
    depth: u32,
    shape: [usize; 2],
    numbers: &Shared<[usize]>,
    units: &Shared<[()]>,
) {
    let sum = op::custom(|| Value::new(0), |left: Value, right: Value| Value::new(left.get() + right.get()));
    let (len, one, next) = (numbers.len(), || Value::new(1), cx.schedule(dice.schedule()));
    match dice.below(9) {
        0 => next.for_each((numbers.iter_mut(), units.iter_mut()), |_, (number, ())| *number = one().get()),
        1 => assert_eq!(next.reduce(0..len, sum, |_, _| one()).get(), len),
        2 => assert_eq!(next.reproducible(3).reduce(0..len, sum, |_, _| one()).get(), len),
        3 => next.nowait().ordered(0..len, |_, _| one(), |_| step()),
        4 => next.doacross(numbers, shape, [[-1, 0], [0, -1]], |_, _, number, _| *number = one().get()),
        5 => next.nowait().for_each(0..len.min(4), |cx, i| tasks(cx, dice.for_item(i), depth)),
        6 => {
            let result = next.try_for_each(0..len, |_, i| if i % 6 == 5 { Err(Value::new(i)) } else { Ok(()) });
            assert_eq!(result.err().map(|error| error.get()), (len > 5).then_some(5));
        }
        7 => cx.inclusive_scan(0..len, sum, |_, _| one(), |_, i, total| assert_eq!(total.get(), i + 1)),
        _ => _ = cx.single(|cx| (tasks(cx, dice, depth), one())),
    }
}

#[test]
fn one_panic_anywhere_reaches_the_caller_and_leaks_nothing() {
    let seeds = std::env::var("RANDOM_PANICS_SEEDS").unwrap_or("0..400".into());
    let [first, end] = <[&str; 2]>::from(seeds.split_once("..").unwrap()).map(|number| number.parse::<u64>().unwrap());
    let mut panics = 0;
    for seed in first..end {
        let mut dice = Dice(seed);
        let (longest_fuse, size) = (4 << dice.below(9), dice.pick(&[1, 2, 2, 3, 9, 18]));
        FUSE.store(1 + dice.below(longest_fuse) as i64, Relaxed);
        let outcome = catch_unwind(|| region(dice, 4, size));
        let is_boom = outcome.err().map(|payload| payload.downcast_ref() == Some(&"boom"));
        assert_eq!(is_boom, (FUSE.load(Relaxed) <= 0).then_some(true), "seed {seed}");
        assert_eq!(LIVE_VALUES.load(Relaxed), 0, "seed {seed}");
        panics += u64::from(is_boom.is_some());
    }
    assert!(end - first < 100 || (1..end - first).contains(&panics), "{panics} programs had a panic");
}
