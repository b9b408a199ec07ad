//! Which tasks live on in the child of a `fork`.

use std::iter::successors;

use super::{LocalTask, ids, slabs};
use crate::team::TeamKind;
use crate::thread::Thread;

/// Every task with an id below `first_new` is lost, but for the `survivors`.
#[derive(Default)]
pub(crate) struct LiveTasks {
    first_new: u32,
    survivors: Vec<u32>,
}

impl LiveTasks {
    /// `forker` is the child's one thread, if the runtime knows it. In doubt, no task counts as lost.
    ///
    /// # Safety
    /// The process has no other thread.
    pub unsafe fn take(forker: Option<&'static Thread>) -> Self {
        let mut survivors: Vec<&LocalTask> = Vec::new();
        if let Some(thread) = forker {
            let ancestors = successors(Some(thread.task().share()), |task| task.parent.get());
            // SAFETY: whoever owned these records is gone, or is the caller.
            unsafe {
                survivors.extend(ancestors.map(|task| task.as_local()));
                survivors.extend(thread.member().enclosing().map(|member| member.take_over().implicit()));
            }
            // A free record keeps its id.
            slabs::forget(thread);
        }
        if survivors.iter().any(|task| task.may_start_older_tasks()) {
            return Self::default();
        }
        Self { first_new: ids::start_afresh(), survivors: survivors.iter().map(|task| task.id).collect() }
    }

    pub fn is_lost_in_fork(&self, id: u32) -> bool {
        (1..self.first_new).contains(&id) && !self.survivors.contains(&id)
    }
}

impl LocalTask {
    /// For the child of a `fork`, where they will never complete. Their nodes stay allocated.
    pub(crate) fn forget_children(&self) {
        std::mem::forget(self.graph().take());
        self.children.reset();
    }

    /// Whether it has successors, or children in a team that keeps its queue across the `fork`.
    fn may_start_older_tasks(&self) -> bool {
        self.node().get().is_some() || (self.member.get().team.kind != TeamKind::Active && !self.children.is_settled())
    }
}
