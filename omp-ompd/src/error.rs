//! Why a question has no answer.
#![forbid(unsafe_code)]

use std::fmt;

/// The failures among `ompd_rc_t`, with its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum Error {
    /// There is no such thing just now.
    Unavailable = 1,
    /// The handle is null or released, or what it stood for has ended.
    StaleHandle = 2,
    /// Another argument is wrong.
    BadInput = 3,
    /// The runtime's records make no sense.
    Damaged = 4,
    /// The library cannot do that.
    Unsupported = 5,
    /// The runtime keeps that only under `OMP_DEBUG`.
    NeedsStateTracking = 6,
    /// The runtime is another one or another version, or the value is not an integer.
    Incompatible = 7,
    /// The target's memory cannot be read.
    Unreadable = 8,
    /// The debugger has no memory to give.
    NoMemory = 10,
    /// The value is the first of a list.
    Incomplete = 11,
    /// The debugger has given no callbacks.
    NoCallbacks = 12,
}

/// An answer, or why there is none.
pub type Result<T> = std::result::Result<T, Error>;

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Damaged => f.write_str("the runtime's records are damaged"),
            Self::Incompatible => f.write_str("the runtime is of another version"),
            Self::Unreadable => f.write_str("the runtime's records point to memory that cannot be read"),
            other => write!(f, "OMPD error {} ({other:?})", *other as i32),
        }
    }
}

impl std::error::Error for Error {}
