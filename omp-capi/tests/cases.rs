//! Runs the programs in `cases/`: kinds of fault that users report against other runtimes.
//!
//! Each one sets up its own environments and deadlines, and prints a verdict for each of its parts. A line
//! `// compilers: gcc` or `// compilers: clang` leaves out the other family.

use std::fs;
use std::path::Path;

use omp_testkit::{Compiler, Program, command, libtest_mimic, link_runtime, succeed, trial};

const TESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests");
/// A runtime that allocates without bound must fail its case, not the machine.
const LIMITS: [&str; 3] = ["prlimit", "--core=0", "--as=8589934592"];

fn main() {
    let folder = fs::read_dir(format!("{TESTS}/cases")).unwrap();
    let mut sources: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
    sources.sort();

    let has_tool_header = Compiler::Clang.header("omp-tools.h").is_some();
    let mut trials = Vec::new();
    for source in sources {
        for &compiler in Compiler::for_source(&source) {
            let only = fs::read_to_string(&source)
                .unwrap()
                .lines()
                .find_map(|line| line.strip_prefix("// compilers: ").map(str::to_owned));
            if only.is_some_and(|family| family != compiler.family()) {
                continue;
            }
            let name = format!("{}::{}", source.file_stem().unwrap().display(), compiler.executable());
            let ready = compiler.is_installed() && (has_tool_header || !name.starts_with("ompt_"));
            let source = source.clone();
            trials.push(trial(name, ready, move || {
                // Linked against libgomp, a program exports its `ompt_start_tool` only with -rdynamic.
                let program = Program::build(source, compiler, &["-w", "-rdynamic"]);
                succeed(&mut program.command_under(&LIMITS));
            }));
        }
    }
    for compiler in [Compiler::Gcc, Compiler::Clang] {
        let name = format!("regions_run_while_a_library_is_opened::{}", compiler.executable());
        trials.push(trial(name, compiler.is_installed(), move || open_plugin(compiler)));
    }

    // The cases measure CPU time and have short deadlines, so they take turns.
    let mut arguments = libtest_mimic::Arguments::from_args();
    arguments.test_threads = Some(1);
    libtest_mimic::run(&arguments, trials).exit()
}

/// The host has no OpenMP of its own, so the runtime comes and goes with the plug-in.
fn open_plugin(compiler: Compiler) {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("plugin").join(compiler.family());
    let _ = fs::remove_dir_all(&folder);
    link_runtime(&folder);
    let build = |name: &str, flags: &[&str]| {
        let (source, output) = (format!("{TESTS}/plugin/{name}.c"), folder.join(name));
        succeed(command(compiler.executable()).args(["-pthread", &source, "-o"]).arg(&output).args(flags));
        output
    };
    let (host, plugin) = (build("host", &["-ldl"]), build("plugin", &["-fopenmp", "-shared", "-fPIC"]));
    succeed(command(host).arg(plugin).env("LD_LIBRARY_PATH", &folder));
}
