//! A Rust tool in any runtime: what [`export_tool!`](crate::export_tool) expands to.

pub(crate) mod callbacks;
mod host;

use std::ffi::c_int;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use self::host::Host;
use crate::abi::Lookup;
pub use crate::abi::StartResult;
use crate::guard::{Guarded, panic_report};
use crate::{Data, Events, Inquiry, OmptTool, Runtime};

/// Defines `ompt_start_tool`, so that any OpenMP runtime can load the tool from a `cdylib`.
///
/// The expression is evaluated once, when a runtime asks for the tool. If a process has several runtimes, the first
/// to ask gets it.
///
/// ```
/// #![forbid(unsafe_code)]
/// use omp_ompt::*;
///
/// struct Threads;
///
/// impl OmptTool for Threads {
///     fn events(&self) -> Events { Events::THREAD_BEGIN }
///     fn thread_begin(&self, _: &Inquiry, e: &ThreadBegin) { eprintln!("{:?} thread", e.kind) }
/// }
///
/// export_tool!(Threads);
/// ```
#[macro_export]
macro_rules! export_tool {
    ($tool:expr $(,)?) => {
        /// Offers the tool to an OpenMP runtime.
        #[unsafe(no_mangle)]
        pub extern "C" fn ompt_start_tool(
            _openmp_version: ::core::ffi::c_uint,
            _runtime_version: *const ::core::ffi::c_char,
        ) -> *const $crate::export::StartResult {
            $crate::export::start(|| $tool)
        }
    };
}

static OFFERED: AtomicBool = AtomicBool::new(false);
static TOOL: OnceLock<Box<dyn OmptTool>> = OnceLock::new();
static HOST: OnceLock<Host> = OnceLock::new();
static START: StartResult =
    StartResult { initialize: Some(initialize), finalize: Some(finalize), tool_data: Data::new() };

/// Makes the tool, and gives `ompt_start_tool`'s result.
pub fn start<T: OmptTool>(make: impl FnOnce() -> T) -> *const StartResult {
    // Callbacks do not say which runtime they come from, so the tool can serve only one.
    if OFFERED.swap(true, Relaxed) {
        return null();
    }
    match catch_unwind(AssertUnwindSafe(make)) {
        Ok(tool) => {
            TOOL.get_or_init(|| Box::new(Guarded::new(tool, warn)));
            &START
        }
        Err(payload) => {
            warn(&panic_report("export_tool!", payload));
            null()
        }
    }
}

unsafe extern "C" fn initialize(lookup: Lookup, _host_device: c_int, _tool_data: *const Data) -> c_int {
    // SAFETY: the runtime passes its lookup function, and this is the tool's initializer.
    let host = HOST.get_or_init(|| unsafe { Host::new(lookup) });
    let Some(tool) = TOOL.get() else { return 0 };
    let accepted = tool.initialize(&Inquiry::new(host));
    host.set_events(if accepted { tool.events() } else { Events::empty() });
    accepted.into()
}

unsafe extern "C" fn finalize(_tool_data: *const Data) {
    if let (Some(tool), Some(host)) = (TOOL.get(), HOST.get()) {
        host.set_events(Events::empty());
        tool.finalize();
    }
}

fn warn(text: &str) {
    // A closed stream is not our error, and `eprintln!` would panic on it.
    let _ = std::io::stderr().write_all(format!("OMP: Warning: {text}\n").as_bytes());
}
