//! Answers a tool's questions. All of it starts from the thread's current task, so it holds at any instruction.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use omp_ompt::{Data, Delivery, Events, ParallelInfo, Runtime, TaskFlags, TaskInfo, ThreadState, WaitId};

use crate::task::{Task, TaskPtr};
use crate::team::Member;
use crate::thread::Thread;
use crate::{affinity, machine};

pub(super) struct Engine;

pub(super) static SERVES_COMPILED_CODE: AtomicBool = AtomicBool::new(false);

/// The current task, unless the thread is an idle worker or none of ours.
fn current_task<'a>() -> Option<&'a Task> {
    let thread = Thread::known()?;
    let is_idle = thread.waiting.get().is_some_and(|wait| wait.state == ThreadState::Idle);
    (!is_idle).then(|| lend(thread.task()))
}

fn lend<'a>(task: TaskPtr) -> &'a Task {
    // SAFETY: a running task and its ancestors outlive the callback or signal handler that asks about them.
    unsafe { &*std::ptr::from_ref(&*task) }
}

fn current_member() -> Option<&'static Member> {
    current_task().map(|task| task.member.get())
}

impl Task {
    /// Tools expect a task in a team of one to say that it is undeferred, though it may wait for an event or a lock.
    pub(crate) fn flags_for_tools(&self) -> TaskFlags {
        let is_alone = self.member.get().team.size() == 1 && !self.flags().contains(TaskFlags::INITIAL);
        if is_alone { self.flags() | TaskFlags::UNDEFERRED } else { self.flags() }
    }
}

impl Runtime for Engine {
    fn thread_data(&self) -> Option<&Data> {
        Thread::known().map(|thread| &thread.data)
    }

    fn state(&self) -> (ThreadState, WaitId) {
        match Thread::known().map(|thread| (thread.waiting.get(), thread.team().level)) {
            None => (ThreadState::Undefined, WaitId::NONE),
            Some((Some(wait), _)) => (wait.state, WaitId(wait.id as u64)),
            Some((None, 0)) => (ThreadState::WorkSerial, WaitId::NONE),
            Some((None, _)) => (ThreadState::WorkParallel, WaitId::NONE),
        }
    }

    fn task_info(&self, level: usize) -> Option<TaskInfo<'_>> {
        let task = std::iter::successors(current_task(), |task| task.parent.get().map(lend)).nth(level)?;
        let member = task.member.get();
        Some(TaskInfo::new(task.flags_for_tools(), &task.data, &task.frame, &member.team.data, member.num_for_tools()))
    }

    fn parallel_info(&self, level: usize) -> Option<ParallelInfo<'_>> {
        let team = current_member()?.enclosing().nth(level)?.team;
        Some(ParallelInfo::new(&team.data, team.size_for_tools()))
    }

    fn task_memory(&self) -> Option<Range<usize>> {
        current_task()?.memory()
    }

    fn num_procs(&self) -> usize {
        machine::num_procs() as usize
    }

    fn proc_id(&self) -> Option<usize> {
        Thread::known().and(machine::current_cpu()).map(|cpu| cpu as usize)
    }

    fn num_places(&self) -> usize {
        affinity::places().len()
    }

    fn place_proc_ids(&self, place: usize, visit: &mut dyn FnMut(usize)) {
        affinity::places().get(place).into_iter().flat_map(|cpus| cpus.iter()).for_each(|cpu| visit(cpu as usize));
    }

    fn place_num(&self) -> Option<usize> {
        Thread::known()?.place.get().map(|place| place as usize)
    }

    fn partition_place_nums(&self, visit: &mut dyn FnMut(usize)) {
        current_member().into_iter().flat_map(|member| member.placement().partition()).for_each(|n| visit(n as usize));
    }

    fn num_devices(&self) -> usize {
        0
    }

    fn unique_id(&self) -> u64 {
        static LAST: AtomicU64 = AtomicU64::new(0);
        LAST.fetch_add(1, Relaxed) + 1
    }

    fn delivery(&self, event: Events) -> Delivery {
        // gcc's code passes static loops and `masked` without calling the runtime.
        let may_miss = Events::WORKSHARE.contains(event) && SERVES_COMPILED_CODE.load(Relaxed);
        if may_miss { Delivery::SometimesPaired } else { Delivery::Always }
    }

    fn set_events(&self, events: Events) {
        if super::ATTACHED.load(Relaxed) {
            super::WANTED.store(events.bits(), Relaxed);
        }
    }

    fn finalize_tool(&self) {
        super::finalize();
    }
}
