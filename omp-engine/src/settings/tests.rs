use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::variables::VARIABLES;
use super::*;
use crate::machine::synthetic;

/// 8 CPUs, of which the quota keeps 6 busy.
fn host() -> Host {
    Host { cpus: (0..8).collect(), usable_cpus: 6, stack_limit: Some(8 << 20), topology: synthetic::small }
}

fn parse(vars: &[&str]) -> Settings {
    Settings::parse(vars.iter().map(|var| var.split_once('=').unwrap()), host())
}

fn clean(vars: &[&str]) -> Settings {
    let settings = parse(vars);
    assert_eq!(settings.warnings(), [""; 0]);
    settings
}

fn setting(settings: &Settings, name: &str) -> Report {
    settings.report().into_iter().find(|report| report.name == name).unwrap()
}

fn places(settings: &Settings) -> String {
    settings.places.resolve(&settings.cpus, synthetic::small).iter().map(|place| format!("{place:?}")).collect()
}

#[test]
fn defaults_follow_the_quota_and_the_stack_limit_and_read_no_topology() {
    let on = |stack_limit| {
        let host = Host { stack_limit, topology: |_| panic!("read the topology"), ..host() };
        Settings::parse([("PATH", "/bin"), ("OMPI_RANK", "0")], host)
    };
    let settings = on(Some(12 << 20));
    assert_eq!((settings.icvs.num_threads, settings.icvs.max_active_levels), (6, 1));
    assert_eq!((settings.icvs.proc_bind, settings.stack_size), (ProcBind::False, 12 << 20));
    assert_eq!(on(None).stack_size, UNLIMITED_STACK_SIZE);
}

