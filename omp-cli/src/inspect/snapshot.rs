//! A copy of the runtime's records, in which they refer to each other by index.

use std::collections::HashMap;

use omp_ompt::{TaskFlags, ThreadState};
use ompd::layout::{self, At};
use ompd::{Error, Memory, Result, Target};

use crate::symbols::Place;

#[derive(Default)]
pub struct Snapshot {
    pub threads: Vec<Thread>,
    /// Each comes after the one that it was started in.
    pub teams: Vec<Team>,
}

/// A thread number in a team. The JSON output calls it a `seat`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Position {
    pub team: usize,
    pub num: usize,
}

pub struct Thread {
    pub lwp: i32,
    pub pthread: u64,
    pub state: ThreadState,
    pub wait_id: u64,
    /// Whether it has arrived at a barrier.
    pub has_arrived: bool,
    /// The [`Task::id`] in the lock that it waits for.
    pub holder: Option<(usize, u64)>,
    /// In its innermost team. An idle worker has none.
    pub position: Option<Position>,
    /// Those on its stack, the outermost first.
    pub tasks: Vec<Task>,
    /// Code addresses, the innermost first.
    pub stack: Vec<u64>,
    /// Its calls in Python, likewise.
    pub python: Vec<Place>,
}

pub struct Team {
    pub level: u64,
    pub parent: Option<Position>,
    /// Its number in its league, and the league's size.
    pub rank: (u64, u64),
    pub is_cancelled: bool,
    pub open_events: u64,
    /// Whether all its members but the first are free agents.
    pub is_open: bool,
    pub size: usize,
    /// Those beyond `size` are for free agents.
    pub members: Vec<Member>,
}

pub struct Member {
    /// None if the thread has yet to start, or was lost in a `fork`.
    pub thread: Option<usize>,
    /// Whether it is for a free agent, which no barrier waits for.
    pub is_seat: bool,
    pub progress: Progress,
    pub barriers_passed: u64,
    /// The team that it has started.
    pub inner: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    NotStarted,
    Inside,
    Left,
    /// It is a seat, and no free agent is at work there.
    Vacant,
}

pub struct Task {
    /// The copy of the runtime, and the number by which that knows it as the holder of a lock.
    pub id: (usize, u64),
    pub address: u64,
    pub parent: u64,
    pub position: Position,
    pub flags: TaskFlags,
    pub unfinished_children: u64,
    pub has_descendants: bool,
    /// The program's calls within it, the innermost first.
    pub frames: Vec<Place>,
}

impl Task {
    pub fn kind(&self) -> &'static str {
        let kinds = [(TaskFlags::INITIAL, "initial"), (TaskFlags::IMPLICIT, "implicit"), (TaskFlags::TARGET, "target")];
        kinds.into_iter().find(|&(flag, _)| self.flags.contains(flag)).map_or("explicit", |(_, name)| name)
    }
}

impl Thread {
    /// The innermost of the program's calls.
    pub fn place(&self) -> Option<&Place> {
        self.tasks.iter().rev().find_map(|task| task.frames.first())
    }

    pub fn waits_for_a_lock(&self) -> bool {
        is_mutex(self.state)
    }
}

fn is_mutex(state: ThreadState) -> bool {
    use ThreadState::*;
    matches!(state, WaitMutex | WaitLock | WaitCritical | WaitAtomic)
}

impl Snapshot {
    /// Adds the threads and teams of one copy of the runtime.
    pub fn add<M: Memory>(&mut self, target: &Target<M>) -> Result<()> {
        let mut records = target.threads().collect::<Result<Vec<_>>>()?;
        records.reverse();
        let first = self.threads.len();
        let threads = records.iter().zip(first..).map(|(&thread, index)| (thread, index)).collect();
        let mut reader = Reader { target, copy: first, threads, teams: HashMap::new(), snapshot: self };
        records.into_iter().try_for_each(|thread| reader.add_thread(thread))
    }

    pub fn member(&self, position: Position) -> &Member {
        &self.teams[position.team].members[position.num]
    }
}

struct Reader<'a, M> {
    target: &'a Target<M>,
    copy: usize,
    threads: HashMap<At<layout::Thread>, usize>,
    teams: HashMap<At<layout::Team>, usize>,
    snapshot: &'a mut Snapshot,
}

