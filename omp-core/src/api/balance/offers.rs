//! The start of a loop in an open team: handing equal shares to the guests that wait at their seats.

use std::ops::Range;

use smallvec::SmallVec;

use super::Grid;
use crate::raw::{Job, LocalMember, Thread, open};

/// Runs a share, given the words of its offer.
type RunShare = unsafe fn(&'static Thread, &[usize]);

/// Each seat that has been offered a share, with its units.
pub type Offers = SmallVec<[(u32, Range<usize>); 4]>;

/// Offers the back of `units` along a binomial tree, as far as guests are waiting, and leaves the rest.
///
/// # Safety
/// `run` can be called on another thread with the two words, a range of the units and a number of seats.
#[inline(never)]
pub unsafe fn offer_shares(
    member: &'static LocalMember,
    grid: &Grid,
    units: &mut Range<usize>,
    mut seats: u32,
    (run, [work, share]): (RunShare, [usize; 2]),
    offers: &mut Offers,
) {
    while seats > 1 {
        let kept = seats.next_power_of_two() / 2;
        let (seat, middle) = (member.num + kept, grid.divide(units, kept as usize, seats as usize));
        let words = [work, share, middle, units.end, (seats - kept) as usize];
        // SAFETY: the caller's promise.
        if !unsafe { open::offer(member, seat, Job { run, words: &words }) } {
            return;
        }
        offers.push((seat, middle..units.end));
        (units.end, seats) = (middle, kept);
    }
}
