//! The arithmetic of records, on a clock that the tests set.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;

use super::mapped::Plain;
use super::timeline::MOST_SPANS;
use super::*;

fn new<T: Plain>() -> (Mapped<T>, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    (Mapped::create(&folder.path().join("record")).unwrap(), folder)
}

#[test]
fn tasks_run_in_a_barrier_are_work_and_a_task_leaves_out_those_within_it() {
    let (mut thread, _folder) = new::<ThreadRecord>();
    let [region, task, taskwait] =
        [Kind::Parallel, Kind::Task, Kind::Taskwait].map(|kind| thread.add_row(Key(1), kind));
    thread.open(Role::Primary, region, 100);
    thread.open(Role::Wait, region, 110);
    thread.open(Role::Task, task, 115);
    thread.open(Role::Wait, taskwait, 135);
    thread.open(Role::Task, task, 136);
    thread.close(Role::Task, 176);
    thread.close(Role::Wait, 178);
    thread.close(Role::Task, 188);
    thread.close(Role::Primary, 200);
    let [region, task, taskwait] = thread.rows() else { panic!() };
    assert_eq!((region.primary_time, region.work, region.wait, region.own_wait, region.tasks), (100, 80, 20, 17, 2));
    assert_eq!((task.work, task.longest, taskwait.own_wait), (70, 40, 3));
}

#[test]
fn a_recursive_region_counts_its_time_once() {
    let (mut thread, _folder) = new::<ThreadRecord>();
    let region = thread.add_row(Key(1), Kind::Parallel);
    (0..5).for_each(|time| thread.open(Role::Primary, region, 10 + time));
    (0..5).for_each(|time| assert_eq!(thread.close(Role::Primary, 26 + time), Some(region)));
    assert_eq!(thread.rows()[0].time(), 20);
}

#[test]
fn the_reader_closes_what_a_killed_thread_left_open() {
    let (mut thread, folder) = new::<ThreadRecord>();
    let [region, lock] = [Kind::Parallel, Kind::Lock].map(|kind| thread.add_row(Key(1), kind));
    thread.open(Role::Worker, region, 10);
    thread.open(Role::LockWait, lock, 30);
    let mut snapshot = Snapshot::<ThreadRecord>::open(&folder.path().join("record")).unwrap();
    snapshot.close_all(Key(0), 100);
    assert_eq!((snapshot.rows()[0].work, snapshot.rows()[0].lock_wait, snapshot.timeline.spans().len()), (20, 70, 2));
}

#[test]
fn a_worker_killed_before_it_named_its_region_is_given_the_last_one() {
    let (mut thread, _folder) = new::<ThreadRecord>();
    thread.open_unnamed_region(10);
    thread.close_all(Key(0x40), 30);
    assert_eq!((thread.rows()[0].key.address(), thread.rows()[0].work, thread.lost), (0x40, 20, 0));
}

#[test]
fn nesting_beyond_the_limit_is_counted_as_lost_and_unwinds_in_step() {
    let (mut thread, _folder) = new::<ThreadRecord>();
    let [region, task] = [Kind::Parallel, Kind::Task].map(|kind| thread.add_row(Key(1), kind));
    thread.open(Role::Primary, region, 1);
    (0..70_000).for_each(|_| thread.open(Role::Task, task, 2));
    let closed = (0..70_000).filter(|_| thread.close(Role::Task, 3).is_some()).count();
    assert_eq!((closed as u64 + thread.lost, thread.close(Role::Primary, 4)), (70_000, Some(region)));
}

#[test]
fn thinning_keeps_long_spans_whole_windows_and_samples_from_the_whole_run() {
    let (mut thread, _folder) = new::<ThreadRecord>();
    let region = thread.add_row(Key(1), Kind::Parallel);
    let (mut time, mut all) = (1 << 40, Vec::new());
    for count in 0..1_000_000 {
        let length = if count % 100_000 == 7 { 1_000_000_000 } else { 9_000 };
        thread.open(Role::Primary, region, time);
        thread.close(Role::Primary, time + length);
        all.push(Span::new(time..time + length, region, Role::Primary as u8, 0));
        time += length + 1_000;
    }
    let timeline = &thread.timeline;
    all.retain(|span| span.survives(timeline.thinnings()));
    assert!(timeline.spans() == all && all.len() > MOST_SPANS / 4);
    assert_eq!(all.iter().filter(|span| span.length == 1_000_000_000).count(), 10);
    let samples = timeline.samples();
    assert!(samples.len() > 100 && samples[0].time == 1 << 40 && time - samples[samples.len() - 1].time < 100_000_000);
}

#[test]
fn overlapping_regions_count_once_towards_the_parallel_time() {
    let (mut process, _folder) = new::<ProcessRecord>();
    assert_eq!([process.begin_region(Key(1), 2, 10), process.begin_region(Key(1), 2, 15)], [10, 0]);
    process.end_region(20);
    process.end_region(30);
    assert_eq!((process.begin_region(Key(1), 2, 70), process.parallel_time(100)), (40, 50));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_order_of_events_counts_each_moment_once(steps in prop::collection::vec((any::<bool>(), 2..7u8), 0..200)) {
        let (mut thread, _folder) = new::<ThreadRecord>();
        let [region, inner] = [Kind::Parallel, Kind::Loop].map(|kind| thread.add_row(Key(1), kind));
        thread.open(Role::Primary, region, 0);
        for (time, (opens, role)) in (1..).zip(steps) {
            if opens {
                thread.open(Role::from_raw(role), inner, time);
            } else {
                thread.close(Role::from_raw(role), time);
            }
        }
        thread.close_all(Key(0), 1000);
        prop_assert_eq!(thread.rows()[0].time(), 1000);
        prop_assert!(thread.rows().iter().all(|row| row.open == 0));
    }
}
