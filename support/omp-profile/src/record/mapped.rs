//! Records that live in mapped files. The files are sparse, and take space only as their lists grow.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::path::Path;

use memmap2::{Advice, MmapMut, MmapOptions};

use crate::sys;

/// A record that can be kept in a file.
///
/// # Safety
/// Any bytes are a valid value.
pub unsafe trait Plain: Sized {
    /// Takes disk space for all that a new record writes without asking.
    fn reserve(&mut self) -> io::Result<()> {
        reserve(self)
    }
}

/// A record in a file of its own. A forked child has no such mapping, and may only drop this.
pub struct Mapped<T> {
    map: ManuallyDrop<MmapMut>,
    owner: u32,
    record: PhantomData<T>,
}

impl<T: Plain> Mapped<T> {
    /// Makes a file of zeros.
    pub fn create(path: &Path) -> io::Result<Self> {
        sys::check_file_size(size_of::<T>() as u64)?;
        let file = sys::private_file().read(true).write(true).create_new(true).open(path)?;
        file.set_len(size_of::<T>() as u64)?;
        // SAFETY: the file is new, and others only read it.
        let map = unsafe { MmapMut::map_mut(&file) }?;
        map.advise(Advice::DontFork)?;
        // Reading ahead would fill memory with the holes.
        map.advise(Advice::Random)?;
        let mut mapped = Self { map: ManuallyDrop::new(map), owner: std::process::id(), record: PhantomData };
        mapped.reserve().map(|()| mapped)
    }
}

impl<T: Plain> Deref for Mapped<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the mapping is aligned to a page, and has the size of a `T`.
        unsafe { &*self.map.as_ptr().cast() }
    }
}

impl<T: Plain> DerefMut for Mapped<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as for `deref`.
        unsafe { &mut *self.map.as_mut_ptr().cast() }
    }
}

impl<T> Drop for Mapped<T> {
    fn drop(&mut self) {
        // In a forked child, something else may have come to lie at the address.
        if self.owner == std::process::id() {
            // SAFETY: this is the last use of the field.
            unsafe { ManuallyDrop::drop(&mut self.map) };
        }
    }
}

/// Finds out now whether the disk has room for `part`. A mere write would find out by SIGBUS.
pub(super) fn reserve<T: ?Sized>(part: &T) -> io::Result<()> {
    let start = std::ptr::from_ref(part).cast::<libc::c_void>().cast_mut();
    // SAFETY: the advice changes no contents, and covers only the pages that `part` lies in.
    let result = unsafe {
        let slack = start.addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
        libc::madvise(start.wrapping_byte_sub(slack), size_of_val(part) + slack, libc::MADV_POPULATE_WRITE)
    };
    // Linux before 5.14 does not know the advice.
    let is_refused = result != 0 && io::Error::last_os_error().kind() != ErrorKind::InvalidInput;
    if is_refused { Err(ErrorKind::StorageFull.into()) } else { Ok(()) }
}

/// A record as its process left it, or keeps it. Changes to it do not reach the file.
pub struct Snapshot<T>(MmapMut, PhantomData<T>);

impl<T: Plain> Snapshot<T> {
    /// Fails for a file that is not a whole `T`.
    pub fn open(path: &Path) -> io::Result<Self> {
        // SAFETY: no one shortens a record. A process that still runs may change its numbers, of which any are valid.
        let map = unsafe { MmapOptions::new().map_copy(&File::open(path)?) }?;
        if map.len() != size_of::<T>() {
            return Err(ErrorKind::InvalidData.into());
        }
        map.advise(Advice::Random)?;
        Ok(Self(map, PhantomData))
    }
}

impl<T: Plain> Deref for Snapshot<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: the mapping is aligned to a page, and `open` has checked its size.
        unsafe { &*self.0.as_ptr().cast() }
    }
}

impl<T: Plain> DerefMut for Snapshot<T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as for `deref`, and the mapping is private.
        unsafe { &mut *self.0.as_mut_ptr().cast() }
    }
}

/// A vector of up to `N` items, within a record.
#[repr(C)]
pub(super) struct List<T, const N: usize> {
    len: usize,
    /// How many items have disk space.
    reserved: usize,
    items: [T; N],
}

impl<T: Copy, const N: usize> List<T, N> {
    /// Takes disk space for the list and its first items.
    pub fn reserve(&mut self) -> io::Result<()> {
        reserve(&self.len).and(reserve(&self.reserved))?;
        if self.grow() { Ok(()) } else { Err(ErrorKind::StorageFull.into()) }
    }

    /// Returns false if the list or the disk is full.
    #[inline]
    pub fn push(&mut self, item: T) -> bool {
        self.make_room() && self.push_into_room(item)
    }

    /// An item that is made after this need not be put aside while the list grows.
    #[inline]
    pub fn make_room(&mut self) -> bool {
        self.len < self.reserved.min(N) || self.grow()
    }

    /// Follows a [`Self::make_room`] that has succeeded.
    #[inline(always)]
    pub fn push_into_room(&mut self, item: T) -> bool {
        let len = self.len;
        self.items.get_mut(len).map(|slot| (*slot, self.len) = (item, len + 1)).is_some()
    }

    #[cold]
    fn grow(&mut self) -> bool {
        let wanted = self.len.saturating_mul(2).clamp(128, N);
        let has_grown = self.len < N && reserve(&self.items[..wanted]).is_ok();
        if has_grown {
            self.reserved = wanted;
        }
        has_grown
    }

    #[inline]
    pub fn pop(&mut self) -> Option<T> {
        let item = *self.last()?;
        self.len -= 1;
        Some(item)
    }

    /// Keeps the items that pass `test`, which is also given the last one that did.
    pub fn retain(&mut self, test: impl Fn(&T, Option<&T>) -> bool) {
        // A crash meanwhile then loses items, and does not leave some twice.
        let len = std::mem::take(&mut self.len).min(N);
        for index in 0..len {
            if test(&self.items[index], self.last()) {
                self.push(self.items[index]);
            }
        }
    }
}

impl<T, const N: usize> Deref for List<T, N> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.items[..self.len.min(N)]
    }
}

impl<T, const N: usize> DerefMut for List<T, N> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.items[..self.len.min(N)]
    }
}
