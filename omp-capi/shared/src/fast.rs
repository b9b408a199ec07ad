//! `fast_path!`, for entry points whose usual case is too short to pay for a stack frame.
#![forbid(unsafe_code)]

/// `fast_path!(thread => fast; otherwise general)` is the value in `fast`, an `Option`, or else `general`. That part is a
/// function of its own, so the registers and stack that it needs cost the usual case nothing. The form with `if` is for
/// a usual case that needs no thread.
macro_rules! fast_path {
    (if $is_usual:expr => $fast:expr; otherwise |$thread:pat_param| $general:expr) => {
        if $is_usual {
            $fast
        } else {
            std::hint::cold_path();
            $crate::fast::apart(move |$thread| $general)
        }
    };
    ($thread:ident => $fast:expr; otherwise $general:expr) => {
        if let Some($thread) = $crate::abi::thread_fast()
            && let Some(result) = $fast
        {
            result
        } else {
            std::hint::cold_path();
            $crate::fast::apart(move |$thread| $general)
        }
    };
}

#[inline(never)]
pub fn apart<R>(general: impl FnOnce(&'static omp_engine::raw::Thread) -> R) -> R {
    general(crate::abi::thread())
}
