//! A thread's open scopes, and how its time is shared out among them.
//!
//! Each moment counts once, as work or as waiting, according to the innermost scope. A scope notes the thread's totals
//! when it opens, and its row gains the difference when it closes. The scopes are part of the file, so that the reader
//! can close those of a process that was killed.

use std::io;

use super::mapped::{List, Plain, reserve};
use super::{Key, Kind, Row, Sample, Span, Timeline};

const MOST_ROWS: usize = 1 << 16;
const DEEPEST_NESTING: usize = 1 << 16;
/// Stands for a row that found no room, or for no region.
const NO_ROW: u32 = u32::MAX;
/// Stands for the row of a region that has yet to be named.
const UNNAMED: u32 = NO_ROW - 1;

/// What a thread does in a scope.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Its part of a region that it has started.
    Primary,
    /// Its part of another thread's region.
    Worker,
    /// A construct within a region.
    Construct,
    /// An explicit task.
    Task,
    /// A target construct, or a copy.
    Device,
    /// Waiting for other threads or for tasks.
    Wait,
    /// Waiting for a lock.
    LockWait,
}

impl Role {
    pub(super) fn from_raw(raw: u8) -> Self {
        use Role::*;
        [Primary, Worker, Construct, Task, Device, Wait, LockWait].get(usize::from(raw)).copied().unwrap_or(Construct)
    }

    #[inline]
    fn is_member(self) -> bool {
        matches!(self, Self::Primary | Self::Worker)
    }
}

/// A thread's time within scopes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Spent {
    /// Running the program.
    pub work: u64,
    /// Waiting for other threads or for tasks.
    pub wait: u64,
    /// Waiting for locks.
    pub lock_wait: u64,
}

