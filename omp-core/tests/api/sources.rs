//! Sources that own their items or hold a slice indirectly, streams, and rayon's iterators.

use std::borrow::Cow;
use std::sync::{Mutex, mpsc};

use omp_core::*;
use rayon::prelude::*;

use crate::*;

/// Teams of many sizes, with each schedule and with none.
fn all_teams() -> impl Iterator<Item = TeamBuilder> {
    let sizes = (1..=9).chain([33]).map(|size| team().num_threads(size));
    sizes.flat_map(|team| SCHEDULES.map(|schedule| team.schedule(schedule)).into_iter().chain([team]))
}

fn counted(len: usize, values: &Count) -> std::vec::IntoIter<(usize, Count)> {
    (0..len).map(|i| (i, values.clone())).collect::<Vec<_>>().into_iter()
}

#[test]
fn owned_elements_are_moved_out_once() {
    let values = Count::default();
    for (team, len) in all_teams().flat_map(|team| [0, 1, 64, 333].map(|len| (team, len))) {
        let source = indexed((counted(len, &values), vec![(); len].into_boxed_slice()));
        let all = team.map(source, |_, (index, ((i, value), ()))| (index + i, value));
        assert_eq!(values.clones(), len);
        assert!(all.into_iter().map(|(sum, _)| sum).eq((0..len).map(|i| 2 * i)));
        assert_eq!(values.clones(), 0);
    }
}

#[test]
fn owned_elements_that_a_loop_skips_are_dropped_once() {
    let values = Count::default();
    let source = || counted(333, &values);
    for (team, at) in all_teams().flat_map(|team| [0, 130, 332].map(|at| (team, at))) {
        assert_eq!(team.try_for_each(source(), |_, (i, _)| if i >= at { Err(i) } else { Ok(()) }), Err(at));
        assert_eq!(team.find_first(source(), |_, (i, _)| *i >= at).map(|(i, _)| i), Some(at));
        assert_panics("boom", || team.map(source(), |_, (i, value)| if i == at { boom() } else { value }));
        assert_eq!(values.clones(), 0);
    }
    assert_panics("one length", || team().for_each((source(), 0..1), |_, _| ()));
    team().num_threads(3).parallel(|cx| assert_eq!(cx.reduce(source(), op::Sum, |_, _| 1), 333));
    parallel_masked(|cx| cx.taskloop(source(), 7, |_, (_, value)| _ = value.add()));
    assert_eq!((values.get(), values.clones()), (333, 0));
}

#[test]
fn skipped_elements_without_size_are_dropped_even_if_a_drop_panics() {
    static DROPS: AtomicUsize = AtomicUsize::new(0);
    struct Bomb;
    impl Drop for Bomb {
        fn drop(&mut self) {
            if DROPS.fetch_add(1, SeqCst) == 5 {
                boom()
            }
        }
    }
    assert_panics("boom", || team().num_threads(1).try_for_each([const { Bomb }; 70], |_, _| Err(())));
    assert_eq!(DROPS.load(SeqCst), 70);
}

#[test]
fn a_slice_may_lie_behind_pointers_and_guards() {
    let (cow, counted, locked) = (Cow::from(&[1, 2][..]), Arc::new(vec![10, 20]), Mutex::new(vec![100, 200]));
    let (mut sums, nested) = (Box::new(smallvec::SmallVec::from([0; 2])), &&vec![1000, 2000]);
    let guard = locked.lock().unwrap();
    team().for_each((&mut sums, &cow, &counted, &guard, nested), |_, (sum, a, b, c, d)| *sum = a + b + c + d);
    assert_eq!(sums[..], [1111, 2222]);
}

#[test]
fn a_stream_keeps_its_order() {
    let append = op::custom(Vec::new, |mut left: Vec<usize>, right| {
        left.extend(right);
        left
    });
    for (team, len) in all_teams().flat_map(|team| [0, 1, 3000].map(|len| (team, len))) {
        let all: Vec<_> = (0..len).collect();
        assert!(team.map(indexed(stream(0..len)), |_, pair| pair).into_iter().eq((0..len).enumerate()));
        assert_eq!(team.fold(stream(0..len), append, |_, so_far, i| so_far.push(i)), all);
        assert_eq!(team.reduce(stream(0..len), op::Sum, |_, i| i), all.iter().sum());
    }
    let total = Reducer::new(op::Sum);
    parallel_masked(|cx| cx.taskloop(stream(1..=100), 0, |cx, i| total.add(cx, i)));
    assert_eq!(total.finish(), 5050);
}

