//! Values that task dependences order.
//!
//! The engine orders siblings only. So a `Dep` records the parent that names it, and counts its leases: that thread
//! counts those that it grants, and each task counts its own as returned (Release). Another parent may take over only
//! once it finds the two equal (Acquire). `Dep` is not `Sync`, so no second thread can grant one meanwhile.

use std::cell::{Cell, UnsafeCell};
use std::sync::atomic::{AtomicU64, Ordering::*};

use omp_ompt::{Dependence, DependenceKind};
use smallvec::SmallVec;

use super::Scope;
use crate::api::lend::for_each_tuple;

/// A value that sibling tasks take turns at, in the order in which they were created.
///
/// ```
/// # use omp_core::*;
/// let (a, b, sum) = (Dep::new(0), Dep::new(0), Dep::new(0));
/// parallel_masked(|cx| cx.taskgroup(|cx| {
///     cx.depend(a.output()).task(|_, a| *a = 1);
///     cx.depend(b.output()).task(|_, b| *b = 2);
///     cx.depend((a.input(), b.input(), sum.output())).task(|_, (a, b, sum)| *sum = a + b);
/// }));
/// assert_eq!(sum.into_inner(), 3);
/// ```
///
/// Only one parent can name it. For dependences among a task's own children, wrap the lent reference in a new `Dep`.
#[derive(Default)]
pub struct Dep<T> {
    leases: Leases,
    value: UnsafeCell<T>,
}

#[derive(Default)]
pub struct Leases {
    /// Its record's address, and its serial number.
    parent: Cell<(usize, u64)>,
    granted: Cell<u64>,
    returned: AtomicU64,
}

/// A dependence that lends `&T`.
pub struct Input<'a, T>(&'a Dep<T>);

/// A dependence that lends `&mut T`.
pub struct Exclusive<'a, T>(&'a Dep<T>, DependenceKind);

impl<T> Dep<T> {
    /// Wraps `value`.
    pub fn new(value: T) -> Self {
        Self { leases: Leases::default(), value: UnsafeCell::new(value) }
    }

    /// The value, which no task can be using.
    pub fn get_mut(&mut self) -> &mut T {
        self.value.get_mut()
    }

    /// The value.
    pub fn into_inner(self) -> T {
        self.value.into_inner()
    }

    /// OpenMP's `in`: the task waits for earlier writers, and may run beside other readers.
    pub fn input(&self) -> Input<'_, T>
    where
        T: Sync,
    {
        Input(self)
    }
}

impl<T: Send> Dep<T> {
    /// OpenMP's `out`: the task waits for all earlier tasks that name the value.
    pub fn output(&self) -> Exclusive<'_, T> {
        Exclusive(self, DependenceKind::Out)
    }

    /// OpenMP's `inout`. It waits as [`output`](Self::output) does.
    pub fn inout(&self) -> Exclusive<'_, T> {
        Exclusive(self, DependenceKind::Inout)
    }

    /// OpenMP's `mutexinoutset`: as [`inout`](Self::inout), but consecutive tasks of this kind run in any order, one at
    /// a time.
    pub fn mutexinoutset(&self) -> Exclusive<'_, T> {
        Exclusive(self, DependenceKind::Mutexinoutset)
    }
}

/// A task's dependences: one from a [`Dep`], or a `Vec` or a tuple of up to eight of these. The task is lent their
/// values in the same shape.
#[diagnostic::on_unimplemented(note = "write `dep.input()`, `dep.output()`, `dep.inout()` or `dep.mutexinoutset()`")]
pub trait Deps: Name {}

impl<D: Name> Deps for D {}

/// Like [`Lend`](crate::Lend), which a `Vec` has for another purpose.
pub trait Grant<'x, Bound = &'x Self> {
    type Item;
}

/// What the dependences `D` lend to a task's body for `'x`.
pub type Values<'x, D> = <D as Grant<'x>>::Item;

/// The workings of [`Deps`].
pub trait Name: for<'x> Grant<'x> {
    fn each(&self, visit: &mut impl FnMut(&Leases, DependenceKind));

    /// # Safety
    /// The dependences are met, and this is called once.
    unsafe fn values(&self) -> Values<'_, Self>;
}

impl<'x, T> Grant<'x> for Input<'_, T> {
    type Item = &'x T;
}

