//! Integrates π with MPI between processes, and a team of threads within each.
//!
//! `cargo build --release -p omp-interop-examples --features mpich && mpiexec -n 2 target/release/mpich`

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use omp_core::{op, parallel, team};

const STEPS: usize = 20_000_000;

// These values are MPICH's, which Intel MPI and Cray's share. The `mpi` crate serves any MPI.
const COMM_WORLD: c_int = 0x4400_0000;
const DOUBLE: c_int = 0x4c00_080b;
const SUM: c_int = 0x5800_0003;
/// Only the thread that started MPI calls it.
const THREAD_FUNNELED: c_int = 1;

// A call that fails ends the job, so none needs its result checked.
#[link(name = "mpich")]
unsafe extern "C" {
    fn MPI_Init_thread(argc: *mut c_int, argv: *mut c_void, required: c_int, provided: &mut c_int) -> c_int;
    fn MPI_Comm_rank(comm: c_int, rank: &mut c_int) -> c_int;
    fn MPI_Comm_size(comm: c_int, size: &mut c_int) -> c_int;
    fn MPI_Allreduce(own: &f64, all: &mut f64, count: c_int, kind: c_int, op: c_int, comm: c_int) -> c_int;
    fn MPI_Finalize() -> c_int;
}

fn main() {
    let (mut rank, mut ranks, mut pi) = (0, 0, 0.0);
    // SAFETY: MPI is started once, and allows null for the arguments.
    unsafe {
        MPI_Init_thread(null_mut(), null_mut(), THREAD_FUNNELED, &mut 0);
        MPI_Comm_rank(COMM_WORLD, &mut rank);
        MPI_Comm_size(COMM_WORLD, &mut ranks);
    }

    let first_of = |rank: c_int| STEPS * rank as usize / ranks as usize;
    let own = team().reduce(first_of(rank)..first_of(rank + 1), op::Sum, |_, step| {
        let x = (step as f64 + 0.5) / STEPS as f64;
        4.0 / (1.0 + x * x) / STEPS as f64
    });
    let threads = AtomicUsize::new(0);
    parallel(|cx| threads.store(cx.num_threads(), Relaxed));

    // SAFETY: this thread started MPI, and each buffer holds one double.
    unsafe {
        MPI_Allreduce(&own, &mut pi, 1, DOUBLE, SUM, COMM_WORLD);
        MPI_Finalize();
    }
    println!("rank {rank}: {} threads, pi is {pi:.8}", threads.into_inner());
}
