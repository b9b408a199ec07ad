//! The target constructs. A failure ends the program, since it could only go on with wrong data.
#![forbid(unsafe_code)]

use omp_abi::entry::Caller;
use omp_ompt::{MapFlags, TargetConstruct, TargetKind};
use smallvec::SmallVec;

use crate::backend::{Convention, Launch, Like, Space};
use crate::clause::{Item, Items, Loc, MapType, Role};
use crate::device::Device;
use crate::failure::{Failure, Result};
use crate::map::Scope;
use crate::port::Port;
use crate::watch::Origin;
use crate::{helpers, host};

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
    /// Leaves in each item where it lies on the device. But a `nowait` construct for a GPU takes the items away, to a
    /// helper thread, and completes its task from there. `keep` is dropped once the items' memory is no longer needed.
    #[inline(always)]
    pub fn carry_out(&self, items: &mut Items, keep: impl Send + 'static) {
        match (self.nowait && !self.device.is_cpu).then(host::detach).flatten() {
            None => self.perform(&Origin::here(self.caller), items),
            Some(event) => self.hand_over(event, items, keep),
        }
    }

    #[cold]
    fn hand_over(&self, event: host::Event, items: &mut Items, keep: impl Send + 'static) {
        let (construct, origin, mut items) = (*self, Origin::lasting(self.caller), std::mem::take(items));
        helpers::run(move || {
            construct.perform(&origin, &mut items);
            drop(keep);
            event.fulfill();
        });
    }

    #[inline]
    fn perform(&self, origin: &Origin, items: &mut [Item]) {
        let kind = match self.action {
            Action::Enter => TargetKind::EnterData,
            Action::Exit => TargetKind::ExitData,
            Action::Update => TargetKind::Update,
            Action::Run(..) => TargetKind::Target,
        };
        let result = self.device.serve(origin, Some(TargetConstruct { kind, nowait: self.nowait }), |port| match &self
            .action
        {
            Action::Enter => self.enter_data(port, items),
            Action::Exit => port.change(items, true, |all, items| all.data.exit(port, Scope::Data, items, self.loc)),
            Action::Update => port.change(items, false, |all, items| all.data.update(port, items)).and(port.wait()),
            Action::Run(id, launch) => self.run(port, *id, launch, items),
        });
        insist(self.loc, result);
    }

    /// The first copy into new memory need not be awaited, while only this library can find that memory.
    fn enter_data(&self, port: Port, items: &mut [Item]) -> Result {
        port.change(items, false, |all, items| all.data.enter(port, Scope::Data, items, self.loc))?;
        port.report_items(items, MapFlags::ALLOC);
        let is_hidden = |item: &Item| item.kind.contains(MapType::NEW) && !item.kind.contains(MapType::POINTEE);
        if items.iter().all(is_hidden) { Ok(()) } else { port.wait() }
    }

    #[inline]
    fn run(&self, port: Port, id: usize, launch: &Launch, items: &mut [Item]) -> Result {
        let (kernel, turn) = port.change(items, false, |all, items| {
            let kernel = if launch.convention == Convention::Gcc && self.device.is_cpu {
                id
            } else {
                *all.kernels.get(&id).ok_or_else(|| Failure::UnknownKernel { device: port.number() })?
            };
            all.data.enter(port, Scope::Kernel, items, self.loc)?;
            if port.checks_maps() {
                all.data.report_stray_pointers(port, id, items, self.loc);
            }
            Ok((kernel, all.data.turn()))
        })?;
        port.report_items(items, MapFlags::ALLOC);
        privatize(port, items)?;

        let mut arguments = SmallVec::<[usize; 16]>::new();
        if launch.convention == Convention::Clang {
            arguments.push(0);
        }
        let passed = items.iter().filter(|item| item.index.is_some() && item.kind.contains(MapType::ARGUMENT));
        passed.for_each(|item| arguments.push(argument(item)));
        port.launch(kernel, &arguments, launch);
        if !self.device.is_cpu {
            let results = items.iter().filter(|item| item.kind.contains(MapType::NEW | MapType::FROM));
            results.for_each(|item| port.read_ahead(item.device_begin(), item.size));
            port.wait()?;
        }

        if items.iter().any(|item| Scope::Kernel.counts(item) || item.kind.contains(MapType::COUNTED)) {
            port.change(items, true, |all, items| {
                if all.data.turn() != turn {
                    port.queue.forget_read_ahead();
                }
                all.data.exit(port, Scope::Kernel, items, self.loc)
            })?;
            port.queue.forget_read_ahead();
        }
        private_copies(items).for_each(|(address, size)| port.free(Space::Device, address, size));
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
        let address = port.allocate(Space::Device, Like { part: item.begin, whole: item.begin }, item.size)?;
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
