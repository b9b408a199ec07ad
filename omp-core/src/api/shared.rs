//! Data that a team mutates between barriers.
//!
//! Each buffer's borrow state records its one use in the current phase: read by anyone, or written by one construct. A
//! member enters its use under the borrow state's lock before it gets a reference, and panics if that differs from the use
//! that is there. A write's entry holds all that decides which member gets which element, so members whose entries are
//! equal get different elements, whatever the others do. Barriers order one phase's accesses before the next's.

use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use smallvec::SmallVec;

use super::body::release;
use super::context::Epoch;
use super::lend::for_each_tuple;
use super::loops::LoopPlan;
use super::source::{ChunkView, Open};
use super::{Item, Lend, Task};
use crate::raw::parts::SpinLock;

/// A buffer that [`TeamBuilder::share`](crate::TeamBuilder::share) has lent to a team.
///
/// Between two barriers it is either read, by anyone, or written by one construct: a loop over
/// [`iter_mut`](Self::iter_mut) or [`chunks_mut`](Self::chunks_mut), a [`doacross`](crate::Member::doacross), or a
/// [`single_mut`](crate::Member::single_mut). Any other use panics before it can race.
pub struct Shared<T: ?Sized> {
    borrow_state: BorrowState,
    value: *mut T,
}

// SAFETY: the borrow state gives each part to one thread at a time, or to readers, for whom `read` demands `Sync`.
unsafe impl<T: ?Sized + Send> Sync for Shared<T> {}

#[derive(Default)]
#[repr(align(128))]
struct BorrowState {
    region: usize,
    /// The last phase in which it was read. It is written under the lock, so finding one's own phase here is enough.
    read_in: AtomicU64,
    last_write: SpinLock<Option<Write>>,
    /// How many members have entered that write. It changes under the lock, and is read after a barrier.
    writers: AtomicUsize,
}

#[derive(PartialEq)]
struct Write {
    phase: u64,
    construct: Construct,
    /// Which of the construct's buffers it is.
    operand: usize,
    /// The size of a chunk, or the dimensions of a grid.
    shape: SmallVec<[usize; 3]>,
}

/// A construct, as far as it decides who writes what.
#[derive(Clone, Copy, PartialEq)]
pub struct Construct {
    /// How many constructs the member has met before.
    pub nth: u64,
    pub division: Division,
    /// Where the construct lies on the team's cursor and counters, and among its shared states.
    pub position: [u64; 4],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Division {
    /// Chunks come from arithmetic or from the team's cursor. They are never stolen, since a thief that disagrees about
    /// the loop could hand one out twice.
    Loop(LoopPlan),
    Scan,
    /// This member has all of it.
    Single(usize),
}

/// Enters the uses of the buffers that a construct's source names.
pub struct Opener {
    /// None where a source is `Send`, and so names no buffer.
    within: Option<(Epoch, Construct)>,
    operands: usize,
}

impl Opener {
    #[inline(always)]
    pub(super) fn without_team() -> Self {
        Self { within: None, operands: 0 }
    }

    #[inline(always)]
    pub(super) fn within(epoch: Epoch, construct: Construct) -> Self {
        Self { within: Some((epoch, construct)), operands: 0 }
    }

    fn context(&self) -> (Epoch, Construct) {
        self.within.expect("only a member's constructs accept a `Shared`")
    }
}

impl BorrowState {
    #[track_caller]
    fn check(&self, epoch: Epoch) {
        assert!(epoch.region == self.region, "a `Shared` was used in another team than the one that it was lent to");
        if epoch.phase == Epoch::LOST {
            release();
        }
    }

    #[inline(always)]
    #[track_caller]
    fn read(&self, epoch: Epoch) {
        if epoch != (Epoch { region: self.region, phase: self.read_in.load(Relaxed) }) {
            self.read_first(epoch);
        }
    }

