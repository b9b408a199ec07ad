//! The `omp_*` routines that programs call by name.

mod affinity;
mod device;
mod device_memory;
mod error;
mod extensions;
mod interop;
mod lock;
mod task;
mod team;
mod time;
mod tool;

pub use device::HAS_CHOSEN_A_DEVICE;
use omp_engine::icv::ProcBind;
pub use time::wall_time;

/// The policy of a `proc_bind` clause, which both ABIs give as an `omp_proc_bind_t`.
#[inline(always)]
pub fn proc_bind_clause(policy: u32) -> Option<ProcBind> {
    [ProcBind::Primary, ProcBind::Close, ProcBind::Spread].into_iter().find(|&known| known as u32 == policy)
}
