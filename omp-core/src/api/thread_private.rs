//! Values of which each thread has its own, and the task reductions that are built on them.

#![forbid(unsafe_code)]

use std::cell::RefCell;

use crossbeam_utils::CachePadded;
use thread_local::ThreadLocal;

use super::Task;
use super::op::Reduce;

/// A value of which each thread has its own copy, made on first use. It is OpenMP's `threadprivate`, but belongs to
/// one variable, may borrow, and can be collected afterwards.
///
/// Outermost real teams of one size keep their threads, so each member finds its copy again in the next region. A copy
/// outlives its thread, and may pass to a later one.
///
/// ```
/// # use omp_core::*;
/// let evens = ThreadPrivate::new(Vec::new);
/// team().for_each(0..100, |cx, i| if i % 2 == 0 { evens.with(cx, |evens| evens.push(i)) });
/// assert_eq!(evens.into_values().flatten().count(), 50);
/// ```
pub struct ThreadPrivate<T: Send, F = fn() -> T> {
    copies: ThreadLocal<CachePadded<RefCell<T>>>,
    make: F,
}

impl<T: Send, F: Fn() -> T> ThreadPrivate<T, F> {
    /// Each thread's copy will start as `make()`.
    pub const fn new(make: F) -> Self {
        Self { copies: ThreadLocal::new(), make }
    }

    /// Runs `body` on this thread's copy.
    ///
    /// # Panics
    /// If this thread is using its copy already, as when `body` waits for a task that wants it too.
    #[inline]
    #[track_caller]
    pub fn with<R>(&self, _cx: &Task, body: impl FnOnce(&mut T) -> R) -> R {
        let copy = self.copies.get().unwrap_or_else(|| {
            // `make` is the program's code, which must not re-enter `get_or`.
            let fresh = (self.make)();
            self.copies.get_or(|| RefCell::new(fresh).into())
        });
        body(&mut copy.try_borrow_mut().expect("a thread's own copy was wanted again while it was in use"))
    }

    /// Every copy that has been made, in no particular order.
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.copies.iter_mut().map(|copy| copy.get_mut())
    }

    /// Like [`Self::values_mut`], by value.
    pub fn into_values(self) -> impl Iterator<Item = T> {
        self.copies.into_iter().map(|copy| CachePadded::into_inner(copy).into_inner())
    }
}

/// A reduction that any task can add to: OpenMP's `task_reduction`.
///
/// Each thread keeps its own partial result. Which values meet in which is up to the scheduler, so the operator must
/// commute, and a floating-point result may differ in its last bits from run to run.
///
/// ```
/// # use omp_core::*;
/// let total = Reducer::new(op::Sum);
/// parallel_masked(|cx| cx.taskloop(1..=100u32, 10, |cx, i| total.add(cx, i)));
/// assert_eq!(total.finish(), 5050);
/// ```
pub struct Reducer<T: Send, O> {
    parts: ThreadPrivate<Option<T>>,
    op: O,
}

impl<T: Send, O: Reduce<T>> Reducer<T, O> {
    /// A reduction with nothing added yet.
    pub const fn new(op: O) -> Self {
        Self { parts: ThreadPrivate::new(|| None), op }
    }

    /// Combines `value` into the result.
    #[inline]
    #[track_caller]
    pub fn add(&self, cx: &Task, value: T) {
        self.parts.with(cx, |part| {
            *part = Some(match part.take() {
                Some(so_far) => self.op.combine(so_far, value),
                None => value,
            });
        });
    }

    /// Changes this thread's partial result in place, which suits one that is large.
    #[inline]
    #[track_caller]
    pub fn update<R>(&self, cx: &Task, change: impl FnOnce(&mut T) -> R) -> R {
        self.parts.with(cx, |part| change(part.get_or_insert_with(|| self.op.identity())))
    }

    /// All that was added, combined.
    pub fn finish(self) -> T {
        self.parts.into_values().flatten().fold(self.op.identity(), |total, part| self.op.combine(total, part))
    }
}
