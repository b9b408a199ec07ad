//! One atomic read-modify-write of any plain type.
//!
//! A target that fits an instruction and is aligned for it uses that instruction; any other uses the engine's lock.
//! The choice depends on the address and size alone, so all accesses to one variable agree. The entries are not told
//! the construct's memory order, so everything is SeqCst.

use std::mem::transmute_copy;
use std::num::Wrapping;
use std::ops::Add;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};
use std::{ptr, slice};

use omp_engine::site::Site;

/// A variable's values before and after an update.
pub struct Change<T> {
    pub old: T,
    pub new: T,
}

/// Runs `$native` with `$cell` as the atomic integer at `$target`, if there can be one there.
macro_rules! with_atomic {
    ($target:ident: $type:ty, |$cell:ident: $bits:ident| $native:expr) => {
        with_atomic!($target $type, $cell $bits $native; AtomicU8 u8, AtomicU16 u16, AtomicU32 u32, AtomicU64 u64)
    };
    ($target:ident $type:ty, $cell:ident $bits:ident $native:expr; $($atomic:ident $integer:ty),+) => {$(
        if size_of::<$type>() == size_of::<$atomic>() && $target.cast::<$atomic>().is_aligned() {
            type $bits = $integer;
            let $cell = $atomic::from_ptr($target.cast());
            return $native;
        }
    )+};
}

/// Replaces `*target` by `compute` of it, which may run several times.
///
/// # Safety
/// `target` is valid, and meanwhile accessed only through this module. `T` has no padding, and no invalid values.
#[inline]
pub unsafe fn update<T: Copy>(site: Site, target: *mut T, compute: impl Fn(T) -> T) -> Change<T> {
    // SAFETY: `T` and `Bits` have the same size, and both take any bits. The rest is the caller's duty.
    unsafe {
        with_atomic!(target: T, |cell: Bits| {
            let mut old = cell.load(SeqCst);
            loop {
                let new: Bits = transmute_copy(&compute(transmute_copy(&old)));
                // Storing the same bits would take the cache line for nothing, and fault on a read-only variable.
                match if new == old { Ok(old) } else { cell.compare_exchange_weak(old, new, SeqCst, SeqCst) } {
                    Ok(_) => break Change { old: transmute_copy(&old), new: transmute_copy(&new) },
                    Err(current) => old = current,
                }
            }
        });
        update_locked(site, target, &compute)
    }
}

/// Adds to an integer, with an instruction that never has to retry.
///
/// # Safety
/// As for [`update`].
#[inline]
pub unsafe fn add<T: Copy>(site: Site, target: *mut T, addend: T) -> Change<T>
where
    Wrapping<T>: Add<Output = Wrapping<T>>,
{
    let sum = |old| (Wrapping(old) + Wrapping(addend)).0;
    // SAFETY: `T` is an integer of the same size as `Bits`. The rest is the caller's duty.
    unsafe {
        with_atomic!(target: T, |cell: Bits| {
            let old = transmute_copy(&cell.fetch_add(transmute_copy::<T, Bits>(&addend), SeqCst));
            Change { old, new: sum(old) }
        });
        update_locked(site, target, &sum)
    }
}

/// # Safety
/// As for [`update`].
#[inline(never)]
unsafe fn update_locked<T: Copy>(site: Site, target: *mut T, compute: &dyn Fn(T) -> T) -> Change<T> {
    // SAFETY: every access to this target holds the lock. `T` has no padding, so all its bytes can be compared.
    locked(site, || unsafe {
        let old = target.read_unaligned();
        let new = compute(old);
        let bytes = |value: &T| slice::from_raw_parts(ptr::from_ref(value).cast::<u8>(), size_of::<T>());
        if bytes(&new) != bytes(&old) {
            target.write_unaligned(new);
        }
        Change { old, new }
    })
}

/// Runs `access` under the lock that all atomics without an instruction share.
pub fn locked<R>(site: Site, access: impl FnOnce() -> R) -> R {
    crate::abi::begin_atomic(site);
    let result = access();
    crate::abi::end_atomic(site);
    result
}