/// An assignment, and the setting that results.
const VALID: &[(&str, &str)] = &[
    ("OMP_NUM_THREADS=4 , 2", "OMP_NUM_THREADS=4,2"),
    ("OMP_NUM_THREADS=4,2", "OMP_MAX_ACTIVE_LEVELS=255"),
    ("OMP_NUM_THREADS_ALL=3", "OMP_NUM_THREADS=3"),
    ("OMP_DYNAMIC=true", "OMP_DYNAMIC=TRUE"),
    ("OMP_SCHEDULE=monotonic : dynamic, 4", "OMP_SCHEDULE=MONOTONIC:DYNAMIC,4"),
    ("OMP_SCHEDULE=nonmonotonic:guided", "OMP_SCHEDULE=GUIDED"),
    ("OMP_WAIT_POLICY=passive", "OMP_WAIT_POLICY=PASSIVE"),
    ("KMP_LIBRARY=turnaround", "OMP_WAIT_POLICY=ACTIVE"),
    ("KMP_LIBRARY=serial", "OMP_THREAD_LIMIT=1"),
    ("KMP_BLOCKTIME=200", "KMP_BLOCKTIME=200ms"),
    ("KMP_BLOCKTIME=50us", "KMP_BLOCKTIME=50us"),
    ("GOMP_SPINCOUNT=300k", "KMP_BLOCKTIME=3ms"),
    ("GOMP_SPINCOUNT=infinity", "KMP_BLOCKTIME=infinite"),
    ("KMP_ALL_THREADS=5", "OMP_THREAD_LIMIT=5"),
    ("KMP_ALL_THREADS=5", "OMP_NUM_THREADS=5"),
    ("KMP_LIBRARY=serial", "OMP_NUM_THREADS=1"),
    ("OMP_THREAD_LIMIT=2", "OMP_NUM_THREADS=2"),
    ("OMP_THREAD_LIMIT=99999999999999999999999", "OMP_THREAD_LIMIT=2147483647"),
    ("OMP_THREADS_RESERVE=4", "OMP_THREADS_RESERVE=structured(4),free_agent(0)"),
    ("OMP_THREADS_RESERVE=free_agent ( 2 )", "OMP_THREADS_RESERVE=structured(1),free_agent(2)"),
    ("OMP_THREADS_RESERVE=free_agent(2) , structured(3)", "OMP_THREADS_RESERVE=structured(3),free_agent(2)"),
    ("OMP_THREADS_RESERVE=structured", "OMP_THREADS_RESERVE=structured"),
    ("OMP_THREADS_RESERVE=free_agent", "OMP_THREADS_RESERVE=free_agent"),
    ("OMP_NUM_TEAMS=6", "OMP_NUM_TEAMS=6"),
    ("OMP_TEAMS_THREAD_LIMIT=12", "OMP_TEAMS_THREAD_LIMIT=12"),
    ("OMP_STACKSIZE=2048", "OMP_STACKSIZE=2M"),
    ("OMP_STACKSIZE=10 mb", "OMP_STACKSIZE=10M"),
    ("OMP_STACKSIZE=2000500b", "OMP_STACKSIZE=2000500B"),
    ("OMP_STACKSIZE=1b", "OMP_STACKSIZE=64K"),
    ("GOMP_STACKSIZE=4096", "OMP_STACKSIZE=4M"),
    ("KMP_STACKSIZE=1048576", "OMP_STACKSIZE=1M"),
    ("OMP_PLACES=sockets (2)", "OMP_PLACES=sockets(2)"),
    ("OMP_PLACES={0, 1, 2},{4}", "OMP_PLACES={0:3},{4}"),
    ("OMP_PLACES=cores", "OMP_PROC_BIND=TRUE"),
    ("KMP_AFFINITY=balanced", "OMP_PROC_BIND=SPREAD"),
    ("KMP_AFFINITY=verbose,none", "OMP_DISPLAY_ENV=VERBOSE"),
    ("KMP_HW_SUBSET=1t", "OMP_NUM_THREADS=4"),
    ("GOMP_CPU_AFFINITY=0-3", "OMP_PROC_BIND=CLOSE"),
    ("OMP_PROC_BIND=spread, master", "OMP_PROC_BIND=SPREAD,PRIMARY"),
    ("OMP_PROC_BIND=spread,close", "OMP_NESTED=TRUE"),
    ("OMP_DISPLAY_AFFINITY=1", "OMP_DISPLAY_AFFINITY=TRUE"),
    ("OMP_NESTED=true", "OMP_MAX_ACTIVE_LEVELS=255"),
    ("OMP_MAX_ACTIVE_LEVELS=1000", "OMP_MAX_ACTIVE_LEVELS=255"),
    ("OMP_MAX_ACTIVE_LEVELS=0", "OMP_MAX_ACTIVE_LEVELS=0"),
    ("OMP_CANCELLATION=true", "OMP_CANCELLATION=TRUE"),
    ("OMP_MAX_TASK_PRIORITY=42", "OMP_MAX_TASK_PRIORITY=42"),
    ("OMP_ALLOCATOR=omp_cgroup_mem_alloc", "OMP_ALLOCATOR=omp_cgroup_mem_alloc"),
    ("OMP_ALLOCATOR=omp_const_mem_space: pinned = true", "OMP_ALLOCATOR=omp_const_mem_space:pinned=true"),
    ("OMP_DEFAULT_DEVICE=2", "OMP_DEFAULT_DEVICE=2"),
    ("OMP_TARGET_OFFLOAD=mandatory", "OMP_TARGET_OFFLOAD=MANDATORY"),
    ("OMP_TOOL=disabled", "OMP_TOOL=DISABLED"),
    ("OMP_TOOL_VERBOSE_INIT=stderr", "OMP_TOOL_VERBOSE_INIT=STDERR"),
    ("OMP_DEBUG=enabled", "OMP_DEBUG=ENABLED"),
    ("KMP_SETTINGS=1", "OMP_DISPLAY_ENV=VERBOSE"),
    ("OMP_DISPLAY_ENV=true", "OMP_DISPLAY_ENV=TRUE"),
];

#[test]
fn a_valid_value_takes_effect_in_any_case_and_spacing_and_is_named_as_the_origin() {
    for (assignment, result) in VALID {
        let ((variable, text), (name, value)) = (assignment.split_once('=').unwrap(), result.split_once('=').unwrap());
        let expected = Report { name, value: value.into(), origin: SettingOrigin::Variable(variable.into()) };
        assert_eq!(setting(&clean(&[assignment]), name), expected);
        assert_eq!(setting(&clean(&[&format!("{variable}= \t{} \r\n", text.to_uppercase())]), name), expected);
    }
}

