//! One thread's side of the profiler: which row each of its scopes belongs to.
#![forbid(unsafe_code)]

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::Arc;

use omp_ompt::{Data, Dependence, Endpoint, Inquiry, WaitId};
use rustc_hash::FxHashMap;

use crate::callers::{self, Callers};
use crate::clock::Clock;
use crate::graph::GraphWriter;
use crate::path::{Path, Task};
use crate::process::Process;
use crate::record::{Action, CallerId, Key, Kind, Mapped, Pauses, Role, Row, ThreadRecord};
use crate::sys;

/// A barrier that begins this soon after a worksharing construct is taken for its end. Runtimes are not always told:
/// gcc calls a plain barrier, and a combined `parallel for` has only that of the region.
const BARRIER_GAP: u64 = 50_000;
/// A lock that another thread releases would stay in the list for ever.
const MOST_HELD_LOCKS: usize = 32;
/// How often at most a thread asks the kernel for how long it has had no CPU.
const DELAY_PERIOD: u64 = 10_000_000;

thread_local! {
    /// Whether the runtime has created the thread. In no scope, such a thread runs tasks as a free agent.
    pub static IS_WORKER: Cell<bool> = const { Cell::new(false) };
    /// With no destructor, since events still come while a thread's variables are destroyed.
    static OWN: ManuallyDrop<Cell<Option<Box<Recorder>>>> = const { ManuallyDrop::new(Cell::new(None)) };
    /// The process in which this thread has asked for a recorder, so that it does not ask again if it failed.
    static ASKED_IN: Cell<*const Process> = const { Cell::new(ptr::null()) };
}

/// A thread's record, and what it needs to know to keep it.
/// Aligned, so that it shares no cache line with another thread's.
#[repr(align(128))]
pub struct Recorder {
    process: &'static Process,
    record: Mapped<ThreadRecord>,
    rows: FxHashMap<(Key, Kind), u32>,
    clock: Clock,
    /// A copy of the process's, as they were after this many commands.
    pauses: (Pauses, u32),
    /// The kernel's figure for the time without a CPU, and when to read it again.
    delay: u64,
    next_reading: u64,
    callers: Callers,
    path: Path,
    /// Whether its last event began a region, or a task of a new row.
    is_at_start: bool,
    /// Whether the region that it is starting has free agents for its workers.
    pub starts_open_team: bool,
    /// The worksharing construct that the thread has just left, and when.
    just_left: Option<(u32, u64)>,
    /// Each lock that it holds, with the row that took it and the time.
    held: Vec<(WaitId, u32, u64)>,
    /// The dynamic loops and `sections` that it is in, the innermost last.
    pieces: Vec<Pieces>,
}

/// Finds the longest chunk or section in one run of a construct. No number of threads makes that run shorter.
struct Pieces {
    /// How many scopes are open while the construct's is the innermost.
    depth: usize,
    /// The thread's work when the present piece began.
    since: u64,
    longest: u64,
}

impl Pieces {
    #[inline]
    fn next(&mut self, work: u64) -> u64 {
        (self.longest, self.since) = (self.longest.max(work.saturating_sub(self.since)), work);
        self.longest
    }
}

/// Calls `action` with the calling thread's recorder, unless there is none to be had.
#[inline]
pub fn with(rt: &Inquiry, action: impl FnOnce(&mut Recorder)) {
    OWN.with(|own| {
        if let Some(mut recorder) = take(own).or_else(|| ask(rt)) {
            if recorder.is_at_start {
                recorder.look_around(rt);
            }
            action(&mut recorder);
            own.set(Some(recorder));
        }
    });
}

/// Passes the calling thread's recorder on to a later thread.
pub fn retire() {
    if let Some(mut recorder) = OWN.with(|own| take(own)) {
        let now = recorder.now();
        recorder.record.close_all(Key::default(), now);
        (recorder.record.tid, recorder.callers) = (0, Callers::new());
        recorder.path.clear();
        recorder.process.return_recorder(recorder);
    }
    callers::forget_interpreter();
    ASKED_IN.set(ptr::null());
}

