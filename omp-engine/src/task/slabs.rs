//! Memory for explicit tasks: per-thread free lists, one for each power of two in size.
//!
//! Records are cut from slabs, and a slab goes back to the allocator only when all its records are free. A record that
//! is too large for the lists is an allocation of its own.
//!
//! A free record is as new, but for the fields that a new task always sets.

use std::alloc::{self, Layout};
use std::cell::{Cell, RefCell};

use super::returns::Returns;
use super::{LocalTask, OwnedTask, SharedTask, TaskRef, TaskState, ids};
use crate::policy::retention::Retention;
use crate::sys::clock;
use crate::thread::Thread;
use crate::{message, mode};

const SMALLEST: usize = 256;
const CLASSES: usize = 6;
const SLAB: usize = 16 << 10;
/// The largest payload.
const MAX_PAYLOAD: usize = u32::MAX as usize;

/// One thread's records that no task is using.
#[derive(Default)]
#[repr(C)]
pub(crate) struct FreeRecords {
    lists: [Cell<Option<TaskRef>>; CLASSES],
    retention: Cell<Retention>,
    returns: Returns,
    slabs: RefCell<Vec<*mut SharedTask>>,
}

/// Processors fetch cache lines in pairs, so no two records share a pair.
fn layout(bytes: usize) -> Layout {
    Layout::from_size_align(bytes, 2 * align_of::<SharedTask>()).expect("payloads are limited")
}

fn allocate(bytes: usize) -> *mut SharedTask {
    // SAFETY: the layout has room for a record, so it is not empty.
    let memory = unsafe { alloc::alloc(layout(bytes)) };
    if memory.is_null() { alloc::handle_alloc_error(layout(bytes)) } else { memory.cast() }
}

/// # Safety
/// `memory` is unused, and has the room and the alignment for a record and its payload.
unsafe fn initialize(memory: *mut SharedTask, record: SharedTask) -> OwnedTask {
    // SAFETY: the caller's promise.
    unsafe {
        memory.write(record);
        TaskRef::from_raw(memory).unwrap_unchecked().assume_owned()
    }
}

#[inline(always)]
fn size_class(payload_len: usize) -> usize {
    const FITS_SMALLEST: usize = SMALLEST - size_of::<SharedTask>();
    match payload_len {
        ..=FITS_SMALLEST => 0,
        _ => (payload_len.saturating_add(size_of::<SharedTask>() - 1) / SMALLEST).ilog2() as usize + 1,
    }
}

impl FreeRecords {
    #[inline(always)]
    pub(super) fn pop(&self, payload_len: usize) -> Option<OwnedTask> {
        Self::pop_from(self.lists.get(size_class(payload_len))?)
    }

    #[inline(always)]
    fn pop_from(list: &Cell<Option<TaskRef>>) -> Option<OwnedTask> {
        let task = list.get()?;
        list.set(task.link.get());
        // SAFETY: `push` gave the handle up, and the record has left the list.
        Some(unsafe { task.assume_owned() })
    }

    #[inline(always)]
    fn push(&self, task: OwnedTask) {
        let list = &self.lists[usize::from(task.size_class()).min(CLASSES - 1)];
        task.link.set(list.get());
        list.set(Some(task.into_ref()));
    }
}

/// Takes back some records that other threads have freed. Returns false if there are none.
fn collect_returned(thread: &Thread) -> bool {
    thread.free_records.returns.take_bundle(&thread.returned_records, |task| thread.free_records.push(task))
}

/// Gives memory back, if the thread has kept much of it for long.
#[inline(always)]
pub(crate) fn trim(thread: &Thread) {
    if thread.free_records.retention.get().is_over(clock::now) {
        free_all(thread);
    }
}

/// Leaves the thread's free records untouched for ever, as the child of a `fork` does.
pub(super) fn forget(thread: &Thread) {
    thread.free_records.lists.iter().for_each(|list| list.set(None));
    thread.free_records.returns.forget(&thread.returned_records);
}

