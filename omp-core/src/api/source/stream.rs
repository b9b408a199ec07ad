//! An iterator that a loop's threads take turns to read.
//!
//! A thread reads a batch while it holds the iterator's lock. Any call of `next` may block until the items before it
//! have been run, so the batch must stay within reach of a thread that is free to run it:
//!
//! 1. A reader goes beyond one item only if another thread has joined. None leaves before the stream has ended.
//! 2. It puts each item in `staged`, and ends its batch if it finds a sleeper there.
//! 3. A thread that has waited long for the lock takes what is staged. Only if that is nothing does it count itself as
//!    a sleeper and block.
//!
//! The two locks order all data. The atomics are hints, and Relaxed.

use std::ops::{ControlFlow, Range};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, TryLockError};

use crossbeam_utils::CachePadded;
use smallvec::SmallVec;

use super::{IndexKind, Item, Lend, Open, Opener, Task};
use crate::raw::parts::BatchSize;
use crate::raw::parts::SpinLock;
use crate::raw::parts::clock;
use crate::raw::parts::clock::{Ticks, between, micros};

/// The indices of a stream: enough for each thread of a team to get one.
const TURNS: usize = 1024;

/// Long items that follow quick ones stay with one thread for at most this many.
const LARGEST_BATCH: u64 = 32;

/// How much longer a batch lasts than one of a range, since it moves the iterator between caches too. A guess.
const BATCH_TIME_FACTOR: Ticks = 4;

/// How long one reader may hold the lock before the others take it to be blocked: several batches.
const SPIN_TIME: Ticks = micros(40);

/// The source that [`stream`] makes.
#[derive(Clone, Debug)]
pub struct Stream<I>(I);

/// The items of any iterator, such as a channel's or a reader's, for a combined loop or a `taskloop`.
///
/// The threads take turns to call `next`: for one long item at a time, or for up to 32 quick ones. So the iterator may
/// be endless, or wait for the results of its earlier items. A loop that stops early drops the items that it has read
/// ahead, and returns once no thread is in `next`. While `next` blocks, the loop's threads wait too: give
/// [`num_threads`](crate::TeamBuilder::num_threads) so that an idle channel keeps none of the pool's.
///
/// Results keep the iterator's order. A floating-point reduction repeats bit for bit only if it is
/// [`reproducible`](crate::TeamBuilder::reproducible), which reads whole blocks before it runs them. A stream can be
/// [`indexed`](super::indexed), but not zipped, scanned or `ordered`.
///
/// ```
/// # use omp_core::*;
/// assert_eq!(team().map(stream("a bc def".split(' ')), |_, word| word.len()), [1, 2, 3]);
/// assert_eq!(team().find_first(stream(1u64..), |_, n| n * n > 1000), Some(32));
/// ```
///
/// In a [`Member`](crate::Member)'s loop each member would have an iterator of its own, so that does not compile:
///
/// ```compile_fail,E0080
/// # use omp_core::*;
/// parallel(|cx| cx.for_each(stream(0..9), |_, _| ()));
/// ```
pub fn stream<I: IntoIterator<IntoIter: Send, Item: Send>>(items: I) -> Stream<I::IntoIter> {
    Stream(items.into_iter())
}

/// One thread's measure of how long its items take.
#[derive(Default)]
pub struct Pace {
    has_joined: bool,
    sizes: BatchSize,
    last_size: usize,
    /// When it got the lock for its last batch.
    started: Ticks,
    /// Its time on all batches. Waits are left out, or contention would shrink the batches and so feed itself.
    busy: Ticks,
}

impl Pace {
    #[inline]
    fn next_size(&mut self) -> usize {
        if self.last_size > 0 {
            self.busy += between(self.started, clock::now());
        }
        self.sizes.next(self.last_size as u64, self.busy / BATCH_TIME_FACTOR).min(LARGEST_BATCH) as usize
    }
}

/// Items, and their positions.
type Pulled<T> = (Range<usize>, SmallVec<[T; 1]>);

pub struct SharedIterator<I: Iterator> {
    /// Boxed, so that waiting threads do not read the cache line that the reader writes. A panic in `next` poisons it.
    reader: Mutex<Box<CachePadded<Reader<I>>>>,
    /// It changes after each release of that lock.
    releases: AtomicUsize,
    threads: AtomicUsize,
    has_ended: AtomicBool,
    staged: CachePadded<SpinLock<Staged<I::Item>>>,
}

struct Reader<I> {
    iterator: std::iter::Fuse<I>,
    position: usize,
}

type ReaderGuard<'a, I> = MutexGuard<'a, Box<CachePadded<Reader<I>>>>;

/// The batch that is being read.
struct Staged<T> {
    items: Vec<T>,
    /// The position after its last item.
    end: usize,
    sleepers: usize,
}

impl<T> Staged<T> {
    fn take(&mut self) -> Option<Pulled<T>> {
        let len = self.items.len();
        (len > 0).then(|| (self.end - len..self.end, SmallVec::from_vec(std::mem::take(&mut self.items))))
    }
}

impl<I: Iterator> SharedIterator<I> {
    fn new(iterator: I) -> Self {
        Self {
            reader: Mutex::new(Box::new(CachePadded::new(Reader { iterator: iterator.fuse(), position: 0 }))),
            releases: AtomicUsize::new(0),
            threads: AtomicUsize::new(0),
            has_ended: AtomicBool::new(false),
            staged: CachePadded::new(SpinLock::new(Staged { items: Vec::new(), end: 0, sleepers: 0 })),
        }
    }

