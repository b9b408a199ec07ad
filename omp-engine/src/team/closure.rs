//! A region whose bodies are Rust closures. Each is called as the type that it has.

use std::marker::PhantomData;

use omp_ompt::ParallelFlags;

use super::{Job, ParallelClauses, fork, join};
use crate::settings::WaitPolicy;
use crate::site::Site;
use crate::thread::Thread;

const POLICIES: [Option<WaitPolicy>; 4] =
    [None, Some(WaitPolicy::Adaptive), Some(WaitPolicy::Active), Some(WaitPolicy::Passive)];

/// What the workers of a region call.
pub struct WorkerClosure<'a> {
    run: unsafe fn(&'static Thread, &[usize]),
    /// The addresses of the state and the closure. They travel with the signal, so a worker fetches both together.
    words: [usize; 2],
    borrows: PhantomData<&'a ()>,
}

impl<'a> WorkerClosure<'a> {
    /// The workers do nothing but run tasks.
    pub const NONE: Self = Self { run: obey_policy, words: [0; 2], borrows: PhantomData };

    /// Each worker calls `body` with `state`. It must not unwind.
    #[inline(always)]
    pub fn new<S: Sync, F: Fn(&'static Thread, &S) + Sync>(state: &'a S, body: &'a F) -> Self {
        unsafe fn run<S, F: Fn(&'static Thread, &S)>(thread: &'static Thread, words: &[usize]) {
            obey_policy(thread, words);
            // SAFETY: the words are those below, and `run_region` returns only once every worker has finished.
            unsafe { (*(words[2] as *const F))(thread, &*(words[1] as *const S)) }
        }
        Self { run: run::<S, F>, words: [&raw const *state as usize, &raw const *body as usize], borrows: PhantomData }
    }

    /// Runs a region, in which the primary thread calls `primary`. If that or the join unwinds, the process aborts.
    ///
    /// `policy` replaces the wait policy of the settings. A worker keeps it while idle, until its next such region.
    #[inline(always)]
    pub fn run_region(
        &self,
        thread: &'static Thread,
        num_threads: u32,
        policy: Option<WaitPolicy>,
        site: Site,
        mut primary: impl FnMut(),
    ) {
        #[inline(always)]
        extern "C" fn without_unwinding<F: FnMut()>(work: &mut F) {
            work();
        }
        let words = [POLICIES.iter().position(|&each| each == policy).unwrap_or(0), self.words[0], self.words[1]];
        let (clauses, job) = (ParallelClauses { num_threads, proc_bind: None }, Job { run: self.run, words: &words });
        let outer_policy = thread.spin_policy.impose(policy);
        without_unwinding(&mut || {
            // SAFETY: what the words point to is `Sync`, and borrowed until the join.
            unsafe { fork::fork(thread, clauses, job, ParallelFlags::INVOKER_RUNTIME, site) };
            primary();
            join::join(thread);
        });
        thread.spin_policy.impose(outer_policy);
    }
}

#[inline(always)]
fn obey_policy(thread: &'static Thread, words: &[usize]) {
    thread.spin_policy.impose(POLICIES[words[0]]);
}
