//! Commands from the program to its tool.

#![forbid(unsafe_code)]

use omp_ompt::{ControlCommand, ControlReply};

use super::body::{current_thread, here};

/// Passes a command to the attached tool and returns its reply, as `omp_control_tool` does. What `modifier` and `arg`
/// mean is up to the tool.
///
/// ```
/// use omp_core::ompt::{ControlCommand, ControlReply};
///
/// assert_eq!(omp_core::control_tool(ControlCommand::PAUSE, 0, 0), ControlReply::NO_TOOL);
/// ```
#[inline(always)]
#[track_caller]
pub fn control_tool(command: ControlCommand, modifier: u64, arg: usize) -> ControlReply {
    crate::raw::tool::control(current_thread(), command, modifier, arg, here())
}
