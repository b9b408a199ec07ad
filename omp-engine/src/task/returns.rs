//! How records that another thread has freed come back to their home.
//!
//! The freeing thread gathers a few in a bundle, whose first record lists the others in its payload. It pushes that on the
//! home's stack (Release). The home takes the whole stack in one step (Acquire), so there is no ABA, and fetches a bundle's
//! records all together.

use std::cell::Cell;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering::*};

use crossbeam_utils::CachePadded;

use super::{OwnedTask, SharedTask, TaskRef};

/// The records of a bundle after the first. They fill the smallest payload.
type Others = [Option<OwnedTask>; 8];

/// The bundles that other threads have given back to one thread.
#[derive(Default)]
pub(crate) struct ReturnStack(CachePadded<AtomicPtr<SharedTask>>);

/// Free records of one home.
struct Bundle {
    first: OwnedTask,
    others: usize,
}

impl Bundle {
    fn new(first: OwnedTask) -> Self {
        // SAFETY: the task is gone, and a record that has a home has the room and the alignment.
        unsafe { first.share().payload().cast::<Others>().write(Others::default()) };
        Self { first, others: 0 }
    }

    fn others(&mut self) -> &mut Others {
        // SAFETY: `new` has written the list, and the bundle owns the record.
        unsafe { &mut *self.first.share().payload().cast() }
    }

    fn send_home(self) {
        let Some(home) = self.first.home else { return };
        let first = self.first.into_ref();
        home.returned_records.0.update(Release, Relaxed, |head| {
            first.link.set(TaskRef::from_raw(head));
            first.as_raw()
        });
    }
}

/// One thread's bundles.
#[derive(Default)]
pub(super) struct Returns {
    /// Those that it has taken from its stack.
    taken: Cell<Option<TaskRef>>,
    /// One that it is filling for another thread.
    outgoing: Cell<Option<Bundle>>,
}

impl Returns {
    /// Gives a free record back to its home. `own` is the calling thread's, if it has any.
    pub fn give_back(own: Option<&Self>, task: OwnedTask) {
        let home = |task: &OwnedTask| task.home.map(std::ptr::from_ref);
        let bundle = match own.and_then(|own| own.outgoing.take()) {
            Some(mut bundle) if home(&bundle.first) == home(&task) => {
                let index = bundle.others;
                (bundle.others()[index], bundle.others) = (Some(task), index + 1);
                bundle
            }
            other => {
                other.into_iter().for_each(Bundle::send_home);
                Bundle::new(task)
            }
        };
        match own.filter(|_| bundle.others < Others::default().len()) {
            Some(own) => own.outgoing.set(Some(bundle)),
            None => bundle.send_home(),
        }
    }

    /// Gives `keep` the records of one bundle from this thread's `stack`. Returns false if none has come back.
    pub fn take_bundle(&self, ReturnStack(stack): &ReturnStack, keep: impl Fn(OwnedTask)) -> bool {
        let from_stack =
            || (!stack.load(Relaxed).is_null()).then(|| TaskRef::from_raw(stack.swap(null_mut(), Acquire)))?;
        let Some(first) = self.taken.get().or_else(from_stack) else { return false };
        self.taken.set(first.link.get().inspect(|next| next.prefetch()));
        // SAFETY: `send_home` gave the bundle up, and this thread has taken it from the stack.
        let (first, others) = unsafe { (first.assume_owned(), first.payload().cast::<Others>().read()) };
        others.iter().flatten().for_each(|task| task.share().prefetch());
        others.into_iter().flatten().chain([first]).for_each(keep);
        true
    }

    /// For the child of a `fork`.
    pub fn forget(&self, ReturnStack(stack): &ReturnStack) {
        stack.store(null_mut(), Relaxed);
        self.taken.set(None);
    }
}
