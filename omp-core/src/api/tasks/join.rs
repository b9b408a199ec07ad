//! `join`.
//!
//! The second half waits in the queue, on the caller's stack. Usually the caller takes it back. Otherwise the thread that
//! has taken it reads the closure, stores the result, and sets `done` (Release) as its last use of them.

use std::cell::UnsafeCell;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::panic::resume_unwind;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, Ordering::*, fence};

use crate::api::Task;
use crate::api::body::{self, PanicPayload, catch, here};
use crate::api::nesting::{NestingLevel, check_thread};
use crate::raw::{Half, NewTask, Semantics, TaskSpec, Taskgroup, Thread, spawn, taskwait};
use crate::site::Site;

#[repr(C)]
struct Second<F, R> {
    /// Its `parent` points to the caller's context.
    half: Half,
    body: ManuallyDrop<F>,
    result: UnsafeCell<MaybeUninit<Result<R, PanicPayload>>>,
    done: AtomicBool,
}

impl<F: FnOnce(&Task) -> R, R> Second<F, R> {
    #[inline(always)]
    fn new(cx: &Task, body: F) -> Self {
        Self {
            half: Half { run: Self::run, parent: NonNull::from(cx).cast() },
            done: AtomicBool::new(false),
            body: ManuallyDrop::new(body),
            result: UnsafeCell::new(MaybeUninit::uninit()),
        }
    }

    #[inline(always)]
    fn as_half(&self) -> NonNull<Half> {
        NonNull::from(self).cast()
    }

    /// # Safety
    /// The caller has taken the half from the queue or never put it there, and calls this once.
    #[inline(always)]
    unsafe fn take_body(&self) -> F {
        // SAFETY: the caller's promise.
        unsafe { ManuallyDrop::into_inner((&raw const self.body).read()) }
    }

    /// The caller needs the result, so this runs even in a taskgroup that has been cancelled.
    ///
    /// # Safety
    /// `half` starts a `Second` of this type, whose body nobody else takes.
    unsafe fn run(half: NonNull<Half>, thread: &'static Thread) {
        let second = half.cast::<Self>().as_ptr();
        // SAFETY: the caller of `join` leaves it and the context alone until `done`, and `join` demands `Send`.
        unsafe {
            let caller = (*second).half.parent.cast::<Task>().as_ref();
            let (owner, epoch, body) = (&**caller.thread, caller.epoch, (*second).take_body());
            (*(*second).result.get()).write(body::call(thread, || body(&Task::new(thread, epoch))));
            (*second).done.store(true, Release);
            fence(SeqCst);
            owner.wake();
        }
    }

    /// Gets the result, after [`Half::recall_fast`] has failed or was not tried.
    #[cold]
    #[inline(never)]
    fn finish(&self, cx: &Task, is_apart: bool) -> Result<R, PanicPayload> {
        let (thread, is_done) = (cx.thread, || self.done.load(Acquire));
        check_thread(thread);
        if Half::recall(self.as_half(), cx.member()) {
            // SAFETY: whoever takes the half from the queue takes its body.
            let body = unsafe { self.take_body() };
            return catch(|| body(cx));
        }
        if is_apart {
            Half::help_until(self.as_half(), thread, is_done)
        } else {
            taskwait::help_until(thread, is_done)
        }
        if !is_done() {
            crate::message::abort("this process was forked inside a `join`, and needs a result from another thread.");
        }
        // SAFETY: `done` says that it is there.
        unsafe { (*self.result.get()).assume_init_read() }
    }
}

