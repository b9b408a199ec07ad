//! One of gcc's target constructs, with copies of all that it needs once the program has gone on.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::Arc;

use omp_abi::gcc::{Arrays, Construct, Devices, Kind, Region, kind};
use omp_engine::message::fatal;
use omp_engine::raw::{Thread, call, initial, report};
use omp_engine::settings::{self, TargetOffload};
use omp_engine::site::Site;
use smallvec::SmallVec;

use crate::abi::{list, thread};
use crate::entry::caller;
use crate::offload::Timing;

#[derive(Clone, Copy)]
pub struct Device {
    pub devices: &'static Devices,
    pub number: c_int,
}

pub struct TargetTask {
    kind: Kind,
    /// None for the host.
    device: Option<Device>,
    nowait: bool,
    is_deferrable: bool,
    site: Site,
    region: Region,
    addresses: SmallVec<[usize; 8]>,
    sizes: SmallVec<[usize; 8]>,
    kinds: SmallVec<[u16; 8]>,
    /// Of the `firstprivate` variables. A GPU may still be reading them when the task's body has returned.
    copies: Option<Arc<Vec<Vec<u8>>>>,
}

fn describe(device: Device, kind: Kind, arrays: Arrays, nowait: bool, site: Site) -> Construct {
    let (caller, device, region) = (caller(site), device.number, Region::default());
    Construct { caller, kind, device, nowait, arrays, region, owner: std::ptr::null(), release: None }
}

/// Carries out a construct that moves data, and needs no task.
///
/// # Safety
/// The arrays are the compiler's.
pub unsafe fn carry_out(device: Device, kind: Kind, arrays: Arrays, nowait: bool, site: Site) -> bool {
    // SAFETY: the caller's promise.
    unsafe { (device.devices.carry_out)(&describe(device, kind, arrays, nowait, site)) }
}

impl TargetTask {
    /// # Safety
    /// The arrays are the compiler's.
    pub unsafe fn new(kind: Kind, device: Option<Device>, arrays: Arrays, nowait: bool, site: Site) -> Self {
        // SAFETY: the caller's promise.
        let (originals, sizes, kinds) = unsafe {
            (list(arrays.addresses, arrays.count), list(arrays.sizes, arrays.count), list(arrays.kinds, arrays.count))
        };
        let is_deferrable = nowait && !(device.is_some() && maps_a_temporary(originals, sizes, kinds));
        let site = if is_deferrable { report::lasting_site(thread(), site) } else { site };
        let (addresses, sizes, kinds) = (originals.into(), sizes.into(), kinds.into());
        let region = Region::default();
        let mut task =
            Self { kind, device, nowait, is_deferrable, site, region, addresses, sizes, kinds, copies: None };
        // SAFETY: the caller's promise.
        unsafe { task.copy_private_variables(originals) };
        task
    }

    pub fn with_region(self, region: Region) -> Self {
        Self { region, ..self }
    }

    pub fn timing(&self) -> Timing {
        match self.device {
            _ if !self.is_deferrable => Timing::Undeferred,
            // On the host libgomp runs them in turn, and programs count on it.
            None => Timing::Deferred,
            Some(_) => Timing::Overlapped,
        }
    }

    /// # Safety
    /// `originals` is the compiler's array, of which `addresses` is a copy.
    unsafe fn copy_private_variables(&mut self, originals: &[usize]) {
        let mut copies = Vec::new();
        for (index, (&size, &kind)) in self.sizes.iter().zip(&self.kinds).enumerate() {
            if kind as u8 != kind::FIRSTPRIVATE || originals[index] == 0 {
                continue;
            }
            let align = 1 << (kind >> 8);
            let copy: *mut u8 = copies.push_mut(Vec::with_capacity(size + align)).as_mut_ptr();
            let copy = copy.map_addr(|address| address.next_multiple_of(align));
            self.addresses[index] = copy as usize;
            // SAFETY: the variable has `size` bytes.
            unsafe { copy.copy_from_nonoverlapping(originals[index] as *const u8, size) };
            // The elements of a Fortran array are followed by the address of the slot that holds its descriptor.
            if self.kinds.get(index + 1).is_some_and(|&next| next as u8 == kind::ATTACH)
                && let slot = originals[index + 1].wrapping_sub(originals.as_ptr().addr()) / size_of::<usize>()
                && slot < index
            {
                self.addresses[index + 1] = self.addresses[slot] + self.sizes[index + 1];
                // SAFETY: the descriptor has been copied already, and this is its pointer to the elements.
                unsafe { (self.addresses[index + 1] as *mut *mut u8).write(copy) };
            }
        }
        self.copies = (!copies.is_empty()).then(|| Arc::new(copies));
    }

