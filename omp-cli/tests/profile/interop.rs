//! Programs that mix this runtime with MPI, with a C library, or with a device.

use std::fs;
use std::path::Path;

use omp_testkit::{Compiler, OFFLOAD_FLAGS, Trial, executable, is_on_path, offload_is_installed, trial};

use crate::page;
use crate::report::{MS, Report, marked};
use crate::sandbox::{OMP, Sandbox, stdout};

const HYBRID: &str = include_str!("hybrid.c");
const OFFLOAD: &str = include_str!("offload.c");
/// Two ranks on this machine, each bound to one processor.
const BOUND: [&str; 5] = ["mpiexec.mpich", "-n", "2", "-bind-to", "hwthread"];

pub fn trials() -> Vec<Trial> {
    let has_mpich = is_on_path("mpicc.mpich");
    vec![
        trial("mpi_ranks_in_c_stay_within_their_masks_and_share_a_report", has_mpich, c_ranks),
        trial("mpi_ranks_in_rust_stay_within_their_masks_and_share_a_report", has_mpich, rust_ranks),
        trial("rust_and_openblas_share_threads_and_events", Path::new(&openblas_folder()).exists(), openblas),
        trial("copies_to_and_from_a_device_are_added_up", offload_is_installed(), offload),
    ]
}

fn sorted_lines(text: &str) -> Vec<&str> {
    let mut lines: Vec<&str> = text.lines().collect();
    lines.sort();
    lines
}

fn c_ranks() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("hybrid.c"), HYBRID).unwrap();
    stdout(sandbox.command("mpicc.mpich").args(["-g", "-O2", "-fopenmp", "hybrid.c", "-o", "hybrid"]));
    let expected = |threads| [0, 1].map(|rank| format!("rank {rank}: {threads} threads, 1 CPUs, 1 used, sum 1999000"));

    let inside = stdout(sandbox.command("timeout").arg("60").args(BOUND).args([OMP, "run", "./hybrid"]));
    assert_eq!(sorted_lines(&inside), expected(1));

    let settings = ["env", "OMP_NUM_THREADS=3", "OMP_PROC_BIND=spread", "OMP_PLACES=threads"];
    let report = Report::of(&sandbox, &[&settings[..], &BOUND, &["./hybrid"]].concat());
    assert_eq!(sorted_lines(&report.stdout), expected(3));
    let row = report.row("parallel", &marked("hybrid.c", HYBRID, "hybrid"));
    assert_eq!(row["calls"], 2);
    report.assert_within(&report.table("processes")[1]["parallel"], 600.0 * MS..);
    report.assert_says(&["Rank 1 spends"]);
    report.assert_says(&["2 processes with 6 threads in all have"]);
    // Rank 0 waits for rank 1, which is not serial time.
    report.assert_within(&report.table("processes")[0]["mpi"], 200.0 * MS..);
    report.assert_says(&["main", "MPI", "MPI_Allreduce", "libmpich"]);

    let mut each = sandbox.command("timeout");
    assert!(
        each.arg("60")
            .args(BOUND)
            .args([OMP, "profile", "-o", "own.txt", "./hybrid"])
            .output()
            .unwrap()
            .status
            .success()
    );
    assert!(["own.rank0.txt", "own.rank1.txt"].iter().all(|name| sandbox.path(name).exists()));
}

fn example(name: &str) -> String {
    executable(&["--package", "omp-interop-examples", "--features", name], name).to_str().unwrap().into()
}

fn rust_ranks() {
    let (sandbox, program) = (Sandbox::new(), example("mpich"));
    let report = Report::of(&sandbox, &[&BOUND[..], &[&program]].concat());
    assert_eq!(sorted_lines(&report.stdout), [0, 1].map(|rank| format!("rank {rank}: 1 threads, pi is 3.14159265")));
    let report = Report::of(&sandbox, &["env", "OMP_NUM_THREADS=2", "mpiexec.mpich", "-n", "3", &program]);
    let ranks: Vec<_> = report
        .table("processes")
        .iter()
        .map(|rank| (&rank["process"].as_str().unwrap()[..6], rank["threads"].as_u64()))
        .collect();
    assert_eq!(ranks, ["rank 0", "rank 1", "rank 2"].map(|rank| (rank, Some(2))));
    assert_eq!(report.row("parallel", rust_place("mpich"))["calls"], 3);
}

/// How the places in an example begin. The release profile has no debug information.
fn rust_place(example: &str) -> &str {
    if cfg!(debug_assertions) { example } else { "" }
}

/// Debian's OpenMP build, whichever build is the system's default.
fn openblas_folder() -> String {
    format!("/usr/lib/{}-linux-gnu/openblas-openmp", std::env::consts::ARCH)
}

fn openblas() {
    let (sandbox, program) = (Sandbox::new(), example("openblas"));
    let folder = format!("LD_LIBRARY_PATH={}", openblas_folder());
    let words = ["env", &folder, "OMP_NUM_THREADS=4", &program];
    // 70 of the 256 walks of 8 steps come back.
    let expected = "chance of being back after 8 steps: 0.2734375\nthreads in this process: 4\n";
    assert_eq!(stdout(sandbox.command("timeout").arg("60").args(words)), expected);

    let report = Report::of(&sandbox, &words);
    assert_eq!((report.stdout.as_str(), report.table("processes").len()), (expected, 1));
    let loops = report.table("constructs").iter().filter(|row| row["construct"] == "balanced loop");
    assert_eq!(loops.map(|row| row["calls"].as_u64().unwrap()).sum::<u64>(), 2, "{}", report.text);
    let in_blas = report.table("constructs").iter().filter(|row| row["library"].to_string().contains("openblas"));
    let regions = in_blas.filter(|row| row["construct"] == "parallel");
    assert_eq!(regions.map(|row| row["calls"].as_u64().unwrap()).sum::<u64>(), 3, "{}", report.text);
}

fn offload() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("offload.c"), OFFLOAD).unwrap();
    for (compiler, flags) in [(Compiler::Clang, &OFFLOAD_FLAGS[..]), (Compiler::Gcc, &["-foffload=disable", "-g"])] {
        stdout(sandbox.command(compiler.executable()).args(["-fopenmp", "offload.c", "-o", "offload"]).args(flags));
        let report = Report::of(&sandbox, &["env", "OMPX_CPU_DEVICES=1", "./offload"]);
        assert_eq!(report.row("target", "offload.c:")["calls"], 5);
        if is_on_path("chromium") {
            let seen = page::read(&sandbox);
            assert!(
                seen["legend"].to_string().contains("device") && seen["places"].to_string().contains("15.0 kB"),
                "{seen}"
            );
        }
        assert_eq!(report.row("kernel", "offload.c:")["calls"], 5);
        assert_eq!(report.row("copy to device", "offload.c:")["copied"], 5 * 3000);
        assert_eq!(report.row("copy from device", "offload.c:")["copied"], 5 * 1000);
        assert_eq!(report.row("parallel", &marked("offload.c", OFFLOAD, "on the device"))["calls"], 5);
    }
}
