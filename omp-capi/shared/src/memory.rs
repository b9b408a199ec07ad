//! The memory management routines, what compilers call for `allocate`, and Intel's `kmp_malloc` family.

use std::ffi::{c_int, c_void};
use std::ptr::{self, NonNull};

use omp_engine::memory::{self, Allocator, Request};
use omp_engine::message::fatal;

use crate::abi::{list, thread};
use crate::offload::{is_host, memory as on_device};

type Data = Option<NonNull<u8>>;

/// `omp_alloctrait_t`.
#[repr(C)]
struct Trait {
    key: u32,
    value: usize,
}

/// `omp_memspace_handle_t`.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Space(usize);

impl Space {
    const NULL: Self = Self(0);

    /// The space's predefined allocator; `None` if it is no space.
    fn allocator(self) -> Option<Allocator> {
        match self.0 {
            // The default space is 99 in LLVM's newer headers, and 0 in all others. 100 is LLVM's target host space.
            0 | 99 | 100 => Some(Allocator::DEFAULT),
            1..=5 => Some(Allocator(self.0 + 1)),
            _ => None,
        }
    }

    /// This space, if all the devices can reach it. Only the host can.
    fn reached_by(self, devices: &[c_int]) -> Option<Self> {
        (self.allocator().is_some() && devices.iter().all(|&device| is_host(device))).then_some(self)
    }
}

/// # Safety
/// `traits` has `count` elements, and an allocator among them is live.
unsafe fn init_allocator(space: Space, count: c_int, traits: *const Trait) -> Allocator {
    // SAFETY: the caller's duties are the same.
    let create = |_| unsafe { Allocator::new(list(traits, count).iter().map(|each| (each.key, each.value))) };
    space.allocator().and_then(create).unwrap_or(Allocator::NULL)
}

fn default_allocator() -> Allocator {
    Allocator(thread().icvs().default_allocator)
}

fn set_default_allocator(allocator: Allocator) {
    let allocator = if allocator == Allocator::NULL { Allocator::DEFAULT } else { allocator };
    thread().update_icvs(|icvs| icvs.default_allocator = allocator.0);
}

/// # Safety
/// The allocator is null or live.
#[inline]
unsafe fn allocate(allocator: Allocator, request: Request) -> Data {
    let allocator = if allocator == Allocator::NULL { default_allocator() } else { allocator };
    // SAFETY: a program must not destroy an allocator while it is the default.
    on_device::allocate(allocator, request).unwrap_or_else(|| unsafe { allocator.allocate(request) })
}

/// Compiled code uses the block without a check.
///
/// # Safety
/// The allocator is null or live.
unsafe fn allocate_variable(allocator: Allocator, alignment: usize, size: usize) -> Data {
    // SAFETY: the caller's duty is the same.
    let data = unsafe { allocate(allocator, aligned(alignment, size)) };
    if data.is_none() && size > 0 {
        fatal(format_args!("the allocator of an allocate directive or clause cannot provide {size} bytes."));
    }
    data
}

/// # Safety
/// The allocator is null or live, and so is the block.
unsafe fn reallocate(data: Data, size: usize, allocator: Allocator) -> Data {
    match data {
        Some(data) if on_device::owns(data) => {
            fatal("omp_realloc cannot resize a block from an llvm_omp_target allocator.")
        }
        // SAFETY: the caller's duties are the same.
        Some(data) => unsafe { allocator.reallocate(data, size) },
        // SAFETY: the caller's duty is the same.
        None => unsafe { allocate(allocator, Request::bytes(size)) },
    }
}

/// # Safety
/// The block is null or live.
#[inline]
unsafe fn free(data: Data) {
    if let Some(data) = data.filter(|&data| !on_device::free(data)) {
        // SAFETY: the caller's duty is the same.
        unsafe { memory::free(data) }
    }
}

fn aligned(alignment: usize, size: usize) -> Request {
    Request { size, alignment, zeroed: false }
}

/// A size that overflows is one that no allocator can serve, so the fallback applies as usual.
fn zeroed(alignment: usize, count: usize, size: usize) -> Request {
    Request { size: count.saturating_mul(size), alignment, zeroed: true }
}

fn aligned_malloc(size: usize, alignment: usize) -> *mut c_void {
    // SAFETY: `memalign` takes any size and power of two.
    if alignment.is_power_of_two() { unsafe { libc::memalign(alignment, size) } } else { ptr::null_mut() }
}

fn subspace(space: Space, resources: &[c_int]) -> Space {
    let is_whole = !resources.is_empty() && resources.iter().all(|&resource| resource == 0);
    space.reached_by(&[]).filter(|_| is_whole).unwrap_or(Space::NULL)
}

scalars!(Space, Allocator);
omp_abi::represents!(Space as omp_memspace_handle_t, Allocator as omp_allocator_handle_t, Trait as omp_alloctrait_t);

/// Entries that are one call each, for the macro that is named first.
macro_rules! calls {
    ($export:ident: $(fn $name:tt $(| $alias:tt)* $(+ $wide:ident)? ($($parameters:tt)*) -> $result:ty = $call:expr;)*) => {
        $export! {$(
            #[allow(unused_unsafe)]
            fn $name $(| $alias)* $(+ $wide)? ($($parameters)*) -> $result {
                // SAFETY: OpenMP requires the program to pass live allocators and blocks, and arrays as long as it says.
                unsafe { $call }
            }
        )*}
    };
}

