//! The built-in operators, beyond the primitive types.

use std::cmp::Reverse;
use std::num::Saturating;
use std::time::Duration;

use omp_core::op::Reduce;
use omp_core::*;

use crate::*;

/// Its sum does not commute, and it is not `'static`.
struct Words<'a>(Vec<&'a str>);

impl std::iter::Sum for Words<'_> {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        Self(all.flat_map(|words| words.0).collect())
    }
}

#[test]
fn whatever_an_iterator_can_sum_is_summed_in_order() {
    let text = (0..500).map(|i| format!("{i} ")).collect::<String>();
    let words: Vec<_> = text.split(' ').collect();
    for team in teams() {
        assert_eq!(team.reduce(1..=4, op::Sum, |_, i| Duration::from_secs(i)), Duration::from_secs(10));
        assert_eq!(team.reduce(0..100, op::AnySum, |_, i| Saturating::<u8>(i)), Saturating(255));
        assert_eq!(team.reduce(1..5, op::AnyProduct, |_, i| Some(i)), Some(24));
        assert_eq!(team.reduce(&words, op::AnySum, |_, word| Words(vec![word])).0, words);
        assert_eq!(team.reduce(stream(&words), op::AnySum, |_, word| Words(vec![word])).0, words);
    }
}

#[test]
fn an_empty_sum_of_floats_is_positive_zero() {
    assert_eq!(team().reduce(0..0, op::Sum, |_, _| 1.0f64).to_bits(), 0);
    assert_eq!(team().reduce(0..0, op::Sum, |_, _| [[1.0f32]])[0][0].to_bits(), 0);
}

#[test]
fn a_program_can_bound_on_an_operator_and_extend_it() {
    #[derive(Debug, PartialEq)]
    struct Metres(u32);

    impl Reduce<Metres> for op::Sum {
        fn identity(&self) -> Metres {
            Metres(0)
        }

        fn combine(&self, left: Metres, right: Metres) -> Metres {
            Metres(left.0 + right.0)
        }
    }

    fn thrice<T: Send>(value: fn() -> T) -> T
    where
        op::Sum: Reduce<T>,
    {
        team().reduce(0..3, op::Sum, |_, _| value())
    }

    fn pairs(op: impl Reduce<[u32; 2]> + Sync) -> [u32; 2] {
        team().reduce(1..4, op, |_, i| [i, 2])
    }

    assert_eq!((thrice(|| Metres(2)), thrice(|| 2)), (Metres(6), 6));
    assert_eq!((pairs(op::Sum), pairs(op::Product), pairs(op::Max)), ([6, 6], [6, 8], [3, 2]));
}

#[test]
fn ties_go_as_with_an_iterator() {
    let equal = [Reverse(1); 100];
    for team in teams() {
        let (least, greatest) = team.reduce(&equal, (op::Min, op::Max), |_, x| (Some(x), Some(x)));
        assert!(std::ptr::eq(least.unwrap(), &equal[0]) && std::ptr::eq(greatest.unwrap(), &equal[99]));
    }
}
