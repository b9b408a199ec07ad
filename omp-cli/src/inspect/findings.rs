//! The waits that can never end.

use super::snapshot::Snapshot;
use super::waits::{Holder, Phase, Wait};

/// Threads are given by their index in the snapshot.
#[derive(PartialEq, Eq)]
pub enum Finding {
    /// Each waits for the next, and the last for the first.
    Cycle(Vec<usize>),
    /// Some members wait at a barrier, and others have finished the region without it.
    MismatchedBarrier { team: usize, waiting: Vec<usize>, finished: Vec<usize> },
    /// Threads wait for a lock whose holder has ended.
    AbandonedLock { address: u64, waiting: Vec<usize> },
}

pub fn of(snapshot: &Snapshot, waits: &[Wait]) -> Vec<Finding> {
    let mut findings = Vec::new();
    // A mismatched barrier is a cycle too, and is better told as what it is.
    let mut is_explained = vec![false; waits.len()];
    for team in 0..snapshot.teams.len() {
        let counts = snapshot.barrier_counts(team);
        let waiting: Vec<_> = snapshot.threads_in(team, |position| snapshot.is_held(position, &counts)).collect();
        let finished: Vec<_> = snapshot.threads_in(team, |position| snapshot.phase(position) == Phase::Done).collect();
        if !waiting.is_empty() && !finished.is_empty() {
            waiting.iter().for_each(|&thread| is_explained[thread] = true);
            findings.push(Finding::MismatchedBarrier { team, waiting, finished });
        }
    }

    let blockers = |thread: usize| match &waits[thread] {
        Wait::Tasks { are_all_blocked: false, .. } => &[],
        _ if is_explained[thread] => &[],
        wait => wait.threads(),
    };
    // Cycles of locks alone come first, so that no longer one through a barrier takes their threads.
    let mut is_taken = vec![false; waits.len()];
    let holder = |thread: usize| if waits[thread].lock().is_some() { blockers(thread) } else { &[] };
    findings
        .extend(cycles(&mut is_taken, holder).into_iter().chain(cycles(&mut is_taken, blockers)).map(Finding::Cycle));

    let mut abandoned = std::collections::BTreeMap::<_, Vec<_>>::new();
    for (thread, wait) in waits.iter().enumerate() {
        if let Wait::Lock { address, holder: Holder::Gone } = wait {
            abandoned.entry(*address).or_default().push(thread);
        }
    }
    findings.extend(abandoned.into_iter().map(|(address, waiting)| Finding::AbandonedLock { address, waiting }));
    findings
}

/// Finds cycles among the nodes that are not taken, and takes their nodes. Each edge is followed once.
fn cycles<'a>(is_taken: &mut [bool], edges: impl Fn(usize) -> &'a [usize]) -> Vec<Vec<usize>> {
    let (mut found, mut is_visited) = (Vec::new(), is_taken.to_vec());
    let mut position: Vec<Option<usize>> = vec![None; is_taken.len()];
    for root in 0..is_taken.len() {
        let mut path = Vec::new();
        let mut next = Some(root);
        loop {
            match next {
                Some(node) if !std::mem::replace(&mut is_visited[node], true) => {
                    position[node] = Some(path.len());
                    path.push((node, edges(node).iter()));
                }
                Some(node) => {
                    if let Some(start) = position[node] {
                        let cycle: Vec<_> = path.drain(start..).map(|(node, _)| node).collect();
                        cycle.iter().for_each(|&node| (is_taken[node], position[node]) = (true, None));
                        found.push(cycle);
                    }
                }
                None => path.pop().into_iter().for_each(|(node, _)| position[node] = None),
            }
            let Some((_, rest)) = path.last_mut() else { break };
            next = rest.next().copied();
        }
    }
    found
}
