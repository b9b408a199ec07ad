//! One thread's stretch of a balanced loop.
//!
//! It halves the stretch again and again, queues each back half as `join` would, and runs the piece that is left. Then it
//! takes back the newest half, and does the same. Thieves take the oldest, so what it runs itself has no gap. In an open
//! team it first offers equal shares to the guests that wait at their seats.

use std::cell::{Cell, UnsafeCell};
use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr::NonNull;

use super::LoopContext;
use crate::api::nesting::check_region;
use crate::raw::{Half, LocalMember, SitedHalf, TaskRef, Thread};

/// With this many halves queued, a thread keeps a four-billionth of its stretch to itself.
const DEPTH: usize = 32;
/// A piece shrinks to at most this fraction of its usual size, while other threads are short of work.
const FINEST: usize = 8;

/// Consecutive units of a loop.
#[derive(Clone)]
pub struct Stretch {
    pub units: Range<usize>,
    /// The members of an open team that are meant to share them, if any. There are no more than there are units.
    pub seats: Range<u32>,
}

/// Whatever a thief needs beside the units. Its type is known only to `run`.
#[derive(Clone, Copy)]
pub struct Delegate {
    pub run: unsafe fn(NonNull<Half>, &'static Thread),
    pub work: *const (),
    pub outcomes: *const (),
}

/// A half that is queued or offered. It is one cache line.
#[repr(C, align(64))]
pub struct BackHalf {
    half: SitedHalf,
    pub work: *const (),
    pub outcomes: *const (),
    pub stretch: Stretch,
}

pub struct Splitter<'a> {
    context: &'a LoopContext<'a>,
    thread: &'static Thread,
    member: &'static LocalMember,
    delegate: Delegate,
    parent: TaskRef,
    /// What it has neither run nor queued.
    units: Cell<(usize, usize)>,
    seats: Cell<(u32, u32)>,
    piece: Cell<usize>,
    outer_piece: usize,
    may_split: bool,
    /// How many halves it has not taken back.
    depth: Cell<usize>,
    /// Whether another thread has taken one. Those below it are then left to others too.
    is_robbed: Cell<bool>,
    slots: [Cell<MaybeUninit<usize>>; DEPTH],
    halves: [UnsafeCell<MaybeUninit<BackHalf>>; DEPTH],
}

impl<'a> Splitter<'a> {
    /// Its halves are children of `parent`.
    ///
    /// # Safety
    /// `delegate` can run any part of the stretch on another thread. The splitter does not move once it has given a piece,
    /// and it and `parent` stay until the halves that [`Self::stop`] counts have been run.
    #[inline(always)]
    pub unsafe fn new(
        context: &'a LoopContext<'a>,
        thread: &'static Thread,
        Stretch { units, seats }: Stretch,
        is_stolen: bool,
        parent: TaskRef,
        delegate: Delegate,
    ) -> Self {
        let member = thread.member();
        let grid = &context.grid;
        // A thread that has had to steal shows that the loop is not brief, whatever it was last time.
        let (piece, outer_piece) = if is_stolen {
            (grid.piece.min(units.len().div_ceil(FINEST)).max(1), 1)
        } else {
            (grid.piece, grid.outer_piece)
        };
        Self {
            context,
            thread,
            member,
            delegate,
            parent,
            units: Cell::new((units.start, units.end)),
            seats: Cell::new(if seats.start == member.num { (seats.start, seats.end) } else { (0, 0) }),
            piece: Cell::new(piece),
            outer_piece,
            // Under a lock, waiting for a half would run tasks that might want it.
            may_split: member.team.size() > 1 && !member.holds_lock() && !thread.is_in_final(),
            depth: Cell::new(0),
            is_robbed: Cell::new(false),
            slots: [const { Cell::new(MaybeUninit::uninit()) }; DEPTH],
            halves: [const { UnsafeCell::new(MaybeUninit::uninit()) }; DEPTH],
        }
    }

    #[inline(always)]
    pub fn context(&self) -> &'a LoopContext<'a> {
        self.context
    }

    /// The units of the next piece.
    #[inline(never)]
    pub fn next(&self) -> Option<Range<usize>> {
        check_region(self.thread, self.member);
        let (start, end) = self.units.get();
        let is_first = start < end;
        let Range { start, mut end } = if is_first { start..end } else { self.take_back_next()? };
        if self.seats.get().1 > self.seats.get().0 + 1 {
            end = self.offer_shares(start..end);
        }
        let piece = |depth| if is_first || depth == 0 { self.outer_piece } else { self.piece.get() };
        while self.may_split && self.depth.get() < DEPTH && end - start > piece(self.depth.get()) {
            let middle = self.aligned(start + (end - start) / 2, end - start);
            self.push(self.stack(middle..end, 0..0));
            end = middle;
        }
        let stop = start + self.piece.get().max(self.outer_piece).min(end - start);
        self.units.set((stop, end));
        Some(start..stop)
    }

