//! The attached tool: finding it, answering it, and letting it go. The constructs reach it through [`crate::events`].

mod inquiry;
pub(crate) mod offload;
pub(crate) mod promise;

use std::cell::Cell;
use std::io::Write;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::*};

use inquiry::Engine;
use omp_ompt::runtime::{self, Guarded, Search};
use omp_ompt::{ControlCommand, ControlReply, Events, Inquiry, OmptTool};

use crate::events::{self, CONNECTION, Connection, Tool};
use crate::settings::{self, ToolLog};
use crate::site::Site;
use crate::thread::{Thread, exit, pool, report, tool_state};
use crate::{message, mode, sys};

/// Set once, by [`set_tool`] or at start-up, whichever comes first.
static TOOL: OnceLock<Option<Tool>> = OnceLock::new();
static ATTACHED: AtomicBool = AtomicBool::new(false);

impl Tool {
    fn get(self) -> &'static dyn OmptTool {
        match self {
            Self::C(tool) => tool,
            Self::Rust(tool) => tool,
        }
    }
}

/// The error of [`set_tool`] and [`set_default_threads`](crate::set_default_threads): the runtime has started, or this
/// has been set already.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TooLate;

impl std::fmt::Display for TooLate {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("this must be set once, before the first OpenMP construct")
    }
}

impl std::error::Error for TooLate {}

/// Registers the tool that is to receive this program's events, in place of any in `OMP_TOOL_LIBRARIES`.
pub fn set_tool<T: OmptTool>(tool: T) -> Result<&'static T, TooLate> {
    let mut accepted = Err(TooLate);
    TOOL.get_or_init(|| {
        let guarded = Box::leak(Box::new(Guarded::new(tool, |text| message::warn(text))));
        accepted = Ok(guarded.tool());
        Some(Tool::Rust(guarded))
    });
    accepted
}

pub(crate) fn is_attached() -> bool {
    ATTACHED.load(Relaxed)
}

/// Finds and starts the tool, if there is one. `adopt_thread` makes a calling thread known to the runtime.
pub(crate) fn start(thread: &Thread, adopt_thread: fn()) {
    thread.inside_tool.visit(|| {
        let Some(tool) = TOOL.get_or_init(find_c_tool).filter(|_| settings::get().tool) else { return };
        CONNECTION.get_or_init(|| Connection { tool, runtime: &Engine, adopt_thread });
        if tool.get().initialize(&Inquiry::new(&Engine)) {
            let events = tool.get().events();
            ATTACHED.store(true, Relaxed);
            mode::set(mode::TRACED, true);
            mode::set(mode::RACES_WATCHED, runtime::has_thread_sanitizer());
            events::set_wanted(events);
            sys::process::on_exit(finalize);
        }
    });
}

fn find_c_tool() -> Option<Tool> {
    let settings = settings::get();
    let mut log: Option<Box<dyn Write>> = match &settings.tool_verbose_init {
        ToolLog::Disabled => None,
        ToolLog::Stdout => Some(Box::new(std::io::stdout())),
        ToolLog::Stderr => Some(Box::new(std::io::stderr())),
        ToolLog::File(path) => std::fs::File::create(path)
            .inspect_err(|error| message::warn(format_args!("cannot write OMP_TOOL_VERBOSE_INIT={path:?}: {error}.")))
            .map_or(None, |file| Some(Box::new(file))),
    };
    let log = log.as_mut().map(|log| log as &mut dyn Write);
    let search =
        Search { enabled: settings.tool, libraries: &settings.tool_libraries, log, warn: &|text| message::warn(text) };
    runtime::discover(search, &Engine).map(|tool| Tool::C(Box::leak(Box::new(tool))))
}

/// Sends the closing events that can be sent, and calls the tool's finalizer, once.
pub(crate) extern "C" fn finalize() {
    let Some(Some(tool)) = TOOL.get().filter(|_| ATTACHED.swap(false, Relaxed)) else { return };
    // A callback may have ended the program or the tool, whose last events must get through all the same.
    Thread::known().inspect(|thread| thread.inside_tool.clear());
    offload::disconnect();
    let thread = Thread::known();
    let ending = thread.filter(|thread| thread.is_at_top_level() && thread.waiting.state().is_none());
    pool::report_end_of_workers(ending);
    ending.inspect(|thread| exit::report_thread_end(thread));
    events::set_wanted(Events::empty());
    tool_state::await_callbacks();
    match thread {
        Some(thread) => _ = thread.inside_tool.visit(|| tool.get().finalize()),
        None => tool.get().finalize(),
    }
}

/// Passes a command from the program to the tool.
pub fn control(thread: &Thread, command: ControlCommand, modifier: u64, arg: usize, site: Site) -> ControlReply {
    let (_entered, reply) = (report::enter(thread, site), Cell::new(ControlReply::NO_CALLBACK));
    if !ATTACHED.load(Relaxed) {
        return ControlReply::NO_TOOL;
    }
    emit!(ControlTool(command, modifier, arg, report::codeptr(thread, site), &reply));
    reply.get()
}
