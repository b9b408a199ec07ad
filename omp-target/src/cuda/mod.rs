//! NVIDIA's GPUs, through the driver API.
//!
//! | Module | Its job |
//! |---|---|
//! | `driver` | Calls, and their errors |
//! | `context` | What the threads that use one GPU share |
//! | `pool` | Device memory that is kept for reuse |
//! | `stream`, `staging` | A queue, and the pinned memory that its copies pass through |
//! | `module` | A loaded image |
//! | `clang`, `gcc` | What each compiler's code expects of the host, as it is loaded and launched |

mod clang;
mod context;
mod driver;
mod gcc;
mod module;
mod pool;
mod staging;
mod stream;

use std::ffi::{CStr, CString};
use std::sync::OnceLock;

use context::Context;
use driver::{CUdevice, CUdevice_attribute, CUstream, Handle, Result, call, get};

use crate::backend::{Backend, Cause, Foreign, Module, Queue};
use crate::host;
use crate::library::{Code, Image, Library};

pub struct Gpu {
    /// Its OpenMP device number.
    number: i32,
    device: CUdevice,
    context: OnceLock<&'static Context>,
}

/// The GPUs that can run one of these images.
pub fn gpus_for(images: &[Image]) -> Vec<Gpu> {
    if !images.iter().any(|image| matches!(image.code, Code::Cubin(_) | Code::Ptx(_))) {
        return Vec::new();
    }
    let present: Vec<_> = (0..driver::count_gpus()).filter_map(|ordinal| get!(cuDeviceGet(ordinal)).ok()).collect();
    let suitable = present.iter().filter(|&&device| image_for(device, images).is_some());
    let gpus: Vec<_> =
        (0..).zip(suitable).map(|(number, &device)| Gpu { number, device, context: OnceLock::new() }).collect();
    if let (Some(&device), []) = (present.first(), &gpus[..]) {
        let generation = generation(device);
        host::warn(format_args!(
            "the program has no code for this machine's GPU. It needs --offload-arch=sm_{generation}."
        ));
    }
    gpus
}

fn attribute(device: CUdevice, which: CUdevice_attribute) -> u32 {
    get!(cuDeviceGetAttribute(which, device)).unwrap_or(0).cast_unsigned()
}

/// The number in `sm_90`.
fn generation(device: CUdevice) -> u32 {
    use CUdevice_attribute::*;
    10 * attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
        + attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
}

/// The newest that it can run. Machine code also runs on later GPUs of the same major generation.
fn image_for(device: CUdevice, images: &[Image]) -> Option<&Image> {
    let own = generation(device);
    let rank = |image: &Image| match &image.code {
        Code::Cubin(bytes) => clang::generation(bytes).filter(|&built| built / 10 == own / 10 && built <= own),
        Code::Ptx(_) => Some(0),
        _ => None,
    };
    images.iter().filter(|image| rank(image).is_some()).max_by_key(|image| rank(image))
}

impl Gpu {
    fn context(&self) -> &'static Context {
        self.context.get().expect("a device is started before it is used")
    }
}

impl Backend for Gpu {
    fn kind(&self) -> &'static CStr {
        c"cuda"
    }

    /// As `nvidia-smi -L` prints it.
    fn uid(&self) -> CString {
        let bytes = get!(cuDeviceGetUuid_v2(self.device)).map_or([0; 16], |uuid| uuid.bytes);
        let digits: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        let groups = [0..8, 8..12, 12..16, 16..20, 20..32].map(|group| &digits[group]);
        CString::new(format!("GPU-{}", groups.join("-"))).unwrap_or_default()
    }

    fn processors(&self) -> usize {
        attribute(self.device, CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) as usize
    }

    fn is_cpu(&self) -> bool {
        false
    }

    fn reaches_host_memory(&self) -> bool {
        attribute(self.device, CUdevice_attribute::CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS) != 0
    }

    fn start(&self) -> Result {
        if self.context.get().is_none() {
            let context = Context::new(self.number, self.device)?;
            self.context.get_or_init(|| Box::leak(Box::new(context)));
        }
        Ok(())
    }

    fn has_ended(&self) -> bool {
        // SAFETY: it only writes its result.
        unsafe { driver::cuCtxGetCurrent(&mut std::ptr::null_mut()) == driver::CUresult::CUDA_ERROR_DEINITIALIZED }
    }

    fn with_queue(&self, body: &mut dyn FnMut(&dyn Queue)) {
        self.context().with_stream(|stream| body(stream));
    }

    fn load<'a>(&self, library: &'a Library) -> std::result::Result<(Box<dyn Module>, &'a Image), Cause> {
        let image = image_for(self.device, &library.images).ok_or_else(|| library.mismatch())?;
        let module = self.context().with_stream(|stream| match &image.code {
            Code::Cubin(bytes) => clang::load(stream, bytes, &library.entries),
            Code::Ptx(ptx) => gcc::load(stream, ptx, &library.entries),
            _ => unreachable!("no other code suits a GPU"),
        })?;
        Ok((Box::new(module), image))
    }

    fn foreign(&self, has_stream: bool) -> Option<Box<dyn Foreign>> {
        let context = self.context();
        context.enter().ok()?;
        let stream = has_stream.then(|| get!(cuStreamCreate(0)).map(Handle)).transpose().ok()?;
        Some(Box::new(Interop { context, stream }))
    }
}

struct Interop {
    context: &'static Context,
    stream: Option<Handle<CUstream>>,
}

impl Foreign for Interop {
    fn handles(&self) -> [usize; 3] {
        [
            self.context.device as usize,
            self.context.handle.0 as usize,
            self.stream.map_or(0, |stream| stream.0 as usize),
        ]
    }

    fn wait(&self) {
        // The work is the program's own, and so is any failure, which the next construct meets too.
        self.stream.inspect(|stream| _ = call!(cuStreamSynchronize(stream.0)));
    }
}

impl Drop for Interop {
    fn drop(&mut self) {
        self.stream.inspect(|stream| _ = call!(cuStreamDestroy_v2(stream.0)));
    }
}
