//! `distribute` combined with a loop in one call, as flang and Intel's compilers have it.

use omp_engine::site::Site;

use super::Loc;
use super::loops::{DISTRIBUTE, DISTRIBUTE_CHUNKED, dispatch_init};
use super::static_loops::{StaticBounds, static_init};
use crate::abi::Index;

/// Narrows the bounds to this team's block. Returns whether that has the last iteration.
fn take_block<T: Index>(loc: Loc, lower: &mut T, upper: &mut T, step: i64, site: Site) -> i32 {
    let (mut is_last, mut stride) = (0, *lower);
    let bounds = StaticBounds { is_last: Some(&mut is_last), lower, upper, stride: &mut stride };
    static_init(loc, DISTRIBUTE, bounds, step, 0, site);
    is_last
}

macro_rules! distribute_entries {
    ($($suffix:tt $index:ty, $signed:ty;)+) => {$(entry! {
        fn [__kmpc_dist_for_static_init_ $suffix](site; loc: Loc, _id: i32, schedule: u32, mut is_last: Option<&mut i32>,
                lower: &mut $index, upper: &mut $index, block_upper: &mut $index, stride: &mut $index, step: $signed,
                chunk: $signed) {
            let is_last_block = take_block(loc, lower, upper, step.into(), site);
            *block_upper = *upper;
            let bounds = StaticBounds { is_last: is_last.as_deref_mut(), lower, upper, stride };
            static_init(loc, schedule, bounds, step.into(), chunk.into(), site);
            is_last.into_iter().for_each(|flag| *flag &= is_last_block);
        }

        fn [__kmpc_dist_dispatch_init_ $suffix](site; loc: Loc, _id: i32, schedule: u32, is_last: Option<&mut i32>,
                mut lower: $index, mut upper: $index, step: $signed, chunk: $signed) {
            let is_last_block = take_block(loc, &mut lower, &mut upper, step.into(), site);
            is_last.into_iter().for_each(|flag| *flag = is_last_block);
            dispatch_init(schedule, lower, upper, step.into(), chunk.into(), site);
        }

        fn [__kmpc_team_static_init_ $suffix](site; loc: Loc, _id: i32, is_last: Option<&mut i32>, lower: &mut $index,
                upper: &mut $index, stride: &mut $index, step: $signed, chunk: $signed) {
            let bounds = StaticBounds { is_last, lower, upper, stride };
            static_init(loc, DISTRIBUTE_CHUNKED, bounds, step.into(), chunk.into(), site);
        }
    })+};
}

distribute_entries! {
    4 i32, i32;
    4u u32, i32;
    8 i64, i64;
    8u u64, i64;
}
