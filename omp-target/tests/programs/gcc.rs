//! Programs that gcc and gfortran build, on CPU devices and on a stand-in for NVIDIA's driver.

use std::fs;
use std::process::Command;

use omp_testkit::*;

use crate::{FOLDER, INCLUDE, OVERLAP, assert_says, resolved_events};

const ON_CPUS: (&str, &str) = ("OMPX_CPU_DEVICES", "2");

pub fn trials() -> impl Iterator<Item = Trial> {
    let on_cpus: [(&str, fn()); 7] = [
        ("gccs_map_kinds_work_on_cpu_devices", on_cpu_devices),
        ("what_gcc_has_not_mapped_never_passes_for_mapped", || passes_on_cpus("gcc_parts.c")),
        ("gcc_14s_components_and_pointers_are_attached", || passes_on_cpus("gcc14_members.c")),
        ("requirements_that_cpu_devices_cannot_meet_are_reported", requirements),
        ("gcc_has_cpu_devices_only_if_they_are_asked_for", asking),
        ("gccs_nowait_regions_overlap_on_cpu_devices", || _ = succeed(build(OVERLAP, &[]).command().envs([ON_CPUS]))),
        ("gccs_events_point_at_their_source_lines", events),
    ];
    let on_gpus: [(&str, fn()); 4] = [
        ("gccs_map_kinds_work_through_a_gpus_queues", through_queues),
        ("gpu_code_from_gcc_runs_on_the_host_only_without_a_gpu", choosing),
        ("nowait_overlaps_and_reports_faults_and_is_awaited_at_exit", nowait),
        ("a_gpus_kept_memory_is_given_back", || _ = succeed(on_gpu(&for_gpu("gpu.c")).arg("memory"))),
    ];
    // The tool's header is clang's.
    let has_compilers =
        cfg!(target_arch = "x86_64") && Compiler::Gfortran.is_installed() && Compiler::Clang.is_installed();
    let on_cpus = on_cpus.map(|(name, test)| trial(name, has_compilers, test));
    on_cpus.into_iter().chain(on_gpus.map(|(name, test)| trial(name, has_compilers, test)))
}

/// Links the sources in this order.
fn link(sources: &[&str], flags: &[&str]) -> Program {
    // The runtime looks for it beside itself.
    offload_library();
    let compiler = if sources.iter().all(|source| source.ends_with(".c")) { Compiler::Gcc } else { Compiler::Gfortran };
    let paths: Vec<_> = sources.iter().map(|source| format!("{FOLDER}/{source}")).collect();
    let words = paths[1..].iter().map(String::as_str).chain([INCLUDE, "-w"]).chain(flags.iter().copied());
    Program::build(&paths[0], compiler, &words.collect::<Vec<_>>())
}

fn build(source: &str, flags: &[&str]) -> Program {
    link(&[source], flags)
}

