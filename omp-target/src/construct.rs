//! The target constructs. A failure ends the program, since it could only go on with wrong data.

use omp_abi::entry::Caller;
use omp_ompt::{MapFlags, TargetConstruct, TargetKind};
use smallvec::SmallVec;

use crate::clause::{Arrays, Item, Items, Loc, MapType, Role};
use crate::device::{self, Device};
use crate::failure::{Failure, Result};
use crate::host;
use crate::map::Scope;
use crate::port::Port;

/// What every construct has.
pub struct Construct {
    pub caller: Caller,
    pub loc: Loc,
    pub device: i64,
    pub arrays: Arrays,
    pub nowait: bool,
}

/// What `target` has besides.
pub struct Region {
    /// The host address that identifies it.
    pub id: usize,
    /// Zero leaves the number to the device.
    pub teams: u32,
    /// Zero sets none.
    pub thread_limit: u32,
    /// Whether the kernel's first parameter is the launch environment, which only GPUs use.
    pub takes_environment: bool,
}

impl Construct {
    /// `target enter data`, or the start of `target data`.
    pub fn enter_data(&self) {
        self.carry_out(TargetKind::EnterData, |port, items| {
            port.device.contents.lock().data.enter(port, Scope::Data, items, self.loc)?;
            port.report_items(items, MapFlags::ALLOC);
            self.arrays.return_addresses(items);
            Ok(())
        });
    }

    /// `target exit data`, or the end of `target data`.
    pub fn exit_data(&self) {
        self.carry_out(TargetKind::ExitData, |port, items| {
            port.device.contents.lock().data.exit(port, Scope::Data, items, self.loc)
        });
    }

    /// `target update`.
    pub fn update(&self) {
        self.carry_out(TargetKind::Update, |port, items| port.device.contents.lock().data.update(port, items));
    }

    /// `target`. Returns false if the program is to run the region itself, on the host.
    pub fn run(&self, region: &Region) -> bool {
        self.carry_out(TargetKind::Target, |port, items| {
            let kernel = {
                let mut contents = port.device.contents.lock();
                let kernel = contents.kernels.get(&region.id).copied();
                let kernel = kernel.ok_or_else(|| Failure::UnknownKernel { device: port.number() })?;
                contents.data.enter(port, Scope::Kernel, items, self.loc)?;
                if port.checks_maps() {
                    contents.report_stray_pointers(port, region.id, items, self.loc);
                }
                kernel
            };
            port.report_items(items, MapFlags::ALLOC);
            privatize(port, items)?;

            let mut arguments = SmallVec::<[usize; 16]>::new();
            if region.takes_environment {
                arguments.push(0);
            }
            let passed = items.iter().filter(|item| item.index.is_some() && item.kind.contains(MapType::ARGUMENT));
            passed.for_each(|item| arguments.push(argument(item)));
            port.launch(kernel, &arguments, region.teams, region.thread_limit);

            if items.iter().any(|item| Scope::Kernel.counts(item)) {
                port.device.contents.lock().data.exit(port, Scope::Kernel, items, self.loc)?;
            }
            private_copies(items).for_each(|(address, size)| port.free(address, size));
            Ok(())
        })
    }

    /// Returns whether the construct was for a device, and not for the host.
    #[inline]
    fn carry_out(&self, kind: TargetKind, work: impl FnOnce(Port, &mut [Item]) -> Result) -> bool {
        let attempt = || {
            let Some(device) = self.choose_device()? else { return Ok(false) };
            let mut items = Items::new();
            self.arrays.decode(&mut items)?;
            let construct = TargetConstruct { kind, nowait: self.nowait };
            device.serve(self.caller, Some(construct), |port| work(port, &mut items)).map(|()| true)
        };
        attempt().unwrap_or_else(|failure| host::fatal(format_args!("{}: {failure}", self.loc)))
    }

    #[inline]
    fn choose_device(&self) -> Result<Option<&'static Device>> {
        /// The compiler's value for a construct with no `device` clause.
        const DEFAULT: i64 = -1;
        let is_default = self.device == DEFAULT;
        if device::all().is_empty() {
            match host::settings() {
                settings if settings.is_disabled => return Ok(None),
                settings if settings.is_mandatory && is_default => return Err(Failure::NoDevices.into()),
                _ => {}
            }
        }
        device::numbered(if is_default { host::default_device().into() } else { self.device })
    }
}

/// Gives each private item a copy on the device. From then on its `begin` is the variable's, and its `shift` leads there.
#[inline]
fn privatize(port: Port, items: &mut [Item]) -> Result {
    for index in 0..items.len() {
        let item = &items[index];
        match item.role {
            Role::Private => items[index] = private_copy(port, *item)?,
            Role::Capture => point_private_lambda(port, item, &items[..index]),
            _ => {}
        }
    }
    Ok(())
}

fn private_copy(port: Port, mut item: Item) -> Result<Item> {
    // A private pointer starts out leading to the device's copy of what it points to.
    let pointee = item.kind.contains(MapType::ATTACH).then(|| item.device_base());
    if pointee.is_some() {
        (item.begin, item.kind) = (item.base, (item.kind - MapType::ATTACH) | MapType::TO);
    }
    item.shift = None;
    if item.size > 0 {
        let address = port.allocate(item.begin, item.size)?;
        item.shift = Some(address.wrapping_sub(item.begin));
        if item.kind.contains(MapType::TO) {
            port.write(address, item.begin, item.size);
        }
        pointee.inspect(|&pointee| port.write_word(address, pointee));
    }
    Ok(item)
}

/// A lambda that is mapped has its references attached like any pointer. One that is private needs this.
fn point_private_lambda(port: Port, capture: &Item, earlier: &[Item]) {
    let lambda = earlier.iter().find(|item| item.role == Role::Private && item.index == capture.parent());
    if let Some((lambda_shift, shift)) = lambda.and_then(|lambda| lambda.shift).zip(capture.shift) {
        port.write_word(capture.base.wrapping_add(lambda_shift), capture.begin.wrapping_add(shift));
    }
}

/// The address and size of each.
fn private_copies(items: &[Item]) -> impl Iterator<Item = (usize, usize)> {
    let private = items.iter().filter(|item| item.role == Role::Private);
    private.filter_map(|item| Some((item.begin.wrapping_add(item.shift?), item.size)))
}

#[inline]
fn argument(item: &Item) -> usize {
    if item.kind.contains(MapType::LITERAL) { item.base } else { item.device_base() }
}
