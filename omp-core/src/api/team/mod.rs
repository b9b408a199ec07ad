//! Regions, and the constructs that a whole team takes part in.

mod builder;
mod collect;
mod combined;
mod concatenate;
mod doacross;
mod exchange;
mod helpers;
mod member;
mod one_loop;
mod partials;
mod region;
mod scan;
mod spare;
mod stop;
mod tree;
mod worksharing;

pub use builder::{TeamBuilder, Unshared, num_places, parallel, parallel_masked, team};
pub(super) use helpers::{default_size, has_all_helpers};
pub use member::Member;
pub(super) use region::Region;
pub use worksharing::{NoWait, Wait, Worksharing};
