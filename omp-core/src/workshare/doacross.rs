//! Loops with dependences between iterations.
//!
//! A row is one iteration of the worksharing loop, with all the loops nested in it. One thread runs it in order, so one
//! number says how far it has come. That thread stores the number (Release), and others load it (Acquire).

use std::cell::{Cell, UnsafeCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::*};

use omp_ompt::{Dependence, DependenceKind, Events, ThreadState};
use smallvec::SmallVec;

use crate::thread::Thread;
use crate::thread::wait::Wait;
use crate::{message, tool};

/// Up to this many rows get a cache line each.
const MOST_PADDED_ROWS: u64 = 1 << 16;
const LINE_BITS: u32 = 4;

#[derive(Default)]
pub(super) struct Doacross {
    /// Whether the next loop to begin is the one that `nest` describes.
    is_announced: Cell<bool>,
    /// Written only when a loop begins or ends, when no reference to it is in use.
    nest: UnsafeCell<Nest>,
    /// A row of another thread, and how far that was when last read. It saves most reads of a busy cache line.
    seen: Cell<(u64, u32)>,
}

/// One loop of a doacross nest.
#[derive(Clone, Copy, Debug)]
pub struct Dimension {
    /// Its variable's first value.
    pub start: i64,
    /// Its step.
    pub step: i64,
    /// Its number of iterations.
    pub trips: u64,
}

impl Dimension {
    #[inline(always)]
    fn iteration(&self, value: i64) -> Option<u64> {
        let distance = value.wrapping_sub(self.start);
        let iteration = if self.step == 1 { distance } else { distance.checked_div(self.step)? };
        Some(iteration as u64).filter(|&iteration| iteration < self.trips)
    }
}

#[derive(Default)]
struct Nest {
    /// From the outermost loop in.
    dimensions: SmallVec<[Dimension; 4]>,
    /// How many of the loops are collapsed into the worksharing one.
    collapsed: usize,
    /// None in a team of one.
    progress: Option<Arc<Box<[AtomicU32]>>>,
    padding_bits: u32,
}

impl Nest {
    /// The row and the place in it, unless the iteration lies outside the loops.
    #[inline(always)]
    fn locate(&self, index: impl Fn(usize) -> i64) -> Option<(u64, u32)> {
        let (mut row, mut place) = (0, 0);
        for (depth, dimension) in self.dimensions.iter().enumerate() {
            let iteration = dimension.iteration(index(depth))?;
            if depth < self.collapsed {
                row = row * dimension.trips + iteration;
            } else {
                place = place * dimension.trips + iteration;
            }
        }
        Some((row, place as u32))
    }
}

impl Doacross {
    #[inline(always)]
    fn nest(&self) -> &Nest {
        // SAFETY: see the field.
        unsafe { &*self.nest.get() }
    }

    fn change_nest(&self, change: impl FnOnce(&mut Nest)) {
        // SAFETY: see the field.
        change(unsafe { &mut *self.nest.get() });
    }

    pub fn end(&self) {
        self.is_announced.set(false);
        self.change_nest(|nest| nest.progress = None);
    }
}

impl Thread {
    /// Says that the next loop is the start of a nest of these loops, from the outermost loop in.
    pub fn begin_doacross(&self, dimensions: impl IntoIterator<Item = Dimension>) {
        let workshare = &self.member().workshare;
        workshare
            .doacross
            .change_nest(|nest| *nest = Nest { dimensions: dimensions.into_iter().collect(), ..Nest::default() });
        workshare.doacross.is_announced.set(true);
        workshare.holds_memory.set(true);
    }

    /// A loop with `trips` iterations begins. Returns whether it is a doacross loop.
    #[inline(always)]
    pub(super) fn size_doacross(&self, trips: u64) -> bool {
        let is_announced = self.member().workshare.doacross.is_announced.get();
        if is_announced {
            self.share_progress(trips);
        }
        is_announced
    }

