//! One thread's totals for one construct of the program.
#![forbid(unsafe_code)]

use super::Key;

macro_rules! kinds {
    ($($kind:ident $name:literal,)*) => {
        /// What a construct is.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Kind {
            $(#[doc = $name] $kind,)*
        }

        impl Kind {
            const ALL: &[Self] = &[$(Self::$kind),*];

            /// What the report calls it.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$kind => $name,)*
                }
            }
        }
    };
}

kinds! {
    Parallel "parallel",
    Teams "teams",
    StaticLoop "static loop",
    DynamicLoop "dynamic loop",
    GuidedLoop "guided loop",
    BalancedLoop "balanced loop",
    Loop "loop",
    Sections "sections",
    Single "single",
    Masked "masked",
    Task "task",
    Barrier "barrier",
    Taskwait "taskwait",
    Taskgroup "taskgroup",
    Critical "critical",
    Lock "lock",
    Ordered "ordered",
    Atomic "atomic",
    Target "target",
    Kernel "kernel",
    ToDevice "copy to device",
    FromDevice "copy from device",
}

impl Kind {
    /// Whether its work is meant to be spread over a team.
    pub fn is_shared_out(self) -> bool {
        use Kind::*;
        matches!(self, Parallel | Teams | StaticLoop | DynamicLoop | GuidedLoop | BalancedLoop | Loop | Sections)
    }

    /// Whether it is only a place where threads wait. The tasks that they run meanwhile have rows of their own.
    pub fn is_wait(self) -> bool {
        matches!(self, Self::Barrier | Self::Taskwait | Self::Taskgroup)
    }
}

/// A construct within itself, as in a recursion, has its time counted once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Row {
    /// Where the construct is, and who has called it.
    pub key: Key,
    /// For a region or task, the function that holds its body, or zero.
    pub body: u64,
    kind: u32,
    /// How many of the thread's open scopes are this row's.
    pub(super) open: u32,
    /// How often it ran. What a team does together counts on its primary thread alone.
    pub calls: u64,
    /// The time within it as a team's primary thread.
    pub primary_time: u64,
    /// The time within it that the thread worked. A task leaves out the tasks that ran within it.
    /// For a lock, the time that it was held.
    pub work: u64,
    /// The time within it that the thread waited for other threads or tasks.
    pub wait: u64,
    /// The time within it that the thread waited for locks.
    pub lock_wait: u64,
    /// The waiting of either sort for the construct itself, and not for one within it.
    pub own_wait: u64,
    /// How many tasks ended within it.
    pub tasks: u64,
    /// The work of its longest task. For a dynamic loop or `sections`: that of its longest chunk or section, added up
    /// over its runs.
    pub longest: u64,
    /// Its iterations or sections, or the bytes that it copied. For `ordered`, how often it was a doacross sink.
    pub amount: u64,
    /// The serial time that came just before it.
    pub serial_before: u64,
    /// For a region whose workers are free agents: the time that they would have spent in it, had all stayed throughout.
    pub offered: u64,
    /// The part of `work` for which the thread could have run, and had no CPU.
    pub no_cpu: u64,
    /// The same for the waiting. A thread that has no CPU does not notice that its wait is over.
    pub wait_no_cpu: u64,
    /// The work of the tasks that ended within it.
    pub task_work: u64,
    /// For a region: the critical paths that this member had alone, as in a `single`.
    pub lone_path: u64,
    /// Those that it had while other members may have had their own.
    pub path: u64,
    /// For a region, the size of its largest team. For a loop, the iterations of its largest chunk.
    pub width: u64,
    /// For a region: the times at which this thread joined it as a worker, less those at which it started it, once for
    /// each worker. It wraps, and its sum over the threads is the time by which the workers were late.
    pub lateness: u64,
}

impl Row {
    pub(super) fn new(key: Key, kind: Kind) -> Self {
        Self { key, kind: kind as u32, ..Self::default() }
    }

    /// What the construct is; `None` in a damaged record.
    pub fn kind(&self) -> Option<Kind> {
        Kind::ALL.get(self.kind as usize).copied()
    }

    /// Adds the totals of `other`.
    pub fn add(&mut self, other: &Self) {
        self.calls += other.calls;
        self.primary_time += other.primary_time;
        self.work += other.work;
        self.wait += other.wait;
        self.lock_wait += other.lock_wait;
        self.own_wait += other.own_wait;
        self.tasks += other.tasks;
        self.longest = self.longest.max(other.longest);
        self.amount += other.amount;
        self.serial_before += other.serial_before;
        self.offered += other.offered;
        self.no_cpu += other.no_cpu;
        self.wait_no_cpu += other.wait_no_cpu;
        self.task_work += other.task_work;
        self.lone_path += other.lone_path;
        self.path += other.path;
        self.lateness = self.lateness.wrapping_add(other.lateness);
        self.width = self.width.max(other.width);
    }

    /// All the time within it.
    pub fn time(&self) -> u64 {
        self.work + self.wait + self.lock_wait
    }
}
