//! `taskloop`. Each task's payload is its range, and references to the loop on its creator's stack.

use std::ops::Range;

use super::group::TaskgroupState;
use crate::api::body::{current_thread, here};
use crate::api::source::Items;
use crate::api::{Item, Source, Task};
use crate::raw::{NewTask, TaskSpec, Taskloop, TaskloopBody, TaskloopSize, Thread};
use crate::site::Site;

impl Task {
    /// Runs `body` on each item of `source`, in tasks of `grainsize` to twice as many items, and waits for them. With a
    /// `grainsize` of zero the runtime chooses. Unlike a team's loop it can be called from any task, so it nests.
    ///
    /// A panic skips the tasks that have not started, and resumes from here.
    ///
    /// ```
    /// # use omp_core::*;
    /// let mut rows = vec![vec![0; 10]; 10];
    /// parallel_masked(|cx| cx.taskloop(&mut rows, 1, |cx, row| cx.taskloop(row, 4, |_, cell| *cell = 1)));
    /// assert_eq!(rows, [[1; 10]; 10]);
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn taskloop<S: Source + Send>(
        &self,
        source: S,
        grainsize: usize,
        body: impl for<'x> Fn(&'x Task, Item<'x, S>) + Sync,
    ) {
        let site = here();
        // SAFETY: the loop drops its items.
        unsafe { Items::open_for(source, |items| self.run_in_tasks(items, grainsize, site, body)) }
    }

    #[inline(always)]
    fn run_in_tasks<S: Source + Send>(
        &self,
        items: Items<S>,
        grainsize: usize,
        site: Site,
        body: impl for<'x> Fn(&'x Task, Item<'x, S>) + Sync,
    ) {
        let run = |cx: &Task, Range { start, end }| {
            // SAFETY: the engine gives each iteration to one task.
            unsafe { items.piece(start as usize..end as usize) }.for_each(cx, &body);
        };
        let task_size = TaskloopSize::Grainsize(grainsize as u64);
        TaskgroupState::run(self, site, |group| {
            let taskloop = Taskloop { trips: items.len() as u64, task_size, can_be_lazy: true };
            Taskloop::spawn(self.thread, taskloop, TaskloopClosure { group, run: &run }, site);
        });
    }
}

/// Its references outlive its tasks, since the group waits for them.
struct TaskloopClosure<'a, F> {
    group: &'a TaskgroupState,
    run: &'a F,
}

impl<F: Fn(&Task, Range<u64>) + Sync> TaskloopBody for TaskloopClosure<'_, F> {
    /// The ticket's thread is in the group's team.
    fn outlives_cancellation(&self) -> bool {
        !self.group.is_cancelled(current_thread())
    }

    fn instantiate(&self, thread: &'static Thread, iterations: Range<u64>, _is_last: bool) -> NewTask {
        let Self { group, run } = *self;
        let body = move |thread, _, _| group.run_task(thread, |cx| run(&cx, iterations));
        // SAFETY: the group waits for the task, and both references are `Sync`.
        unsafe { NewTask::with_closure(thread, TaskSpec::PLAIN, body) }
    }
}