/// In a forked child, this drops the parent's recorder, whose record is not mapped there.
#[inline]
fn take(own: &Cell<Option<Box<Recorder>>>) -> Option<Box<Recorder>> {
    own.take().filter(|recorder| Process::current().is_some_and(|process| ptr::eq(process, recorder.process)))
}

#[cold]
fn ask(rt: &Inquiry) -> Option<Box<Recorder>> {
    let process = Process::current().or_else(|| Process::start(rt))?;
    let mut recorder = (!ptr::eq(ASKED_IN.replace(process), process)).then(|| process.take_recorder())??;
    let record = &mut recorder.record;
    (record.tid, record.pthread, record.is_worker) = (sys::tid(), sys::pthread(), IS_WORKER.get().into());
    (recorder.delay, recorder.next_reading) = (u64::MAX, 0);
    Some(recorder)
}

/// A thread's part in a region or a league.
#[derive(Clone, Copy)]
pub struct Part {
    pub kind: Kind,
    pub number: usize,
    pub team_size: usize,
    /// Whether the region has free agents for its workers. Only its primary thread knows.
    pub is_open: bool,
}

impl Recorder {
    pub fn new(process: &'static Process, record: Mapped<ThreadRecord>, graph: GraphWriter) -> Self {
        Self {
            process,
            record,
            rows: FxHashMap::default(),
            clock: Clock::default(),
            pauses: Default::default(),
            delay: 0,
            next_reading: 0,
            callers: Callers::new(),
            path: Path::new(graph),
            is_at_start: false,
            starts_open_team: false,
            just_left: None,
            held: Vec::new(),
            pieces: Vec::new(),
        }
    }

    /// The time on the clock of the records.
    #[inline(always)]
    fn now(&mut self) -> u64 {
        let mut now = self.clock.now();
        if now >= self.next_reading || self.pauses.1 != self.process.commands() {
            now = self.catch_up(now);
        }
        self.pauses.0.recorded(now)
    }

    /// Gives the time afterwards: asking the kernel can outlast `BARRIER_GAP`, and would then part a barrier from its
    /// construct.
    #[cold]
    fn catch_up(&mut self, now: u64) -> u64 {
        let commands = self.process.commands();
        let has_changed = commands != self.pauses.1;
        if has_changed {
            self.pauses = (self.process.record().pauses, commands);
        }
        let was_paused = std::mem::replace(&mut self.record.is_paused, self.pauses.0.is_paused(now).into()) != 0;
        let delay = sys::run_delay().unwrap_or(self.delay);
        let added = delay.saturating_sub(std::mem::replace(&mut self.delay, delay));
        if !was_paused && !has_changed {
            self.record.add_delay(added);
        }
        self.next_reading = (now + DELAY_PERIOD).min(self.pauses.0.end_of_delay(now));
        self.clock.now()
    }

    /// Brings the totals up to date, and gives the work so far.
    #[inline]
    fn work_now(&mut self) -> u64 {
        let now = self.now();
        self.record.advance(now);
        self.record.net_work()
    }

    #[inline]
    fn is_worker(&self) -> bool {
        self.record.is_worker != 0
    }

    /// The caller of the region or task that the thread is in.
    #[inline]
    fn caller(&self) -> CallerId {
        self.record.rows().get(self.record.innermost() as usize).map_or(CallerId::UNKNOWN, |row| row.key.caller())
    }

    /// The key of a construct that has a caller of its own.
    #[inline]
    pub fn key_with_caller(&mut self, address: u64) -> Key {
        let enclosing = self.caller();
        Key::new(address, self.callers.find(self.process, address, enclosing))
    }

    #[inline]
    fn key(&self, address: u64) -> Key {
        Key::new(address, self.caller())
    }

    #[inline]
    fn row(&mut self, key: Key, kind: Kind) -> u32 {
        self.rows.get(&(key, kind)).copied().unwrap_or_else(|| self.add_row(key, kind))
    }

