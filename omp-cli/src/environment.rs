//! The environment variables that make the dynamic loader choose this runtime, in a program and in its children.
#![forbid(unsafe_code)]

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::check::Offload;
use crate::libraries::{FORWARDERS, OFFLOAD, RUNTIME, is_openmp_runtime};

/// AddressSanitizer stops if a library precedes it, in case that one defines malloc. Ours does not.
pub const ASAN_OPTION: &str = "verify_asan_link_order=0";

/// The variables to set, given the folder of unpacked libraries. What the user had in them is kept.
pub fn for_runtime_in(folder: &Path, offload: Offload) -> [(&'static str, OsString); 3] {
    [
        ("LD_PRELOAD", preloads(folder, offload).join(OsStr::new(":"))),
        prepend("LD_LIBRARY_PATH", folder.as_os_str()),
        prepend("ASAN_OPTIONS", OsStr::new(ASAN_OPTION)),
    ]
}

/// The libraries that the user preloads.
pub fn user_preloads() -> Vec<OsString> {
    let list = env::var_os("LD_PRELOAD").unwrap_or_default();
    let names = list.as_bytes().split(|byte| b": ".contains(byte));
    names.filter(|name| !name.is_empty()).map(|name| OsStr::from_bytes(name).into()).collect()
}

/// Full paths, because the loader would look for a bare name in the program's RPATH first. Being preloaded also puts
/// our symbols before those of a renamed copy of another runtime.
fn preloads(folder: &Path, offload: Offload) -> Vec<OsString> {
    let files = [RUNTIME].into_iter().chain(FORWARDERS.map(|(file, _)| file));
    let files = files.chain((offload == Offload::Preloaded).then_some(OFFLOAD));
    let ours: Vec<OsString> = files.map(|file| folder.join(file).into()).collect();
    let mut list = user_preloads();
    list.retain(|name| !ours.contains(name));
    // Allocators and wrappers of OpenMP calls need to stay in front. Another runtime must not.
    let place = list.iter().position(|name| is_openmp_runtime(name)).unwrap_or(list.len());
    list.splice(place..place, ours);
    list
}

/// Puts `item` at the front of a list separated by colons, unless an outer `omp run` already has.
fn prepend(name: &'static str, item: &OsStr) -> (&'static str, OsString) {
    let value = match env::var_os(name).filter(|list| !list.is_empty()) {
        // No trailing colon: to the loader, an empty entry is the current folder.
        None => item.into(),
        Some(list) if env::split_paths(&list).next().is_some_and(|first| first == item) => list,
        Some(list) => [item, &list].join(OsStr::new(":")),
    };
    (name, value)
}