#[test]
fn an_invalid_value_gives_one_warning_and_changes_nothing() {
    let too_deep = ["1"; 256].join(",");
    let invalid: &[(&str, &[&str])] = &[
        ("OMP_NUM_THREADS", &["", "0", "-1", "\"2\"", "2,,", "2(x3)", "2 4", "1.5", "1000000", &too_deep]),
        ("OMP_SCHEDULE", &["", "static,", "dynamic,0", "dynamic,-3", "static,99999999999999999999", "fast:guided"]),
        ("OMP_STACKSIZE", &["0", "M", "4X", "9999999G", "99999999999999999T"]),
        ("OMP_THREAD_LIMIT", &["0", "many"]),
        ("OMP_THREADS_RESERVE", &["", "-1", "2,2", "free(2)", "free_agent(", "free_agent()", "structured(9999999999)"]),
        ("OMP_THREADS_RESERVE", &["structured,free_agent", "structured(1),structured(2)", "free_agent(1),"]),
        ("OMP_PROC_BIND", &[",", "cores", "true,close"]),
        ("OMP_PLACES", &["", "{0,1", "{}", "cores(", "cores(0)", "{0}:2:-1", "{0} {1}", "{9000},{9001}", "!{0}"]),
        ("OMP_PLACES", &["{0}:2000000000", "{0:2000000000}", "{2000000000}", "{0:16384}:16384:0", "{0}:16384:0,0"]),
        ("GOMP_CPU_AFFINITY", &["", "3-1", "0,", "0-3:0", "0-2000000000"]),
        ("KMP_AFFINITY", &["tight", "explicit", "explicit,proclist=[0-1222333333333444444]", "compact,1,0,0"]),
        ("KMP_HW_SUBSET", &["", "0c", "1c,1c", "1s@2", "2q"]),
        ("KMP_BLOCKTIME", &["-1", "1h", "ms"]),
        ("OMP_ALLOCATOR", &["111", "omp_default_mem_space:alignment=3", "omp_default_mem_space:fallback=allocator_fb"]),
        ("OMP_TARGET_OFFLOAD", &["disable"]),
    ];
    let defaults = parse(&[]).report();
    for (name, value) in invalid.iter().flat_map(|(name, values)| values.iter().map(move |value| (name, value))) {
        let settings = parse(&[&format!("{name}={value}")]);
        let [warning] = &settings.warnings()[..] else { panic!("{name}={value}: {:?}", settings.warnings()) };
        let quoted = format!("{name}={:?}", &value[..value.len().min(100)]);
        assert!(warning.starts_with(&quoted[..quoted.len() - 1]) && warning.contains(". Using "), "{warning}");
        assert_eq!(settings.report(), defaults, "{name}={value}");
    }
}

#[test]
fn a_warning_names_the_value_in_force_unless_warnings_are_off() {
    let warnings = parse(&["OMP_STACKSIZE=big", "GOMP_STACKSIZE=2M"]).warnings();
    let text = r#"OMP_STACKSIZE="big" is not a size of at most 64G, such as "512K" or "16M". Using OMP_STACKSIZE=2M."#;
    assert_eq!(warnings, [text]);
    clean(&["OMP_STACKSIZE=big", "KMP_WARNINGS=off"]);
}

#[test]
fn the_standard_and_more_specific_variable_wins_in_any_order() {
    for (weaker, stronger, name, value) in [
        ("KMP_STACKSIZE=1M", "OMP_STACKSIZE=2M", "OMP_STACKSIZE", "2M"),
        ("OMP_NUM_THREADS_ALL=3", "OMP_NUM_THREADS=5", "OMP_NUM_THREADS", "5"),
        ("OMP_NUM_THREADS=2,2", "OMP_NESTED=false", "OMP_MAX_ACTIVE_LEVELS", "1"),
        ("OMP_NESTED=false", "OMP_MAX_ACTIVE_LEVELS=3", "OMP_MAX_ACTIVE_LEVELS", "3"),
        ("KMP_AFFINITY=scatter", "OMP_PLACES=sockets", "OMP_PLACES", "sockets"),
        ("OMP_PLACES=cores", "OMP_PROC_BIND=false", "OMP_PROC_BIND", "FALSE"),
    ] {
        assert_eq!(setting(&clean(&[weaker, stronger]), name).value, value);
        assert_eq!(setting(&clean(&[stronger, weaker]), name).value, value);
    }
}

