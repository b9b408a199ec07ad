//! Locks, critical sections, and the lock behind atomics that the processor cannot do.

#![forbid(unsafe_code)]

#[cfg(feature = "c-abi")]
pub(crate) mod nest;

use std::sync::atomic::{AtomicU32, Ordering::*, fence};

use crossbeam_utils::CachePadded;
use omp_ompt::{MutexImpl, MutexKind, SyncHint, ThreadState, WaitId};

use crate::mode;
use crate::site::Site;
use crate::sync::word_lock::WordLock;
use crate::thread::{Thread, contend, report};

/// A simple lock in four bytes, as gcc allots. All-zero memory is an unlocked one.
#[derive(Default)]
#[repr(transparent)]
pub struct Lock(WordLock);

/// The lock of `critical` with no name, where the compiler supplies none.
pub static UNNAMED_CRITICAL: CachePadded<Lock> = CachePadded::new(Lock::new());
/// The lock around an atomic operation that the processor cannot do.
pub static ATOMIC_LOCK: CachePadded<Lock> = CachePadded::new(Lock::new());

/// For the child of a `fork`, whose one thread cannot be in the middle of an atomic operation.
pub(crate) fn free_atomic_lock() {
    ATOMIC_LOCK.0.unlock();
}

/// The `flush` construct.
pub fn flush(thread: &Thread, site: Site) {
    fence(SeqCst);
    emit_at!(thread, site, Flush(&thread.data));
}

impl Lock {
    /// An unlocked lock.
    pub const fn new() -> Self {
        Self(WordLock(AtomicU32::new(0)))
    }

    /// Whether `thread`'s current task holds it.
    pub fn is_held_by(&self, thread: &Thread) -> bool {
        self.0.holder() == thread.task().id
    }

    fn id(&self) -> WaitId {
        WaitId::of(self)
    }

    /// Tells tools that the program has initialized it.
    #[inline]
    pub fn report_init(&self, thread: &Thread, kind: MutexKind, hint: SyncHint, site: Site) {
        emit_at!(thread, site, LockInit(kind, hint, MutexImpl::Spin, self.id()));
    }

    /// Tells tools that the program is destroying it.
    #[inline]
    pub fn report_destroy(&self, thread: &Thread, kind: MutexKind, site: Site) {
        emit_at!(thread, site, LockDestroy(kind, self.id()));
    }

    #[inline(always)]
    fn report_attempt(&self, thread: &Thread, kind: MutexKind, hint: SyncHint, site: Site) {
        emit_at!(thread, site, MutexAcquire(kind, hint, MutexImpl::Spin, self.id()));
    }

    #[inline(always)]
    fn note_acquired(&self, thread: &Thread, kind: MutexKind, site: Site) {
        count_lock(thread);
        emit_at!(thread, site, MutexAcquired(kind, self.id()));
    }

    /// Sets it, or enters its critical section.
    #[inline(always)]
    pub fn set(&self, thread: &Thread, kind: MutexKind, hint: SyncHint, site: Site) {
        let _entered = report::enter(thread, site);
        self.report_attempt(thread, kind, hint, site);
        let state = match kind {
            MutexKind::Critical => ThreadState::WaitCritical,
            MutexKind::Atomic => ThreadState::WaitAtomic,
            _ => ThreadState::WaitLock,
        };
        contend::acquire(thread, &self.0, state);
        self.note_acquired(thread, kind, site);
    }

    /// [`Self::set`], if the lock is free and no tool is attached.
    #[inline(always)]
    pub fn set_fast(&self, thread: &Thread) -> Option<()> {
        (!mode::is_traced() && self.0.try_lock(thread.recorded_task().id)).then(|| count_lock(thread))
    }

    /// Sets it if it is free.
    #[inline]
    pub fn test(&self, thread: &Thread, kind: MutexKind, site: Site) -> bool {
        self.report_attempt(thread, kind, SyncHint::empty(), site);
        let acquired = self.0.holder() == 0 && self.0.try_lock(thread.task().id);
        if acquired {
            self.note_acquired(thread, kind, site);
        }
        acquired
    }

    /// Unsets it, or leaves its critical section.
    #[inline(always)]
    pub fn unset(&self, thread: &Thread, kind: MutexKind, site: Site) {
        let id = self.id();
        self.release(thread);
        emit_at!(thread, site, MutexReleased(kind, id));
    }

    /// [`Self::unset`], if no tool is attached.
    #[inline(always)]
    pub fn unset_fast(&self, thread: &Thread) -> Option<()> {
        (!mode::is_traced()).then(|| self.release(thread))
    }

    #[inline(always)]
    fn release(&self, thread: &Thread) {
        // Programs do unset locks that another thread has set.
        thread.member().counters.locks_held.update(|held| held.saturating_sub(1));
        contend::release(&self.0);
    }

    /// Whether its holder cannot go on before the current task does: the holder is suspended on this thread, or has
    /// started a region that the current task is in.
    #[inline(always)]
    pub fn would_wait_for_itself(&self, thread: &Thread) -> bool {
        #[inline(never)]
        fn is_held_above(thread: &Thread, holder: u32) -> bool {
            let mut is_waited_for = true;
            for task in std::iter::successors(Some(thread.recorded_task().share()), |task| task.parent.get()) {
                if task.id == holder {
                    return is_waited_for || task.member.get().is_held_by(thread);
                }
                is_waited_for = !task.is_explicit();
            }
            false
        }
        (thread.member().holds_lock() || thread.team().level > 1) && is_held_above(thread, self.0.holder())
    }
}

#[inline(always)]
fn count_lock(thread: &Thread) {
    thread.member().counters.locks_held.update(|held| held.wrapping_add(1));
}