    #[inline]
    fn pull(&self, pace: &mut Pace, block: usize) -> Option<Pulled<I::Item>> {
        if !std::mem::replace(&mut pace.has_joined, true) {
            self.threads.fetch_add(1, Relaxed);
        }
        let may_read_ahead = block == 0 && self.threads.load(Relaxed) > 1;
        let size = if may_read_ahead { pace.next_size() } else { block.max(1) };
        let mut reader = match self.lock() {
            ControlFlow::Continue(reader) => reader,
            ControlFlow::Break(staged) => {
                pace.last_size = 0;
                return staged;
            }
        };
        if self.has_ended.load(Relaxed) {
            return None;
        }
        if may_read_ahead {
            pace.started = clock::now();
        }
        let pulled = if may_read_ahead && size > 1 { self.read_staged(&mut reader, size) } else { reader.read(size) };
        drop(reader);
        self.releases.store(self.releases.load(Relaxed).wrapping_add(1), Relaxed);
        if may_read_ahead {
            pace.last_size = pulled.as_ref().map_or(0, |(positions, _)| positions.len());
        }
        pulled
    }

    /// Returns the lock; or instead a blocked reader's items, or nothing if `next` has panicked.
    #[inline]
    fn lock(&self) -> ControlFlow<Option<Pulled<I::Item>>, ReaderGuard<'_, I>> {
        loop {
            let releases = self.releases.load(Relaxed);
            match self.reader.try_lock() {
                Ok(reader) => return ControlFlow::Continue(reader),
                Err(TryLockError::Poisoned(_)) => return ControlFlow::Break(None),
                Err(TryLockError::WouldBlock) => {}
            }
            let since = clock::now();
            while self.releases.load(Relaxed) == releases {
                if between(since, clock::now()) > SPIN_TIME {
                    return self.lock_or_sleep();
                }
                std::hint::spin_loop();
            }
        }
    }

    #[cold]
    fn lock_or_sleep(&self) -> ControlFlow<Option<Pulled<I::Item>>, ReaderGuard<'_, I>> {
        let staged = self.staged.with(|staged| {
            staged.sleepers += usize::from(staged.items.is_empty());
            staged.take()
        });
        if staged.is_some() {
            return ControlFlow::Break(staged);
        }
        let reader = self.reader.lock();
        self.staged.with(|staged| staged.sleepers -= 1);
        reader.map_or(ControlFlow::Break(None), ControlFlow::Continue)
    }

    /// Reads up to `size` items, of which other threads may take some meanwhile.
    fn read_staged(&self, reader: &mut Reader<I>, size: usize) -> Option<Pulled<I::Item>> {
        while let Some(item) = reader.iterator.next() {
            reader.position += 1;
            let batch = self.staged.with(|staged| {
                if staged.items.is_empty() {
                    staged.items.reserve_exact(size);
                }
                staged.items.push(item);
                staged.end = reader.position;
                if staged.items.len() >= size || staged.sleepers > 0 { staged.take() } else { None }
            });
            if batch.is_some() {
                return batch;
            }
        }
        self.staged.with(Staged::take)
    }
}

impl<I: Iterator> Reader<I> {
    #[inline]
    fn read(&mut self, size: usize) -> Option<Pulled<I::Item>> {
        let (start, mut items) = (self.position, SmallVec::from_buf([self.iterator.next()?]));
        if size > 1 {
            items.extend(self.iterator.by_ref().take(size - 1));
        }
        self.position += items.len();
        Some((start..self.position, items))
    }
}

impl<I: Iterator> Lend<'_> for Stream<I> {
    type Item = I::Item;
}

// SAFETY: the iterator is used under a lock, each item goes to one thread, and the items are `Send`.
unsafe impl<I: Iterator<Item: Send>> Open for Stream<I> {
    type View = NonNull<SharedIterator<I>>;
    type Batch = SmallVec<[I::Item; 1]>;

    const INDEX_KIND: IndexKind = IndexKind::Pulled;
    const MOVES_ITEMS: bool = true;

    fn open(self, _: &mut Opener) -> (Self::View, usize) {
        (Box::leak(Box::new(SharedIterator::new(self.0))).into(), TURNS)
    }

    unsafe fn close(view: Self::View) {
        // SAFETY: `open` has leaked this box, and nobody uses it any more.
        drop(unsafe { Box::from_raw(view.as_ptr()) });
    }

    #[inline(always)]
    unsafe fn pull(view: &Self::View, pace: &mut Pace, block: usize) -> Option<Pulled<I::Item>> {
        // SAFETY: the view is open.
        unsafe { view.as_ref() }.pull(pace, block)
    }

    unsafe fn stop(view: &Self::View) {
        // SAFETY: the view is open.
        unsafe { view.as_ref() }.has_ended.store(true, Relaxed);
    }

    #[inline(always)]
    unsafe fn try_fold<A, B>(
        _: Self::View,
        (_, batch): Pulled<I::Item>,
        cx: &Task,
        so_far: A,
        mut step: impl for<'x> FnMut(A, &'x Task, Item<'x, Self>) -> ControlFlow<B, A>,
    ) -> ControlFlow<B, A> {
        batch.into_iter().try_fold(so_far, |so_far, item| step(so_far, cx, item))
    }
}
