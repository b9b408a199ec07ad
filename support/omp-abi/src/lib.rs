//! What `libomp.so` and `libomptarget.so` share. None of this is a stable interface.

pub mod entry;
pub mod gcc;
pub mod header;
pub mod image;
pub mod linker;
pub mod offload;
pub mod rectangle;
pub mod relay;
pub mod versions;

/// A C array.
///
/// # Safety
/// `items` has `count` elements, if that is positive.
#[inline(always)]
pub unsafe fn list<'a, T>(items: *const T, count: impl TryInto<usize>) -> &'a [T] {
    match count.try_into() {
        // SAFETY: the caller's duty is the same.
        Ok(count @ 1..) => unsafe { std::slice::from_raw_parts(items, count) },
        _ => &[],
    }
}
