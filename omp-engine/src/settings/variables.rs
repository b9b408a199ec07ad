//! The table of environment variables: what each accepts, what it sets, and how its setting is displayed.

use super::Complaint::{self, EmptyPlaces, Invalid, NoCpus};
use super::syntax::{self, INT_MAX, SCHEDULES, Words, boolean, bound, joined, levels, number, word, word_for};
use super::{
    AllocatorSetting, DisplayEnv, Settings, TargetOffload, ThreadsReserve, ToolLog, WaitPolicy, allocator, places,
};
use crate::icv::{MAX_ACTIVE_LEVELS, MAX_THREADS, ProcBind};
use crate::machine::PlaceList;
use crate::sys::process::PATH_SEPARATOR;

type Outcome = Result<(), Complaint>;

pub(super) struct Variable {
    pub name: &'static str,
    /// Completes "`value` is not ...".
    pub accepts: &'static str,
    /// Takes the value trimmed and in lower case, unless the variable accepts [`TEXT`].
    set: fn(&mut Settings, &str) -> Outcome,
    pub display: Display,
}

pub(super) enum Display {
    /// The variable has a line of its own, with this value.
    Own(fn(&Settings) -> String),
    /// The variable is another way to set the named variable.
    As(&'static str),
}

impl Variable {
    /// The variable's index in [`VARIABLES`]. A standard variable may have the suffix `_ALL`, for all devices.
    pub fn row(name: &str) -> Option<usize> {
        let name = match name.split_at_checked(4)?.0 {
            "OMP_" => name.strip_suffix("_ALL").unwrap_or(name),
            "KMP_" | "GOMP" | "OMPX" => name,
            _ => return None,
        };
        VARIABLES.iter().position(|variable| variable.name == name)
    }

    pub fn apply(&self, settings: &mut Settings, value: &str) -> Outcome {
        let value = if self.accepts == TEXT { value } else { &value.trim().to_ascii_lowercase() };
        (self.set)(settings, value)
    }

    /// The name of the line that displays this variable's setting.
    pub fn setting(&self) -> &'static str {
        match self.display {
            Display::Own(_) => self.name,
            Display::As(name) => name,
        }
    }
}

const fn own(
    name: &'static str,
    accepts: &'static str,
    set: fn(&mut Settings, &str) -> Outcome,
    show: fn(&Settings) -> String,
) -> Variable {
    Variable { name, accepts, set, display: Display::Own(show) }
}

const fn alias(
    name: &'static str,
    of: &'static str,
    accepts: &'static str,
    set: fn(&mut Settings, &str) -> Outcome,
) -> Variable {
    Variable { name, accepts, set, display: Display::As(of) }
}

const TEXT: &str = "text";
const BOOLEAN: &str = r#""true" or "false""#;
const SWITCH: &str = r#""enabled" or "disabled""#;
const POSITIVE: &str = "a positive integer";
const NATURAL: &str = "an integer of 0 or more";
const TEAM_COUNT: &str = "an integer from 1 to 32768";
const SIZE: &str = r#"a size of at most 64G, such as "512K" or "16M""#;

#[rustfmt::skip]
const BINDINGS: Words<ProcBind> = &[
    ("false", ProcBind::False), ("true", ProcBind::True), ("close", ProcBind::Close), ("spread", ProcBind::Spread),
    ("primary", ProcBind::Primary), ("master", ProcBind::Primary),
];
const POLICIES: Words<WaitPolicy> =
    &[("adaptive", WaitPolicy::Adaptive), ("active", WaitPolicy::Active), ("passive", WaitPolicy::Passive)];
const OFFLOADS: Words<TargetOffload> = &[
    ("default", TargetOffload::Default),
    ("disabled", TargetOffload::Disabled),
    ("mandatory", TargetOffload::Mandatory),
];
const DISPLAYS: Words<DisplayEnv> =
    &[("false", DisplayEnv::Nothing), ("true", DisplayEnv::Standard), ("verbose", DisplayEnv::Verbose)];
const LOGS: Words<ToolLog> =
    &[("disabled", ToolLog::Disabled), ("stdout", ToolLog::Stdout), ("stderr", ToolLog::Stderr)];

