//! Making an arena, and the threads that wait in it for jobs.

use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::*};
use std::sync::{Arc, Weak};

use omp_ompt::{ThreadKind, ThreadState};

use super::job::JobRef;
use super::slot::{self, Slot};
use super::{Arena, ArenaHost, ArenaRef, ArenaSpec, IDLE_SPIN, PHASE, Worker, call};
use crate::mutex::Mutex;
use crate::sync::queues::{QueueHandle, TeamQueues};
use crate::thread::agent::Stay;
use crate::thread::post::Post;
use crate::thread::{Thread, pool};
use crate::{lifecycle, message, sys};

/// The owner of an arena. Once it is dropped and all detached jobs have ended, the arena's own threads end.
pub struct OwnedArena(Arc<Arena>);

/// A slot that waits for its thread, in an arena that is not shared.
pub struct WorkerPlace {
    arena: Arc<Arena>,
    index: u32,
}

impl OwnedArena {
    /// Makes an arena, and the places of its own threads if it has any.
    pub fn new(spec: ArenaSpec, host: Arc<dyn ArenaHost>) -> (Self, Vec<WorkerPlace>) {
        static HAS_HOOK: AtomicBool = AtomicBool::new(false);
        extern "C" fn nothing() {}
        assert!((1..=Arena::MOST_SLOTS).contains(&spec.size));
        // The runtime's first use starts its tool.
        call::current_thread();
        if !HAS_HOOK.swap(true, Relaxed) {
            sys::process::on_fork(nothing, nothing, Worker::forget_current);
        }
        let arena = Arena::new(spec, host);
        let places = Arena::places(&arena);
        (Self(arena), places)
    }

    /// Its arena. The child of a `fork` gets a new one, with new threads.
    #[inline]
    pub fn arena(&self) -> &Arena {
        if self.0.is_lost_in_fork() { self.0.heir() } else { &self.0 }
    }

    /// The number of slots.
    #[inline]
    pub fn size(&self) -> u32 {
        self.0.size()
    }

    /// The arena that this process has, if it has one yet.
    #[inline]
    pub fn arena_if_any(&self) -> Option<&Arena> {
        std::iter::successors(Some(&*self.0), |arena| Some(arena.heir.get()?)).find(|arena| !arena.is_lost_in_fork())
    }
}

impl Drop for OwnedArena {
    fn drop(&mut self) {
        self.arena_if_any().filter(|arena| !arena.spec.is_shared).inspect(|arena| arena.release());
    }
}

impl Arena {
    fn new(spec: ArenaSpec, host: Arc<dyn ArenaHost>) -> Arc<Self> {
        let arena = Arc::new_cyclic(|this: &Weak<Self>| {
            let team = ArenaRef(NonNull::new(this.as_ptr().cast_mut()).expect("it is allocated"));
            let slot = |num| Slot::new(Post::new(move |stay| visit(QueueHandle { team, num, phase: PHASE }, stay)));
            Self {
                spec,
                forks: pool::forks(),
                slots: (0..=spec.size).map(slot).collect(),
                queues: TeamQueues::default(),
                holds: AtomicUsize::new((!spec.is_shared).into()).into(),
                is_slot_wanted: <_>::default(),
                may_have_detached_jobs: AtomicBool::new(false),
                has_had_broadcast: AtomicBool::new(false),
                broadcasting: <_>::default(),
                host,
                heir: <_>::default(),
            }
        });
        arena.queues.expect_tasks(PHASE);
        if spec.is_shared {
            std::mem::forget(Arc::clone(&arena));
            // SAFETY: no other thread knows of the slots.
            (0..spec.size).for_each(|num| unsafe { slot::give_up(arena.handle(num), None, 0) });
        }
        arena
    }

    fn places(arena: &Arc<Self>) -> Vec<WorkerPlace> {
        let count = if arena.spec.is_shared { 0 } else { arena.size() };
        (0..count).map(|index| WorkerPlace { arena: Arc::clone(arena), index }).collect()
    }

    #[cold]
    fn heir(&self) -> &Self {
        let start = |heir: &Arc<Self>| Self::places(heir).into_iter().for_each(Restarted::spawn);
        let heir = self.heir.get_or_init(|| Self::new(self.spec, Arc::clone(&self.host)), start);
        if heir.is_lost_in_fork() { heir.heir() } else { heir }
    }
}

