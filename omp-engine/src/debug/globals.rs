//! A copy of the process-wide settings, in types whose layout can be described.

use std::sync::atomic::Ordering::AcqRel;

use super::PROCESS;
use crate::affinity;
use crate::settings::{self, ToolLog, WaitPolicy};
use crate::team::{NUM_TEAMS, TEAMS_THREAD_LIMIT};

/// See [`omp_layout::Globals`].
#[allow(dead_code, reason = "debuggers read it")]
pub(super) struct Globals {
    pub debug: bool,
    pub stack_size: usize,
    pub cancellation: bool,
    pub max_task_priority: u32,
    pub display_affinity: bool,
    pub tool: bool,
    pub num_procs: u32,
    pub num_teams: u32,
    pub teams_thread_limit: u32,
    pub wait_policy: u32,
    pub target_offload: u32,
    pub num_threads: Box<[u32]>,
    pub proc_bind: Box<[u32]>,
    pub affinity_format: Box<[u8]>,
    pub tool_libraries: Box<[u8]>,
    pub tool_verbose_init: Box<[u8]>,
    pub variables: Box<[u8]>,
}

impl Globals {
    fn current() -> Self {
        let settings = settings::get();
        let debug = crate::thread::debugger::is_enabled();
        let variables = if debug { settings.report() } else { Vec::new() };
        let variables: String = variables.iter().map(|row| format!("{}={}\0", row.name, row.value)).collect();
        let tool_verbose_init = match &settings.tool_verbose_init {
            ToolLog::Disabled => "disabled",
            ToolLog::Stdout => "stdout",
            ToolLog::Stderr => "stderr",
            ToolLog::File(path) => path,
        };
        Self {
            debug,
            stack_size: settings.stack_size,
            cancellation: settings.cancellation,
            max_task_priority: settings.max_task_priority,
            display_affinity: settings.display_affinity,
            tool: settings.tool,
            num_procs: settings.host.cpus.len(),
            num_teams: NUM_TEAMS.get(),
            teams_thread_limit: TEAMS_THREAD_LIMIT.get(),
            wait_policy: match settings.wait_policy {
                WaitPolicy::Adaptive => 0,
                WaitPolicy::Active => 1,
                WaitPolicy::Passive => 2,
            },
            target_offload: settings.target_offload as u32,
            num_threads: settings.num_threads[..].into(),
            proc_bind: settings.proc_bind.iter().map(|&policy| policy as u32).collect(),
            affinity_format: affinity::current_format().into_bytes().into(),
            tool_libraries: settings.tool_libraries.join(":").into_bytes().into(),
            tool_verbose_init: tool_verbose_init.as_bytes().into(),
            variables: variables.into_bytes().into(),
        }
    }
}

/// To be called whenever one of them has changed.
#[cold]
pub(super) fn publish_settings() {
    let old = PROCESS.globals.swap(Box::into_raw(Box::new(Globals::current())), AcqRel);
    if !old.is_null() {
        // SAFETY: it came from a box, the swap gave it to this thread alone, and no thread reads a published copy.
        drop(unsafe { Box::from_raw(old) });
    }
}