/// Variables are applied in this order, so a later one overrides an earlier one.
#[rustfmt::skip]
pub(super) static VARIABLES: &[Variable] = &[
    own("KMP_HW_SUBSET", r#"a part of the machine, such as "1t" or "1s,8c@8,2t""#,
        set_subset, |s| places::show_subset(&s.subset)),
    own("OMP_NUM_THREADS", r#"a list of up to 255 integers from 1 to 32768, such as "8" or "4,2""#,
        set_num_threads, |s| by_level(&s.num_threads, s.icvs.num_threads, |count| count.to_string())),
    own("OMP_DYNAMIC", BOOLEAN, |s, v| put(&mut s.icvs.dynamic, boolean(v)), |s| truth(s.icvs.dynamic)),
    own("OMP_SCHEDULE", r#"a schedule, such as "static", "dynamic,4" or "monotonic:guided""#,
        set_schedule, show_schedule),

    alias("KMP_LIBRARY", "OMP_WAIT_POLICY", r#""throughput", "turnaround" or "serial""#, set_library),
    own("OMP_WAIT_POLICY", r#""active", "passive" or "adaptive""#,
        |s, v| put(&mut s.wait_policy, word(v, POLICIES)), |s| upper(s.wait_policy, POLICIES)),
    alias("GOMP_SPINCOUNT", "KMP_BLOCKTIME", r#"a count, such as "0", "300k" or "infinite""#,
        |s, v| put(&mut s.spin_time, syntax::duration(v, syntax::SPIN_UNITS).map(Some))),
    own("KMP_BLOCKTIME", r#"a time, such as "0", "200ms", "50us" or "infinite""#,
        |s, v| put(&mut s.spin_time, syntax::duration(v, syntax::TIME_UNITS).map(Some)),
        |s| syntax::show_duration(s.spin_time)),

    alias("KMP_ALL_THREADS", "OMP_THREAD_LIMIT", POSITIVE, set_thread_limit),
    alias("KMP_DEVICE_THREAD_LIMIT", "OMP_THREAD_LIMIT", POSITIVE, set_thread_limit),
    own("OMP_THREAD_LIMIT", POSITIVE, set_thread_limit, |s| s.icvs.thread_limit.to_string()),
    own("OMP_THREADS_RESERVE", r#"a number of threads, or a list such as "structured(4),free_agent(2)""#,
        |s, v| put(&mut s.threads_reserve, ThreadsReserve::parse(v)), |s| s.threads_reserve.to_string()),
    own("OMP_NUM_TEAMS", TEAM_COUNT,
        |s, v| put(&mut s.num_teams, number(v, 1..=MAX_THREADS)), |s| s.num_teams.to_string()),
    own("OMP_TEAMS_THREAD_LIMIT", POSITIVE,
        |s, v| put(&mut s.teams_thread_limit, bound(v, 1..=INT_MAX)), |s| s.teams_thread_limit.to_string()),
    own("KMP_TEAMS_THREAD_LIMIT", POSITIVE,
        |s, v| put(&mut s.league_threads, bound(v, 1..=MAX_THREADS)), |s| s.league_threads.to_string()),
    own("KMP_TEAMS_PROC_BIND", r#""spread", "close" or "primary""#,
        |s, v| put(&mut s.league_bind, policy(v)), |s| upper(s.league_bind, BINDINGS)),

    alias("GOMP_STACKSIZE", "OMP_STACKSIZE", SIZE, |s, v| put(&mut s.stack_size, syntax::stack_size(v, 1024))),
    alias("KMP_STACKSIZE", "OMP_STACKSIZE", SIZE, |s, v| put(&mut s.stack_size, syntax::stack_size(v, 1))),
    own("OMP_STACKSIZE", SIZE,
        |s, v| put(&mut s.stack_size, syntax::stack_size(v, 1024)), |s| syntax::show_bytes(s.stack_size)),

    alias("GOMP_CPU_AFFINITY", "OMP_PLACES", r#"a list of up to 16384 CPUs, such as "0 3 4-15:2""#,
        |s, v| set_places(s, places::cpu_list(v).ok_or(Invalid)?, ProcBind::Close)),
    alias("KMP_AFFINITY", "OMP_PLACES",
        r#"a binding, such as "scatter", "granularity=fine,compact,1,0" or "explicit,proclist=[0,2-5]""#,
        set_kmp_affinity),
    own("OMP_PLACES",
        concat!(r#""threads", "cores", "ll_caches", "numa_domains", "sockets", "#,
            r#"or a list of up to 16384 places such as "{0,1},{2,3}" or "{0:4}:8:4""#),
        |s, v| set_places(s, places::omp(v).ok_or(Invalid)?, ProcBind::True),
        |s| places::show(&s.places, || s.places.resolve(&s.cpus, s.host.topology))),
    own("OMP_PROC_BIND", r#""true", "false", or a list of up to 255 of "primary", "close" and "spread""#,
        set_proc_bind, |s| by_level(&s.proc_bind, s.icvs.proc_bind, |bind| upper(bind, BINDINGS))),
    own("OMP_DISPLAY_AFFINITY", BOOLEAN,
        |s, v| put(&mut s.display_affinity, boolean(v)), |s| truth(s.display_affinity)),
    own("OMP_AFFINITY_FORMAT", TEXT,
        |s, v| put(&mut s.affinity_format, Some(v.trim_end_matches(['\r', '\n']).into())),
        |s| s.affinity_format.clone()),

    own("OMP_NESTED", BOOLEAN,
        |s, v| put(&mut s.icvs.max_active_levels, boolean(v).map(|on| if on { MAX_ACTIVE_LEVELS } else { 1 })),
        |s| truth(s.icvs.max_active_levels > 1)),
    own("OMP_MAX_ACTIVE_LEVELS", NATURAL,
        |s, v| put(&mut s.icvs.max_active_levels, bound(v, 0..=MAX_ACTIVE_LEVELS)),
        |s| s.icvs.max_active_levels.to_string()),
    own("OMP_CANCELLATION", BOOLEAN, |s, v| put(&mut s.cancellation, boolean(v)), |s| truth(s.cancellation)),
    own("OMP_MAX_TASK_PRIORITY", NATURAL,
        |s, v| put(&mut s.max_task_priority, bound(v, 0..=INT_MAX)), |s| s.max_task_priority.to_string()),
    own("KMP_ENABLE_TASK_THROTTLING", BOOLEAN,
        |s, v| put(&mut s.throttles_tasks, boolean(v)), |s| truth(s.throttles_tasks)),
    own("OMP_ALLOCATOR", r#"an allocator, such as "omp_high_bw_mem_alloc" or "omp_default_mem_space:alignment=64""#,
        set_allocator, |s| allocator::show(&s.allocator)),
    own("OMP_DEFAULT_DEVICE", "an integer from 0 to 2147483647",
        |s, v| put(&mut s.icvs.default_device, number(v, 0..=INT_MAX).map(|device| device as i32)),
        |s| s.icvs.default_device.to_string()),
    own("OMP_TARGET_OFFLOAD", r#""mandatory", "disabled" or "default""#,
        |s, v| put(&mut s.target_offload, word(v, OFFLOADS)), |s| upper(s.target_offload, OFFLOADS)),
    own("OMPX_CPU_DEVICES", "an integer from 0 to 256",
        |s, v| put(&mut s.cpu_devices, number(v, 0..=256)), |s| s.cpu_devices.to_string()),
    own("OMPX_CHECK_MAPS", BOOLEAN, |s, v| put(&mut s.check_maps, boolean(v)), |s| truth(s.check_maps)),

    own("OMP_TOOL", SWITCH, |s, v| put(&mut s.tool, boolean(v)), |s| switch(s.tool)),
    own("OMP_TOOL_LIBRARIES", TEXT, set_tool_libraries, |s| s.tool_libraries.join(PATH_SEPARATOR)),
    own("OMP_TOOL_VERBOSE_INIT", TEXT, set_tool_log, |s| match &s.tool_verbose_init {
        ToolLog::File(path) => path.clone(),
        log => upper(log.clone(), LOGS),
    }),
    own("OMP_DEBUG", SWITCH, |s, v| put(&mut s.debug, boolean(v)), |s| switch(s.debug)),

    own("KMP_WARNINGS", BOOLEAN, |s, v| put(&mut s.warn, boolean(v)), |s| truth(s.warn)),
    alias("KMP_SETTINGS", "OMP_DISPLAY_ENV", BOOLEAN,
        |s, v| boolean(v).ok_or(Invalid).map(|on| if on { s.display_env = DisplayEnv::Verbose })),
    own("OMP_DISPLAY_ENV", r#""true", "false" or "verbose""#, set_display_env, |s| upper(s.display_env, DISPLAYS)),
];

fn put<T>(field: &mut T, value: Option<T>) -> Outcome {
    *field = value.ok_or(Invalid)?;
    Ok(())
}

fn truth(value: bool) -> String {
    if value { "TRUE" } else { "FALSE" }.into()
}

fn switch(value: bool) -> String {
    if value { "ENABLED" } else { "DISABLED" }.into()
}

fn upper<T: PartialEq>(value: T, words: Words<T>) -> String {
    word_for(value, words).to_uppercase()
}

fn by_level<T: Copy>(list: &[T], default: T, show: fn(T) -> String) -> String {
    if list.is_empty() { show(default) } else { joined(list.iter().copied(), show) }
}

/// A list with entries for inner levels asks for nested teams.
fn allow_nesting(settings: &mut Settings, levels: usize) {
    if levels > 1 {
        settings.icvs.max_active_levels = MAX_ACTIVE_LEVELS;
    }
}

fn set_num_threads(settings: &mut Settings, text: &str) -> Outcome {
    settings.num_threads = levels(text, |count| number(count, 1..=MAX_THREADS)).ok_or(Invalid)?;
    settings.icvs.num_threads = settings.num_threads[0];
    allow_nesting(settings, settings.num_threads.len());
    Ok(())
}

fn set_thread_limit(settings: &mut Settings, text: &str) -> Outcome {
    put(&mut settings.icvs.thread_limit, bound(text, 1..=super::MAX_THREAD_LIMIT))
}

fn set_schedule(settings: &mut Settings, text: &str) -> Outcome {
    let icvs = &mut settings.icvs;
    (icvs.schedule_monotonic, icvs.schedule_kind, icvs.schedule_chunk) = syntax::schedule(text).ok_or(Invalid)?;
    Ok(())
}

fn show_schedule(Settings { icvs, .. }: &Settings) -> String {
    let modifier = if icvs.schedule_monotonic { "MONOTONIC:" } else { "" };
    let chunk = icvs.chosen_chunk().filter(|&chunk| chunk > 0).map_or(String::new(), |chunk| format!(",{chunk}"));
    format!("{modifier}{}{chunk}", upper(icvs.schedule_kind, SCHEDULES))
}

fn set_library(settings: &mut Settings, text: &str) -> Outcome {
    match text {
        "throughput" => settings.wait_policy = WaitPolicy::Adaptive,
        "turnaround" => settings.wait_policy = WaitPolicy::Active,
        "serial" => settings.icvs.thread_limit = 1,
        _ => return Err(Invalid),
    }
    Ok(())
}

fn policy(text: &str) -> Option<ProcBind> {
    word(text, BINDINGS).filter(|bind| !matches!(bind, ProcBind::False | ProcBind::True))
}

fn set_proc_bind(settings: &mut Settings, text: &str) -> Outcome {
    settings.proc_bind = match boolean(text) {
        Some(on) => vec![if on { ProcBind::True } else { ProcBind::False }],
        None => levels(text, policy).ok_or(Invalid)?,
    };
    settings.icvs.proc_bind = settings.proc_bind[0];
    allow_nesting(settings, settings.proc_bind.len());
    Ok(())
}

/// Naming places asks for binding by `bind`, unless `OMP_PROC_BIND` later says otherwise.
fn set_places(settings: &mut Settings, places: PlaceList, bind: ProcBind) -> Outcome {
    let mut outcome = Ok(());
    if let PlaceList::Explicit(places) = &places {
        match places.iter().filter(|place| !place.intersection(&settings.cpus).is_empty()).count() {
            0 => return Err(NoCpus),
            usable if usable < places.len() => outcome = Err(EmptyPlaces),
            _ => {}
        }
    }
    (settings.places, settings.icvs.proc_bind) = (places, bind);
    outcome
}

fn set_kmp_affinity(settings: &mut Settings, text: &str) -> Outcome {
    let affinity = places::kmp_affinity(text).ok_or(Invalid)?;
    settings.unbinds_at_join = affinity.reset;
    if affinity.verbose {
        settings.display_env = DisplayEnv::Verbose;
    }
    affinity.binding.map_or(Ok(()), |(places, bind)| set_places(settings, places, bind))
}

/// Threads stay within the subset only if they are bound, so this asks for binding.
fn set_subset(settings: &mut Settings, text: &str) -> Outcome {
    let subset = places::subset(text).ok_or(Invalid)?;
    settings.cpus = subset.select(&settings.host.cpus, settings.host.topology).ok_or(NoCpus)?;
    settings.subset = subset;
    settings.usable_cpus = settings.usable_cpus.min(settings.cpus.len());
    settings.icvs.proc_bind = ProcBind::True;
    Ok(())
}

fn set_allocator(settings: &mut Settings, text: &str) -> Outcome {
    settings.allocator = allocator::parse(text).ok_or(Invalid)?;
    if let AllocatorSetting::Predefined(handle) = settings.allocator {
        settings.icvs.default_allocator = handle;
    }
    #[cfg(feature = "c-abi")]
    if let AllocatorSetting::Custom { traits, .. } = &settings.allocator {
        let allocator = crate::memory::OwnedAllocator::new(traits).ok_or(Invalid)?;
        settings.icvs.default_allocator = allocator.handle().0;
        settings.custom_allocator = Some(std::sync::Arc::new(allocator));
    }
    Ok(())
}

fn set_tool_libraries(settings: &mut Settings, text: &str) -> Outcome {
    let paths = text.split(PATH_SEPARATOR).map(str::trim).filter(|path| !path.is_empty());
    put(&mut settings.tool_libraries, Some(paths.map(String::from).collect()))
}

fn set_tool_log(settings: &mut Settings, text: &str) -> Outcome {
    let file = || if text.trim().is_empty() { ToolLog::Disabled } else { ToolLog::File(text.trim().into()) };
    put(&mut settings.tool_verbose_init, Some(word(&text.to_ascii_lowercase(), LOGS).unwrap_or_else(file)))
}

fn set_display_env(settings: &mut Settings, text: &str) -> Outcome {
    let plain = boolean(text).map(|on| if on { DisplayEnv::Standard } else { DisplayEnv::Nothing });
    put(&mut settings.display_env, plain.or(word(text, DISPLAYS)))
}
