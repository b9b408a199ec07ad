//! Where the fields that debuggers read lie. [`omp_layout`] says what each must mean.

use omp_layout::{self as described, Field, Layout};

use super::Process;
use super::describe::field;
use super::globals::Globals;
use crate::affinity::Placement;
use crate::icv::Icvs;
use crate::sync::children;
use crate::task::SharedTask;
use crate::team::{LocalMember, MemberList, PrimaryOnly, Rank, SharedMember, Team};
use crate::thread::registry::ThreadList;
use crate::thread::{SharedThread, Thread};

const WORD: usize = size_of::<usize>();

pub(super) const LAYOUT: Layout = Layout {
    magic: described::MAGIC,
    version: described::VERSION,
    process: described::Process { threads: field!(Process.threads), globals: field!(Process.globals) },
    thread_list: described::ThreadList { first: field!(ThreadList.first) },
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
        next: field!(SharedThread.identity.next),
        lwp: field!(SharedThread.identity.lwp),
        pthread: field!(SharedThread.identity.pthread),
        generation: field!(SharedThread.identity.generation),
        task: field!(Thread.task),
        member: field!(Thread.member),
        home: field!(Thread.home),
        wait_state: field!(Thread.waiting.state),
        wait_id: field!(Thread.waiting.id),
        data: field!(SharedThread.data),
    },
    member: described::Member {
        team: field!(SharedMember.team),
        num: field!(SharedMember.num),
        thread_num: field!(SharedMember.thread_num),
        thread: field!(SharedMember.thread),
        region: field!(LocalMember.counters.region),
        phase: field!(LocalMember.counters.phase),
        first_place: field!(LocalMember.placement => Placement.first),
        places: field!(LocalMember.placement => Placement.count),
        implicit: field!(LocalMember.implicit),
    },
    team: described::Team {
        level: field!(Team.level),
        active_level: field!(Team.active_level),
        parent: field!(Team.parent),
        size: field!(Team.size),
        first_seat: field!(Team.guests.first),
        seats_end: field!(Team.seats_end),
        is_open: field!(Team.is_open),
        is_lent: field!(Team.is_lent),
        member_list: field!(Team.member_list),
        region: field!(Team.own => PrimaryOnly.region),
        cancelled: field!(Team.cancelled),
        open_events: field!(Team.open_events),
        team_num: field!(Team.rank => Rank.num),
        num_teams: field!(Team.rank => Rank.of),
        data: field!(Team.data),
    },
    task: described::Task {
        parent: field!(SharedTask.parent),
        suspended: field!(SharedTask.link),
        member: field!(SharedTask.member),
        flags: field!(SharedTask.flags),
        id: field!(SharedTask.id),
        stamp: field!(SharedTask.stamp),
        code: field!(SharedTask.code),
        frame: field!(SharedTask.frame),
        local_children: field!(SharedTask.children.local),
        shared_children: field!(SharedTask.children.shared),
        default_allocator: field!(SharedTask.icvs => Icvs.default_allocator),
        num_threads: field!(SharedTask.icvs => Icvs.num_threads),
        thread_limit: field!(SharedTask.icvs => Icvs.thread_limit),
        default_device: field!(SharedTask.icvs => Icvs.default_device),
        schedule_kind: field!(SharedTask.icvs => Icvs.schedule_kind),
        schedule_chunk: field!(SharedTask.icvs => Icvs.schedule_chunk),
        schedule_monotonic: field!(SharedTask.icvs => Icvs.schedule_monotonic),
        max_active_levels: field!(SharedTask.icvs => Icvs.max_active_levels),
        dynamic: field!(SharedTask.icvs => Icvs.dynamic),
        proc_bind: field!(SharedTask.icvs => Icvs.proc_bind),
        data: field!(SharedTask.data),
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
    let _ = |member_list: &MemberList| -> Box<[&SharedMember]> { member_list.0.clone() };
    assert!(std::mem::offset_of!(MemberList, 0) == 0);
    // SAFETY: the pointer is two words, and a null one has no provenance to lose.
    let halves: [usize; 2] = unsafe { std::mem::transmute(std::ptr::slice_from_raw_parts(std::ptr::null::<u8>(), 1)) };
    described::Slice { start: Field::new(halves[0] * WORD, WORD), len: Field::new(halves[1] * WORD, WORD) }
};
