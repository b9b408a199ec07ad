//! One thread's side of the profiler: which row each of its scopes belongs to.
#![forbid(unsafe_code)]

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ptr;

use omp_ompt::{Data, Inquiry, WaitId};
use rustc_hash::FxHashMap;

use crate::clock::Clock;
use crate::process::Process;
use crate::record::{Kind, Role, Row, ThreadRecord};
use crate::sys;

/// A barrier that begins this soon after a worksharing construct is taken for its end. Runtimes are not always told:
/// gcc calls a plain barrier, and a combined `parallel for` has only that of the region.
const BARRIER_GAP: u64 = 50_000;
/// A lock that another thread releases would stay in the list for ever.
const MOST_HELD_LOCKS: usize = 32;

thread_local! {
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
    record: &'static mut ThreadRecord,
    rows: FxHashMap<(u64, Kind), u32>,
    clock: Clock,
    /// Whether the runtime has created the thread. In no scope, such a thread runs tasks as a free agent.
    pub is_worker: bool,
    /// Whether its last event began a region, or a task of a new row.
    is_at_start: bool,
    /// Whether the region that it is starting has free agents for its workers.
    pub starts_open_team: bool,
    /// The worksharing construct that the thread has just left, and when.
    just_left: Option<(u32, u64)>,
    /// Each lock that it holds, with the row that took it and the time.
    held: Vec<(WaitId, u32, u64)>,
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
    if let Some(recorder) = OWN.with(|own| take(own)) {
        recorder.record.close_all(0, sys::now());
        recorder.process.return_recorder(recorder);
    }
    ASKED_IN.set(ptr::null());
}

/// In a forked child, this drops the parent's recorder, whose record is not mapped there.
#[inline]
fn take(own: &Cell<Option<Box<Recorder>>>) -> Option<Box<Recorder>> {
    own.take().filter(|recorder| Process::current().is_some_and(|process| ptr::eq(process, recorder.process)))
}

#[cold]
fn ask(rt: &Inquiry) -> Option<Box<Recorder>> {
    let process = Process::current().or_else(|| Process::start(rt.num_procs()))?;
    (!ptr::eq(ASKED_IN.replace(process), process)).then(|| process.take_recorder())?
}

#[inline]
fn role_of(thread_number: usize) -> Role {
    if thread_number == 0 { Role::Primary } else { Role::Worker }
}

impl Recorder {
    pub fn new(process: &'static Process, record: &'static mut ThreadRecord) -> Self {
        Self {
            process,
            record,
            rows: FxHashMap::default(),
            clock: Clock::default(),
            is_worker: false,
            is_at_start: false,
            starts_open_team: false,
            just_left: None,
            held: Vec::new(),
        }
    }

    #[inline]
    fn row(&mut self, address: u64, kind: Kind) -> u32 {
        self.rows.get(&(address, kind)).copied().unwrap_or_else(|| self.add_row(address, kind))
    }

