//! The debugger's callbacks: the only way to the target, and the only source of memory.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::fmt;
use std::ptr::{NonNull, null, null_mut};
use std::sync::{Mutex, PoisonError};

use super::{Address, required};
use crate::{Error, Memory, Result};

/// The debugger's name for an address space.
pub type Context = *mut c_void;

type Allocate = unsafe extern "C" fn(u64, *mut *mut c_void) -> c_int;
type Free = unsafe extern "C" fn(*mut c_void) -> c_int;
type Sizes = unsafe extern "C" fn(Context, *mut [u8; 6]) -> c_int;
type LookUp = unsafe extern "C" fn(Context, *mut c_void, *const c_char, *mut Address, *const c_char) -> c_int;
type Read = unsafe extern "C" fn(Context, *mut c_void, *const Address, u64, *mut c_void) -> c_int;

/// The start of `ompd_callbacks_t`. The library needs none of the others.
#[repr(C)]
pub struct Table {
    allocate: Option<Allocate>,
    free: Option<Free>,
    print: *const c_void,
    sizes: Option<Sizes>,
    look_up: Option<LookUp>,
    read: Option<Read>,
}

/// The callbacks, each of which is there.
#[derive(Clone, Copy)]
pub struct Debugger {
    allocate: Allocate,
    free: Free,
    sizes: Sizes,
    look_up: LookUp,
    read: Read,
}

static DEBUGGER: Mutex<Option<Debugger>> = Mutex::new(None);

impl Debugger {
    /// # Safety
    /// The callbacks behave as the specification says.
    pub unsafe fn new(table: &Table) -> Result<Self> {
        Ok(Self {
            allocate: required(table.allocate)?,
            free: required(table.free)?,
            sizes: required(table.sizes)?,
            look_up: required(table.look_up)?,
            read: required(table.read)?,
        })
    }

    /// Returns the one that was installed before.
    pub fn install(debugger: Option<Self>) -> Option<Self> {
        std::mem::replace(&mut DEBUGGER.lock().unwrap_or_else(PoisonError::into_inner), debugger)
    }

    pub fn get() -> Result<Self> {
        DEBUGGER.lock().unwrap_or_else(PoisonError::into_inner).ok_or(Error::NoCallbacks)
    }

    /// Memory that is aligned for any handle.
    pub fn allocate(self, size: usize) -> Result<NonNull<u8>> {
        let mut memory = null_mut();
        // SAFETY: the promise made to `new`.
        let code = unsafe { (self.allocate)(size as u64, &mut memory) };
        NonNull::new(memory.cast()).filter(|_| code == 0).ok_or(Error::NoMemory)
    }

    /// # Safety
    /// `memory` came from [`Self::allocate`], and is not used again.
    pub unsafe fn free(self, memory: NonNull<u8>) {
        // SAFETY: the caller's promise.
        unsafe { (self.free)(memory.as_ptr().cast()) };
    }

    /// Where `symbol` is, in a target that has our runtime.
    pub fn look_up(self, context: Context, symbol: &CStr) -> Result<u64> {
        let mut found = Address::from(0);
        // SAFETY: the promise made to `new`. The first call lets the debugger refuse a context that it does not know.
        unsafe {
            if (self.sizes)(context, &mut [0; 6]) != 0 {
                return Err(Error::BadInput);
            }
            match (self.look_up)(context, null_mut(), symbol.as_ptr(), &mut found, null()) {
                0 if found.address != 0 => Ok(found.address),
                _ => Err(Error::Incompatible),
            }
        }
    }
}

/// An address space, read through the callback.
#[derive(Clone, Copy)]
pub struct Remote(pub Context);

impl Memory for Remote {
    fn read(&self, address: u64, buffer: &mut [u8]) -> Result<()> {
        let (read, size) = (Debugger::get()?.read, buffer.len() as u64);
        // SAFETY: the promise made to `Debugger::new`, and the buffer has that size.
        let code = unsafe { read(self.0, null_mut(), &address.into(), size, buffer.as_mut_ptr().cast()) };
        if code == 0 { Ok(()) } else { Err(Error::Unreadable) }
    }
}

/// Bytes in the debugger's memory, which are freed unless they are handed over. They are followed by a NUL.
pub struct Text {
    debugger: Debugger,
    start: NonNull<u8>,
    len: usize,
}

impl Text {
    /// Above any that the runtime has, since an environment is smaller.
    const LONGEST: u64 = 64 << 20;

    pub fn zeroed(len: u64) -> Result<Self> {
        if len > Self::LONGEST {
            return Err(Error::Damaged);
        }
        let (debugger, len) = (Debugger::get()?, len as usize);
        let start = debugger.allocate(len + 1)?;
        // SAFETY: that many bytes have been allocated.
        unsafe { start.write_bytes(0, len + 1) };
        Ok(Self { debugger, start, len })
    }

    /// What `print` writes. It runs twice: to measure, and then to fill.
    pub fn printed(print: impl Fn(&mut dyn FnMut(fmt::Arguments)) -> Result<()>) -> Result<Self> {
        struct Counter(u64);
        impl fmt::Write for Counter {
            fn write_str(&mut self, piece: &str) -> fmt::Result {
                self.0 += piece.len() as u64;
                Ok(())
            }
        }
        let mut counter = Counter(0);
        print(&mut |piece| _ = fmt::write(&mut counter, piece))?;
        let mut text = Self::zeroed(counter.0)?;
        let mut rest = text.bytes();
        print(&mut |piece| _ = std::io::Write::write_fmt(&mut rest, piece))?;
        Ok(text)
    }

    pub fn of(value: impl fmt::Display) -> Result<Self> {
        Self::printed(|print| {
            print(format_args!("{value}"));
            Ok(())
        })
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: `zeroed` has allocated and initialized them, and they are this value's alone.
        unsafe { std::slice::from_raw_parts_mut(self.start.as_ptr(), self.len) }
    }

    pub fn hand_over(self) -> *const c_char {
        std::mem::ManuallyDrop::new(self).start.as_ptr().cast()
    }
}

impl Drop for Text {
    fn drop(&mut self) {
        // SAFETY: it has not been handed over.
        unsafe { self.debugger.free(self.start) }
    }
}
