//! The ids by which locks know their holders. A freed record's id is used again, so no two live ones share one.

#![forbid(unsafe_code)]

use crate::fork_safe::ForkSafe;
use crate::message;

/// A lock has room for 31 bits.
const LIMIT: u32 = 1 << 31;

struct Ids {
    next: u32,
    free: Vec<u32>,
}

static IDS: ForkSafe<Ids> = ForkSafe::new(Ids { next: 1, free: Vec::new() });

pub(super) fn take() -> u32 {
    let mut id = [0];
    take_many(&mut id);
    id[0]
}

pub(super) fn take_many(ids: &mut [u32]) {
    IDS.with(|Ids { next, free }| {
        ids.fill_with(|| free.pop().unwrap_or_else(|| std::mem::replace(next, LIMIT.min(*next + 1))));
    });
    if ids.last() == Some(&LIMIT) {
        message::fatal(format_args!("{LIMIT} tasks exist at one time, which is the limit."));
    }
}

pub(super) fn give_back(freed: impl IntoIterator<Item = u32>) {
    IDS.with(|ids| ids.free.extend(freed));
}

/// For the child of a `fork`: returns an id that is above all earlier ones, and no higher than any later one.
pub(super) fn start_afresh() -> u32 {
    IDS.with(|ids| {
        ids.free.clear();
        ids.next
    })
}
