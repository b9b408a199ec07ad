//! Stands in for the loader on systems where C tools cannot be found.

use crate::abi::StartTool;

pub fn first_definition() -> Option<StartTool> {
    None
}

pub fn loaded_definitions(_first: StartTool) -> Vec<StartTool> {
    Vec::new()
}

pub fn load(_library: &str) -> Result<StartTool, String> {
    Err("tool libraries are supported on Linux only".into())
}

/// Whether the program was built with ThreadSanitizer.
pub fn has_thread_sanitizer() -> bool {
    false
}
