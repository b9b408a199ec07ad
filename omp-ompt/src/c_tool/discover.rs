//! The order in which C tools are offered the runtime.

use std::fmt::Arguments;
use std::io::Write;
use std::ptr::NonNull;

use super::{CTool, loader};
use crate::Runtime;
use crate::abi::{StartResult, StartTool};

/// OpenMP 5.2, in the form of `_OPENMP`.
const OPENMP_VERSION: u32 = 202111;
const RUNTIME_VERSION: &str = concat!("omp ", env!("CARGO_PKG_VERSION"), "\0");
/// LLVM's tool that explains OpenMP's synchronization to ThreadSanitizer. libomp loads it unasked, so users rely on it.
const ARCHER: &str = "libarcher.so";

/// The settings that steer [`discover`], and where it reports.
pub struct Search<'a> {
    /// `OMP_TOOL`.
    pub enabled: bool,
    /// The entries of `OMP_TOOL_LIBRARIES`.
    pub libraries: &'a [String],
    /// Where `OMP_TOOL_VERBOSE_INIT` sends an account of the search.
    pub log: Option<&'a mut dyn Write>,
    /// Is given a sentence about each listed library that cannot be used.
    pub warn: &'a dyn Fn(&str),
}

/// Offers the runtime to the program, then to each loaded library, then to each listed one, until a tool accepts.
///
/// Call it once, at first use. It runs the tools' own code, which may call OpenMP routines. The tool that it returns
/// has yet to be initialized.
pub fn discover(search: Search, runtime: &'static dyn Runtime) -> Option<CTool> {
    let mut finder = Finder { search, asked: Vec::new() };
    if !finder.search.enabled {
        finder.log(format_args!("OMP_TOOL is disabled, so no tool is looked for."));
        return None;
    }
    let start = finder.in_process().or_else(|| finder.in_listed_libraries()).or_else(|| finder.archer());
    if start.is_none() {
        finder.log(format_args!("The program runs without a tool."));
    }
    // SAFETY: the result is an `ompt_start_tool`'s, and the loader unloads nothing.
    start.map(|start| unsafe { CTool::new(start, runtime) })
}

struct Finder<'a> {
    search: Search<'a>,
    /// A function can be reached in several ways, but is asked once.
    asked: Vec<usize>,
}

impl Finder<'_> {
    fn in_process(&mut self) -> Option<NonNull<StartResult>> {
        let start = loader::first_definition().and_then(|first| {
            self.ask(first).or_else(|| loader::loaded_definitions(first).into_iter().find_map(|next| self.ask(next)))
        });
        self.log_answer(format_args!("The program and its libraries"), start)
    }

    fn in_listed_libraries(&mut self) -> Option<NonNull<StartResult>> {
        self.search.libraries.iter().find_map(|library| {
            self.in_library(library).unwrap_or_else(|cause| {
                (self.search.warn)(&format!("Skipping {library:?} in OMP_TOOL_LIBRARIES: {cause}."));
                None
            })
        })
    }

    fn archer(&mut self) -> Option<NonNull<StartResult>> {
        loader::has_thread_sanitizer().then(|| self.in_library(ARCHER).ok()?)?
    }

    fn in_library(&mut self, library: &str) -> Result<Option<NonNull<StartResult>>, String> {
        let start_tool = loader::load(library).inspect_err(|cause| self.log(format_args!("{library:?}: {cause}.")))?;
        let start = self.ask(start_tool);
        Ok(self.log_answer(format_args!("{library:?}"), start))
    }

    fn ask(&mut self, start_tool: StartTool) -> Option<NonNull<StartResult>> {
        if self.asked.contains(&(start_tool as usize)) {
            return None;
        }
        self.asked.push(start_tool as usize);
        // SAFETY: the arguments are those that the specification gives `ompt_start_tool`.
        NonNull::new(unsafe { start_tool(OPENMP_VERSION, RUNTIME_VERSION.as_ptr().cast()) }.cast_mut())
    }

    fn log_answer(&mut self, place: Arguments, start: Option<NonNull<StartResult>>) -> Option<NonNull<StartResult>> {
        let answer = if start.is_some() { "a tool accepted" } else { "no tool accepted" };
        self.log(format_args!("{place}: {answer}."));
        start
    }

    fn log(&mut self, line: Arguments) {
        if let Some(log) = &mut self.search.log {
            // A log that cannot be written is no reason to stop the program.
            let _ = log.write_all(format!("OMP: Tool search: {line}\n").as_bytes()).and_then(|()| log.flush());
        }
    }
}
