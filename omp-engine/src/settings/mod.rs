//! The settings that come from environment variables. `docs/settings.md` is their manual.

#![forbid(unsafe_code)]

mod allocator;
mod live;
mod places;
mod report;
mod reserve;
mod syntax;
#[cfg(test)]
mod tests;
mod variables;

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

pub use allocator::{AllocatorSetting, MemorySpace};
pub use live::{ACTIVE_SPIN_TIME, choose_spin_time, spin_time};
pub(crate) use live::{amend, announce_change, chosen_spin_time, on_change};
pub use report::{Report, SettingOrigin};
pub use reserve::ThreadsReserve;

use crate::fork_safe::Published;
use crate::icv::{Icvs, ProcBind, ScheduleKind};
use crate::machine::{self, CpuSet, Host, PlaceList, Subset};
use crate::message;
use crate::sys::{self, process};
use variables::{VARIABLES, Variable};

/// The affinity format when none is given. It is libomp's, which job scripts parse.
const DEFAULT_AFFINITY_FORMAT: &str = "OMP: pid %P tid %i thread %n bound to OS proc set {%A}";

/// The smallest stack that a worker gets.
pub const MIN_STACK_SIZE: usize = 64 << 10;

/// The largest stack that a worker gets.
pub const MAX_STACK_SIZE: usize = if usize::BITS < 64 { 1 << 30 } else { (64u64 << 30) as usize };

/// A worker's stack when the main thread's is unlimited. It costs address space only, until it is used.
const UNLIMITED_STACK_SIZE: usize = if usize::BITS < 64 { 16 << 20 } else { 256 << 20 };

/// The default thread limit, and the highest. Where there are no threads, it is what keeps all work on the caller.
const MAX_THREAD_LIMIT: u32 = if sys::thread::ARE_SUPPORTED { syntax::INT_MAX } else { 1 };

/// What a thread does while it waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaitPolicy {
    /// Spins for as long as that has lately paid, then sleeps.
    Adaptive,
    /// Prefers spinning.
    Active,
    /// Prefers sleeping.
    Passive,
}

/// `target-offload-var`. The values are those of `__kmpc_get_target_offload`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TargetOffload {
    /// Target regions run on the host.
    Disabled = 0,
    /// Target regions run on a device if there is one.
    Default = 1,
    /// It is an error if a target region cannot run on its device.
    Mandatory = 2,
}

/// Where the search for a tool is logged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ToolLog {
    /// Nowhere.
    Disabled,
    /// On standard output.
    Stdout,
    /// On standard error.
    Stderr,
    /// In this file.
    File(String),
}

/// How much of the settings is printed at first use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum DisplayEnv {
    Nothing,
    Standard,
    Verbose,
}

/// A variable that the environment sets.
#[derive(Clone, Debug)]
struct Assignment {
    /// The index in `VARIABLES`.
    row: usize,
    name: String,
    value: String,
    complaint: Option<Complaint>,
}

/// Why a value gets a warning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Complaint {
    /// The value is not what the variable accepts, and changed nothing.
    Invalid,
    /// The value selects none of the allowed CPUs, and changed nothing.
    NoCpus,
    /// The places that hold none of the allowed CPUs were left out.
    EmptyPlaces,
}

