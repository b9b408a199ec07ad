//! The table of ICVs, and how to read each.
#![forbid(unsafe_code)]

use omp_layout::{At, Field, Globals, Slice, Task, Team};
use omp_ompt::TaskFlags;

use super::debugger::Text;
use super::subjects::Target;
use crate::{Error, Result};

/// `ompd_scope_t`.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub enum Scope {
    AddressSpace = 2,
    Thread = 3,
    Parallel = 4,
    ImplicitTask = 5,
    Task = 6,
}

/// An ICV's value.
pub enum Value {
    Number(i64),
    /// A number that has a name.
    Named(u64, &'static [&'static str]),
    /// A number, and then the elements of a list of `u32`s from this index on.
    List(u64, At<Slice>, u64),
    /// The first element of a list whose others the runtime chooses.
    OpenList(u64),
    Text(At<Slice>),
    Schedule {
        kind: u64,
        chunk: u64,
        monotonic: bool,
    },
    /// A count of zero stands for the whole place list.
    Partition {
        first: u64,
        count: u64,
    },
}

/// How to read an ICV from the record that has it.
#[derive(Clone, Copy)]
pub enum Reader {
    Global(fn(&Target, At<Globals>) -> Result<Value>),
    Team(fn(&Target, At<Team>) -> Result<Value>),
    Task(fn(&Target, At<Task>) -> Result<Value>),
}

macro_rules! number {
    ($reader:ident, $record:ident.$field:ident) => {
        Reader::$reader(|target, at| Ok(Value::Number(target.get(at, target.layout.$record.$field)? as i64)))
    };
}

macro_rules! setting {
    ($field:ident) => {
        Reader::Task(|target, at| Ok(Value::Number(setting(target, at, target.layout.task.$field)? as i64)))
    };
}

macro_rules! text {
    ($field:ident) => {
        Reader::Global(|target, at| Ok(Value::Text(target.within(at, target.layout.globals.$field))))
    };
}

macro_rules! named {
    ($field:ident: $($name:literal),+) => {
        Reader::Global(|target, at| Ok(Value::Named(target.get(at, target.layout.globals.$field)?, &[$($name),+])))
    };
}

const NUM_PROCS: Reader = number!(Global, globals.num_procs);
const TEAM_SIZE: Reader = number!(Team, team.size);
const THREAD_NUM: Reader = Reader::Task(|target, task| {
    let member = target.get(task, target.layout.task.member)?;
    Ok(Value::Number(target.thread_num(member)?.into()))
});
const FINAL: Reader = Reader::Task(|target, task| flag(target.flags(task)?.contains(TaskFlags::FINAL)));
const IMPLICIT: Reader = Reader::Task(|target, task| flag(!target.is_explicit(task)?));

/// An ICV's id is its position, from one.
///
/// Debuggers written for LLVM's library assume its ids, and that it reaches some ICVs of the current task through the
/// thread. So the first thirty rows keep its order and scopes. Names that start with `ompd-` are those of OpenMP 5.0.
pub const ICVS: &[(&str, Scope, Reader)] = &[
    ("dyn-var", Scope::Thread, setting!(dynamic)),
    ("run-sched-var", Scope::Task, Reader::Task(schedule)),
    ("stacksize-var", Scope::AddressSpace, number!(Global, globals.stack_size)),
    ("cancel-var", Scope::AddressSpace, number!(Global, globals.cancellation)),
    ("max-task-priority-var", Scope::AddressSpace, number!(Global, globals.max_task_priority)),
    ("debug-var", Scope::AddressSpace, number!(Global, globals.debug)),
    ("nthreads-var", Scope::Thread, Reader::Task(num_threads)),
    ("display-affinity-var", Scope::AddressSpace, number!(Global, globals.display_affinity)),
    ("affinity-format-var", Scope::AddressSpace, text!(affinity_format)),
    ("default-device-var", Scope::Thread, Reader::Task(default_device)),
    ("tool-var", Scope::AddressSpace, number!(Global, globals.tool)),
    ("tool-libraries-var", Scope::AddressSpace, text!(tool_libraries)),
    ("tool-verbose-init-var", Scope::AddressSpace, text!(tool_verbose_init)),
    ("levels-var", Scope::Parallel, number!(Team, team.level)),
    ("active-levels-var", Scope::Parallel, number!(Team, team.active_level)),
    ("thread-limit-var", Scope::Task, setting!(thread_limit)),
    ("max-active-levels-var", Scope::Task, setting!(max_active_levels)),
    ("bind-var", Scope::Task, Reader::Task(proc_bind)),
    ("num-procs-var", Scope::AddressSpace, NUM_PROCS),
    ("ompd-num-procs-var", Scope::AddressSpace, NUM_PROCS),
    ("thread-num-var", Scope::Thread, THREAD_NUM),
    ("ompd-thread-num-var", Scope::Thread, THREAD_NUM),
    ("final-task-var", Scope::Task, FINAL),
    ("ompd-final-var", Scope::Task, FINAL),
    ("ompd-final-task-var", Scope::Task, FINAL),
    ("implicit-task-var", Scope::Task, IMPLICIT),
    ("ompd-implicit-var", Scope::Task, IMPLICIT),
    ("ompd-implicit-task-var", Scope::Task, IMPLICIT),
    ("team-size-var", Scope::Parallel, TEAM_SIZE),
    ("ompd-team-size-var", Scope::Parallel, TEAM_SIZE),
    ("explicit-task-var", Scope::Task, Reader::Task(|target, task| flag(target.is_explicit(task)?))),
    ("def-allocator-var", Scope::Task, setting!(default_allocator)),
    ("place-partition-var", Scope::Task, Reader::Task(partition)),
    ("team-num-var", Scope::Task, Reader::Task(|target, task| in_league(target, task, target.layout.team.team_num))),
    ("league-size-var", Scope::Task, Reader::Task(|target, at| in_league(target, at, target.layout.team.num_teams))),
    ("nteams-var", Scope::AddressSpace, number!(Global, globals.num_teams)),
    ("teams-thread-limit-var", Scope::AddressSpace, number!(Global, globals.teams_thread_limit)),
    ("wait-policy-var", Scope::AddressSpace, named!(wait_policy: "adaptive", "active", "passive")),
    ("target-offload-var", Scope::AddressSpace, named!(target_offload: "disabled", "default", "mandatory")),
];