#[test]
fn places_are_made_from_names_lists_and_vendor_variables() {
    for (assignment, expected) in [
        ("OMP_PROC_BIND=true", "{0,4}{1,5}{2,6}{3,7}"),
        ("OMP_PLACES=threads(3)", "{0}{4}{1}"),
        ("OMP_PLACES=cores(9:2)", "{0,4}{2,6}"),
        ("OMP_PLACES=numa_domains", "{0-1,4-5}{2-3,6-7}"),
        ("OMP_PLACES={0:2}:3:2", "{0-1}{2-3}{4-5}"),
        ("OMP_PLACES={6,7}:4:-2,!{2,3}", "{6-7}{4-5}{0-1}"),
        ("OMP_PLACES={0:4,!1},{7:3:-2},6:2", "{0,2-3}{3,5,7}{6}{7}"),
        ("OMP_PLACES={6:4}", "{6-7}"),
        ("GOMP_CPU_AFFINITY=0 3,4-7:2", "{0}{3}{4}{6}"),
        ("KMP_AFFINITY=proclist=[3,{0,1},5-6],explicit", "{3}{0-1}{5}{6}"),
        ("KMP_AFFINITY=compact", "{0,4}{0,4}{1,5}{1,5}{2,6}{2,6}{3,7}{3,7}"),
        ("KMP_AFFINITY=granularity=fine,compact,1,0", "{0}{1}{2}{3}{4}{5}{6}{7}"),
        ("KMP_AFFINITY=granularity=fine,compact,0,2", "{1}{5}{2}{6}{3}{7}{0}{4}"),
        ("KMP_AFFINITY=granularity=thread,scatter", "{0}{2}{1}{3}{4}{6}{5}{7}"),
        ("KMP_HW_SUBSET=1t,1c@1", "{1}{3}"),
        ("KMP_HW_SUBSET=1s@1,*c", "{2,6}{3,7}"),
        ("KMP_HW_SUBSET=:1s,3t@1", "{4}{1,5}"),
    ] {
        assert_eq!(places(&clean(&[assignment])), expected, "{assignment}");
    }
}

#[test]
fn places_without_an_allowed_cpu_are_left_out_with_one_warning() {
    let settings = parse(&["OMP_PLACES={6}:4"]);
    let text =
        r#"OMP_PLACES="{6}:4" has places outside the CPUs that this process may use (0-7). Using OMP_PLACES={6},{7}."#;
    assert_eq!((places(&settings), settings.warnings()), ("{6}{7}".into(), vec![text.into()]));
}

#[test]
fn the_engine_gets_typed_values() {
    let settings = clean(&[
        "OMP_NUM_THREADS=4,2",
        "OMP_PROC_BIND=spread,close",
        "KMP_BLOCKTIME=0",
        "OMP_ALLOCATOR=omp_high_bw_mem_space:pool_size=1m,fallback=allocator_fb,fb_data=omp_low_lat_mem_alloc",
    ]);
    assert_eq!((settings.icvs.num_threads, settings.num_threads), (4, vec![4, 2]));
    assert_eq!((settings.icvs.proc_bind, settings.proc_bind[1]), (ProcBind::Spread, ProcBind::Close));
    assert_eq!(settings.spin_time, Some(Duration::ZERO));
    let traits = vec![(4, 1 << 20), (5, 14), (6, 5)];
    assert_eq!(settings.allocator, AllocatorSetting::Custom { space: MemorySpace::HighBandwidth, traits });
    assert_eq!(clean(&["OMP_ALLOCATOR=omp_thread_mem_alloc"]).icvs.default_allocator, 8);
}