/// Gives each slab whose records are all free back to the allocator.
#[cold]
pub(crate) fn free_all(thread: &Thread) {
    while collect_returned(thread) {}
    let own = &thread.free_records;
    let mut free: Vec<_> =
        own.lists.iter().flat_map(|list| std::iter::from_fn(|| FreeRecords::pop_from(list))).collect();
    // The slabs are few, and a heap takes less time to compile than another instance of `sort_unstable`.
    let mut slabs = std::collections::BinaryHeap::from(own.slabs.take()).into_sorted_vec();
    free.sort_unstable_by_key(|task| std::cmp::Reverse(task.share()));
    slabs.retain(|&slab| {
        let records = free.split_off(free.partition_point(|task| task.share().as_raw().addr() >= slab.addr() + SLAB));
        let is_used = records.first().is_none_or(|task| records.len() * (SMALLEST << task.size_class()) < SLAB);
        if is_used {
            records.into_iter().for_each(|task| own.push(task));
        } else {
            ids::give_back(records.iter().map(|task| task.id));
            // SAFETY: `add_slab` made it with this layout, and none of its records is in use or on a list.
            unsafe { alloc::dealloc(slab.cast(), layout(SLAB)) };
        }
        is_used
    });
    own.retention.set(Retention::after_giving_back(slabs.len() * SLAB, clock::now()));
    own.slabs.replace(slabs);
}

/// A free record with room for this payload.
#[inline(always)]
pub(super) fn take(thread: &'static Thread, payload_len: usize) -> OwnedTask {
    thread.free_records.pop(payload_len).unwrap_or_else(|| refill_and_take(thread, payload_len))
}

#[cold]
#[inline(never)]
fn refill_and_take(thread: &'static Thread, payload_len: usize) -> OwnedTask {
    let class = size_class(payload_len);
    if class >= CLASSES || mode::any(mode::RACES_WATCHED) {
        return allocate_alone(thread, payload_len);
    }
    loop {
        if !collect_returned(thread) {
            add_slab(thread, class);
        }
        if let Some(task) = thread.free_records.pop(payload_len) {
            return task;
        }
    }
}

fn add_slab(thread: &'static Thread, class: usize) {
    let (own, slab, size) = (&thread.free_records, allocate(SLAB), SMALLEST << class);
    own.slabs.borrow_mut().push(slab);
    own.retention.update(|retention| retention.after_growth(SLAB, clock::now()));
    let ids = &mut [0; SLAB / SMALLEST][..SLAB / size];
    ids::take_many(ids);
    for (index, &id) in ids.iter().enumerate().rev() {
        let record = SharedTask::blank(thread.member(), id, Some(thread), class as u8);
        // SAFETY: the slab has room for a record with each id, and all sizes keep the alignment.
        own.push(unsafe { initialize(slab.byte_add(index * size), record) });
    }
}

fn allocate_alone(thread: &Thread, payload_len: usize) -> OwnedTask {
    if payload_len as u64 > MAX_PAYLOAD as u64 {
        message::fatal(format_args!("a task's private data has {payload_len} bytes; the limit is {MAX_PAYLOAD}."));
    }
    let record = SharedTask::blank(thread.member(), ids::take(), None, size_class(payload_len) as u8);
    // SAFETY: the memory is new, and has the room and the alignment.
    unsafe { initialize(allocate(size_of::<SharedTask>() + payload_len), record) }
}

impl LocalTask {
    /// Whether the record is so large that few of its kind should be queued.
    #[inline]
    pub(super) fn is_bulky(&self) -> bool {
        usize::from(self.size_class()) >= CLASSES
    }
}

impl OwnedTask {
    /// Frees a record whose `children`, `node` and `graph` are as new. `thread` is the caller's, if it has one.
    #[inline(always)]
    pub(super) fn free(self, thread: Option<&Thread>) {
        self.advance(&[TaskState::New, TaskState::Finished], TaskState::Free);
        match (self.home, thread) {
            (Some(home), Some(thread)) if thread.is(home) => thread.free_records.push(self),
            _ => self.free_elsewhere(thread),
        }
    }

    #[inline(never)]
    fn free_elsewhere(self, thread: Option<&Thread>) {
        if self.home.is_some() {
            return Returns::give_back(thread.map(|thread| &thread.free_records.returns), self);
        }
        ids::give_back([self.id]);
        let layout = layout(size_of::<SharedTask>() + self.payload_len().get() as usize);
        // SAFETY: `allocate_alone` made it with this layout, and its task is gone.
        unsafe { alloc::dealloc(self.into_ref().as_raw().cast(), layout) };
    }
}
