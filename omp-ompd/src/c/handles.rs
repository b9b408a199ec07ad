//! Handles: values in the debugger's memory, which it knows by their addresses.
//!
//! All live handles are in a table. An address is followed only if it is found there, so one that is null, released or
//! of another kind is an error and no crash.

use std::any::TypeId;
use std::ptr::NonNull;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::debugger::Debugger;
use crate::{Error, Result};

const BUCKETS: usize = 4093;

/// What the debugger passes as a handle.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Handle(usize);

type Link = Option<NonNull<Header>>;

struct Header {
    next: Link,
    kind: TypeId,
    /// The one that allocated it, which may have been replaced since.
    debugger: Debugger,
}

#[repr(C)]
struct Entry<T> {
    header: Header,
    value: T,
}

struct Table([Link; BUCKETS]);

// SAFETY: the entries are reached only through the table.
unsafe impl Send for Table {}

fn table() -> MutexGuard<'static, Table> {
    static TABLE: Mutex<Table> = Mutex::new(Table([None; BUCKETS]));
    TABLE.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Table {
    fn bucket(&mut self, handle: Handle) -> &mut Link {
        &mut self.0[handle.0 % BUCKETS]
    }

    /// The entry of a handle that holds a `T`, and the link to it.
    fn find<T: 'static>(&mut self, handle: Handle) -> Result<(NonNull<Entry<T>>, &mut Link)> {
        let mut link = self.bucket(handle);
        while let Some(header) = *link {
            // SAFETY: an entry stays allocated while it is in the table, which is locked.
            let Header { next, kind, .. } = unsafe { &mut *header.as_ptr() };
            if header.addr().get() == handle.0 && *kind == TypeId::of::<T>() {
                return Ok((header.cast(), link));
            }
            link = next;
        }
        Err(Error::StaleHandle)
    }
}

impl Handle {
    pub fn new<T: Copy + 'static>(value: T) -> Result<Self> {
        let debugger = Debugger::get()?;
        let entry = debugger.allocate(size_of::<Entry<T>>())?.cast::<Entry<T>>();
        let (handle, mut table) = (Self(entry.addr().get()), table());
        let next = table.bucket(handle).replace(entry.cast());
        // SAFETY: the memory is new and large enough, and the table is locked.
        unsafe { entry.write(Entry { header: Header { next, kind: TypeId::of::<T>(), debugger }, value }) };
        Ok(handle)
    }

    pub fn get<T: Copy + 'static>(self) -> Result<T> {
        let mut table = table();
        let (entry, _) = table.find::<T>(self)?;
        // SAFETY: the entry holds a `T`, and the table is locked.
        Ok(unsafe { entry.as_ref() }.value)
    }

    pub fn release<T: 'static>(self) -> Result<()> {
        let mut table = table();
        let (entry, link) = table.find::<T>(self)?;
        // SAFETY: the entry is alive until it is freed here, after it has left the table.
        unsafe {
            let Header { next, debugger, .. } = entry.as_ref().header;
            *link = next;
            drop(table);
            debugger.free(entry.cast());
        }
        Ok(())
    }
}
