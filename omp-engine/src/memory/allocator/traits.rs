//! An allocator's traits, decoded from the numbers that `omp.h` gives them.

use std::sync::Arc;

use super::Allocator;
use super::pool::Pool;

/// `omp_alloctrait_key_t`.
pub(super) mod key {
    pub const SYNC_HINT: u32 = 1;
    pub const ALIGNMENT: u32 = 2;
    pub const ACCESS: u32 = 3;
    pub const POOL_SIZE: u32 = 4;
    pub const FALLBACK: u32 = 5;
    pub const FALLBACK_DATA: u32 = 6;
    pub const PINNED: u32 = 7;
    pub const PARTITION: u32 = 8;
    pub const PIN_DEVICE: u32 = 9;
    pub const PART_SIZE: u32 = 14;
}

/// `omp_alloctrait_value_t`.
pub(super) mod value {
    pub const DEFAULT: usize = usize::MAX;
    pub const CONTENDED: usize = 3;
    pub const PRIVATE: usize = 6;
    /// `omp_atv_all` until OpenMP 6.0.
    pub const DEVICE: usize = 7;
    pub const THREAD: usize = 8;
    pub const CGROUP: usize = 10;
    pub const DEFAULT_MEM_FB: usize = 11;
    pub const NULL_FB: usize = 12;
    pub const ABORT_FB: usize = 13;
    pub const ALLOCATOR_FB: usize = 14;
    pub const ENVIRONMENT: usize = 15;
    pub const NEAREST: usize = 16;
    pub const BLOCKED: usize = 17;
    pub const INTERLEAVED: usize = 18;
    pub const ALL: usize = 19;
    pub const MEMSPACE: usize = 22;
}

pub(super) struct Traits {
    pub alignment: usize,
    pub pool: Option<Pool>,
    pub fallback: Fallback,
    pub pages: PageTraits,
}

/// What happens when an allocator cannot serve a request.
pub(super) enum Fallback {
    DefaultMemory,
    Null,
    Abort,
    Allocator(Arc<Traits>),
}

/// What an allocator asks of the operating system's pages.
#[derive(Clone, Copy)]
pub(super) struct PageTraits {
    pub pinned: bool,
    pub partition: Partition,
}

/// How a block is spread over NUMA nodes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Partition {
    Environment,
    Nearest,
    Blocked,
    Interleaved,
}

impl Traits {
    pub const fn predefined(pinned: bool) -> Self {
        let pages = PageTraits { pinned, partition: Partition::Environment };
        Self { alignment: 1, pool: None, fallback: Fallback::DefaultMemory, pages }
    }

    /// `None` if a key or value is not valid.
    ///
    /// # Safety
    /// An allocator given as `fb_data` is predefined, or not yet destroyed.
    pub unsafe fn decode(pairs: impl IntoIterator<Item = (u32, usize)>) -> Option<Self> {
        let mut traits = Self::predefined(false);
        let (mut pool_size, mut per_thread) = (None, false);
        let (mut fallback, mut fallback_data) = (value::DEFAULT_MEM_FB, Allocator::NULL);
        for pair in pairs {
            match pair {
                (key::SYNC_HINT..=key::PART_SIZE, value::DEFAULT) => {}
                // Every allocator is safe to share, and its pool costs little without contention.
                (key::SYNC_HINT, value::CONTENDED..=value::PRIVATE) => {}
                (key::ALIGNMENT, bytes) if bytes.is_power_of_two() => traits.alignment = bytes,
                (key::ACCESS, access @ (value::DEVICE..=value::CGROUP | value::ALL | value::MEMSPACE)) => {
                    per_thread = access == value::THREAD;
                }
                (key::POOL_SIZE, bytes) => pool_size = Some(bytes),
                (key::FALLBACK, kind) => fallback = kind,
                (key::FALLBACK_DATA, handle) => fallback_data = Allocator(handle),
                (key::PINNED, flag @ (0 | 1)) => traits.pages.pinned = flag == 1,
                (key::PARTITION, value::ENVIRONMENT) => traits.pages.partition = Partition::Environment,
                (key::PARTITION, value::NEAREST) => traits.pages.partition = Partition::Nearest,
                (key::PARTITION, value::BLOCKED) => traits.pages.partition = Partition::Blocked,
                (key::PARTITION, value::INTERLEAVED) => traits.pages.partition = Partition::Interleaved,
                // These concern other devices, apart from the size of interleaved parts, which is always a page.
                (key::PIN_DEVICE..=key::PART_SIZE, _) => {}
                _ => return None,
            }
        }
        traits.pool = pool_size.map(|limit| Pool::new(limit, per_thread));
        traits.fallback = match fallback {
            value::DEFAULT_MEM_FB => Fallback::DefaultMemory,
            value::NULL_FB => Fallback::Null,
            value::ABORT_FB => Fallback::Abort,
            value::ALLOCATOR_FB if fallback_data != Allocator::NULL => {
                // SAFETY: the caller says that it is live.
                Fallback::Allocator(unsafe { fallback_data.share() })
            }
            _ => return None,
        };
        Some(traits)
    }
}