    #[cold]
    #[track_caller]
    fn read_first(&self, epoch: Epoch) {
        self.check(epoch);
        let is_free = self.last_write.with(|write| {
            let is_free = write.as_ref().is_none_or(|write| write.phase != epoch.phase);
            if is_free {
                self.read_in.store(epoch.phase, Relaxed);
            }
            is_free
        });
        assert!(is_free, "{READ_AND_WRITTEN}");
    }

    #[track_caller]
    fn write(&self, opener: &mut Opener, shape: &[usize]) {
        let (epoch, construct) = opener.context();
        self.check(epoch);
        opener.operands += 1;
        let write =
            Write { phase: epoch.phase, construct, operand: opener.operands, shape: SmallVec::from_slice(shape) };
        let conflict = self.last_write.with(|last| match last {
            _ if self.read_in.load(Relaxed) == write.phase => Some(READ_AND_WRITTEN),
            Some(last) if *last == write => {
                self.writers.store(self.writers.load(Relaxed) + 1, Relaxed);
                None
            }
            Some(last) if last.phase == write.phase => Some(WRITTEN_TWICE),
            _ => {
                *last = Some(write);
                self.writers.store(1, Relaxed);
                None
            }
        });
        if let Some(conflict) = conflict {
            panic!("{conflict}");
        }
    }
}

const READ_AND_WRITTEN: &str = "a `Shared` was both read and written with no barrier between";
const WRITTEN_TWICE: &str = "a `Shared` was written twice with no barrier between, or by members that have reached \
                             different constructs, chunk sizes or schedules";

impl<T: ?Sized> Shared<T> {
    /// The whole buffer. The reference borrows `cx`, so it cannot be held across a barrier.
    ///
    /// # Panics
    /// If the buffer has been written since the last barrier, or `cx` is of another team.
    #[inline(always)]
    #[track_caller]
    pub fn read<'a>(&'a self, cx: &'a Task) -> &'a T
    where
        T: Sync,
    {
        self.borrow_state.read(cx.epoch);
        // SAFETY: nobody writes in this phase, and the phase cannot end while `cx` is borrowed.
        unsafe { &*self.value }
    }

    /// Enters a write, and returns the buffer. The caller uses only the parts that its construct gives it.
    #[track_caller]
    pub(super) fn write(&self, opener: &mut Opener, shape: &[usize]) -> NonNull<T> {
        self.borrow_state.write(opener, shape);
        self.pointer()
    }

    /// How many members have entered the write that the caller has.
    pub(super) fn writers(&self) -> usize {
        self.borrow_state.writers.load(Relaxed)
    }

    fn pointer(&self) -> NonNull<T> {
        NonNull::new(self.value).expect("it was made from a reference")
    }
}

impl<T> Shared<[T]> {
    /// The number of elements. Asking is no read.
    pub fn len(&self) -> usize {
        self.value.len()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A source that reads each element, for a member's loop.
    pub fn iter(&self) -> SharedIter<'_, T>
    where
        T: Sync,
    {
        SharedIter(self, PhantomData)
    }

    /// A source that writes each element, for a member's loop.
    pub fn iter_mut(&self) -> SharedIterMut<'_, T> {
        SharedIterMut(self, PhantomData)
    }

    /// A source that writes chunks of `size` elements, for a member's loop. The last may be shorter.
    pub fn chunks_mut(&self, size: usize) -> SharedChunksMut<'_, T> {
        SharedChunksMut(self, size, PhantomData)
    }
}

/// None is `Send`, so only a member's own loops accept it.
macro_rules! sources {
    ($(#[$doc:meta] $name:ident($($size:ty)?) => $item:ty;)+) => {$(
        #[$doc]
        pub struct $name<'a, T>(&'a Shared<[T]> $(, $size)?, PhantomData<*const ()>);

        impl<'x, T> Lend<'x> for $name<'_, T> {
            type Item = $item;
        }
    )+};
}

sources! {
    /// The source that [`Shared::iter`] makes.
    SharedIter() => &'x T;
    /// The source that [`Shared::iter_mut`] makes.
    SharedIterMut() => &'x mut T;
    /// The source that [`Shared::chunks_mut`] makes.
    SharedChunksMut(usize) => &'x mut [T];
}

