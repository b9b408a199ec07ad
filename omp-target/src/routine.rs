//! The device memory routines. Unlike constructs they can tell the program of a failure, so the program goes on.

use omp_abi::entry::Caller;
use omp_abi::rectangle::Runs;

use crate::backend::{Like, Space};
use crate::device::{self, Device};
use crate::failure::{Failure, Result};
use crate::port::Port;
use crate::watch::Origin;
use crate::{helpers, host, library};

/// One call of a routine.
#[derive(Clone, Copy)]
pub struct Call {
    pub routine: &'static str,
    pub caller: Caller,
}

/// An address on the device with some number.
#[derive(Clone, Copy)]
pub struct Place {
    pub device: i32,
    pub address: usize,
}

/// A copy whose arguments have been checked, so that it can be done later.
pub struct Transfer {
    to: Option<&'static Device>,
    from: Option<&'static Device>,
    addresses: [usize; 2],
    runs: Runs,
}

impl Call {
    /// Gives `otherwise` after a warning, if the routine fails.
    pub fn or<T>(self, otherwise: T, routine: impl FnOnce(Self) -> Result<T>) -> T {
        routine(self).unwrap_or_else(|failure| {
            let text = format!("{}: {failure}", self.routine);
            match *failure {
                Failure::NoSuchDevice { .. } if host::settings().is_mandatory => host::fatal(text),
                Failure::UnloadableImage { .. } | Failure::Fault { .. } => host::fatal(text),
                Failure::OutOfMemory { .. } | Failure::Ended => {}
                _ => host::warn(text),
            }
            otherwise
        })
    }

    /// The same call, as a task carries it out after it has returned: its place still holds, but its frame is gone.
    pub fn deferred(self) -> Self {
        Self { caller: Caller { cfa: 0, ..self.caller }, ..self }
    }

    /// Runs `work` on a device; gives nothing for the host.
    fn on<T>(self, number: i32, work: impl FnOnce(Port) -> Result<T>) -> Result<Option<T>> {
        device::numbered(number.into())?.map(|device| self.serve(device, work)).transpose()
    }

    /// The work comes after all copies that constructs have left under way, and is complete on return.
    fn serve<T>(self, device: &'static Device, work: impl FnOnce(Port) -> Result<T>) -> Result<T> {
        device.serve(&Origin::here(self.caller), None, |port| {
            port.follow();
            let result = work(port);
            port.wait().and(result)
        })
    }

    pub fn allocate(self, space: Space, size: usize, device: i32) -> Result<usize> {
        if size == 0 {
            return Ok(0);
        }
        let address = self.on(device, |port| {
            let address = port.allocate(space, Like::default(), size)?;
            port.device.contents.lock().data.allocations.insert(address, (space, size));
            Ok(address)
        })?;
        // SAFETY: `malloc` takes any size.
        Ok(address.unwrap_or_else(|| unsafe { libc::malloc(size) } as usize))
    }

    pub fn free(self, Place { device, address }: Place) -> Result {
        if address == 0 {
            return Ok(());
        }
        let freed = self.on(device, |port| {
            let block = port.device.contents.lock().data.allocations.remove(&address);
            let (space, size) = block.ok_or(Failure::NotAllocated { address, device })?;
            port.free(space, address, size);
            Ok(())
        })?;
        if freed.is_none() {
            // SAFETY: the program passes what `allocate` gave it for the host.
            unsafe { libc::free(address as _) };
        }
        Ok(())
    }

    pub fn fill(self, Place { device, address }: Place, byte: u8, size: usize) -> Result {
        let on_device = |port: Port| {
            port.fill(address, byte, size);
            Ok(())
        };
        if address != 0 && size > 0 && self.on(device, on_device)?.is_none() {
            // SAFETY: the program has that much memory there.
            unsafe { std::ptr::write_bytes(address as *mut u8, byte, size) };
        }
        Ok(())
    }

    pub fn associate(self, host: usize, place: Place, offset: usize, size: usize) -> Result {
        let end = host.checked_add(size).filter(|_| host != 0 && place.address != 0 && size > 0);
        let end = end.ok_or(Failure::Argument("an address is null, or the size is zero or too large"))?;
        let address = place.address.wrapping_add(offset);
        let done =
            self.on(place.device, |port| port.device.contents.lock().data.associate(port, host..end, address))?;
        Ok(done.ok_or(NOT_ON_HOST)?)
    }

    pub fn disassociate(self, host: usize, device: i32) -> Result {
        Ok(self.on(device, |port| port.device.contents.lock().data.disassociate(port, host))?.ok_or(NOT_ON_HOST)?)
    }

    pub fn copy(self, &Transfer { to, from, addresses, ref runs }: &Transfer) -> Result {
        let Some(device) = to.filter(|to| !to.is_cpu && from.is_none_or(|from| from.is_cpu)).or(from).or(to) else {
            // SAFETY: the program has that much memory at both addresses.
            unsafe { runs.copy_on_host(addresses) };
            return Ok(());
        };
        self.serve(device, |port| {
            runs.for_each(addresses, |into, out_of| match (from, to) {
                (None, _) => port.write(into, out_of, runs.length),
                (_, None) => port.read(into, out_of, runs.length),
                (Some(source), Some(target)) => port.send((target, into), (source, out_of), runs.length),
            });
            Ok(())
        })
    }

    /// The same, as the body of a target task. A helper thread waits for a GPU.
    pub fn copy_in_task(self, transfer: Transfer) {
        let has_gpu = [transfer.to, transfer.from].into_iter().flatten().any(|device| !device.is_cpu);
        let copy = move || self.or((), |call| call.copy(&transfer));
        match has_gpu.then(host::detach).flatten() {
            None => copy(),
            Some(event) => helpers::run(move || {
                copy();
                event.fulfill();
            }),
        }
    }

    /// The device address of the byte at a host address, if it is mapped. Its first copy is complete.
    pub fn mapped_address(self, host: usize, device: i32) -> Result<Option<usize>> {
        let address = mapped_address(host, device)?;
        self.on(device, |_| Ok(())).map(|_| address)
    }
}

const NOT_ON_HOST: Failure = Failure::Argument("the host's memory cannot be associated with itself");

/// The device address of the byte at a host address, if it is mapped.
pub fn mapped_address(host: usize, device: i32) -> Result<Option<usize>> {
    let shift = device::numbered(device.into())?.map_or(Some(0), |device| device.contents.lock().data.shift(host, 1));
    Ok(shift.filter(|_| host != 0).map(|shift| host.wrapping_add(shift)))
}

/// A CPU device could reach any address, but answers as a GPU does.
pub fn is_accessible(host: usize, device: i32) -> Result<bool> {
    let shares = |device: &Device| library::shares_memory() && device.backend.reaches_host_memory();
    Ok(device::numbered(device.into())?.is_none_or(shares) && host != 0)
}

impl Transfer {
    /// In each pair, the destination's value comes first.
    pub fn new(devices: [i32; 2], addresses: [usize; 2], runs: Option<Runs>) -> Result<Self> {
        let runs = runs.ok_or(Failure::Argument("an array of sizes is missing, or describes more than all memory"))?;
        if runs.length > 0 && addresses.contains(&0) {
            return Err(Failure::Argument("an address is null").into());
        }
        Ok(Self {
            to: device::numbered(devices[0].into())?,
            from: device::numbered(devices[1].into())?,
            addresses,
            runs,
        })
    }
}
