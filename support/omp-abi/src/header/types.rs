//! The types of `omp.h`.
//!
//! gcc requires the handle types to be enumerations, and a last member gives each the size of a pointer. Rust has no
//! `repr(C)` enumeration of that size, so they are `repr(usize)` here, and `repr(C)` in what cbindgen reads.
#![expect(clippy::enum_clike_unportable_variant, reason = "the C libraries are for 64-bit processors")]

#[repr(C)]
pub struct omp_lock_t {
    opaque: usize,
}

#[repr(C)]
pub struct omp_nest_lock_t {
    opaque: [usize; 2],
}

#[repr(C)]
pub enum omp_sched_t {
    omp_sched_static = 1,
    omp_sched_dynamic = 2,
    omp_sched_guided = 3,
    omp_sched_auto = 4,
    omp_sched_monotonic = 0x80000000,
}

#[repr(C)]
pub enum omp_proc_bind_t {
    omp_proc_bind_false = 0,
    omp_proc_bind_true = 1,
    omp_proc_bind_primary = 2,
    omp_proc_bind_close = 3,
    omp_proc_bind_spread = 4,
}

#[repr(C)]
pub enum omp_sync_hint_t {
    omp_sync_hint_none = 0,
    omp_sync_hint_uncontended = 1,
    omp_sync_hint_contended = 2,
    omp_sync_hint_nonspeculative = 4,
    omp_sync_hint_speculative = 8,
}

#[repr(C)]
pub enum omp_pause_resource_t {
    omp_pause_soft = 1,
    omp_pause_hard = 2,
    omp_pause_stop_tool = 3,
}

#[repr(C)]
pub enum omp_control_tool_t {
    omp_control_tool_start = 1,
    omp_control_tool_pause = 2,
    omp_control_tool_flush = 3,
    omp_control_tool_end = 4,
}

#[repr(C)]
pub enum omp_control_tool_result_t {
    omp_control_tool_notool = -2,
    omp_control_tool_nocallback = -1,
    omp_control_tool_success = 0,
    omp_control_tool_ignored = 1,
}

#[repr(C)]
pub enum omp_special_thread_t {
    omp_unassigned_thread = -2,
}

#[repr(C)]
pub enum omp_special_device_t {
    omp_initial_device = -1,
    omp_invalid_device = -4,
}

#[repr(usize)]
pub enum omp_event_handle_t {
    ompx_last_event_handle = 0x7fffffffffffffff,
}

#[repr(usize)]
pub enum omp_memspace_handle_t {
    omp_null_mem_space = 0,
    omp_large_cap_mem_space = 1,
    omp_const_mem_space = 2,
    omp_high_bw_mem_space = 3,
    omp_low_lat_mem_space = 4,
    omp_default_mem_space = 99,
    ompx_last_memspace_handle = 0x7fffffffffffffff,
}

#[repr(usize)]
pub enum omp_allocator_handle_t {
    omp_null_allocator = 0,
    omp_default_mem_alloc = 1,
    omp_large_cap_mem_alloc = 2,
    omp_const_mem_alloc = 3,
    omp_high_bw_mem_alloc = 4,
    omp_low_lat_mem_alloc = 5,
    omp_cgroup_mem_alloc = 6,
    omp_pteam_mem_alloc = 7,
    omp_thread_mem_alloc = 8,
    ompx_last_allocator_handle = 0x7fffffffffffffff,
}

#[repr(C)]
pub enum omp_alloctrait_key_t {
    omp_atk_sync_hint = 1,
    omp_atk_alignment = 2,
    omp_atk_access = 3,
    omp_atk_pool_size = 4,
    omp_atk_fallback = 5,
    omp_atk_fb_data = 6,
    omp_atk_pinned = 7,
    omp_atk_partition = 8,
}

#[repr(C)]
pub enum omp_alloctrait_value_t {
    omp_atv_false = 0,
    omp_atv_true = 1,
    omp_atv_contended = 3,
    omp_atv_uncontended = 4,
    omp_atv_serialized = 5,
    omp_atv_private = 6,
    omp_atv_all = 7,
    omp_atv_thread = 8,
    omp_atv_pteam = 9,
    omp_atv_cgroup = 10,
    omp_atv_default_mem_fb = 11,
    omp_atv_null_fb = 12,
    omp_atv_abort_fb = 13,
    omp_atv_allocator_fb = 14,
    omp_atv_environment = 15,
    omp_atv_nearest = 16,
    omp_atv_blocked = 17,
    omp_atv_interleaved = 18,
}

pub type omp_uintptr_t = usize;
pub type omp_intptr_t = isize;

#[repr(C)]
pub struct omp_alloctrait_t {
    key: omp_alloctrait_key_t,
    value: omp_uintptr_t,
}

#[repr(C)]
pub enum omp_interop_property_t {
    omp_ipr_fr_id = -1,
    omp_ipr_fr_name = -2,
    omp_ipr_vendor = -3,
    omp_ipr_vendor_name = -4,
    omp_ipr_device_num = -5,
    omp_ipr_platform = -6,
    omp_ipr_device = -7,
    omp_ipr_device_context = -8,
    omp_ipr_targetsync = -9,
}

#[repr(C)]
pub enum omp_interop_rc_t {
    omp_irc_no_value = 1,
    omp_irc_success = 0,
    omp_irc_empty = -1,
    omp_irc_out_of_range = -2,
    omp_irc_type_int = -3,
    omp_irc_type_ptr = -4,
    omp_irc_type_str = -5,
    omp_irc_other = -6,
}

// `cbindgen.toml` declares these, since gcc and clang each insist on their own.
pub enum omp_depend_t {}
#[repr(C)]
pub struct omp_interop_t(usize);