impl Task {
    /// Runs `a` and `b`, in parallel if a thread is free, and returns both results. It allocates nothing, and unless
    /// another thread takes `b` it costs little more than the two calls. So recursion needs no cut-off.
    ///
    /// They may run one after the other, so neither may wait for the other. Both run even if one panics, and the panic
    /// then reaches the caller.
    ///
    /// ```
    /// # use omp_core::*;
    /// fn fib(cx: &Task, n: u64) -> u64 {
    ///     if n < 2 { return n }
    ///     let (a, b) = cx.join(|cx| fib(cx, n - 1), |cx| fib(cx, n - 2));
    ///     a + b
    /// }
    /// assert_eq!(parallel_masked(|cx| fib(cx, 20)), 6765);
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn join<A: Send, B: Send>(
        &self,
        a: impl FnOnce(&Task) -> A + Send,
        b: impl FnOnce(&Task) -> B + Send,
    ) -> (A, B) {
        self.join_as::<false, _, _>(None, a, b)
    }

    /// [`Self::join`], at `site` if that is given. With `IS_APART` it waits only with the tasks of `b`, since its caller
    /// may be a library's and hold any lock.
    #[inline(always)]
    #[track_caller]
    pub(in crate::api) fn join_as<const IS_APART: bool, A: Send, B: Send>(
        &self,
        site: Option<Site>,
        a: impl FnOnce(&Task) -> A + Send,
        b: impl FnOnce(&Task) -> B + Send,
    ) -> (A, B) {
        // A closure that a call takes by value is built in memory, and a wide copy of it then stalls on those stores.
        let (member, second) = (self.member(), Second::new(self, b));
        if !self.has_plain_joins | member.holds_lock() {
            return self.join_with_care(&mut Some(a), &second, IS_APART, site.unwrap_or(here()));
        }
        // SAFETY: nothing unwinds before the half is done or taken back.
        let slot = unsafe { Half::push(second.as_half(), member) };
        let first = match catch(|| a(self)) {
            Ok(first) => first,
            Err(payload) => resume_with(payload, second.finish(self, IS_APART)),
        };
        check_thread(self.thread);
        if Half::recall_fast(second.as_half(), member, slot) {
            // SAFETY: whoever takes the half from the queue takes its body.
            return (first, unsafe { second.take_body() }(self));
        }
        match second.finish(self, IS_APART) {
            Ok(second) => (first, second),
            Err(payload) => resume_with(payload, first),
        }
    }

    /// Under a lock, under a tool or in a final task. Tools see a taskgroup: a `taskwait` would claim to cover the
    /// caller's earlier children too.
    #[cold]
    #[inline(never)]
    fn join_with_care<A, B, F: FnOnce(&Task) -> B>(
        &self,
        a: &mut Option<impl FnOnce(&Task) -> A>,
        second: &Second<F, B>,
        is_apart: bool,
        site: Site,
    ) -> (A, B) {
        let a = a.take().expect("the caller has put it there");
        // Waiting would run other tasks, which might want the lock.
        if self.member().holds_lock() {
            // SAFETY: it has not been queued.
            let b = unsafe { second.take_body() };
            return both(catch(|| a(self)), catch(|| b(self)));
        }
        let (thread, level) = (self.thread, NestingLevel::enter());
        Taskgroup::begin(thread, site);
        let (half, spec) = (second.as_half(), TaskSpec { semantics: Semantics::Rust, ..TaskSpec::PLAIN });
        // SAFETY: the taskgroup waits for the task, and nothing below unwinds before that.
        let task =
            unsafe { NewTask::with_closure(thread, spec, move |thread, _, _| Second::<F, B>::run(half, thread)) };
        spawn::submit(thread, task, &[], site);
        let first = catch(|| a(self));
        level.check();
        Taskgroup::end_running(thread, is_apart, site);
        drop(level);
        both(first, second.finish(self, false))
    }
}

#[cold]
fn both<A, B>(first: Result<A, PanicPayload>, second: Result<B, PanicPayload>) -> (A, B) {
    match (first, second) {
        (Ok(a), Ok(b)) => (a, b),
        (Err(payload), other) => resume_with(payload, other),
        (other, Err(payload)) => resume_with(payload, other),
    }
}

/// Drops what is left of the other half first, so that its destructor does not run during unwinding.
#[cold]
fn resume_with<T>(payload: PanicPayload, other: T) -> ! {
    drop(other);
    resume_unwind(payload)
}
