//! The main thread does its own work, though a C library may not know how far that thread's stack can grow. The test
//! harness would run this on another thread.

fn main() {
    // Elsewhere the engine cannot ask, or that stack is smaller than a worker's.
    if cfg!(all(any(target_os = "linux", all(windows, target_env = "gnu")), not(omp_portable))) {
        let id = || std::thread::current().id();
        assert_eq!(rayon_core::join(id, || ()).0, id());
    }
}
