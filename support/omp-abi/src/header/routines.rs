//! The routines of `omp.h`.

use std::ffi::{c_char, c_double, c_int, c_void};

use super::*;

type size_t = usize;

declare! {
    // Teams and their settings
    pub fn omp_get_thread_num() -> c_int;
    pub fn omp_get_num_threads() -> c_int;
    pub fn omp_get_max_threads() -> c_int;
    pub fn omp_get_num_procs() -> c_int;
    pub fn omp_in_parallel() -> c_int;
    pub fn omp_get_level() -> c_int;
    pub fn omp_get_active_level() -> c_int;
    pub fn omp_get_dynamic() -> c_int;
    pub fn omp_get_nested() -> c_int;
    pub fn omp_get_max_active_levels() -> c_int;
    pub fn omp_get_supported_active_levels() -> c_int;
    pub fn omp_get_thread_limit() -> c_int;
    pub fn omp_get_cancellation() -> c_int;
    pub fn omp_get_ancestor_thread_num(level: c_int) -> c_int;
    pub fn omp_get_team_size(level: c_int) -> c_int;
    pub fn omp_set_num_threads(count: c_int);
    pub fn omp_set_dynamic(on: c_int);
    pub fn omp_set_nested(on: c_int);
    pub fn omp_set_max_active_levels(levels: c_int);
    pub fn omp_set_schedule(kind: omp_sched_t, chunk: c_int);
    pub fn omp_get_schedule(kind: *mut omp_sched_t, chunk: *mut c_int);

    // Leagues
    pub fn omp_get_team_num() -> c_int;
    pub fn omp_get_num_teams() -> c_int;
    pub fn omp_get_max_teams() -> c_int;
    pub fn omp_get_teams_thread_limit() -> c_int;
    pub fn omp_set_num_teams(count: c_int);
    pub fn omp_set_teams_thread_limit(limit: c_int);

    // Tasks
    pub fn omp_in_final() -> c_int;
    pub fn omp_in_explicit_task() -> c_int;
    pub fn omp_is_free_agent() -> c_int;
    pub fn omp_ancestor_is_free_agent(level: c_int) -> c_int;
    pub fn omp_get_max_task_priority() -> c_int;
    pub fn omp_fulfill_event(event: omp_event_handle_t);

    // Affinity
    pub fn omp_get_proc_bind() -> omp_proc_bind_t;
    pub fn omp_get_num_places() -> c_int;
    pub fn omp_get_place_num() -> c_int;
    pub fn omp_get_partition_num_places() -> c_int;
    pub fn omp_get_place_num_procs(place: c_int) -> c_int;
    pub fn omp_get_place_proc_ids(place: c_int, ids: *mut c_int);
    pub fn omp_get_partition_place_nums(places: *mut c_int);
    pub fn omp_set_affinity_format(format: *const c_char);
    pub fn omp_get_affinity_format(buffer: *mut c_char, size: size_t) -> size_t;
    pub fn omp_display_affinity(format: *const c_char);
    pub fn omp_capture_affinity(buffer: *mut c_char, size: size_t, format: *const c_char) -> size_t;

    // Locks
    pub fn omp_init_lock(lock: *mut omp_lock_t);
    pub fn omp_destroy_lock(lock: *mut omp_lock_t);
    pub fn omp_set_lock(lock: *mut omp_lock_t);
    pub fn omp_unset_lock(lock: *mut omp_lock_t);
    pub fn omp_test_lock(lock: *mut omp_lock_t) -> c_int;
    pub fn omp_init_lock_with_hint(lock: *mut omp_lock_t, hint: omp_sync_hint_t);
    pub fn omp_init_nest_lock(lock: *mut omp_nest_lock_t);
    pub fn omp_destroy_nest_lock(lock: *mut omp_nest_lock_t);
    pub fn omp_set_nest_lock(lock: *mut omp_nest_lock_t);
    pub fn omp_unset_nest_lock(lock: *mut omp_nest_lock_t);
    pub fn omp_test_nest_lock(lock: *mut omp_nest_lock_t) -> c_int;
    pub fn omp_init_nest_lock_with_hint(lock: *mut omp_nest_lock_t, hint: omp_sync_hint_t);

    // Memory
    pub fn omp_init_allocator(
        space: omp_memspace_handle_t,
        count: c_int,
        traits: *const omp_alloctrait_t,
    ) -> omp_allocator_handle_t;
    pub fn omp_destroy_allocator(allocator: omp_allocator_handle_t);
    pub fn omp_set_default_allocator(allocator: omp_allocator_handle_t);
    pub fn omp_get_default_allocator() -> omp_allocator_handle_t;
    pub fn omp_alloc(size: size_t, allocator: omp_allocator_handle_t) -> *mut c_void;
    pub fn omp_aligned_alloc(alignment: size_t, size: size_t, allocator: omp_allocator_handle_t) -> *mut c_void;
    pub fn omp_calloc(count: size_t, size: size_t, allocator: omp_allocator_handle_t) -> *mut c_void;
    pub fn omp_aligned_calloc(
        alignment: size_t,
        count: size_t,
        size: size_t,
        allocator: omp_allocator_handle_t,
    ) -> *mut c_void;
    pub fn omp_realloc(
        data: *mut c_void,
        size: size_t,
        allocator: omp_allocator_handle_t,
        old: omp_allocator_handle_t,
    ) -> *mut c_void;
    pub fn omp_free(data: *mut c_void, allocator: omp_allocator_handle_t);
    pub fn omp_get_device_memspace(device: c_int, space: omp_memspace_handle_t) -> omp_memspace_handle_t;
    pub fn omp_get_device_allocator(device: c_int, space: omp_memspace_handle_t) -> omp_allocator_handle_t;
    pub fn omp_get_device_and_host_memspace(device: c_int, space: omp_memspace_handle_t) -> omp_memspace_handle_t;
    pub fn omp_get_device_and_host_allocator(device: c_int, space: omp_memspace_handle_t) -> omp_allocator_handle_t;
    pub fn omp_get_devices_memspace(
        count: c_int,
        devices: *const c_int,
        space: omp_memspace_handle_t,
    ) -> omp_memspace_handle_t;
    pub fn omp_get_devices_allocator(
        count: c_int,
        devices: *const c_int,
        space: omp_memspace_handle_t,
    ) -> omp_allocator_handle_t;
    pub fn omp_get_devices_and_host_memspace(
        count: c_int,
        devices: *const c_int,
        space: omp_memspace_handle_t,
    ) -> omp_memspace_handle_t;
    pub fn omp_get_devices_and_host_allocator(
        count: c_int,
        devices: *const c_int,
        space: omp_memspace_handle_t,
    ) -> omp_allocator_handle_t;
    pub fn omp_get_devices_all_memspace(space: omp_memspace_handle_t) -> omp_memspace_handle_t;
    pub fn omp_get_devices_all_allocator(space: omp_memspace_handle_t) -> omp_allocator_handle_t;
    pub fn omp_get_memspace_num_resources(space: omp_memspace_handle_t) -> c_int;
    pub fn omp_get_submemspace(
        space: omp_memspace_handle_t,
        count: c_int,
        resources: *mut c_int,
    ) -> omp_memspace_handle_t;

    // Devices
    pub fn omp_get_num_devices() -> c_int;
    pub fn omp_get_device_num() -> c_int;
    pub fn omp_get_initial_device() -> c_int;
    pub fn omp_is_initial_device() -> c_int;
    pub fn omp_get_default_device() -> c_int;
    pub fn omp_set_default_device(device: c_int);
    pub fn omp_get_uid_from_device(device: c_int) -> *const c_char;
    pub fn omp_get_device_from_uid(uid: *const c_char) -> c_int;
    pub fn omp_target_alloc(size: size_t, device: c_int) -> *mut c_void;
    pub fn omp_target_free(data: *mut c_void, device: c_int);
    pub fn omp_target_is_present(data: *const c_void, device: c_int) -> c_int;
    pub fn omp_target_is_accessible(data: *const c_void, size: size_t, device: c_int) -> c_int;
    pub fn omp_get_mapped_ptr(data: *const c_void, device: c_int) -> *mut c_void;
    pub fn omp_target_associate_ptr(
        data: *const c_void,
        storage: *const c_void,
        size: size_t,
        offset: size_t,
        device: c_int,
    ) -> c_int;
    pub fn omp_target_disassociate_ptr(data: *const c_void, device: c_int) -> c_int;
    pub fn omp_target_memset(data: *mut c_void, value: c_int, size: size_t, device: c_int) -> *mut c_void;
    pub fn omp_target_memset_async(
        data: *mut c_void,
        value: c_int,
        size: size_t,
        device: c_int,
        count: c_int,
        objects: *mut omp_depend_t,
    ) -> *mut c_void;
    pub fn omp_target_memcpy(
        to: *mut c_void,
        from: *const c_void,
        size: size_t,
        to_offset: size_t,
        from_offset: size_t,
        to_device: c_int,
        from_device: c_int,
    ) -> c_int;
    pub fn omp_target_memcpy_async(
        to: *mut c_void,
        from: *const c_void,
        size: size_t,
        to_offset: size_t,
        from_offset: size_t,
        to_device: c_int,
        from_device: c_int,
        count: c_int,
        objects: *mut omp_depend_t,
    ) -> c_int;
    pub fn omp_target_memcpy_rect(
        to: *mut c_void,
        from: *const c_void,
        element_size: size_t,
        rank: c_int,
        volume: *const size_t,
        to_offsets: *const size_t,
        from_offsets: *const size_t,
        to_lengths: *const size_t,
        from_lengths: *const size_t,
        to_device: c_int,
        from_device: c_int,
    ) -> c_int;
    pub fn omp_target_memcpy_rect_async(
        to: *mut c_void,
        from: *const c_void,
        element_size: size_t,
        rank: c_int,
        volume: *const size_t,
        to_offsets: *const size_t,
        from_offsets: *const size_t,
        to_lengths: *const size_t,
        from_lengths: *const size_t,
        to_device: c_int,
        from_device: c_int,
        count: c_int,
        objects: *mut omp_depend_t,
    ) -> c_int;

    // Interop objects
    pub fn omp_get_num_interop_properties(object: omp_interop_t) -> c_int;
    pub fn omp_get_interop_int(
        object: omp_interop_t,
        property: omp_interop_property_t,
        code: *mut omp_interop_rc_t,
    ) -> omp_intptr_t;
    pub fn omp_get_interop_ptr(
        object: omp_interop_t,
        property: omp_interop_property_t,
        code: *mut omp_interop_rc_t,
    ) -> *mut c_void;
    pub fn omp_get_interop_str(
        object: omp_interop_t,
        property: omp_interop_property_t,
        code: *mut omp_interop_rc_t,
    ) -> *const c_char;
    pub fn omp_get_interop_name(object: omp_interop_t, property: omp_interop_property_t) -> *const c_char;
    pub fn omp_get_interop_type_desc(object: omp_interop_t, property: omp_interop_property_t) -> *const c_char;
    pub fn omp_get_interop_rc_desc(object: omp_interop_t, code: omp_interop_rc_t) -> *const c_char;

    // The runtime
    pub fn omp_get_wtime() -> c_double;
    pub fn omp_get_wtick() -> c_double;
    pub fn omp_display_env(verbose: c_int);
    pub fn omp_pause_resource(kind: omp_pause_resource_t, device: c_int) -> c_int;
    pub fn omp_pause_resource_all(kind: omp_pause_resource_t) -> c_int;
    pub fn omp_control_tool(command: c_int, modifier: c_int, argument: *mut c_void) -> c_int;
}