impl WorkerPlace {
    /// The number of the slot.
    pub fn index(&self) -> usize {
        self.index as usize
    }

    /// Its arena.
    pub fn arena(&self) -> &Arena {
        &self.arena
    }

    /// Runs jobs on the calling thread until the arena ends. It is in the slot for `first` and `last` too, and the host
    /// gets their panics.
    pub fn serve(self, first: impl FnOnce(), last: impl FnOnce()) {
        let thread = Thread::known().unwrap_or_else(|| lifecycle::adopt_thread_as(ThreadKind::Worker));
        let (arena, worker) = (&*self.arena, self.worker(thread));
        worker.as_current(|| {
            arena.catching(first);
            worker.wait(ThreadState::Idle, 0, &|| arena.holds.load(Acquire) == 0 || exit_if_lost(arena));
            arena.catching(last);
        });
    }

    /// Puts the calling thread in the slot for ever. It runs jobs only where it waits or yields.
    pub fn stay(self) {
        let worker = Box::leak(Box::new(self.worker(call::current_thread())));
        std::mem::forget(self);
        worker.make_current_for_ever();
    }

    fn worker(&self, thread: &'static Thread) -> Worker {
        // SAFETY: each slot has one place, and the callers use that up.
        let worker = unsafe { Worker::new(thread, self.arena.handle(self.index), false) };
        worker.slot.expect_sleeper(thread);
        worker
    }
}

/// A thread for a place in the child of a `fork`. One from `std` might need a lock that a lost thread holds.
struct Restarted {
    index: u32,
    place: Mutex<Option<WorkerPlace>>,
}

impl Restarted {
    fn spawn(place: WorkerPlace) {
        let (stack_size, index) = (place.arena.spec.stack_size, place.index);
        match sys::thread::spawn(stack_size, Box::leak(Box::new(Self { index, place: Mutex::new(Some(place)) }))) {
            Ok(handle) => handle.detach(),
            Err(error) => message::abort(format_args!("cannot create a thread: {error}.")),
        }
    }
}

impl sys::Body for Restarted {
    fn number(&self) -> u32 {
        self.index
    }

    fn run(&'static self) {
        let place = self.place.lock().take().expect("a thread starts once");
        Arc::clone(&place.arena.host).serve(place);
    }
}

/// A worker whose job has forked is all that the child has, and has no program to go back to.
fn exit_if_lost(arena: &Arena) -> bool {
    arena.is_lost_in_fork() && std::process::exit(0)
}

/// A free agent's stay in the slot that it has been sent to. It counts as searching.
fn visit(handle: QueueHandle<ArenaRef>, stay: &mut Stay) {
    let arena = handle.team;
    // SAFETY: whoever has sent for it has taken the slot on its behalf.
    let worker = unsafe { Worker::new(stay.thread, handle, false) };
    let mut search = worker.search(worker.any_job()).counted_if(true);
    let gives_way = || arena.is_slot_wanted.load(Relaxed) && arena.is_slot_wanted.swap(false, Relaxed);
    worker.slot.expect_sleeper(stay.thread);
    stay.begin(arena.id(), arena.size(), IDLE_SPIN);
    // Whoever has sent for it may have seen a job that only a thorough search finds.
    let mut is_thorough = true;
    worker.as_current(|| {
        while !worker.slot.is_wanted_back() {
            if worker.slot.has_broadcast() {
                search.finish();
                stay.run_on_its_own(|| _ = worker.run_one(false));
            } else if let Some(entry) = search.find(std::mem::take(&mut is_thorough)) {
                // SAFETY: the search has taken the entry.
                stay.run_on_its_own(|| unsafe { JobRef::from_entry(entry) }.run(&worker));
                search.note_foreign_task();
            } else {
                worker.block.close();
                if gives_way() || !stay.pass_a_moment(0) {
                    return;
                }
            }
            exit_if_lost(&arena);
        }
    });
    worker.share_all();
    // SAFETY: it has the slot.
    unsafe { slot::give_up(handle, Some(search), 0) };
}
