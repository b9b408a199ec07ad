//! The devices, and the code that is loaded onto them.
#![forbid(unsafe_code)]

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::CString;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::*};

use omp_ompt::runtime::Tracer;
use omp_ompt::{DeviceFinalize, DeviceInitialize, DeviceLoad, DeviceUnload, TargetConstruct};
use parking_lot::{Mutex, ReentrantMutex};

use crate::backend::{Backend, Cause, Module};
use crate::cpu::Cpu;
use crate::failure::{Failure, Result};
use crate::library::{self, Code, Entry, EntryKind, Image, Library};
use crate::map::Environment;
use crate::port::Port;
use crate::watch::{self, Origin};
use crate::{cuda, host};

pub struct Device {
    pub number: i32,
    pub backend: Box<dyn Backend>,
    pub uid: CString,
    pub is_cpu: bool,
    pub checks_maps: bool,
    pub tracer: Tracer,
    pub contents: Mutex<Contents>,
    /// By library id. The tool's callbacks may end the program, so this is not under the lock of the contents.
    modules: Mutex<BTreeMap<u64, Loaded>>,
    /// The id of the last library that a thread has begun to load. An image's constructors may use the device.
    loading: ReentrantMutex<Cell<u64>>,
    /// The id up to which all are loaded, once the backend has started. It spares threads the lock above.
    loaded: AtomicU64,
}

#[derive(Default)]
pub struct Contents {
    pub data: Environment,
    /// Device addresses by host address.
    pub kernels: BTreeMap<usize, usize>,
}

struct Loaded {
    module: Box<dyn Module>,
    /// The host addresses of the entries that it supplies. Of one that several libraries have, the first supplies it.
    supplies: Vec<usize>,
}

impl Contents {
    /// Takes in an entry that lies at this device address, and says whether it is new.
    fn add(&mut self, port: Port, entry: &Entry, mut address: usize) -> bool {
        let size = match entry.kind {
            EntryKind::Kernel => return *self.kernels.entry(entry.host).or_insert(address) == address,
            EntryKind::Link(size) => return self.data.link(entry.host..entry.host + size, address),
            EntryKind::VirtualTable(_) => return false,
            EntryKind::Variable(size) => size,
            EntryKind::SharedVariable(value) => {
                port.write_word(address, value);
                size_of::<usize>()
            }
            EntryKind::Function => {
                address = port.read_word(address);
                1
            }
        };
        self.data.declare(entry.host..entry.host + size, address)
    }
}

/// Set before the tool is told of them, and [`DEVICES`] after.
static CHOSEN: OnceLock<&'static [Device]> = OnceLock::new();
static DEVICES: OnceLock<&'static [Device]> = OnceLock::new();

/// The number of devices, which is also the host's number. Asking starts nothing.
pub fn count() -> i32 {
    CHOSEN.get().map_or_else(cpu_devices, |devices| devices.len() as i32)
}

fn cpu_devices() -> i32 {
    let settings = host::settings();
    if settings.is_disabled { 0 } else { settings.cpu_devices as i32 }
}

pub fn are_started() -> bool {
    DEVICES.get().is_some()
}

#[inline]
pub fn all() -> &'static [Device] {
    DEVICES.get().copied().unwrap_or_else(|| start_for(&[]))
}

/// The first code to come chooses the devices: the GPUs that can run it, and then CPUs unless it is only for GPUs.
///
/// Other threads wait for the tool to be told. The tool itself, if it uses a device meanwhile, must not.
#[cold]
pub fn start_for(images: &[Image]) -> &'static [Device] {
    static STARTING: ReentrantMutex<()> = ReentrantMutex::new(());
    if let Some(devices) = DEVICES.get() {
        return devices;
    }
    // Not under the lock, which a constructor may want while it holds the loader's.
    let gpus = if host::settings().is_disabled { Vec::new() } else { cuda::gpus_for(images) };
    let _starting = STARTING.lock();
    if let Some(devices) = CHOSEN.get() {
        return devices;
    }
    let has = |test: fn(&Code) -> bool| images.iter().any(|image| test(&image.code));
    let has_cpus =
        has(|code| matches!(code, Code::SharedObject(_))) || !has(|code| matches!(code, Code::Cubin(_) | Code::Ptx(_)));
    let first_cpu = gpus.len() as i32;
    if first_cpu > 0 {
        (host::table().announce_gpus)();
    }
    let cpus =
        (first_cpu..first_cpu + cpu_devices()).filter(|_| has_cpus).map(|number| Device::new(number, Cpu { number }));
    let devices = (0..).zip(gpus).map(|(number, gpu)| Device::new(number, gpu)).chain(cpus).collect();
    let devices = *CHOSEN.get_or_init(|| Vec::leak(devices));
    watch::connect(say_farewell);
    for device in devices {
        watch::send(&DeviceInitialize::new(device.number, device.backend.kind(), device.tracer.device(), None));
    }
    DEVICES.get_or_init(|| devices)
}

/// Sends the last events, since the tool is about to be finalized. The devices go on working.
fn say_farewell() {
    for device in all() {
        device.tracer.close();
        let modules: Vec<u64> = device.modules.lock().keys().copied().collect();
        modules.into_iter().for_each(|module| watch::send(&DeviceUnload::new(device.number, module)));
        watch::send(&DeviceFinalize::new(device.number));
    }
    watch::disconnect();
}

