//! The lock routines. A lock lives in the program's own variable, so there is nothing to allocate or free.

use std::ffi::c_int;
use std::mem::MaybeUninit;

use omp_core::ompt::{MutexKind, SyncHint};
use omp_core::raw::{Lock, NestLock};
use omp_core::site::Site;

use crate::abi::thread;

omp_abi::represents!(within Lock as omp_lock_t, MaybeUninit<Lock> as omp_lock_t);
omp_abi::represents!(within NestLock as omp_nest_lock_t, MaybeUninit<NestLock> as omp_nest_lock_t);

fn init(lock: &mut MaybeUninit<Lock>, hint: u32, site: Site) {
    thread().report_new_lock(lock.write(Lock::new()), MutexKind::Lock, SyncHint::from_bits_retain(hint), site);
}

fn init_nested(lock: &mut MaybeUninit<NestLock>, hint: u32, site: Site) {
    let lock = lock.write(NestLock::default()).as_lock();
    thread().report_new_lock(lock, MutexKind::NestLock, SyncHint::from_bits_retain(hint), site);
}

/// Intel's compilers call each under another name, with two more arguments in front.
macro_rules! lock_routines {
    ($(fn $name:ident($site:ident; $($parameter:ident: $type:ty),+) $(-> $result:ty)? $body:block)+) => {$(
        routines! {
            fn [omp_ $name]($site; $($parameter: $type),+) $(-> $result)? $body
        }
        entry! {
            fn [__kmpc_ $name]($site; _loc: usize, _id: i32, $($parameter: $type),+) $(-> $result)? $body
        }
    )+};
}

lock_routines! {
    fn init_lock(site; lock: &mut MaybeUninit<Lock>) {
        init(lock, 0, site);
    }

    fn init_lock_with_hint(site; lock: &mut MaybeUninit<Lock>, hint: u32) {
        init(lock, hint, site);
    }

    fn destroy_lock(site; lock: &Lock) {
        thread().report_lock_end(lock, MutexKind::Lock, site);
    }

    fn set_lock(site; lock: &Lock) {
        fast_path!(thread => thread.lock_fast(lock); otherwise thread.lock(lock, MutexKind::Lock, SyncHint::empty(), site))
    }

    fn unset_lock(site; lock: &Lock) {
        fast_path!(thread => thread.unlock_fast(lock); otherwise thread.unlock(lock, MutexKind::Lock, site))
    }

    fn test_lock(site; lock: &Lock) -> c_int {
        thread().try_lock(lock, MutexKind::TestLock, site).into()
    }

    fn init_nest_lock(site; lock: &mut MaybeUninit<NestLock>) {
        init_nested(lock, 0, site);
    }

    fn init_nest_lock_with_hint(site; lock: &mut MaybeUninit<NestLock>, hint: u32) {
        init_nested(lock, hint, site);
    }

    fn destroy_nest_lock(site; lock: &NestLock) {
        thread().report_lock_end(lock.as_lock(), MutexKind::NestLock, site);
    }

    fn set_nest_lock(site; lock: &NestLock) {
        fast_path!(thread => thread.lock_nested_fast(lock); otherwise _ = thread.lock_nested(lock, true, site))
    }

    fn unset_nest_lock(site; lock: &NestLock) {
        fast_path!(thread => thread.unlock_nested_fast(lock); otherwise thread.unlock_nested(lock, site))
    }

    fn test_nest_lock(site; lock: &NestLock) -> u32 {
        thread().lock_nested(lock, false, site)
    }
}