fn for_gpu(source: &str) -> Program {
    let program = link(&["before_image.c", source, "image.c"], &[]);
    let mut compile = command("gcc");
    compile
        .args(["-O2", "-w", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", INCLUDE])
        .arg(format!("{FOLDER}/driver.c"));
    succeed(compile.arg("-o").arg(program.folder().join("libcuda.so.1")));
    program
}

fn on_gpu(program: &Program) -> Command {
    program.command_under(&[format!("LD_PRELOAD={}/libcuda.so.1", program.folder().display())])
}

fn passes_on_cpus(source: &str) {
    succeed(build(source, &[]).command().envs([ON_CPUS]));
}

fn on_cpu_devices() {
    // Without its sections, the linker leaves no list of the declared variables.
    let variants = [
        ("gcc_mapping.c", "-g"),
        ("gcc_mapping.c", "-Wl,--gc-sections"),
        ("descriptors.f90", "-g"),
        ("traffic.c", "-g"),
        ("alignment.c", "-g"),
    ];
    for (source, flag) in variants {
        succeed(build(source, &[flag]).command().envs([ON_CPUS]));
    }
}

fn asking() {
    let program = build("gpu.c", &[]);
    let count = |variables: &[(&str, &str)]| succeed(program.command().arg("count").envs(variables.iter().copied()));
    assert_eq!(count(&[]), "0 devices, host memory\n");
    assert_eq!(count(&[("OMPX_CPU_DEVICES", "0")]), "0 devices, host memory\n");
    assert_eq!(count(&[ON_CPUS, ("OMP_TARGET_OFFLOAD", "disabled")]), "0 devices, host memory\n");
    assert_eq!(count(&[ON_CPUS, ("OMP_DEFAULT_DEVICE", "2")]), "2 devices, host memory\n");
    assert_eq!(count(&[("OMPX_CPU_DEVICES", " 3\r"), ("OMP_TARGET_OFFLOAD", "mandatory")]), "3 devices, own memory\n");
    assert_says(
        program.command().arg("count").env("OMPX_CHECK_MAPS", "true"),
        0,
        &["addr2line -e", "without being copied back"],
    );
    let absent = [ON_CPUS, ("OMP_DEFAULT_DEVICE", "5"), ("OMP_TARGET_OFFLOAD", "mandatory")];
    assert_says(program.command().arg("count").envs(absent), 1, &["no device 5"]);
}

fn requirements() {
    let program = build("gcc_requires.c", &[]);
    assert_says(program.command().arg("shared").envs([ON_CPUS]), 0, &["stay on the host", "unified shared memory"]);
    assert_says(program.command().arg("reverse").envs([ON_CPUS]), 0, &["will use the device's data"]);
    assert_says(program.command().arg("reverse"), 0, &[]);
}

fn events() {
    const EXPECTED: &str = "initialize load \
        target alloc to map:4:3 submit from delete end  target submit:3 end \
        enter alloc to map:4:1 end  update from end  exit map:4:1 delete end \
        enter-nowait alloc map:32:4 end  target-nowait to map:32:41 submit end  update-nowait to end \
        exit-nowait map:32:10 delete end  alloc to to associate disassociate delete unload finalize";
    let program = build("events.c", &["-gdwarf-4", "-rdynamic"]);
    for form in ["newer", "older", "trace"] {
        let events = resolved_events(&program, &[ON_CPUS, ("FORM", form)]);
        assert_eq!(events, EXPECTED.split_whitespace().collect::<Vec<_>>(), "{form}");
    }
}

fn through_queues() {
    for source in ["gcc_mapping.c", "descriptors.f90", "traffic.c"] {
        succeed(on_gpu(&for_gpu(source)).arg("without declared variables"));
    }
}

fn choosing() {
    let program = for_gpu("gpu.c");
    let count = |variables: &[(&str, &str)]| succeed(on_gpu(&program).arg("count").envs(variables.iter().copied()));
    assert_eq!(count(&[]), "1 devices, own memory\n");
    assert_eq!(count(&[ON_CPUS]), "2 devices, own memory\n");
    assert_eq!(count(&[("GPUS", "0")]), "0 devices, host memory\n");
    assert_eq!(count(&[("OMP_TARGET_OFFLOAD", "disabled")]), "0 devices, host memory\n");
    assert_says(
        on_gpu(&program).arg("count").envs([("GPUS", "0"), ("OMP_TARGET_OFFLOAD", "mandatory")]),
        1,
        &["only device"],
    );

    let alone = program.folder().join("lib/libgomp.so.1");
    fs::remove_file(&alone).unwrap();
    succeed(command("cp").arg(runtime()).arg(alone));
    assert_says(on_gpu(&program).arg("count"), 1, &["carries GPU code", "libomptarget.so is not beside"]);
    assert_eq!(count(&[("GPUS", "0")]), "0 devices, host memory\n");
}

fn nowait() {
    let program = for_gpu("gpu.c");
    succeed(on_gpu(&program).arg("overlap"));
    assert_says(
        on_gpu(&program).arg("fault").env("FAULT", ""),
        1,
        &["device 0 has failed: the driver's words", "not mapped"],
    );
    assert_eq!(succeed(on_gpu(&program).arg("late").env("ENDS_EARLY", "")), "unmapped\n");
    assert_eq!(succeed(on_gpu(&program).arg("unawaited")), "printed 1\n");
}
