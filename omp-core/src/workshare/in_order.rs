//! Loops whose chunks go out in ascending order, from the team's cursor: guided, and monotonic dynamic.

use std::ops::Range;

use crate::sys::clock;
use crate::thread::Thread;

/// A batch cannot be taken back, so it stays small.
const LARGEST_BATCH: u64 = 32;

impl Thread {
    /// Claims up to `want` chunks, and returns their iterations as one range.
    #[inline]
    fn claim_chunks(&self, want: impl Fn(u64) -> u64) -> Option<Range<u64>> {
        let dispatch = &self.member().workshare.dispatch;
        let ((base, total), size) = (dispatch.claims.get(), dispatch.chunk.get());
        let Range { start, end } = self.team().hub.cursor.claim(base, total, want)?;
        dispatch.taken.update(|(time, _)| (time, end - start));
        Some(start * size..if end == total { dispatch.end_with_last() } else { end * size })
    }

    pub(super) fn claim_one_chunk(&self) -> Option<Range<u64>> {
        self.claim_chunks(|_| 1)
    }

    /// Claims several chunks at a time while they are quick, and ever fewer towards the end.
    pub(super) fn claim_batch(&self) -> Option<Range<u64>> {
        let (dispatch, threads) = (&self.member().workshare.dispatch, u64::from(self.team().size()));
        if dispatch.is_brief.get() {
            return self.claim_chunks(|_| dispatch.chunks.get().div_ceil(threads));
        }
        let now = clock::now();
        let want = dispatch.next_batch_size(now).min(LARGEST_BATCH);
        dispatch.taken.set((now, 0));
        self.claim_chunks(|remaining| want.min(remaining / (4 * threads)).max(1))
    }

    pub(super) fn claim_guided(&self) -> Option<Range<u64>> {
        let (dispatch, threads) = (&self.member().workshare.dispatch, u64::from(self.team().size()));
        let ((base, total), least) = (dispatch.claims.get(), dispatch.chunk.get());
        let share = if dispatch.is_brief.get() { total / threads } else { 0 };
        let claimed = self.team().hub.cursor.claim(base, total, |left| guided_run(left, threads, least, share))?;
        if claimed.end == total {
            dispatch.end_with_last();
        }
        Some(claimed)
    }
}

/// The iterations in the next guided chunk, and in as many after it as come nearest to `share` in all.
#[inline]
fn guided_run(remaining: u64, threads: u64, least: u64, share: u64) -> u64 {
    if remaining <= share + share / 2 {
        return remaining;
    }
    // Whole multiples of the chunk size keep a `simd` loop's vectors full.
    let rounded = |size: u64| super::partition::chunk_count(size, least) * least;
    let chunk = |taken: u64| rounded((remaining - taken).div_ceil(2 * threads)).min(remaining - taken);
    let mut taken = chunk(0);
    while taken < share && taken + chunk(taken) / 2 < share {
        taken += chunk(taken);
    }
    taken
}

#[cfg(test)]
mod tests {
    use super::*;

    fn boundaries(trips: u64, threads: u64, least: u64, share: u64) -> Vec<u64> {
        let next = |&done: &u64| (done < trips).then(|| done + guided_run(trips - done, threads, least, share));
        std::iter::successors(Some(0), next).collect()
    }

    #[test]
    fn a_run_of_guided_chunks_ends_where_a_chunk_does() {
        for (trips, threads, least) in [(256, 2, 1), (1000, 7, 3), (5, 8, 1), (100, 3, 60), (u64::MAX, 2, 1)] {
            let chunks = boundaries(trips, threads, least, 0);
            let runs = boundaries(trips, threads, least, trips / threads);
            assert!(runs.iter().all(|end| chunks.contains(end)), "{runs:?} against {chunks:?}");
            assert_eq!(runs.last(), Some(&trips));
        }
    }
}
