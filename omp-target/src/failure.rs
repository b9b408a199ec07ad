//! What can go wrong, in words for the person running the program.
#![forbid(unsafe_code)]

use std::fmt;

use crate::clause::{Described, Refusal};

/// It is boxed, since it travels through every fast path.
pub type Result<T = ()> = std::result::Result<T, Box<Failure>>;

#[derive(Debug)]
pub enum Failure {
    NoSuchDevice { number: i64, devices: i32 },
    NoDevices,
    Ended,
    Absent { item: Described, device: i32 },
    Extends { item: Described, mapped: Described, device: i32 },
    OmittedMember { item: Described, device: i32 },
    PartlyMapped { item: Described, device: i32 },
    Null(Described),
    ImpossibleSize(Described),
    Strided(Refusal),
    OutOfMemory { size: usize, device: i32 },
    UnloadableImage { file: String, cause: String },
    UnknownKernel { device: i32 },
    UnknownMapKind(u8),
    Fault { device: i32, cause: String },
    Argument(&'static str),
    NotAllocated { address: usize, device: i32 },
    AlreadyMapped { mapped: Described, device: i32 },
    NotAssociated { address: usize, device: i32 },
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NoSuchDevice { number, devices: 0 } => write!(f, "there is no device {number}, only the host, 0."),
            Self::NoSuchDevice { number, devices } => write!(
                f,
                "there is no device {number}. The devices are 0 to {}, and the host is {devices}. \
                 OMPX_CPU_DEVICES sets how many CPU devices there are.",
                devices - 1
            ),
            Self::Ended => f.write_str("the device has been shut down."),
            Self::NoDevices => {
                f.write_str("OMP_TARGET_OFFLOAD is mandatory, but no device can run this program's code.")
            }
            Self::Absent { item, device } => {
                write!(f, "{item} has the `present` modifier, but is not mapped on device {device}.")
            }
            Self::Extends { item, mapped, device } => write!(
                f,
                "{item} extends {mapped}, which is already mapped on device {device}. \
                 Map the whole of it first, or unmap the part."
            ),
            Self::OmittedMember { item, device } => write!(
                f,
                "{item} is in a structure that is already mapped on device {device}, but is none of the members that \
                 were mapped. Map all the members in one construct, or the whole structure."
            ),
            Self::PartlyMapped { item, device } => write!(
                f,
                "{item} cannot be updated, since only a part of it is mapped on device {device}. \
                 Name that part, or map the whole."
            ),
            Self::Null(item) => write!(f, "{item} cannot be copied, since its address is null."),
            Self::ImpossibleSize(item) => write!(f, "{item} has a length that is negative or too large."),
            Self::Strided(refusal) => refusal.fmt(f),
            Self::OutOfMemory { size, device } => write!(f, "device {device} has no room for {size} more bytes."),
            Self::UnloadableImage { file, cause } => write!(
                f,
                "the device code in {file:?} cannot be loaded: {cause}. \
                 OMP_TARGET_OFFLOAD=disabled runs target regions on the host."
            ),
            Self::UnknownKernel { device } => write!(
                f,
                "the program has no code for this region on device {device}. \
                 Compile and link all of it with the same -fopenmp-targets or --offload-arch."
            ),
            Self::UnknownMapKind(kind) => write!(f, "gcc's map kind {kind} is unknown to this runtime."),
            Self::Fault { device, cause } => write!(f, "device {device} has failed: {cause}."),
            Self::Argument(fault) => write!(f, "{fault}."),
            Self::NotAllocated { address, device } => {
                write!(f, "{address:#x} did not come from omp_target_alloc on device {device}, or is already freed.")
            }
            Self::AlreadyMapped { mapped, device } => write!(f, "{mapped} is already mapped on device {device}."),
            Self::NotAssociated { address, device } => {
                write!(f, "{address:#x} was not associated on device {device}, or a construct still holds it.")
            }
        }
    }
}
