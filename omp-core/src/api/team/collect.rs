//! Loops that give a `Vec` in the order of their items, and loops that search.

use std::convert::Infallible;
use std::ops::ControlFlow;

use smallvec::SmallVec;

use super::TeamBuilder;
use super::builder::start;
use super::concatenate::concatenate;
use super::one_loop::LoopWork;
use super::region::Region;
use super::spare::SpareCapacity;
use crate::api::loops::{self, Parts, Pieces, Style};
use crate::api::source::{Items, Piece, Strides};
use crate::api::{Item, Lend, Source, Task};
use crate::mutex::Mutex;
use crate::raw::Thread;
use crate::site::Site;

/// Which items may be skipped once one has ended the loop.
#[derive(Clone, Copy, PartialEq)]
enum Skips {
    Later,
    All,
}

impl TeamBuilder {
    /// Returns what `body` makes of each item, in the items' order.
    ///
    /// ```
    /// # use omp_core::*;
    /// assert_eq!(team().map(1..4, |_, i| i.to_string()), ["1", "2", "3"]);
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn map<S: Source + Send, R: Send>(
        self,
        source: S,
        body: impl for<'x> Fn(&'x Task, Item<'x, S>) -> R + Sync,
    ) -> Vec<R> {
        let Ok(all) = self.try_map(source, move |cx, item| Ok::<_, Infallible>(body(cx, item)));
        all
    }

    /// Returns the values that `body` gives for some items, in the items' order.
    ///
    /// ```
    /// # use omp_core::*;
    /// assert_eq!(team().filter_map(&["1", "two", "3"], |_, text| text.parse::<u8>().ok()), [1, 3]);
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn filter_map<S: Source + Send, R: Send>(
        self,
        source: S,
        body: impl for<'x> Fn(&'x Task, Item<'x, S>) -> Option<R> + Sync,
    ) -> Vec<R> {
        self.flat_map(source, body)
    }

    /// Returns all the values that `body` gives for each item, in the items' order.
    ///
    /// ```
    /// # use omp_core::*;
    /// assert_eq!(team().flat_map(0..4, |_, i| 0..i), [0, 0, 1, 0, 1, 2]);
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn flat_map<S: Source + Send, I: IntoIterator<Item: Send>>(
        self,
        source: S,
        body: impl for<'x> Fn(&'x Task, Item<'x, S>) -> I + Sync,
    ) -> Vec<I::Item> {
        let Ok(all) = self.try_flat_map(source, move |cx, item| Ok::<_, Infallible>(body(cx, item)));
        all
    }

    /// Like [`Self::map`], or returns the error of the earliest item that fails. Later items may then be skipped.
    ///
    /// ```
    /// # use omp_core::*;
    /// assert_eq!(team().try_map(&["1", "2"], |_, text| text.parse::<u8>()), Ok(vec![1, 2]));
    /// assert_eq!(team().try_map(&[1, -2, -3], |_, &x| u8::try_from(x).map_err(|_| x)), Err(-2));
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn try_map<S: Source + Send, R: Send, E: Send>(
        self,
        source: S,
        body: impl for<'x> Fn(&'x Task, Item<'x, S>) -> Result<R, E> + Sync,
    ) -> Result<Vec<R>, E> {
        if !S::HAS_ONE_ITEM_EACH {
            return self.try_flat_map(source, move |cx, item| body(cx, item).map(std::iter::once));
        }
        let caller = start();
        let fill = |items: Items<S>| {
            let spare = SpareCapacity::new(items.len());
            // SAFETY: each run starts where its first piece does, and gets a value for each of its items, which no other has.
            let begin = |index| unsafe { spare.fill_from(index) };
            let runs = self.run_in_order(items, caller, Skips::Later, begin, move |cx, run, piece| {
                let mut local = run.take();
                let flow =
                    piece.try_fold(cx, (), |(), cx, item| into_flow(body(cx, item).map(|value| local.push(value))));
                *run = local;
                flow
            })?;
            let filled = runs.into_iter().map(|run| run.keep()).sum();
            Ok(spare.into_vec(filled))
        };
        // SAFETY: the loop drops its items.
        unsafe { Items::open_for(source, fill) }
    }

    /// Like [`Self::filter_map`], or returns the error of the earliest item that fails.
    ///
    /// ```
    /// # use omp_core::*;
    /// let even = |text: &str| text.parse::<u8>().map(|n| (n % 2 == 0).then_some(n));
    /// assert_eq!(team().try_filter_map(["1", "2", "4"], |_, text| even(text)), Ok(vec![2, 4]));
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn try_filter_map<S: Source + Send, R: Send, E: Send>(
        self,
        source: S,
        body: impl for<'x> Fn(&'x Task, Item<'x, S>) -> Result<Option<R>, E> + Sync,
    ) -> Result<Vec<R>, E> {
        self.try_flat_map(source, body)
    }

