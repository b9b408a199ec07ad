//! The C functions of OMPD. Each checks its arguments, asks the [`crate::Target`], and stores the answer.

/// Exports functions whose bodies give a `Result<()>`, as an `ompd_rc_t`.
macro_rules! functions {
    ($($(#[$attribute:meta])* fn $name:ident($($parameters:tt)*) $body:block)+) => {$(
        $(#[$attribute])*
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($parameters)*) -> std::ffi::c_int {
            $crate::c::return_code(|| $body)
        }
    )+};
}

mod debugger;
mod handles;
mod icvs;
mod parallel;
mod process;
mod settings;
mod subjects;
mod task;
mod thread;

use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::{Error, Result};

/// A pointer for a result, which the caller may have left null.
type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;

fn required<T>(argument: Option<T>) -> Result<T> {
    argument.ok_or(Error::BadInput)
}

/// Stores an answer, which is not worked out if there is no place for it.
fn answer<T>(out: Out<T>, value: impl FnOnce() -> Result<T>) -> Result<()> {
    required(out)?.write(value()?);
    Ok(())
}

fn return_code(body: impl FnOnce() -> Result<()>) -> c_int {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or(Err(Error::Damaged)).map_or_else(|error| error as c_int, |()| 0)
}

/// `ompd_address_t`.
#[repr(C)]
struct Address {
    segment: u64,
    address: u64,
}

impl From<u64> for Address {
    fn from(address: u64) -> Self {
        Self { segment: 0, address }
    }
}
