//! The wall clock.

fn seconds(read: unsafe extern "C" fn(libc::clockid_t, *mut libc::timespec) -> libc::c_int) -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: both functions write one `timespec`.
    unsafe { read(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
}

pub extern "C" fn wall_time() -> f64 {
    seconds(libc::clock_gettime)
}

routines! {
    fn omp_get_wtime() -> f64 {
        wall_time()
    }

    fn omp_get_wtick() -> f64 {
        seconds(libc::clock_getres)
    }
}
