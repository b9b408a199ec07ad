//! What gcc's code expects of the host. An image is PTX text, with libgomp for devices in it, which the driver compiles.

use std::ffi::{CStr, c_void};
use std::ptr::{null, null_mut};

use super::attribute;
use super::driver::{
    CUdevice_attribute, CUfunction_attribute, CUjit_option::*, CUjitInputType, CUlinkState, Result, call,
};
use super::module::{Kernel, Maker, Module, function_attribute};
use super::stream::{Shape, Stream};
use crate::backend::{Launch, Queue};
use crate::library::{Entry, Ptx};

/// An OpenMP thread is a warp, whose lanes serve `simd`.
const WARP: u32 = 32;
// libgomp's choices, which programs are tuned to.
const DEFAULT_THREADS: u32 = 8;
const MOST_THREADS: u32 = 32;
const STACK_BYTES: usize = 128 << 10;
/// From gcc 14, each team's memory for `omp_low_lat_mem_space`.
const LOW_LATENCY_BYTES: u32 = 8 << 10;

pub struct Configuration {
    /// Of each lane.
    registers: u32,
    shared_bytes: u32,
}

/// Owns the code that it makes.
struct Linker(CUlinkState);

impl Drop for Linker {
    fn drop(&mut self) {
        _ = call!(cuLinkDestroy(self.0));
    }
}

fn link(stream: &Stream, ptx: &Ptx) -> Result<Module> {
    let mut log = [0u8; 2048];
    let mut options = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
    let mut values = [log.as_mut_ptr().cast(), (log.len() - 1) as *mut c_void];
    let mut attempt = || {
        let mut state = null_mut();
        call!(cuLinkCreate_v2(2, options.as_mut_ptr(), values.as_mut_ptr(), &mut state))?;
        let linker = Linker(state);
        for part in &ptx.parts {
            let (kind, text) = (CUjitInputType::CU_JIT_INPUT_PTX, part.as_ptr().cast_mut().cast());
            call!(cuLinkAddData_v2(linker.0, kind, text, part.len(), null(), 0, null_mut(), null_mut()))?;
        }
        let (mut code, mut size) = (null_mut(), 0);
        call!(cuLinkComplete(linker.0, &mut code, &mut size))?;
        Module::new(stream.context, code.cast())
    };
    attempt().map_err(|cause| match CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy().trim() {
        "" => cause,
        log => format!("{cause}: {log}"),
    })
}

pub fn load(stream: &Stream, ptx: &Ptx, entries: &[Entry]) -> Result<Module> {
    let (mut module, context) = (link(stream, ptx)?, stream.context);
    let shared_bytes = if ptx.version >= 3 { LOW_LATENCY_BYTES } else { 0 };
    module.add_kernels(entries, |_, _, function| {
        let registers = function_attribute(function, CUfunction_attribute::CU_FUNC_ATTRIBUTE_NUM_REGS)?;
        Ok(Maker::Gcc(Configuration { registers, shared_bytes }))
    })?;
    let kilohertz = attribute(context.device, CUdevice_attribute::CU_DEVICE_ATTRIBUTE_CLOCK_RATE);
    module.set(stream, c"__nvptx_clocktick", 1e-3 / f64::from(kilohertz));
    module.set(stream, c"__gomp_device_num", context.number);
    // From gcc 13: the device's number, its default device, and its settings for teams.
    module.set(stream, c"__gomp_additional_icvs", [context.number, 0, 0, 0]);
    if !ptx.indirect_functions.is_empty() {
        let own = module.get(stream, c"$offload_ind_func_table", ptx.indirect_functions.len());
        let pairs = ptx.indirect_functions.iter().zip(own.ok_or("its table of indirect functions is missing")?);
        let words: Vec<usize> = pairs.flat_map(|(&host, device)| [host, device]).chain([0]).collect();
        let table = module.add_table(stream, &words)?;
        module.set(stream, c"__gomp_indirect_addr_map", table);
    }
    stream.wait().map(|()| module)
}

impl Configuration {
    /// # Safety
    /// The kernel takes this array.
    pub unsafe fn launch(&self, kernel: &Kernel, stream: &Stream, arguments: &[usize], launch: &Launch) -> Result<u32> {
        let (context, [teams, ..], [limit, ..]) = (stream.context, launch.teams, launch.thread_limit);
        let threads =
            if limit == 0 { DEFAULT_THREADS } else { limit }.min(MOST_THREADS).min(kernel.most_threads / WARP);
        // As many as can be resident together. Each runs further teams in turn.
        let fitting = context.registers_per_processor / (self.registers * WARP * threads).max(1) * context.processors;
        let blocks = if teams == 0 { fitting } else { teams.min(fitting) };
        let shape = Shape { blocks: [blocks, 1, 1], threads: [WARP, threads, 1], shared_bytes: self.shared_bytes };
        let array = stream.parameters(arguments)?;
        // libgomp for devices keeps a launch's settings in global variables, so kernels must not overlap.
        stream.in_turn(blocks as usize * threads as usize * STACK_BYTES, |stacks| {
            // SAFETY: these are the parameters of all gcc's kernels, and the array is the caller's promise.
            unsafe { stream.start(kernel.function.0, &shape, &[array, stacks, STACK_BYTES]) }
        })?;
        Ok(teams.max(blocks))
    }
}
