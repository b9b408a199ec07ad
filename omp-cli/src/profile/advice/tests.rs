//! The advice that no program gets on every machine, on made-up runs where it is true and where it is not.

use omp_profile::record::{Kind, Row, Spent};

use crate::profile::naming::{IMPORT, Name};
use crate::profile::regions::Causes;
use crate::profile::samples::{Serial, outside_python};
use crate::profile::{Process, Profile, Site};

const MS: u64 = 1_000_000;
const TEAM: u32 = 4;

/// A second in regions, with a CPU for each thread.
fn process() -> Process {
    let (life, parallel) = (0..1000 * MS, 1000 * MS);
    Process { life, parallel, threads: TEAM, busiest: TEAM, processors: 64, ..Process::default() }
}

fn run(sites: impl IntoIterator<Item = Site>) -> Profile {
    Profile { processes: vec![process()], sites: sites.into_iter().collect(), ..Profile::default() }
}

/// A construct that fills the run, at whose end each thread waits for `wait` in all.
fn site(kind: Kind, calls: u64, wait: u64, causes: Causes) -> Site {
    let (mut totals, team) = (Row::default(), u64::from(TEAM));
    (totals.calls, totals.work) = (calls, team * (1000 * MS - wait));
    (totals.wait, totals.own_wait) = (team * wait, team * wait);
    let (name, time) = (Name::default(), 1000 * MS);
    Site { name, has_source: true, kind, totals, time, most_work: 0, mean_work: 0, team, causes, doacross_work: 0 }
}

fn uneven() -> Causes {
    Causes { uneven: 2000 * MS, ..Causes::default() }
}

#[track_caller]
fn assert_tells_apart(advice: &str, true_of: Profile, untrue_of: Profile) {
    let said = [true_of, untrue_of].map(|run| super::advice(&run).into_iter().map(|it| it.text).collect::<String>());
    assert_eq!(said.each_ref().map(|said| said.contains(advice)), [true, false], "{advice:?} in {said:#?}");
}

#[test]
fn late_workers_are_kept_awake_only_if_they_had_a_cpu() {
    let late = |delay| {
        let mut run = run([site(Kind::Parallel, 10_000, 300 * MS, Causes { late: 1200 * MS, ..Causes::default() })]);
        run.processes[0].delay = delay;
        run
    };
    assert_tells_apart("OMP_WAIT_POLICY=active", late(0), late(1500 * MS));
}

#[test]
fn other_programs_are_blamed_only_if_the_team_fits_the_machine() {
    let with =
        |processors| Profile { processes: vec![Process { no_cpu: 2000 * MS, processors, ..process() }], ..run([]) };
    assert_tells_apart("look for other programs", with(4), with(2));
    assert_tells_apart("set `OMP_NUM_THREADS=2`", with(2), with(4));
}

#[test]
fn mpi_is_blamed_unless_ranks_only_wait_for_a_slower_one() {
    let ranks = |in_mpi: [u64; 2]| {
        let rank = |(mpi, rank)| Process { rank: Some(rank), mpi, parallel: 1000 * MS - mpi, ..process() };
        let mut run = Profile { processes: in_mpi.into_iter().zip(0..).map(rank).collect(), ..run([]) };
        run.samples.serial.push(Serial { name: Name::default(), is_mpi: true, time: in_mpi.iter().sum() });
        run
    };
    assert_tells_apart("is in MPI calls", ranks([300 * MS; 2]), ranks([600 * MS, 0]));
    assert_tells_apart("Rank 1 spends", ranks([600 * MS, 0]), ranks([300 * MS; 2]));
}

#[test]
fn a_delay_is_suggested_only_for_imports() {
    let serial = |through: &str| {
        let mut run = Profile { processes: vec![Process { parallel: 500 * MS, ..process() }], ..run([]) };
        let name = Name { through: Some(through.into()), ..Name::default() };
        run.samples.serial.push(Serial { name, is_mpi: false, time: 400 * MS });
        run
    };
    assert_tells_apart("`--delay 0.4`", serial(IMPORT), serial("load"));
}

