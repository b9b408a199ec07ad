//! The library's own life and versions, and address spaces.

use std::ffi::{CStr, c_char, c_void};

use omp_layout::OPENMP_VERSION;

use super::debugger::{Context, Debugger, Table};
use super::handles::Handle;
use super::subjects::{Opened, Space};
use super::{Out, answer, required};
use crate::Error;

/// OpenMP 5.0, 5.1 and 5.2, whose functions and callbacks are the same.
const API_VERSIONS: [i64; 3] = [201_811, 202_011, OPENMP_VERSION as i64];
const DESCRIPTION: &str = concat!("omp-ompd ", env!("CARGO_PKG_VERSION"), ", for OpenMP 5.2\0");
const OPENMP_NAME: &CStr = c"5.2";

functions! {
    fn ompd_initialize(api_version: i64, table: Option<&Table>) {
        // SAFETY: the debugger vouches for its callbacks.
        let debugger = unsafe { Debugger::new(required(table)?) }?;
        if !API_VERSIONS.contains(&api_version) {
            return Err(Error::Unsupported);
        }
        Debugger::install(Some(debugger));
        Ok(())
    }

    /// Handles can still be released afterwards.
    fn ompd_finalize() {
        Debugger::install(None).map(drop).ok_or(Error::Unsupported)
    }

    fn ompd_get_api_version(version: Out<i64>) {
        answer(version, || Ok(OPENMP_VERSION.into()))
    }

    fn ompd_get_version_string(string: Out<*const c_char>) {
        answer(string, || Ok(DESCRIPTION.as_ptr().cast()))
    }

    fn ompd_process_initialize(context: Context, space: Out<Handle>) {
        answer(space, || if context.is_null() { Err(Error::BadInput) } else { Space::open(context) })
    }

    /// Target regions that run on the host are in the process's own address space, and no other has our records.
    fn ompd_device_initialize(space: Handle, _: Context, _kind: u64, _size: u64, _id: *mut c_void, device: Out<Handle>) {
        Opened::space(space)?;
        answer(device, || Err(Error::Unsupported))
    }

    fn ompd_rel_address_space_handle(space: Handle) {
        space.release::<Space>()
    }

    fn ompd_get_omp_version(space: Handle, version: Out<i64>) {
        Opened::space(space)?;
        answer(version, || Ok(OPENMP_VERSION.into()))
    }

    fn ompd_get_omp_version_string(space: Handle, string: Out<*const c_char>) {
        Opened::space(space)?;
        answer(string, || Ok(OPENMP_NAME.as_ptr()))
    }
}
