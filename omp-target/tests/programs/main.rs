//! Programs that clang builds for LLVM's libraries, run on ours.

mod gcc;

use std::fs;
use std::path::Path;
use std::process::Command;

use omp_testkit::*;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs");
/// Where `check.h` is.
const INCLUDE: &str = concat!("-I", env!("CARGO_MANIFEST_DIR"), "/../omp-capi/tests/programs");
const OVERLAP: &str = "../../../omp-capi/tests/programs/target/nowait_overlaps_outside_regions.c";
const NVIDIA_GPU: u16 = 190;
const AMD_GPU: u16 = 224;
const VAX: u16 = 75;

fn main() {
    let tests: [(&str, fn()); 17] = [
        ("data_is_mapped_as_the_clauses_say", || passes("mapping.c", &["-fopenmp-extensions"])),
        ("copies_keep_a_declared_alignment", || passes("alignment.c", &[])),
        ("objects_and_lambdas_lead_to_device_copies", || passes("objects.cpp", &[])),
        ("constructs_under_way_together_see_whole_copies", || passes("traffic.c", &[])),
        ("an_image_has_its_own_variables_functions_and_constructors", || passes("images.c", &[])),
        ("a_program_that_names_only_the_offload_library_gets_the_runtime", names_no_runtime),
        ("unified_shared_memory_is_not_copied", || passes("shared_memory.c", &[])),
        ("devices_tasks_and_routines_follow_the_settings", devices),
        ("nowait_regions_overlap_with_either_library", overlap),
        ("mistakes_are_reported_with_their_variable_and_line", mistakes),
        ("strided_updates_move_the_right_elements_or_are_refused", strided),
        ("gpu_code_and_foreign_code_never_run_on_the_cpu_in_silence", foreign_images),
        ("a_library_gets_a_fresh_image_each_time_it_is_opened", libraries),
        ("every_event_points_at_its_source_line", || events(&[])),
        ("events_point_there_when_the_runtime_is_linked_first", linked_against_us),
        ("llvms_offload_library_reports_events_through_our_runtime", llvm_on_us),
        ("a_rust_tool_receives_the_trace", rust_tool),
    ];
    run_trials(
        tests.map(|(name, test)| trial(name, offload_is_installed(), test)).into_iter().chain(gcc::trials()).collect(),
    )
}

fn build(source: &str, flags: &[&str]) -> Program {
    Program::build_offloading(Path::new(FOLDER).join(source), &[&[INCLUDE, "-w"], flags].concat())
}

fn passes(source: &str, flags: &[&str]) {
    succeed(&mut build(source, flags).command());
}

#[track_caller]
fn assert_says(command: &mut Command, status: i32, phrases: &[&str]) {
    let done = command.output().unwrap();
    let said = String::from_utf8_lossy(&done.stderr);
    let says_all = phrases.iter().all(|phrase| said.contains(phrase)) && said.is_empty() == phrases.is_empty();
    assert!(done.status.code() == Some(status) && says_all, "wanted {phrases:?}: {done:?}");
}

fn names_no_runtime() {
    let program = build("shared_memory.c", &[]);
    let source = program.folder().join("bare.c");
    fs::write(&source, "int main(void) { int x = 0;\n#pragma omp target map(to : x)\nx = 1;\nreturn x; }").unwrap();
    let mut compile = command(Compiler::Clang.executable());
    succeed(compile.args(OFFLOAD_FLAGS).args(["-fopenmp", "-Wl,--as-needed", "-o"]).arg(program.path()).arg(source));
    assert!(!succeed(command("readelf").arg("-d").arg(program.path())).contains("libomp.so"));
    succeed(&mut program.command());
}

fn devices() {
    let program = build("devices.c", &[]);
    succeed(program.command().arg("4"));
    succeed(program.command().arg("2").env("OMPX_CPU_DEVICES", " 2\r"));
    succeed(program.command().arg("0").env("OMPX_CPU_DEVICES", "0"));
    succeed(program.command().arg("0").env("OMP_TARGET_OFFLOAD", "Disabled"));
    let none_but_mandatory = [("OMPX_CPU_DEVICES", "0"), ("OMP_TARGET_OFFLOAD", "mandatory")];
    assert_says(program.command().arg("0").envs(none_but_mandatory), 1, &["mandatory"]);
}

fn overlap() {
    let program = build(OVERLAP, &[]);
    succeed(program.command().env("OMP_TARGET_OFFLOAD", "mandatory"));
    succeed(program.command().env("OMP_TARGET_OFFLOAD", "disabled"));
    program.keep_llvm_offload_library();
    succeed(program.command().env("OMP_TARGET_OFFLOAD", "mandatory").arg("without a fork or a pause"));
}

