//! The runtime that loaded the tool, as seen through its C entry points.

use std::ffi::{c_char, c_int, c_uint};
use std::mem::transmute;
use std::ops::Range;
use std::ptr::null;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use smallvec::{SmallVec, smallvec};

use super::callbacks::callback_for;
use crate::abi::{FnAddress, INFO_AVAILABLE, Lookup, callback_number, entry_point_table};
use crate::*;

macro_rules! define_entry_points {
    ($($name:ident($($argument:ty),*) -> $result:ty;)*) => {
        /// Each is `None` if the runtime does not offer it.
        #[allow(dead_code, reason = "the table lists routines that no inquiry needs")]
        struct EntryPoints {
            $($name: Option<unsafe extern "C" fn($($argument),*) -> $result>,)*
        }

        impl EntryPoints {
            /// # Safety
            /// `lookup` is a runtime's lookup function.
            unsafe fn new(lookup: Lookup) -> Self {
                Self {$(
                    // SAFETY: the specification fixes the type that goes with each name, and null becomes `None`.
                    $name: unsafe {
                        let address = lookup(concat!(stringify!($name), "\0").as_ptr().cast());
                        transmute::<FnAddress, Option<unsafe extern "C" fn($($argument),*) -> $result>>(address)
                    },
                )*}
            }
        }
    };
}

entry_point_table!(define_entry_points);

/// Calls an entry point if the runtime offers it.
macro_rules! call {
    ($host:ident.$name:ident($($argument:expr),*)) => {
        // SAFETY: every pointer passed in this file is null, a callback of the right type, or a local with the room
        // that the routine is told of.
        $host.entry_points.$name.map(|routine| unsafe { routine($($argument),*) })
    };
}

/// Another runtime, or ours through the C interface.
pub struct Host {
    entry_points: EntryPoints,
    /// What `ompt_set_callback` answers, by callback number.
    deliveries: [Delivery; u64::BITS as usize],
    /// The events to pass to the tool. It guards no data, so Relaxed is enough.
    wanted: AtomicU64,
    /// The events that have our callback. It only grows: libomp can call a null pointer if a callback is unset while
    /// other threads run.
    registered: Mutex<Events>,
}

impl Host {
    /// # Safety
    /// `lookup` is a runtime's lookup function, and that runtime is initializing the tool.
    pub unsafe fn new(lookup: Lookup) -> Self {
        let mut host = Self {
            // SAFETY: as the caller promises.
            entry_points: unsafe { EntryPoints::new(lookup) },
            deliveries: [Delivery::Error; _],
            wanted: AtomicU64::new(0),
            registered: Mutex::default(),
        };
        // Setting a callback is the only way to ask about it, and now is the only safe time to unset it again.
        for event in Events::all() {
            host.deliveries[callback_number(event)] = host.set_callback(event, callback_for(event));
            host.set_callback(event, null());
        }
        // The tool itself has not asked yet, and may never.
        host.set_relies_on_delivery(false);
        host
    }

    /// Whether the tool wants this event now.
    #[inline]
    pub fn wants(&self, event: Events) -> bool {
        self.wanted.load(Relaxed) & event.bits() != 0
    }

    fn set_callback(&self, event: Events, callback: FnAddress) -> Delivery {
        let answer = call!(self.ompt_set_callback(callback_number(event) as c_uint, callback));
        answer.and_then(Delivery::from_raw).unwrap_or(Delivery::Error)
    }
}

/// A count or index, unless it is missing or negative.
fn natural(answer: Option<c_int>) -> Option<usize> {
    answer?.try_into().ok()
}

/// Visits the numbers of a routine that fills an array and returns the length that it needs.
fn visit_list(fill: impl Fn(c_int, *mut c_int) -> Option<c_int>, visit: &mut dyn FnMut(usize)) {
    // Room for all the processors of a `cpu_set_t`. Only a longer list has to allocate.
    let mut list: SmallVec<[c_int; 1024]> = smallvec![-1; 1024];
    let mut length = natural(fill(list.len() as c_int, list.as_mut_ptr())).unwrap_or(0);
    if length > list.len() {
        list.resize(length, -1);
        length = natural(fill(length as c_int, list.as_mut_ptr())).unwrap_or(0);
    }
    list.iter().take(length).filter_map(|&number| number.try_into().ok()).for_each(visit);
}

impl Runtime for Host {
    fn thread_data(&self) -> Option<&Data> {
        let data = call!(self.ompt_get_thread_data())?;
        // SAFETY: the word lasts as long as the thread, which is in the callback that borrows it.
        unsafe { data.as_ref() }
    }

