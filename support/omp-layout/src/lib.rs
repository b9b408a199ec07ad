//! How the runtime describes its records to debuggers.
//!
//! The runtime fills a [`Layout`] in from its real types, and `omp-ompd` reads it back from the stopped process. So
//! neither needs debug information, and the two need not come from the same build.
#![forbid(unsafe_code)]
#![no_std]

mod field;

use core::ffi::CStr;

pub use field::{At, Field};

/// The symbol of the [`Process`] record, which starts with the [`Layout`].
pub const SYMBOL: &CStr = c"ompd_layout";
/// What that record starts with in every version. It is found in the writable data even where the symbol is stripped.
pub const MAGIC: [u8; 16] = *b"\xF0\x9F omp layout \x8E\x01";

/// The `_OPENMP` date of the specification that both sides follow, 5.2.
pub const OPENMP_VERSION: u32 = 202_111;

/// In [`Task::schedule_chunk`]: nothing has chosen a schedule.
pub const NO_SCHEDULE: u32 = u32::MAX;
/// Set in [`Task::stamp`] if that is a number that no other task has had.
pub const STAMPED: u64 = 1 << 63;
/// Set in such a stamp once the task's body has returned.
pub const ENDED: u64 = 1;
/// Set in the sum of a task's two counts of children until the task has ended.
pub const RUNNING: u64 = 1;
/// What each unfinished child adds to the low half of that sum.
pub const INCOMPLETE: u64 = 2;

/// Counts the changes of meaning that leave the names and types of all fields as they were.
const REVISION: u32 = 1;

