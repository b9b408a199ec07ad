//! Locks, critical sections, and the lock behind atomics that the processor cannot do.

use std::cell::Cell;

use crossbeam_utils::CachePadded;
use omp_ompt::{Endpoint, MutexImpl, MutexKind, SyncHint, ThreadState, WaitId};

use crate::fork_safe::Published;
use crate::mode;
use crate::policy::WAKE_UP;
use crate::site::Site;
use crate::sync::word_lock::{LockQueue, WordLock};
use crate::sys::clock::{self, Ticks};
use crate::thread::wait::WaitSpec;
use crate::thread::{Backoff, Thread};

/// A waiter looks at the lock ever less often, up to once in this many spins. That leaves its cache line, and the
/// data's, with the holder, which can then take the lock many times at full speed.
const LONGEST_BACKOFF: u32 = 64;
/// A waiter joins the queue after this long, even if it goes on spinning.
const LONGEST_UNQUEUED: Ticks = 16 * WAKE_UP;

/// Made when a thread first has to queue.
static QUEUE: Published<LockQueue> = Published::new();

/// A simple lock in four bytes, as gcc allots. All-zero memory is an unlocked one.
#[derive(Default)]
#[repr(transparent)]
pub struct Lock(WordLock);

/// A lock that its owning task may set again, in eight bytes, as gfortran allots. All-zero memory is an unlocked one.
#[derive(Default)]
#[repr(C)]
pub struct NestLock {
    lock: Lock,
    depth: Cell<u32>,
}

// SAFETY: only the lock's holder uses `depth`.
unsafe impl Sync for NestLock {}

impl Lock {
    /// An unlocked lock.
    pub const fn new() -> Self {
        Self(WordLock(std::sync::atomic::AtomicU32::new(0)))
    }

    /// Whether `thread`'s current task holds it.
    pub fn is_held_by(&self, thread: &Thread) -> bool {
        self.0.holder() == thread.task().id
    }

    fn id(&self) -> WaitId {
        WaitId::of(self)
    }
}

impl NestLock {
    /// The lock that tools know it by.
    pub fn as_lock(&self) -> &Lock {
        &self.lock
    }
}

/// The lock of `critical` with no name, where the compiler supplies none.
pub static UNNAMED_CRITICAL: CachePadded<Lock> = CachePadded::new(Lock::new());
static ATOMIC_LOCK: CachePadded<Lock> = CachePadded::new(Lock::new());

/// For the child of a `fork`, whose one thread cannot be in the middle of an atomic operation.
pub(crate) fn free_atomic_lock() {
    ATOMIC_LOCK.0.unlock();
    // SAFETY: the child has one thread.
    QUEUE.get().inspect(|queue| unsafe { queue.abandon() });
}

/// Frees a lock that [`Thread::acquire`] has taken.
#[inline(always)]
pub(crate) fn release(lock: &WordLock) {
    let address = std::ptr::from_ref(lock);
    lock.unlock();
    if let Some(queue) = QUEUE.get().filter(|queue| !queue.is_empty()) {
        queue.pass_on(address);
    }
}

impl Thread {
    /// Takes a lock without telling tools.
    #[inline(always)]
    pub(crate) fn acquire(&self, lock: &WordLock, state: ThreadState) {
        if !lock.try_lock(self.recorded_task().id) {
            self.contend(lock, state);
        }
    }

