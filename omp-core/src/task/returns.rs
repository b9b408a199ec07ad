//! How records that another thread has freed come back to their home.
//!
//! The freeing thread gathers a few in a bundle, whose first record lists the others in its payload. It pushes that on the
//! home's stack (Release). The home takes the whole stack at once (Acquire), so there is no ABA, and fetches a bundle's
//! records all together.

use std::cell::Cell;
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::{AtomicPtr, Ordering::*};

use crossbeam_utils::CachePadded;

use super::{Task, TaskPtr};

/// These fill the smallest payload.
type Others = [Option<TaskPtr>; 8];

#[derive(Default)]
pub(crate) struct Returns {
    stack: Box<CachePadded<AtomicPtr<Task>>>,
    /// Bundles that this thread has taken from its stack.
    taken: Cell<Option<TaskPtr>>,
    /// A bundle that it is filling for another thread, and how many others that lists.
    outgoing: Cell<Option<(TaskPtr, usize)>>,
}

/// # Safety
/// The record is free and pooled, and the caller's alone.
unsafe fn others<'a>(first: TaskPtr) -> &'a mut Others {
    // SAFETY: the caller's promise. A pooled record has the room and the alignment.
    unsafe { &mut *first.payload().cast() }
}

impl Returns {
    /// Gives this thread's free record back to it. `caller` is that of the calling thread, if it has one.
    pub(super) fn give_back(&self, task: TaskPtr, caller: Option<&Self>) {
        let outgoing = caller.and_then(|caller| caller.outgoing.take());
        let is_same_home = |first: TaskPtr| first.home.map(std::ptr::from_ref) == task.home.map(std::ptr::from_ref);
        let (first, len) = match outgoing {
            Some((first, len)) if is_same_home(first) => {
                // SAFETY: the caller is still filling it.
                unsafe { others(first)[len] = Some(task) };
                (first, len + 1)
            }
            _ => {
                if let Some((first, _)) = outgoing {
                    first.home.inspect(|home| home.records.returns.push(first));
                }
                // SAFETY: the task is gone, and a pooled record has the room and the alignment.
                unsafe { task.payload().cast::<Others>().write(Others::default()) };
                (task, 0)
            }
        };
        match caller.filter(|_| len < Others::default().len()) {
            Some(caller) => caller.outgoing.set(Some((first, len))),
            None => self.push(first),
        }
    }

    fn push(&self, first: TaskPtr) {
        self.stack.update(Release, Relaxed, |head| {
            first.link.set(NonNull::new(head).map(TaskPtr));
            first.0.as_ptr()
        });
    }

    /// Gives `keep` the records of one bundle. Returns false if none has come back.
    pub(super) fn take_bundle(&self, keep: impl Fn(TaskPtr)) -> bool {
        let from_stack =
            || (!self.stack.load(Relaxed).is_null()).then(|| NonNull::new(self.stack.swap(null_mut(), Acquire)))?;
        let Some(first) = self.taken.get().or_else(|| from_stack().map(TaskPtr)) else { return false };
        self.taken.set(first.link.get().inspect(|next| next.prefetch()));
        // SAFETY: this thread has taken the bundle.
        let others = unsafe { *others(first) }.into_iter().flatten();
        others.clone().for_each(TaskPtr::prefetch);
        others.chain([first]).for_each(keep);
        true
    }

    /// For the child of a `fork`.
    pub(super) fn forget(&self) {
        self.stack.store(null_mut(), Relaxed);
        self.taken.set(None);
    }
}
