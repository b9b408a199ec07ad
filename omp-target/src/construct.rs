//! The target constructs. A failure ends the program, since it could only go on with wrong data.

use omp_abi::entry::Caller;
use omp_ompt::{MapFlags, TargetConstruct, TargetKind};
use smallvec::SmallVec;

use crate::backend::{Convention, Launch};
use crate::clause::{Item, Loc, MapType, Role};
use crate::device::Device;
use crate::failure::{Failure, Result};
use crate::host;
use crate::map::Scope;
use crate::port::Port;

/// What every construct has.
#[derive(Clone, Copy)]
pub struct Construct {
    pub caller: Caller,
    pub loc: Loc,
    pub device: &'static Device,
    pub nowait: bool,
    pub action: Action,
}

#[derive(Clone, Copy)]
pub enum Action {
    /// `target enter data`, or the start of `target data`.
    Enter,
    /// `target exit data`, or the end of `target data`.
    Exit,
    /// `target update`.
    Update,
    /// `target`, with the host address that identifies the region.
    Run(usize, Launch),
}

/// Ends the program unless the construct at `loc` has succeeded.
#[inline]
pub fn insist<T>(loc: Loc, result: Result<T>) -> T {
    result.unwrap_or_else(|failure| host::fatal(format_args!("{loc}: {failure}")))
}

impl Construct {
    /// Leaves in each item where it lies on the device.
    #[inline(always)]
    pub fn carry_out(&self, items: &mut [Item]) {
        let kind = match self.action {
            Action::Enter => TargetKind::EnterData,
            Action::Exit => TargetKind::ExitData,
            Action::Update => TargetKind::Update,
            Action::Run(..) => TargetKind::Target,
        };
        let (construct, contents) = (TargetConstruct { kind, nowait: self.nowait }, &self.device.contents);
        let work = |port: Port| match &self.action {
            Action::Enter => {
                contents.lock().data.enter(port, Scope::Data, items, self.loc)?;
                port.report_items(items, MapFlags::ALLOC);
                Ok(())
            }
            Action::Exit => contents.lock().data.exit(port, Scope::Data, items, self.loc),
            Action::Update => contents.lock().data.update(port, items),
            Action::Run(id, launch) => self.run(port, *id, launch, items),
        };
        insist(self.loc, self.device.serve(self.caller, Some(construct), work));
    }

    #[inline]
    fn run(&self, port: Port, id: usize, launch: &Launch, items: &mut [Item]) -> Result {
        let kernel = {
            let mut contents = self.device.contents.lock();
            // gcc's kernel is the host's own function.
            let kernel =
                if launch.convention == Convention::Gcc { Some(id) } else { contents.kernels.get(&id).copied() };
            let kernel = kernel.ok_or_else(|| Failure::UnknownKernel { device: port.number() })?;
            contents.data.enter(port, Scope::Kernel, items, self.loc)?;
            if port.checks_maps() {
                contents.data.report_stray_pointers(port, id, items, self.loc);
            }
            kernel
        };
        port.report_items(items, MapFlags::ALLOC);
        privatize(port, items)?;

        let mut arguments = SmallVec::<[usize; 16]>::new();
        if launch.convention == Convention::Clang {
            arguments.push(0);
        }
        let passed = items.iter().filter(|item| item.index.is_some() && item.kind.contains(MapType::ARGUMENT));
        passed.for_each(|item| arguments.push(argument(item)));
        port.launch(kernel, &arguments, launch);

        if items.iter().any(|item| Scope::Kernel.counts(item) || item.kind.contains(MapType::COUNTED)) {
            self.device.contents.lock().data.exit(port, Scope::Kernel, items, self.loc)?;
        }
        private_copies(items).for_each(|(address, size)| port.free(address, size));
        Ok(())
    }
}

/// Gives each private item a copy on the device. From then on its `begin` is the variable's, and its `shift` leads there.
#[inline]
fn privatize(port: Port, items: &mut [Item]) -> Result {
    for index in 0..items.len() {
        let item = &items[index];
        match item.role {
            Role::Private => items[index] = private_copy(port, *item)?,
            Role::Capture => point_private_copy(port, item, &items[..index]),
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

/// Sets a reference in a private lambda, or the pointer in a private descriptor. A mapped one is attached instead.
fn point_private_copy(port: Port, capture: &Item, earlier: &[Item]) {
    let shift_at =
        |address| earlier.iter().find(|item| item.role == Role::Private && item.range().contains(&address))?.shift;
    if let Some((holder_shift, shift)) = shift_at(capture.base).zip(capture.shift.or_else(|| shift_at(capture.begin))) {
        port.write_word(capture.base.wrapping_add(holder_shift), capture.begin.wrapping_add(shift));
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
