//! The one thread-local pointer, from `std`.

use std::cell::Cell;

thread_local!(static THREAD: Cell<*const ()> = const { Cell::new(std::ptr::null()) });

#[inline]
pub fn thread_pointer() -> *const () {
    THREAD.get()
}

pub fn set_thread_pointer(pointer: *const ()) {
    THREAD.set(pointer);
}