/// The initial value of every setting.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The initial task's ICVs.
    pub icvs: Icvs,
    /// Team sizes by nesting level; empty when unset.
    pub num_threads: Vec<u32>,
    /// Binding policies by nesting level; empty when unset.
    pub proc_bind: Vec<ProcBind>,
    /// How many threads can run concurrently, given the CPU mask and the cgroup's quota.
    pub usable_cpus: u32,
    /// How many CPUs the process may run on, whatever its quota.
    pub cpu_count: u32,
    /// A worker's stack, in bytes.
    pub stack_size: usize,
    /// `wait-policy-var`.
    pub wait_policy: WaitPolicy,
    /// How long to spin before sleeping, whatever the policy; `Duration::MAX` for ever.
    pub spin_time: Option<Duration>,
    /// `cancel-var`.
    pub cancellation: bool,
    /// `max-task-priority-var`.
    pub max_task_priority: u32,
    /// `nteams-var`; zero when unset.
    pub num_teams: u32,
    /// `teams-thread-limit-var`; zero when unset.
    pub teams_thread_limit: u32,
    /// How many threads the teams of a league share; zero to follow `nthreads-var`.
    pub league_threads: u32,
    /// Where the teams of a league go, if threads are bound.
    pub league_bind: ProcBind,
    /// Whether a task may run immediately because enough others are queued.
    pub throttles_tasks: bool,
    /// How `thread-limit-var` is divided between teams and free agents.
    pub threads_reserve: ThreadsReserve,
    /// `display-affinity-var`.
    pub display_affinity: bool,
    /// The initial `affinity-format-var`.
    pub affinity_format: String,
    /// What the place list is made from.
    pub places: PlaceList,
    /// The part of the machine that places are cut from.
    pub subset: Subset,
    /// Whether an initial thread gets its own mask back at the end of each region.
    pub unbinds_at_join: bool,
    /// `tool-var`.
    pub tool: bool,
    /// `tool-libraries-var`, in the order to try them.
    pub tool_libraries: Vec<String>,
    /// `tool-verbose-init-var`.
    pub tool_verbose_init: ToolLog,
    /// `debug-var`.
    pub debug: bool,
    /// `target-offload-var`.
    pub target_offload: TargetOffload,
    /// How many CPU devices our offload library offers.
    pub cpu_devices: u32,
    /// Whether the offload library reports data that was changed on a device and never copied back.
    pub check_maps: bool,
    /// The default allocator as it was described. `icvs` has its handle.
    pub allocator: AllocatorSetting,
    /// What the defaults were worked out from.
    pub host: Host,
    /// Keeps a custom default allocator alive. Published settings are never dropped, so a task may keep its handle.
    custom_allocator: Option<Arc<dyn Any + Send + Sync>>,
    /// The host's CPUs that are in `subset`.
    cpus: CpuSet,
    display_env: DisplayEnv,
    warn: bool,
    /// The variables that are set, in the order that they were applied.
    assignments: Vec<Assignment>,
}

impl Settings {
    /// The settings that the environment `vars` gives on `host`. Prints nothing; see [`Self::warnings`].
    pub fn parse<N: AsRef<str>, V: AsRef<str>>(vars: impl IntoIterator<Item = (N, V)>, host: Host) -> Self {
        let known = vars.into_iter().filter_map(|(name, value)| {
            let (name, value) = (name.as_ref(), value.as_ref());
            Some(Assignment { row: Variable::row(name)?, name: name.into(), value: value.into(), complaint: None })
        });
        // Later ones win, so `OMP_X_ALL` goes before `OMP_X`. Of two with one name the first counts, as for `getenv`.
        let order = |assignment: &Assignment| (assignment.row, !assignment.name.ends_with("_ALL"));
        let mut assignments = Vec::new();
        for assignment in known {
            if let Err(index) = assignments.binary_search_by_key(&order(&assignment), order) {
                assignments.insert(index, assignment);
            }
        }
        let mut settings = Self::defaults(host);
        assignments.into_iter().for_each(|assignment| settings.apply(assignment));
        settings
    }

    /// Whether the environment gives the setting a valid value, under any of its names.
    pub fn is_set(&self, setting: &str) -> bool {
        self.assignments.iter().any(|each| each.complaint.is_none() && VARIABLES[each.row].setting() == setting)
    }

    /// Whether the environment asks for threads to be bound.
    pub fn binds(&self) -> bool {
        self.icvs.proc_bind != ProcBind::False
    }

