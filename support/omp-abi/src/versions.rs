//! The symbol versions under which existing binaries ask for each entry point of `libomp.so`.
//!
//! Every entry point has libomp's one version, `VERSION`, as its default. Those that libgomp has too are also given
//! the versions below. `omp-capi`'s build script declares the same versions to the linker.
#![forbid(unsafe_code)]

macro_rules! versions {
    ($($version:literal: $($name:literal)+;)+) => {
        /// The versions in the table, separated by commas.
        #[macro_export]
        macro_rules! gnu_version_list {
            () => { concat!($($version, ","),+) };
        }

        /// The versions that list `name`: bit `n` stands for the table's row `n`.
        const fn rows_listing(name: &[u8]) -> u32 {
            let (mut rows, mut row) = (0, 0);
            $(
                rows |= (matches!(name, $($name)|+) as u32) << row;
                row += 1;
            )+
            assert!(row <= u32::BITS);
            rows
        }
    };
}

/// The versions of `symbol` besides the default, as a bit for each element of `gnu_version_list!`.
pub const fn gnu_versions(symbol: &str) -> u32 {
    match symbol.as_bytes() {
        [b'_', ..] => 0,
        // A Fortran spelling has the versions of its C routine.
        [name @ .., b'_', b'8', b'_'] | [name @ .., b'_'] | name => rows_listing(name),
    }
}

