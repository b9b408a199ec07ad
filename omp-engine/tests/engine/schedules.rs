//! Every schedule gives out every iteration once.

use std::ops::Range;
use std::sync::Mutex;

use omp_engine::icv::ScheduleKind::{self, *};
use omp_engine::raw::{Dispatch, Loop, LoopSchedule};
use omp_engine::site::Site;
use proptest::prelude::*;

use crate::{parallel, seeded};

/// Loops of up to `most` iterations, whose number of chunks is small enough to list.
fn any_loop(most: u64) -> impl Strategy<Value = Loop> {
    let short = (prop_oneof![0..20u64, 0..3000u64], prop_oneof![0..3u64, 0..50u64, any::<u64>()]);
    let long = (prop_oneof![Just(most), 0..most], 1..300u64).prop_map(|(trips, n)| (trips, trips / n));
    let kinds = prop::sample::select::<ScheduleKind>(&[Static, Dynamic, Guided, Auto]);
    (prop_oneof![3 => short, 1 => long], kinds, any::<bool>(), prop::bool::weighted(0.1)).prop_map(
        |((trips, chunk), kind, monotonic, ordered)| Loop {
            start: 0,
            step: 1,
            trips,
            schedule: LoopSchedule { kind, chunk, monotonic },
            ordered,
        },
    )
}

fn check(spec: Loop, by_member: &[Vec<Range<u64>>]) -> Result<(), TestCaseError> {
    for chunks in by_member {
        prop_assert!(!spec.schedule.monotonic || chunks.is_sorted_by_key(|chunk| chunk.start));
        prop_assert!(chunks.iter().rev().skip(1).all(|chunk| chunk.end < spec.trips), "a chunk follows the last one");
    }
    let mut chunks = by_member.concat();
    chunks.sort_by_key(|chunk| chunk.start);
    let mut end = 0;
    for chunk in chunks {
        prop_assert!(chunk.start == end && !chunk.is_empty(), "{chunk:?} follows iteration {end}");
        end = chunk.end;
    }
    prop_assert_eq!(end, spec.trips);
    Ok(())
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn the_chunks_of_consecutive_nowait_loops_tile_each_loop(
        threads in 1..12u32,
        mut loops in prop::collection::vec(any_loop(1 << 60), 0..5),
        last in any_loop(u64::MAX),
    ) {
        loops.push(last);
        let taken = Mutex::new(vec![Vec::new(); loops.len()]);
        parallel(threads, |thread| {
            for (nth, &spec) in loops.iter().enumerate() {
                Dispatch::begin(thread, spec, Site::default());
                let chunks: Vec<_> = std::iter::from_fn(|| Dispatch::next_chunk(thread, Site::default())).collect();
                taken.lock().unwrap()[nth].push(chunks);
            }
        });
        for (spec, by_member) in loops.into_iter().zip(taken.into_inner().unwrap()) {
            prop_assert_eq!(by_member.len(), threads as usize);
            check(spec, &by_member)?;
        }
    }
}
