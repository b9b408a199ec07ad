//! The settings (ICVs) that each task has its own copy of.

/// How a loop's iterations are shared out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum ScheduleKind {
    Static = 1,
    Dynamic = 2,
    Guided = 3,
    Auto = 4,
}

impl ScheduleKind {
    /// From an `omp_sched_t` without modifiers.
    pub fn from_raw(raw: u32) -> Option<Self> {
        [Self::Static, Self::Dynamic, Self::Guided, Self::Auto].into_iter().find(|&kind| kind as u32 == raw)
    }
}

/// Where a team's threads are placed. The values are those of `omp_proc_bind_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum ProcBind {
    /// Threads are not bound.
    False = 0,
    /// Threads are bound, and the runtime chooses how.
    True = 1,
    /// Every thread runs on the primary thread's place.
    Primary = 2,
    /// Threads take the places next to the primary thread's.
    Close = 3,
    /// Threads spread evenly over the places.
    Spread = 4,
}

/// A task's data-environment ICVs. They fit half a cache line, so a new task simply copies them.
#[derive(Clone, Copy, Debug, Eq)]
#[repr(C)]
pub struct Icvs {
    /// `def-allocator-var`, as an `omp_allocator_handle_t`.
    pub default_allocator: usize,
    /// The first element of `nthreads-var`; the others follow from the nesting level.
    pub num_threads: u32,
    /// `thread-limit-var`.
    pub thread_limit: u32,
    /// `default-device-var`.
    pub default_device: i32,
    /// The chunk size of `run-sched-var`; zero when none was given, and [`NO_SCHEDULE`] when no schedule was.
    pub schedule_chunk: u32,
    /// `max-active-levels-var`.
    pub max_active_levels: u32,
    /// The kind of `run-sched-var`.
    pub schedule_kind: ScheduleKind,
    /// Whether `run-sched-var` has the `monotonic` modifier.
    pub schedule_monotonic: bool,
    /// `dyn-var`.
    pub dynamic: bool,
    /// The first element of `bind-var`; the others follow from the nesting level.
    pub proc_bind: ProcBind,
}

/// Each compiler's runtime has its own default for `run-sched-var`, so the engine keeps track of whether one is needed.
pub use omp_layout::NO_SCHEDULE;

impl Icvs {
    /// The size that a team gets if none is asked for, unless there are too few threads.
    #[inline]
    pub fn default_size(&self) -> u32 {
        self.num_threads.min(self.thread_limit)
    }

    /// The chunk size of `run-sched-var`, or zero; `None` if nothing has chosen a schedule.
    pub fn chosen_chunk(&self) -> Option<u32> {
        Some(self.schedule_chunk).filter(|&chunk| chunk != NO_SCHEDULE)
    }
}

/// Each fork compares them, and field by field that would be a good part of its cost.
impl PartialEq for Icvs {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        const _: () = assert!(size_of::<Icvs>() == size_of::<(usize, [u32; 5], [u8; 4])>());
        // SAFETY: the fields are integers, and leave no padding.
        let bytes = |icvs: &Self| unsafe { std::mem::transmute::<Self, [u8; size_of::<Self>()]>(*icvs) };
        bytes(self) == bytes(other)
    }
}

/// The most threads that one team may have.
pub const MAX_THREADS: u32 = 32_768;

/// The most active regions that may nest.
pub const MAX_ACTIVE_LEVELS: u32 = 255;
