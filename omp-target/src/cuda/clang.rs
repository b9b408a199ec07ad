//! What clang's code expects of the host. Each image holds LLVM's runtime for devices, which reads these records.

use std::ffi::{CStr, CString};

use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSymbol};
use smallvec::SmallVec;

use super::attribute;
use super::driver::{CUdevice_attribute, CUfunction_attribute, Result, call};
use super::module::{Kernel, Maker, Module, run_alone};
use super::stream::{Shape, Stream};
use crate::backend::{Convention, Launch, Queue};
use crate::library::{Entry, EntryKind};
use crate::{device, host};

const WARP: u32 = 32;
// LLVM's defaults, which programs are tuned to.
const DEFAULT_TEAMS: u32 = 3200;
const DEFAULT_THREADS: u32 = 128;
/// A kernel has to ask for more shared memory than this.
const USUAL_SHARED_BYTES: u32 = 32 << 10;

// `OMP_TGT_EXEC_MODE_*`.
const BARE: u8 = 0;
const GENERIC: u8 = 1;
const SPMD: u8 = 2;
const SPMD_NO_LOOP: u8 = 6;

/// `DeviceEnvironmentTy`.
#[derive(Clone, Copy)]
#[repr(C)]
struct DeviceEnvironment {
    debug_kind: u32,
    devices: i32,
    number: i32,
    shared_bytes: u32,
    ticks_per_second: u64,
    indirect_calls: usize,
    indirect_call_count: usize,
    warps: u64,
}

/// `ConfigurationEnvironmentTy`. A count that is not positive is unknown.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Configuration {
    _for_the_device: [u8; 2],
    mode: u8,
    fewest_threads: i32,
    most_threads: i32,
    _teams: [i32; 2],
    reduction_size: i32,
    reduction_slots: i32,
}

/// The number in the `sm_90` that the image was built for.
pub fn generation(image: &[u8]) -> Option<u32> {
    /// The last version of NVIDIA's ELF ABI that has it in the lowest byte of the flags.
    const FIRST_ABI: u8 = 7;
    image.get(if *image.get(8)? <= FIRST_ABI { 48 } else { 49 }).map(|&byte| byte.into())
}

pub fn load(stream: &Stream, image: &[u8], entries: &[Entry]) -> Result<Module> {
    let file = ElfFile64::<LittleEndian>::parse(image).map_err(|error| format!("it is damaged: {error}"))?;
    let mut module = Module::new(stream.context, image.as_ptr())?;
    module.add_kernels(entries, |module, name, _| {
        let name = CString::new([name.to_bytes(), b"_kernel_environment"].concat()).unwrap_or_default();
        Ok(Maker::Clang(module.get(stream, &name, 1).map_or_else(Configuration::default, |found| found[0])))
    })?;
    describe_device(stream, &mut module, entries)?;
    if let Some(initializer) = module.function(c"nvptx$device$init") {
        list_functions(
            stream,
            &mut module,
            &file,
            "__init_array_object_",
            [c"__init_array_start", c"__init_array_end"],
        )?;
        run_alone(stream, initializer)?;
    }
    if let Some(finalizer) = module.function(c"nvptx$device$fini") {
        list_functions(
            stream,
            &mut module,
            &file,
            "__fini_array_object_",
            [c"__fini_array_start", c"__fini_array_end"],
        )?;
        module.finalizer = Some(finalizer);
    }
    stream.wait().map(|()| module)
}

