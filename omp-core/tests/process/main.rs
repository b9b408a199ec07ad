//! The engine in a Rust process: faults on its workers, and a library that is closed. Each test runs itself again.
#![cfg(all(target_os = "linux", not(omp_portable)))]

use std::ffi::{CString, c_int, c_void};
use std::hint::black_box;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use omp_core::{ProcBind, team};
use omp_engine::machine::CpuSet;

const IS_APART: &str = "PROCESS_TEST_IS_APART";

/// Runs `program` as the calling test of a new process, and hands `check` its status and standard error.
fn run_apart(program: fn(), check: fn(ExitStatus, &str)) {
    if std::env::var_os(IS_APART).is_some() {
        // SAFETY: the call only reads the limit.
        unsafe { libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 }) };
        return program();
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([std::thread::current().name().unwrap(), "--exact", "--nocapture"]);
    let output = command.env_clear().env(IS_APART, "1").output().unwrap();
    check(output.status, &String::from_utf8_lossy(&output.stderr));
}

fn succeeds(status: ExitStatus, said: &str) {
    assert!(status.success(), "{status}: {said}");
}

fn names_an_overflow(status: ExitStatus, said: &str) {
    assert!(status.signal() == Some(libc::SIGABRT) && said.contains("has overflowed its stack"), "{status}: {said}");
}

fn descend(depth: u64) -> u64 {
    if black_box(depth) == u64::MAX { 0 } else { black_box([descend(depth + 1); 16])[3] }
}

fn on_a_worker(work: fn()) {
    team().num_threads(2).parallel(|cx| _ = cx.masked_on(1, |_| work()));
}

fn segv_handler() -> usize {
    // SAFETY: zero bytes are a valid action, and the call only writes one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGSEGV, std::ptr::null(), &mut action);
        action.sa_sigaction
    }
}

#[test]
fn a_workers_overflow_is_named() {
    run_apart(|| on_a_worker(|| _ = descend(0)), names_an_overflow);
}

#[test]
fn other_threads_overflows_are_still_named() {
    let program = || {
        on_a_worker(|| ());
        descend(0);
    };
    run_apart(program, names_an_overflow);
}

#[test]
fn a_workers_other_fault_is_not_called_an_overflow() {
    fn touch_a_forbidden_page() {
        // SAFETY: the page is new, and the write ends the process.
        unsafe {
            let page = libc::mmap(std::ptr::null_mut(), 1, libc::PROT_NONE, libc::MAP_PRIVATE | libc::MAP_ANON, -1, 0);
            page.cast::<u8>().write_volatile(1);
        }
    }
    run_apart(
        || on_a_worker(touch_a_forbidden_page),
        |status, said| assert_eq!((status.signal(), said), (Some(libc::SIGSEGV), "")),
    );
}

#[test]
fn the_programs_own_fault_handler_stays() {
    extern "C" fn own(_: c_int) {}
    let program = || {
        let own = own as extern "C" fn(c_int) as usize;
        // SAFETY: the handler does nothing.
        unsafe { libc::signal(libc::SIGSEGV, own) };
        on_a_worker(|| ());
        assert_eq!(segv_handler(), own);
    };
    run_apart(program, succeeds);
}

#[test]
fn a_bound_region_gives_a_pinned_caller_and_its_workers_their_own_mask_back() {
    let program = || {
        assert!(omp_core::num_places() > 0);
        let last: CpuSet = CpuSet::of_current_thread().iter().last().into_iter().collect();
        last.apply_to_current_thread().unwrap();
        team().num_threads(3).proc_bind(ProcBind::Spread).parallel(|_| ());
        team().num_threads(3).parallel(|_| assert_eq!(CpuSet::of_current_thread(), last));
    };
    run_apart(program, succeeds);
}

/// The folder of this test's profile. The test is `deps/<name>` in it.
fn profile_folder() -> PathBuf {
    std::env::current_exe().unwrap().ancestors().nth(2).unwrap().into()
}

#[test]
fn a_library_that_has_run_a_region_can_be_closed() {
    let program = || {
        let path = profile_folder().join("examples/libplugin.so");
        let (path, handler) = (CString::new(path.into_os_string().into_encoded_bytes()).unwrap(), segv_handler());
        for _ in 0..20 {
            // SAFETY: the library is `plugin.rs`, whose function has this type.
            unsafe {
                let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
                assert!(!library.is_null());
                let function = libc::dlsym(library, c"count_members".as_ptr());
                assert_eq!(std::mem::transmute::<*mut c_void, extern "C" fn() -> usize>(function)(), 3);
                assert_eq!(libc::dlclose(library), 0);
                assert!(std::fs::read_to_string("/proc/self/maps").unwrap().contains("libplugin"));
            }
            // Time for a worker to stumble.
            std::thread::sleep(Duration::from_millis(2));
        }
        assert_eq!(segv_handler(), handler);
    };
    if std::env::var_os(IS_APART).is_none() {
        // `cargo test --test` builds no example.
        let folder = profile_folder();
        let profile = folder.file_name().filter(|&name| name != "debug").unwrap_or("dev".as_ref());
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["build", "--quiet", "--package", "omp-core", "--example", "plugin", "--profile"]).arg(profile);
        assert!(cargo.arg("--target-dir").arg(folder.parent().unwrap()).status().unwrap().success());
    }
    run_apart(program, succeeds);
}
