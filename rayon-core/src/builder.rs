//! Building a pool.

#![forbid(unsafe_code)]

use std::any::Any;
use std::sync::{Arc, mpsc};
use std::{fmt, io, thread};

use omp_engine::raw::arena::{ArenaSpec, OwnedArena};
use omp_engine::raw::pool::HAS_THREADS;

use crate::error::{Cause, ThreadPoolBuildError};
use crate::threads::{CustomSpawn, DefaultSpawn, Handlers, ThreadBuilder, ThreadSpawn};
use crate::{ThreadPool, current_thread_index, global, settings};

/// The options of a new [`ThreadPool`], or of the global pool.
pub struct ThreadPoolBuilder<S = DefaultSpawn> {
    options: Options,
    spawner: S,
}

#[derive(Default)]
struct Options {
    /// Zero for the default.
    num_threads: usize,
    uses_current_thread: bool,
    is_breadth_first: bool,
    stack_size: Option<usize>,
    name: Option<Box<dyn FnMut(usize) -> String>>,
    handlers: Handlers,
}

impl Options {
    /// Whether any thread with that much stack is as good as another.
    fn suit_free_agents(&self, stack_size: usize) -> bool {
        let (handlers, engine) = (&self.handlers, omp_engine::settings::get());
        let is_plain = self.name.is_none() && self.stack_size.is_none() && !self.uses_current_thread;
        is_plain
            && handlers.start.is_none()
            && handlers.exit.is_none()
            && !engine.binds()
            && stack_size <= engine.stack_size
    }
}

impl Default for ThreadPoolBuilder {
    fn default() -> Self {
        Self { options: Options::default(), spawner: DefaultSpawn }
    }
}

impl ThreadPoolBuilder {
    /// A builder with no option set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Builds a pool whose threads may borrow from the caller, and gives it to `with_pool`. Each thread calls `wrapper`,
    /// which goes on to [`ThreadBuilder::run`]. All have ended when this returns.
    pub fn build_scoped<W, F, R>(self, wrapper: W, with_pool: F) -> Result<R, ThreadPoolBuildError>
    where
        W: Fn(ThreadBuilder) + Sync,
        F: FnOnce(&ThreadPool) -> R,
    {
        thread::scope(|scope| {
            let spawn = |thread: ThreadBuilder| thread.for_std().spawn_scoped(scope, || wrapper(thread)).map(drop);
            self.spawn_handler(spawn).build().map(|pool| with_pool(&pool))
        })
    }
}

impl<S: ThreadSpawn> ThreadPoolBuilder<S> {
    /// Builds a pool, and starts its threads.
    pub fn build(self) -> Result<ThreadPool, ThreadPoolBuildError> {
        self.start(None).map(ThreadPool)
    }

    /// Builds the global pool. It fails if that has been built or used before.
    pub fn build_global(self) -> Result<(), ThreadPoolBuildError> {
        let (starting, all_started) = mpsc::channel();
        global::set(|| self.start(Some(starting)))?;
        _ = all_started.recv();
        Ok(())
    }

    /// The global pool has `starting`, which each thread keeps until it has started.
    fn start(self, starting: Option<mpsc::Sender<()>>) -> Result<OwnedArena, ThreadPoolBuildError> {
        let Self { mut options, mut spawner } = self;
        if options.uses_current_thread && current_thread_index().is_some() {
            return Err(ThreadPoolBuildError { kind: Cause::CurrentThreadAlreadyInPool });
        }
        let size = if options.num_threads == 0 { settings::default_size() } else { options.num_threads };
        let chosen_stack_size = options.stack_size.or_else(settings::chosen_stack_size);
        let stack_size = chosen_stack_size.unwrap_or_else(settings::usual_stack_size);
        let spec = ArenaSpec {
            size: size.min(settings::max_num_threads()) as u32,
            is_shared: starting.is_some() && HAS_THREADS && S::IS_DEFAULT && options.suit_free_agents(stack_size),
            is_breadth_first: options.is_breadth_first,
            stack_size,
        };
        let handlers = Arc::new(options.handlers);
        let (pool, places) = OwnedArena::new(spec, Arc::clone(&handlers) as _);
        let mut own_place = None;
        for place in places {
            let name = options.name.as_mut().map(|name| name(place.index()));
            if place.index() == 0 && options.uses_current_thread {
                own_place = Some(place);
                continue;
            }
            let (handlers, starting) = (Arc::clone(&handlers), starting.clone());
            let thread = ThreadBuilder { place, name, stack_size: chosen_stack_size, handlers, starting };
            spawner.spawn(thread).map_err(|error| ThreadPoolBuildError { kind: Cause::IOError(error) })?;
        }
        own_place.into_iter().for_each(|place| place.stay());
        Ok(pool)
    }
}

