//! Sets of flags, with the specification's values.

#![forbid(unsafe_code)]

use crate::TaskKind;

/// As `bitflags!`, but without the parser that it would build for each type.
macro_rules! flag_sets {
    ($($(#[doc = $doc:literal])* pub struct $name:ident: $bits:ty { $($flags:tt)* })*) => {$(
        $(#[doc = $doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
        pub struct $name($bits);

        bitflags::bitflags! { impl $name: $bits { $($flags)* } }

        impl std::fmt::Debug for $name {
            #[inline]
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                let names = |f: &mut std::fmt::Formatter| match self.0 {
                    0 => f.write_str("0x0"),
                    _ => bitflags::parser::to_writer(self, f),
                };
                f.debug_tuple(stringify!($name)).field(&std::fmt::from_fn(names)).finish()
            }
        }
    )*};
}
pub(crate) use flag_sets;

flag_sets! {
    /// A task's kind and properties (`ompt_task_flag_t`).
    pub struct TaskFlags: u32 {
        /// The task that a thread starts with.
        const INITIAL = TaskKind::Initial as u32;
        /// A member's part of a parallel region.
        const IMPLICIT = TaskKind::Implicit as u32;
        /// Made by `task` or `taskloop`.
        const EXPLICIT = TaskKind::Explicit as u32;
        /// Made by a target construct.
        const TARGET = TaskKind::Target as u32;
        /// Stands for a `taskwait` with dependences.
        const TASKWAIT = TaskKind::Taskwait as u32;
        /// Its creator waits for it.
        const UNDEFERRED = 0x0800_0000;
        /// It may move between threads.
        const UNTIED = 0x1000_0000;
        /// All its descendants run immediately.
        const FINAL = 0x2000_0000;
        /// It may share its creator's data environment.
        const MERGEABLE = 0x4000_0000;
        /// It shares its creator's data environment.
        const MERGED = 0x8000_0000;
    }

    /// A parallel region's properties (`ompt_parallel_flag_t`).
    pub struct ParallelFlags: u32 {
        /// The program calls the primary thread's body itself.
        const INVOKER_PROGRAM = 0x1;
        /// The runtime calls it.
        const INVOKER_RUNTIME = 0x2;
        /// This runtime's own: the workers are free agents. Each thread number but 0 may begin and end any number of
        /// implicit tasks, or none, and only the primary thread has the closing barrier.
        const OPEN = 0x1000_0000;
        /// A `teams` region.
        const LEAGUE = 0x4000_0000;
        /// A `parallel` region.
        const TEAM = 0x8000_0000;
    }

    /// What is cancelled, and what happened (`ompt_cancel_flag_t`).
    pub struct CancelFlags: u32 {
        /// A parallel region.
        const PARALLEL = 0x01;
        /// A `sections` region.
        const SECTIONS = 0x02;
        /// A worksharing loop.
        const LOOP = 0x04;
        /// A taskgroup.
        const TASKGROUP = 0x08;
        /// This task cancels it.
        const ACTIVATED = 0x10;
        /// This task finds it cancelled.
        const DETECTED = 0x20;
        /// This task is dropped before it starts.
        const DISCARDED_TASK = 0x40;
    }

    /// A map item's type and modifiers (`ompt_target_map_flag_t`).
    pub struct MapFlags: u32 {
        /// `to`, or half of `tofrom`.
        const TO = 0x01;
        /// `from`, or the other half.
        const FROM = 0x02;
        /// `alloc`.
        const ALLOC = 0x04;
        /// `release`.
        const RELEASE = 0x08;
        /// `delete`.
        const DELETE = 0x10;
        /// No clause names the item.
        const IMPLICIT = 0x20;
        /// `always`.
        const ALWAYS = 0x40;
        /// `present`.
        const PRESENT = 0x80;
        /// `close`.
        const CLOSE = 0x100;
        /// The device uses the host's own memory for it.
        const SHARED = 0x200;
    }

    /// The program's hint for a lock or critical section (`omp_sync_hint_t`).
    pub struct SyncHint: u32 {
        /// Threads seldom compete for it.
        const UNCONTENDED = 0x1;
        /// They often do.
        const CONTENDED = 0x2;
        /// Speculation would not pay.
        const NONSPECULATIVE = 0x4;
        /// Speculation would pay.
        const SPECULATIVE = 0x8;
    }
}

impl TaskFlags {
    /// The kind that these flags name.
    #[inline]
    pub fn kind(self) -> TaskKind {
        [TaskKind::Initial, TaskKind::Implicit, TaskKind::Target, TaskKind::Taskwait]
            .into_iter()
            .find(|&kind| self.contains(kind.into()))
            .unwrap_or(TaskKind::Explicit)
    }
}

impl From<TaskKind> for TaskFlags {
    #[inline]
    fn from(kind: TaskKind) -> Self {
        Self::from_bits_retain(kind as u32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_prints_its_names_and_any_other_bits() {
        let sets = [SyncHint::empty(), SyncHint::CONTENDED | SyncHint::SPECULATIVE, SyncHint::from_bits_retain(0x11)];
        let expected = "[SyncHint(0x0), SyncHint(CONTENDED | SPECULATIVE), SyncHint(UNCONTENDED | 0x10)]";
        assert_eq!(format!("{sets:?}"), expected);
    }
}