#[test]
fn only_repeated_copies_are_told_to_stay_on_the_device() {
    let copies = |calls| run([site(Kind::ToDevice, calls, 0, Causes::default())]);
    assert_tells_apart("`target data`", copies(100), copies(1));
}

#[test]
fn only_a_contended_atomic_is_told_to_become_a_reduction() {
    let atomic = |lock_wait| {
        let mut atomic = site(Kind::Atomic, 1000, 0, Causes::default());
        atomic.totals.lock_wait = lock_wait;
        run([atomic])
    };
    assert_tells_apart("use a `reduction`", atomic(2000 * MS), atomic(MS));
}

#[test]
fn short_constructs_are_told_from_uneven_ones() {
    for (kind, advice) in [
        (Kind::StaticLoop, "do more work between one wait and the next"),
        (Kind::BalancedLoop, "make an outer loop the parallel one"),
    ] {
        assert_tells_apart(
            advice,
            run([site(kind, 500_000, 500 * MS, uneven())]),
            run([site(kind, 9, 500 * MS, uneven())]),
        );
    }
}

#[test]
fn brief_waits_between_even_shares_are_given_no_remedy() {
    let with = |causes| run([site(Kind::StaticLoop, 10_000, 500 * MS, causes)]);
    assert_tells_apart("each wait is brief", with(Causes::default()), with(uneven()));
    assert_tells_apart("schedule(dynamic)", with(uneven()), with(Causes::default()));
}

#[test]
fn a_loop_with_hardly_more_iterations_than_threads_is_given_no_schedule() {
    let with = |kind, iterations| {
        let mut site = site(kind, 1, 500 * MS, uneven());
        site.totals.amount = iterations;
        run([site])
    };
    assert_tells_apart("a few long iterations", with(Kind::StaticLoop, 4), with(Kind::StaticLoop, 400));
    assert_tells_apart("`collapse`", with(Kind::BalancedLoop, 5), with(Kind::BalancedLoop, 400));
    assert_tells_apart("it balances itself", with(Kind::BalancedLoop, 400), with(Kind::BalancedLoop, 5));
}

#[test]
fn without_source_a_smaller_team_is_suggested_only_if_much_of_it_idles() {
    let with = |wait| run([Site { has_source: false, ..site(Kind::Parallel, 10, wait, uneven()) }]);
    assert_tells_apart("a lower OMP_NUM_THREADS", with(500 * MS), with(200 * MS));
}

#[test]
fn memory_is_suspected_only_if_nothing_else_is_found() {
    let with = |wait| run([site(Kind::Parallel, 10, wait, uneven())]);
    assert_tells_apart("suspect memory bandwidth", with(10 * MS), with(500 * MS));
}

#[test]
fn the_number_of_threads_is_blamed_only_if_a_region_was_recorded() {
    let serial = |sites| Profile { processes: vec![Process { parallel: 0, ..process() }], ..run(sites) };
    assert_tells_apart("OMP_NUM_THREADS", serial(Some(site(Kind::Parallel, 1, 0, Causes::default()))), serial(None));
}

#[test]
fn smaller_jobs_are_suggested_only_if_many_threads_idle() {
    let with = |parallel| {
        let spent = vec![Spent { work: parallel, ..Spent::default() }; TEAM as usize];
        Profile { processes: vec![Process { parallel, spent, ..process() }], ..run([]) }
    };
    assert_tells_apart("1.6 of 4 threads work", with(200 * MS), with(800 * MS));
    assert_tells_apart("more jobs with fewer threads", with(200 * MS), with(800 * MS));
}

#[test]
fn python_s_exit_does_not_hide_the_program_s_own_serial_line() {
    let with = |exit: u64| {
        let mut run = Profile { processes: vec![Process { parallel: 500 * MS, ..process() }], ..run([]) };
        let mut own = Name::default();
        own.place.function = Some("prepare".into());
        let places = [(outside_python(), exit), (own, 60 * MS)];
        run.samples.serial.extend(places.map(|(name, time)| Serial { name, is_mpi: false, time }));
        run
    };
    assert_tells_apart("the interpreter's exit. 12% of the serial time is in `prepare`", with(400 * MS), with(MS));
}
