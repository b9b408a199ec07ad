//! `OMP_ALLOCATOR`: a predefined allocator, or a memory space with traits.

use super::syntax::{Words, bytes, joined, word, word_for};

/// A predefined memory space. The values are those of `omp_memspace_handle_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemorySpace {
    /// `omp_default_mem_space`.
    Default = 0,
    /// `omp_large_cap_mem_space`.
    LargeCapacity = 1,
    /// `omp_const_mem_space`.
    Constant = 2,
    /// `omp_high_bw_mem_space`.
    HighBandwidth = 3,
    /// `omp_low_lat_mem_space`.
    LowLatency = 4,
}

/// The initial default allocator.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AllocatorSetting {
    /// The `omp_allocator_handle_t` of a predefined allocator.
    Predefined(usize),
    /// The arguments for `omp_init_allocator`: each trait is the key and value of an `omp_alloctrait_t`.
    Custom { space: MemorySpace, traits: Vec<(u32, usize)> },
}

const ALLOCATORS: Words<usize> = &[
    ("omp_default_mem_alloc", 1),
    ("omp_large_cap_mem_alloc", 2),
    ("omp_const_mem_alloc", 3),
    ("omp_high_bw_mem_alloc", 4),
    ("omp_low_lat_mem_alloc", 5),
    ("omp_cgroup_mem_alloc", 6),
    ("omp_pteam_mem_alloc", 7),
    ("omp_thread_mem_alloc", 8),
];

const SPACES: Words<MemorySpace> = &[
    ("omp_default_mem_space", MemorySpace::Default),
    ("omp_large_cap_mem_space", MemorySpace::LargeCapacity),
    ("omp_const_mem_space", MemorySpace::Constant),
    ("omp_high_bw_mem_space", MemorySpace::HighBandwidth),
    ("omp_low_lat_mem_space", MemorySpace::LowLatency),
];

const ALIGNMENT: u32 = 2;
const FALLBACK: u32 = 5;
const FALLBACK_DATA: u32 = 6;
const ALLOCATOR_FALLBACK: usize = 14;

/// Each trait's name, key and values. One with no words takes a number of bytes.
const TRAITS: &[(&str, u32, Words<usize>)] = &[
    ("sync_hint", 1, &[("contended", 3), ("uncontended", 4), ("serialized", 5), ("sequential", 5), ("private", 6)]),
    ("alignment", ALIGNMENT, &[]),
    ("access", 3, &[("all", 7), ("thread", 8), ("pteam", 9), ("cgroup", 10)]),
    ("pool_size", 4, &[]),
    ("fallback", FALLBACK, &[("default_mem_fb", 11), ("null_fb", 12), ("abort_fb", 13), ("allocator_fb", 14)]),
    ("fb_data", FALLBACK_DATA, ALLOCATORS),
    ("pinned", 7, &[("false", 0), ("true", 1)]),
    ("partition", 8, &[("environment", 15), ("nearest", 16), ("blocked", 17), ("interleaved", 18)]),
];

pub(super) fn parse(text: &str) -> Option<AllocatorSetting> {
    if let Some(handle) = word(text, ALLOCATORS) {
        return Some(AllocatorSetting::Predefined(handle));
    }
    let (space, list) = text.split_once(':').map_or((text, None), |(space, list)| (space, Some(list)));
    let mut traits = Vec::new();
    let has = |traits: &[(u32, usize)], key| traits.iter().any(|&(other, _)| other == key);
    for pair in list.into_iter().flat_map(|list| list.split(',')) {
        let (name, value) = pair.split_once('=')?;
        let &(_, key, words) = TRAITS.iter().find(|(known, ..)| *known == name.trim())?;
        let value = if words.is_empty() { bytes(value, 1)? } else { word(value, words)? };
        if has(&traits, key) || key == ALIGNMENT && !value.is_power_of_two() {
            return None;
        }
        traits.push((key, value));
    }
    let complete = has(&traits, FALLBACK_DATA) || !traits.contains(&(FALLBACK, ALLOCATOR_FALLBACK));
    complete.then_some(AllocatorSetting::Custom { space: word(space, SPACES)?, traits })
}

pub(super) fn show(allocator: &AllocatorSetting) -> String {
    let show_trait = |&(key, value): &(u32, usize)| match TRAITS[key as usize - 1] {
        (name, _, []) => format!("{name}={value}"),
        (name, _, words) => format!("{name}={}", word_for(value, words)),
    };
    match allocator {
        AllocatorSetting::Predefined(handle) => word_for(*handle, ALLOCATORS).into(),
        AllocatorSetting::Custom { space, traits } if traits.is_empty() => word_for(*space, SPACES).into(),
        AllocatorSetting::Custom { space, traits } => {
            format!("{}:{}", word_for(*space, SPACES), joined(traits, show_trait))
        }
    }
}