fn describe_device(stream: &Stream, module: &mut Module, entries: &[Entry]) -> Result {
    // Pairs of a host address and the device's, in order.
    let mut calls = Vec::new();
    for entry in entries {
        let size = match entry.kind {
            EntryKind::Function => 1,
            EntryKind::VirtualTable(size) => size,
            _ => continue,
        };
        let Some(address) = module.get::<usize>(stream, &entry.name, 1) else { continue };
        calls.extend((0..size).step_by(size_of::<usize>()).map(|offset| [entry.host + offset, address[0] + offset]));
    }
    calls.sort_unstable();
    let context = stream.context;
    let threads = attribute(context.device, CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
    let environment = DeviceEnvironment {
        debug_kind: 0,
        devices: device::count(),
        number: context.number,
        shared_bytes: 0,
        ticks_per_second: 1_000_000_000,
        indirect_calls: if calls.is_empty() { 0 } else { module.add_table(stream, calls.as_flattened())? },
        indirect_call_count: calls.len(),
        warps: (context.processors * (threads / WARP)).into(),
    };
    module.set(stream, c"__omp_rtl_device_environment", environment);
    Ok(())
}

/// NVIDIA's linker makes no array of constructors or destructors. Each has a variable, whose name ends in its priority.
fn list_functions(
    stream: &Stream,
    module: &mut Module,
    file: &ElfFile64<LittleEndian>,
    prefix: &str,
    [start, end]: [&CStr; 2],
) -> Result {
    let mut names: Vec<_> =
        file.symbols().filter_map(|symbol| symbol.name().ok()).filter(|name| name.starts_with(prefix)).collect();
    names.sort_by_key(|name| name.rsplit('_').next().and_then(|priority| priority.parse::<u16>().ok()));
    let functions = names.into_iter().filter_map(|name| module.get::<usize>(stream, &CString::new(name).ok()?, 1));
    let functions: Vec<usize> = functions.flatten().collect();
    let table = module.add_table(stream, &functions)?;
    module.set(stream, start, table);
    module.set(stream, end, table + size_of_val(&functions[..]));
    Ok(())
}

/// `value`, unless `bound` is positive and lower.
fn at_most(value: u32, bound: impl TryInto<u32>) -> u32 {
    bound.try_into().ok().filter(|&bound| bound > 0).map_or(value, |bound| bound.min(value))
}

impl Configuration {
    /// The numbers of teams and of threads in each, as LLVM's library chooses them.
    fn grid(&self, most_threads: u32, launch: &Launch) -> (u32, u32) {
        let (settings, [teams, ..], [limit, ..]) = (host::settings(), launch.teams, launch.thread_limit);
        let wanted = match limit {
            0 => DEFAULT_THREADS.max(self.fewest_threads.max(0).cast_unsigned()),
            // The team's main thread has a warp to itself.
            _ if self.mode == GENERIC => limit.saturating_add(WARP),
            _ => limit,
        };
        let mut threads = at_most(at_most(wanted.min(most_threads), self.most_threads), settings.teams_thread_limit);
        let iterations = u32::try_from(launch.iterations).unwrap_or(u32::MAX);
        let teams = match self.mode {
            _ if teams > 0 => teams,
            SPMD_NO_LOOP => return (launch.iterations.div_ceil(threads.into()).max(1) as u32, threads),
            _ if iterations == 0 => DEFAULT_TEAMS,
            SPMD => {
                // A short loop gets smaller teams, to reach more of the processors.
                if limit == 0 {
                    threads = threads.min(iterations.div_ceil(DEFAULT_TEAMS).next_power_of_two().max(WARP));
                }
                iterations.div_ceil(threads).min(DEFAULT_TEAMS)
            }
            _ => iterations.min(DEFAULT_TEAMS),
        };
        (at_most(teams, settings.num_teams), threads)
    }

    /// # Safety
    /// The kernel takes these arguments.
    pub unsafe fn launch(&self, kernel: &Kernel, stream: &Stream, arguments: &[usize], launch: &Launch) -> Result<u32> {
        let (blocks, threads) = if self.mode == BARE {
            (launch.teams.map(|count| count.max(1)), launch.thread_limit.map(|count| count.max(1)))
        } else {
            let (teams, threads) = self.grid(kernel.most_threads, launch);
            ([teams, 1, 1], [threads, 1, 1])
        };
        if launch.team_bytes > USUAL_SHARED_BYTES {
            let attribute = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            call!(cuFuncSetAttribute(kernel.function.0, attribute, launch.team_bytes.cast_signed()))?;
        }
        let mut arguments = SmallVec::<[usize; 16]>::from_slice(arguments);
        if launch.convention == Convention::Clang && self.reduction_size > 0 && self.reduction_slots > 0 {
            // `KernelLaunchEnvironmentTy`: two counters, which the last team sets back to zero, and the teams' results.
            let results = stream.scratch(self.reduction_size as usize * self.reduction_slots as usize)?;
            arguments[0] = stream.parameters(&[0, results])?;
        }
        // SAFETY: the caller's promise.
        unsafe {
            stream.start(kernel.function.0, &Shape { blocks, threads, shared_bytes: launch.team_bytes }, &arguments)
        };
        Ok(blocks.into_iter().fold(1, u32::saturating_mul))
    }
}
