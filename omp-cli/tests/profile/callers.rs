//! Names: of callers, of Python's lines, of the functions that hold the serial time, and of what compilers make.

use std::fs;
use std::os::unix::fs::MetadataExt;

use omp_testkit::{Compiler, Trial, is_on_path, trial};

use crate::report::{MS, Report, build, marked};
use crate::sandbox::{OMP, Sandbox, stdout};

const CALLERS: &str = include_str!("callers.c");
const MODEL: &str = include_str!("model.py");
/// A library that opens all its regions in one function.
const LIBRARY: &str = "#include <omp.h>\n#include <unistd.h>\nint for_team(int first, int second) {
    _Pragma(\"omp parallel num_threads(2)\") usleep(1000 * (omp_get_thread_num() ? second : first)); return 0; }";

pub fn trials() -> Vec<Trial> {
    let paranoia = fs::read_to_string("/proc/sys/kernel/perf_event_paranoid").unwrap_or_default();
    let can_sample = paranoia.trim().parse().is_ok_and(|level: i32| level <= 2);
    let (has_clang, is_x86) = (Compiler::Clang.is_installed(), cfg!(target_arch = "x86_64"));
    vec![
        trial("a_library_s_regions_are_split_by_their_callers", true, library),
        trial("serial_time_is_split_by_function_without_privileges_or_signals", can_sample, serial),
        trial("without_perf_events_sleeps_and_callers_are_still_named", true, refused),
        trial("python_s_lines_are_named_for_regions_and_serial_time", is_on_path("python3"), python),
        trial("omp_sample_adds_stacks_to_a_program_s_own_records", is_on_path("python3"), own_records),
        trial("a_template_s_name_fits_the_terminal", Compiler::Gxx.is_installed(), template),
        trial("fortran_s_names_are_demangled::gcc", Compiler::Gfortran.is_installed(), || fortran(Compiler::Gfortran)),
        trial("fortran_s_names_are_demangled::clang", Compiler::Flang.is_installed(), || fortran(Compiler::Flang)),
        trial("teams_have_no_row_for_a_region::gcc", true, || teams(Compiler::Gcc)),
        trial("teams_have_no_row_for_a_region::clang", has_clang, || teams(Compiler::Clang)),
        trial("a_taskwait_that_is_reached_by_a_tail_call_keeps_its_line", has_clang && is_x86, tail_call),
    ]
}

fn with_library() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.library("libteam.so", LIBRARY, "-O1 -s -fopenmp");
    fs::write(sandbox.path("callers.c"), CALLERS).unwrap();
    fs::write(sandbox.path("model.py"), MODEL).unwrap();
    stdout(sandbox.command("gcc").args(["-g", "callers.c", "-L.", "-lteam", "-Wl,-rpath,$ORIGIN", "-o", "callers"]));
    sandbox
}

fn library() {
    let sandbox = with_library();
    let report = Report::of(&sandbox, &["./callers"]);
    for (caller, calls) in [("smooth", 10), ("scale", 20)] {
        let row = report.row("parallel", &marked("callers.c", CALLERS, caller));
        assert_eq!((&row["calls"], &row["function"]), (&calls.into(), &caller.into()), "{}", report.text);
        assert_eq!((&row["through"], &row["library"]), (&"for_team".into(), &"libteam.so".into()));
    }
    report.assert_within(&report.row("parallel", &marked("callers.c", CALLERS, "smooth"))["work"], 300.0 * MS..);

    stdout(sandbox.command("strip").args(["-g", "callers"]));
    let report = Report::of(&sandbox, &["./callers"]);
    report.assert_says(&["for_team+0x", " 10 ", "smooth"]);
    report.assert_says(&["for_team+0x", " 20 ", "scale"]);
}

#[track_caller]
fn assert_serial(report: &Report, function: &str, least: f64) {
    let rows = report.table("serial").iter().filter(|row| row["function"] == function);
    report.assert_within(&rows.map(|row| row["time"].as_f64().unwrap()).sum::<f64>().into(), least * MS..);
}

fn serial() {
    let sandbox = with_library();
    let is_root = sandbox.path("home").metadata().unwrap().uid() == 0;
    let mut command = sandbox.command("setpriv");
    command.args(is_root.then_some("--bounding-set=-all"));
    let done = command.args([OMP, "profile", "-o", "out.json", "./callers", "serial"]).output().unwrap();
    let report = Report::new(&sandbox, done);
    assert_eq!((report.status, report.stdout.as_str()), (Some(0), "undisturbed"), "{}", report.text);
    assert_serial(&report, "compute", 300.0);
    assert_serial(&report, "await_input", 300.0);
    report.assert_says(&["await_input", "serial", "epoll_wait"]);
}

