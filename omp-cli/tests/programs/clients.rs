//! Programs that others have built, each giving the result that it gives on its own runtime.

use std::fs;

use omp_testkit::{Trial, is_on_path, trial};

use super::sandbox::{Sandbox, assert_says, stdout};
use super::{HOST, bundle_libgomp, our_folder, with_three_threads};

pub fn trials() -> Vec<Trial> {
    let has_threadpoolctl = std::process::Command::new("python3").args(["-c", "import threadpoolctl"]).output();
    vec![
        trial("graphicsmagick_draws_the_same_picture", is_on_path("gm"), graphicsmagick),
        trial("xtb_finds_the_same_energy", is_on_path("xtb"), xtb),
        trial("threadpoolctl_finds_and_limits_us", has_threadpoolctl.is_ok_and(|done| done.status.success()), limits),
        trial("a_libgomp_that_binds_does_not_narrow_our_mask", true, beside_a_binding_libgomp),
    ]
}

/// The program's output on its own runtime, and then on ours.
fn on_both(sandbox: &Sandbox, words: &[&str]) -> [String; 2] {
    let binding = format!("to {}/libomp.so [0]: normal symbol `GOMP_parallel'", our_folder(sandbox));
    let own = assert_says(sandbox.command(words[0]).args(&words[1..]).env("OMP_NUM_THREADS", "1"), 0, &[]);
    let ours = assert_says(with_three_threads(sandbox, words).env("LD_DEBUG", "bindings"), 0, &[&binding]);
    [own, ours].map(|done| String::from_utf8(done.stdout).unwrap())
}

fn graphicsmagick() {
    let words = "gm convert -size 300x300 gradient:red-blue -swirl 90 -blur 0x2 -resize 70% -format %# info:-";
    let [own, ours] = on_both(&Sandbox::new(), &words.split(' ').collect::<Vec<_>>());
    assert_eq!((own.trim().len(), ours), (64, own.clone()));
}

fn xtb() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("water.xyz"), "3\n\nO 0 0 0\nH 0.76 0.59 0\nH -0.76 0.59 0\n").unwrap();
    let [own, ours] = on_both(&sandbox, &["xtb", "water.xyz", "--norestart"]).map(|output| {
        let energy = output.split_once("TOTAL ENERGY").unwrap().1.split_whitespace().next();
        energy.unwrap().parse::<f64>().unwrap()
    });
    assert!((own - ours).abs() < 1e-8, "{own} on its own runtime, and {ours} on ours");
}

fn limits() {
    let script = "import ctypes, threadpoolctl
threads = ctypes.CDLL('libgomp.so.1').omp_get_max_threads
print(*{pool['num_threads'] for pool in threadpoolctl.threadpool_info() if pool['filepath'].endswith('/libomp.so')})
with threadpoolctl.threadpool_limits(2):
    print(threads())
print(threads())";
    assert_eq!(stdout(&mut with_three_threads(&Sandbox::new(), &["python3", "-c", script])), "3\n2\n3\n");
}

/// libgomp's constructor pins the thread that loads it, if the environment asks for binding. Here it is a wheel's
/// renamed copy, and then the program's own under a bare `LD_PRELOAD`.
fn beside_a_binding_libgomp() {
    let sandbox = Sandbox::new();
    bundle_libgomp(&sandbox, "libgomp-a.so");
    let source =
        "#include <omp.h>\n#include <stdio.h>\nint count(void) { return !printf(\"%d\", omp_get_num_procs()); }";
    sandbox.library("extension.so", source, "lib/libgomp-a.so -Wl,--disable-new-dtags,-rpath,$ORIGIN/lib");
    sandbox.gcc("host", HOST, "-ldl");
    let count = |bind| stdout(sandbox.run(&["./host", "./extension.so", "count"]).env("OMP_PROC_BIND", bind));
    assert_eq!(count("true"), count("false"));

    sandbox.gcc("program", &source.replace("count", "main"), "-fopenmp");
    let ours = format!("{}/libomp.so", our_folder(&sandbox));
    let count = |bind| stdout(sandbox.command("./program").env("LD_PRELOAD", &ours).env("OMP_PROC_BIND", bind));
    assert_eq!(count("true"), count("false"));
}