    #[cold]
    fn add_row(&mut self, key: Key, kind: Kind) -> u32 {
        // Without its mapping, the report gives the bare address.
        let _ = self.process.save_mapping_of(key.address());
        let row = self.record.add_row(key, kind);
        self.rows.insert((key, kind), row);
        self.is_at_start |= kind == Kind::Task;
        row
    }

    /// Runs at the first event within a region or task. By then the body has been called, and a worker has had the time to
    /// fetch the region's address from the primary thread's cache. To wait for it would delay the whole team.
    #[inline]
    fn look_around(&mut self, rt: &Inquiry) {
        self.is_at_start = false;
        if self.record.is_in_unnamed_region()
            && let Some(region) = rt.parallel_info(0)
        {
            let row = self.row(Key(region.data.get()), Kind::Parallel);
            self.record.name_region(row);
        }
        let innermost = self.record.innermost();
        self.record.update(innermost, |row| {
            if row.body == 0 {
                row.body = rt.task_body().unwrap_or(0) as u64;
            }
        });
    }

    /// Opens a scope that counts as one call if `counts`, and gives its row.
    #[inline]
    fn open(&mut self, role: Role, key: Key, kind: Kind, counts: bool, amount: u64) -> u32 {
        let (row, now) = (self.row(key, kind), self.now());
        if counts && self.record.is_paused == 0 {
            self.record.update(row, |row| (row.calls, row.amount) = (row.calls + 1, row.amount + amount));
        }
        self.record.open(role, row, now);
        row
    }

    /// One thread can run several teams of a league in turn, so its number does not tell its role.
    #[inline]
    fn role_in(&self, part: Part) -> Role {
        let is_worker = if part.kind == Kind::Teams { self.is_worker() && part.number > 0 } else { part.number > 0 };
        if is_worker { Role::Worker } else { Role::Primary }
    }

    /// How many threads a region adds to those that are in regions.
    #[inline]
    fn threads_added(&self, part: Part) -> i32 {
        part.team_size as i32 - i32::from(self.record.is_in_scope())
    }

    #[inline]
    pub fn begin_region(&mut self, region: &Data, part: Part) {
        let (role, added) = (self.role_in(part), self.threads_added(part));
        (self.is_at_start, self.just_left) = (true, None);
        if self.rows.is_empty() {
            self.record.number = part.number as u64;
        }
        if (role, part.kind) == (Role::Worker, Kind::Parallel) && !self.rows.is_empty() {
            sys::prefetch(region);
            let now = self.now();
            self.record.open_unnamed_region(now);
        } else {
            let key = Key(region.get());
            let row = self.open(role, key, part.kind, part.number == 0, 0);
            let now = self.record.latest().time;
            let (serial, threads) = match (part.kind, role) {
                (Kind::Parallel, Role::Primary) if part.team_size > 1 => {
                    let mut process = self.process.record();
                    process.engage(added);
                    (process.begin_region(key, part.team_size, now), part.team_size)
                }
                // Only a second thread shows that the teams run at one time.
                (Kind::Teams, Role::Worker) => (self.process.record().begin_agent(true, now).1, part.team_size),
                _ => (0, 1),
            };
            self.record.update(row, |row| {
                (row.serial_before, row.width) = (row.serial_before + serial, row.width.max(threads as u64));
                if role == Role::Primary {
                    row.lateness = row.lateness.wrapping_sub(now.wrapping_mul(threads as u64 - 1));
                }
            });
        }
        self.path.begin_region(part.is_open, self.record.net_work());
    }

    #[inline]
    pub fn end_region(&mut self, part: Part) {
        let (role, now) = (self.role_in(part), self.now());
        let before = self.region().filter(|_| part.is_open).map_or(0, |row| row.primary_time);
        self.just_left = None;
        // The records may have begun within the region.
        let Some(row) = self.record.close(role, now) else { return };
        self.end_stretch(row, true);
        if part.is_open {
            self.record.update(row, |row| row.offered += (row.primary_time - before) * (part.team_size as u64 - 1));
        }
        match (part.kind, role) {
            (Kind::Parallel, Role::Primary) if part.team_size > 1 => {
                let mut process = self.process.record();
                process.engage(-self.threads_added(part));
                process.end_region(now);
            }
            (Kind::Teams, Role::Worker) => self.process.record().end_agent(now),
            _ => {}
        }
    }