    #[cold]
    fn add_row(&mut self, address: u64, kind: Kind) -> u32 {
        // Without its mapping, the report gives the bare address.
        let _ = self.process.save_mapping_of(address);
        let row = self.record.add_row(address, kind);
        self.rows.insert((address, kind), row);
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
            let row = self.row(region.data.get(), Kind::Parallel);
            self.record.name_region(row);
        }
        self.record.update(self.record.innermost(), |row| {
            if row.body == 0 {
                row.body = rt.task_body().unwrap_or(0) as u64;
            }
        });
    }

    /// Opens a scope that counts as one call if `counts`, and gives its row.
    #[inline]
    fn open(&mut self, role: Role, address: u64, kind: Kind, counts: bool, amount: u64) -> u32 {
        let row = self.row(address, kind);
        if counts {
            self.record.update(row, |row| (row.calls, row.amount) = (row.calls + 1, row.amount + amount));
        }
        self.record.open(role, row, self.clock.now());
        row
    }

    #[inline]
    pub fn begin_region(&mut self, region: &Data, kind: Kind, number: usize, team_size: usize) {
        let role = role_of(number);
        (self.is_at_start, self.just_left) = (true, None);
        if self.rows.is_empty() {
            self.record.number = number as u64;
        } else if (role, kind) == (Role::Worker, Kind::Parallel) {
            sys::prefetch(region);
            return self.record.open_unnamed_region(self.clock.now());
        }
        let address = region.get();
        let row = self.open(role, address, kind, role == Role::Primary, 0);
        if role == Role::Primary && team_size > 1 {
            let serial = self.process.record().begin_region(address, team_size, self.record.latest().time);
            self.record.update(row, |row| row.serial_before += serial);
        }
    }

    #[inline]
    pub fn end_region(&mut self, number: usize, team_size: usize, is_open: bool) {
        let (role, now) = (role_of(number), self.clock.now());
        let before = self.region().map_or(0, |row| row.primary_time);
        if let Some(row) = self.record.close(role, now).filter(|_| is_open) {
            self.record.update(row, |row| row.offered += (row.primary_time - before) * (team_size as u64 - 1));
        }
        self.just_left = None;
        if role == Role::Primary && team_size > 1 {
            self.process.record().end_region(now);
        }
    }

    #[inline]
    fn region(&self) -> Option<&Row> {
        self.record.rows().get(self.record.region() as usize)
    }

    /// A construct with no address is the loop of a combined construct, and stands where its region does.
    #[inline]
    pub fn begin_worksharing(&mut self, address: u64, kind: Kind, iterations: u64) {
        let region = || self.region().map_or(0, |row| row.address);
        // Only Rust's combined loops balance themselves, and they have their region's address.
        let kind = if kind == Kind::BalancedLoop && address != region() { Kind::Loop } else { kind };
        let address = if address == 0 { region() } else { address };
        self.open(Role::Construct, address, kind, self.record.is_primary(), iterations);
    }

    #[inline]
    pub fn end_worksharing(&mut self) {
        let now = self.clock.now();
        self.just_left = self.record.close(Role::Construct, now).map(|row| (row, now));
    }

    /// Waits on behalf of the construct that the barrier ends, if there is one.
    #[inline]
    pub fn begin_barrier(&mut self, address: u64, ends_worksharing: bool, ends_region: bool) {
        let now = self.clock.now();
        let row = match self.just_left.take() {
            Some((row, left)) if ends_worksharing || now.saturating_sub(left) < BARRIER_GAP => {
                // A reduction's barrier can come before the construct's own.
                self.just_left = (!ends_worksharing).then_some((row, 0));
                row
            }
            _ if ends_region => self.record.region(),
            _ => {
                self.open(Role::Wait, address, Kind::Barrier, self.record.is_primary(), 0);
                return;
            }
        };
        self.record.open(Role::Wait, row, now);
    }

    /// `is_own` if this thread has created the task, and does not defer it.
    #[inline]
    pub fn begin_task(&mut self, address: u64, is_own: bool) {
        let (is_agent, is_first) = (self.is_worker && !self.record.is_in_scope(), self.rows.is_empty());
        let row = self.open(Role::Task, address, Kind::Task, true, 0);
        if is_agent {
            let (number, serial) = self.process.record().begin_agent(!is_own, self.record.latest().time);
            self.record.update(row, |row| row.serial_before += serial);
            if is_first {
                self.record.number = number.into();
            }
        }
    }

    #[inline]
    pub fn end_task(&mut self) {
        let now = self.clock.now();
        if self.record.close(Role::Task, now).is_some() && self.is_worker && !self.record.is_in_scope() {
            self.process.record().end_agent(now);
        }
    }

    /// Begins something that this thread does on its own.
    #[inline]
    pub fn begin(&mut self, role: Role, address: u64, kind: Kind, amount: u64) {
        self.open(role, address, kind, true, amount);
    }

    #[inline]
    pub fn end(&mut self, role: Role) {
        self.record.close(role, self.clock.now());
    }

    #[inline]
    pub fn acquire(&mut self, lock: WaitId) {
        let now = self.clock.now();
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
            let (_, row, since) = self.held.remove(index);
            self.record.update(row, |row| row.work += self.clock.now().saturating_sub(since));
        }
    }
}
