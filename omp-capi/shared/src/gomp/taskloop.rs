//! `taskloop`. Each task's block starts with its two bounds, and then the address of any reductions' description.

use std::mem::MaybeUninit;
use std::ops::Range;

use omp_engine::raw::call::BlockFunction;
use omp_engine::raw::{NewTask, Taskgroup, Taskloop, TaskloopBody, TaskloopSize, Thread, spawn};
use omp_engine::site::Site;
use omp_ompt::TaskFlags;
use smallvec::SmallVec;

use super::reduce::Reductions;
use super::task::{Construct, Outline, clauses};
use crate::abi::{Index, list, thread, trips};

// `GOMP_TASK_FLAG_*`.
const UP: u32 = 1 << 8;
const GRAINSIZE: u32 = 1 << 9;
const IF: u32 = 1 << 10;
const NOGROUP: u32 = 1 << 11;
const REDUCTION: u32 = 1 << 12;
const STRICT: u32 = 1 << 14;

enum Block {
    /// The creator's own, while it waits.
    Borrowed(usize),
    Copied(SmallVec<[MaybeUninit<u8>; 64]>),
}

struct Pattern {
    outline: Outline,
    block: Block,
    first: u64,
    step: u64,
}

impl Pattern {
    #[inline(always)]
    fn data(&self) -> *const u8 {
        match &self.block {
            Block::Borrowed(address) => *address as *const u8,
            Block::Copied(bytes) => bytes.as_ptr().cast(),
        }
    }

    #[inline(always)]
    fn bounds(&self, iterations: Range<u64>) -> [u64; 2] {
        [iterations.start, iterations.end].map(|at| self.first.wrapping_add(at.wrapping_mul(self.step)))
    }
}

impl TaskloopBody for Pattern {
    #[inline(always)]
    fn instantiate(&self, thread: &'static Thread, iterations: Range<u64>, _is_last: bool) -> NewTask {
        // SAFETY: the block is the compiler's, and starts with the bounds.
        unsafe {
            let (task, copy) = self.outline.instantiate(thread, self.data());
            copy.cast::<[u64; 2]>().write(self.bounds(iterations));
            task
        }
    }

    /// A body writes to its block only if that was constructed, which a lazy loop's is not. So one copy serves all.
    #[inline(always)]
    fn run(&self, thread: &'static Thread, tasks: impl Iterator<Item = (Range<u64>, bool)>) {
        if self.outline.clauses.contains(TaskFlags::FINAL) {
            return tasks.for_each(|(iterations, _)| {
                spawn::run_immediately(thread, self.instantiate(thread, iterations, false))
            });
        }
        // SAFETY: the block is the compiler's, starts with the bounds, and is what the function takes.
        unsafe {
            let (lender, copy) = self.outline.instantiate(thread, self.data());
            for (iterations, _) in tasks {
                copy.cast::<[u64; 2]>().write(self.bounds(iterations));
                spawn::run_unrecorded(thread, || (self.outline.function)(copy.cast()));
            }
            lender.discard(thread);
        }
    }
}

/// # Safety
/// The arguments are those of `GOMP_taskloop`.
unsafe fn taskloop<T: Index>(
    outline: Outline,
    data: *mut u8,
    flags: u32,
    amount: u64,
    range: Range<T>,
    step: u64,
    site: Site,
) {
    let thread = thread();
    let task_size = match (flags & GRAINSIZE != 0, flags & STRICT != 0) {
        (true, true) => TaskloopSize::StrictGrainsize(amount),
        (true, false) => TaskloopSize::Grainsize(amount),
        // What libgomp makes of no clause. That decides which iterations share a `firstprivate` copy.
        (false, _) if amount == 0 => TaskloopSize::Tasks(thread.team().size().into()),
        (false, _) => TaskloopSize::Tasks(amount),
    };
    // `construct` copies from the original variables, which may have changed by the time a lazy task is made.
    let can_be_lazy = flags & IF != 0 && outline.construct.is_none() && outline.priority <= 0;
    if flags & NOGROUP == 0 {
        Taskgroup::begin(thread, site);
        if flags & REDUCTION != 0 {
            // SAFETY: the flag says that the address is there.
            unsafe { data.cast::<u64>().add(2).cast::<Reductions>().read() }.register(thread);
        }
    }
    // SAFETY: without `construct`, the block has this size.
    let copy = || Block::Copied(unsafe { list(data.cast(), outline.size) }.into());
    let block = if can_be_lazy && flags & NOGROUP != 0 { copy() } else { Block::Borrowed(data as usize) };
    let trips = trips(range.start, range.end, false, flags & UP != 0, step);
    let pattern = Pattern { outline, block, first: range.start.widen(), step };
    Taskloop::spawn(thread, Taskloop { trips, task_size, can_be_lazy }, pattern, site);
    if flags & NOGROUP == 0 {
        Taskgroup::end(thread, site);
    }
}

macro_rules! taskloops {
    ($($name:ident $index:ty, |$flags:ident, $step:ident| $counts_up:expr;)+) => {$(entry! {
        fn $name(site; function: BlockFunction, data: *mut u8, construct: Option<Construct>, size: usize, align: usize, $flags: u32,
                amount: u64, priority: i32, first: $index, end: $index, $step: $index) {
            let outline = Outline { function, construct, size, align, clauses: clauses($flags, $flags & IF != 0), priority };
            let flags = if $counts_up { $flags | UP } else { $flags & !UP };
            // SAFETY: these are the compiler's arguments.
            unsafe { taskloop(outline, data, flags, amount, first..end, $step.widen(), site) }
        }
    })+};
}

taskloops! {
    GOMP_taskloop i64, |flags, step| step > 0;
    GOMP_taskloop_ull u64, |flags, step| flags & UP != 0;
}