    #[inline]
    fn end_stretch(&mut self, region: u32, ends_region: bool) {
        let caller = || {
            self.record.rows().get(region as usize).map(|row| row.key.caller()).filter(|_| self.record.is_paused == 0)
        };
        if let Some(stretch) = self.path.end_stretch(ends_region, caller, self.record.net_work()) {
            self.record.update(region, |row| {
                *if stretch.is_lone { &mut row.lone_path } else { &mut row.path } += stretch.length;
            });
        }
    }

    #[inline]
    fn region(&self) -> Option<&Row> {
        self.record.rows().get(self.record.region() as usize)
    }

    /// A construct with no address is the loop of a combined construct, and stands where its region does.
    #[inline]
    pub fn begin_worksharing(&mut self, address: u64, kind: Kind, iterations: u64) {
        let region = || self.region().map_or(0, |row| row.key.address());
        // Only Rust's combined loops balance themselves, and they have their region's address.
        let kind = if kind == Kind::BalancedLoop && address != region() { Kind::Loop } else { kind };
        let address = if address == 0 { region() } else { address };
        // gcc's combined constructs begin before their body is called, and only the body tells their line.
        self.is_at_start = self.region().is_some_and(|row| row.body == 0 && row.key.address() == address);
        self.open(Role::Construct, self.key(address), kind, self.record.is_primary(), iterations);
        let depth = self.record.depth();
        // A cancelled construct may have had no end.
        while self.pieces.pop_if(|pieces| pieces.depth >= depth).is_some() {}
        if matches!(kind, Kind::DynamicLoop | Kind::Sections) {
            self.pieces.push(Pieces { depth, since: self.record.work_outside_tasks(), longest: 0 });
        }
    }

    /// Begins a chunk or a section.
    #[inline]
    pub fn begin_piece(&mut self) {
        if self.pieces.last().is_some_and(|pieces| pieces.depth == self.record.depth()) {
            self.work_now();
            self.pieces.last_mut().map(|pieces| pieces.next(self.record.work_outside_tasks()));
        }
    }

    /// Counts an `ordered` that has waited for an earlier iteration. No event tells when the wait began.
    pub fn pass_sink(&mut self) {
        if let Some(key) = self.record.rows().get(self.record.innermost() as usize).map(|row| row.key)
            && self.record.is_paused == 0
        {
            let row = self.row(key, Kind::Ordered);
            self.record.update(row, |row| (row.calls, row.amount) = (row.calls + 1, row.amount + 1));
        }
    }

    #[inline]
    pub fn begin_chunk(&mut self, iterations: u64) {
        self.begin_piece();
        let row = self.record.innermost();
        self.record.update(row, |row| {
            if !matches!(row.kind(), Some(Kind::Parallel | Kind::Teams)) {
                row.width = row.width.max(iterations);
            }
        });
    }

    #[inline]
    pub fn end_worksharing(&mut self) {
        let now = self.now();
        self.just_left = self.record.close(Role::Construct, now).map(|row| (row, now));
        if let Some((row, _)) = self.just_left
            && let Some(mut pieces) = self.pieces.pop_if(|pieces| pieces.depth > self.record.depth())
        {
            let longest = pieces.next(self.record.work_outside_tasks());
            self.record.update(row, |row| row.longest += longest);
        }
    }

    /// The thread has just entered or left a block that it runs for its whole team.
    #[inline]
    pub fn set_alone(&mut self, is_alone: bool) {
        self.path.set_alone(is_alone, self.record.net_work());
    }

