//! Real C tools, built with gcc, are found and hosted.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::{Cell, RefCell};
use std::ffi::{CStr, CString, c_int, c_void};
use std::process::Command;
use std::sync::atomic::Ordering::Relaxed;

use tempfile::TempDir;

use super::in_own_process;
use super::mock::Mock;
use crate::runtime::{CTool, Search, discover};
use crate::*;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: the system allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the same contract.
        unsafe { System.dealloc(block, layout) }
    }
}

const WILLING: &str = "-DSTARTS=1 -DINITIALIZES=1";
const DECLINES: &str = "-DSTARTS=0 -DINITIALIZES=1";
const BACKS_OUT: &str = "-DSTARTS=1 -DINITIALIZES=0";
const NO_TOOL: &str = "-DSTARTS=1 -DINITIALIZES=1 -Dompt_start_tool=other";

struct Library {
    path: String,
    _folder: TempDir,
}

impl Library {
    fn build(defines: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let path = format!("{}/tool.so", folder.path().display());
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/src/tests/tool.c");
        let mut gcc = Command::new("gcc");
        gcc.args(["-shared", "-fPIC", "-Wl,-Bsymbolic", source, "-o", &path]).args(defines.split(' '));
        assert!(gcc.status().unwrap().success());
        Self { path, _folder: folder }
    }

    fn open(&self, scope: c_int) -> *mut c_void {
        let path = CString::new(&*self.path).unwrap();
        // SAFETY: the library has no constructors.
        unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW | scope) }
    }

    fn symbol(&self, name: &CStr) -> *mut c_void {
        // SAFETY: the handle is never closed.
        unsafe { libc::dlsym(self.open(libc::RTLD_LOCAL), name.as_ptr()) }
    }

    fn variable(&self, name: &CStr) -> c_int {
        // SAFETY: the tool's exported variables are all `int`.
        unsafe { *self.symbol(name).cast() }
    }

    fn is_detached(&self) -> bool {
        // SAFETY: this is the function's type.
        unsafe { std::mem::transmute::<*mut c_void, extern "C" fn() -> c_int>(self.symbol(c"is_detached"))() != 0 }
    }
}

struct Outcome {
    mock: &'static Mock,
    tool: Option<CTool>,
    warnings: Vec<String>,
    log: String,
}

fn search(enabled: bool, libraries: &[&str]) -> Outcome {
    let (mock, warnings, mut log) = (Mock::leak(), RefCell::new(Vec::new()), Vec::new());
    let libraries = &libraries.iter().map(ToString::to_string).collect::<Vec<_>>();
    let warn = &|text: &str| warnings.borrow_mut().push(text.to_owned());
    let tool = discover(Search { enabled, libraries, log: Some(&mut log), warn }, mock);
    Outcome { mock, tool, warnings: warnings.take(), log: String::from_utf8(log).unwrap() }
}

#[test]
fn a_c_tool_gets_its_events_and_answers_with_no_allocation() {
    in_own_process(|| {
        let library = Library::build(WILLING);
        let Outcome { mock, tool, .. } = search(true, &[&library.path]);
        let (tool, task) = (tool.unwrap(), Data::new());
        assert!(mock.attach(&tool));
        assert_eq!(mock.wanted(), Events::TASK_CREATE | Events::ERROR | Events::TARGET | Events::WORK);

        let at = CodePtr::new(0x42, None);
        let create = TaskCreate::new(&mock.tasks[1], &mock.frames[0], &task, TaskFlags::EXPLICIT, false, at);
        let before = ALLOCATIONS.get();
        mock.emit(&tool, &create);
        assert_eq!((ALLOCATIONS.get(), task.get()), (before, 77));

        // The tool has unset the callback, but another thread may already have tested the event's bit.
        assert_eq!(mock.wanted(), Events::ERROR | Events::TARGET | Events::WORK);
        tool.task_create(&Inquiry::new(mock), &create);

        mock.emit(&tool, &Error::new(Severity::Warning, &"low memory"[..3], CodePtr::NONE));
        assert_eq!(mock.finalize_requests.load(Relaxed), 1);
        tool.finalize();
        assert!(library.is_detached());
        assert_eq!([c"failed_line", c"events", c"finalized"].map(|name| library.variable(name)), [0, 2, 1]);
    });
}

#[test]
fn an_initializer_that_returns_zero_turns_the_tool_off() {
    in_own_process(|| {
        let library = Library::build(BACKS_OUT);
        let Outcome { mock, tool, .. } = search(true, &[&library.path]);
        assert!(!mock.attach(&tool.unwrap()));
        assert!(library.is_detached() && mock.wanted().is_empty());
    });
}

#[test]
fn listed_libraries_are_tried_in_turn_and_unusable_ones_are_named() {
    in_own_process(|| {
        let [no_tool, declines, willing, spare] = [NO_TOOL, DECLINES, WILLING, WILLING].map(Library::build);
        let missing = format!("{}.missing", spare.path);
        let found =
            search(true, &[&missing, &no_tool.path, &declines.path, &declines.path, &willing.path, &spare.path]);
        assert!(found.tool.is_some());
        assert_eq!([&declines, &willing, &spare].map(|library| library.variable(c"asked")), [1, 1, 0]);
        let [first, second] = &found.warnings[..] else { panic!("{:?}", found.warnings) };
        assert!(first.contains(&missing) && first.contains("No such file"), "{first}");
        assert!(second.contains(&no_tool.path) && second.contains("ompt_start_tool"), "{second}");
        assert!(found.log.ends_with(&format!("{:?}: a tool accepted.\n", willing.path)), "{}", found.log);
    });
}

#[test]
fn loaded_libraries_come_before_listed_ones_even_behind_two_that_decline() {
    in_own_process(|| {
        let libraries = [DECLINES, DECLINES, WILLING, WILLING].map(Library::build);
        assert!(libraries[..3].iter().all(|library| !library.open(libc::RTLD_GLOBAL).is_null()));
        assert!(search(true, &[&libraries[3].path]).tool.is_some());
        assert_eq!(libraries.map(|library| library.variable(c"asked")), [1, 1, 1, 0]);
    });
}

#[test]
fn no_tool_is_asked_when_tools_are_disabled() {
    in_own_process(|| {
        let library = Library::build(WILLING);
        library.open(libc::RTLD_GLOBAL);
        assert!(search(false, &[&library.path]).tool.is_none());
        assert_eq!(library.variable(c"asked"), 0);
    });
}

#[test]
fn a_search_that_finds_nothing_leaves_no_warning_or_loader_error() {
    in_own_process(|| {
        let found = search(true, &[]);
        assert!(found.tool.is_none() && found.warnings.is_empty());
        // SAFETY: takes no arguments.
        assert!(unsafe { libc::dlerror() }.is_null());
    });
}
