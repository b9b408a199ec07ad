//! The libFuzzer target for the settings' parsers, which `.ci/full.d/35-fuzz` builds and runs.

use std::sync::LazyLock;

use omp_engine::affinity::{self, ThreadFacts};
use omp_engine::icv::MAX_THREADS;
use omp_engine::machine::Host;
use omp_engine::settings::{MAX_STACK_SIZE, MIN_STACK_SIZE, Settings};

static HOST: LazyLock<Host> = LazyLock::new(Host::current);

/// The manual names every variable.
static NAMES: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let words = include_str!("../../../docs/settings.md").split(|c: char| !c.is_ascii_uppercase() && c != '_');
    words.filter(|word| word.contains("MP_")).collect()
});

/// Each line of the input is one variable: a byte that chooses its name, and then its value.
fn check(input: &[u8]) {
    let lines = input.split(|&byte| byte == b'\n').filter_map(<[u8]>::split_first);
    let variables =
        lines.map(|(&name, value)| (NAMES[usize::from(name) % NAMES.len()], String::from_utf8_lossy(value)));
    let settings = Settings::parse(variables, HOST.clone());
    assert!((1..=MAX_THREADS).contains(&settings.icvs.num_threads));
    assert!((MIN_STACK_SIZE..=MAX_STACK_SIZE).contains(&settings.stack_size));
    assert!(settings.warnings().iter().all(|warning| warning.lines().count() == 1));
    assert!(settings.display(true).ends_with("END\n"));
    affinity::format(&settings.affinity_format, &ThreadFacts::default());
}

/// A panic aborts, which libFuzzer reports.
#[unsafe(export_name = "LLVMFuzzerTestOneInput")]
unsafe extern "C" fn test_one_input(data: *const u8, len: usize) -> i32 {
    // SAFETY: libFuzzer passes an allocation of that length.
    check(unsafe { std::slice::from_raw_parts(data, len) });
    0
}
