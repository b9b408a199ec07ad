//! `std` has no fence for a whole process, so all work stays shared.

pub fn register() -> bool {
    false
}

pub fn issue() -> bool {
    false
}

pub fn in_background(work: fn()) {
    work();
}
