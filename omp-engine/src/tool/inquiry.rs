//! Answers a tool's questions. All of it starts from the thread's current task, so it holds at any instruction.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use omp_ompt::{Data, Delivery, Events, ParallelInfo, Runtime, TargetInfo, TaskInfo, ThreadState, WaitId};

use super::offload;
use crate::task::{RunningTask, SharedTask, TaskRef};
use crate::thread::{Thread, report};
use crate::{affinity, machine};

pub(crate) struct Engine;

/// The current task, unless the thread is an idle worker or none of ours.
fn current_task() -> Option<RunningTask> {
    report::visible_task(Thread::known()?)
}

/// The current task, and those that are suspended below it.
fn running_tasks<'a>() -> impl Iterator<Item = &'a SharedTask> {
    // SAFETY: a running task and its ancestors outlive the callback or signal handler that asks about them. A task
    // that a callback has begun does not, so `task_info_from` lends none of those.
    let lend = |task: TaskRef| unsafe { &*std::ptr::from_ref(&*task) };
    std::iter::successors(current_task().map(RunningTask::share), |task| task.below()).map(lend)
}

fn describe(task: &SharedTask) -> TaskInfo<'_> {
    let member = task.member.get();
    TaskInfo::new(task.flags_for_tools(), &task.data, &task.frame, &member.team.data, member.num_for_tools())
}

impl Runtime for Engine {
    fn thread_data(&self) -> Option<&Data> {
        Thread::known().map(|thread| &thread.data)
    }

    fn state(&self) -> (ThreadState, WaitId) {
        let Some(thread) = Thread::known() else { return (ThreadState::Undefined, WaitId::NONE) };
        let working = match thread.task().member.get() {
            member if member.is_free_agent() => ThreadState::WorkFreeAgent,
            member if member.team.level == 0 => ThreadState::WorkSerial,
            _ => ThreadState::WorkParallel,
        };
        (thread.waiting.state().unwrap_or(working), thread.waiting.id())
    }

    fn task_info(&self, level: usize) -> Option<TaskInfo<'_>> {
        running_tasks().nth(level).map(describe)
    }

    #[inline]
    fn task_key(&self) -> usize {
        report::task_key(report::this_thread())
    }

    fn task_info_from(&self, key: usize, level: usize) -> Option<TaskInfo<'_>> {
        running_tasks().skip_while(|&task| std::ptr::from_ref(task).addr() != key).nth(level).map(describe)
    }

    fn parallel_info(&self, level: usize) -> Option<ParallelInfo<'_>> {
        let teams = current_task()?.member.get().enclosing().map(|member| member.team);
        let team = teams.filter(|team| !team.is_lent.load(Relaxed)).nth(level)?;
        Some(ParallelInfo::new(&team.data, team.size_for_tools()))
    }

    fn task_memory(&self) -> Option<Range<usize>> {
        current_task()?.memory()
    }

    fn task_body(&self) -> Option<usize> {
        Some(current_task()?.code().get()).filter(|&address| address != 0)
    }

    fn num_procs(&self) -> usize {
        affinity::num_procs() as usize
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
        let thread = Thread::known().filter(|_| current_task().is_some());
        thread.into_iter().flat_map(|thread| thread.member().placement().partition()).for_each(|n| visit(n as usize));
    }

    fn num_devices(&self) -> usize {
        offload::num_devices()
    }

    fn target_info(&self) -> Option<TargetInfo> {
        Some(offload::target_activity(Thread::known()?)?.info())
    }

    fn unique_id(&self) -> u64 {
        static OF_UNKNOWN_THREADS: AtomicU64 = AtomicU64::new(0);
        // libomp's ids are large, and tools that print them count on their all having the same width.
        static BLOCKS: AtomicU64 = AtomicU64::new((1 << 44) / IDS_IN_A_BLOCK);
        next_id(Thread::known().map_or(&OF_UNKNOWN_THREADS, |thread| &thread.tool_state.ids), &BLOCKS)
    }

    fn delivery(&self, event: Events) -> Delivery {
        super::promise::delivery(event)
    }

    fn set_relies_on_delivery(&self, relies: bool) {
        super::promise::IS_RELIED_ON.store(relies, Relaxed);
    }

    fn set_events(&self, events: Events) {
        if super::ATTACHED.load(Relaxed) {
            crate::events::set_wanted(events);
        }
    }

    fn finalize_tool(&self) {
        super::finalize();
    }
}

/// Tools ask for an id with every task, so each thread takes this many at a time.
const IDS_IN_A_BLOCK: u64 = 1 << 16;

/// `last` is the thread's latest id, and `blocks` counts those that all threads have taken. The first id of a block is
/// never given, so none is zero. A signal handler may ask between any two steps, which at worst wastes a block.
fn next_id(last: &AtomicU64, blocks: &AtomicU64) -> u64 {
    let mut id = 0;
    last.update(Relaxed, Relaxed, |last| {
        let is_spent = last == 0 || last % IDS_IN_A_BLOCK == IDS_IN_A_BLOCK - 1;
        id = 1 + if is_spent { blocks.fetch_add(1, Relaxed) * IDS_IN_A_BLOCK } else { last };
        id
    });
    id
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_do_not_repeat_when_threads_use_up_their_blocks() {
        let (blocks, sources) = (&AtomicU64::new(0), [0, 0].map(AtomicU64::new));
        let mut ids: Vec<_> = std::thread::scope(|scope| {
            let draw =
                |last| scope.spawn(move || (0..3 * IDS_IN_A_BLOCK).map(|_| next_id(last, blocks)).collect::<Vec<_>>());
            // Two share a source, as threads that the runtime does not know do.
            [&sources[0], &sources[1], &sources[1]].map(draw).into_iter().flat_map(|ids| ids.join().unwrap()).collect()
        });
        ids.sort_unstable();
        assert!(ids[0] > 0 && ids.windows(2).all(|pair| pair[0] < pair[1]));
    }
}