fn mistakes() {
    let (program, source) = (build("mistakes.c", &[]), fs::read_to_string(format!("{FOLDER}/mistakes.c")).unwrap());
    let place = |mark: &str| {
        format!("mistakes.c:{}", source.lines().position(|line| line.ends_with(&format!("// {mark}"))).unwrap() + 1)
    };
    let declaration = place("declaration");
    let errors: [(&str, &[&str]); 7] = [
        ("absent", &["`samples` (32 bytes", &declaration, "`present`", "device 0"]),
        ("absent-update", &["`samples`", "`present`"]),
        ("absent-exit", &["`samples`", "`present`"]),
        ("extends", &["`samples[0:8]`", "extends `samples[2:2]` (8 bytes"]),
        ("device", &["no device 9", "0 to 3"]),
        ("null", &["`nowhere[0:4]`", "null"]),
        ("negative", &["`samples[0:minus]` (-8 bytes", "negative"]),
    ];
    for (mistake, phrases) in errors {
        assert_says(program.command().arg(mistake), 1, &[phrases, &[&place(mistake)]].concat());
    }
    for mistake in ["dropped", "forgotten"] {
        assert_says(program.command().arg(mistake), 0, &[]);
        let phrases = [&place(mistake), "`samples`", "bytes 12 to 15", "without being copied back"];
        assert_says(program.command().arg(mistake).env("OMPX_CHECK_MAPS", "true"), 0, &phrases);
    }
    let phrases = [&place("stray"), "`cursor`", "not mapped on device 0"];
    assert_says(program.command().arg("stray").env("OMPX_CHECK_MAPS", "true"), 0, &phrases);
    assert_says(program.command().arg("none").env("OMPX_CHECK_MAPS", "true"), 0, &[]);
    assert_says(program.command().arg("none").env("OMP_DEFAULT_DEVICE", "5"), 1, &["no device 5"]);
    let phrases =
        ["omp_target_alloc: there is no device 9", "null", "not associated", "sizes is missing", "already freed"];
    assert_says(program.command().arg("routines"), 0, &phrases);
    assert_says(program.command().arg("routines").env("OMP_TARGET_OFFLOAD", "mandatory"), 1, &phrases[..1]);
}

fn strided() {
    succeed(build("strided.c", &[]).command().arg("spelled"));
    passes("strided.c", &["-g0"]);
}

fn foreign_images() {
    let program = build("mistakes.c", &[]);
    program.relabel_image(VAX);
    assert_says(program.command().arg("none"), 1, &["mistakes.c:", "/program\" cannot be loaded", "another processor"]);
    assert_says(program.command().arg("none").env("OMP_TARGET_OFFLOAD", "disabled"), 0, &[]);
    program.relabel_image(NVIDIA_GPU);
    let mandatory = [("CUDA_VISIBLE_DEVICES", ""), ("OMP_TARGET_OFFLOAD", "mandatory")];
    assert_says(program.command().arg("none").envs(mandatory), 1, &["no device can run"]);
    program.relabel_image(AMD_GPU);
    assert_says(program.command().arg("none"), 0, &["has GPU code", "libomptarget.so.22.1\" takes over"]);
}

fn libraries() {
    let opener = Program::build(format!("{FOLDER}/opener.c"), Compiler::Clang, &[INCLUDE]);
    let plugin = opener.folder().join("plugin.so");
    let mut build = command(Compiler::Clang.executable());
    succeed(
        build
            .args(OFFLOAD_FLAGS)
            .args(["-fopenmp", "-shared", "-fPIC", &format!("{FOLDER}/plugin.c"), "-o"])
            .arg(&plugin),
    );
    opener.use_our_offload_library();
    succeed(opener.command().arg(plugin));
}

const CONSTRUCTS: &str = "initialize load \
    target alloc to map:4:3 submit from delete end  target submit:3 end \
    enter alloc to map:4:1 end  update from end  exit map:4:1 delete end \
    enter-nowait alloc map:32:4 end  target-nowait to map:32:41 submit end  update-nowait to end \
    exit-nowait map:32:10 delete end";
const ROUTINES: &str = "enter alloc to map:4:1 end  exit-nowait map:4:2 from delete end \
    alloc memset to to associate disassociate from delete unload finalize";

/// Runs `events.c`, checks that each address lies on the line that the program expected, and gives the events.
fn resolved_events(program: &Program, variables: &[(&str, &str)]) -> Vec<String> {
    let output = succeed(program.command().envs(variables.iter().copied()));
    let rows: Vec<Vec<&str>> = output.lines().map(|row| row.split(' ').collect()).collect();
    let located: Vec<_> = rows.iter().filter(|row| row[1] != "0").collect();
    let places = succeed(command("addr2line").arg("-se").arg(program.path()).args(located.iter().map(|row| row[2])));
    assert_eq!(places.lines().count(), located.len());
    for (row, place) in located.iter().zip(places.lines()) {
        assert_eq!(place.split(' ').next().unwrap(), format!("events.c:{}", row[1]), "{row:?} with {variables:?}");
    }
    rows.iter().map(|row| row[0].into()).collect()
}

fn events(flags: &[&str]) {
    let program = build("events.c", flags);
    let expected: Vec<_> = CONSTRUCTS.split_whitespace().chain(ROUTINES.split_whitespace()).collect();
    for form in ["newer", "older", "trace"] {
        assert_eq!(resolved_events(&program, &[("FORM", form)]), expected, "{form}");
    }
}

/// Our runtime has the memory routines too, for gcc's programs, so this program binds to those.
fn linked_against_us() {
    events(&[&format!("-Wl,{},{}", runtime().display(), offload_library().display())]);
}

fn llvm_on_us() {
    let program = build("events.c", &[]);
    program.keep_llvm_offload_library();
    // It reports no maps, and does not tell `nowait` constructs from others.
    let reported = CONSTRUCTS.split_whitespace().filter(|event| !event.starts_with("map"));
    let expected: Vec<_> =
        reported.map(|event| event.trim_end_matches("-nowait")).chain(["alloc", "delete", "finalize"]).collect();
    for form in ["newer", "older"] {
        assert_eq!(resolved_events(&program, &[("FORM", form), ("LLVM", "")]), expected, "{form}");
    }
}

fn rust_tool() {
    let tool = example_library("omp-ompt", "transfers");
    let report = succeed(build("mistakes.c", &["-O0"]).command().arg("none").env("OMP_TOOL_LIBRARIES", tool));
    let mut bytes: Vec<_> = report.lines().map(|line| line.split(' ').next().unwrap()).collect();
    bytes.sort();
    assert_eq!(bytes, ["32", "4"], "{report}");
}
