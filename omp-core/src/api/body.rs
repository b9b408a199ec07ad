//! The two borders between the program and the engine: a construct's call site, and the call of a body.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use omp_ompt::TaskFlags;

use super::nesting::NestingLevel;
use crate::message;
pub use crate::mode::here;
use crate::mutex::Mutex;
use crate::raw::{self, Thread, spawn};
use crate::site::Site;

pub type PanicPayload = Box<dyn Any + Send>;

/// The calling thread.
#[inline(always)]
pub fn current_thread() -> &'static Thread {
    // SAFETY: the API keeps the record in contexts, which stay on their thread. Its constructs nest, since each is one
    // call that also ends when it unwinds, and checks its `NestingLevel`. Members that meet different constructs cancel their
    // team.
    unsafe { raw::current_thread() }
}

/// Runs the body of the current task, with the frames that a tool expects, and catches its panic.
#[inline(always)]
pub fn call<R>(thread: &Thread, body: impl FnOnce() -> R) -> Result<R, PanicPayload> {
    let (mut body, mut result) = (Some(body), None);
    raw::call::closure(thread, || {
        let _level = NestingLevel::enter();
        result = body.take().map(catch);
    });
    result.expect("the body has been called")
}

/// Like [`call`], for the body of a new, undeferred task. So while it waits, it runs no task that the caller has made.
#[inline(always)]
pub fn call_as_child<R>(thread: &'static Thread, site: Site, body: impl FnOnce() -> R) -> Result<R, PanicPayload> {
    call_as_task(thread, TaskFlags::empty(), site, body)
}

/// [`call_as_child`], where the task has these flags too.
#[inline(always)]
pub fn call_as_task<R>(
    thread: &'static Thread,
    flags: TaskFlags,
    site: Site,
    body: impl FnOnce() -> R,
) -> Result<R, PanicPayload> {
    let (mut body, mut result) = (Some(body), None);
    spawn::run_called(thread, flags, site, &mut || result = body.take().map(|body| call(thread, body)));
    result.expect("the body has been called")
}

/// Whatever a panic has left half done is seen only by those who catch that panic when it resumes.
#[inline(always)]
pub fn catch<R>(body: impl FnOnce() -> R) -> Result<R, PanicPayload> {
    catch_unwind(AssertUnwindSafe(body))
}

/// Runs engine code that may drop the program's values, and that unwinding would leave broken. It aborts instead.
#[inline(always)]
pub fn without_unwinding<F: FnOnce()>(work: F) {
    #[inline(always)]
    extern "C" fn run<F: FnOnce()>(work: &mut Option<F>) {
        if let Some(work) = work.take() {
            work();
        }
    }
    let _level = NestingLevel::enter();
    run(&mut Some(work));
}

/// The payload with which a member or task leaves a team that has failed. It never reaches the region's caller.
struct Released;

/// Unwinds without a message, since the cause has had one.
#[cold]
pub fn release() -> ! {
    if cfg!(panic = "abort") {
        message::abort(
            "a member of a team has returned an `Err` while another waits for it or has work left in a construct. That \
             one would have to unwind, which `panic = \"abort\"` rules out. Let all members return at the same point, \
             as they do with the result of `try_for_each`.",
        );
    }
    resume_unwind(Box::new(Released))
}

/// The first panic among a region's members or a group's tasks.
#[derive(Default)]
pub struct FirstPanic(Mutex<Option<PanicPayload>>);

impl FirstPanic {
    #[cold]
    pub fn keep(&self, payload: PanicPayload) {
        let mut first = self.0.lock();
        let is_first_cause = first.as_ref().is_none_or(|first| first.is::<Released>());
        let spare = if is_first_cause { first.replace(payload) } else { Some(payload) };
        drop(first);
        without_unwinding(|| drop(spare));
    }

    /// Resumes the panic, unless it only released a member.
    #[cold]
    pub fn resume_cause(&self) {
        let cause = self.0.lock().take_if(|payload| !payload.is::<Released>());
        if let Some(cause) = cause {
            resume_unwind(cause);
        }
    }

    /// Resumes the panic, whatever it is.
    #[inline]
    pub fn resume(&mut self) {
        if let Some(payload) = self.0.get_mut().take() {
            resume_unwind(payload);
        }
    }
}

/// Runs its closure when it is dropped.
pub struct OnDrop<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for OnDrop<F> {
    #[inline(always)]
    fn drop(&mut self) {
        (self.0)();
    }
}