    /// Long pieces of items start at multiples of 64, so that few of their vectors and cache lines are partial.
    #[inline(always)]
    fn aligned(&self, unit: usize, len: usize) -> usize {
        if len >= 256 && self.context.grid.piece > 1 { unit & !63 } else { unit }
    }

    /// Returns the end of this thread's own share.
    #[inline(never)]
    fn offer_shares(&self, Range { start, mut end }: Range<usize>) -> usize {
        let (first, mut last) = self.seats.take();
        while last - first > 1 {
            let (len, seats) = (end - start, (last - first) as usize);
            let kept = seats.next_power_of_two() / 2;
            let middle = self.aligned(start + len / seats * kept + len % seats * kept / seats, len / seats / 8);
            let (seat, depth) = (first + kept as u32, self.depth.get());
            let half = self.stack(middle..end, seat..last);
            // SAFETY: the promise made to `new`.
            if unsafe { Half::offer(half, self.member.team, seat) } {
                self.slots[depth].set(MaybeUninit::new(OFFERED));
            } else {
                self.push(half);
            }
            (end, last) = (middle, seat);
        }
        end
    }

    /// Makes a new top half, which nobody else knows of yet.
    #[inline(always)]
    fn stack(&self, units: Range<usize>, seats: Range<u32>) -> NonNull<Half> {
        let Delegate { run, work, outcomes } = self.delegate;
        let half = Half { run, parent: NonNull::from(&self.parent) };
        let half = SitedHalf { half, site: NonNull::from(&self.context.site) };
        let place = &self.halves[self.depth.replace(self.depth.get() + 1)];
        // SAFETY: the half that was there has been taken back.
        unsafe { (*place.get()).write(BackHalf { half, work, outcomes, stretch: Stretch { units, seats } }) };
        NonNull::from(place).cast()
    }

    /// Queues the top half.
    #[inline(always)]
    fn push(&self, half: NonNull<Half>) {
        // SAFETY: the promise made to `new`.
        self.slots[self.depth.get() - 1].set(MaybeUninit::new(unsafe { Half::push(half, self.member) }));
    }

    #[inline(always)]
    fn half_at(&self, depth: usize) -> (NonNull<Half>, &Stretch, usize) {
        assert!(depth < self.depth.get());
        let place = &self.halves[depth];
        // SAFETY: those below the depth have been written, and other threads only read them.
        unsafe {
            (
                NonNull::from(place).cast(),
                &(*place.get()).assume_init_ref().stretch,
                self.slots[depth].get().assume_init(),
            )
        }
    }

    #[inline(always)]
    fn take_back_next(&self) -> Option<Range<usize>> {
        let depth = self.depth.get().checked_sub(1).filter(|_| !self.context.has_failed())?;
        let (half, stretch, slot) = self.half_at(depth);
        if !Half::recall_fast(half, self.member, slot) && !self.take_back_slowly(depth) {
            return None;
        }
        self.depth.set(depth);
        Some(stretch.units.clone())
    }

    #[inline(never)]
    fn take_back_slowly(&self, depth: usize) -> bool {
        if self.is_robbed.get() {
            return false;
        }
        if self.recall(depth) {
            // Some thread has been looking for work.
            self.piece.set((self.piece.get() / 2).max(self.context.grid.piece / FINEST).clamp(1, self.piece.get()));
            return true;
        }
        self.is_robbed.set(true);
        // Nobody but its guest would find an offer.
        for older in (0..depth).filter(|&older| self.half_at(older).2 == OFFERED && self.recall(older)) {
            // SAFETY: the promise made to `new`.
            unsafe { Half::push(self.half_at(older).0, self.member) };
        }
        false
    }

    fn recall(&self, depth: usize) -> bool {
        match self.half_at(depth) {
            (half, stretch, OFFERED) => Half::take_back(half, self.member.team, stretch.seats.start),
            (half, ..) => Half::recall(half, self.member),
        }
    }

    /// Gives no more pieces. If any are left, they are skipped. Returns how many halves will be run as tasks.
    #[inline]
    pub fn stop(&self) -> usize {
        check_region(self.thread, self.member);
        self.units.take();
        match self.is_robbed.replace(true) {
            true => self.depth.get(),
            false => (0..self.depth.get()).rev().filter(|&depth| !self.recall(depth)).count(),
        }
    }
}

/// In place of the slot of a half that is at a seat.
const OFFERED: usize = usize::MAX - 1;