    /// Waits on behalf of the construct that the barrier ends, if there is one.
    #[inline]
    pub fn begin_barrier(&mut self, address: u64, ends_worksharing: bool, ends_region: bool) {
        let now = self.now();
        let row = match self.just_left.take() {
            Some((row, left)) if ends_worksharing || now.saturating_sub(left) < BARRIER_GAP => {
                // A reduction's barrier can come before the construct's own.
                self.just_left = (!ends_worksharing).then_some((row, 0));
                row
            }
            _ if ends_region => self.record.region(),
            _ => {
                self.open(Role::Wait, self.key(address), Kind::Barrier, self.record.is_primary(), 0);
                return;
            }
        };
        self.record.open(Role::Wait, row, now);
    }

    #[inline]
    pub fn end_barrier(&mut self) {
        self.end(Role::Wait);
        self.end_stretch(self.record.region(), false);
    }

    /// Ends a `taskwait` or a `taskgroup`.
    #[inline]
    pub fn end_wait_for_tasks(&mut self, is_group: bool) {
        self.end(Role::Wait);
        self.path.end_wait(is_group, self.record.net_work());
    }

    /// Ends a wait for the dependences of `stand_in`.
    pub fn end_wait_for_dependences(&mut self, stand_in: Option<Arc<Task>>) {
        self.end(Role::Wait);
        self.path.wait_until(stand_in.map_or(0, |task| task.ready()), self.record.net_work());
    }

    #[inline]
    pub fn create_task(&mut self, address: u64, is_undeferred: bool) -> Task {
        let key = if self.record.is_in_scope() { self.key(address) } else { self.key_with_caller(address) };
        let work = self.work_now();
        self.path.create_task(key, is_undeferred, self.recorded_region(), work)
    }

    /// The caller of the region that the thread is in, unless recording is paused.
    #[inline]
    fn recorded_region(&self) -> Option<CallerId> {
        (self.record.is_paused == 0).then(|| self.caller())
    }

    pub fn mark_taskloop(&mut self, endpoint: Endpoint, iterations: u64) {
        let action = match endpoint {
            Endpoint::Begin => Action::BeginTaskloop,
            _ => Action::EndTaskloop(iterations.try_into().unwrap_or(u32::MAX)),
        };
        self.path.mark(action, self.recorded_region());
    }

    pub fn add_dependences(&mut self, task: &Task, dependences: &[Dependence]) {
        self.path.add_dependences(task, dependences);
    }

    #[inline]
    pub fn begin_task(&mut self, task: Arc<Task>) {
        let (is_agent, is_first) = (self.is_worker() && !self.record.is_in_scope(), self.rows.is_empty());
        let row = self.open(Role::Task, task.key, Kind::Task, true, 0);
        if is_agent {
            let (number, serial) = self.process.record().begin_agent(!task.is_undeferred, self.record.latest().time);
            self.record.update(row, |row| row.serial_before += serial);
            if is_first {
                self.record.number = number.into();
            }
        }
        self.path.begin_task(task, self.record.net_work());
    }

    #[inline]
    pub fn end_task(&mut self) {
        let now = self.now();
        if self.record.close(Role::Task, now).is_some() {
            self.path.end_task(self.record.net_work());
            if self.is_worker() && !self.record.is_in_scope() {
                self.process.record().end_agent(now);
            }
        }
    }

    /// Begins something that this thread does on its own.
    #[inline]
    pub fn begin(&mut self, role: Role, address: u64, kind: Kind, amount: u64) {
        self.open(role, self.key(address), kind, true, amount);
    }

    #[inline]
    pub fn end(&mut self, role: Role) {
        let now = self.now();
        self.record.close(role, now);
    }

    #[inline]
    pub fn acquire(&mut self, lock: WaitId) {
        let now = self.now();
        if let Some(row) = self.record.close(Role::LockWait, now) {
            if self.held.len() == MOST_HELD_LOCKS {
                self.held.remove(0);
            }
            self.held.push((lock, row, now));
        }
    }

    #[inline]
    pub fn release(&mut self, lock: WaitId) {
        if let Some(index) = self.held.iter().rposition(|&(held, ..)| held == lock) {
            let ((_, row, since), now) = (self.held.remove(index), self.now());
            self.record.update(row, |row| row.work += now.saturating_sub(since));
        }
    }
}
