//! The report for a person: a tree, and then what is wrong.

use std::collections::HashMap;

use omp_ompt::ThreadState;

use super::Report;
use super::findings::Finding;
use super::snapshot::{Position, Progress, Task};
use super::waits::{Holder, Wait};
use crate::symbols::{Place, printable};

// How much of a long list is shown. The JSON has all of it.
const MOST_THREADS: usize = 8;
const MOST_FRAMES: usize = 6;
const MOST_PYTHON_FRAMES: usize = 16;
const MOST_TASKS: usize = 8;
/// Deeper parts of the tree are not indented further, which keeps its size in proportion.
const WIDEST_INDENT: usize = 120;

enum Node<'a> {
    Team(usize),
    Member(Position),
    Task(&'a Task),
    Python(&'a [Place]),
    Note(String),
}

fn count(number: u64, one: &str, many: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { many })
}

fn position(place: &Place) -> String {
    match (&place.line, &place.function) {
        (Some(_), Some(function)) => format!("{place} in {function}"),
        _ => place.to_string(),
    }
}

impl Report {
    pub fn text(&self) -> String {
        let is_launcher = self.snapshot.threads.is_empty() && !self.descendants.is_empty();
        let own = match is_launcher {
            true => {
                let descendants = count(self.descendants.len() as u64, "descendant has", "descendants have");
                format!("Process {} ({}) has not used OpenMP, and {descendants}.\n", self.pid, printable(&self.name))
            }
            false => self.own_text(),
        };
        let unread = self.unread.iter().map(|cause| format!("A descendant was left out: {}.\n", printable(cause)));
        [own]
            .into_iter()
            .chain(self.descendants.iter().map(Self::own_text))
            .chain(unread)
            .collect::<Vec<_>>()
            .join("\n")
    }

    fn own_text(&self) -> String {
        let threads = &self.snapshot.threads;
        let idle = threads.iter().filter(|thread| thread.position.is_none()).count();
        let mut title = format!("Process {} ({}): ", self.pid, self.name);
        title += &count(threads.len() as u64, "OpenMP thread", "OpenMP threads");
        if idle > 0 {
            title += &format!(", {idle} of them in no team");
        }
        if self.other_threads > 0 {
            title += &format!("; {}", count(self.other_threads as u64, "other thread", "other threads"));
        }
        let mut lines = vec![title];
        let mut tasks = HashMap::<_, Vec<_>>::new();
        threads
            .iter()
            .flat_map(|thread| &thread.tasks)
            .for_each(|task| tasks.entry(task.position).or_default().push(task));
        for team in (0..self.snapshot.teams.len()).filter(|&team| self.snapshot.teams[team].parent.is_none()) {
            lines.push(String::new());
            self.occupied(team).for_each(|member| self.draw(member, &tasks, &mut lines));
        }
        for finding in &self.findings {
            lines.push(String::new());
            lines.extend(self.explain(finding));
        }
        if self.findings.is_empty() {
            let verdict = if threads.is_empty() { "It has not used OpenMP yet." } else { "No deadlock found." };
            lines.extend([String::new(), verdict.into()]);
        }
        lines.iter().map(|line| printable(line) + "\n").collect()
    }

