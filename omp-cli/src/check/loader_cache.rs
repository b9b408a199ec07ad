//! Reads `/etc/ld.so.cache`, glibc's index of the system's libraries.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use memmap2::Mmap;

use crate::sys;

/// Starts the header. Before glibc 2.32, a table in an older format comes first.
const MAGIC: &[u8] = b"glibc-ld.so.cache1.1";
const HEADER_BYTES: usize = 48;
const ENTRY_BYTES: usize = 24;
/// Where an entry has the offsets, from the header, of its two strings.
const NAME_FIELD: usize = 4;
const PATH_FIELD: usize = 8;

/// The index. It is empty on a system that has none.
pub struct LoaderCache(Option<Mmap>);

impl LoaderCache {
    /// Maps the index.
    pub fn open() -> Self {
        Self(sys::map(Path::new("/etc/ld.so.cache")).ok())
    }

    /// The files listed under `name`, for any processor, in the loader's order.
    pub fn paths(&self, name: &OsStr) -> impl Iterator<Item = PathBuf> {
        let file = self.0.as_deref().unwrap_or_default();
        let table = &file[memchr::memmem::find(file, MAGIC).unwrap_or(file.len())..];
        let count = number(table, MAGIC.len()).unwrap_or(0);
        let entries = table.get(HEADER_BYTES..).unwrap_or_default().chunks_exact(ENTRY_BYTES).take(count);
        entries.filter_map(move |entry| {
            let text = |field| table.get(number(entry, field)?..);
            text(NAME_FIELD)?.strip_prefix(name.as_bytes())?.strip_prefix(b"\0")?;
            Some(OsStr::from_bytes(CStr::from_bytes_until_nul(text(PATH_FIELD)?).ok()?.to_bytes()).into())
        })
    }
}

fn number(bytes: &[u8], offset: usize) -> Option<usize> {
    Some(u32::from_ne_bytes(*bytes.get(offset..)?.first_chunk()?) as usize)
}
