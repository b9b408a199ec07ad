//! A pool's own threads, and the handlers that they call.

#![forbid(unsafe_code)]

use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::{fmt, io, thread};

use omp_engine::raw::arena::{ArenaHost, Payload, WorkerPlace};
use omp_engine::{affinity, message, settings};

type ThreadHandler = Box<dyn Fn(usize) + Send + Sync>;

#[derive(Default)]
pub struct Handlers {
    pub panic: Option<Box<dyn Fn(Payload) + Send + Sync>>,
    pub start: Option<ThreadHandler>,
    pub exit: Option<ThreadHandler>,
}

impl Handlers {
    fn serve_after(&self, place: WorkerPlace, ready: impl FnOnce()) {
        let (index, bind) = (place.index(), settings::get().icvs.proc_bind);
        if let Some(place) = affinity::assign(<_>::default(), bind, place.arena().size(), index as u32).place {
            affinity::bind_current_thread(place);
        }
        let call = |handler: &Option<ThreadHandler>| handler.iter().for_each(|handler| handler(index));
        let first = || {
            ready();
            call(&self.start);
        };
        place.serve(first, || call(&self.exit));
    }
}

impl ArenaHost for Handlers {
    fn handle_panic(&self, payload: Payload) {
        match &self.panic {
            Some(handler) => handler(payload),
            None => message::abort("a job that nobody waits for has panicked, and its pool has no `panic_handler`."),
        }
    }

    fn serve(&self, place: WorkerPlace) {
        self.serve_after(place, || ());
    }
}

/// A thread that a [`spawn_handler`](crate::ThreadPoolBuilder::spawn_handler) is to start.
pub struct ThreadBuilder {
    pub(crate) place: WorkerPlace,
    pub(crate) name: Option<String>,
    pub(crate) stack_size: Option<usize>,
    pub(crate) handlers: Arc<Handlers>,
    /// It is dropped once the thread has started.
    pub(crate) starting: Option<Sender<()>>,
}

impl ThreadBuilder {
    /// Its number in the pool.
    pub fn index(&self) -> usize {
        self.place.index()
    }

    /// What [`thread_name`](crate::ThreadPoolBuilder::thread_name) has given it.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// What [`stack_size`](crate::ThreadPoolBuilder::stack_size) or `OMP_STACKSIZE` asks for.
    pub fn stack_size(&self) -> Option<usize> {
        self.stack_size
    }

    /// Works for the pool until that ends.
    pub fn run(self) {
        self.handlers.serve_after(self.place, || drop(self.starting));
    }

    /// A builder with its name and its size.
    pub(crate) fn for_std(&self) -> thread::Builder {
        let named = self.name.iter().cloned().fold(thread::Builder::new(), thread::Builder::name);
        self.stack_size.into_iter().fold(named, thread::Builder::stack_size)
    }
}

impl fmt::Debug for ThreadBuilder {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut fields = formatter.debug_struct("ThreadBuilder");
        fields.field("pool", &self.place.arena().id()).field("index", &self.index());
        fields.field("name", &self.name).field("stack_size", &self.stack_size).finish()
    }
}

/// How a pool's threads are started. Programs cannot name it.
pub trait ThreadSpawn {
    const IS_DEFAULT: bool;

    fn spawn(&mut self, thread: ThreadBuilder) -> io::Result<()>;
}

#[derive(Debug, Default)]
pub struct DefaultSpawn;

impl ThreadSpawn for DefaultSpawn {
    const IS_DEFAULT: bool = true;

    fn spawn(&mut self, thread: ThreadBuilder) -> io::Result<()> {
        thread.for_std().spawn(|| thread.run()).map(drop)
    }
}

#[derive(Debug)]
pub struct CustomSpawn<F>(pub(crate) F);

impl<F: FnMut(ThreadBuilder) -> io::Result<()>> ThreadSpawn for CustomSpawn<F> {
    const IS_DEFAULT: bool = false;

    fn spawn(&mut self, thread: ThreadBuilder) -> io::Result<()> {
        (self.0)(thread)
    }
}
