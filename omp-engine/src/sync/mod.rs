//! The atomic protocols of the scheduler and of a team's synchronization, each stated at the top of its file.
//!
//! These files know nothing of the engine's records, and take their atomics from `crate::shim`. So `tests/loom` compiles
//! them unchanged against loom's.

pub mod arrivals;
pub mod batch;
pub mod children;
pub mod chunk_range;
pub mod claim;
pub mod counter;
pub mod cursor;
pub mod deque;
pub mod door;
pub mod idle;
pub mod lane_queue;
pub mod loop_ranges;
pub mod mailbox;
pub mod member_set;
pub mod node;
pub mod parker;
pub mod queues;
pub mod seat;
pub mod shape;
pub mod shared_parker;
pub mod spin_lock;
pub mod steal;
pub mod tree;
#[cfg(feature = "arena")]
pub mod vacancy;
pub mod wait;
pub mod wait_table;
pub mod word_lock;

/// Where a counter starts that wraps, or is cut short, at `2^bits`. Debug builds start just below that, so that every
/// test crosses it. The result is a multiple of 16.
pub const fn first_count(bits: u32) -> u64 {
    if cfg!(debug_assertions) { (u64::MAX >> (64 - bits)) - 31 } else { 0 }
}
