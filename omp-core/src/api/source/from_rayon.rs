//! rayon's indexed iterators, run on our threads through their producers.
//!
//! A producer exists only within `with_producer`, and its type cannot be named. So the view is a trait object, which
//! hands over items a buffer at a time: the loops on both sides of that call are compiled for their own types.

use std::collections::BTreeMap;
use std::ops::{ControlFlow, Range};
use std::ptr::NonNull;

use rayon::iter::plumbing::{Producer, ProducerCallback};
use rayon::iter::{IndexedParallelIterator, IntoParallelIterator};

use super::{IndexKind, Item, Lend, Open, Opener, Task};
use crate::mutex::Mutex;

/// A buffer stays in the first-level cache, and holds few items that a loop which stops has made in vain.
const BUFFER_BYTES: usize = 4096;
const BUFFER_ITEMS: usize = 256;

/// The source that [`from_rayon`] makes.
#[derive(Clone, Debug)]
pub struct FromRayon<I>(I);

/// The items of one of rayon's indexed iterators, for a combined loop or a `taskloop`. It needs the feature `rayon-iter`.
///
/// The loop's threads run the iterator's adaptors, up to 256 items ahead of the body. The one exception is `skip`, which
/// runs the skipped items on rayon's pool. The source can be [`indexed`](super::indexed), but not scanned, and it is
/// zipped with rayon's `zip`. Hints such as `with_min_len` have no effect.
///
/// ```
/// # use omp_core::*;
/// use rayon::prelude::*;
///
/// let (x, y) = ([1, 2, 3], [4, 5, 6]);
/// assert_eq!(team().map(from_rayon(x.par_iter().rev().zip(&y)), |_, (x, y)| x * y), [12, 10, 6]);
/// ```
pub fn from_rayon<I: IntoParallelIterator<Iter: IndexedParallelIterator>>(items: I) -> FromRayon<I::Iter> {
    FromRayon(items.into_par_iter())
}

pub trait Produce<T>: Sync {
    /// Gives `consume` the items of `indices` in order, until it breaks. It leaves the buffer empty.
    fn produce(&self, indices: Range<usize>, consume: &mut dyn FnMut(&mut Vec<T>) -> ControlFlow<()>);
}

/// The producers of the ranges that no piece has taken, each under its end and with its start.
struct Producers<P>(Mutex<BTreeMap<usize, (usize, P)>>);

impl<P: Producer> Producers<P> {
    /// Finds nothing only after `split_at` has panicked, which fails the loop.
    fn take(&self, indices: &Range<usize>) -> Option<P> {
        let mut ranges = self.0.lock();
        let (&end, _) = ranges.range(indices.end..).next().filter(|(_, (start, _))| *start <= indices.start)?;
        let (start, mut producer) = ranges.remove(&end)?;
        if start < indices.start {
            let before;
            (before, producer) = producer.split_at(indices.start - start);
            ranges.insert(indices.start, (start, before));
        }
        if indices.end < end {
            let after;
            (producer, after) = producer.split_at(indices.len());
            ranges.insert(end, (indices.end, after));
        }
        Some(producer)
    }
}

impl<P: Producer> Produce<P::Item> for Producers<P> {
    fn produce(&self, indices: Range<usize>, consume: &mut dyn FnMut(&mut Vec<P::Item>) -> ControlFlow<()>) {
        let size = (BUFFER_BYTES / size_of::<P::Item>().max(1)).clamp(1, BUFFER_ITEMS);
        let (mut rest, mut left) = (self.take(&indices), indices.len());
        let mut buffer = Vec::with_capacity(size.min(left));
        while let Some(mut producer) = rest.take() {
            let len = size.min(left);
            left -= len;
            if left > 0 {
                let (front, back) = producer.split_at(len);
                (producer, rest) = (front, Some(back));
            }
            buffer.extend(producer.into_iter());
            // `Producer` is a safe trait, and `map` writes one result for each item.
            assert_eq!(buffer.len(), len, "a parallel iterator has given another number of items than its length");
            if consume(&mut buffer).is_break() {
                return;
            }
        }
    }
}

struct WithProducer<F> {
    len: usize,
    run: F,
}

impl<T, R, F: FnOnce(NonNull<dyn Produce<T>>, usize) -> R> ProducerCallback<T> for WithProducer<F> {
    type Output = R;

    fn callback<P: Producer<Item = T>>(self, producer: P) -> R {
        let producers = Producers(Mutex::new(BTreeMap::from([(self.len, (0, producer))])));
        let view = NonNull::<dyn Produce<T> + '_>::from_ref(&producers);
        // SAFETY: only the lifetime changes, and the view of `open_for` is not used once `run` has returned.
        (self.run)(
            unsafe { std::mem::transmute::<NonNull<dyn Produce<T> + '_>, NonNull<dyn Produce<T>>>(view) },
            self.len,
        )
    }
}

impl<I: IndexedParallelIterator> Lend<'_> for FromRayon<I> {
    type Item = I::Item;
}

// SAFETY: producers and their items are `Send`, and each producer goes to one piece.
unsafe impl<I: IndexedParallelIterator> Open for FromRayon<I> {
    type View = NonNull<dyn Produce<I::Item>>;
    type Batch = ();

    const INDEX_KIND: IndexKind = IndexKind::ByRange;
    const MOVES_ITEMS: bool = true;

    fn open(self, _: &mut Opener) -> (Self::View, usize) {
        const { assert!(!Self::MOVES_ITEMS, "`from_rayon` must be the whole source of a loop such as `team().for_each`") };
        unreachable!("the build has failed")
    }

    fn open_for<R>(self, _: &mut Opener, run: impl FnOnce(Self::View, usize) -> R) -> R {
        let len = self.0.len();
        self.0.with_producer(WithProducer { len, run })
    }

    #[inline(always)]
    unsafe fn try_fold<A, B>(
        view: Self::View,
        (indices, ()): (Range<usize>, ()),
        cx: &Task,
        so_far: A,
        mut step: impl for<'x> FnMut(A, &'x Task, Item<'x, Self>) -> ControlFlow<B, A>,
    ) -> ControlFlow<B, A> {
        if indices.is_empty() {
            return ControlFlow::Continue(so_far);
        }
        let mut flow = Some(ControlFlow::Continue(so_far));
        // SAFETY: the indices exist, so the view is open.
        unsafe { view.as_ref() }.produce(indices, &mut |buffer| {
            let Some(ControlFlow::Continue(so_far)) = flow.take() else { unreachable!("a break ends the piece") };
            match flow.insert(buffer.drain(..).try_fold(so_far, |so_far, item| step(so_far, cx, item))) {
                ControlFlow::Continue(_) => ControlFlow::Continue(()),
                ControlFlow::Break(_) => ControlFlow::Break(()),
            }
        });
        flow.expect("each buffer leaves its outcome")
    }
}