fn refused() {
    let sandbox = with_library();
    sandbox.gcc("confined", include_str!("confined.c"), "");
    let profile = |case: &[&str]| {
        let mut command = sandbox.command("./confined");
        Report::new(
            &sandbox,
            command.args([OMP, "profile", "-o", "out.json", "./callers"]).args(case).output().unwrap(),
        )
    };
    let report = profile(&["serial"]);
    assert_eq!((report.status, report.stdout.as_str()), (Some(0), "undisturbed"), "{}", report.text);
    report.assert_says(&["sampled only where it slept", "perf_event_paranoid"]);
    assert_serial(&report, "await_input", 300.0);
    assert_serial(&report, "(unknown)", 300.0);
    assert_eq!(profile(&[]).row("parallel", &marked("callers.c", CALLERS, "smooth"))["calls"], 10);
}

fn python() {
    let report = Report::of(&with_library(), &["python3", "model.py"]);
    for (mark, calls) in [("even", 20), ("uneven", 10)] {
        let row = report.row("parallel", &marked("model.py", MODEL, mark));
        assert_eq!((&row["calls"], &row["function"]), (&calls.into(), &"train".into()), "{}", report.text);
    }
    report.assert_within(&report.row("parallel", &marked("model.py", MODEL, "uneven"))["work"], 300.0 * MS..);
    assert_serial(&report, "prepare", 300.0);
    report.assert_says(&["prepare", &marked("model.py", MODEL, "serial")]);
}

fn own_records() {
    let sandbox = with_library();
    let script = "OMP_TOOL_LIBRARIES=$LD_LIBRARY_PATH/profiler.so python3 model.py $0 $PWD/tmp";
    stdout(&mut sandbox.run(&["sh", "-c", script, OMP]));
    assert_serial(&Report::from_records(&sandbox, "tmp"), "prepare", 300.0);
}

fn template() {
    let source = "#include <map>\n#include <string>
        namespace a_namespace_with_a_very_long_name { namespace and_another_within_it_that_is_no_shorter {
        namespace and_a_third_so_that_no_terminal_has_room {
        template <class A> __attribute__((noinline)) int kernel(const A &a, const A &b) {
          int n = 0; _Pragma(\"omp parallel reduction(+ : n)\") n += a.size() + b.size(); return n; }
        extern \"C\" int main() { std::map<std::string, std::string> m; return kernel(m, m); } } } }";
    let report = Report::of(&build(Compiler::Gxx, "wide.cpp", source, "-O0"), &["./wide"]);
    let row = report.text.lines().find(|line| line.contains(" parallel  ")).unwrap();
    assert!(row.chars().count() <= 160 && row.contains("has_room::kernel+0x"), "{row}");
    assert!(report.row("parallel", "")["where"].as_str().unwrap().contains("kernel<std::map<"));
}

fn fortran(compiler: Compiler) {
    let source = "module stencil\ncontains\nsubroutine relax(n)\n!$omp parallel reduction(+:n)\nn = n + 1\n\
                  !$omp end parallel\nend subroutine\nend module\nuse stencil\nn = 0\ncall relax(n)\nend\n";
    Report::of(&build(compiler, "name.f90", source, "-O0"), &["./name"]).row("parallel", "stencil::relax+0x");
}

fn teams(compiler: Compiler) {
    let source = "#include <unistd.h>\nint main(void) {\n#pragma omp teams num_teams(2)\nusleep(20000);\n\
                  #pragma omp target teams num_teams(2)\nusleep(20000);\n}";
    let flags = if compiler == Compiler::Gcc { "-g -O0 -foffload=disable" } else { "-g -O0" };
    let report = Report::of(&build(compiler, "teams.c", source, flags), &["./teams"]);
    let is_true = |row: &serde_json::Value| row["construct"] != "parallel" && row["where"] != "0x0";
    assert!(report.table("constructs").iter().all(is_true), "{}", report.text);
    report.assert_within(&report.row("teams", "teams.c:")["work"], 40.0 * MS..);
}

fn tail_call() {
    let source = "#include <unistd.h>\n__attribute__((noinline)) void step(void) {\n#pragma omp task\nusleep(1000);\n\
                  #pragma omp taskwait\n}\nint main(void) {\n#pragma omp parallel num_threads(2)\n{\nstep();\n\
                  usleep(1);\n}\n}";
    let report = Report::of(&build(Compiler::Clang, "tail.c", source, "-g"), &["./tail"]);
    assert_eq!(report.row("taskwait", "tail.c:5")["function"], "step");
}