#[test]
fn paths_and_formats_keep_their_case() {
    let settings =
        clean(&["OMP_TOOL_LIBRARIES= libA.so\r", "OMP_TOOL_VERBOSE_INIT=Init.log\r", "OMP_AFFINITY_FORMAT= %N of\r\n"]);
    assert_eq!(settings.tool_libraries, ["libA.so"]);
    assert_eq!(settings.tool_verbose_init, ToolLog::File("Init.log".into()));
    assert_eq!(settings.affinity_format, " %N of");
}

#[test]
fn defaults_say_where_they_came_from() {
    let origin = |usable_cpus, name| setting(&Settings::defaults(Host { usable_cpus, ..host() }), name).origin;
    assert_eq!(
        [origin(6, "OMP_NUM_THREADS"), origin(8, "OMP_NUM_THREADS")],
        [SettingOrigin::CpuQuota, SettingOrigin::CpuMask]
    );
    assert_eq!(
        [origin(8, "OMP_STACKSIZE"), origin(8, "OMP_DYNAMIC")],
        [SettingOrigin::StackLimit, SettingOrigin::Default]
    );
}

#[test]
fn the_display_has_a_line_for_each_setting_and_vendor_ones_only_when_verbose() {
    let settings = clean(&["OMP_NUM_THREADS=3", "KMP_BLOCKTIME=1", "OMP_AFFINITY_FORMAT=a\nb"]);
    let text = settings.display(false);
    assert!(text.starts_with("OPENMP DISPLAY ENVIRONMENT BEGIN\n  _OPENMP='202111'\n  [host] OMP_NUM_THREADS='3'\n"));
    assert!(text.contains("FORMAT='a\\nb'\n") && text.ends_with("'\nOPENMP DISPLAY ENVIRONMENT END\n"));
    assert!(!text.contains("KMP_") && settings.display(true).contains("  [host] KMP_BLOCKTIME='1ms'\n"));
}

#[test]
fn the_manual_names_every_variable() {
    let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/settings.md")).unwrap();
    VARIABLES
        .iter()
        .for_each(|variable| assert!(manual.contains(&format!("`{}`", variable.name)), "{}", variable.name));
}

/// A variable with pieces of valid values, numbers and stray symbols spliced into a valid value.
fn near_miss() -> impl Strategy<Value = (&'static str, String)> {
    let piece = "[0-9]{1,2}|1638[345]|[0-9]{9,21}|[-+{}():,!@=*% \\[\\].]|[kmgcst]|cores|compact|proclist=\\[|\\PC|\r";
    let edits = prop::collection::vec((any::<prop::sample::Index>(), 0..3usize, piece), 0..5);
    (prop::sample::select(VALID), prop::option::weighted(0.3, 0..VARIABLES.len()), edits).prop_map(
        |(seed, row, edits)| {
            let (name, value) = seed.0.split_once('=').unwrap();
            let mut value: Vec<char> = value.chars().collect();
            for (at, removed, piece) in edits {
                let at = at.index(value.len() + 1);
                value.splice(at..value.len().min(at + removed), piece.chars());
            }
            (row.map_or(name, |row| VARIABLES[row].name), value.into_iter().collect())
        },
    )
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_environment_gives_usable_settings(vars in prop::collection::vec(near_miss(), 1..40)) {
        let settings = Settings::parse(vars, host());
        prop_assert!((1..=crate::icv::MAX_THREADS).contains(&settings.icvs.num_threads));
        prop_assert!((MIN_STACK_SIZE..=MAX_STACK_SIZE).contains(&settings.stack_size));
        prop_assert!(!places(&settings).is_empty());
        prop_assert!(settings.warnings().iter().all(|warning| warning.lines().count() == 1));
    }

    #[test]
    fn a_displayed_value_reads_back_as_itself(vars in prop::collection::vec(near_miss(), 1..10)) {
        for (name, value) in Settings::parse(vars, host()).values().filter(|(_, value)| !["", "0"].contains(&&**value)) {
            let again = Settings::parse([(name, &value)], host());
            prop_assert_eq!(again.values().find(|line| line.0 == name), Some((name, value)));
        }
    }
}
