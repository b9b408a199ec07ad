//! Where the calling thread is in Python. It needs no interpreter lock, since only a thread changes its own frames.
//!
//! py-spy names the frames, which takes some hundred microseconds. Telling whether they are new takes a few loads.

use std::cell::RefCell;
use std::ffi::{CStr, c_int};
use std::hash::Hasher;
use std::mem::{ManuallyDrop, transmute};
use std::sync::OnceLock;

use rustc_hash::FxHasher;

use crate::python::{Frame, Interpreter};
use crate::sys;

/// Frames further out than this do not tell calls apart.
const MOST_FRAMES: usize = 256;
/// Another thread can change its stack while all are read.
const ATTEMPTS: usize = 5;

/// Offsets in CPython's records.
struct Layout {
    /// The pointers to follow from a thread's state to its innermost frame.
    to_frame: &'static [usize],
    previous: usize,
    code: usize,
    instruction: usize,
}

impl Layout {
    fn of(version: (u64, u64)) -> Option<Self> {
        let (to_frame, previous, code, instruction): (&[usize], _, _, _) = match version {
            (3, 8 | 9) => (&[24], 24, 32, 104),
            (3, 10) => (&[24], 24, 32, 96),
            (3, 11) => (&[56, 8], 48, 32, 56),
            (3, 12) => (&[56, 0], 8, 0, 56),
            (3, 13 | 14) => (&[72], 8, 0, 56),
            _ => return None,
        };
        Some(Self { to_frame, previous, code, instruction })
    }
}

struct Functions {
    is_initialized: unsafe extern "C" fn() -> c_int,
    thread_state: unsafe extern "C" fn() -> *const u8,
}

impl Functions {
    fn find() -> Option<Self> {
        // SAFETY: the name is a C string.
        let find =
            |name: &CStr| Some(unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) }).filter(|it| !it.is_null());
        let (is_initialized, thread_state) = (find(c"Py_IsInitialized")?, find(c"PyGILState_GetThisThreadState")?);
        // SAFETY: these are the functions' types in every version of Python.
        unsafe {
            Some(Self {
                is_initialized: transmute::<*mut libc::c_void, unsafe extern "C" fn() -> c_int>(is_initialized),
                thread_state: transmute::<*mut libc::c_void, unsafe extern "C" fn() -> *const u8>(thread_state),
            })
        }
    }
}

/// With the process that it reads, which is another after a `fork`.
type Reader = (u32, Option<Interpreter>);

thread_local! {
    static READER: ManuallyDrop<RefCell<Option<Reader>>> = const { ManuallyDrop::new(RefCell::new(None)) };
}

fn with_reader<T>(action: impl FnOnce(&mut Interpreter) -> Option<T>) -> Option<T> {
    READER.with(|reader| {
        let (mut reader, pid) = (reader.borrow_mut(), std::process::id());
        reader.take_if(|(owner, _)| *owner != pid);
        action(reader.get_or_insert_with(|| (pid, Interpreter::of(pid as i32))).1.as_mut()?)
    })
}

/// A hash of the instructions that the thread's frames are at, if it runs Python.
#[inline]
pub fn position() -> Option<u64> {
    static FUNCTIONS: OnceLock<Option<Functions>> = OnceLock::new();
    static LAYOUT: OnceLock<Option<Layout>> = OnceLock::new();
    let python = FUNCTIONS.get_or_init(Functions::find).as_ref()?;
    // SAFETY: both may be called at any time, without the interpreter's lock.
    let state =
        unsafe { ((python.is_initialized)() != 0).then(|| (python.thread_state)()) }.filter(|it| !it.is_null())?;
    // That py-spy can read the interpreter shows that it is an ordinary build of its version.
    let layout = LAYOUT.get_or_init(|| with_reader(|reader| Layout::of(reader.version()))).as_ref()?;
    // SAFETY: each record is this thread's state or one of its live frames, and the offset is that of a field.
    let field = |record: *const u8, offset: usize| unsafe { record.add(offset).cast::<*const u8>().read_volatile() };
    let follow = |record: *const u8, offset: usize| Some(field(record, offset)).filter(|next| !next.is_null());
    let innermost = layout.to_frame.iter().try_fold(state, |record, &offset| follow(record, offset));
    let mut hasher = FxHasher::default();
    for frame in std::iter::successors(innermost, |&frame| follow(frame, layout.previous)).take(MOST_FRAMES) {
        hasher.write_usize(field(frame, layout.code).addr());
        hasher.write_usize(field(frame, layout.instruction).addr());
    }
    Some(hasher.finish())
}

/// The thread's frames, the innermost first.
pub fn frames() -> Option<Vec<Frame>> {
    let stacks = with_reader(|reader| (0..ATTEMPTS).find_map(|_| reader.stacks()))?;
    Some(stacks.into_iter().find(|stack| stack.pthread == sys::pthread())?.frames)
}

/// Frees what the thread has kept for reading.
pub fn forget() {
    READER.with(|reader| drop(reader.take()));
}
