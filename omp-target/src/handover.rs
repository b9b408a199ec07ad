//! Leaves a program with GPU code that this library cannot run to LLVM's offload library.
//!
//! `omp run` does that itself for a program that it can read. This is for the rest: children, and libraries that are
//! opened later. It works only if that code is the first to be registered, since one library must own all the devices.

use std::ffi::CString;

use omp_abi::image::ImageKind;
use omp_abi::offload::SONAME;

use crate::descriptor::Descriptor;
use crate::loader::{Handle, Object};
use crate::{device, host, library};

/// Returns whether LLVM's library has taken the code, and with it all later calls.
pub fn try_for(descriptor: &Descriptor) -> bool {
    let has = |kind| descriptor.images().any(|image| ImageKind::of(image) == kind);
    if !has(ImageKind::OtherGpu) || host::settings().is_disabled {
        return false;
    }
    let object = descriptor.object();
    let file = object.as_ref().map(|object| object.path.clone()).unwrap_or_default();
    let is_first = library::newest() == 0 && !device::are_started();
    let Some((path, other, register)) = object.filter(|_| is_first).and_then(|object| find_other(&object)) else {
        if has(ImageKind::Cpu) && !has(ImageKind::Nvidia) {
            host::warn(format_args!("{file:?} has GPU code that needs LLVM's {SONAME}. Its CPU code runs instead."));
        }
        return false;
    };
    host::warn(format_args!(
        "{file:?} has GPU code that this library cannot run, so {path:?} takes over all offloading."
    ));
    // SAFETY: the other library has the same entry points, and is never closed.
    unsafe {
        omp_abi::relay::relay_to(|name| other.symbol(name).unwrap_or(0) as _);
        std::mem::forget(other);
        std::mem::transmute::<usize, unsafe extern "C" fn(&Descriptor)>(register)(descriptor);
    }
    true
}

/// The library that `object` would have loaded but for this one, and its `__tgt_register_lib`.
fn find_other(object: &Object) -> Option<(CString, Handle, usize)> {
    object.handle()?.search_path().into_iter().find_map(|folder| {
        let path = CString::new([folder.as_bytes(), b"/", SONAME.as_bytes()].concat()).ok()?;
        let other = Handle::open(&path).ok().filter(|other| other.symbol(c"ompx_has_cpu_devices").is_none())?;
        let register = other.symbol(c"__tgt_register_lib")?;
        Some((path, other, register))
    })
}
