//! Loops with dependences between iterations.
//!
//! A row is one iteration of the worksharing loop, with all the loops nested in it. One thread runs it in order, so one
//! number says how far it has come. That thread stores the number (Release), and others load it (Acquire).

use std::cell::{Cell, UnsafeCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::*};

use omp_ompt::{Dependence, DependenceKind, Events, ThreadState};
use smallvec::SmallVec;

use crate::sys::clock::{self, Ticks, nanos};
use crate::thread::Thread;
use crate::thread::wait::Wait;
use crate::{message, mode, tool};

/// Up to this many rows get a cache line each.
const MOST_PADDED_ROWS: u64 = 1 << 16;
const LINE_BITS: u32 = 4;
/// A thread that follows another closely takes every cache line from it as it is written. So if iterations are quicker
/// than this, it drops back, by one pause at a time.
const QUICK_ITERATION: Ticks = nanos(100);
const PAUSE: Ticks = nanos(250);
const LONGEST_LEAD: u64 = 512;

#[derive(Default)]
pub(super) struct Doacross {
    /// Whether the next loop to begin is the one that `nest` describes.
    pub is_announced: Cell<bool>,
    /// Written only when a loop begins or ends, when no reference to it is in use.
    nest: UnsafeCell<Nest>,
    /// A few rows, and how far each is known to have come. That saves most reads of a busy cache line.
    known: [Cell<(u64, u32)>; 4],
    /// When it last read another thread's row, and how far ahead that was.
    last_read: Cell<(Ticks, u32)>,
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
    row_len: u32,
    /// How far one row should be ahead of the next. All threads still fit in a row, twice over.
    lead: u32,
    /// The lengths of the two loops, if the nest is two that count from zero and only the first is shared out.
    plane: Option<[u64; 2]>,
}

impl Nest {
    /// The row and the place in it, unless the iteration lies outside the loops.
    #[inline(always)]
    fn locate(&self, index: impl Fn(usize) -> i64) -> Option<(u64, u32)> {
        if let Some([rows, row_len]) = self.plane {
            let (row, place) = (index(0) as u64, index(1) as u64);
            return (row < rows && place < row_len).then_some((row, place as u32));
        }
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

    #[inline(always)]
    fn knows_done(&self, row: u64, place: u32) -> bool {
        let (known_row, done) = self.known[row as usize % self.known.len()].get();
        known_row == row && done > place
    }

    #[inline(always)]
    fn note(&self, row: u64, done: u32) {
        self.known[row as usize % self.known.len()].set((row, done));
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
        doacross.known.iter().for_each(|known| known.set((0, 0)));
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
        let is_plane = (loops.len(), collapsed) == (2, 1) && loops.iter().all(|each| (each.start, each.step) == (0, 1));
        let lead = (row_len / u64::from(2 * self.team().size())).min(LONGEST_LEAD) as u32;
        doacross.change_nest(|nest| {
            (nest.collapsed, nest.progress, nest.padding_bits) = (collapsed, Some(progress), padding_bits);
            (nest.row_len, nest.lead, nest.plane) = (row_len as u32, lead, is_plane.then_some([rows, row_len]));
        });
    }

    /// Whether [`Self::doacross_wait`] would have nothing to do.
    #[inline(always)]
    pub fn can_skip_doacross_wait(&self, index: impl Fn(usize) -> i64) -> bool {
        let doacross = &self.member().workshare.doacross;
        !mode::is_traced() && doacross.nest().locate(index).is_none_or(|(row, place)| doacross.knows_done(row, place))
    }

    /// Waits for an earlier iteration, given each loop variable's value. One outside the loops needs no waiting.
    #[inline(always)]
    pub fn doacross_wait(&'static self, index: impl Fn(usize) -> i64 + Copy) {
        let doacross = &self.member().workshare.doacross;
        let nest = doacross.nest();
        if let Some(progress) = &nest.progress
            && let Some((row, place)) = nest.locate(index).filter(|&(row, place)| !doacross.knows_done(row, place))
        {
            self.wait_for_row(&progress[(row << nest.padding_bits) as usize], row, place);
        }
        self.report_doacross(DependenceKind::Sink, index);
    }

    #[inline(never)]
    fn wait_for_row(&'static self, cell: &AtomicU32, row: u64, place: u32) {
        let doacross = &self.member().workshare.doacross;
        let (Nest { row_len, lead, .. }, (then, iterations)) = (doacross.nest(), doacross.last_read.get());
        let can_drop_back = *lead > 1 && !self.habits.is_crowded();
        let is_quick = can_drop_back && clock::between(then, clock::now()) < QUICK_ITERATION * u64::from(iterations);
        let wait = Wait::for_signal(ThreadState::WaitOrdered, std::ptr::from_ref(cell).addr(), row);
        self.wait(wait, || cell.load(Acquire) > place || self.team().is_cancelled());
        let mut done = cell.load(Acquire);
        if is_quick && done < place.saturating_add(*lead).min(*row_len) {
            let start = clock::now();
            while clock::between(start, clock::now()) < PAUSE {
                std::hint::spin_loop();
            }
            done = cell.load(Acquire);
        }
        doacross.note(row, done);
        if can_drop_back {
            doacross.last_read.set((clock::now(), done.saturating_sub(place)));
        }
    }

    /// Says that the current iteration, given by each loop variable's value, has done what others wait for.
    #[inline(always)]
    pub fn doacross_post(&self, index: impl Fn(usize) -> i64 + Copy) {
        self.report_doacross(DependenceKind::Source, index);
        self.post_progress(index);
    }

    /// Does the same if no tool is attached.
    #[inline(always)]
    pub fn doacross_post_quickly(&self, index: impl Fn(usize) -> i64) -> Option<()> {
        (!mode::is_traced()).then(|| self.post_progress(index))
    }

    #[inline(always)]
    fn post_progress(&self, index: impl Fn(usize) -> i64) {
        let doacross = &self.member().workshare.doacross;
        let nest = doacross.nest();
        if let Some(progress) = &nest.progress
            && let Some((row, place)) = nest.locate(index)
        {
            doacross.note(row, place + 1);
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
