//! Task dependences.

use omp_engine::raw::{spawn, taskwait};
use omp_engine::site::Site;
use omp_ompt::{Dependence, DependenceKind};
use smallvec::SmallVec;

use super::Loc;
use super::task::KmpTask;
use crate::abi::{list, thread};

/// `kmp_depend_info_t`.
#[repr(C)]
struct Info {
    address: usize,
    len: usize,
    flags: u8,
}

impl Info {
    #[inline(always)]
    fn decode(&self) -> Dependence {
        let kind = match self.flags {
            // Compilers have named `omp_all_memory` in both ways, and neither tells `out` from `inout`.
            flags if flags & 0x80 != 0 || self.address == usize::MAX => DependenceKind::OutAllMemory,
            flags if flags & 0x03 == 0x03 => DependenceKind::Inout,
            flags if flags & 0x02 != 0 => DependenceKind::Out,
            flags if flags & 0x04 != 0 => DependenceKind::Mutexinoutset,
            flags if flags & 0x08 != 0 => DependenceKind::Inoutset,
            _ => DependenceKind::In,
        };
        Dependence { variable: self.address as u64, kind }
    }
}

/// The two arrays that compilers pass: items that may alias, and items that do not.
#[derive(Clone, Copy)]
pub struct Lists([(i32, *const Info); 2]);

impl Lists {
    /// `count` items at this address.
    pub fn single(count: i32, items: *const std::ffi::c_void) -> Self {
        Self([(count, items.cast()), (0, std::ptr::null())])
    }

    /// The dependences of some `omp_depend_t` objects.
    ///
    /// # Safety
    /// Each is null, or the address of an array of items. The item before those holds their number.
    pub unsafe fn of_objects(objects: &[usize]) -> Vec<Dependence> {
        let arrays = objects.iter().filter(|&&object| object != 0).map(|&object| object as *const Info);
        // SAFETY: the caller's promise.
        arrays.flat_map(|items| unsafe { list(items, (*items.sub(1)).address) }).map(Info::decode).collect()
    }

    #[inline(always)]
    fn with(self, call: impl FnOnce(&[Dependence])) {
        let mut dependences = SmallVec::<[_; 8]>::new();
        for (count, infos) in self.0 {
            // SAFETY: the compiler passes arrays of these lengths.
            dependences.extend(unsafe { list(infos, count) }.iter().map(Info::decode));
        }
        call(&dependences);
    }

    pub fn wait(self, site: Site) {
        self.with(|dependences| taskwait::for_dependences(thread(), dependences, site));
    }
}

entry! {
    fn __kmpc_omp_task_with_deps(site; _loc: Loc, _id: i32, task: KmpTask, count: i32, infos: *const Info,
            more_count: i32, more: *const Info) -> i32 {
        Lists([(count, infos), (more_count, more)]).with(|list| spawn::submit(thread(), task.prepared(), list, site));
        0
    }

    fn __kmpc_omp_wait_deps(site; _loc: Loc, _id: i32, count: i32, infos: *const Info, more_count: i32, more: *const Info) {
        Lists([(count, infos), (more_count, more)]).wait(site);
    }

    fn __kmpc_omp_taskwait_deps_51(site; _loc: Loc, _id: i32, count: i32, infos: *const Info, more_count: i32,
            more: *const Info, nowait: i32) {
        let (thread, lists) = (thread(), Lists([(count, infos), (more_count, more)]));
        match nowait {
            0 => lists.wait(site),
            _ => lists.with(|list| taskwait::for_dependences_nowait(thread, list, site)),
        }
    }
}
