//! A region that only tools see: several threads work for one call, and each stays in a team of its own.
//!
//! So the program's own regions inside that work get the threads that they would with no tool.

#![forbid(unsafe_code)]

use omp_ompt::{Data, Endpoint, ImplicitTask, ParallelFlags, TaskFlags};

use super::{LocalMember, fork, join};
use crate::site::Site;
use crate::thread::{Thread, call, report};

#[derive(Clone, Copy)]
pub(crate) struct ShownRegion {
    data: &'static Data,
    size: u32,
    pub site: Site,
}

impl ShownRegion {
    /// Runs `body`, which must not unwind, as thread 0 of an open region with room for `size` threads.
    pub fn lead(thread: &'static Thread, size: u32, site: Site, body: &mut dyn FnMut(Self)) {
        let primary = fork::prepare_serial_team(thread);
        fork::report_fork(thread, primary, size, ParallelFlags::INVOKER_RUNTIME | ParallelFlags::OPEN, site);
        let region = Self { data: &primary.team.data, size, site: Site { cfa: 0, ..site } };
        region.run(thread, primary, 0, &mut || body(region));
        join::join(thread);
    }

    /// Runs `body`, which must not unwind, as another of its threads. The leader waits for that.
    pub fn attend(self, thread: &'static Thread, num: u32, body: &mut dyn FnMut()) {
        let (outer, outer_task) = (thread.member(), thread.task());
        let member = fork::prepare_serial_team(thread);
        member.team.data.set(self.data.get());
        self.run(thread, member, num, body);
        join::settle_implicit_task(thread);
        let data = &member.implicit_task().data;
        report::send(thread, ImplicitTask::new(Endpoint::End, None, data, 0, num as usize, TaskFlags::IMPLICIT));
        thread.switch_to(outer_task);
        thread.member.set(outer);
    }

    fn run(self, thread: &'static Thread, member: &'static LocalMember, num: u32, body: &mut dyn FnMut()) {
        let (task, size) = (member.implicit_task(), self.size.max(num + 1) as usize);
        task.data.set(0);
        thread.member.set(member);
        thread.switch_to(task);
        let begin =
            ImplicitTask::new(Endpoint::Begin, Some(self.data), &task.data, size, num as usize, TaskFlags::IMPLICIT);
        report::send(thread, begin);
        call::closure(thread, body);
    }
}