// SAFETY: nobody writes in this phase, and `Shared::iter` has demanded `Sync`.
unsafe impl<T> Open for SharedIter<'_, T> {
    type View = NonNull<T>;
    type Batch = ();

    #[inline(always)]
    fn open(self, opener: &mut Opener) -> (NonNull<T>, usize) {
        self.0.borrow_state.read(opener.context().0);
        (self.0.pointer().cast(), self.0.len())
    }

    #[inline(always)]
    unsafe fn item<'x>(first: &NonNull<T>, index: usize) -> &'x T
    where
        Self: 'x,
    {
        // SAFETY: the caller's promise.
        unsafe { first.add(index).as_ref() }
    }
}

// SAFETY: each index is one element, and `open` claims them.
unsafe impl<T> Open for SharedIterMut<'_, T> {
    type View = NonNull<T>;
    type Batch = ();

    const WRITES_SHARED: bool = true;

    #[inline(always)]
    fn open(self, opener: &mut Opener) -> (NonNull<T>, usize) {
        (self.0.write(opener, &[1]).cast(), self.0.len())
    }

    #[inline(always)]
    unsafe fn item<'x>(first: &NonNull<T>, index: usize) -> &'x mut T
    where
        Self: 'x,
    {
        // SAFETY: the caller's promise.
        unsafe { first.add(index).as_mut() }
    }
}

// SAFETY: chunks do not overlap, and `open` claims them.
unsafe impl<T> Open for SharedChunksMut<'_, T> {
    type View = ChunkView<T>;
    type Batch = ();

    const WRITES_SHARED: bool = true;

    #[inline(always)]
    fn open(self, opener: &mut Opener) -> (ChunkView<T>, usize) {
        ChunkView::new(self.0.write(opener, &[self.1]), self.1)
    }

    #[inline(always)]
    unsafe fn item<'x>(view: &ChunkView<T>, index: usize) -> &'x mut [T]
    where
        Self: 'x,
    {
        // SAFETY: the caller's promise.
        unsafe { view.chunk(index).as_mut() }
    }
}

/// What [`TeamBuilder::share`](crate::TeamBuilder::share) accepts: a `&mut T`, for which the region's body gets a
/// `&Shared<T>`, or a tuple of up to eight of these.
#[diagnostic::on_unimplemented(note = "write `share(&mut buffer[..])`, or a tuple of mutable references")]
pub trait Buffers: Share {}

impl<B: Share> Buffers for B {}

/// The workings of [`Buffers`].
pub trait Share {
    type Shared: Sync + for<'x> Lend<'x>;

    /// # Safety
    /// The result is dropped while `Self`'s borrows last, and `region` names no other region until then.
    unsafe fn share(self, region: usize) -> Self::Shared;

    fn lend(shared: &Self::Shared) -> Item<'_, Self::Shared>;
}

impl<'x, T: ?Sized> Lend<'x> for Shared<T> {
    type Item = &'x Self;
}

impl<T: ?Sized + Send> Share for &mut T {
    type Shared = Shared<T>;

    unsafe fn share(self, region: usize) -> Shared<T> {
        Shared { borrow_state: BorrowState { region, ..BorrowState::default() }, value: self }
    }

    fn lend(shared: &Shared<T>) -> &Shared<T> {
        shared
    }
}

macro_rules! share_tuple {
    ($($name:ident $index:tt),+) => {
        impl<$($name: Share),+> Share for ($($name,)+) {
            type Shared = ($($name::Shared,)+);

            unsafe fn share(self, region: usize) -> Self::Shared {
                // SAFETY: the caller's promise.
                unsafe { ($(self.$index.share(region),)+) }
            }

            fn lend(shared: &Self::Shared) -> Item<'_, Self::Shared> {
                ($($name::lend(&shared.$index),)+)
            }
        }
    };
}
for_each_tuple!(share_tuple);
