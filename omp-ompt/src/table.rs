//! The one list of events. Everything that exists once per event is generated from it.
//!
//! A row is `number BIT method Struct { fields }`, where the number is the event's `ompt_callbacks_t`.
//! The fields of a `direct` event are its C callback's arguments, one for one and in order, so both C adapters are
//! generated as well. A `custom` event needs a conversion of its own in each direction. Those of the
//! `device` events are in [`crate::device`].

/// Calls `$then!` with the table.
macro_rules! event_table {
    ($then:ident) => {
        $then! {
            direct {
                /// A thread starts to take part in OpenMP. This is its first event.
                1 THREAD_BEGIN thread_begin ThreadBegin<'a> {
                    /// Why it exists.
                    kind: ThreadKind,
                    /// The thread.
                    thread: &'a Data,
                }
                /// A thread's last event.
                2 THREAD_END thread_end ThreadEnd<'a> {
                    /// The thread.
                    thread: &'a Data,
                }
                /// A task starts a `parallel` or `teams` region.
                3 PARALLEL_BEGIN parallel_begin ParallelBegin<'a> {
                    /// The task that met the construct.
                    parent: &'a Data,
                    /// Its frame.
                    parent_frame: &'a FrameCell,
                    /// The new region.
                    region: &'a Data,
                    /// How many threads or teams it asks for.
                    requested: usize,
                    /// What kind of region it is.
                    flags: ParallelFlags,
                    /// Where the program asked for it.
                    codeptr: CodePtr,
                }
                /// A `parallel` or `teams` region has ended.
                4 PARALLEL_END parallel_end ParallelEnd<'a> {
                    /// The region.
                    region: &'a Data,
                    /// The task that resumes.
                    parent: &'a Data,
                    /// What kind of region it was.
                    flags: ParallelFlags,
                    /// Where the program asked for it.
                    codeptr: CodePtr,
                }
                /// A task creates another.
                5 TASK_CREATE task_create TaskCreate<'a> {
                    /// The creator.
                    parent: &'a Data,
                    /// Its frame.
                    parent_frame: &'a FrameCell,
                    /// The new task.
                    task: &'a Data,
                    /// The new task's kind and clauses.
                    flags: TaskFlags,
                    /// Whether it has a `depend` clause.
                    has_dependences: bool,
                    /// Where the program asked for it.
                    codeptr: CodePtr,
                }
                /// A thread leaves one task for another, or a task's status changes.
                6 TASK_SCHEDULE task_schedule TaskSchedule<'a> {
                    /// The task that is left.
                    prior: &'a Data,
                    /// Why.
                    status: TaskStatus,
                    /// The task that runs next; `None` if the thread does not switch.
                    next: Option<&'a Data>,
                }
                /// A thread begins or ends an initial task, or its part of a region.
                7 IMPLICIT_TASK implicit_task ImplicitTask<'a> {
                    /// Begin or end.
                    endpoint: Endpoint,
                    /// The region; may be `None` at the end.
                    region: Option<&'a Data>,
                    /// The task.
                    task: &'a Data,
                    /// The number of threads or teams; may be zero at the end.
                    team_size: usize,
                    /// The thread or team number; 1 for an initial task outside `teams`.
                    index: usize,
                    /// `INITIAL` or `IMPLICIT`.
                    flags: TaskFlags,
                }
                /// A task begins or ends waiting within a synchronization region.
                16 SYNC_REGION_WAIT sync_region_wait SyncRegionWait<'a> {
                    /// Which construct.
                    kind: SyncKind,
                    /// Begin or end.
                    endpoint: Endpoint,
                    /// The enclosing region; `None` at the end of the barrier that closes it.
                    region: Option<&'a Data>,
                    /// The task that met the construct.
                    task: &'a Data,
                    /// Where the program asked for it.
                    codeptr: CodePtr,
                }
                /// A task has released a mutex.
                17 MUTEX_RELEASED mutex_released MutexReleased {
                    /// Which construct or routine.
                    kind: MutexKind,
                    /// Which mutex.
                    wait_id: WaitId,
                    /// Where the program asked for it.
                    codeptr: CodePtr,
                }
                /// A new task has to wait for an unfinished one.
                19 TASK_DEPENDENCE task_dependence TaskDependence<'a> {
                    /// The task that must finish first.
                    source: &'a Data,
                    /// The task that waits.
                    sink: &'a Data,
                }
                /// A task begins or ends a worksharing, `distribute` or `taskloop` construct.
                20 WORK work Work<'a> {
                    /// Which construct.
                    kind: WorkKind,
                    /// Begin or end.
                    endpoint: Endpoint,
                    /// The enclosing parallel region.
                    region: &'a Data,
                    /// The task that met the construct.
                    task: &'a Data,
                    /// The number of iterations or sections, or 1 for `single`; may be zero at the end.
                    count: u64,
                    /// Where the program asked for it.
                    codeptr: CodePtr,
                }
                /// The chosen thread begins or ends a `masked` region.
                21 MASKED masked Masked<'a> {
                    /// Begin or end.
                    endpoint: Endpoint,
                    /// The enclosing parallel region.
                    region: &'a Data,
                    /// The task that met the construct.
                    task: &'a Data,
                    /// Where the program asked for it.
                    codeptr: CodePtr,
                }
                /// A task begins or ends a barrier, `taskwait` or `taskgroup`.
                23 SYNC_REGION sync_region SyncRegion<'a> {
                    /// Which construct.
                    kind: SyncKind,
                    /// Begin or end.
                    endpoint: Endpoint,
                    /// The enclosing region; `None` at the end of the barrier that closes it.
                    region: Option<&'a Data>,
                    /// The task that met the construct.
                    task: &'a Data,
                    /// Where the program asked for it.
                    codeptr: CodePtr,
                }
                /// A lock has been initialized.
                24 LOCK_INIT lock_init LockInit {
                    /// Which construct or routine.
                    kind: MutexKind,
                    /// The program's hint.
                    hint: SyncHint,
                    /// How the mutex works.
                    implementation: MutexImpl,
                    /// Which mutex.
                    wait_id: WaitId,
                    /// Where the program asked for it.
                    codeptr: CodePtr,
                }
                /// A lock is being destroyed.
                25 LOCK_DESTROY lock_destroy LockDestroy {
                    /// Which construct or routine.
                    kind: MutexKind,
                    /// Which mutex.
                    wait_id: WaitId,
                    /// Where the program asked for it.
                    codeptr: CodePtr,
                }
                /// A task asks for a mutex.
                26 MUTEX_ACQUIRE mutex_acquire MutexAcquire {
                    /// Which construct or routine.
                    kind: MutexKind,
                    /// The program's hint.
                    hint: SyncHint,
                    /// How the mutex works.
                    implementation: MutexImpl,
                    /// Which mutex.
                    wait_id: WaitId,
                    /// Where the program asked for it.
                    codeptr: CodePtr,
                }
                /// A task has got a mutex.
                27 MUTEX_ACQUIRED mutex_acquired MutexAcquired {
                    /// Which construct or routine.
                    kind: MutexKind,
                    /// Which mutex.
                    wait_id: WaitId,
                    /// Where the program asked for it.
                    codeptr: CodePtr,
                }
                /// The owner of a nestable lock sets it again (begin), or unsets it and still owns it (end).
                28 NEST_LOCK nest_lock NestLock {
                    /// Begin or end.
                    endpoint: Endpoint,
                    /// Which mutex.
                    wait_id: WaitId,
                    /// Where the program asked for it.
                    codeptr: CodePtr,
                }
                /// A thread has performed a `flush`.
                29 FLUSH flush Flush<'a> {
                    /// The thread.
                    thread: &'a Data,
                    /// Where the program asked for it.
                    codeptr: CodePtr,
                }
                /// A task cancels a construct, finds it cancelled, or is discarded.
                30 CANCEL cancel Cancel<'a> {
                    /// The task.
                    task: &'a Data,
                    /// What is cancelled, and what happened.
                    flags: CancelFlags,
                    /// Where the program asked for it.
                    codeptr: CodePtr,
                }
                /// A task begins or ends combining partial results.
                31 REDUCTION reduction Reduction<'a> {
                    /// Which construct.
                    kind: SyncKind,
                    /// Begin or end.
                    endpoint: Endpoint,
                    /// The enclosing region; `None` at the end of the barrier that closes it.
                    region: Option<&'a Data>,
                    /// The task that met the construct.
                    task: &'a Data,
                    /// Where the program asked for it.
                    codeptr: CodePtr,
                }
            }
            custom {
                /// The program calls `omp_control_tool`.
                11 CONTROL_TOOL control_tool ControlTool<'a> {
                    /// What it asks for.
                    command: ControlCommand,
                    /// A value whose meaning is the tool's.
                    modifier: u64,
                    /// An address whose meaning is the tool's.
                    arg: usize,
                    /// Where the program asked for it.
                    codeptr: CodePtr,
                    /// Set this to answer. It starts as `NO_CALLBACK`.
                    reply: &'a Cell<ControlReply>,
                }
                /// The dependences of a new task, or of a doacross `ordered` construct.
                18 DEPENDENCES dependences Dependences<'a> {
                    /// The task.
                    task: &'a Data,
                    /// Its dependences.
                    dependences: &'a [Dependence],
                }
                /// A task starts a section or some iterations.
                32 DISPATCH dispatch Dispatch<'a> {
                    /// The enclosing parallel region.
                    region: &'a Data,
                    /// The task that runs them.
                    task: &'a Data,
                    /// What it starts.
                    item: WorkItem,
                }
                /// The program meets an `error` directive.
                37 ERROR error Error<'a> {
                    /// Whether the program goes on.
                    severity: Severity,
                    /// The directive's message.
                    message: &'a str,
                    /// Where the program asked for it.
                    codeptr: CodePtr,
                }
            }
            device {
                /// A device is about to be used for the first time.
                12 DEVICE_INITIALIZE device_initialize DeviceInitialize<'a> {
                    /// The device's number.
                    device_num: i32,
                    /// What kind of device it is.
                    kind: &'a CStr,
                    /// Its clock and its trace.
                    device: Device,
                    /// How to use its routines.
                    documentation: Option<&'a CStr>,
                }
                /// A device's last event.
                13 DEVICE_FINALIZE device_finalize DeviceFinalize {
                    /// The device's number.
                    device_num: i32,
                }
                /// Code has been loaded onto a device.
                14 DEVICE_LOAD device_load DeviceLoad<'a> {
                    /// The device's number.
                    device_num: i32,
                    /// The file that holds the code.
                    file: Option<&'a CStr>,
                    /// Where in the file.
                    offset_in_file: Option<u64>,
                    /// The virtual address that the file gives it.
                    address_in_file: Option<usize>,
                    /// Its size.
                    bytes: usize,
                    /// Where a copy lies on the host, or zero.
                    host_address: usize,
                    /// Where it lies on the device, or zero.
                    device_address: usize,
                    /// Identifies it when it is unloaded.
                    module: u64,
                }
                /// Code is about to be unloaded from a device.
                15 DEVICE_UNLOAD device_unload DeviceUnload {
                    /// The device's number.
                    device_num: i32,
                    /// What its load event called it.
                    module: u64,
                }
                /// A target construct begins or ends. `target data` shows as an `EnterData` and an `ExitData`.
                33 TARGET target Target<'a> {
                    /// Which construct.
                    construct: TargetConstruct,
                    /// Begin or end.
                    endpoint: Endpoint,
                    /// The device's number.
                    device_num: i32,
                    /// The task that met the construct.
                    task: &'a Data,
                    /// The target task that carries the construct out.
                    target_task: &'a Data,
                    /// The construct.
                    target: &'a Data,
                    /// Where the program asked for it.
                    codeptr: CodePtr,
                }
                /// An operation on device memory begins or ends, for a construct or for a routine.
                34 TARGET_DATA_OP target_data_op TargetDataOp<'a> {
                    /// Begin or end.
                    endpoint: Endpoint,
                    /// The target task that carries the construct out.
                    target_task: &'a Data,
                    /// The construct; for a routine, a word that holds zero.
                    target: &'a Data,
                    /// The operation.
                    operation: &'a Data,
                    /// What is done.
                    op: DataOp,
                    /// Where the program asked for it.
                    codeptr: CodePtr,
                }
                /// The launch of a kernel begins or ends.
                35 TARGET_SUBMIT target_submit TargetSubmit<'a> {
                    /// Begin or end.
                    endpoint: Endpoint,
                    /// The construct.
                    target: &'a Data,
                    /// The operation.
                    operation: &'a Data,
                    /// How many teams it asks for; zero leaves that to the device.
                    requested_teams: u32,
                }
                /// A construct has mapped its items, or is about to unmap them.
                36 TARGET_MAP target_map TargetMap<'a> {
                    /// The construct.
                    target: &'a Data,
                    /// The items, with user-defined mappers applied.
                    items: &'a [MapItem],
                    /// Where the program asked for it.
                    codeptr: CodePtr,
                }
                /// A batch of the records that [`Device::start_trace`] asked for. C has no number for it.
                63 DEVICE_TRACE device_trace DeviceTrace<'a> {
                    /// The device's number.
                    device_num: i32,
                    /// The records, in the order in which they were completed.
                    records: &'a [TraceRecord],
                }
            }
        }
    };
}

pub(crate) use event_table;
