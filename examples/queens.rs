//! Searches the tree of ways to place n queens: once to count them all, with `join` at every branch and no cut-off, and
//! once to find any, with tasks that cancel the rest.
//!
//! `cargo run --release --example queens [N]`
#![forbid(unsafe_code)]

use std::sync::OnceLock;

use omp_core::*;

/// The squares of the next row that the queens so far attack, as bits.
#[derive(Clone, Copy)]
struct Board {
    open_columns: u32,
    rising: u32,
    falling: u32,
}

impl Board {
    fn new(size: usize) -> Self {
        Self { open_columns: (1 << size) - 1, rising: 0, falling: 0 }
    }

    fn safe_squares(self) -> u32 {
        self.open_columns & !(self.rising | self.falling)
    }

    fn with_queen(self, square: u32) -> Self {
        let Self { open_columns, rising, falling } = self;
        Self { open_columns: open_columns ^ square, rising: (rising | square) << 1, falling: (falling | square) >> 1 }
    }
}

/// The solutions that have the next queen on one of `squares`.
fn count_serially(board: Board, squares: u32) -> u64 {
    if squares == 0 {
        return u64::from(board.open_columns == 0);
    }
    let square = 1 << squares.trailing_zeros();
    let next = board.with_queen(square);
    count_serially(next, next.safe_squares()) + count_serially(board, squares ^ square)
}

fn count(cx: &Task, board: Board, squares: u32) -> u64 {
    if squares == 0 {
        return u64::from(board.open_columns == 0);
    }
    let square = 1 << squares.trailing_zeros();
    let next = board.with_queen(square);
    let (with, without) =
        cx.join(move |cx| count(cx, next, next.safe_squares()), move |cx| count(cx, board, squares ^ square));
    with + without
}

/// Looks for a solution that starts with the queens in `columns`.
fn search<'s>(cx: &Scope<'s>, board: Board, columns: Vec<u32>, found: &'s OnceLock<Vec<u32>>) {
    if board.open_columns == 0 {
        found.get_or_init(|| columns);
        return cx.cancel();
    }
    for column in (0..u32::BITS).filter(|column| board.safe_squares() >> column & 1 == 1) {
        let columns = [&columns[..], &[column]].concat();
        cx.task(move |cx| search(cx, board.with_queen(1 << column), columns, found));
    }
}

/// Each row's column, if there is a solution.
fn find(size: usize) -> Option<Vec<u32>> {
    let found = OnceLock::new();
    parallel_masked(|cx| cx.taskgroup(|cx| search(cx, Board::new(size), Vec::new(), &found)));
    found.into_inner()
}

fn main() {
    let size = omp_examples::size_argument("number of queens", 13, 1..=20);
    let (board, squares) = (Board::new(size), Board::new(size).safe_squares());
    let (expected, ways) =
        omp_examples::compare(|| count_serially(board, squares), || parallel_masked(|cx| count(cx, board, squares)));
    assert_eq!(ways, expected);
    println!("{size} queens can stand in {ways} ways");
    if let Some(columns) = find(size) {
        println!("one has the columns {columns:?}");
    }
}

#[test]
fn eight_queens_stand_in_92_ways_and_three_in_none() {
    let board = Board::new(8);
    assert_eq!((parallel_masked(|cx| count(cx, board, 0xff)), count_serially(board, 0xff)), (92, 92));
    let columns = find(8).unwrap();
    let attack = |i: usize, j: usize| [0, j - i].contains(&(columns[i].abs_diff(columns[j]) as usize));
    assert!(!(0..8).any(|j| (0..j).any(|i| attack(i, j))));
    assert_eq!(find(3), None);
}
