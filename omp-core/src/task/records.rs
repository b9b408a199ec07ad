//! Memory for explicit tasks: per-thread free lists, one for each power of two in size.
//!
//! Records are cut from slabs, and a slab goes back to the allocator only when all its records are free. A record that
//! is too large for the lists is an allocation of its own.
//!
//! A free record is as new, but for the fields that `new_task` always sets.

use std::alloc::{self, Layout};
use std::cell::{Cell, RefCell};
use std::ptr::NonNull;

use super::returns::Returns;
use super::{Task, TaskPtr, ids};
use crate::policy::retention::Retention;
use crate::sys::clock;
use crate::thread::Thread;
use crate::{message, mode};

const SMALLEST: usize = 256;
const CLASSES: usize = 6;
const SLAB: usize = 16 << 10;
/// The largest payload.
const MAX_PAYLOAD: usize = u32::MAX as usize;

#[derive(Default)]
#[repr(C)]
pub(crate) struct Records {
    free: [Cell<Option<TaskPtr>>; CLASSES],
    retention: Cell<Retention>,
    pub(super) returns: Returns,
    slabs: RefCell<Vec<NonNull<Task>>>,
}

/// Processors fetch cache lines in pairs, so no two records share a pair.
fn layout(bytes: usize) -> Layout {
    Layout::from_size_align(bytes, 2 * align_of::<Task>()).expect("payloads are limited")
}

fn allocate(bytes: usize) -> NonNull<Task> {
    // SAFETY: the layout has room for a record, so it is not empty.
    let memory = unsafe { alloc::alloc(layout(bytes)) };
    NonNull::new(memory).unwrap_or_else(|| alloc::handle_alloc_error(layout(bytes))).cast()
}

#[inline(always)]
fn size_class(payload_len: usize) -> usize {
    const FITS_SMALLEST: usize = SMALLEST - size_of::<Task>();
    match payload_len {
        ..=FITS_SMALLEST => 0,
        _ => (payload_len.saturating_add(size_of::<Task>() - 1) / SMALLEST).ilog2() as usize + 1,
    }
}

impl Records {
    #[inline(always)]
    pub(super) fn pop(&self, payload_len: usize) -> Option<TaskPtr> {
        let list = self.free.get(size_class(payload_len))?;
        let task = list.get()?;
        list.set(task.link.get());
        Some(task)
    }

    #[inline(always)]
    fn push(&self, task: TaskPtr) {
        let list = &self.free[usize::from(task.size_class).min(CLASSES - 1)];
        task.link.set(list.replace(Some(task)));
    }

    /// Takes back some records that other threads have freed. Returns false if there are none.
    fn collect_returned(&self) -> bool {
        self.returns.take_bundle(|task| self.push(task))
    }

    #[inline(always)]
    pub fn trim(&self) {
        if self.retention.get().is_over(clock::now) {
            self.free_all();
        }
    }

    /// Leaves its free records untouched for ever, as the child of a `fork` does.
    pub(super) fn forget(&self) {
        self.free.iter().for_each(|list| list.set(None));
        self.returns.forget();
    }

    /// Gives each slab whose records are all free back to the allocator.
    #[cold]
    pub fn free_all(&self) {
        while self.collect_returned() {}
        let list = |head: &Cell<Option<TaskPtr>>| std::iter::successors(head.take(), |task| task.link.get());
        let mut free: Vec<_> = self.free.iter().flat_map(list).collect();
        let mut slabs = self.slabs.take();
        free.sort_unstable_by_key(|task| task.0);
        slabs.sort_unstable();
        let mut rest = &free[..];
        slabs.retain(|slab| {
            let records;
            (records, rest) = rest.split_at(rest.partition_point(|task| task.entry() < slab.addr().get() + SLAB));
            let is_used = records.first().is_none_or(|task| records.len() * (SMALLEST << task.size_class) < SLAB);
            if is_used {
                records.iter().for_each(|&task| self.push(task));
            } else {
                ids::give_back(records.iter().map(|task| task.id));
                // SAFETY: `add_slab` made it with this layout, and none of its records is in use or on a list.
                unsafe { alloc::dealloc(slab.as_ptr().cast(), layout(SLAB)) };
            }
            is_used
        });
        self.retention.set(Retention::after_giving_back(slabs.len() * SLAB, clock::now()));
        self.slabs.replace(slabs);
    }
}

impl Thread {
    #[inline(always)]
    pub(super) fn take_record(&'static self, payload_len: usize) -> TaskPtr {
        self.records.pop(payload_len).unwrap_or_else(|| self.allocate(payload_len))
    }

    #[cold]
    #[inline(never)]
    fn allocate(&'static self, payload_len: usize) -> TaskPtr {
        let class = size_class(payload_len);
        if class >= CLASSES || mode::any(mode::RACES_WATCHED) {
            return self.allocate_alone(payload_len);
        }
        loop {
            if !self.records.collect_returned() {
                self.add_slab(class);
            }
            if let Some(task) = self.records.pop(payload_len) {
                return task;
            }
        }
    }

    fn add_slab(&'static self, class: usize) {
        let (records, slab, size) = (&self.records, allocate(SLAB), SMALLEST << class);
        records.slabs.borrow_mut().push(slab);
        records.retention.update(|retention| retention.after_growth(SLAB, clock::now()));
        let ids = &mut [0; SLAB / SMALLEST][..SLAB / size];
        ids::take_many(ids);
        for (index, &id) in ids.iter().enumerate().rev() {
            // SAFETY: the slab has room for a record with each id, and all sizes keep the alignment.
            records.push(unsafe {
                let record = slab.byte_add(index * size);
                record.write(Task::blank(self.member(), id, Some(self), class as u8));
                TaskPtr(record)
            });
        }
    }

    fn allocate_alone(&self, payload_len: usize) -> TaskPtr {
        if payload_len > MAX_PAYLOAD {
            message::fatal(format_args!("a task's private data has {payload_len} bytes; the limit is {MAX_PAYLOAD}."));
        }
        let record = allocate(size_of::<Task>() + payload_len);
        // SAFETY: the memory is new, and has the room and the alignment.
        unsafe { record.write(Task::blank(self.member(), ids::take(), None, size_class(payload_len) as u8)) };
        TaskPtr(record)
    }
}

impl TaskPtr {
    /// Whether the record is so large that few of its kind should be queued.
    #[inline]
    pub(super) fn is_bulky(self) -> bool {
        usize::from(self.size_class) >= CLASSES
    }

    /// Frees a record whose `children`, `node` and `graph` are as new. `thread` is the caller's, if it has one.
    #[inline(always)]
    pub(super) fn free(self, thread: Option<&Thread>) {
        match (self.home, thread) {
            (Some(home), Some(thread)) if std::ptr::eq(home, thread) => thread.records.push(self),
            _ => self.free_elsewhere(thread),
        }
    }

    #[inline(never)]
    fn free_elsewhere(self, thread: Option<&Thread>) {
        match self.home {
            Some(home) => home.records.returns.give_back(self, thread.map(|thread| &thread.records.returns)),
            None => self.deallocate(),
        }
    }

    fn deallocate(self) {
        ids::give_back([self.id]);
        // SAFETY: `allocate_alone` made it with this layout, and its task is gone.
        unsafe { alloc::dealloc(self.0.as_ptr().cast(), layout(size_of::<Task>() + self.payload_len())) };
    }
}
