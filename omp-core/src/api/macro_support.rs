//! What `parallel!` and `task!` expand to, where the public API has no form for it.

#![forbid(unsafe_code)]

use std::marker::PhantomData;

use super::loops::{Parts, Pieces, PiecesToFold, Style};
use super::op::Reduce;
use super::{Member, Scope, Source, Task, TaskBuilder, TeamBuilder};

/// What a loop's body evaluates to. A `return` that hides in another macro then fails to compile.
pub struct NextIteration;

/// What an outer loop's variable is within the ranges of a `collapse`. Its name is the error that a use of it gets.
pub struct CollapsedRangesCannotUseAnOuterLoopsVariable;

/// An operator that is tied to its variable's type, so that the body's method calls on that variable resolve.
pub struct Typed<O, T>(O, PhantomData<fn() -> T>);

impl<T, O: Reduce<T>> Typed<O, T> {
    pub fn new(op: O, _variable: &T) -> Self {
        Self(op, PhantomData)
    }

    /// Combines a construct's result with the value that the variable had before.
    pub fn finish(&self, variable: &mut T, result: T) {
        *variable = self.combine(std::mem::replace(variable, self.identity()), result);
    }
}

impl<T, O: Reduce<T>> Reduce<T> for Typed<O, T> {
    #[inline]
    fn identity(&self) -> T {
        self.0.identity()
    }

    #[inline]
    fn combine(&self, left: T, right: T) -> T {
        self.0.combine(left, right)
    }

    #[inline]
    fn commutes(&self) -> bool {
        self.0.commutes()
    }
}

/// A `private` copy.
pub fn default_like<T: Default>(_variable: &T) -> T {
    T::default()
}

/// Method lookup makes this `&x` for a value, and a copy for a reference, which a task within a task needs.
pub trait Borrow {
    #[inline(always)]
    fn __omp_borrow(&self) -> &Self {
        self
    }
}

impl<T: ?Sized> Borrow for T {}

/// Method lookup finds the `Scope` behind any number of references.
pub trait InScope<'s> {
    fn __omp_task(&self) -> TaskBuilder<'_, 's>;
}

impl<'s> InScope<'s> for Scope<'s> {
    #[inline(always)]
    fn __omp_task(&self) -> TaskBuilder<'_, 's> {
        TaskBuilder::new(self)
    }
}

#[inline(always)]
#[track_caller]
pub fn for_pieces<S: Source + Send>(team: TeamBuilder, source: S, member: impl Fn(&Task, Pieces<S>) + Sync) {
    team.for_pieces(source, member);
}

#[inline(always)]
#[track_caller]
pub fn reduce_pieces<S: Source + Send, T: Send>(
    team: TeamBuilder,
    source: S,
    op: &(impl Reduce<T> + Sync),
    member: impl Fn(&Task, PiecesToFold<S, T>) -> Parts<T> + Sync,
) -> T {
    team.reduce_pieces(source, Style::Reduction, op, member)
}

#[inline(always)]
#[track_caller]
pub fn reduce_members<T: Send>(
    team: TeamBuilder,
    op: impl Reduce<T> + Sync,
    body: impl Fn(&mut Member) -> T + Sync,
) -> T {
    team.reduce_members(op, body)
}
