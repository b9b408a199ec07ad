//! Nestable locks.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use omp_ompt::{Endpoint, MutexKind, SyncHint};

use super::Lock;
use crate::mode;
use crate::site::Site;
use crate::thread::Thread;

/// A lock that its owning task may set again, in eight bytes, as gfortran allots. All-zero memory is an unlocked one.
#[derive(Default)]
#[repr(C)]
pub struct NestLock {
    lock: Lock,
    /// Relaxed, and never an RMW: only the holder uses it.
    depth: AtomicU32,
}

impl NestLock {
    /// The lock that tools know it by.
    pub fn as_lock(&self) -> &Lock {
        &self.lock
    }

    #[inline(always)]
    fn change_depth(&self, change: i32) -> u32 {
        let depth = self.depth.load(Relaxed).saturating_add_signed(change);
        self.depth.store(depth, Relaxed);
        depth
    }

    /// Sets it, waiting for it if `block`. Returns the new depth, or zero if it is another task's.
    #[inline]
    pub fn set(&self, thread: &Thread, block: bool, site: Site) -> u32 {
        let (lock, kind) = (&self.lock, if block { MutexKind::NestLock } else { MutexKind::TestNestLock });
        if lock.is_held_by(thread) {
            lock.report_attempt(thread, kind, SyncHint::empty(), site);
            emit_at!(thread, site, NestLock(Endpoint::Begin, lock.id()));
        } else if block {
            lock.set(thread, kind, SyncHint::empty(), site);
        } else if !lock.test(thread, kind, site) {
            return 0;
        }
        self.change_depth(1)
    }

    /// [`Self::set`], if that takes no waiting and no tool is attached.
    #[inline(always)]
    pub fn set_fast(&self, thread: &Thread) -> Option<()> {
        (!mode::is_traced() && !thread.chain.get().is_unrecorded()).then_some(())?;
        if self.lock.0.holder() != thread.recorded_task().id {
            self.lock.set_fast(thread)?;
        }
        self.change_depth(1);
        Some(())
    }

    /// Unsets it once.
    #[inline]
    pub fn unset(&self, thread: &Thread, site: Site) {
        if self.change_depth(-1) == 0 {
            self.lock.unset(thread, MutexKind::NestLock, site);
        } else {
            emit_at!(thread, site, NestLock(Endpoint::End, self.lock.id()));
        }
    }

    /// [`Self::unset`], if no tool is attached.
    #[inline(always)]
    pub fn unset_fast(&self, thread: &Thread) -> Option<()> {
        (!mode::is_traced()).then(|| {
            if self.change_depth(-1) == 0 {
                self.lock.release(thread);
            }
        })
    }
}
