//! The environment, an unhandled panic, and `fork`.

use rayon_core::*;

use crate::*;

#[test]
fn rayons_variables_come_before_openmps_and_a_builder_before_both() {
    let cases: [(&[(&str, &str)], &str); 8] = [
        (&[("RAYON_NUM_THREADS", "5"), ("RAYON_RS_NUM_CPUS", "6"), ("OMP_THREAD_LIMIT", "2")], "5"),
        (&[("RAYON_NUM_THREADS", " 5\r")], "5"),
        (&[("RAYON_RS_NUM_CPUS", "6")], "6"),
        (&[("RAYON_NUM_THREADS", "0"), ("RAYON_RS_NUM_CPUS", "6")], "7"),
        (&[("RAYON_NUM_THREADS", "")], "7"),
        (&[("RAYON_NUM_THREADS", "many")], "7"),
        (&[], "7"),
        (&[("OMP_THREAD_LIMIT", "3")], "3"),
    ];
    for (variables, size) in cases {
        let all = [variables, &[("OMP_NUM_THREADS", "7"), ("SIZE", size)]].concat();
        let output = output_of("rayons_variables_come", &all, || {
            let sizes = [current_num_threads(), pool_of(0).current_num_threads(), pool_of(4).current_num_threads()];
            let size = std::env::var("SIZE").unwrap().parse().unwrap();
            assert_eq!(sizes, [size, size, 4]);
        });
        let Some(output) = output else { return };
        let warnings = String::from_utf8_lossy(&output.stderr).matches("RAYON_NUM_THREADS").count();
        let is_bad = variables.contains(&("RAYON_NUM_THREADS", "many"));
        assert!(output.status.success() && warnings == usize::from(is_bad), "{variables:?}: {output:?}");
    }
}

#[test]
fn jobs_get_the_stack_that_the_environment_asks_for() {
    for variable in [("OMP_STACKSIZE", "64M"), ("RUST_MIN_STACK", "67108864")] {
        in_new_process("jobs_get_the_stack", &[variable], || {
            let deep = use_stack::<{ 20 << 20 }>;
            join(deep, deep);
            broadcast(|_| deep());
            pool_of(1).install(deep);
        });
    }
}

#[test]
#[cfg(all(target_os = "linux", not(omp_portable)))]
fn threads_are_bound_as_the_environment_asks() {
    in_new_process("threads_are_bound", &[("OMP_PROC_BIND", "close"), ("OMP_PLACES", "threads")], || {
        let cpus = || std::thread::available_parallelism().unwrap().get();
        assert!(broadcast(|_| cpus()).into_iter().chain([join(cpus, cpus).0]).all(|count| count == 1));
    });
}

#[test]
fn a_panic_that_nobody_handles_aborts() {
    let body = || {
        spawn(|| boom("lost"));
        Flag::default().wait();
    };
    if let Some(output) = output_of("a_panic_that_nobody", &[], body) {
        assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains("panic_handler"));
    }
}

#[cfg(all(target_os = "linux", not(omp_portable)))]
mod fork {
    use std::sync::{Barrier, mpsc};

    use super::*;

    fn in_child(body: impl FnOnce()) {
        // SAFETY: the child uses only this crate and the allocator, and leaves by `_exit`.
        unsafe {
            let (child, mut status) = (libc::fork(), 0);
            if child == 0 {
                libc::_exit(catch_unwind(AssertUnwindSafe(body)).is_err().into());
            }
            assert_eq!((libc::waitpid(child, &mut status, 0), status), (child, 0));
        }
    }

    fn use_all_threads() {
        let (all, (sender, receiver)) = (Barrier::new(current_num_threads()), mpsc::channel());
        for_each(0..current_num_threads(), &|_| _ = all.wait());
        broadcast(|_| all.wait());
        spawn(move || sender.send(()).unwrap());
        receiver.recv().unwrap();
    }

    #[test]
    fn pools_work_in_a_child_and_in_its_child_whatever_they_were_doing() {
        thread_local!(static HAS_STARTED: Flag = Flag::default());
        with_global_sizes("pools_work_in_a_child", &[3], |_| {
            let builder = ThreadPoolBuilder::new().num_threads(2).start_handler(|_| HAS_STARTED.with(Flag::set));
            let (pool, is_over) = (builder.build().unwrap(), Flag::default());
            let use_both = || {
                use_all_threads();
                pool.install(use_all_threads);
                assert_eq!(pool.broadcast(|_| HAS_STARTED.with(Flag::is_set)), [true; 2]);
            };
            std::thread::scope(|scope| {
                scope.spawn(|| {
                    while !is_over.is_set() {
                        for_each(0..100, &|_| ());
                        pool.install(|| for_each(0..100, &|_| ()));
                    }
                });
                (0..20).for_each(|_| in_child(|| _ = (use_both(), in_child(use_both))));
                is_over.set();
            });
            for_each(0..4, &|_| in_child(use_both));
            pool.install(|| in_child(use_both));
        });
    }
}
