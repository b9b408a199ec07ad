//! The specification's enumerations, with its values as discriminants.

#![forbid(unsafe_code)]

macro_rules! enums {
    ($($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $value:literal,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[repr(u32)]
        pub enum $name {
            $($(#[$variant_doc])* $variant = $value,)*
        }

        impl $name {
            /// The variant that has this value in C.
            #[inline]
            pub const fn from_raw(raw: u32) -> Option<Self> {
                match raw {
                    $($value => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    )*};
}

enums! {
    /// Why a thread exists (`ompt_thread_t`).
    ThreadKind {
        /// It runs an initial task.
        Initial = 1,
        /// The runtime started it to join teams.
        Worker = 2,
        /// The runtime started it for another purpose.
        Other = 3,
        /// The runtime cannot tell.
        Unknown = 4,
    }

    /// Which end of a scope an event marks (`ompt_scope_endpoint_t`).
    Endpoint {
        /// The scope opens.
        Begin = 1,
        /// It closes.
        End = 2,
        /// It opens and closes in one event.
        BeginEnd = 3,
    }

    /// What made a task.
    TaskKind {
        /// A thread's first use of OpenMP, or a `teams` construct.
        Initial = 0x01,
        /// A parallel region.
        Implicit = 0x02,
        /// A `task` or `taskloop`.
        Explicit = 0x04,
        /// A target construct.
        Target = 0x08,
        /// A `taskwait` with dependences.
        Taskwait = 0x10,
    }

    /// Why a thread leaves a task (`ompt_task_status_t`).
    TaskStatus {
        /// The task has finished.
        Complete = 1,
        /// It met a `taskyield`.
        Yield = 2,
        /// It was cancelled.
        Cancel = 3,
        /// Its body has returned, but its event is not yet fulfilled.
        Detach = 4,
        /// Its event was fulfilled before its body returned.
        EarlyFulfill = 5,
        /// Its event was fulfilled afterwards, which completes it.
        LateFulfill = 6,
        /// It is suspended for another task.
        Switch = 7,
        /// The dependences of a `taskwait` are met.
        TaskwaitComplete = 8,
    }

    /// The type of a dependence (`ompt_dependence_type_t`).
    DependenceKind {
        /// `in`.
        In = 1,
        /// `out`.
        Out = 2,
        /// `inout`.
        Inout = 3,
        /// `mutexinoutset`.
        Mutexinoutset = 4,
        /// A doacross iteration has finished.
        Source = 5,
        /// A doacross iteration is waited for.
        Sink = 6,
        /// `inoutset`.
        Inoutset = 7,
        /// `out: omp_all_memory`.
        OutAllMemory = 34,
        /// `inout: omp_all_memory`.
        InoutAllMemory = 35,
    }

    /// A construct that shares out work (`ompt_work_t`).
    WorkKind {
        /// A loop whose schedule is not known.
        Loop = 1,
        /// `sections`.
        Sections = 2,
        /// `single`, on the thread that runs it.
        SingleExecutor = 3,
        /// `single`, on the others.
        SingleOther = 4,
        /// Fortran's `workshare`.
        Workshare = 5,
        /// `distribute`.
        Distribute = 6,
        /// `taskloop`.
        Taskloop = 7,
        /// `scope`.
        Scope = 8,
        /// A loop with a static schedule.
        LoopStatic = 10,
        /// A loop with a dynamic schedule.
        LoopDynamic = 11,
        /// A loop with a guided schedule.
        LoopGuided = 12,
        /// A loop with a schedule of the runtime's own.
        LoopOther = 13,
    }

    /// What a synchronization region is (`ompt_sync_region_t`).
    SyncKind {
        /// A barrier of unknown origin. Deprecated by OpenMP 5.1.
        Barrier = 1,
        /// Some implicit barrier. Deprecated by OpenMP 5.1.
        BarrierImplicit = 2,
        /// A `barrier` construct.
        BarrierExplicit = 3,
        /// A barrier that the runtime added.
        BarrierImplementation = 4,
        /// `taskwait`.
        Taskwait = 5,
        /// `taskgroup`.
        Taskgroup = 6,
        /// The combining of a reduction.
        Reduction = 7,
        /// The barrier that ends a worksharing construct.
        BarrierImplicitWorkshare = 8,
        /// The barrier that ends a parallel region.
        BarrierImplicitParallel = 9,
        /// The barrier that ends a `teams` region.
        BarrierTeams = 10,
    }

    /// How mutual exclusion was asked for (`ompt_mutex_t`).
    MutexKind {
        /// A simple lock.
        Lock = 1,
        /// A simple lock, without waiting.
        TestLock = 2,
        /// A nestable lock.
        NestLock = 3,
        /// A nestable lock, without waiting.
        TestNestLock = 4,
        /// `critical`.
        Critical = 5,
        /// An `atomic` that needs a lock.
        Atomic = 6,
        /// `ordered`.
        Ordered = 7,
    }

    /// How a mutex works. The specification leaves the values open; these agree with LLVM's.
    MutexImpl {
        /// Not known.
        None = 0,
        /// Waiters compete for it.
        Spin = 1,
        /// Waiters are served in order.
        Queuing = 2,
        /// It uses hardware speculation.
        Speculative = 3,
    }

    /// A target construct, apart from its `nowait` clause (`ompt_target_t`).
    TargetKind {
        /// `target`.
        Target = 1,
        /// `target enter data`, or the start of `target data`.
        EnterData = 2,
        /// `target exit data`, or the end of `target data`.
        ExitData = 3,
        /// `target update`.
        Update = 4,
    }

    /// What is done to device memory (`ompt_target_data_op_t`).
    DataOpKind {
        /// It is allocated.
        Alloc = 1,
        /// It is written from the host.
        TransferToDevice = 2,
        /// It is copied to the host or to another device.
        TransferFromDevice = 3,
        /// It is freed.
        Delete = 4,
        /// It is paired with host memory.
        Associate = 5,
        /// That pairing ends.
        Disassociate = 6,
        /// A copy in either direction, as OpenMP 6.0 runtimes report it.
        Transfer = 7,
        /// It is filled with one byte.
        Memset = 8,
    }

    /// The severity of an `error` directive (`ompt_severity_t`).
    Severity {
        /// The program goes on.
        Warning = 1,
        /// The program ends.
        Fatal = 2,
    }

    /// What a thread is doing (`ompt_state_t`).
    ThreadState {
        /// The runtime does not know the thread.
        Undefined = 0x102,
        /// Running the program outside all parallel regions.
        WorkSerial = 0x000,
        /// Running the program in a parallel region.
        WorkParallel = 0x001,
        /// Combining a reduction.
        WorkReduction = 0x002,
        /// Running a task as a free agent, for a team that it is not in. From OpenMP 6.0.
        WorkFreeAgent = 0x003,
        /// At a barrier of unknown origin. Deprecated by OpenMP 5.1.
        WaitBarrier = 0x010,
        /// At the end of a parallel region.
        WaitBarrierImplicitParallel = 0x011,
        /// At the end of a worksharing construct.
        WaitBarrierImplicitWorkshare = 0x012,
        /// At some implicit barrier. Deprecated by OpenMP 5.1.
        WaitBarrierImplicit = 0x013,
        /// At a `barrier` construct.
        WaitBarrierExplicit = 0x014,
        /// At a barrier that the runtime added.
        WaitBarrierImplementation = 0x015,
        /// At the end of a `teams` region.
        WaitBarrierTeams = 0x016,
        /// At a `taskwait`.
        WaitTaskwait = 0x020,
        /// At the end of a taskgroup.
        WaitTaskgroup = 0x021,
        /// Waiting for some mutex.
        WaitMutex = 0x040,
        /// Waiting for a lock.
        WaitLock = 0x041,
        /// Waiting to enter a critical section.
        WaitCritical = 0x042,
        /// Waiting for the lock of an `atomic`.
        WaitAtomic = 0x043,
        /// Waiting for its turn at an `ordered`.
        WaitOrdered = 0x044,
        /// Waiting for a target region.
        WaitTarget = 0x080,
        /// Waiting for data to be mapped.
        WaitTargetMap = 0x081,
        /// Waiting for a `target update`.
        WaitTargetUpdate = 0x082,
        /// In no team.
        Idle = 0x100,
        /// In the runtime, and not waiting.
        Overhead = 0x101,
    }

    /// How faithfully a runtime reports an event (`ompt_set_result_t`).
    Delivery {
        /// The event is unknown, or can no longer be asked for.
        Error = 0,
        /// It may occur, but is never reported.
        Never = 1,
        /// It cannot occur.
        Impossible = 2,
        /// Some occurrences are reported.
        Sometimes = 3,
        /// Some occurrences are reported, and every reported begin has its end.
        SometimesPaired = 4,
        /// Every occurrence is reported.
        Always = 5,
    }
}