    fn draw<'a>(&'a self, root: Node<'a>, tasks: &HashMap<Position, Vec<&'a Task>>, lines: &mut Vec<String>) {
        let mut pending = vec![(root, String::new(), String::new())];
        while let Some((node, branch, indent)) = pending.pop() {
            let (label, children) = match node {
                Node::Team(team) => self.team(team),
                Node::Member(position) => self.member(position, tasks.get(&position).map_or(&[], Vec::as_slice)),
                Node::Task(task) => (Self::task(task), Vec::new()),
                Node::Python(frames) => (Self::with_calls("in Python".into(), frames, MOST_PYTHON_FRAMES), Vec::new()),
                Node::Note(note) => (vec![note], Vec::new()),
            };
            let prefixes = [branch].into_iter().chain(std::iter::repeat_with(|| format!("{indent}  ")));
            lines.extend(prefixes.zip(label).map(|(prefix, line)| prefix + &line));
            for (index, child) in children.into_iter().rev().enumerate() {
                let (branch, trunk) = if index == 0 { ("└─ ", "   ") } else { ("├─ ", "│  ") };
                let trunk = if indent.chars().count() < WIDEST_INDENT { trunk } else { "" };
                pending.push((child, format!("{indent}{branch}"), format!("{indent}{trunk}")));
            }
        }
    }

    fn team(&self, index: usize) -> (Vec<String>, Vec<Node<'_>>) {
        let team = &self.snapshot.teams[index];
        let mut label = match (team.level, team.rank) {
            (0, (_, 1)) => "initial team".into(),
            (0, (num, of)) => format!("team {num} in a league of {of}"),
            (level, _) if team.is_open => format!("open team of up to {} at level {level}", team.size),
            (level, _) => format!("team of {} at level {level}", team.size),
        };
        if team.is_cancelled {
            label += ", cancelled";
        }
        (vec![label], self.occupied(index).collect())
    }

    fn occupied(&self, team: usize) -> impl Iterator<Item = Node<'_>> {
        let positions = (0..self.snapshot.teams[team].members.len()).map(move |num| Position { team, num });
        positions.filter(|&position| self.snapshot.member(position).progress != Progress::Vacant).map(Node::Member)
    }

    fn member<'a>(&'a self, position: Position, tasks: &[&'a Task]) -> (Vec<String>, Vec<Node<'a>>) {
        let member = self.snapshot.member(position);
        let label = match (member.thread, member.progress) {
            (None, Progress::NotStarted) => format!("{}: has not started", self.position_name(position)),
            (None, _) => format!("{}: does not exist in this process", self.position_name(position)),
            (Some(thread), progress) => {
                let name = format!("{} (LWP {})", self.position_name(position), self.snapshot.threads[thread].lwp);
                match progress {
                    Progress::NotStarted | Progress::Vacant => format!("{name}: has not started"),
                    Progress::Left => format!("{name}: has finished the region"),
                    Progress::Inside if member.inner.is_some() => name,
                    Progress::Inside => format!("{name}: {}", self.activity(thread)),
                }
            }
        };
        let mut children: Vec<_> = tasks.iter().map(|task| Node::Task(task)).collect();
        if tasks.len() > MOST_TASKS + 1 {
            let note = Node::Note(format!("... {} more tasks", tasks.len() - MOST_TASKS));
            children.splice(MOST_TASKS / 2..tasks.len() - MOST_TASKS / 2, [note]);
        }
        // They are shown once, beside the thread's outermost task.
        let thread = member.thread.map(|thread| &self.snapshot.threads[thread]);
        let thread = thread.filter(|thread| thread.tasks.first().is_some_and(|task| task.position == position));
        children.extend(thread.filter(|thread| !thread.python.is_empty()).map(|thread| Node::Python(&thread.python)));
        children.extend(member.inner.map(Node::Team));
        (vec![label], children)
    }

    fn task(task: &Task) -> Vec<String> {
        let mut label = format!("{} task", task.kind());
        if task.unfinished_children > 0 {
            label += &format!(" with {}", count(task.unfinished_children, "unfinished child", "unfinished children"));
        }
        Self::with_calls(label, &task.frames, MOST_FRAMES)
    }

    fn with_calls(mut label: String, calls: &[Place], most: usize) -> Vec<String> {
        let mut frames = calls.iter().take(most).map(position);
        label.extend(frames.next().map(|frame| format!(", at {frame}")));
        let mut lines: Vec<_> = [label].into_iter().chain(frames.map(|frame| format!("called from {frame}"))).collect();
        if calls.len() > most {
            lines.push(format!("... {} more", calls.len() - most));
        }
        lines
    }

    /// `thread 2.0` is thread 0 of the team that thread 2 has started. Teams of one are left out. A free
    /// agent has the number of its seat, which is beyond its team's size.
    fn position_name(&self, position: Position) -> String {
        let teams = &self.snapshot.teams;
        let positions = std::iter::successors(Some(position), |position| teams[position.team].parent);
        let mut numbers: Vec<_> = positions
            .filter(|position| teams[position.team].size > 1 || position.num > 0)
            .map(|position| position.num.to_string())
            .collect();
        numbers.reverse();
        let noun = if position.num < teams[position.team].size { "thread" } else { "free agent" };
        if numbers.is_empty() { "initial thread".into() } else { format!("{noun} {}", numbers.join(".")) }
    }

    fn thread_name(&self, index: usize) -> String {
        let (snapshot, thread) = (&self.snapshot, &self.snapshot.threads[index]);
        let has_left = || {
            let positions = (0..snapshot.teams.len()).map(|team| (team, snapshot.teams[team].members.iter()));
            positions
                .filter_map(|(team, mut all)| {
                    Some(Position { team, num: all.position(|it| it.thread == Some(index))? })
                })
                .next()
        };
        let name = thread.position.or_else(has_left).map_or("a worker".into(), |position| self.position_name(position));
        format!("{name} (LWP {})", thread.lwp)
    }

    fn thread_names(&self, threads: &[usize]) -> String {
        let names: Vec<_> = threads.iter().take(MOST_THREADS).map(|&thread| self.thread_name(thread)).collect();
        let more = threads.len() - names.len();
        names.join(", ") + &if more > 0 { format!(" and {more} more") } else { String::new() }
    }

    fn lock_name(&self, state: ThreadState, address: u64) -> String {
        let variable = self.lock_names.get(&address).map(String::as_str);
        // gcc's variable is `.gomp_critical_user_NAME`, and clang's has `.var` after that.
        let section = variable.and_then(|name| name.strip_prefix(".gomp_critical_user_"));
        let section = section.map(|name| name.split(['.', '+']).next().unwrap_or(name)).filter(|name| !name.is_empty());
        match (state, section, variable) {
            (ThreadState::WaitCritical, Some(name), _) => format!("critical section `{name}`"),
            (ThreadState::WaitCritical, ..) => format!("the critical section at {address:#x}"),
            (ThreadState::WaitAtomic, ..) => "the lock for atomics".into(),
            (ThreadState::WaitLock, _, Some(name)) => format!("lock `{name}`"),
            _ => format!("the lock at {address:#x}"),
        }
    }

    pub(super) fn activity(&self, index: usize) -> String {
        use ThreadState::*;
        let (thread, wait) = (&self.snapshot.threads[index], &self.waits[index]);
        if let Wait::Lock { address, holder } = *wait {
            let holder = match holder {
                Holder::Nobody => "which has just been unset".into(),
                Holder::Gone => "held by a task that has ended".into(),
                Holder::Task { thread: other, .. } if other != index => format!("held by {}", self.thread_name(other)),
                Holder::Task { depth, .. } if depth + 1 == thread.tasks.len() => "which it holds itself".into(),
                Holder::Task { depth, .. } => format!("held by its own suspended {} task", thread.tasks[depth].kind()),
            };
            return format!("waits for {}, {holder}", self.lock_name(thread.state, address));
        }
        let mut text = String::from(match thread.state {
            WorkSerial | WorkParallel | WorkReduction | WorkFreeAgent => "works",
            WaitBarrierImplicitParallel | WaitBarrierTeams => "waits at the end of the region",
            WaitBarrierImplicitWorkshare => "waits at the end of a worksharing construct",
            WaitBarrierImplementation if !thread.has_arrived && matches!(wait, Wait::Unexplained) => {
                "waits in a reduction"
            }
            WaitBarrier | WaitBarrierImplicit | WaitBarrierExplicit | WaitBarrierImplementation => "waits at a barrier",
            WaitTaskwait => "waits at a taskwait",
            WaitTaskgroup => "waits at the end of a taskgroup",
            WaitOrdered => "waits for an earlier iteration of an ordered loop",
            WaitTarget | WaitTargetMap | WaitTargetUpdate => "waits for a device",
            _ => "is in the runtime",
        });
        let names = self.thread_names(wait.threads());
        text += &match wait {
            Wait::Tasks { runners, .. } if runners.is_empty() => " for its tasks".into(),
            Wait::Tasks { .. } => format!(" for its tasks, which run on {names}"),
            _ if names.is_empty() => names,
            _ => format!(" for {names}"),
        };
        let open_events = thread.position.map_or(0, |position| self.snapshot.teams[position.team].open_events);
        if open_events > 0 && matches!(wait, Wait::Tasks { .. }) {
            text += &format!("; the team has {}", count(open_events, "unfulfilled event", "unfulfilled events"));
        }
        text
    }

    /// A heading, and a line for each thread that takes part.
    pub(super) fn explain(&self, finding: &Finding) -> Vec<String> {
        let line = |&thread: &usize| {
            let place = self.snapshot.threads[thread].place().map(|place| format!(" at {}", position(place)));
            format!("  {}{} {}", self.thread_name(thread), place.unwrap_or_default(), self.activity(thread))
        };
        let (heading, threads) = match finding {
            Finding::Cycle(threads) if self.is_lock_cycle(threads) => ("Deadlock: a lock cycle.".into(), &threads[..]),
            Finding::Cycle(threads) => ("Deadlock: these threads wait for each other.".into(), &threads[..]),
            Finding::MismatchedBarrier { waiting, finished, .. } => {
                let names = self.thread_names(finished);
                let heading = format!(
                    "Deadlock: a mismatched barrier. It will never be reached by {names}, which finished the region without it."
                );
                (heading, &waiting[..waiting.len().min(MOST_THREADS)])
            }
            Finding::AbandonedLock { waiting, .. } => (
                "Deadlock: a task has ended without unsetting a lock.".into(),
                &waiting[..waiting.len().min(MOST_THREADS)],
            ),
        };
        [heading].into_iter().chain(threads.iter().map(line)).collect()
    }

    pub(super) fn is_lock_cycle(&self, threads: &[usize]) -> bool {
        threads.iter().all(|&thread| self.waits[thread].lock().is_some())
    }
}