    /// Like [`Self::flat_map`], or returns the error of the earliest item that fails.
    ///
    /// ```
    /// # use omp_core::*;
    /// assert_eq!(team().try_flat_map(["1", "2"], |_, text| text.parse().map(|n: u8| 0..n)), Ok(vec![0, 0, 1]));
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn try_flat_map<S: Source + Send, I: IntoIterator<Item: Send>, E: Send>(
        self,
        source: S,
        body: impl for<'x> Fn(&'x Task, Item<'x, S>) -> Result<I, E> + Sync,
    ) -> Result<Vec<I::Item>, E> {
        let extend = move |cx: &Task, run: &mut Vec<I::Item>, piece: Piece<S>| {
            piece.try_fold(cx, (), |(), cx, item| into_flow(body(cx, item).map(|values| run.extend(values))))
        };
        let caller = start();
        let run = |items| self.run_in_order(items, caller, Skips::Later, |_| Vec::new(), extend);
        // SAFETY: the loop drops its items.
        let mut runs = unsafe { Items::open_for(source, run) }?;
        Ok(concatenate(self, &mut runs))
    }

    /// Returns the earliest item for which `is_wanted` holds. Later items may be skipped.
    ///
    /// ```
    /// # use omp_core::*;
    /// assert_eq!(team().find_first(indexed(&[5, 8, 6]), |_, &(_, x)| x % 2 == 0), Some((1, &8)));
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn find_first<S, T: Send>(self, source: S, is_wanted: impl Fn(&Task, &T) -> bool + Sync) -> Option<T>
    where
        S: Source + Send + for<'x> Lend<'x, Item = T>,
    {
        self.find(source, Skips::Later, is_wanted)
    }

    /// Returns some item for which `is_wanted` holds. Unlike [`Self::find_first`], it stops as soon as it has one.
    ///
    /// ```
    /// # use omp_core::*;
    /// assert!(matches!(team().find_any(&[5, 8, 6], |_, &x| x % 2 == 0), Some(8 | 6)));
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn find_any<S, T: Send>(self, source: S, is_wanted: impl Fn(&Task, &T) -> bool + Sync) -> Option<T>
    where
        S: Source + Send + for<'x> Lend<'x, Item = T>,
    {
        self.find(source, Skips::All, is_wanted)
    }

    #[inline(always)]
    #[track_caller]
    fn find<S, T: Send>(self, source: S, skips: Skips, is_wanted: impl Fn(&Task, &T) -> bool + Sync) -> Option<T>
    where
        S: Source + Send + for<'x> Lend<'x, Item = T>,
    {
        let search = move |cx: &Task, (): &mut (), piece: Piece<S>| {
            piece.try_fold(cx, (), |(), cx, item| {
                if is_wanted(cx, &item) { ControlFlow::Break(item) } else { ControlFlow::Continue(()) }
            })
        };
        let caller = start();
        // SAFETY: the loop drops its items.
        unsafe { Items::open_for(source, |items| self.run_in_order(items, caller, skips, drop, search).err()) }
    }

    /// Gives `step` each piece, with the state of its run of consecutive pieces, which `begin` makes from the first
    /// index. Returns all runs in order, or the earliest break.
    #[inline(always)]
    #[track_caller]
    fn run_in_order<S: Source + Send, A: Send, B: Send>(
        self,
        items: Items<S>,
        caller: (&'static Thread, Site),
        skips: Skips,
        begin: impl Fn(usize) -> A + Sync,
        step: impl Fn(&Task, &mut A, Piece<S>) -> ControlFlow<B> + Sync,
    ) -> Result<SmallVec<[A; 4]>, B> {
        let (all, earliest) = (Mutex::new(Parts::new()), Mutex::new(None));
        let (shared_all, shared_earliest) = (&all, &earliest);
        let run = move |cx: &Task, region: &Region, pieces: Pieces<S>| {
            // An `Option` of `Infallible` has no size.
            let can_break = size_of::<Option<B>>() > 0;
            let (stop, phase) = (&region.loop_stop, cx.epoch.phase);
            let (mut runs, mut end) = (Parts::new(), None);
            for piece in Strides::new(pieces, can_break) {
                let (start, rank) = (piece.start(), if skips == Skips::All { usize::MAX } else { piece.start() });
                if can_break && stop.skips(phase, rank) {
                    break;
                }
                // Runs with no state would only fill memory.
                if end.replace(piece.end()) != Some(start) && (size_of::<A>() > 0 || runs.is_empty()) {
                    runs.push((start, begin(start)));
                }
                let (_, run) = runs.last_mut().expect("a run has begun");
                if let ControlFlow::Break(value) = step(cx, run, piece) {
                    stop.fail(phase, start);
                    let mut earliest = shared_earliest.lock();
                    *earliest = loops::earlier(earliest.take(), Some((start, value)));
                    break;
                }
            }
            runs
        };
        // Runs with no state need not be brought together.
        let end = move |_: &Task, _: &Region, runs, _| {
            if size_of::<A>() > 0 {
                shared_all.lock().extend::<Parts<A>>(runs);
            }
        };
        LoopWork { style: Style::Plain, run, merge: loops::append, end }.run_on(items, self.clauses, caller);
        earliest.into_inner().map_or_else(|| Ok(loops::in_order(all.into_inner()).collect()), |(_, value)| Err(value))
    }
}

#[inline(always)]
fn into_flow<E>(outcome: Result<(), E>) -> ControlFlow<E> {
    outcome.map_or_else(ControlFlow::Break, ControlFlow::Continue)
}
