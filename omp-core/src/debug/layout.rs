//! Where the fields that debuggers read lie. [`omp_layout`] says what each must mean.

use omp_layout::{self as described, Field, Layout};

use super::Process;
use super::describe::field;
use super::globals::Globals;
use crate::affinity::Placement;
use crate::icv::Icvs;
use crate::sync::children;
use crate::task::Task;
use crate::team::{Member, MemberList, PrimaryOnly, Rank, Team};
use crate::thread::Thread;

const WORD: usize = size_of::<usize>();

pub(super) const LAYOUT: Layout = Layout {
    magic: described::MAGIC,
    version: described::VERSION,
    process: described::Process { threads: field!(Process.threads), globals: field!(Process.globals) },
    slice: SLICE,
    globals: described::Globals {
        debug: field!(Globals.debug),
        stack_size: field!(Globals.stack_size),
        cancellation: field!(Globals.cancellation),
        max_task_priority: field!(Globals.max_task_priority),
        display_affinity: field!(Globals.display_affinity),
        tool: field!(Globals.tool),
        num_procs: field!(Globals.num_procs),
        num_teams: field!(Globals.num_teams),
        teams_thread_limit: field!(Globals.teams_thread_limit),
        wait_policy: field!(Globals.wait_policy),
        target_offload: field!(Globals.target_offload),
        num_threads: field!(Globals.num_threads),
        proc_bind: field!(Globals.proc_bind),
        affinity_format: field!(Globals.affinity_format),
        tool_libraries: field!(Globals.tool_libraries),
        tool_verbose_init: field!(Globals.tool_verbose_init),
        variables: field!(Globals.variables),
    },
    thread: described::Thread {
        next: field!(Thread.identity.next),
        lwp: field!(Thread.identity.lwp),
        pthread: field!(Thread.identity.pthread),
        generation: field!(Thread.identity.generation),
        task: field!(Thread.task),
        member: field!(Thread.member),
        home: field!(Thread.home),
        wait_state: field!(Thread.waiting.state),
        wait_id: field!(Thread.waiting.id),
        data: field!(Thread.data),
    },
    member: described::Member {
        team: field!(Member.team),
        num: field!(Member.num),
        occupant: field!(Member.occupant),
        region: field!(Member.counters.region),
        phase: field!(Member.counters.phase),
        first_place: field!(Member.placement => Placement.first),
        places: field!(Member.placement => Placement.count),
        implicit: field!(Member.implicit),
    },
    team: described::Team {
        level: field!(Team.level),
        active_level: field!(Team.active_level),
        parent: field!(Team.parent),
        size: field!(Team.size),
        member_list: field!(Team.member_list),
        region: field!(Team.own => PrimaryOnly.region),
        cancelled: field!(Team.cancelled),
        open_events: field!(Team.open_events),
        team_num: field!(Team.rank => Rank.num),
        num_teams: field!(Team.rank => Rank.of),
        data: field!(Team.data),
    },
    task: described::Task {
        parent: field!(Task.parent),
        suspended: field!(Task.link),
        member: field!(Task.member),
        flags: field!(Task.flags),
        id: field!(Task.id),
        stamp: field!(Task.stamp),
        code: field!(Task.code),
        frame: field!(Task.frame),
        local_children: field!(Task.children.local),
        shared_children: field!(Task.children.shared),
        default_allocator: field!(Task.icvs => Icvs.default_allocator),
        num_threads: field!(Task.icvs => Icvs.num_threads),
        thread_limit: field!(Task.icvs => Icvs.thread_limit),
        default_device: field!(Task.icvs => Icvs.default_device),
        schedule_kind: field!(Task.icvs => Icvs.schedule_kind),
        schedule_chunk: field!(Task.icvs => Icvs.schedule_chunk),
        schedule_monotonic: field!(Task.icvs => Icvs.schedule_monotonic),
        max_active_levels: field!(Task.icvs => Icvs.max_active_levels),
        dynamic: field!(Task.icvs => Icvs.dynamic),
        proc_bind: field!(Task.icvs => Icvs.proc_bind),
        data: field!(Task.data),
    },
    // The specification fixes `ompt_frame_t`.
    frame: described::Frame {
        exit: Field::new(0, WORD),
        enter: Field::new(WORD, WORD),
        exit_flags: Field::new(2 * WORD, 4),
        enter_flags: Field::new(2 * WORD + 4, 4),
    },
};

const _: () = assert!(children::RUNNING == described::RUNNING && children::INCOMPLETE == described::INCOMPLETE);

/// The language leaves open which half of a slice is its length, so look.
const SLICE: described::Slice = {
    let _ = |member_list: &MemberList| -> Box<[&Member]> { member_list.0.clone() };
    assert!(std::mem::offset_of!(MemberList, 0) == 0);
    // SAFETY: the pointer is two words, and a null one has no provenance to lose.
    let halves: [usize; 2] = unsafe { std::mem::transmute(std::ptr::slice_from_raw_parts(std::ptr::null::<u8>(), 1)) };
    described::Slice { start: Field::new(halves[0] * WORD, WORD), len: Field::new(halves[1] * WORD, WORD) }
};
