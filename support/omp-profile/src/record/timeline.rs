//! A thread's history, in bounded space.
//!
//! Samples of the running totals cover the whole run, and only grow coarser. Spans give the detail. When they fill
//! their list, it is thinned to the long ones, and to all those that start in regularly spaced windows of time. The
//! windows are the same on every thread, so that within one the whole team can still be seen.
#![forbid(unsafe_code)]

use std::io;
use std::ops::Range;

use super::mapped::{List, reserve};
use super::{Role, Spent};

pub(super) const MOST_SPANS: usize = 1 << 15;
const MOST_SAMPLES: usize = 1 << 10;
/// Scopes nested deeper than this have no span.
pub const DEPTHS: usize = 8;
/// A window lasts 2^18 ns, about a quarter of a millisecond.
const WINDOW_BITS: u32 = 18;
/// A span is long if it lasts 2^-6 of the time from one window to the next.
const LONG_BITS: u32 = WINDOW_BITS - 6;
/// Samples are at first 2^12 ns apart.
const SAMPLE_BITS: u32 = 12;

/// The length of a window, the time from one to the next, and the length from which a span is kept between them.
pub fn windows(thinnings: u32) -> [u64; 3] {
    [WINDOW_BITS, WINDOW_BITS + thinnings, LONG_BITS + thinnings].map(|bits| 1 << bits.min(62))
}

/// A scope that has closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Span {
    /// When it opened.
    pub start: u64,
    /// How long it was open.
    pub length: u64,
    /// The number of its row.
    pub row: u32,
    role: u8,
    /// How many scopes were around it.
    pub depth: u8,
}

impl Span {
    #[inline]
    pub(super) fn new(time: Range<u64>, row: u32, role: u8, depth: usize) -> Self {
        let (length, depth) = (time.end.saturating_sub(time.start), depth.min(DEPTHS) as u8);
        Self { start: time.start, length, row, role, depth }
    }

    /// What the thread did in it.
    pub fn role(&self) -> Role {
        Role::from_raw(self.role)
    }

    /// Whether it is kept after so many thinnings. Each keeps about half of what the last did.
    #[inline]
    pub fn survives(&self, thinnings: u32) -> bool {
        (self.start >> WINDOW_BITS).trailing_zeros() >= thinnings
            || (self.length >> LONG_BITS).unbounded_shr(thinnings) > 0
    }
}

/// A thread's totals at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Sample {
    /// The moment.
    pub time: u64,
    /// The totals.
    pub spent: Spent,
}

#[repr(C)]
struct Resolution {
    thinnings: u32,
    coarsenings: u32,
    next_sample: u64,
    /// The deepest nesting of any scope.
    deepest: u8,
}

/// A thread's spans and samples.
#[repr(C)]
pub struct Timeline {
    resolution: Resolution,
    samples: List<Sample, MOST_SAMPLES>,
    spans: List<Span, MOST_SPANS>,
}

impl Timeline {
    pub(super) fn reserve(&mut self) -> io::Result<()> {
        reserve(&self.resolution).and(self.samples.reserve()).and(self.spans.reserve())
    }

    /// In the order in which they closed.
    pub fn spans(&self) -> &[Span] {
        &self.spans
    }

    /// In the order of time.
    pub fn samples(&self) -> &[Sample] {
        &self.samples
    }

    /// How often the spans have been thinned.
    pub fn thinnings(&self) -> u32 {
        self.resolution.thinnings
    }

    /// Whether some scopes were nested too deeply to have spans.
    pub fn is_cut(&self) -> bool {
        usize::from(self.resolution.deepest) >= DEPTHS
    }

    #[inline]
    pub(super) fn add_span(&mut self, span: Span) {
        self.resolution.deepest = self.resolution.deepest.max(span.depth);
        if usize::from(span.depth) < DEPTHS && span.survives(self.thinnings()) && !self.spans.push(span) {
            self.thin(span);
        }
    }

    #[cold]
    fn thin(&mut self, newest: Span) {
        self.resolution.thinnings += 1;
        let thinnings = self.thinnings();
        self.spans.retain(|span, _| span.survives(thinnings));
        // In the end no span survives, so this stops even if the disk is full.
        self.add_span(newest);
    }

    #[inline]
    pub(super) fn offer_sample(&mut self, sample: Sample) {
        if sample.time >= self.resolution.next_sample {
            self.add_sample(sample.time, sample.spent.work, sample.spent.wait, sample.spent.lock_wait);
        }
    }

    /// Takes the parts, which stay in registers where it is not called.
    #[cold]
    #[inline(never)]
    fn add_sample(&mut self, time: u64, work: u64, wait: u64, lock_wait: u64) {
        let sample = Sample { time, spent: Spent { work, wait, lock_wait } };
        while !self.samples.push(sample) && self.samples.len() > 1 {
            self.resolution.coarsenings += 1;
            let bits = SAMPLE_BITS + self.resolution.coarsenings;
            let period = |sample: &Sample| sample.time.unbounded_shr(bits);
            self.samples.retain(|sample, kept| kept.map(period) != Some(period(sample)));
        }
        let bits = (SAMPLE_BITS + self.resolution.coarsenings).min(62);
        self.resolution.next_sample = ((sample.time >> bits) + 1) << bits;
    }
}
