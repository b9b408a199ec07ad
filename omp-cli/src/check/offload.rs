//! Decides whose offload library a program gets.

use std::ffi::OsStr;

use omp_abi::image::{ImageKind, images_in};
use omp_abi::offload::SONAME;

use super::search::Object;
use crate::elf::Elf;

/// What to do about `libomptarget`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Offload {
    /// Ours is first on the search path, for the program or child that asks for one.
    #[default]
    Offered,
    /// Ours is loaded beforehand, since an RPATH would find another first.
    Preloaded,
    /// The program carries GPU code that only LLVM's library can run, and keeps that.
    Kept,
}

/// `objects` are the program and the libraries that it starts with.
pub fn choose(objects: &[Object]) -> Offload {
    let name = OsStr::new(SONAME);
    let users = || objects.iter().filter(|object| object.needed.iter().any(|needed| needed == name));
    if users().any(needs_llvms_library) {
        Offload::Kept
    } else if users().any(|object| object.has_in_rpath(name)) {
        Offload::Preloaded
    } else {
        Offload::Offered
    }
}

fn needs_llvms_library(object: &Object) -> bool {
    let section = Elf::parse(&object.bytes).map(|elf| elf.section(".llvm.offloading")).unwrap_or_default();
    images_in(section).any(|image| ImageKind::of(image) == ImageKind::OtherGpu)
}
