//! Memory for explicit tasks: per-thread free lists, one for each power of two in size.
//!
//! A free record is as new, but for the fields that `new_task` always sets.

use std::alloc::{self, Layout};
use std::cell::Cell;
use std::ptr::NonNull;

use super::returns::Returns;
use super::{Task, TaskPtr, ids};
use crate::thread::Thread;
use crate::{message, mode};

const SMALLEST: usize = 256;
const CLASSES: usize = 6;
/// A thread that holds more than this gives its free records back at the end of a region.
const MOST_BYTES_KEPT: usize = 4 << 20;
/// The largest payload.
const MAX_PAYLOAD: usize = u32::MAX as usize;

#[derive(Default)]
#[repr(C)]
pub(crate) struct Records {
    free: [Cell<Option<TaskPtr>>; CLASSES],
    bytes: Cell<usize>,
    pub(super) returns: Returns,
}

fn layout(bytes: usize) -> Layout {
    Layout::from_size_align(bytes, align_of::<Task>()).expect("payloads are limited")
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
        if self.bytes.get() > MOST_BYTES_KEPT {
            self.free_all();
        }
    }

    /// Leaves its free records untouched for ever, as the child of a `fork` does.
    pub(super) fn forget(&self) {
        self.free.iter().for_each(|list| list.set(None));
        self.returns.forget();
        self.bytes.set(0);
    }

    /// Gives its free records back to the allocator.
    #[cold]
    pub fn free_all(&self) {
        while self.collect_returned() {}
        for (class, list) in self.free.iter().enumerate() {
            while let Some(task) = list.get() {
                list.set(task.link.get());
                self.bytes.update(|bytes| bytes.saturating_sub(SMALLEST << class));
                task.deallocate(SMALLEST << class);
            }
        }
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
        let (records, class) = (&self.records, size_class(payload_len));
        let is_pooled = class < CLASSES && !mode::any(mode::RACES_WATCHED);
        if is_pooled {
            while records.collect_returned() {
                if let Some(task) = records.pop(payload_len) {
                    return task;
                }
            }
            records.bytes.update(|bytes| bytes + (SMALLEST << class));
        } else if payload_len > MAX_PAYLOAD {
            message::fatal(format_args!("a task's private data has {payload_len} bytes; the limit is {MAX_PAYLOAD}."));
        }
        let layout = layout(if is_pooled { SMALLEST << class } else { size_of::<Task>() + payload_len });
        // SAFETY: the layout is not empty, and the record is written only if the allocation succeeded.
        unsafe {
            let record = NonNull::new(alloc::alloc(layout)).unwrap_or_else(|| alloc::handle_alloc_error(layout)).cast();
            record.write(Task::blank(self.member(), is_pooled.then_some(self), class as u8));
            TaskPtr(record)
        }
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
            None => self.deallocate(size_of::<Task>() + self.payload_len()),
        }
    }

    fn deallocate(self, bytes: usize) {
        ids::give_back(self.id);
        // SAFETY: `allocate` made it with this layout, and its task is gone.
        unsafe { alloc::dealloc(self.0.as_ptr().cast(), layout(bytes)) };
    }
}
