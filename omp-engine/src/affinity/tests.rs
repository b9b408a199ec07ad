use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::{Placement, ThreadFacts, assign, format};
use crate::icv::ProcBind::{self, Close, False, Primary, Spread, True};

/// Each thread's place, and its partition's first place and length.
fn team(place: u32, first: u32, count: u32, bind: ProcBind, size: u32) -> Vec<(u32, u32, u32)> {
    let placed = (0..size).map(|thread| assign(Placement { place: Some(place), first, count }, bind, size, thread));
    placed.map(|placed| (placed.place.unwrap(), placed.first, placed.count)).collect()
}

#[test]
fn primary_puts_every_thread_on_the_parents_place() {
    assert_eq!(team(5, 4, 4, Primary, 3), [(5, 4, 4); 3]);
}

#[test]
fn close_takes_the_next_places_and_wraps_within_the_partition() {
    assert_eq!(team(6, 4, 4, Close, 3), [(6, 4, 4), (7, 4, 4), (4, 4, 4)]);
    assert_eq!(team(1, 0, 2, Close, 5), [(1, 0, 2), (1, 0, 2), (1, 0, 2), (0, 0, 2), (0, 0, 2)]);
}

#[test]
fn spread_splits_the_partition_and_keeps_the_primary_threads_place() {
    assert_eq!(team(4, 0, 8, Spread, 3), [(4, 3, 3), (6, 6, 2), (0, 0, 3)]);
    assert_eq!(team(3, 2, 2, Spread, 3), [(3, 3, 1), (3, 3, 1), (2, 2, 1)]);
    assert_eq!(team(4, 0, 8, True, 3), team(4, 0, 8, Spread, 3));
}

#[test]
fn an_unbound_parent_stays_unbound_without_a_policy_and_takes_the_first_place_with_one() {
    assert_eq!(assign(Placement::default(), False, 4, 3), Placement::default());
    assert_eq!(assign(Placement { place: None, first: 2, count: 3 }, Close, 2, 0).place, Some(2));
}

#[test]
fn every_team_is_balanced_and_spread_partitions_tile_the_parents() {
    for (count, size) in (1..=12).flat_map(|count| (1..=30).map(move |size| (count, size))) {
        for (parent, bind) in (7..7 + count).flat_map(|parent| [(parent, Close), (parent, Spread)]) {
            let team = team(parent, 7, count, bind, size);
            assert_eq!(team[0].0, parent);
            assert!(team.iter().all(|&(place, first, count)| (first..first + count).contains(&place)));
            for place in 7..7 + count {
                let load = team.iter().filter(|placed| placed.0 == place).count() as u32;
                assert!((size / count..=size.div_ceil(count)).contains(&load), "{team:?}");
                let owners = team.iter().filter(|&&(_, first, count)| (first..first + count).contains(&place));
                assert!(bind == Close || size > count || owners.count() == 1, "{team:?}");
            }
        }
    }
}

const FACTS: ThreadFacts =
    ThreadFacts { team_num: 1, num_teams: 2, level: 3, thread_num: 4, num_threads: 15, ancestor_thread_num: -1 };

#[test]
fn a_format_has_short_and_long_field_names() {
    assert_eq!(format("%t %T %L %n %N %a 100%%", &FACTS), "1 2 3 4 15 -1 100%");
    let long = "%{team_num} %{num_teams} %{nesting_level} %{thread_num} %{num_threads} %{ancestor_tnum}";
    assert_eq!(format(long, &FACTS), "1 2 3 4 15 -1");
    assert_eq!(format("%P", &FACTS), std::process::id().to_string());
}

#[test]
fn fields_are_padded_on_either_side_and_never_cut() {
    assert_eq!(format("%4n|%.4n|%0.4n|%04n|%0.4a|%1N|%0.10X", &FACTS), "4   |   4|0004|4   |-001|15| undefined");
    assert_eq!(format("%99999999999999999999999n", &FACTS).len(), 65_535);
}

#[test]
fn unknown_and_unfinished_fields_are_undefined() {
    for field in ["%X", "%é", "%{nope}", "%{thread_num", "%", "%0."] {
        assert_eq!(format(field, &FACTS), "undefined");
    }
}

#[test]
fn an_empty_format_stands_for_the_one_that_was_set() {
    super::set_format("n=%n");
    assert_eq!((super::current_format(), format("", &FACTS)), ("n=%n".into(), "n=4".into()));
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_field_expands_to_something(field in prop::collection::vec(prop::sample::select(PIECES), 0..12)) {
        let described = format(&format!("[%{}", field.concat()), &FACTS);
        prop_assert!(described.starts_with('[') && described.len() > 1);
    }
}

const PIECES: &[&str] = &["%", "{", "}", "0", ".", "7", "99999999999", "n", "A", "thread_num", "é", " ", "\0", "-"];