versions! {
    "OMP_1.0": b"omp_destroy_lock" b"omp_destroy_nest_lock" b"omp_get_dynamic" b"omp_get_max_threads" b"omp_get_nested"
        b"omp_get_num_procs" b"omp_get_num_threads" b"omp_get_thread_num" b"omp_in_parallel" b"omp_init_lock"
        b"omp_init_nest_lock" b"omp_set_dynamic" b"omp_set_lock" b"omp_set_nest_lock" b"omp_set_nested"
        b"omp_set_num_threads" b"omp_test_lock" b"omp_test_nest_lock" b"omp_unset_lock" b"omp_unset_nest_lock";
    "OMP_2.0": b"omp_get_wtick" b"omp_get_wtime";
    "OMP_3.0": b"omp_destroy_lock" b"omp_destroy_nest_lock" b"omp_get_active_level" b"omp_get_ancestor_thread_num"
        b"omp_get_level" b"omp_get_max_active_levels" b"omp_get_schedule" b"omp_get_team_size" b"omp_get_thread_limit"
        b"omp_init_lock" b"omp_init_nest_lock" b"omp_set_lock" b"omp_set_max_active_levels" b"omp_set_nest_lock"
        b"omp_set_schedule" b"omp_test_lock" b"omp_test_nest_lock" b"omp_unset_lock" b"omp_unset_nest_lock";
    "OMP_3.1": b"omp_in_final";
    "OMP_4.0": b"omp_get_cancellation" b"omp_get_default_device" b"omp_get_num_devices" b"omp_get_num_teams"
        b"omp_get_proc_bind" b"omp_get_team_num" b"omp_is_initial_device" b"omp_set_default_device";
    "OMP_4.5": b"omp_get_initial_device" b"omp_get_max_task_priority" b"omp_get_num_places"
        b"omp_get_partition_num_places" b"omp_get_partition_place_nums" b"omp_get_place_num" b"omp_get_place_num_procs"
        b"omp_get_place_proc_ids" b"omp_target_alloc" b"omp_target_associate_ptr" b"omp_target_disassociate_ptr"
        b"omp_target_free" b"omp_target_is_present" b"omp_target_memcpy" b"omp_target_memcpy_rect";
    "OMP_5.0": b"omp_capture_affinity" b"omp_display_affinity" b"omp_get_affinity_format" b"omp_pause_resource"
        b"omp_pause_resource_all" b"omp_set_affinity_format";
    "OMP_5.0.1": b"omp_alloc" b"omp_destroy_allocator" b"omp_free" b"omp_fulfill_event" b"omp_get_default_allocator"
        b"omp_get_supported_active_levels" b"omp_init_allocator" b"omp_set_default_allocator";
    "OMP_5.0.2": b"omp_aligned_alloc" b"omp_aligned_calloc" b"omp_calloc" b"omp_get_device_num" b"omp_realloc";
    "OMP_5.1": b"omp_display_env" b"omp_get_max_teams" b"omp_get_teams_thread_limit" b"omp_set_num_teams"
        b"omp_set_teams_thread_limit";
    "OMP_5.1.1": b"omp_get_mapped_ptr" b"omp_target_is_accessible" b"omp_target_memcpy_async"
        b"omp_target_memcpy_rect_async";
    "OMP_5.2": b"omp_in_explicit_task";
    "OMP_6.0": b"omp_get_device_from_uid" b"omp_get_uid_from_device";
    "GOMP_1.0": b"GOMP_atomic_end" b"GOMP_atomic_start" b"GOMP_barrier" b"GOMP_critical_end" b"GOMP_critical_name_end"
        b"GOMP_critical_name_start" b"GOMP_critical_start" b"GOMP_loop_dynamic_next" b"GOMP_loop_dynamic_start"
        b"GOMP_loop_end" b"GOMP_loop_end_nowait" b"GOMP_loop_guided_next" b"GOMP_loop_guided_start"
        b"GOMP_loop_ordered_dynamic_next" b"GOMP_loop_ordered_dynamic_start" b"GOMP_loop_ordered_guided_next"
        b"GOMP_loop_ordered_guided_start" b"GOMP_loop_ordered_runtime_next" b"GOMP_loop_ordered_runtime_start"
        b"GOMP_loop_ordered_static_next" b"GOMP_loop_ordered_static_start" b"GOMP_loop_runtime_next"
        b"GOMP_loop_runtime_start" b"GOMP_loop_static_next" b"GOMP_loop_static_start" b"GOMP_ordered_end"
        b"GOMP_ordered_start" b"GOMP_parallel_end" b"GOMP_parallel_loop_dynamic_start"
        b"GOMP_parallel_loop_guided_start" b"GOMP_parallel_loop_runtime_start" b"GOMP_parallel_loop_static_start"
        b"GOMP_parallel_sections_start" b"GOMP_parallel_start" b"GOMP_sections_end" b"GOMP_sections_end_nowait"
        b"GOMP_sections_next" b"GOMP_sections_start" b"GOMP_single_copy_end" b"GOMP_single_copy_start"
        b"GOMP_single_start";
    "GOMP_2.0": b"GOMP_loop_ull_dynamic_next" b"GOMP_loop_ull_dynamic_start" b"GOMP_loop_ull_guided_next"
        b"GOMP_loop_ull_guided_start" b"GOMP_loop_ull_ordered_dynamic_next" b"GOMP_loop_ull_ordered_dynamic_start"
        b"GOMP_loop_ull_ordered_guided_next" b"GOMP_loop_ull_ordered_guided_start" b"GOMP_loop_ull_ordered_runtime_next"
        b"GOMP_loop_ull_ordered_runtime_start" b"GOMP_loop_ull_ordered_static_next"
        b"GOMP_loop_ull_ordered_static_start" b"GOMP_loop_ull_runtime_next" b"GOMP_loop_ull_runtime_start"
        b"GOMP_loop_ull_static_next" b"GOMP_loop_ull_static_start" b"GOMP_task" b"GOMP_taskwait";
    "GOMP_3.0": b"GOMP_taskyield";
    "GOMP_4.0": b"GOMP_barrier_cancel" b"GOMP_cancel" b"GOMP_cancellation_point" b"GOMP_loop_end_cancel"
        b"GOMP_parallel" b"GOMP_parallel_loop_dynamic" b"GOMP_parallel_loop_guided" b"GOMP_parallel_loop_runtime"
        b"GOMP_parallel_loop_static" b"GOMP_parallel_sections" b"GOMP_sections_end_cancel" b"GOMP_target"
        b"GOMP_target_data" b"GOMP_target_end_data" b"GOMP_target_update" b"GOMP_taskgroup_end" b"GOMP_taskgroup_start"
        b"GOMP_teams";
    "GOMP_4.0.1": b"GOMP_offload_register" b"GOMP_offload_unregister";
    "GOMP_4.5": b"GOMP_doacross_post" b"GOMP_doacross_ull_post" b"GOMP_doacross_ull_wait" b"GOMP_doacross_wait"
        b"GOMP_loop_doacross_dynamic_start" b"GOMP_loop_doacross_guided_start" b"GOMP_loop_doacross_runtime_start"
        b"GOMP_loop_doacross_static_start" b"GOMP_loop_nonmonotonic_dynamic_next"
        b"GOMP_loop_nonmonotonic_dynamic_start" b"GOMP_loop_nonmonotonic_guided_next"
        b"GOMP_loop_nonmonotonic_guided_start" b"GOMP_loop_ull_doacross_dynamic_start"
        b"GOMP_loop_ull_doacross_guided_start" b"GOMP_loop_ull_doacross_runtime_start"
        b"GOMP_loop_ull_doacross_static_start" b"GOMP_loop_ull_nonmonotonic_dynamic_next"
        b"GOMP_loop_ull_nonmonotonic_dynamic_start" b"GOMP_loop_ull_nonmonotonic_guided_next"
        b"GOMP_loop_ull_nonmonotonic_guided_start" b"GOMP_offload_register_ver" b"GOMP_offload_unregister_ver"
        b"GOMP_parallel_loop_nonmonotonic_dynamic" b"GOMP_parallel_loop_nonmonotonic_guided" b"GOMP_target_data_ext"
        b"GOMP_target_enter_exit_data" b"GOMP_target_ext" b"GOMP_target_update_ext" b"GOMP_taskloop"
        b"GOMP_taskloop_ull";
    "GOMP_5.0": b"GOMP_loop_doacross_start" b"GOMP_loop_maybe_nonmonotonic_runtime_next"
        b"GOMP_loop_maybe_nonmonotonic_runtime_start" b"GOMP_loop_nonmonotonic_runtime_next"
        b"GOMP_loop_nonmonotonic_runtime_start" b"GOMP_loop_ordered_start" b"GOMP_loop_start"
        b"GOMP_loop_ull_doacross_start" b"GOMP_loop_ull_maybe_nonmonotonic_runtime_next"
        b"GOMP_loop_ull_maybe_nonmonotonic_runtime_start" b"GOMP_loop_ull_nonmonotonic_runtime_next"
        b"GOMP_loop_ull_nonmonotonic_runtime_start" b"GOMP_loop_ull_ordered_start" b"GOMP_loop_ull_start"
        b"GOMP_parallel_loop_maybe_nonmonotonic_runtime" b"GOMP_parallel_loop_nonmonotonic_runtime"
        b"GOMP_parallel_reductions" b"GOMP_sections2_start" b"GOMP_task_reduction_remap"
        b"GOMP_taskgroup_reduction_register" b"GOMP_taskgroup_reduction_unregister" b"GOMP_taskwait_depend"
        b"GOMP_teams_reg" b"GOMP_workshare_task_reduction_unregister";
    "GOMP_5.0.1": b"GOMP_alloc" b"GOMP_free";
    "GOMP_5.1": b"GOMP_error" b"GOMP_scope_start" b"GOMP_teams4" b"GOMP_warning";
    "GOMP_5.1.1": b"GOMP_taskwait_depend_nowait";
    "GOMP_5.1.2": b"GOMP_add_alloc" b"GOMP_is_alloc" b"GOMP_target_map_indirect_ptr";
    "GOMP_5.1.3": b"GOMP_interop" b"omp_get_interop_int" b"omp_get_interop_name" b"omp_get_interop_ptr"
        b"omp_get_interop_rc_desc" b"omp_get_interop_str" b"omp_get_interop_type_desc"
        b"omp_get_num_interop_properties";
    "GOMP_6.0": b"omp_get_device_from_uid" b"omp_get_uid_from_device";
    "GOMP_6.0.1": b"omp_target_memset" b"omp_target_memset_async";
}