    #[inline(never)]
    fn contend(&self, lock: &WordLock, state: ThreadState) {
        let id = std::ptr::from_ref(lock).addr();
        let outer = self.waiting.replace(Some(WaitSpec { id, ..WaitSpec::plain(state) }));
        let (holder, start, mut gap) = (self.task().id, clock::now(), 4);
        let mut backoff = Backoff::new(&self.spin_policy);
        let mut spin = |backoff: &mut Backoff| {
            let spins = std::mem::replace(&mut gap, 0);
            gap = if self.spin_policy.is_crowded() { 1 } else { (2 * spins).min(LONGEST_BACKOFF) };
            (0..spins).all(|_| backoff.spin())
        };
        while !(spin(&mut backoff) && lock.holder() == 0 && lock.try_lock(holder)) {
            if backoff.spin() && clock::between(start, clock::now()) < LONGEST_UNQUEUED {
                continue;
            }
            // An errand may want any lock, so none must be handed to the thread during one. It leaves the queue for that.
            let (parker, idle_hook_timeout) = (&self.home.thread().bell.parker, self.idle_hook_timeout());
            let is_taken = QUEUE.get_or_init(LockQueue::default, |_| ()).acquire(lock, holder, parker, |is_ready| {
                let sleeps = !spin(&mut backoff);
                if sleeps {
                    parker.sleep_unless(Some(idle_hook_timeout.unwrap_or_else(|| backoff.next_timeout())), is_ready);
                    // The program's own locks stay as they are across a `fork`, since any thread may unset them.
                    if state == ThreadState::WaitCritical {
                        crate::lifecycle::fork::free_if_holder_is_lost(lock);
                    }
                }
                !sleeps || idle_hook_timeout.is_none()
            });
            if is_taken {
                break;
            }
            self.run_idle_hook_or(&mut backoff, |_, _| ());
        }
        backoff.finish();
        self.waiting.set(outer);
    }

    #[inline(always)]
    fn report_attempt(&self, lock: &Lock, kind: MutexKind, hint: SyncHint, site: Site) {
        emit_at!(self, site, MutexAcquire(kind, hint, MutexImpl::Spin, lock.id()));
    }

    #[inline(always)]
    fn count_lock(&self) {
        self.member().counters.locks_held.update(|held| held.wrapping_add(1));
    }

    #[inline(always)]
    fn note_acquired(&self, lock: &Lock, kind: MutexKind, site: Site) {
        self.count_lock();
        emit_at!(self, site, MutexAcquired(kind, lock.id()));
    }

    /// Tells tools of a lock that the program has initialized.
    #[inline]
    pub fn report_new_lock(&self, lock: &Lock, kind: MutexKind, hint: SyncHint, site: Site) {
        emit_at!(self, site, LockInit(kind, hint, MutexImpl::Spin, lock.id()));
    }

    /// Tells tools of a lock that the program is destroying.
    #[inline]
    pub fn report_lock_end(&self, lock: &Lock, kind: MutexKind, site: Site) {
        emit_at!(self, site, LockDestroy(kind, lock.id()));
    }

    /// Sets a lock, or enters a critical section.
    #[inline(always)]
    pub fn lock(&self, lock: &Lock, kind: MutexKind, hint: SyncHint, site: Site) {
        let _entered = self.enter(site);
        self.report_attempt(lock, kind, hint, site);
        let state = match kind {
            MutexKind::Critical => ThreadState::WaitCritical,
            MutexKind::Atomic => ThreadState::WaitAtomic,
            _ => ThreadState::WaitLock,
        };
        self.acquire(&lock.0, state);
        self.note_acquired(lock, kind, site);
    }

    /// Does the same if the lock is free and no tool is attached.
    #[inline(always)]
    pub fn lock_fast(&self, lock: &Lock) -> Option<()> {
        (!mode::is_traced() && lock.0.try_lock(self.recorded_task().id)).then(|| self.count_lock())
    }

    /// Whether the lock's holder cannot go on before the current task does: it is suspended on this thread, or it has
    /// started a region that the current task is in.
    #[inline(always)]
    pub(crate) fn would_wait_for_itself(&self, lock: &Lock) -> bool {
        #[inline(never)]
        fn is_held_above(thread: &Thread, holder: u32) -> bool {
            let mut is_waited_for = true;
            for task in std::iter::successors(Some(thread.recorded_task()), |task| task.parent.get()) {
                if task.id == holder {
                    return is_waited_for || std::ptr::eq(task.member.get().thread(), thread);
                }
                is_waited_for = !task.is_explicit();
            }
            false
        }
        let member = self.member();
        (member.counters.locks_held.get() > 0 || member.team.level > 1) && is_held_above(self, lock.0.holder())
    }

