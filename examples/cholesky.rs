//! A tiled Cholesky factorisation. Each step on a tile is a task, and dependences let steps of several columns overlap.
//!
//! `cargo run --release --example cholesky [TILES]`
#![forbid(unsafe_code)]

use omp_core::*;

const SIDE: usize = 48;

type Tile = [[f64; SIDE]; SIDE];

/// The tiles on and below the diagonal, row by row.
type Triangle<T> = Vec<Vec<T>>;

/// An entry of a symmetric matrix of `size` rows, whose heavy diagonal makes it positive definite.
fn entry(size: usize, i: usize, j: usize) -> f64 {
    if i == j { size as f64 } else { 1.0 / (1 + i.abs_diff(j)) as f64 }
}

fn matrix(tiles: usize) -> Triangle<Tile> {
    let tile = |top, left| std::array::from_fn(|i| std::array::from_fn(|j| entry(tiles * SIDE, top + i, left + j)));
    (0..tiles).map(|i| (0..=i).map(|j| tile(i * SIDE, j * SIDE)).collect()).collect()
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Replaces the lower half of a tile on the diagonal by its own factor.
fn factor(tile: &mut Tile) {
    for i in 0..SIDE {
        for j in 0..=i {
            let rest = tile[i][j] - dot(&tile[i][..j], &tile[j][..j]);
            tile[i][j] = if i == j { rest.sqrt() } else { rest / tile[j][j] };
        }
    }
}

/// Divides a tile by the transpose of the factor on its column's diagonal.
fn solve(diagonal: &Tile, tile: &mut Tile) {
    for row in tile {
        for j in 0..SIDE {
            row[j] = (row[j] - dot(&row[..j], &diagonal[j][..j])) / diagonal[j][j];
        }
    }
}

/// Subtracts `a` times the transpose of `b`.
fn update(a: &Tile, b: &Tile, tile: &mut Tile) {
    for (row, a) in tile.iter_mut().zip(a) {
        row.iter_mut().zip(b).for_each(|(cell, b)| *cell -= dot(a, b));
    }
}

fn serial(mut tiles: Triangle<Tile>) -> Triangle<Tile> {
    for k in 0..tiles.len() {
        factor(&mut tiles[k][k]);
        for i in k + 1..tiles.len() {
            let (above, [row, ..]) = tiles.split_at_mut(i) else { break };
            let (own, rest) = row[k..].split_first_mut().expect("the row reaches the diagonal");
            solve(&above[k][k], own);
            for (j, tile) in (k + 1..).zip(rest) {
                update(own, above.get(j).map_or(own, |row| &row[k]), tile);
            }
        }
    }
    tiles
}

fn parallel(mut tiles: Triangle<Tile>) -> Triangle<Tile> {
    let t: Triangle<_> = tiles.iter_mut().map(|row| row.iter_mut().map(Dep::new).collect()).collect();
    parallel_masked(|cx| {
        cx.taskgroup(|cx| {
            for k in 0..t.len() {
                task!(cx, depend(inout: tile = t[k][k]) priority(1) { factor(tile) });
                for i in k + 1..t.len() {
                    task!(cx, depend(in: diagonal = t[k][k]) depend(inout: tile = t[i][k]) { solve(diagonal, tile) });
                    for j in k + 1..=i {
                        task!(cx, depend(in: a = t[i][k], b = t[j][k]) depend(inout: tile = t[i][j]) { update(a, b, tile) });
                    }
                }
            }
        });
    });
    tiles
}

/// The largest difference between the matrix and the product of `factor` with its transpose.
fn error(factor: &Triangle<Tile>) -> f64 {
    let size = factor.len() * SIDE;
    let row = |i: usize| factor[i / SIDE].iter().flat_map(|tile| tile[i % SIDE]).take(i + 1).collect();
    let rows: Vec<Vec<f64>> = (0..size).map(row).collect();
    team().schedule(Schedule::Dynamic(1)).reduce(0..size, op::Max, |_, i| {
        (0..=i).map(|j| (dot(&rows[i], &rows[j]) - entry(size, i, j)).abs()).fold(0.0, f64::max)
    })
}

fn main() {
    let tiles = omp_examples::size_argument("number of tiles", 24, 1..=400);
    let (expected, factor) = omp_examples::compare(|| serial(matrix(tiles)), || parallel(matrix(tiles)));
    assert!(factor == expected, "the two forms must agree bit for bit");
    println!("largest error in the factor of a matrix of {} rows: {:.1e}", tiles * SIDE, error(&factor));
}

#[test]
fn the_factor_times_its_transpose_is_the_matrix() {
    let factor = parallel(matrix(4));
    assert!(factor == serial(matrix(4)));
    assert!(error(&factor) < 1e-11 && error(&matrix(4)) > 1.0);
}
