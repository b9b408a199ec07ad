//! Routines about places, and those that print: the affinity format and `omp_display_env`.

use std::ffi::{CString, c_char, c_int};
use std::io::Write;

use omp_engine::machine::CpuSet;
use omp_engine::raw::placement;
use omp_engine::{affinity, settings};

use crate::abi::thread;
use crate::routine::{c_text, fortran_text};

fn cpus_of(place: c_int) -> impl Iterator<Item = u32> {
    affinity::places().get(place as usize).into_iter().flat_map(CpuSet::iter)
}

fn partition() -> impl ExactSizeIterator<Item = u32> {
    thread().member().placement().partition()
}

/// # Safety
/// `array` has room for the numbers.
unsafe fn store<T: From<u32>>(numbers: impl Iterator<Item = u32>, array: *mut T) {
    // SAFETY: the caller's promise.
    numbers.enumerate().for_each(|(index, number)| unsafe { array.add(index).write(number.into()) });
}

routines! {
    fn omp_get_num_places() -> c_int {
        affinity::places().len() as c_int
    }

    fn omp_get_place_num() -> c_int {
        placement::current(thread()).map_or(-1, |place| place as c_int)
    }

    fn omp_get_place_num_procs + _8_(place: c_int) -> c_int {
        cpus_of(place).count() as c_int
    }

    fn omp_get_place_proc_ids(place: c_int, cpus: *mut u32) {
        // SAFETY: OpenMP requires the array to be long enough.
        unsafe { store(cpus_of(place), cpus) }
    }

    fn omp_get_partition_num_places() -> c_int {
        partition().len() as c_int
    }

    fn omp_get_partition_place_nums(places: *mut u32) {
        // SAFETY: OpenMP requires the array to be long enough.
        unsafe { store(partition(), places) }
    }

    fn omp_display_env + _8_(verbose: c_int) {
        let _ = std::io::stderr().write_all(settings::display(verbose != 0).as_bytes());
    }
}

entry! {
    fn omp_get_place_proc_ids_8_(place: &i64, cpus: *mut u64) {
        // SAFETY: OpenMP requires the array to be long enough.
        unsafe { store(cpus_of((*place).try_into().unwrap_or(-1)), cpus) }
    }

    fn omp_get_partition_place_nums_8_(places: *mut u64) {
        // SAFETY: OpenMP requires the array to be long enough.
        unsafe { store(partition(), places) }
    }
}

/// Goes through the C library, so that the line keeps its order with the program's own.
fn display(format: &str) {
    let line = CString::new(placement::describe(thread(), format).replace('\0', "")).unwrap_or_default();
    // SAFETY: it is a C string.
    unsafe { libc::puts(line.as_ptr()) };
}

/// Writes as much of `text` as fits, followed by a zero, and returns its whole length.
///
/// # Safety
/// `buffer` is null or has `size` bytes.
unsafe fn to_c(text: &str, buffer: *mut u8, size: usize) -> usize {
    if size > 0 && !buffer.is_null() {
        let len = text.len().min(size - 1);
        // SAFETY: the caller's promise.
        unsafe {
            buffer.copy_from_nonoverlapping(text.as_ptr(), len);
            buffer.add(len).write(0);
        }
    }
    text.len()
}

/// Fills the buffer with `text` and then blanks, and returns the text's whole length.
///
/// # Safety
/// `buffer` has `size` bytes.
unsafe fn to_fortran(text: &str, buffer: *mut u8, size: usize) -> usize {
    for (index, byte) in text.bytes().chain(std::iter::repeat(b' ')).take(size).enumerate() {
        // SAFETY: the caller's promise.
        unsafe { buffer.add(index).write(byte) };
    }
    text.len()
}

/// LLVM's header gives the C routines the prefix `ompc`.
macro_rules! text_routines {
    ($($name:ident $c:tt $fortran:tt -> $result:ty = $from_c:expr, $from_fortran:expr;)+) => {$(entry! {
        fn [omp_ $name] | [ompc_ $name] $c -> $result {
            // SAFETY: the program passes null or C strings, and a buffer of the size that it says.
            unsafe { $from_c }
        }

        fn [omp_ $name _] $fortran -> $result {
            // SAFETY: Fortran passes the length of each string.
            unsafe { $from_fortran }
        }
    })+};
}

text_routines! {
    set_affinity_format (format: *const c_char) (format: *const u8, len: usize) -> () =
        affinity::set_format(&c_text(format)),
        affinity::set_format(&fortran_text(format, len));
    get_affinity_format (buffer: *mut u8, size: usize) (buffer: *mut u8, size: usize) -> usize =
        to_c(&affinity::current_format(), buffer, size),
        to_fortran(&affinity::current_format(), buffer, size);
    display_affinity (format: *const c_char) (format: *const u8, len: usize) -> () =
        display(&c_text(format)),
        display(&fortran_text(format, len));
    capture_affinity (buffer: *mut u8, size: usize, format: *const c_char)
        (buffer: *mut u8, format: *const u8, size: usize, len: usize) -> usize =
        to_c(&placement::describe(thread(), &c_text(format)), buffer, size),
        to_fortran(&placement::describe(thread(), &fortran_text(format, len)), buffer, size);
}