impl<S> ThreadPoolBuilder<S> {
    /// Has `spawn` start each thread, which must call [`ThreadBuilder::run`].
    pub fn spawn_handler<F>(self, spawn: F) -> ThreadPoolBuilder<CustomSpawn<F>>
    where
        F: FnMut(ThreadBuilder) -> io::Result<()>,
    {
        ThreadPoolBuilder { options: self.options, spawner: CustomSpawn(spawn) }
    }

    fn with(mut self, change: impl FnOnce(&mut Options)) -> Self {
        change(&mut self.options);
        self
    }

    /// Names each thread by its number.
    pub fn thread_name<F>(self, closure: F) -> Self
    where
        F: FnMut(usize) -> String + 'static,
    {
        self.with(|options| options.name = Some(Box::new(closure)))
    }

    /// The size of the pool. With zero it is `RAYON_NUM_THREADS`, or else OpenMP's default team size: `OMP_NUM_THREADS`,
    /// or the usable CPUs.
    pub fn num_threads(self, num_threads: usize) -> Self {
        self.with(|options| options.num_threads = num_threads)
    }

    /// Makes the calling thread the pool's thread 0, for as long as that thread lives. It runs jobs only where it waits or
    /// yields, and calls no handler.
    pub fn use_current_thread(self) -> Self {
        self.with(|options| options.uses_current_thread = true)
    }

    /// Takes the panics that no caller would see. Without a handler those abort the process.
    pub fn panic_handler<H>(self, panic_handler: H) -> Self
    where
        H: Fn(Box<dyn Any + Send>) + Send + Sync + 'static,
    {
        self.with(|options| options.handlers.panic = Some(Box::new(panic_handler)))
    }

    /// The size of each thread's stack in bytes, in place of `OMP_STACKSIZE`.
    pub fn stack_size(self, stack_size: usize) -> Self {
        self.with(|options| options.stack_size = Some(stack_size))
    }

    /// Has an idle thread start the oldest of its own jobs first.
    #[deprecated(note = "`scope_fifo` and `spawn_fifo` order their own jobs")]
    pub fn breadth_first(self) -> Self {
        self.with(|options| options.is_breadth_first = true)
    }

    /// Each thread calls it with its number, before any job.
    pub fn start_handler<H>(self, start_handler: H) -> Self
    where
        H: Fn(usize) + Send + Sync + 'static,
    {
        self.with(|options| options.handlers.start = Some(Box::new(start_handler)))
    }

    /// Each thread calls it with its number, as it ends.
    pub fn exit_handler<H>(self, exit_handler: H) -> Self
    where
        H: Fn(usize) + Send + Sync + 'static,
    {
        self.with(|options| options.handlers.exit = Some(Box::new(exit_handler)))
    }
}

impl<S> fmt::Debug for ThreadPoolBuilder<S> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Options { num_threads, uses_current_thread, stack_size, .. } = &self.options;
        let mut fields = formatter.debug_struct("ThreadPoolBuilder");
        fields.field("num_threads", num_threads).field("use_current_thread", uses_current_thread);
        fields.field("stack_size", stack_size).finish_non_exhaustive()
    }
}