impl<T> Name for Input<'_, T> {
    #[inline(always)]
    fn each(&self, visit: &mut impl FnMut(&Leases, DependenceKind)) {
        visit(&self.0.leases, DependenceKind::In);
    }

    #[inline(always)]
    unsafe fn values(&self) -> &T {
        // SAFETY: no writer is running.
        unsafe { &*self.0.value.get() }
    }
}

impl<'x, T> Grant<'x> for Exclusive<'_, T> {
    type Item = &'x mut T;
}

impl<T> Name for Exclusive<'_, T> {
    #[inline(always)]
    fn each(&self, visit: &mut impl FnMut(&Leases, DependenceKind)) {
        visit(&self.0.leases, self.1);
    }

    #[inline(always)]
    unsafe fn values(&self) -> Values<'_, Self> {
        // SAFETY: no other task that names it is running, and this one names it once.
        unsafe { &mut *self.0.value.get() }
    }
}

impl<'x, D: Grant<'x>> Grant<'x> for Vec<D> {
    type Item = Vec<Values<'x, D>>;
}

impl<D: Name> Name for Vec<D> {
    fn each(&self, visit: &mut impl FnMut(&Leases, DependenceKind)) {
        self.iter().for_each(|dep| dep.each(visit));
    }

    unsafe fn values(&self) -> Values<'_, Self> {
        // SAFETY: the caller's promise.
        self.iter().map(|dep| unsafe { dep.values() }).collect()
    }
}

impl Grant<'_> for () {
    type Item = ();
}

impl Name for () {
    fn each(&self, _: &mut impl FnMut(&Leases, DependenceKind)) {}

    unsafe fn values(&self) {}
}

macro_rules! name_tuple {
    ($($name:ident $index:tt),+) => {
        impl<'x, $($name: Grant<'x>),+> Grant<'x> for ($($name,)+) {
            type Item = ($(Values<'x, $name>,)+);
        }

        impl<$($name: Name),+> Name for ($($name,)+) {
            #[inline(always)]
            fn each(&self, visit: &mut impl FnMut(&Leases, DependenceKind)) {
                $(self.$index.each(visit);)+
            }

            #[inline(always)]
            unsafe fn values(&self) -> Values<'_, Self> {
                // SAFETY: the caller's promise.
                unsafe { ($(self.$index.values(),)+) }
            }
        }
    };
}
for_each_tuple!(name_tuple);

/// One task's right to its values, until it has run or been dropped.
pub struct Lease<D: Deps>(D);

// SAFETY: the task uses only `returned` and the values, for which `Dep`'s methods have demanded `Send` or `Sync`.
unsafe impl<D: Deps> Send for Lease<D> {}

impl<D: Deps> Lease<D> {
    /// Also returns the dependences that the task must be given.
    #[inline]
    #[track_caller]
    pub fn new(deps: D, scope: &Scope) -> (Self, SmallVec<[Dependence; 4]>) {
        let parent = (scope.origin.task.payload().addr(), scope.serial);
        let (mut list, mut is_free) = (SmallVec::new(), true);
        deps.each(&mut |leases, kind| {
            is_free &= leases.parent.get() == parent || leases.returned.load(Acquire) == leases.granted.get();
            list.push(Dependence { variable: std::ptr::from_ref(leases).addr() as u64, kind });
        });
        assert!(is_free, "a `Dep` was named by two parents at once, and only sibling tasks can depend on each other");
        assert!(!has_conflict(&list), "a task names one `Dep` twice, which is allowed only if both are `input`");
        assert!(scope.origin.allows_dependences(scope.thread), "`depend` was called on the `Scope` of an outer task");
        deps.each(&mut |leases, _| {
            leases.parent.set(parent);
            leases.granted.update(|granted| granted + 1);
        });
        (Self(deps), list)
    }

    /// # Safety
    /// The dependences are met, and this is called once.
    #[inline(always)]
    pub unsafe fn values(&self) -> Values<'_, D> {
        // SAFETY: the caller's promise.
        unsafe { self.0.values() }
    }
}

impl<D: Deps> Drop for Lease<D> {
    #[inline]
    fn drop(&mut self) {
        self.0.each(&mut |leases, _| _ = leases.returned.fetch_add(1, Release));
    }
}

#[inline]
fn has_conflict(list: &[Dependence]) -> bool {
    let mut sorted: SmallVec<[Dependence; 4]> = SmallVec::from_slice(list);
    sorted.sort_unstable_by_key(|dependence| dependence.variable);
    sorted.array_windows().any(|[a, b]| a.variable == b.variable && [a.kind, b.kind] != [DependenceKind::In; 2])
}
