//! The `error` directive.

#![forbid(unsafe_code)]

use omp_ompt::Severity;

use crate::message;
use crate::site::Site;
use crate::thread::Thread;

/// Prints the directive's message, and ends the program if it is fatal.
pub fn directive(thread: &Thread, severity: Severity, message: &str, position: Option<&str>, site: Site) {
    let position = position.map_or(String::new(), |position| format!(" at {position}"));
    let separator = if message.is_empty() { "" } else { ": " };
    raise(thread, severity, message, &format!("error directive encountered{position}{separator}{message}"), site);
}

/// Tells a tool the program's own `message`, and the user the whole `text`.
pub(super) fn raise(thread: &Thread, severity: Severity, message: &str, text: &str, site: Site) {
    emit_at!(thread, site, Error(severity, message));
    if severity == Severity::Fatal { message::fatal(text) } else { message::warn(text) }
}
