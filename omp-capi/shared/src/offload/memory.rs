//! LLVM's allocators for pinned, shared and device memory, which the offload library serves from the default
//! device. To our CPU devices, ordinary memory is all three.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::ptr::NonNull;
use std::sync::{Mutex, MutexGuard, PoisonError};

use omp_engine::memory::{Allocator, Request};
use omp_engine::raw::offload::has_llvms_library;

use super::{has_gpus, num_devices};
use crate::abi::thread;

const HOST: Allocator = Allocator(100);
const SHARED: Allocator = Allocator(101);
const DEVICE: Allocator = Allocator(102);

type Data = Option<NonNull<u8>>;

/// The host may be unable to read these blocks, so what they are is kept here, by address.
static BLOCKS: Mutex<BTreeMap<usize, (Allocator, c_int)>> = Mutex::new(BTreeMap::new());

fn blocks() -> MutexGuard<'static, BTreeMap<usize, (Allocator, c_int)>> {
    BLOCKS.lock().unwrap_or_else(PoisonError::into_inner)
}

#[inline]
fn is_served() -> bool {
    has_llvms_library() || has_gpus()
}

/// Gives nothing if the request is not for a device.
#[inline]
pub fn allocate(allocator: Allocator, request: Request) -> Option<Data> {
    let is_for_device = (HOST.0..=DEVICE.0).contains(&allocator.0) && is_served();
    (is_for_device && num_devices() > 0).then(|| allocate_on_device(allocator, request))
}

#[cold]
fn allocate_on_device(allocator: Allocator, Request { size, alignment, zeroed }: Request) -> Data {
    let device = thread().icvs().default_device;
    let data = match allocator {
        HOST => ask!(llvm_omp_target_alloc_host(size: usize, device: c_int) -> Data),
        SHARED => ask!(llvm_omp_target_alloc_shared(size: usize, device: c_int) -> Data),
        _ => ask!(llvm_omp_target_alloc_device(size: usize, device: c_int) -> Data),
    }??;
    blocks().insert(data.addr().get(), (allocator, device));
    // The library takes no alignment.
    if !data.addr().get().is_multiple_of(alignment) {
        free(data);
        return None;
    }
    let zero = 0;
    zeroed.then(|| ask!(omp_target_memset(data: NonNull<u8>, zero: c_int, size: usize, device: c_int) -> usize));
    Some(data)
}

/// Whether the block came from [`allocate`].
pub fn owns(data: NonNull<u8>) -> bool {
    is_served() && blocks().contains_key(&data.addr().get())
}

/// Frees the block if it came from [`allocate`], and says whether it did.
#[inline]
pub fn free(data: NonNull<u8>) -> bool {
    let block = is_served().then(|| blocks().remove(&data.addr().get())).flatten();
    let Some((allocator, device)) = block else { return false };
    match allocator {
        HOST => ask!(llvm_omp_target_free_host(data: NonNull<u8>, device: c_int) -> ()),
        SHARED => ask!(llvm_omp_target_free_shared(data: NonNull<u8>, device: c_int) -> ()),
        _ => ask!(llvm_omp_target_free_device(data: NonNull<u8>, device: c_int) -> ()),
    };
    true
}