    #[inline(never)]
    fn share_progress(&self, trips: u64) {
        let doacross = &self.member().workshare.doacross;
        doacross.is_announced.set(false);
        doacross.seen.set((0, 0));
        if self.team().size() == 1 || trips == 0 {
            return;
        }
        let loops = &doacross.nest().dimensions;
        let product = |loops: &[Dimension]| loops.iter().fold(1u64, |product, each| product.saturating_mul(each.trips));
        let collapsed = (1..loops.len()).find(|&n| product(&loops[..n]) >= trips).unwrap_or(loops.len());
        let (rows, row_len) = (product(&loops[..collapsed]), product(&loops[collapsed..]));
        if row_len >= u32::MAX.into() || rows > isize::MAX as u64 / 4 {
            message::fatal(format_args!(
                "a doacross loop has {rows} x {row_len} iterations; the limit is 2^61 x 2^32."
            ));
        }
        let padding_bits = if rows <= MOST_PADDED_ROWS && row_len > 1 { LINE_BITS } else { 0 };
        // SAFETY: zero bytes are a valid `AtomicU32`.
        let progress =
            self.shared_state(|| unsafe { Box::new_zeroed_slice((rows << padding_bits) as usize).assume_init() });
        doacross.change_nest(|nest| {
            (nest.collapsed, nest.progress, nest.padding_bits) = (collapsed, Some(progress), padding_bits)
        });
    }

    /// Waits for an earlier iteration, given each loop variable's value. One outside the loops needs no waiting.
    #[inline(always)]
    pub fn doacross_wait(&'static self, index: impl Fn(usize) -> i64 + Copy) {
        let doacross = &self.member().workshare.doacross;
        let nest = doacross.nest();
        let Some(progress) = &nest.progress else { return self.report_doacross(DependenceKind::Sink, index) };
        let Some((row, place)) = nest.locate(index) else { return };
        let cell = &progress[(row << nest.padding_bits) as usize];
        if !matches!(doacross.seen.get(), (seen_row, done) if seen_row == row && done > place) {
            let mut done = cell.load(Acquire);
            if done <= place {
                self.wait_for_row(cell, row, place);
                done = cell.load(Acquire);
            }
            if done > place + 1 {
                doacross.seen.set((row, done));
            }
        }
        self.report_doacross(DependenceKind::Sink, index);
    }

    #[inline(never)]
    fn wait_for_row(&'static self, cell: &AtomicU32, row: u64, place: u32) {
        let wait = Wait::for_signal(ThreadState::WaitOrdered, std::ptr::from_ref(cell).addr(), row);
        self.wait(wait, || cell.load(Acquire) > place || self.team().is_cancelled());
    }

    /// Says that the current iteration, given by each loop variable's value, has done what others wait for.
    #[inline(always)]
    pub fn doacross_post(&self, index: impl Fn(usize) -> i64 + Copy) {
        let nest = self.member().workshare.doacross.nest();
        self.report_doacross(DependenceKind::Source, index);
        let Some(progress) = &nest.progress else { return };
        if let Some((row, place)) = nest.locate(index) {
            progress[(row << nest.padding_bits) as usize].store(place + 1, Release);
            self.team().signal(row);
        }
    }

    #[inline(always)]
    fn report_doacross(&self, kind: DependenceKind, index: impl Fn(usize) -> i64) {
        if tool::wants(Events::DEPENDENCES)
            && let Some(vector) = self.doacross_vector(kind, index)
        {
            emit!(Dependences(&self.task().data, &vector));
        }
    }

    /// None if the iteration lies outside the loops.
    #[inline(never)]
    fn doacross_vector(&self, kind: DependenceKind, index: impl Fn(usize) -> i64) -> Option<SmallVec<[Dependence; 4]>> {
        let dimensions = self.member().workshare.doacross.nest().dimensions.iter().enumerate();
        dimensions.map(|(depth, each)| Some(Dependence { variable: each.iteration(index(depth))?, kind })).collect()
    }

    /// This member has left the nest.
    #[inline]
    pub fn end_doacross(&self) {
        let workshare = &self.member().workshare;
        if workshare.holds_memory.get() {
            workshare.doacross.end();
        }
    }
}