    pub fn run(mut self, thread: &'static Thread) {
        if let Some(device) = self.device {
            if self.run_on(device) {
                return;
            }
            if settings::get().target_offload == TargetOffload::Mandatory {
                fatal("OMP_TARGET_OFFLOAD=mandatory, but gcc has built no GPU code for a target region.");
            }
        }
        initial::run_task(thread, || {
            initial::limit_threads(thread, self.region.thread_limit);
            // SAFETY: the function takes the array of addresses.
            unsafe { call::with_pointers(thread, self.region.function, [self.addresses.as_mut_ptr() as usize], &[]) }
        });
    }

    fn run_on(&mut self, device: Device) -> bool {
        unsafe extern "C" fn release(copies: *const c_void) {
            // SAFETY: the library passes back the pointer below, once.
            drop(unsafe { Arc::from_raw(copies.cast::<Vec<Vec<u8>>>()) });
        }
        let (addresses, sizes, kinds) = (self.addresses.as_mut_ptr(), self.sizes.as_ptr(), self.kinds.as_ptr());
        let arrays = Arrays { count: self.addresses.len(), addresses, sizes, kinds };
        let mut construct =
            Construct { region: self.region, ..describe(device, self.kind, arrays, self.nowait, self.site) };
        if let Some(copies) = self.copies.clone() {
            construct.owner = Arc::into_raw(copies).cast();
            construct.release = Some(release);
        }
        // SAFETY: the arrays are copies of the compiler's.
        unsafe { (device.devices.carry_out)(&construct) }
    }
}

/// Whether it maps a scalar, pointer or descriptor on this thread's stack. The compiler may have made that for this call
/// alone, which works because libgomp defers nothing on an NVIDIA GPU.
fn maps_a_temporary(addresses: &[usize], sizes: &[usize], kinds: &[u16]) -> bool {
    use kind::*;
    /// A complex number of quadruple precision.
    const LARGEST_SCALAR: usize = 32;
    thread_local!(static STACK: Range<usize> = own_stack());
    addresses.iter().zip(sizes).zip(kinds).any(|((address, &size), &kind)| {
        let may_be_one = match kind as u8 {
            POINTER | TO_PSET | ALWAYS_POINTER | POINTER_TO_ZERO_LENGTH_ARRAY_SECTION => true,
            ALLOC..=TOFROM | IMPLICIT_ALLOC..=IMPLICIT_TOFROM => size <= LARGEST_SCALAR,
            _ => false,
        };
        may_be_one && STACK.with(|stack| stack.contains(address))
    })
}

/// All of memory, if the system does not tell.
fn own_stack() -> Range<usize> {
    let (mut attributes, mut start, mut size) = (MaybeUninit::uninit(), std::ptr::null_mut(), 0);
    // SAFETY: the attributes are read only once they have been filled in.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) != 0 {
            return 0..usize::MAX;
        }
        libc::pthread_attr_getstack(attributes.as_ptr(), &mut start, &mut size);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
    }
    start.addr()..start.addr() + size
}

/// Finds the `num_teams` and `thread_limit` clauses.
///
/// # Safety
/// `arguments` is null or the compiler's list, which ends in a zero.
pub unsafe fn clauses(function: usize, mut arguments: *const isize) -> Region {
    const VALUE_FOLLOWS: isize = 1 << 7;
    // The keys that hold for all devices.
    const NUM_TEAMS: isize = 1 << 8;
    const THREAD_LIMIT: isize = 2 << 8;
    /// From gcc 13, for a region with no `teams` construct.
    const NO_TEAMS: isize = -2;
    let mut words = std::iter::from_fn(|| {
        // SAFETY: the loop below stops at the list's end.
        let word = *unsafe { arguments.as_ref() }?;
        arguments = arguments.wrapping_add(1);
        Some(word)
    });
    let mut region = Region { function, ..Region::default() };
    while let Some(key) = words.next().filter(|&key| key != 0) {
        let value = if key & VALUE_FOLLOWS != 0 { words.next().unwrap_or(0) } else { key >> 16 };
        let count = value.clamp(0, i32::MAX as isize) as u32;
        match key & 0xffff & !VALUE_FOLLOWS {
            NUM_TEAMS => region.teams = if value == NO_TEAMS { 1 } else { count },
            THREAD_LIMIT => region.thread_limit = count,
            _ => {}
        }
    }
    region
}
