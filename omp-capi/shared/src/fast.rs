//! `fast_path!`, for entry points whose usual case is too short to pay for a stack frame.
#![forbid(unsafe_code)]

use omp_abi::entry::Caller;
use omp_engine::raw::Thread;
use omp_engine::site::Site;

/// `fast_path!(thread => fast; otherwise general)` is the value in `fast`, an `Option`, or else `general`. That part is a
/// function of its own, so the registers and stack that it needs cost the usual case nothing. If it uses the site, write
/// `thread, site =>`. The form with `if` is for a usual case that needs no thread.
macro_rules! fast_path {
    (if $is_usual:expr => $fast:expr; otherwise |$thread:pat_param| $general:expr) => {
        if $is_usual {
            $fast
        } else {
            std::hint::cold_path();
            $crate::fast::apart(move |$thread| $general)
        }
    };
    ($thread:ident, $site:ident => $fast:expr; otherwise $general:expr) => {
        fast_path!(@try $thread => $fast; $crate::fast::apart_at($site, move |$thread, $site| $general))
    };
    ($thread:ident => $fast:expr; otherwise $general:expr) => {
        fast_path!(@try $thread => $fast; $crate::fast::apart(move |$thread| $general))
    };
    (@try $thread:ident => $fast:expr; $general:expr) => {
        if let Some($thread) = $crate::abi::thread_fast()
            && let Some(result) = $fast
        {
            result
        } else {
            std::hint::cold_path();
            $general
        }
    };
}

#[inline(never)]
pub fn apart<R>(general: impl FnOnce(&'static Thread) -> R) -> R {
    general(crate::abi::thread())
}

/// [`apart`], with the site left in the registers that it came in. To copy it out of a closure would stall the processor.
#[inline(always)]
pub fn apart_at<R>(site: Site, general: impl FnOnce(&'static Thread, Site) -> R) -> R {
    #[inline(never)]
    fn apart<R>(return_address: f64, cfa: f64, general: impl FnOnce(&'static Thread, Site) -> R) -> R {
        general(crate::abi::thread(), crate::entry::site(Caller::from_shim(return_address, cfa)))
    }
    apart(f64::from_bits(site.return_address as u64), f64::from_bits(site.cfa as u64), general)
}
