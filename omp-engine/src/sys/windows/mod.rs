//! The operating system's services, from Windows where `std` lacks them.

pub mod futex;
pub mod membarrier;
pub mod thread;

pub use super::portable::{foreign_runtimes, memory, pages, process};

pub mod sched {
    use windows_sys::Win32::System::Kernel::PROCESSOR_NUMBER;
    use windows_sys::Win32::System::Threading::GetCurrentProcessorNumberEx;

    pub use crate::sys::portable::sched::*;

    const CPUS_IN_A_GROUP: u32 = 64;

    /// The CPU that the calling thread is running on.
    pub fn current_cpu() -> Option<u32> {
        let mut cpu = PROCESSOR_NUMBER::default();
        // SAFETY: `cpu` is writable.
        unsafe { GetCurrentProcessorNumberEx(&mut cpu) };
        Some(u32::from(cpu.Group) * CPUS_IN_A_GROUP + u32::from(cpu.Number))
    }
}
