//! Who has called a construct.
#![forbid(unsafe_code)]

use serde::{Deserialize, Serialize};

use crate::python;

/// A code address takes this many bits of a [`Key`].
const ADDRESS_BITS: u32 = 48;

/// A line of a process's file of callers, counted from one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CallerId(pub u16);

impl CallerId {
    /// There is none, or it was not recorded.
    pub const UNKNOWN: Self = Self(0);
}

/// The calls that led to a region, the innermost first.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Caller {
    /// The caller of the region around it, at which a worker's own stack ends.
    pub enclosing: CallerId,
    /// Return addresses.
    pub native: Vec<u64>,
    /// Empty if the thread runs no Python.
    pub python: Vec<python::Frame>,
}

/// A construct's address and its caller, in the one word that a region has for a tool.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Key(pub u64);

impl Key {
    /// A construct within a region has the caller of that region.
    #[inline]
    pub fn new(address: u64, caller: CallerId) -> Self {
        Self(Self(address).address() | u64::from(caller.0) << ADDRESS_BITS)
    }

    /// Where the construct's call to the runtime returns to.
    #[inline]
    pub fn address(self) -> u64 {
        self.0 & ((1 << ADDRESS_BITS) - 1)
    }

    /// Who has called it.
    #[inline]
    pub fn caller(self) -> CallerId {
        CallerId((self.0 >> ADDRESS_BITS) as u16)
    }
}
