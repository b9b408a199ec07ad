//! Finds out, before a program starts, whether it can run on this runtime.
//!
//! Left to itself, the loader reports a missing function only when it is first called, perhaps hours in, or takes it
//! from another runtime that knows nothing of our threads. A file that cannot be read or parsed is left to the loader.
#![forbid(unsafe_code)]

mod loader_cache;
mod needs;
mod offload;
mod search;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

pub use offload::Offload;
use omp_engine::message::warn;

use crate::elf::Elf;
use crate::failure::Failure;
use crate::{libraries, sys};

/// Text that libgomp, and that LLVM's and Intel's runtimes, hold even when stripped.
const RUNTIME_MARKS: [&[u8]; 2] = [b"\nlibgomp: ", b"__KMP_REGISTERED_LIB_"];

/// Warns if `file` will keep its own runtime, and fails if it needs what ours does not have.
pub fn program(file: &Path) -> Result<Offload, Failure> {
    let Ok(bytes) = sys::map(file) else { return Ok(Offload::default()) };
    if !bytes.starts_with(&object::elf::ELFMAG) {
        return Ok(Offload::default());
    }
    let runtime = libraries::runtime();
    let Some(program) = Elf::parse(&bytes).filter(|program| program.machine() == runtime.machine()) else {
        warn(format_args!("{file:?} is not built for this processor, so its OpenMP runtime cannot be replaced."));
        return Ok(Offload::default());
    };
    if is_privileged(file) {
        warn(format_args!(
            "{file:?} is set-uid or set-gid, or has capabilities. When that changes its privileges, \
             its OpenMP runtime cannot be replaced, and it runs on its own."
        ));
    }
    if holds_a_runtime(&program) && !is_this_command(file) {
        warn(format_args!(
            "{file:?} is statically linked with its own OpenMP runtime, which cannot be replaced. \
             It runs on that one; link it dynamically to use this one."
        ));
    }
    let objects = search::load_order(file, bytes, runtime.machine());
    needs::check(&objects, &runtime)?;
    Ok(offload::choose(&objects))
}

/// The program that the kernel starts in order to run `file`: a script's interpreter, or a binary's loader.
pub fn interpreter(file: &Path) -> Option<OsString> {
    let bytes = sys::map(file).ok()?;
    let name = match bytes.strip_prefix(b"#!") {
        Some(line) => line.split(|byte| b" \t\n".contains(byte)).find(|word| !word.is_empty())?,
        None => Elf::parse(&bytes)?.interpreter()?,
    };
    Some(OsStr::from_bytes(name).into())
}

fn is_privileged(file: &Path) -> bool {
    file.metadata().is_ok_and(|metadata| metadata.mode() & (libc::S_ISUID | libc::S_ISGID) != 0)
        || sys::has_capabilities(file)
}

fn holds_a_runtime(program: &Elf<'_>) -> bool {
    // Every runtime sizes its threads' stacks. Asking that first spares most programs the search.
    let may_hold_one = program.interpreter().is_none()
        || program.imports().iter().any(|import| import.name == b"pthread_attr_setstacksize");
    may_hold_one && RUNTIME_MARKS.iter().any(|mark| memchr::memmem::find(program.constants(), mark).is_some())
}

/// `omp` holds the marks because it looks for them.
fn is_this_command(file: &Path) -> bool {
    std::env::current_exe().is_ok_and(|this| file.canonicalize().is_ok_and(|file| file == this))
}
