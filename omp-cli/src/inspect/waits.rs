//! What each thread waits for, and which threads must act before it can go on.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use omp_ompt::ThreadState::*;

use super::snapshot::{Position, Progress, Snapshot, Thread};

/// Threads are given by their index in the snapshot.
pub enum Wait {
    /// It runs, is idle, or waits for something whose owner is not recorded.
    Unexplained,
    Lock {
        address: u64,
        holder: Holder,
    },
    /// For these members, which have not arrived.
    Barrier(Rc<[usize]>),
    /// For these members, which have not finished their part of the region.
    RegionEnd(Rc<[usize]>),
    Tasks {
        /// The threads that run children of its task.
        runners: Vec<usize>,
        /// Whether every unfinished child is among those, and waits for a lock.
        are_all_blocked: bool,
    },
}

#[derive(Clone, Copy)]
pub enum Holder {
    /// The lock has just been unset.
    Nobody,
    /// A task on this thread's stack, counted from the outermost.
    Task { thread: usize, depth: usize },
    /// A task that has ended.
    Gone,
}

impl Wait {
    pub fn lock(&self) -> Option<u64> {
        if let Self::Lock { address, .. } = self { Some(*address) } else { None }
    }

    /// The threads that it waits for.
    pub fn threads(&self) -> &[usize] {
        match self {
            Self::Lock { holder: Holder::Task { thread, .. }, .. } => std::slice::from_ref(thread),
            Self::Barrier(threads) | Self::RegionEnd(threads) => threads,
            Self::Tasks { runners, .. } => runners,
            Self::Unexplained | Self::Lock { .. } => &[],
        }
    }
}

/// How far a member has come in its team's region.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// It has arrived at a barrier.
    Arrived,
    /// It has done its part of the region, and so have its tasks.
    Done,
    /// It has done its part, and waits for its tasks.
    Ending,
    Elsewhere,
}

impl Snapshot {
    pub fn phase(&self, position: Position) -> Phase {
        let member = self.member(position);
        if member.progress == Progress::Left && member.thread.is_some() {
            return Phase::Done;
        }
        let thread = member.thread.map(|index| &self.threads[index]).filter(|thread| thread.position == Some(position));
        match thread {
            Some(thread) if thread.has_arrived => Phase::Arrived,
            Some(thread)
                if is_at_end(thread) && thread.tasks.iter().any(|it| it.position == position && it.has_descendants) =>
            {
                Phase::Ending
            }
            Some(thread) if is_at_end(thread) => Phase::Done,
            _ => Phase::Elsewhere,
        }
    }

    /// The threads of those members of a team that pass `test`. Free agents are left out.
    pub fn threads_in(&self, team: usize, test: impl Fn(Position) -> bool) -> impl Iterator<Item = usize> {
        let positions = (0..self.teams[team].members.len()).map(move |num| Position { team, num });
        let positions = positions.filter(|&position| !self.member(position).is_seat);
        positions.filter(move |&position| test(position)).filter_map(|position| self.member(position).thread)
    }

    /// Whether the member waits at a barrier that has not opened. One that has lets its threads go one by one.
    pub fn is_held(&self, position: Position, counts: &HashSet<u64>) -> bool {
        let next = self.member(position).barriers_passed.wrapping_add(1);
        self.phase(position) == Phase::Arrived && !counts.contains(&next) && !self.teams[position.team].is_cancelled
    }

    /// The different numbers of barriers that a team's members have passed.
    pub fn barrier_counts(&self, team: usize) -> HashSet<u64> {
        self.teams[team].members.iter().filter(|member| !member.is_seat).map(|member| member.barriers_passed).collect()
    }
}

fn is_in_barrier(thread: &Thread) -> bool {
    (WaitBarrier..=WaitBarrierTeams).contains(&thread.state)
}

fn is_at_end(thread: &Thread) -> bool {
    matches!(thread.state, WaitBarrierImplicitParallel | WaitBarrierTeams)
}

/// One for each thread.
pub fn of(snapshot: &Snapshot) -> Vec<Wait> {
    let mut waits: Vec<_> = snapshot.threads.iter().map(|_| Wait::Unexplained).collect();
    for team in 0..snapshot.teams.len() {
        let counts = snapshot.barrier_counts(team);
        let is_done = |position| snapshot.phase(position) == Phase::Done;
        let absent: Rc<[_]> = snapshot.threads_in(team, |position| !snapshot.is_held(position, &counts)).collect();
        for thread in snapshot.threads_in(team, |position| snapshot.is_held(position, &counts)) {
            waits[thread] = Wait::Barrier(absent.clone());
        }
        let unfinished: Rc<[_]> = snapshot.threads_in(team, |position| !is_done(position)).collect();
        let is_inside = |position| snapshot.member(position).progress == Progress::Inside;
        for thread in snapshot.threads_in(team, |position| is_done(position) && is_inside(position)) {
            waits[thread] = Wait::RegionEnd(unfinished.clone());
        }
    }

    let (mut holders, mut runners) = (HashMap::new(), HashMap::<u64, Vec<usize>>::new());
    for (thread, record) in snapshot.threads.iter().enumerate() {
        for (depth, task) in record.tasks.iter().enumerate() {
            holders.insert(task.id, Holder::Task { thread, depth });
            if !matches!(task.kind(), "implicit" | "initial") {
                runners.entry(task.parent).or_default().push(thread);
            }
        }
    }
    for (wait, thread) in waits.iter_mut().zip(&snapshot.threads) {
        let Some(task) = thread.tasks.last() else { continue };
        let has_not_arrived = is_in_barrier(thread) && !thread.has_arrived && task.has_descendants;
        if thread.waits_for_a_lock() {
            let holder = thread.holder.map_or(Holder::Nobody, |id| *holders.get(&id).unwrap_or(&Holder::Gone));
            *wait = Wait::Lock { address: thread.wait_id, holder };
        } else if matches!(thread.state, WaitTaskwait | WaitTaskgroup) || has_not_arrived {
            let mut runners = runners.remove(&task.address).unwrap_or_default();
            let team = &snapshot.teams[task.position.team];
            // The parts of a loop are no children of the task that waits for them.
            if team.is_open && task.position.num == 0 && runners.is_empty() && task.unfinished_children == 0 {
                runners.extend(team.members[1..].iter().filter_map(|member| member.thread));
            }
            let are_all_blocked = runners.len() as u64 == task.unfinished_children
                && runners.iter().all(|&runner| snapshot.threads[runner].waits_for_a_lock());
            *wait = Wait::Tasks { runners, are_all_blocked };
        }
    }
    waits
}