impl Spent {
    /// What has been added to `earlier`.
    #[inline]
    pub fn since(self, earlier: Self) -> Self {
        Self {
            work: self.work.saturating_sub(earlier.work),
            wait: self.wait.saturating_sub(earlier.wait),
            lock_wait: self.lock_wait.saturating_sub(earlier.lock_wait),
        }
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Totals {
    /// When they were last brought up to date.
    time: u64,
    spent: Spent,
    /// The number and the work of the tasks that have ended.
    tasks: u64,
    task_work: u64,
    /// The parts of the work and of the waiting for which it had no CPU.
    no_cpu: u64,
    wait_no_cpu: u64,
}

impl Totals {
    #[inline]
    fn sample(&self) -> Sample {
        Sample { time: self.time, spent: self.spent }
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Scope {
    opened: Totals,
    row: u32,
    /// The row of the innermost region.
    region: u32,
    role: u8,
    is_worker: u8,
}

/// What is recorded for a thread.
#[repr(C)]
pub struct ThreadRecord {
    totals: Totals,
    /// Its number in its first team.
    pub number: u64,
    /// Its id in the kernel, while it lives.
    pub tid: u64,
    /// Its `pthread_t`.
    pub pthread: u64,
    /// Not zero if the runtime has created it.
    pub is_worker: u64,
    /// Not zero if recording was paused at its last event.
    pub(crate) is_paused: u64,
    /// All the time for which it was ready to run and had no CPU, also while it waited or was in no scope.
    pub delay: u64,
    /// How many scopes found no room.
    pub lost: u64,
    /// How many of those are open.
    lost_and_open: u64,
    scopes: List<Scope, DEEPEST_NESTING>,
    rows: List<Row, MOST_ROWS>,
    /// When it did what.
    pub timeline: Timeline,
}

// SAFETY: it holds only integers.
unsafe impl Plain for ThreadRecord {
    fn reserve(&mut self) -> io::Result<()> {
        reserve(&self.totals).and(self.scopes.reserve()).and(self.rows.reserve()).and(self.timeline.reserve())
    }
}

impl ThreadRecord {
    /// Its totals for each construct.
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// The time of its last event, and its totals then.
    pub fn latest(&self) -> Sample {
        self.totals.sample()
    }

    /// The time for which it had work and no CPU.
    pub fn no_cpu(&self) -> u64 {
        self.totals.no_cpu
    }

    /// Its work on a machine that would have had a CPU for it.
    #[inline]
    pub(crate) fn net_work(&self) -> u64 {
        self.totals.spent.work.saturating_sub(self.totals.no_cpu)
    }

    /// Its work outside the tasks that have ended.
    #[inline]
    pub(crate) fn work_outside_tasks(&self) -> u64 {
        self.totals.spent.work.saturating_sub(self.totals.task_work)
    }

    /// How many scopes are open.
    #[inline]
    pub(crate) fn depth(&self) -> usize {
        self.scopes.len()
    }

    /// The thread has lately waited for a CPU for `delay`. That is put down to what it was doing last, which is so for a
    /// long delay, and for short ones on average.
    pub(crate) fn add_delay(&mut self, delay: u64) {
        self.delay += delay;
        match self.scopes.last().map(|scope| Role::from_raw(scope.role)) {
            None | Some(Role::LockWait) => {}
            Some(Role::Wait) => self.totals.wait_no_cpu += delay,
            Some(_) => self.totals.no_cpu += delay,
        }
    }

    /// Gives the new row's number, or one that no row has if there is no room.
    pub(crate) fn add_row(&mut self, key: Key, kind: Kind) -> u32 {
        if self.rows.push(Row::new(key, kind)) { self.rows.len() as u32 - 1 } else { NO_ROW }
    }

    #[inline]
    pub(crate) fn update(&mut self, row: u32, change: impl FnOnce(&mut Row)) {
        self.rows.get_mut(row as usize).map(change);
    }

    /// Whether the thread is its innermost team's primary thread.
    #[inline]
    pub(crate) fn is_primary(&self) -> bool {
        self.scopes.last().is_none_or(|scope| scope.is_worker == 0)
    }

    /// Whether any scope is open.
    #[inline]
    pub(crate) fn is_in_scope(&self) -> bool {
        !self.scopes.is_empty()
    }

    /// The row of the innermost scope.
    #[inline]
    pub(crate) fn innermost(&self) -> u32 {
        self.scopes.last().map_or(NO_ROW, |scope| scope.row)
    }

    /// The row of the innermost region.
    #[inline]
    pub(crate) fn region(&self) -> u32 {
        self.scopes.last().map_or(NO_ROW, |scope| scope.region)
    }

    #[inline(always)]
    pub(crate) fn open(&mut self, role: Role, row: u32, now: u64) {
        let has_room = self.lost_and_open == 0 && self.scopes.make_room();
        let (region, is_worker) =
            if role.is_member() { (row, role == Role::Worker) } else { (self.region(), !self.is_primary()) };
        let opened = self.advanced(now);
        let scope = Scope { opened, row, region, role: role as u8, is_worker: is_worker.into() };
        if !(has_room && self.scopes.push_into_room(scope)) {
            self.lost += 1;
            self.lost_and_open += 1;
        } else if let Some(row) = self.rows.get_mut(row as usize) {
            row.open += 1;
        } else if row == NO_ROW {
            self.lost += 1;
        }
        self.timeline.offer_sample(opened.sample());
    }

    /// Opens a worker's part of a region, whose row [`Self::name_region`] gives before anything else happens.
    #[inline]
    pub(crate) fn open_unnamed_region(&mut self, now: u64) {
        self.open(Role::Worker, UNNAMED, now);
    }

    #[inline]
    pub(crate) fn is_in_unnamed_region(&self) -> bool {
        self.region() == UNNAMED
    }

    #[inline]
    pub(crate) fn name_region(&mut self, row: u32) {
        if let Some(scope) = self.scopes.last_mut() {
            (scope.row, scope.region) = (row, row);
            self.update(row, |row| row.open += 1);
        }
    }

    /// Closes the innermost scope with this role, and any that were left open within it. Gives its row.
    ///
    /// The search stays within the current task: after a `fork`, or a cancellation, an end can lack its beginning.
    #[inline]
    pub(crate) fn close(&mut self, role: Role, now: u64) -> Option<u32> {
        if self.lost_and_open > 0 {
            self.lost_and_open -= 1;
            return None;
        }
        let ends_search = |found: Role| found == role || found.is_member() || found == Role::Task;
        let depth = self.scopes.iter().rposition(|scope| ends_search(Role::from_raw(scope.role)))?;
        let row = Some(&self.scopes[depth]).filter(|scope| scope.role == role as u8)?.row;
        self.close_down_to(depth, now);
        Some(row)
    }

    /// Ends whatever the thread was doing when its process ended.
    /// A region that it had yet to name is taken to be the one at `last_region`.
    pub fn close_all(&mut self, last_region: Key, now: u64) {
        if self.is_in_unnamed_region() {
            let row = self.add_row(last_region, Kind::Parallel);
            self.name_region(row);
        }
        self.close_down_to(0, now);
    }

    #[inline]
    fn close_down_to(&mut self, depth: usize, now: u64) {
        let mut totals = self.advanced(now);
        self.timeline.offer_sample(totals.sample());
        while self.scopes.len() > depth
            && let Some(scope) = self.scopes.pop()
        {
            self.settle(&scope, &mut totals);
            let time = scope.opened.time..totals.time;
            if self.is_paused == 0 || !time.is_empty() {
                self.timeline.add_span(Span::new(time, scope.row, scope.role, self.scopes.len()));
            }
        }
    }

    #[inline(always)]
    fn settle(&mut self, scope: &Scope, totals: &mut Totals) {
        let opened = &scope.opened;
        let Some(row) = self.rows.get_mut(scope.row as usize) else { return };
        let spent = totals.spent.since(opened.spent);
        row.open = row.open.saturating_sub(1);
        if scope.role == Role::Worker as u8 {
            row.lateness = row.lateness.wrapping_add(opened.time);
        }
        if scope.role == Role::Task as u8 {
            let work = spent.work.saturating_sub(totals.task_work.saturating_sub(opened.task_work));
            let counts = u64::from(self.is_paused == 0 || work > 0);
            totals.tasks += counts;
            totals.task_work += work;
            (self.totals.tasks, self.totals.task_work) = (totals.tasks, totals.task_work);
            row.tasks += counts;
            row.work += work;
            row.no_cpu += totals.no_cpu.saturating_sub(opened.no_cpu).min(work);
            row.longest = row.longest.max(work);
        } else if row.open == 0 {
            row.work += spent.work;
            row.wait += spent.wait;
            row.lock_wait += spent.lock_wait;
            row.no_cpu += totals.no_cpu.saturating_sub(opened.no_cpu);
            row.wait_no_cpu += totals.wait_no_cpu.saturating_sub(opened.wait_no_cpu);
            row.task_work += totals.task_work.saturating_sub(opened.task_work);
            row.tasks += totals.tasks.saturating_sub(opened.tasks);
            if scope.is_worker == 0 {
                row.primary_time += totals.time.saturating_sub(opened.time);
            }
        }
    }

    /// Gives the time since the last event to the innermost scope.
    #[inline(always)]
    pub(crate) fn advance(&mut self, now: u64) {
        let totals = self.advanced(now);
        self.timeline.offer_sample(totals.sample());
    }

    /// Also gives a copy of the new totals. To read them back at once would stall on the writes.
    #[inline(always)]
    fn advanced(&mut self, now: u64) -> Totals {
        let mut totals = self.totals;
        let elapsed = now.saturating_sub(totals.time);
        totals.time += elapsed;
        if let Some(&Scope { role, row, .. }) = self.scopes.last() {
            let (is_wait, is_lock_wait) = (role == Role::Wait as u8, role == Role::LockWait as u8);
            let elapsed_if = |applies: bool| elapsed * u64::from(applies);
            totals.spent.wait += elapsed_if(is_wait);
            totals.spent.lock_wait += elapsed_if(is_lock_wait);
            totals.spent.work += elapsed_if(!is_wait && !is_lock_wait);
            if is_wait || is_lock_wait {
                self.update(row, |row| row.own_wait += elapsed);
            }
        }
        (self.totals.time, self.totals.spent) = (totals.time, totals.spent);
        totals
    }
}
