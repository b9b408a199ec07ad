//! What a new mapping costs the process.

/// `std` knows of no limit.
pub fn room() -> Option<usize> {
    None
}

/// `std` cannot lock memory.
pub fn is_locked() -> bool {
    false
}
