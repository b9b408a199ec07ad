//! A runtime that is forever in an explicit task, on thread 3 of a team of 4.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::runtime::Event;
use crate::*;

#[derive(Default)]
pub struct Mock {
    pub thread: Data,
    pub tasks: [Data; 3],
    pub frames: [FrameCell; 3],
    pub regions: [Data; 2],
    pub events: Mutex<Events>,
    pub finalize_requests: AtomicU64,
    last_id: AtomicU64,
}

impl Mock {
    pub fn leak() -> &'static Self {
        let mock: &Self = Box::leak(Box::default());
        let words = [&mock.thread].into_iter().chain(&mock.tasks).chain(&mock.regions);
        words.zip([1, 10, 11, 12, 20, 21]).for_each(|(word, value)| word.set(value));
        mock.frames[0].set_exit(0x7000, FrameOwner::Runtime);
        mock.frames[0].set_enter(0x6000, FrameOwner::Application);
        mock
    }

    pub fn attach(&self, tool: &dyn OmptTool) -> bool {
        let accepted = tool.initialize(&Inquiry::new(self));
        if accepted {
            self.set_events(tool.events());
        }
        accepted
    }

    pub fn wanted(&self) -> Events {
        *self.events.lock().unwrap()
    }

    pub fn emit<E: Event>(&self, tool: &dyn OmptTool, event: &E) {
        if self.wanted().contains(E::BIT) {
            event.deliver(tool, &Inquiry::new(self));
        }
    }
}

impl Runtime for Mock {
    fn thread_data(&self) -> Option<&Data> {
        Some(&self.thread)
    }

    fn state(&self) -> (ThreadState, WaitId) {
        (ThreadState::WaitLock, WaitId(99))
    }

    fn task_info(&self, level: usize) -> Option<TaskInfo<'_>> {
        let flags = *[TaskFlags::EXPLICIT | TaskFlags::UNTIED, TaskFlags::IMPLICIT, TaskFlags::INITIAL].get(level)?;
        let (region, thread_num) = if level < 2 { (&self.regions[0], 3) } else { (&self.regions[1], 0) };
        Some(TaskInfo::new(flags, &self.tasks[level], &self.frames[level], region, thread_num))
    }

    fn parallel_info(&self, level: usize) -> Option<ParallelInfo<'_>> {
        Some(ParallelInfo::new(self.regions.get(level)?, [4, 1][level]))
    }

    fn task_memory(&self) -> Option<Range<usize>> {
        Some(0x100..0x140)
    }

    fn task_body(&self) -> Option<usize> {
        Some(0x4000)
    }

    fn num_procs(&self) -> usize {
        2003
    }

    fn proc_id(&self) -> Option<usize> {
        Some(5)
    }

    fn num_places(&self) -> usize {
        2
    }

    fn place_proc_ids(&self, place: usize, visit: &mut dyn FnMut(usize)) {
        [0..3, 3..2003].get(place).cloned().unwrap_or_default().for_each(visit);
    }

    fn place_num(&self) -> Option<usize> {
        None
    }

    fn partition_place_nums(&self, visit: &mut dyn FnMut(usize)) {
        [1, 0].into_iter().for_each(visit);
    }

    fn num_devices(&self) -> usize {
        6
    }

    fn unique_id(&self) -> u64 {
        self.last_id.fetch_add(1, Relaxed) + 1
    }

    fn delivery(&self, event: Events) -> Delivery {
        if event == Events::WORK { Delivery::SometimesPaired } else { Delivery::Always }
    }

    fn set_events(&self, events: Events) {
        *self.events.lock().unwrap() = events;
    }

    fn finalize_tool(&self) {
        self.finalize_requests.fetch_add(1, Relaxed);
    }
}