/// The device with this number, with all the program's code loaded; none for the host.
#[inline(always)]
pub fn numbered(number: i64) -> Result<Option<&'static Device>> {
    /// `omp_initial_device`.
    const HOST: i64 = -1;
    let devices = all();
    match usize::try_from(number).ok().and_then(|index| devices.get(index)) {
        Some(device) if !device.is_cpu && device.backend.has_ended() => Err(Failure::Ended.into()),
        Some(device) if device.loaded.load(Acquire) == library::newest() => Ok(Some(device)),
        Some(device) => device.load_new_libraries().map(|()| Some(device)),
        None if number == HOST || number == devices.len() as i64 => Ok(None),
        None => Err(Failure::NoSuchDevice { number, devices: devices.len() as i32 }.into()),
    }
}

/// The same, but the host takes over from a device that has ended, as in libgomp.
#[inline]
pub fn for_construct(number: i64) -> Result<Option<&'static Device>> {
    numbered(number).or_else(|failure| if matches!(*failure, Failure::Ended) { Ok(None) } else { Err(failure) })
}

impl Device {
    fn new(number: i32, backend: impl Backend + 'static) -> Self {
        Self {
            number,
            uid: backend.uid(),
            is_cpu: backend.is_cpu(),
            checks_maps: host::settings().checks_maps,
            tracer: Tracer::new(number, backend.processors(), host::table().wall_time),
            backend: Box::new(backend),
            contents: Mutex::default(),
            modules: Mutex::default(),
            loading: ReentrantMutex::default(),
            loaded: AtomicU64::new(u64::MAX),
        }
    }

    /// Runs a construct on the device, or with `None` a routine.
    #[inline]
    pub fn serve<R>(
        &'static self,
        origin: &Origin,
        construct: Option<TargetConstruct>,
        body: impl FnOnce(Port) -> R,
    ) -> R {
        watch::observe(origin, self, construct, |watch| self.with_port(|port| body(Port { watch, ..port })))
    }

    #[inline(always)]
    fn with_port<R>(&'static self, body: impl FnOnce(Port) -> R) -> R {
        let (mut body, mut result) = (Some(body), None);
        self.backend
            .with_queue(&mut |queue| result = body.take().map(|body| body(Port { device: self, queue, watch: None })));
        result.expect("a backend lends its queue once")
    }

    #[cold]
    fn load_new_libraries(&'static self) -> Result {
        if self.loading.is_owned_by_current_thread() {
            return Ok(());
        }
        let (last, newest) = (self.loading.lock(), library::newest());
        self.backend.start().map_err(|cause| Failure::Fault { device: self.number, cause })?;
        while let Some(library) = library::after(last.get()) {
            let file = library.file.to_string_lossy();
            self.load(&library).map_err(|cause| Failure::UnloadableImage { file: file.into(), cause })?;
            last.set(library.id);
        }
        self.loaded.store(newest.max(last.get()), Release);
        Ok(())
    }

    fn load(&'static self, library: &Library) -> std::result::Result<(), Cause> {
        if library.is_not_for(self.is_cpu) {
            return Ok(());
        }
        let (module, image) = self.backend.load(library)?;
        // A variable that no kernel uses may have been optimized away. A missing kernel is reported at its launch.
        let found: Vec<_> = library.entries.iter().filter_map(|entry| Some((entry, module.symbol(entry)?))).collect();
        let address = module.address();
        let is_loaded = self.with_port(|port| {
            let mut contents = self.contents.lock();
            if !library.is_registered() {
                return Ok(false);
            }
            let added = found.into_iter().filter(|(entry, address)| contents.add(port, entry, *address));
            let supplies = added.map(|(entry, _)| entry.host).collect();
            self.modules.lock().insert(library.id, Loaded { module, supplies });
            port.queue.wait().map(|()| true)
        })?;
        if is_loaded {
            let (file, in_file) = (Some(&*library.file), Some(image.host_address.wrapping_sub(library.base)));
            let Image { size, host_address, .. } = *image;
            watch::send(&DeviceLoad::new(self.number, file, None, in_file, size, host_address, address, library.id));
        }
        Ok(())
    }

    pub fn unload(&'static self, library: &Library) {
        if library.is_program {
            // The process is ending, perhaps from inside a construct or while other threads run kernels. All stays.
            self.report_losses();
            self.modules.lock().get(&library.id).inspect(|loaded| loaded.module.finish());
            return;
        }
        let module = {
            let mut contents = self.contents.lock();
            let Some(module) = self.modules.lock().remove(&library.id) else { return };
            module.supplies.iter().for_each(|host| _ = contents.kernels.remove(host));
            contents.data.forget_library(&module.supplies);
            module
        };
        watch::send(&DeviceUnload::new(self.number, library.id));
        drop(module);
    }

    /// For the end of the program: warns, once, of changes that are only on the device.
    pub fn report_losses(&'static self) {
        let is_used = self.loaded.load(Acquire) != u64::MAX;
        if let Some(mut contents) = self.contents.try_lock().filter(|_| self.checks_maps && is_used) {
            self.with_port(|port| contents.data.report_losses(port));
        }
    }
}
