//! What a thread waits for, as the engine and as tools see it.

#![forbid(unsafe_code)]

use std::cell::Cell;
use std::sync::atomic::{Ordering::SeqCst, compiler_fence};
use std::time::Duration;

use omp_ompt::{ThreadState, WaitId};

/// What a thread waits for.
#[derive(Clone, Copy)]
pub(crate) struct WaitSpec {
    pub state: ThreadState,
    /// The object, for tools and debuggers; zero if there is none.
    pub id: usize,
    pub runs: Runs,
    pub waker: Waker,
}

/// Which tasks it runs meanwhile.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Runs {
    /// It is not at a task scheduling point.
    Nothing,
    /// Those of its current task, as the rule for tied tasks demands.
    Descendants,
    /// Descendants, but of gcc's only those that a `taskwait` cannot end without: see [`crate::task`]'s `libgomp`.
    Awaited,
    /// Descendants, but of gcc's only children.
    Children,
    /// It is in a barrier, or the like.
    Any,
    // From here on they depend on more than a task's ancestors.
    /// Those in its innermost taskgroup, and the children that they may depend on.
    Group,
    /// Those of the half that it waits for.
    OfHalf,
    /// Those that a free agent may run, whoever's they are.
    ForPool,
    /// The descendants that no free agent may run.
    NotForPool,
}

/// Who ends its sleep.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Waker {
    /// A thread that knows this one, fences, and wakes it.
    Direct,
    /// `Team::signal` with this key, after a fence.
    Turn(u64),
    /// `Team::signal` with this key, and no fence. That may miss a sleeper, whose sleep therefore has a timeout.
    Signal(u64),
    /// It also looks again after this long.
    Timer(Duration),
}

impl WaitSpec {
    pub const fn plain(state: ThreadState) -> Self {
        Self { state, id: 0, runs: Runs::Nothing, waker: Waker::Direct }
    }

    pub const fn in_barrier(state: ThreadState) -> Self {
        Self { runs: Runs::Any, ..Self::plain(state) }
    }

    pub const fn for_children(state: ThreadState) -> Self {
        Self { runs: Runs::Children, ..Self::plain(state) }
    }

    pub const fn for_turn(state: ThreadState, id: usize, key: u64) -> Self {
        Self { id, waker: Waker::Turn(key), ..Self::plain(state) }
    }

    pub const fn for_signal(state: ThreadState, id: usize, key: u64) -> Self {
        Self { id, waker: Waker::Signal(key), ..Self::plain(state) }
    }
}

/// What tools and debuggers are told that a thread waits for. A signal handler may read it at any instruction, so it
/// changes in one store. Tools see only the id of a wait for a mutex, and no other wait nests in one of those.
#[derive(Default)]
pub(crate) struct Waiting {
    /// None while the thread runs the program.
    pub state: Cell<Option<ThreadState>>,
    pub id: Cell<usize>,
}

impl Waiting {
    #[inline(always)]
    pub fn state(&self) -> Option<ThreadState> {
        self.state.get()
    }

    pub fn id(&self) -> WaitId {
        let mutexes = ThreadState::WaitMutex..=ThreadState::WaitOrdered;
        self.state().filter(|state| mutexes.contains(state)).map_or(WaitId::NONE, |_| WaitId(self.id.get() as u64))
    }

    #[inline(always)]
    pub fn set(&self, state: Option<ThreadState>) {
        compiler_fence(SeqCst);
        self.state.set(state);
        compiler_fence(SeqCst);
    }

    /// Returns the state to go back to.
    #[inline(always)]
    pub fn replace(&self, wait: Option<WaitSpec>) -> Option<ThreadState> {
        let outer = self.state();
        wait.inspect(|wait| self.id.set(wait.id));
        self.set(wait.map(|wait| wait.state));
        outer
    }

    #[inline(always)]
    pub fn take(&self) -> Option<ThreadState> {
        self.replace(None)
    }
}