    fn state(&self) -> (ThreadState, WaitId) {
        let mut wait_id = WaitId::NONE;
        let state = call!(self.ompt_get_state(&mut wait_id)).and_then(ThreadState::from_raw);
        (state.unwrap_or(ThreadState::Undefined), wait_id)
    }

    fn task_info(&self, level: usize) -> Option<TaskInfo<'_>> {
        let level = level.try_into().ok()?;
        let (mut flags, mut data, mut frame, mut region, mut thread_num) = (0, null(), null(), null(), 0);
        call!(self.ompt_get_task_info(level, &mut flags, &mut data, &mut frame, &mut region, &mut thread_num))
            .filter(|&answer| answer == INFO_AVAILABLE)?;
        // SAFETY: the current task and its ancestors last for the callback that borrows them.
        let (data, frame, region) = unsafe { (data.as_ref()?, frame.as_ref()?, region.as_ref()?) };
        let thread_num = thread_num.try_into().unwrap_or(if thread_num < -1 { TaskInfo::UNASSIGNED } else { 0 });
        Some(TaskInfo::new(TaskFlags::from_bits_retain(flags), data, frame, region, thread_num))
    }

    fn parallel_info(&self, level: usize) -> Option<ParallelInfo<'_>> {
        let (level, mut data, mut team_size) = (level.try_into().ok()?, null(), 0);
        call!(self.ompt_get_parallel_info(level, &mut data, &mut team_size))
            .filter(|&answer| answer == INFO_AVAILABLE)?;
        // SAFETY: the enclosing regions last for the callback that borrows them.
        Some(ParallelInfo::new(unsafe { data.as_ref() }?, team_size.try_into().ok()?))
    }

    fn task_memory(&self) -> Option<Range<usize>> {
        // libomp crashes if it is asked on a thread that has no task.
        self.task_info(0)?;
        let (mut start, mut size) = (0, 0);
        call!(self.ompt_get_task_memory(&mut start, &mut size, 0))?;
        Some(start..start.checked_add(size)?).filter(|block| !block.is_empty())
    }

    fn task_body(&self) -> Option<usize> {
        call!(self.ompx_get_task_body()).filter(|&address| address != 0)
    }

    fn num_procs(&self) -> usize {
        natural(call!(self.ompt_get_num_procs())).unwrap_or(0)
    }

    fn proc_id(&self) -> Option<usize> {
        natural(call!(self.ompt_get_proc_id()))
    }

    fn num_places(&self) -> usize {
        natural(call!(self.ompt_get_num_places())).unwrap_or(0)
    }

    fn place_proc_ids(&self, place: usize, visit: &mut dyn FnMut(usize)) {
        let Ok(place) = place.try_into() else { return };
        visit_list(|room, ids| call!(self.ompt_get_place_proc_ids(place, room, ids)), visit);
    }

    fn place_num(&self) -> Option<usize> {
        natural(call!(self.ompt_get_place_num()))
    }

    fn partition_place_nums(&self, visit: &mut dyn FnMut(usize)) {
        visit_list(|room, places| call!(self.ompt_get_partition_place_nums(room, places)), visit);
    }

    fn num_devices(&self) -> usize {
        natural(call!(self.ompt_get_num_devices())).unwrap_or(0)
    }

    fn target_info(&self) -> Option<TargetInfo> {
        let (mut device, mut target, mut operation) = (0, 0, 0);
        let is_inside = call!(self.ompt_get_target_info(&mut device, &mut target, &mut operation))? == 1;
        is_inside.then_some(TargetInfo { device_num: device as i32, target, operation })
    }

    fn unique_id(&self) -> u64 {
        call!(self.ompt_get_unique_id()).unwrap_or(0)
    }

    fn delivery(&self, event: Events) -> Delivery {
        self.set_relies_on_delivery(true);
        self.deliveries.get(callback_number(event)).copied().unwrap_or(Delivery::Error)
    }

    fn set_relies_on_delivery(&self, relies: bool) {
        call!(self.ompx_set_relies_on_delivery(relies.into()));
    }

    fn set_events(&self, events: Events) {
        let mut registered = self.registered.lock().unwrap_or_else(PoisonError::into_inner);
        self.wanted.store(events.bits(), Relaxed);
        for event in events & !*registered {
            self.set_callback(event, callback_for(event));
        }
        *registered |= events;
    }

    fn finalize_tool(&self) {
        call!(self.ompt_finalize_tool());
    }
}
