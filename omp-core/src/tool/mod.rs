//! The attached tool: finding it, sending it events, and letting it go.

/// Sends an event, given the arguments of its `new`. Unless the tool wants it, that is one untaken branch.
macro_rules! emit {
    ($event:ident($($argument:expr),* $(,)?)) => {
        if $crate::tool::wants(<omp_ompt::$event as omp_ompt::runtime::Event>::BIT) {
            $crate::tool::deliver(&omp_ompt::$event::new($($argument),*));
        }
    };
}

/// The same for an event whose last field is the code address of the program's call at `site`.
macro_rules! emit_at {
    ($thread:expr, $site:expr, $event:ident($($argument:expr),* $(,)?)) => {
        if $crate::tool::wants(<omp_ompt::$event as omp_ompt::runtime::Event>::BIT) {
            let _entered = $thread.enter($site);
            $crate::tool::deliver(&omp_ompt::$event::new($($argument,)* $thread.codeptr($site)));
        }
    };
}

mod inquiry;
mod promise;
mod scopes;
mod tool_state;

use std::cell::Cell;
use std::io::Write;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::*};

pub(crate) use inquiry::Engine;
use omp_ompt::runtime::{self, CTool, Event, Guarded, Search};
use omp_ompt::{ControlCommand, ControlReply, Events, Inquiry, OmptTool};
pub(crate) use tool_state::ToolState;

use crate::settings::{self, ToolLog};
use crate::site::Site;
use crate::thread::{Thread, pool};
use crate::{lifecycle, message, mode, offload, sys};

/// Set once, by [`set_tool`] or at start-up, whichever comes first.
static TOOL: OnceLock<Option<Tool>> = OnceLock::new();
static WANTED: AtomicU64 = AtomicU64::new(0);
static ATTACHED: AtomicBool = AtomicBool::new(false);

enum Tool {
    /// Apart from other tools, so that an event becomes a direct call of its C callback.
    C(CTool),
    Rust(&'static dyn OmptTool),
}

impl Tool {
    fn get(&self) -> &dyn OmptTool {
        match self {
            Self::C(tool) => tool,
            Self::Rust(tool) => *tool,
        }
    }
}

/// The error of [`set_tool`]: the runtime has started, or has a tool already.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TooLate;

impl std::fmt::Display for TooLate {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("a tool must be set once, before the first OpenMP construct")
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

#[inline(always)]
pub(crate) fn wants(event: Events) -> bool {
    let wanted = WANTED.load(Relaxed) & event.bits() != 0;
    if wanted {
        std::hint::cold_path();
    }
    wanted
}

/// A thread that is new to the runtime, as one that fulfils an event may be, begins first.
pub(crate) fn this_thread() -> &'static Thread {
    // SAFETY: the record is used on this thread only, and for no construct.
    unsafe { Thread::current() }
}

#[inline(never)]
pub(crate) fn deliver<E: Event>(event: &E) {
    this_thread().visit_tool(|| call_tool(event));
}

/// A trace also gets through while the tool's code is running, since that may be what asked for it.
pub(crate) fn deliver_from_device<E: Event>(event: &E) {
    if E::BIT == Events::DEVICE_TRACE && this_thread().is_in_tool() { call_tool(event) } else { deliver(event) }
}

#[inline(always)]
fn call_tool<E: Event>(event: &E) {
    match TOOL.get().filter(|_| WANTED.load(Relaxed) & E::BIT.bits() != 0) {
        Some(Some(Tool::C(tool))) => event.deliver(tool, &Inquiry::new(&Engine)),
        Some(Some(Tool::Rust(tool))) => {
            // The task that it is lent must not end while a coroutine has the callback suspended.
            let _level = crate::api::NestingLevel::enter();
            event.deliver(*tool, &Inquiry::new(&Engine));
        }
        _ => {}
    }
}

pub(crate) fn is_attached() -> bool {
    ATTACHED.load(Relaxed)
}

pub(crate) fn start() {
    this_thread().visit_tool(|| {
        let Some(tool) = TOOL.get_or_init(find_c_tool).as_ref().filter(|_| settings::get().tool) else { return };
        if tool.get().initialize(&Inquiry::new(&Engine)) {
            let events = tool.get().events();
            ATTACHED.store(true, Relaxed);
            mode::set(mode::TRACED, true);
            mode::set(mode::RACES_WATCHED, runtime::has_thread_sanitizer());
            WANTED.store(events.bits(), Relaxed);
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
    runtime::discover(search, &Engine).map(Tool::C)
}

/// Sends the closing events that can be sent, and calls the tool's finalizer, once.
pub(crate) extern "C" fn finalize() {
    let Some(Some(tool)) = TOOL.get().filter(|_| ATTACHED.swap(false, Relaxed)) else { return };
    Thread::known().inspect(|thread| thread.step_out_of_tool());
    offload::disconnect();
    let thread = Thread::known();
    let ending = thread.filter(|thread| thread.is_at_top_level() && thread.waiting.state().is_none());
    pool::report_end_of_workers(ending);
    ending.inspect(|thread| lifecycle::report_thread_end(thread));
    WANTED.store(0, Relaxed);
    tool_state::await_callbacks();
    match thread {
        Some(thread) => _ = thread.visit_tool(|| tool.get().finalize()),
        None => tool.get().finalize(),
    }
}

impl Thread {
    /// Passes a command from the program to the tool.
    pub fn control_tool(&self, command: ControlCommand, modifier: u64, arg: usize, site: Site) -> ControlReply {
        let (_entered, reply) = (self.enter(site), Cell::new(ControlReply::NO_CALLBACK));
        if !ATTACHED.load(Relaxed) {
            return ControlReply::NO_TOOL;
        }
        emit!(ControlTool(command, modifier, arg, self.codeptr(site), &reply));
        reply.get()
    }
}
