#![allow(clippy::undocumented_unsafe_blocks, reason = "each test uses only its own live allocators and blocks")]

use std::slice;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::traits::{key, value};
use super::*;

fn allocator(traits: &[(u32, usize)]) -> Option<Allocator> {
    unsafe { Allocator::new(traits.iter().copied()) }
}

fn pool(size: usize, access: usize) -> Allocator {
    allocator(&[(key::POOL_SIZE, size), (key::ACCESS, access), (key::FALLBACK, value::NULL_FB)]).unwrap()
}

fn allocate(allocator: Allocator, size: usize) -> Option<NonNull<u8>> {
    unsafe { allocator.allocate(Request::bytes(size)) }
}

fn fits(allocator: Allocator, size: usize) -> bool {
    allocate(allocator, size).map(|data| unsafe { free(data) }).is_some()
}

#[test]
fn invalid_traits_make_no_allocator() {
    let fallback_without_data = (key::FALLBACK, value::ALLOCATOR_FB);
    for pair in [(key::ALIGNMENT, 24), (key::ALIGNMENT, 0), (key::PINNED, 2), (99, 1), fallback_without_data] {
        assert_eq!(allocator(&[pair]), None, "{pair:?}");
    }
}

#[test]
fn impossible_requests_fail() {
    for allocator in [Allocator::DEFAULT, Allocator::PINNED, pool(usize::MAX - 1, value::ALL)] {
        assert!([0, usize::MAX, usize::MAX / 2, 1 << 60].iter().all(|&size| !fits(allocator, size)));
        assert_eq!(unsafe { allocator.allocate(Request { size: 8, alignment: 48, zeroed: false }) }, None);
        assert!(fits(allocator, 8));
        unsafe { allocator.destroy() };
    }
}

#[test]
fn a_pool_is_shared_unless_access_is_by_thread() {
    for access in [value::ALL, value::THREAD] {
        let pool = pool(4096, access);
        let data = allocate(pool, 3000).unwrap();
        assert_eq!(std::thread::spawn(move || fits(pool, 3000)).join().unwrap(), access == value::THREAD);
        assert!(!fits(pool, 3000));
        unsafe { free(data) };
        assert!(fits(pool, 3000));
        unsafe { pool.destroy() };
    }
}

#[test]
fn a_block_can_grow_into_its_own_share_of_the_pool() {
    let pool = pool(4096, value::ALL);
    let data = unsafe { Allocator::NULL.reallocate(allocate(pool, 3000).unwrap(), 4000) }.unwrap();
    assert_eq!(unsafe { pool.reallocate(data, 5000) }, None);
    assert!(!fits(pool, 100));
    let data = unsafe { Allocator::DEFAULT.reallocate(data, 5000) }.unwrap();
    assert!(fits(pool, 4000));
    unsafe { free(data) };
    unsafe { pool.destroy() };
}

#[test]
fn a_fallback_outlives_its_handle() {
    let second = pool(4096, value::ALL);
    let first = allocator(&[(key::POOL_SIZE, 1), (key::FALLBACK, value::ALLOCATOR_FB), (key::FALLBACK_DATA, second.0)]);
    unsafe { second.destroy() };
    assert!(fits(first.unwrap(), 3000) && !fits(first.unwrap(), 5000));
    unsafe { first.unwrap().destroy() };
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn blocks_are_aligned_and_zeroed_and_keep_their_contents(
        (size, new_size) in (1..20_000usize, 1..20_000usize),
        (asked, promised) in (0..16u32, 0..16u32),
        (pinned, partition) in (0..2usize, value::ENVIRONMENT..=value::INTERLEAVED),
        pool_size in 1..40_000usize,
        moves_to_default: bool,
    ) {
        let traits =
            [(key::ALIGNMENT, 1 << promised), (key::PINNED, pinned), (key::PARTITION, partition), (key::POOL_SIZE, pool_size)];
        let allocator = allocator(&traits).unwrap();
        let data = unsafe { allocator.allocate(Request { size, alignment: 1 << asked, zeroed: true }) }.unwrap();
        prop_assert!(data.addr().trailing_zeros() >= asked.max(promised).max(4));
        let bytes = unsafe { slice::from_raw_parts_mut(data.as_ptr(), size) };
        prop_assert!(bytes.iter().all(|&byte| byte == 0));
        bytes.fill(7);

        let target = if moves_to_default { Allocator::DEFAULT } else { Allocator::NULL };
        let data = unsafe { target.reallocate(data, new_size) }.unwrap();
        prop_assert!(moves_to_default || data.addr().trailing_zeros() >= promised);
        let kept = unsafe { slice::from_raw_parts(data.as_ptr(), size.min(new_size)) };
        prop_assert!(kept.iter().all(|&byte| byte == 7));
        unsafe { allocator.destroy() };
        unsafe { free(data) };
    }
}
