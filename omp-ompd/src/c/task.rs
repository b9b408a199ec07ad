//! Task handles, and a task's code and frames.

use std::ffi::c_int;

use omp_layout::{At, Task, Thread};

use super::handles::Handle;
use super::subjects::{Opened, Target, compare, follow, release};
use super::{Address, Out, answer, required};
use crate::{Error, Region};

/// `ompd_frame_info_t`.
#[repr(C)]
struct FrameInfo {
    address: Address,
    flags: u64,
}

functions! {
    fn ompd_get_curr_task_handle(thread: Handle, task: Out<Handle>) {
        follow(thread, task, |target, thread: At<Thread>| target.task_of(thread)?.ok_or(Error::Unavailable))
    }

    fn ompd_get_generating_task_handle(task: Handle, generating: Out<Handle>) {
        follow(task, generating, Target::generating_task)
    }

    fn ompd_get_scheduling_task_handle(task: Handle, scheduling: Out<Handle>) {
        follow(task, scheduling, Target::scheduling_task)
    }

    fn ompd_get_task_in_parallel(parallel: Handle, num: c_int, task: Out<Handle>) {
        follow(parallel, task, |target, region: Region| {
            Ok(target.implicit_task(target.member(region.team, required(num.try_into().ok())?)?))
        })
    }

    fn ompd_task_handle_compare(first: Handle, second: Handle, order: Out<c_int>) {
        compare::<At<Task>>(first, second, order)
    }

    fn ompd_rel_task_handle(task: Handle) {
        release::<At<Task>>(task)
    }

    fn ompd_get_task_function(task: Handle, entry_point: Out<Address>) {
        let (opened, task) = Opened::subject(task)?;
        answer(entry_point, || opened.target.function(task).map(Address::from))
    }

    fn ompd_get_task_frame(task: Handle, exit: Out<FrameInfo>, enter: Out<FrameInfo>) {
        let (Opened { target, .. }, task) = Opened::subject(task)?;
        let (exit, enter, fields) = (required(exit)?, required(enter)?, &target.layout.frame);
        let frame = target.frame(task)?;
        for (end, address, flags) in [(exit, fields.exit, fields.exit_flags), (enter, fields.enter, fields.enter_flags)] {
            end.write(FrameInfo { address: target.get(frame, address)?.into(), flags: target.get(frame, flags)? });
        }
        Ok(())
    }
}
