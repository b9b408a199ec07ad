//! Joining the vectors that a loop's threads have filled.

use std::mem::{self, MaybeUninit};
use std::slice;

use super::TeamBuilder;

/// From this many bytes on, a second loop costs less than one thread's copying and page faults. A guess.
const PARALLEL_BYTES: usize = 256 << 10;
const CHUNK_BYTES: usize = 32 << 10;

type RawBytes = [MaybeUninit<u8>];

/// Moves the elements of all runs into the first, which can often grow in place.
#[track_caller]
pub fn concatenate<T>(team: TeamBuilder, runs: &mut [Vec<T>]) -> Vec<T> {
    let Some((first, later)) = runs.split_first_mut() else { return Vec::new() };
    let (mut all, added) = (mem::take(first), later.iter().map(Vec::len).sum());
    all.reserve_exact(added);
    if added * size_of::<T>() < PARALLEL_BYTES {
        later.iter_mut().for_each(|run| all.append(run));
        return all;
    }
    // SAFETY: any memory is valid as `MaybeUninit` bytes, and each slice has the place and borrow of what it views.
    let (to, from) = unsafe {
        (
            slice::from_raw_parts_mut(all.spare_capacity_mut().as_mut_ptr().cast(), added * size_of::<T>()),
            later.iter().map(|run| slice::from_raw_parts(run.as_ptr().cast(), size_of_val(&run[..]))).collect(),
        )
    };
    copy_bytes(team, to, from);
    // SAFETY: the elements have been copied behind those of `all`, and the runs give them up.
    unsafe {
        later.iter_mut().for_each(|run| run.set_len(0));
        all.set_len(all.len() + added);
    }
    all
}

/// It is not generic, so that a program has one copy of this loop; and inline, so that it has none unless it collects.
#[inline]
#[track_caller]
fn copy_bytes(team: TeamBuilder, mut to: &mut RawBytes, from: Vec<&RawBytes>) {
    let mut copies: Vec<_> = (from.iter().flat_map(|run| run.chunks(CHUNK_BYTES)))
        .map(|from| (to.split_off_mut(..from.len()).expect("there is room for all runs"), from))
        .collect();
    team.for_each(&mut copies, |_, (to, from)| to.copy_from_slice(from));
}
