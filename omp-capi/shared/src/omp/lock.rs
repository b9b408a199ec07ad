//! The lock routines. A lock lives in the program's own variable, so there is nothing to allocate or free.

use std::ffi::c_int;
use std::mem::MaybeUninit;

use omp_engine::raw::{Lock, NestLock};
use omp_engine::site::Site;
use omp_ompt::{MutexKind, SyncHint};

use crate::abi::thread;

omp_abi::represents!(within Lock as omp_lock_t, MaybeUninit<Lock> as omp_lock_t);
omp_abi::represents!(within NestLock as omp_nest_lock_t, MaybeUninit<NestLock> as omp_nest_lock_t);

fn init(lock: &mut MaybeUninit<Lock>, hint: u32, site: Site) {
    lock.write(Lock::new()).report_init(thread(), MutexKind::Lock, SyncHint::from_bits_retain(hint), site);
}

fn init_nested(lock: &mut MaybeUninit<NestLock>, hint: u32, site: Site) {
    let lock = lock.write(NestLock::default()).as_lock();
    lock.report_init(thread(), MutexKind::NestLock, SyncHint::from_bits_retain(hint), site);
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
        lock.report_destroy(thread(), MutexKind::Lock, site);
    }

    fn set_lock(site; lock: &Lock) {
        fast_path!(thread, site => lock.set_fast(thread); otherwise lock.set(thread, MutexKind::Lock, SyncHint::empty(), site))
    }

    fn unset_lock(site; lock: &Lock) {
        fast_path!(thread, site => lock.unset_fast(thread); otherwise lock.unset(thread, MutexKind::Lock, site))
    }

    fn test_lock(site; lock: &Lock) -> c_int {
        lock.test(thread(), MutexKind::TestLock, site).into()
    }

    fn init_nest_lock(site; lock: &mut MaybeUninit<NestLock>) {
        init_nested(lock, 0, site);
    }

    fn init_nest_lock_with_hint(site; lock: &mut MaybeUninit<NestLock>, hint: u32) {
        init_nested(lock, hint, site);
    }

    fn destroy_nest_lock(site; lock: &NestLock) {
        lock.as_lock().report_destroy(thread(), MutexKind::NestLock, site);
    }

    fn set_nest_lock(site; lock: &NestLock) {
        fast_path!(thread, site => lock.set_fast(thread); otherwise _ = lock.set(thread, true, site))
    }

    fn unset_nest_lock(site; lock: &NestLock) {
        fast_path!(thread, site => lock.unset_fast(thread); otherwise lock.unset(thread, site))
    }

    fn test_nest_lock(site; lock: &NestLock) -> u32 {
        lock.set(thread(), false, site)
    }
}