calls! { routines:
    fn omp_init_allocator + _8_(space: Space, count: c_int, traits: *const Trait) -> Allocator =
        init_allocator(space, count, traits);
    fn omp_destroy_allocator(allocator: Allocator) -> () = allocator.destroy();
    fn omp_set_default_allocator(allocator: Allocator) -> () = set_default_allocator(allocator);
    fn omp_get_default_allocator | __kmpc_get_default_allocator() -> Allocator = default_allocator();

    // Fortran keeps these addresses in integers.
    fn kmp_malloc | kmpc_malloc(size: usize) -> *mut c_void = libc::malloc(size);
    fn kmp_aligned_malloc | kmpc_aligned_malloc(size: usize, alignment: usize) -> *mut c_void =
        aligned_malloc(size, alignment);
    fn kmp_calloc | kmpc_calloc(count: usize, size: usize) -> *mut c_void = libc::calloc(count, size);
    fn kmp_realloc | kmpc_realloc(data: usize, size: usize) -> *mut c_void = libc::realloc(data as *mut c_void, size);
    fn kmp_free | kmpc_free(data: usize) -> () = libc::free(data as *mut c_void);

    // A space has one resource, number zero: the host's memory.
    fn omp_get_memspace_num_resources(space: Space) -> c_int = space.allocator().is_some().into();
    fn omp_get_submemspace(space: Space, count: c_int, resources: *const c_int) -> Space =
        subspace(space, list(resources, count));
}

calls! { entry:
    fn omp_alloc(size: usize, allocator: Allocator) -> Data = allocate(allocator, Request::bytes(size));
    fn omp_aligned_alloc(alignment: usize, size: usize, allocator: Allocator) -> Data =
        allocate(allocator, aligned(alignment, size));
    fn omp_calloc(count: usize, size: usize, allocator: Allocator) -> Data = allocate(allocator, zeroed(1, count, size));
    fn omp_aligned_calloc(alignment: usize, count: usize, size: usize, allocator: Allocator) -> Data =
        allocate(allocator, zeroed(alignment, count, size));
    fn omp_realloc(data: Data, size: usize, allocator: Allocator, _old: Allocator) -> Data =
        reallocate(data, size, allocator);
    fn omp_free | GOMP_free(data: Data, _allocator: Allocator) -> () = free(data);

    fn GOMP_alloc(alignment: usize, size: usize, allocator: Allocator) -> Data =
        allocate_variable(allocator, alignment, size);

    fn __kmpc_init_allocator(_gtid: i32, space: Space, count: c_int, traits: *const Trait) -> Allocator =
        init_allocator(space, count, traits);
    fn __kmpc_destroy_allocator(_gtid: i32, allocator: Allocator) -> () = allocator.destroy();
    fn __kmpc_set_default_allocator(_gtid: i32, allocator: Allocator) -> () = set_default_allocator(allocator);
    fn __kmpc_alloc(_gtid: i32, size: usize, allocator: Allocator) -> Data = allocate_variable(allocator, 1, size);
    fn __kmpc_aligned_alloc(_gtid: i32, alignment: usize, size: usize, allocator: Allocator) -> Data =
        allocate_variable(allocator, alignment, size);
    fn __kmpc_calloc(_gtid: i32, count: usize, size: usize, allocator: Allocator) -> Data =
        allocate(allocator, zeroed(1, count, size));
    fn __kmpc_realloc(_gtid: i32, data: Data, size: usize, allocator: Allocator, _old: Allocator) -> Data =
        reallocate(data, size, allocator);
    fn __kmpc_free(_gtid: i32, data: Data, _allocator: Allocator) -> () = free(data);
}

// Under `-fopenmp-allocators` gfortran has to remember where a scalar came from, and has no descriptor to keep that in.
entry! {
    fn GOMP_add_alloc(address: usize) {
        memory::mark(address);
    }

    /// The program is about to free or resize the block, so this also forgets it.
    fn GOMP_is_alloc(address: usize) -> bool {
        memory::take_mark(address)
    }
}

/// OpenMP 6.0's routines that find a space, or its allocator, for a set of devices.
macro_rules! device_routines {
    ($($devices:ident $parameters:tt = $found:expr;)*) => {
        calls! { routines: $(
            fn [omp_get_ $devices _memspace] $parameters -> Space =
                $found.unwrap_or(Space::NULL);
            fn [omp_get_ $devices _allocator] $parameters -> Allocator =
                $found.and_then(Space::allocator).unwrap_or(Allocator::NULL);
        )*}
    };
}

device_routines! {
    device(device: c_int, space: Space) = space.reached_by(&[device]);
    device_and_host(device: c_int, space: Space) = space.reached_by(&[device]);
    devices(count: c_int, devices: *const c_int, space: Space) = space.reached_by(list(devices, count));
    devices_and_host(count: c_int, devices: *const c_int, space: Space) = space.reached_by(list(devices, count));
    devices_all(space: Space) = space.reached_by(&[]);
}

/// Programs built with LLVM's first headers for OpenMP 5.0 read the predefined handles from variables.
macro_rules! handles {
    ($($name:ident = $value:expr),* $(,)?) => {$(
        #[unsafe(no_mangle)]
        static $name: usize = $value;
        crate::entry::version!($name);
    )*};
}

handles! {
    omp_null_allocator = 0, omp_default_mem_alloc = 1, omp_large_cap_mem_alloc = 2, omp_const_mem_alloc = 3,
    omp_high_bw_mem_alloc = 4, omp_low_lat_mem_alloc = 5, omp_cgroup_mem_alloc = 6, omp_pteam_mem_alloc = 7,
    omp_thread_mem_alloc = 8, kmp_max_mem_alloc = Allocator::LAST_PREDEFINED.0,
    omp_null_mem_space = 0, omp_default_mem_space = 99, omp_large_cap_mem_space = 1, omp_const_mem_space = 2,
    omp_high_bw_mem_space = 3, omp_low_lat_mem_space = 4, omp_cgroup_mem_space = 5, kmp_max_mem_space = 1024,
}