impl<M: Memory> Reader<'_, M> {
    fn add_thread(&mut self, at: At<layout::Thread>) -> Result<()> {
        let target = self.target;
        let (state, wait_id) = target.state(at)?;
        let member = target.member_of(at)?;
        let position = member.map(|member| self.position(member)).transpose()?;
        // A free agent's own initial task lies under those that it runs for a team, and has none of the program's code.
        let home = target.get(at, target.layout.thread.home)?;
        let outermost = member.and_then(|member| target.enclosing(member).last()).transpose()?;
        let hidden = (outermost != Some(home)).then(|| target.implicit_task(home));
        let mut tasks = Vec::new();
        for task in target.task_of(at)?.into_iter().flat_map(|task| target.stack_of(task)) {
            if Some(task?) == hidden {
                continue;
            }
            let task = self.task(task?)?;
            self.snapshot.teams[task.position.team].members[task.position.num].progress = Progress::Inside;
            tasks.push(task);
        }
        tasks.reverse();
        // The program may have freed the lock.
        let holder = is_mutex(state).then(|| target.lock_holder(wait_id).ok()?).flatten().map(|id| (self.copy, id));
        let (lwp, has_arrived) = (target.get(at, target.layout.thread.lwp)? as i32, target.has_arrived(at)?);
        self.snapshot.threads.push(Thread {
            lwp,
            state,
            wait_id,
            has_arrived,
            holder,
            position,
            tasks,
            stack: Vec::new(),
            pthread: target.get(at, target.layout.thread.pthread)?,
            python: Vec::new(),
        });
        Ok(())
    }

    fn task(&mut self, at: At<layout::Task>) -> Result<Task> {
        let (target, fields) = (self.target, &self.target.layout.task);
        Ok(Task {
            id: (self.copy, target.get(at, fields.id)?),
            address: at.0,
            parent: target.get(at, fields.parent)?.0,
            position: self.position(target.get(at, fields.member)?)?,
            flags: target.flags(at)?,
            unfinished_children: target.unfinished_children(at)?,
            has_descendants: target.has_descendants(at)?,
            frames: Vec::new(),
        })
    }

    /// Adds the member's team and those around it, unless they are known.
    fn position(&mut self, member: At<layout::Member>) -> Result<Position> {
        let target = self.target;
        let (mut unknown, mut position) = (Vec::new(), None);
        for member in target.enclosing(member) {
            let (team, num) = (target.team_of(member?)?, target.get(member?, target.layout.member.num)? as usize);
            if num as u64 >= target.seats(team)? {
                return Err(Error::Damaged);
            }
            if target.get(team, target.layout.team.is_lent)? != 0 {
                continue;
            }
            if let Some(&team) = self.teams.get(&team) {
                position = Some(Position { team, num });
                break;
            }
            unknown.push((team, num));
        }
        for (team, num) in unknown.into_iter().rev() {
            position = Some(Position { team: self.add_team(team, position)?, num });
        }
        position.ok_or(Error::Damaged)
    }

    fn add_team(&mut self, at: At<layout::Team>, parent: Option<Position>) -> Result<usize> {
        let (target, fields, index) = (self.target, &self.target.layout.team, self.snapshot.teams.len());
        let size = target.size(at)?;
        let members = (0..target.seats(at)?).map(|num| self.member(target.member_or_seat(at, num)?, num >= size));
        let team = Team {
            level: target.get(at, fields.level)?,
            parent,
            rank: (target.get(at, fields.team_num)?, target.get(at, fields.num_teams)?),
            is_cancelled: target.get(at, fields.cancelled)? != 0,
            open_events: target.get(at, fields.open_events)?,
            is_open: target.get(at, fields.is_open)? != 0,
            size: size as usize,
            members: members.collect::<Result<_>>()?,
        };
        self.snapshot.teams.push(team);
        self.teams.insert(at, index);
        if let Some(Position { team, num }) = parent {
            self.snapshot.teams[team].members[num].inner = Some(index);
        }
        Ok(index)
    }

    /// One that has started has left, unless its task turns up on a thread.
    fn member(&self, at: At<layout::Member>, is_beyond_size: bool) -> Result<Member> {
        let target = self.target;
        // The workers that a larger region has left lie before the seats.
        let (has_started, is_seat) = (target.has_started(at)?, is_beyond_size || target.is_seat(at)?);
        let thread = self.threads.get(&target.get(at, target.layout.member.thread)?).copied();
        let progress = match (is_seat, has_started) {
            (true, true) if target.is_seat(at)? => Progress::Inside,
            (true, _) => Progress::Vacant,
            (false, true) => Progress::Left,
            (false, false) => Progress::NotStarted,
        };
        Ok(Member {
            thread: thread.filter(|_| progress != Progress::Vacant),
            is_seat,
            progress,
            barriers_passed: if has_started { target.barriers_passed(at)? } else { 0 },
            inner: None,
        })
    }
}
