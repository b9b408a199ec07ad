//! Loops that give a `Vec` or search, and the sources that came with them.

use omp_core::*;

use crate::*;

const LENGTHS: [usize; 6] = [0, 1, 2, 17, 1000, 40_000];

fn all_teams() -> impl Iterator<Item = TeamBuilder> {
    teams().chain(scheduled_teams())
}

#[test]
fn results_come_in_the_order_of_their_items() {
    for (team, len) in all_teams().flat_map(|team| LENGTHS.map(|len| (team, len))) {
        assert!(team.map(0..len, |_, i| 3 * i).into_iter().eq((0..len).map(|i| 3 * i)));
        assert_eq!(team.map(0..len, |_, _| ()).len(), len);
        assert!(team.filter_map(0..len, |_, i| (i % 3 == 0).then_some(i)).into_iter().eq((0..len).step_by(3)));
        assert!(team.flat_map(0..len, |_, i| 0..i % 4).into_iter().eq((0..len).flat_map(|i| 0..i % 4)));
    }
}

#[test]
fn the_earliest_error_is_returned_and_every_value_dropped() {
    for team in all_teams() {
        let values = Count::default();
        let make = |i: usize| if i % 700 == 699 { Err(i) } else { Ok(values.clone()) };
        assert_eq!(team.try_map(0..5000, |_, i| make(i)).err(), Some(699));
        assert_eq!(team.try_filter_map(0..5000, |_, i| make(i).map(Some)).err(), Some(699));
        assert_eq!(values.clones(), 0);
        let all = team.try_map(0..699, |_, i| make(i)).unwrap();
        assert_eq!((all.len(), values.clones()), (699, 699));
    }
}

#[test]
fn a_panic_drops_the_values_made_so_far() {
    for (team, failing) in all_teams().flat_map(|team| [0, 1234, 4999].map(|failing| (team, failing))) {
        let values = Count::default();
        let make = |i| if i == failing { boom() } else { values.clone() };
        assert_panics("boom", || team.map(0..5000, |_, i| make(i)));
        assert_panics("boom", || team.flat_map(0..5000, |_, i| [make(i)]));
        assert_eq!(values.clones(), 0);
    }
}

#[test]
fn a_search_finds_the_first_match_or_some_match() {
    let numbers: Vec<usize> = (0..20_000).collect();
    for team in all_teams() {
        assert_eq!(team.find_first(&numbers, |_, &&n| n % 3001 == 3000), Some(&3000));
        assert_eq!(team.find_any(&numbers, |_, &&n| n % 3001 == 3000).map(|n| n % 3001), Some(3000));
        assert_eq!(team.find_any(0..1000, |_, &n| n > 1000), None);
    }
}

#[test]
fn a_search_of_an_endless_range_ends() {
    for team in crowds() {
        assert_eq!(team.find_first(0..usize::MAX, |_, &n| n == 5000), Some(5000));
        assert_eq!(team.find_any(0..usize::MAX, |_, &n| n == 5000), Some(5000));
    }
}

#[test]
fn lines_are_those_of_the_standard_library() {
    let long = format!("{}\n{}", "é".repeat(3000), "a\r\n\nbc\n".repeat(500));
    for text in ["", "\n", "a", "a\n", "\n\n", "a\r\nb\r", "\r\n\r\nä\nö", &long] {
        for team in all_teams() {
            assert_eq!(team.map(lines(text), |_, line| line), text.lines().collect::<Vec<_>>());
            assert_eq!(team.reduce(lines(text), op::Sum, |_, _| 1), text.lines().count());
        }
    }
}

#[test]
fn windows_and_smart_pointers_are_sources() {
    let (mut boxed, counted): (Box<[i32]>, Arc<[i32]>) = ([0; 4].into(), [1, 4, 9, 16].into());
    team().for_each((&mut boxed, &counted), |_, (to, from)| *to = *from);
    assert_eq!(team().map(windows(&boxed, 2), |_, pair| pair[1] - pair[0]), [3, 5, 7]);
    assert_eq!(team().map(windows(&boxed, 5), |_, all| all[0]), []);
}

#[test]
fn any_ordered_type_has_a_least_and_a_greatest() {
    let words = ["pear", "apple", "quince", "fig"];
    let ends = |words| team().reduce(words, (op::Min, op::Max), |_, &word: &&str| (Some(word), Some(word)));
    assert_eq!(ends(&words[..]), (Some("apple"), Some("quince")));
    assert_eq!(ends(&[]), (None, None));
}

#[test]
fn a_search_ends_within_a_static_block() {
    for team in crowds().map(|team| team.schedule(Schedule::Static)) {
        assert_eq!(team.find_any(0..usize::MAX, |_, &n| n == 5000), Some(5000));
    }
}

#[test]
fn a_large_flat_map_moves_each_value_once() {
    for team in teams() {
        let values = Count::default();
        let all = team.flat_map(0..30_000, |_, i| [2 * i, 2 * i + 1].map(|n| (n, values.clone())));
        assert_eq!(values.clones(), 60_000);
        assert!(all.into_iter().map(|(n, _)| n).eq(0..60_000));
        assert_eq!(values.clones(), 0);
    }
}