macro_rules! records {
    ($($(#[$doc:meta])* $name:ident: $record:ident { $($(#[$field_doc:meta])* $field:ident: $value:ty,)+ })+) => {
        /// Where each field lies.
        #[derive(Clone, Copy)]
        #[repr(C)]
        pub struct Layout {
            /// [`MAGIC`].
            pub magic: [u8; MAGIC.len()],
            /// [`VERSION`], in the target's byte order.
            pub version: u32,
            $($(#[$doc])* pub $name: $record,)+
        }

        impl Layout {
            /// The layout that has these bytes in memory; `None` if it is of another version.
            pub fn from_bytes(bytes: &[u8; size_of::<Self>()]) -> Option<Self> {
                let mut words = bytes.strip_prefix(&MAGIC)?.as_chunks().0.iter().copied().map(u32::from_ne_bytes);
                let version = words.next().filter(|&version| version == VERSION)?;
                let mut next = || words.next().map(|word| word as usize);
                Some(Self { magic: MAGIC, version, $($name: $record { $($field: Field::new(next()?, next()?),)+ },)+ })
            }
        }

        $(
            $(#[$doc])*
            #[derive(Clone, Copy)]
            #[repr(C)]
            pub struct $record {
                $($(#[$field_doc])* pub $field: Field<$record, $value>,)+
            }
        )+

        /// Changes whenever a field is added, removed, renamed, moved or given another type.
        pub const VERSION: u32 = hash(REVISION, stringify!($($record $($field $value)+)+).as_bytes());
    };
}

/// FNV-1a. It leaves out white space, on which compilers' `stringify!` differ.
const fn hash(mut sum: u32, mut text: &[u8]) -> u32 {
    while let [byte, rest @ ..] = text {
        if !byte.is_ascii_whitespace() {
            sum = (sum ^ *byte as u32).wrapping_mul(0x0100_0193);
        }
        text = rest;
    }
    sum
}

records! {
    /// What a debugger starts from.
    process: Process {
        threads: At<ThreadList>,
        /// Null until the runtime has started.
        globals: At<Globals>,
    }

    /// All thread records, each linked to the next.
    thread_list: ThreadList {
        first: At<Thread>,
    }

    /// A pointer and a number of elements.
    slice: Slice {
        start: At<Slice>,
        len: u64,
    }

    /// The settings of the whole process.
    globals: Globals {
        debug: u64,
        stack_size: u64,
        cancellation: u64,
        max_task_priority: u64,
        display_affinity: u64,
        tool: u64,
        num_procs: u64,
        num_teams: u64,
        teams_thread_limit: u64,
        /// Zero for adaptive, one for active, two for passive.
        wait_policy: u64,
        /// Zero for disabled, one for default, two for mandatory.
        target_offload: u64,
        /// A `u32` for each nesting level that `OMP_NUM_THREADS` lists.
        num_threads: Slice,
        /// The same for `OMP_PROC_BIND`.
        proc_bind: Slice,
        affinity_format: Slice,
        tool_libraries: Slice,
        tool_verbose_init: Slice,
        /// Under `OMP_DEBUG`: `NAME=value` and a NUL, for each environment variable.
        variables: Slice,
    }

    /// An OS thread. The record outlives it, and may then serve another.
    thread: Thread {
        next: At<Thread>,
        /// The kernel's id; zero while no thread uses the record.
        lwp: u64,
        pthread: u64,
        /// How many threads have given the record up.
        generation: u64,
        task: At<Task>,
        /// Its member in its innermost team. An idle worker may still have its last.
        member: At<Member>,
        /// Its member in the team of one that it is in outside any region.
        home: At<Member>,
        /// An `ompt_state_t`. Any other value means that the thread does not wait.
        wait_state: u64,
        /// In a wait for a mutex, the mutex. In a barrier, zero until the thread has arrived.
        wait_id: u64,
        data: u64,
    }

    /// A thread number in a team.
    member: Member {
        team: At<Team>,
        num: u64,
        /// What `omp_get_thread_num` returns there, as an `i32`. It is below zero for a free agent.
        thread_num: u64,
        thread: At<Thread>,
        /// The number of the latest region that it has entered.
        region: u64,
        /// That, plus the number of barriers that it has passed there.
        phase: u64,
        first_place: u64,
        /// Zero for the whole place list.
        places: u64,
        implicit: Task,
    }

    /// A team, which serves one region after another.
    team: Team {
        level: u64,
        active_level: u64,
        parent: At<Member>,
        size: u64,
        /// The members from this one up to `seats_end` are seats, which free agents take for a while.
        first_seat: u64,
        seats_end: u64,
        /// Whether all members but the first are seats. Such a team has no barriers.
        is_open: u64,
        /// Whether it only gives a target task a team of one, and has no implicit task that runs.
        is_lent: u64,
        /// Pointers to at least `size` members, and to the seats.
        member_list: At<Slice>,
        /// The number of the latest region. Zero in a team that never has workers, where the member's tells.
        region: u64,
        cancelled: u64,
        /// Detached tasks whose events have yet to be fulfilled.
        open_events: u64,
        /// In an initial team, its number in its league.
        team_num: u64,
        /// In an initial team, the size of its league.
        num_teams: u64,
        data: u64,
    }

    /// A task.
    task: Task {
        parent: At<Task>,
        /// For an explicit task that is running, the one that its thread left for it.
        suspended: At<Task>,
        member: At<Member>,
        /// An `ompt_task_flag_t`. Only implicit and initial tasks are sure to name their kind.
        flags: u64,
        /// A lock word holds its holder's id, shifted left by one.
        id: u64,
        /// See [`STAMPED`].
        stamp: u64,
        /// Exact under `OMP_DEBUG`.
        code: u64,
        /// An `ompt_frame_t`, exact under `OMP_DEBUG`.
        frame: Frame,
        /// See [`RUNNING`] and [`INCOMPLETE`].
        local_children: u64,
        shared_children: u64,
        default_allocator: u64,
        num_threads: u64,
        thread_limit: u64,
        default_device: u64,
        schedule_kind: u64,
        schedule_chunk: u64,
        schedule_monotonic: u64,
        max_active_levels: u64,
        dynamic: u64,
        proc_bind: u64,
        data: u64,
    }

    /// The bounds of a task's part of the stack.
    frame: Frame {
        exit: u64,
        enter: u64,
        exit_flags: u64,
        enter_flags: u64,
    }
}
