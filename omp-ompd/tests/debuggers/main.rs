//! The library under real debuggers: gdb with LLVM's plugin, and one in C that looks at its own process.

mod gdb;
mod own_process;
mod rust_program;
mod stage;

fn main() {
    if std::env::args().nth(1).as_deref() == Some(rust_program::ARGUMENT) {
        return rust_program::run();
    }
    omp_testkit::run_trials(own_process::trials().into_iter().chain(gdb::trials()).collect());
}
