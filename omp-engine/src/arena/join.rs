//! `join`. The second half waits in the deque, on the caller's stack, and usually the caller takes it back.

use std::panic::resume_unwind;

use omp_ompt::ThreadState;

use super::call::in_arena;
use super::job::{JobRef, Latch, StackJob};
use super::{Arena, Payload, Worker, catch};
use crate::sync::deque::Entry;
use crate::sync::steal::TaskFilter;
use crate::thread::backoff::Backoff;

/// Runs `a` and `b` in the caller's arena, or if it has none in `default`. Both run even if one panics.
///
/// Each is told whether it has moved: into the arena, or through its queues.
#[inline(always)]
#[track_caller]
pub fn join<A: Send, B: Send>(
    default: fn() -> &'static Arena,
    a: impl FnOnce(bool) -> A + Send,
    b: impl FnOnce(bool) -> B + Send,
) -> (A, B) {
    in_arena(
        default,
        #[inline(always)]
        |worker, has_moved| worker.join(has_moved, a, b),
    )
}

impl Worker {
    #[inline(always)]
    fn join<A: Send, B: Send>(
        &self,
        has_moved: bool,
        a: impl FnOnce(bool) -> A + Send,
        b: impl FnOnce(bool) -> B + Send,
    ) -> (A, B) {
        let (second, position) = (StackJob::new(self.call.get(), self.thread, b), self.slot.queues.next_slot());
        // SAFETY: nothing unwinds before the job is done or taken back.
        self.push(unsafe { second.job() });
        let first = match catch(|| a(has_moved)) {
            Ok(first) => first,
            Err(payload) => resume_with(payload, self.finish(&second, has_moved)),
        };
        if self.unpush(position, second.entry()) || self.take_back(second.entry(), &second.latch) {
            // SAFETY: whoever takes the job from the queue takes its body.
            return (first, unsafe { second.take_body() }(has_moved));
        }
        // SAFETY: otherwise the latch has opened.
        match unsafe { second.take_result() } {
            Ok(second) => (first, second),
            Err(payload) => resume_with(payload, first),
        }
    }

    #[cold]
    fn finish<F: FnOnce(bool) -> B + Send, B: Send>(
        &self,
        second: &StackJob<F, B>,
        has_moved: bool,
    ) -> Result<B, Payload> {
        // SAFETY: as in `join`.
        unsafe {
            match self.take_back(second.entry(), &second.latch) {
                true => catch(|| second.take_body()(has_moved)),
                false => second.take_result(),
            }
        }
    }

    /// Returns true with the half, or false once its latch has opened. The jobs that the first half has left go before it,
    /// since it may wait for them.
    #[cold]
    #[inline(never)]
    fn take_back(&self, half: Entry, latch: &Latch) -> bool {
        while !latch.is_open() {
            let Some(entry) = self.take_newest(|_| true) else {
                self.wait(ThreadState::WaitTaskgroup, 0, &|| latch.is_open());
                break;
            };
            if entry == half {
                return true;
            }
            // SAFETY: it has taken the entry.
            let job = unsafe { JobRef::from_entry(entry) };
            if self.allowed().allows(entry) {
                job.run(self);
                self.block.close();
            } else {
                self.push(job);
                self.lend_slot_until(&|| latch.is_open(), &mut Backoff::new(self.thread));
            }
        }
        false
    }
}

/// Drops what is left of the other half first, so that its destructor does not run during unwinding.
#[cold]
fn resume_with<T>(payload: Payload, other: T) -> ! {
    drop(other);
    resume_unwind(payload)
}
