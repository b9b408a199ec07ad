//! The device memory routines. Those that give a status give zero for success.

use std::ffi::c_int;

use omp_abi::entry::Caller;
use omp_abi::rectangle::Runs;

use crate::backend::Space;
use crate::failure::Result;
use crate::host::{self, DependObjects};
use crate::routine::{self, Call, Place, Transfer};

const FAILED: c_int = -1;

fn status(routine: &'static str, caller: Caller, work: impl FnOnce(Call) -> Result) -> c_int {
    Call { routine, caller }.or(FAILED, |call| work(call).map(|()| 0))
}

fn allocate(caller: Caller, space: Space, size: usize, device: c_int) -> usize {
    Call { routine: "omp_target_alloc", caller }.or(0, |call| call.allocate(space, size, device))
}

/// Copies now, or with `objects` in a target task.
fn copy(routine: &'static str, caller: Caller, transfer: Result<Transfer>, objects: Option<DependObjects>) -> c_int {
    status(routine, caller, |call| {
        let transfer = transfer?;
        let Some(objects) = objects else { return call.copy(&transfer) };
        host::defer(caller, objects, move || call.deferred().copy_in_task(transfer));
        Ok(())
    })
}

/// Defines a copying routine and its `_async` form.
macro_rules! copying {
    ($($name:ident($($parameter:ident: $type:ty),*) $(unless $answer:expr,)? => $transfer:expr;)*) => {$(
        relayed! {
            fn $name(caller; $($parameter: $type),*) -> c_int {
                None$(.or($answer))?.unwrap_or_else(|| copy(stringify!($name), caller, $transfer, None))
            }

            fn [$name _async](caller; $($parameter: $type,)* count: c_int, objects: *const usize) -> c_int {
                let (name, objects) = (concat!(stringify!($name), "_async"), Some(DependObjects(count, objects)));
                None$(.or($answer))?.unwrap_or_else(|| copy(name, caller, $transfer, objects))
            }
        }
    )*};
}

type Sizes = *const usize;

copying! {
    omp_target_memcpy(to: usize, from: usize, size: usize, to_offset: usize, from_offset: usize, to_device: c_int,
        from_device: c_int)
        => Transfer::new([to_device, from_device], [to, from], Some(Runs::single(size, [to_offset, from_offset])));

    // Two null addresses ask how many dimensions there may be.
    omp_target_memcpy_rect(to: usize, from: usize, element: usize, rank: c_int, volume: Sizes, to_offsets: Sizes,
        from_offsets: Sizes, to_lengths: Sizes, from_lengths: Sizes, to_device: c_int, from_device: c_int)
        unless (to == 0 && from == 0).then_some(c_int::MAX), => {
            // SAFETY: the program passes an element for each dimension.
            let runs = unsafe { Runs::rectangle(element, rank, [volume, to_offsets, from_offsets, to_lengths, from_lengths]) };
            Transfer::new([to_device, from_device], [to, from], runs)
        };
}

relayed! {
    fn omp_target_alloc | llvm_omp_target_alloc_device(caller; size: usize, device: c_int) -> usize {
        allocate(caller, Space::Device, size, device)
    }

    fn llvm_omp_target_alloc_host(caller; size: usize, device: c_int) -> usize {
        allocate(caller, Space::Host, size, device)
    }

    fn llvm_omp_target_alloc_shared(caller; size: usize, device: c_int) -> usize {
        allocate(caller, Space::Shared, size, device)
    }

    fn omp_target_free | llvm_omp_target_free_device | llvm_omp_target_free_host | llvm_omp_target_free_shared(
            caller; address: usize, device: c_int) {
        status("omp_target_free", caller, |call| call.free(Place { device, address }));
    }

    fn omp_target_memset(caller; address: usize, byte: c_int, size: usize, device: c_int) -> usize {
        status("omp_target_memset", caller, |call| call.fill(Place { device, address }, byte as u8, size));
        address
    }

    fn omp_target_memset_async(caller; address: usize, byte: c_int, size: usize, device: c_int, count: c_int,
            objects: *const usize) -> usize {
        let call = Call { routine: "omp_target_memset_async", caller }.deferred();
        let fill = move || call.or((), |call| call.fill(Place { device, address }, byte as u8, size));
        host::defer(caller, DependObjects(count, objects), fill);
        address
    }

    fn omp_target_associate_ptr(caller; host: usize, address: usize, size: usize, offset: usize, device: c_int) -> c_int {
        status("omp_target_associate_ptr", caller, |call| call.associate(host, Place { device, address }, offset, size))
    }

    fn omp_target_disassociate_ptr(caller; host: usize, device: c_int) -> c_int {
        status("omp_target_disassociate_ptr", caller, |call| call.disassociate(host, device))
    }

    fn omp_target_is_present(caller; host: usize, device: c_int) -> c_int {
        let call = Call { routine: "omp_target_is_present", caller };
        call.or(None, |_| routine::mapped_address(host, device)).is_some().into()
    }

    fn omp_get_mapped_ptr(caller; host: usize, device: c_int) -> usize {
        Call { routine: "omp_get_mapped_ptr", caller }.or(None, |call| call.mapped_address(host, device)).unwrap_or(0)
    }

    fn omp_target_is_accessible(caller; host: usize, _size: usize, device: c_int) -> c_int {
        Call { routine: "omp_target_is_accessible", caller }.or(false, |_| routine::is_accessible(host, device)).into()
    }

    /// As with LLVM's library on the same devices, nothing is pinned.
    fn llvm_omp_target_lock_mem(address: usize) -> usize {
        address
    }

    fn llvm_omp_target_unlock_mem() {}

    /// Only code on a GPU has such memory.
    fn llvm_omp_target_dynamic_shared_alloc() -> usize {
        0
    }
}