    fn apply(&mut self, assignment: Assignment) {
        let complaint = VARIABLES[assignment.row].apply(self, &assignment.value).err();
        self.assignments.push(Assignment { complaint, ..assignment });
        // Libraries cut their work into `omp_get_max_threads()` parts, so the default is a size that a region gets.
        if self.num_threads.is_empty() {
            self.icvs.num_threads = self.usable_cpus.min(self.icvs.thread_limit);
        }
    }

    fn defaults(host: Host) -> Self {
        Self {
            icvs: Icvs {
                default_allocator: 1,
                num_threads: host.usable_cpus,
                thread_limit: MAX_THREAD_LIMIT,
                default_device: 0,
                schedule_chunk: crate::icv::NO_SCHEDULE,
                max_active_levels: 1,
                schedule_kind: ScheduleKind::Static,
                schedule_monotonic: false,
                dynamic: false,
                proc_bind: ProcBind::False,
            },
            num_threads: Vec::new(),
            proc_bind: Vec::new(),
            usable_cpus: host.usable_cpus,
            cpu_count: host.cpus.len(),
            stack_size: host.stack_limit.unwrap_or(UNLIMITED_STACK_SIZE).clamp(MIN_STACK_SIZE, MAX_STACK_SIZE),
            wait_policy: WaitPolicy::Adaptive,
            spin_time: None,
            cancellation: false,
            max_task_priority: 0,
            num_teams: 0,
            teams_thread_limit: 0,
            league_threads: 0,
            league_bind: ProcBind::Spread,
            throttles_tasks: true,
            threads_reserve: ThreadsReserve::default(),
            display_affinity: false,
            affinity_format: DEFAULT_AFFINITY_FORMAT.into(),
            places: PlaceList::default(),
            subset: Subset::default(),
            unbinds_at_join: false,
            tool: true,
            tool_libraries: Vec::new(),
            tool_verbose_init: ToolLog::Disabled,
            debug: false,
            target_offload: TargetOffload::Default,
            // As many as LLVM's host plugin has.
            cpu_devices: 4,
            check_maps: false,
            allocator: AllocatorSetting::Predefined(1),
            custom_allocator: None,
            cpus: host.cpus.clone(),
            host,
            display_env: DisplayEnv::Nothing,
            warn: true,
            assignments: Vec::new(),
        }
    }

    fn from_environment() -> Self {
        // A privileged program must not load libraries or write files that its caller names.
        let trusted = |name: &str| !(name.starts_with("OMP_TOOL_") && process::is_privileged());
        let variables = process::variables(|name| Variable::row(name).is_some() && trusted(name));
        if variables.iter().any(|(name, _)| matches!(&**name, "OMP_PROC_BIND" | "OMP_PLACES" | "GOMP_CPU_AFFINITY")) {
            machine::undo_foreign_binding();
        }
        Self::parse(variables, Host::of_process())
    }

    /// Prints the warnings and the display, leaving out those that `earlier` settings have printed.
    fn announce(&self, earlier: Option<&Self>) {
        let known = earlier.map_or(Vec::new(), Self::warnings);
        self.warnings().into_iter().filter(|warning| !known.contains(warning)).for_each(message::warn);
        if self.display_env != earlier.map_or(DisplayEnv::Nothing, |earlier| earlier.display_env)
            && self.display_env != DisplayEnv::Nothing
        {
            let _ = process::write_to_stderr(self.display(self.display_env == DisplayEnv::Verbose).as_bytes());
        }
    }
}

static SETTINGS: Published<Settings> = Published::new();

/// The process's settings. The first call reads the environment, and prints any warnings and `OMP_DISPLAY_ENV`'s text.
#[inline]
pub fn get() -> &'static Settings {
    SETTINGS.get_or_init(Settings::from_environment, |settings| settings.announce(None))
}

/// The text that `omp_display_env` prints on standard error.
pub fn display(verbose: bool) -> String {
    get().display(verbose)
}
