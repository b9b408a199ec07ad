//! Where the program called the runtime.

#![forbid(unsafe_code)]

use std::panic::Location;

/// Captured once, at the outermost entry point, and passed down as an argument.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Site {
    /// The address in the program that the entry point returns to, or zero.
    pub return_address: usize,
    /// The entry point's canonical frame address, or zero.
    pub cfa: usize,
    /// The source position of a Rust construct.
    pub location: Option<&'static Location<'static>>,
}
