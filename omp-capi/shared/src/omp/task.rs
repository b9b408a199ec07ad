//! Routines about tasks.

use std::ffi::c_int;

use omp_engine::raw::TaskRef;
use omp_engine::settings;

use super::team::ancestor;
use crate::abi::thread;

routines! {
    fn omp_in_final() -> c_int {
        thread().is_in_final().into()
    }

    fn omp_in_explicit_task() -> c_int {
        thread().task().is_explicit().into()
    }

    fn omp_is_free_agent() -> c_int {
        thread().member().is_free_agent().into()
    }

    fn omp_ancestor_is_free_agent + _8_(level: c_int) -> c_int {
        ancestor(level).is_some_and(|member| member.is_free_agent()).into()
    }

    fn omp_get_max_task_priority() -> u32 {
        settings::get().max_task_priority
    }
}

omp_abi::represents!(Option<TaskRef> as omp_event_handle_t);

entry! {
    /// Fortran passes the event by value too.
    fn omp_fulfill_event | omp_fulfill_event_(event: Option<TaskRef>) {
        // SAFETY: the program fulfils each event once.
        event.inspect(|event| unsafe { event.fulfill() });
    }
}
