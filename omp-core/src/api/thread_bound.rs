//! Contexts stay on their threads. Their fields see to that, but the compiler would then complain of each cell that
//! those lead to. An impl whose condition never holds makes it one short error.

use super::loops::Supply;
use super::{Member, Scope, Task};

/// Nothing implements it, and no other crate can name it.
#[diagnostic::on_unimplemented(
    message = "a context cannot leave its thread",
    label = "this uses a `cx` from outside",
    note = "each body gets a context of its own as its first argument: write `|cx|` there, and use that one"
)]
pub trait LeavesItsThread<'any> {}

macro_rules! stays_on_its_thread {
    ($($context:ty),*) => {$(
        // SAFETY: the condition never holds.
        unsafe impl<'c> Sync for $context where for<'any> Self: LeavesItsThread<'any> {}
        // SAFETY: as above.
        unsafe impl<'c> Send for $context where for<'any> Self: LeavesItsThread<'any> {}
    )*};
}

stays_on_its_thread!(Task, Member<'c>, Scope<'c>, Supply<'c>);
