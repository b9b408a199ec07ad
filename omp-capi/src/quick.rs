//! `quickly!`, for entry points whose usual case is too short to pay for a stack frame.

/// `quickly!(thread => quick; otherwise general)` is the value in `quick`, an `Option`, or else `general`. That part is a
/// function of its own, so the registers and stack that it needs cost the usual case nothing.
macro_rules! quickly {
    ($thread:ident => $quick:expr; otherwise $general:expr) => {
        if let Some($thread) = $crate::abi::thread_at_hand()
            && let Some(result) = $quick
        {
            result
        } else {
            std::hint::cold_path();
            $crate::quick::apart(move |$thread| $general)
        }
    };
}

#[inline(never)]
pub fn apart<R>(general: impl FnOnce(&'static omp_core::raw::Thread) -> R) -> R {
    general(crate::abi::thread())
}
