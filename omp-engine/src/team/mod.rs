//! Teams, and the constructs that concern a whole team.
//!
//! A team belongs to the member that starts it, and is used again for that member's next region. Teams and members are
//! never freed, so a worker that is late to notice the end of a region reads nothing but valid memory.

pub(crate) mod after_fork;
pub(crate) mod agree;
pub(crate) mod barrier;
pub(crate) mod cancel;
mod closure;
mod counters;
#[cfg(feature = "c-abi")]
pub(crate) mod error;
pub(crate) mod fork;
pub(crate) mod guests;
#[cfg(feature = "c-abi")]
pub(crate) mod initial;
mod job;
pub(crate) mod join;
mod league;
mod member;
pub(crate) mod open;
mod own_queues;
pub(crate) mod placement;
mod record;
pub(crate) mod reduction;
mod result_slot;
mod setup;
#[cfg(feature = "arena")]
pub(crate) mod shown;
#[cfg(feature = "c-abi")]
mod thread_counts;
mod workers;

pub use cancel::Cancellable;
pub use closure::WorkerClosure;
use counters::Counters;
pub use fork::ParallelClauses;
pub use job::Job;
#[cfg(feature = "c-abi")]
pub use league::run::TeamsClauses;
pub use league::{League, NUM_TEAMS, Rank, TEAMS_THREAD_LIMIT};
pub use member::{LocalMember, SharedMember, UNASSIGNED_THREAD};
pub use record::Team;
pub(crate) use record::{MemberList, PrimaryOnly, TeamKind};
pub use result_slot::ResultSlot;
use setup::Setup;
#[cfg(feature = "c-abi")]
pub use thread_counts::ThreadCounts;
