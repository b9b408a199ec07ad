//! Parallel handles.

use std::ffi::c_int;

use omp_layout::{At, Task, Thread};

use super::Out;
use super::handles::Handle;
use super::subjects::{compare, follow, release};
use crate::{Error, Region};

functions! {
    fn ompd_get_curr_parallel_handle(thread: Handle, parallel: Out<Handle>) {
        follow(thread, parallel, |target, thread: At<Thread>| {
            target.region_of(target.member_of(thread)?.ok_or(Error::Unavailable)?)
        })
    }

    fn ompd_get_enclosing_parallel_handle(parallel: Handle, enclosing: Out<Handle>) {
        follow(parallel, enclosing, |target, region: Region| {
            target.region_of(target.get(region.team, target.layout.team.parent)?.non_null().ok_or(Error::Unavailable)?)
        })
    }

    fn ompd_get_task_parallel_handle(task: Handle, parallel: Out<Handle>) {
        follow(task, parallel, |target, task: At<Task>| target.region_of(target.get(task, target.layout.task.member)?))
    }

    fn ompd_parallel_handle_compare(first: Handle, second: Handle, order: Out<c_int>) {
        compare::<Region>(first, second, order)
    }

    fn ompd_rel_parallel_handle(parallel: Handle) {
        release::<Region>(parallel)
    }
}