    /// Sets a lock if it is free.
    #[inline]
    pub fn try_lock(&self, lock: &Lock, kind: MutexKind, site: Site) -> bool {
        self.report_attempt(lock, kind, SyncHint::empty(), site);
        let acquired = lock.0.holder() == 0 && lock.0.try_lock(self.task().id);
        if acquired {
            self.note_acquired(lock, kind, site);
        }
        acquired
    }

    /// Unsets a lock, or leaves a critical section.
    #[inline(always)]
    pub fn unlock(&self, lock: &Lock, kind: MutexKind, site: Site) {
        let id = lock.id();
        self.release(lock);
        emit_at!(self, site, MutexReleased(kind, id));
    }

    /// Does the same if no tool is attached.
    #[inline(always)]
    pub fn unlock_fast(&self, lock: &Lock) -> Option<()> {
        (!mode::is_traced()).then(|| self.release(lock))
    }

    #[inline(always)]
    fn release(&self, lock: &Lock) {
        // Programs do unset locks that another thread has set.
        self.member().counters.locks_held.update(|held| held.saturating_sub(1));
        release(&lock.0);
    }

    /// Sets a nestable lock, waiting for it if `block`. Returns the new depth, or zero if it is another task's.
    #[inline]
    pub fn lock_nested(&self, NestLock { lock, depth }: &NestLock, block: bool, site: Site) -> u32 {
        let kind = if block { MutexKind::NestLock } else { MutexKind::TestNestLock };
        if lock.is_held_by(self) {
            self.report_attempt(lock, kind, SyncHint::empty(), site);
            emit_at!(self, site, NestLock(Endpoint::Begin, lock.id()));
        } else if block {
            self.lock(lock, kind, SyncHint::empty(), site);
        } else if !self.try_lock(lock, kind, site) {
            return 0;
        }
        depth.set(depth.get() + 1);
        depth.get()
    }

    /// Sets a nestable lock if that takes no waiting and no tool is attached.
    #[inline(always)]
    pub fn lock_nested_fast(&self, NestLock { lock, depth }: &NestLock) -> Option<()> {
        (!mode::is_traced() && !self.chain.get().is_unrecorded()).then_some(())?;
        if lock.0.holder() != self.recorded_task().id {
            self.lock_fast(lock)?;
        }
        depth.update(|depth| depth + 1);
        Some(())
    }

    /// Unsets it once if no tool is attached.
    #[inline(always)]
    pub fn unlock_nested_fast(&self, NestLock { lock, depth }: &NestLock) -> Option<()> {
        (!mode::is_traced()).then(|| {
            if depth.replace(depth.get().saturating_sub(1)) <= 1 {
                self.release(lock);
            }
        })
    }

    /// Unsets a nestable lock once.
    #[inline]
    pub fn unlock_nested(&self, NestLock { lock, depth }: &NestLock, site: Site) {
        depth.set(depth.get().saturating_sub(1));
        if depth.get() == 0 {
            self.unlock(lock, MutexKind::NestLock, site);
        } else {
            emit_at!(self, site, NestLock(Endpoint::End, lock.id()));
        }
    }

    /// Starts an atomic operation that the processor cannot do.
    #[inline]
    pub fn atomic_lock(&self, site: Site) {
        self.lock(&ATOMIC_LOCK, MutexKind::Atomic, SyncHint::empty(), site);
    }

    /// Ends it.
    #[inline]
    pub fn atomic_unlock(&self, site: Site) {
        self.unlock(&ATOMIC_LOCK, MutexKind::Atomic, site);
    }

    /// The `flush` construct.
    pub fn flush(&self, site: Site) {
        std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst);
        emit_at!(self, site, Flush(&self.data));
    }
}