#[test]
fn a_reproducible_sum_of_a_stream_is_that_of_a_range() {
    let expected = team().reproducible(16).reduce(0..3000, op::Sum, |_, i| f64::from(i).sqrt());
    for team in all_teams() {
        assert_eq!(team.reproducible(16).reduce(stream(0..3000), op::Sum, |_, i| f64::from(i).sqrt()), expected);
    }
}

#[test]
fn an_endless_stream_ends_at_a_match_an_error_or_a_panic() {
    let values = Count::default();
    let endless = || (0usize..).map(|i| (i, values.clone()));
    for team in all_teams() {
        assert_eq!(team.find_first(stream(endless()), |_, (i, _)| *i >= 900).map(|(i, _)| i), Some(900));
        assert_eq!(team.try_for_each(stream(endless()), |_, (i, _)| if i >= 900 { Err(i) } else { Ok(()) }), Err(900));
        let fail = |i| _ = (i == 900).then(boom);
        assert_panics("boom", || team.for_each(stream(endless()), |_, (i, _)| fail(i)));
        assert_panics("boom", || team.for_each(stream(endless().inspect(|(i, _)| fail(*i))), |_, _| ()));
        assert_eq!(values.clones(), 0);
    }
}

#[test]
fn a_sender_may_wait_for_the_results_of_a_burst() {
    for team in all_teams() {
        let ((sender, receiver), done) = (mpsc::channel(), &Count::default());
        std::thread::scope(|scope| {
            scope.spawn(move || {
                for burst in 1..=4 {
                    (0..501).for_each(|i| sender.send(i).unwrap());
                    done.wait_for(501 * burst);
                }
            });
            team.for_each(stream(receiver), |_, _| _ = done.add());
        });
        assert_eq!(done.get(), 2004);
    }
}

#[test]
fn long_items_after_quick_ones_are_shared() {
    // The first of the two waits for the second, which is further on than any batch reaches.
    let met = Count::default();
    team().num_threads(2).for_each(stream(0..20_000), |_, i| {
        if i == 19_000 || i == 19_032 {
            met.add();
            met.wait_for(2);
        }
    });
    assert_eq!(met.get(), 2);
}

#[test]
fn an_iterator_of_rayon_runs_in_order_on_our_threads() {
    for (team, len) in all_teams().flat_map(|team| [0, 1, 1500].map(|len| (team, len))) {
        let mut cells = vec![0; len];
        let pairs = cells.par_iter_mut().zip((0..len).into_par_iter().rev());
        let source = indexed(from_rayon(pairs.inspect(|_| assert_eq!(rayon::current_thread_index(), None))));
        let sums = team.map(source, |_, (index, (cell, i))| {
            *cell = i;
            index + i + 1
        });
        assert!(sums == vec![len; len] && cells.into_iter().eq((0..len).rev()));
    }
}

#[test]
fn what_a_loop_leaves_of_an_iterator_of_rayon_is_dropped() {
    let values = Count::default();
    let source = || from_rayon(counted(700, &values).collect::<Vec<_>>());
    for team in all_teams() {
        assert_eq!(team.find_first(source(), |_, (i, _)| *i >= 300).map(|(i, _)| i), Some(300));
        assert_panics("boom", || team.for_each(source(), |_, (i, _)| _ = (i == 300).then(boom)));
        assert_eq!(values.clones(), 0);
    }
}

#[test]
fn a_vec_gives_its_elements_away() {
    let words = || vec![String::from("a"), String::from("bc")];
    assert_eq!(team().map(words(), |_, word| word + "!"), ["a!", "bc!"]);
    assert_eq!(team().find_first(indexed(words()), |_, (_, word)| word.len() == 2), Some((1, "bc".into())));
}

#[test]
fn an_ordered_reduction_of_a_stream_keeps_few_parts() {
    for team in teams().chain([team()]) {
        let (alive, most) = (&Count::default(), &AtomicUsize::new(0));
        let part = |items| {
            most.fetch_max(alive.clones(), SeqCst);
            (alive.clone(), items)
        };
        let chain = op::custom(
            || part(None),
            |(_, left): (Count, Option<(u32, u32)>), (_, right)| {
                assert!(left.zip(right).is_none_or(|(left, right)| left.1 == right.0));
                part(left.zip(right).map(|(left, right)| (left.0, right.1)).or(left).or(right))
            },
        );
        assert_eq!(team.reduce(stream(0..100_000), chain, |_, i| part(Some((i, i + 1)))).1, Some((0, 100_000)));
        assert!(most.load(SeqCst) < 500);
    }
}