fn flag(is_set: bool) -> Result<Value> {
    Ok(Value::Number(is_set.into()))
}

/// A task has its settings once it has started.
fn setting(target: &Target, task: At<Task>, field: Field<Task, u64>) -> Result<u64> {
    target.runner(task)?;
    target.get(task, field)
}

fn default_device(target: &Target, task: At<Task>) -> Result<Value> {
    Ok(Value::Number((setting(target, task, target.layout.task.default_device)? as i32).into()))
}

fn schedule(target: &Target, task: At<Task>) -> Result<Value> {
    let fields = &target.layout.task;
    Ok(Value::Schedule {
        kind: setting(target, task, fields.schedule_kind)?,
        chunk: Some(target.get(task, fields.schedule_chunk)?)
            .filter(|&chunk| chunk != omp_layout::NO_SCHEDULE.into())
            .unwrap_or(0),
        monotonic: target.get(task, fields.schedule_monotonic)? != 0,
    })
}

/// Without `OMP_NUM_THREADS`, LLVM's library calls the value incomplete, and its debugger plugin checks for that.
fn num_threads(target: &Target, task: At<Task>) -> Result<Value> {
    Ok(match list(target, task, target.layout.task.num_threads, target.layout.globals.num_threads)? {
        Value::List(first, listed, _) if target.len(listed)? == 0 => Value::OpenList(first),
        list => list,
    })
}

fn proc_bind(target: &Target, task: At<Task>) -> Result<Value> {
    list(target, task, target.layout.task.proc_bind, target.layout.globals.proc_bind)
}

/// The task has the first element, and the environment gave those for deeper levels.
fn list(target: &Target, task: At<Task>, first: Field<Task, u64>, listed: Field<Globals, Slice>) -> Result<Value> {
    let level = target.get(target.team_of(target.runner(task)?)?, target.layout.team.level)?;
    Ok(Value::List(target.get(task, first)?, target.within(target.globals()?, listed), level.saturating_add(1)))
}

fn partition(target: &Target, task: At<Task>) -> Result<Value> {
    let (member, fields) = (target.placed_member(target.runner(task)?)?, &target.layout.member);
    Ok(Value::Partition { first: target.get(member, fields.first_place)?, count: target.get(member, fields.places)? })
}

fn in_league(target: &Target, task: At<Task>, field: Field<Team, u64>) -> Result<Value> {
    let team = target.initial_team(target.get(task, target.layout.task.member)?)?;
    Ok(Value::Number(target.get(team, field)? as i64))
}

/// Above any that an environment can hold.
const LONGEST_LIST: u64 = 1 << 20;

impl Value {
    /// Also returns whether that is all of it.
    pub fn number(&self, target: &Target) -> Result<(i64, bool)> {
        match *self {
            Self::Number(number) => Ok((number, true)),
            Self::Named(number, _) | Self::Partition { count: number, .. } => Ok((number as i64, true)),
            Self::List(first, listed, from) => Ok((first as i64, target.len(listed)? <= from)),
            Self::OpenList(first) => Ok((first as i64, false)),
            Self::Text(_) | Self::Schedule { .. } => Err(Error::Incompatible),
        }
    }

    pub fn text(&self, target: &Target) -> Result<Text> {
        let name = |names: &[&'static str], index: u64| names.get(index as usize).copied().ok_or(Error::Damaged);
        match *self {
            Self::Number(number) => Text::of(number),
            Self::OpenList(first) => Text::of(first),
            Self::Named(number, names) => Text::of(name(names, number)?),
            Self::List(_, listed, _) if target.len(listed)? > LONGEST_LIST => Err(Error::Damaged),
            Self::List(first, listed, from) => Text::printed(|print| {
                print(format_args!("{first}"));
                for index in from..target.len(listed)? {
                    print(format_args!(",{}", target.element(listed, index, 4)?));
                }
                Ok(())
            }),
            Self::Text(slice) => {
                let mut text = Text::zeroed(target.len(slice)?)?;
                target.copy(slice, text.bytes()).map(|()| text)
            }
            Self::Schedule { kind, chunk, monotonic } => {
                let kind = name(&["static", "dynamic", "guided", "auto"], kind.wrapping_sub(1))?;
                let chunk = chunk.max(matches!(kind, "dynamic" | "guided").into());
                Text::of(format_args!("{}{kind},{chunk}", if monotonic { "monotonic:" } else { "" }))
            }
            Self::Partition { count: 0, .. } => Text::of("all"),
            Self::Partition { first, count } => Text::of(format_args!("{first}-{}", first.wrapping_add(count - 1))),
        }
    }
}
