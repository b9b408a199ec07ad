/* The OpenMP API. cbindgen writes this file from omp-abi's src/header and cbindgen.toml: edit those. */
#pragma once
#pragma GCC system_header

#include <stddef.h>
#include <stdint.h>

#ifdef __clang__
typedef void *omp_depend_t;
typedef void *omp_interop_t;
#define omp_interop_none ((omp_interop_t)0)
#else
typedef struct omp_depend_t { void *opaque[2]; } omp_depend_t;
typedef enum omp_interop_t { omp_interop_none = 0, ompx_last_interop = 0x7fffffffffffffff } omp_interop_t;
#endif

typedef enum omp_sched_t {
  omp_sched_static = 1,
  omp_sched_dynamic = 2,
  omp_sched_guided = 3,
  omp_sched_auto = 4,
  omp_sched_monotonic = 2147483648,
} omp_sched_t;

typedef enum omp_event_handle_t {
  ompx_last_event_handle = 9223372036854775807,
} omp_event_handle_t;

typedef enum omp_proc_bind_t {
  omp_proc_bind_false = 0,
  omp_proc_bind_true = 1,
  omp_proc_bind_primary = 2,
  omp_proc_bind_close = 3,
  omp_proc_bind_spread = 4,
} omp_proc_bind_t;

typedef enum omp_sync_hint_t {
  omp_sync_hint_none = 0,
  omp_sync_hint_uncontended = 1,
  omp_sync_hint_contended = 2,
  omp_sync_hint_nonspeculative = 4,
  omp_sync_hint_speculative = 8,
} omp_sync_hint_t;

typedef enum omp_allocator_handle_t {
  omp_null_allocator = 0,
  omp_default_mem_alloc = 1,
  omp_large_cap_mem_alloc = 2,
  omp_const_mem_alloc = 3,
  omp_high_bw_mem_alloc = 4,
  omp_low_lat_mem_alloc = 5,
  omp_cgroup_mem_alloc = 6,
  omp_pteam_mem_alloc = 7,
  omp_thread_mem_alloc = 8,
  ompx_last_allocator_handle = 9223372036854775807,
} omp_allocator_handle_t;

typedef enum omp_memspace_handle_t {
  omp_null_mem_space = 0,
  omp_large_cap_mem_space = 1,
  omp_const_mem_space = 2,
  omp_high_bw_mem_space = 3,
  omp_low_lat_mem_space = 4,
  omp_default_mem_space = 99,
  ompx_last_memspace_handle = 9223372036854775807,
} omp_memspace_handle_t;

typedef enum omp_alloctrait_key_t {
  omp_atk_sync_hint = 1,
  omp_atk_alignment = 2,
  omp_atk_access = 3,
  omp_atk_pool_size = 4,
  omp_atk_fallback = 5,
  omp_atk_fb_data = 6,
  omp_atk_pinned = 7,
  omp_atk_partition = 8,
} omp_alloctrait_key_t;

typedef enum omp_interop_property_t {
  omp_ipr_fr_id = -1,
  omp_ipr_fr_name = -2,
  omp_ipr_vendor = -3,
  omp_ipr_vendor_name = -4,
  omp_ipr_device_num = -5,
  omp_ipr_platform = -6,
  omp_ipr_device = -7,
  omp_ipr_device_context = -8,
  omp_ipr_targetsync = -9,
} omp_interop_property_t;

typedef enum omp_interop_rc_t {
  omp_irc_no_value = 1,
  omp_irc_success = 0,
  omp_irc_empty = -1,
  omp_irc_out_of_range = -2,
  omp_irc_type_int = -3,
  omp_irc_type_ptr = -4,
  omp_irc_type_str = -5,
  omp_irc_other = -6,
} omp_interop_rc_t;

typedef enum omp_pause_resource_t {
  omp_pause_soft = 1,
  omp_pause_hard = 2,
  omp_pause_stop_tool = 3,
} omp_pause_resource_t;

typedef enum omp_alloctrait_value_t {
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
} omp_alloctrait_value_t;

typedef enum omp_control_tool_t {
  omp_control_tool_start = 1,
  omp_control_tool_pause = 2,
  omp_control_tool_flush = 3,
  omp_control_tool_end = 4,
} omp_control_tool_t;

typedef enum omp_control_tool_result_t {
  omp_control_tool_notool = -2,
  omp_control_tool_nocallback = -1,
  omp_control_tool_success = 0,
  omp_control_tool_ignored = 1,
} omp_control_tool_result_t;

typedef enum omp_special_thread_t {
  omp_unassigned_thread = -2,
} omp_special_thread_t;

typedef enum omp_special_device_t {
  omp_initial_device = -1,
  omp_invalid_device = -4,
} omp_special_device_t;

typedef struct omp_lock_t {
  uintptr_t opaque;
} omp_lock_t;

typedef struct omp_nest_lock_t {
  uintptr_t opaque[2];
} omp_nest_lock_t;

typedef uintptr_t omp_uintptr_t;

typedef struct omp_alloctrait_t {
  enum omp_alloctrait_key_t key;
  omp_uintptr_t value;
} omp_alloctrait_t;

typedef intptr_t omp_intptr_t;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

extern int omp_get_thread_num(void);

extern int omp_get_num_threads(void);

extern int omp_get_max_threads(void);

extern int omp_get_num_procs(void);

extern int omp_in_parallel(void);

extern int omp_get_level(void);

extern int omp_get_active_level(void);

extern int omp_get_dynamic(void);

extern int omp_get_nested(void);

extern int omp_get_max_active_levels(void);

extern int omp_get_supported_active_levels(void);

extern int omp_get_thread_limit(void);

extern int omp_get_cancellation(void);

extern int omp_get_ancestor_thread_num(int level);

extern int omp_get_team_size(int level);

extern void omp_set_num_threads(int count);

extern void omp_set_dynamic(int on);

extern void omp_set_nested(int on);

extern void omp_set_max_active_levels(int levels);

extern void omp_set_schedule(enum omp_sched_t kind, int chunk);

extern void omp_get_schedule(enum omp_sched_t *kind, int *chunk);

extern int omp_get_team_num(void);

extern int omp_get_num_teams(void);

extern int omp_get_max_teams(void);

extern int omp_get_teams_thread_limit(void);

extern void omp_set_num_teams(int count);

extern void omp_set_teams_thread_limit(int limit);

extern int omp_in_final(void);

extern int omp_in_explicit_task(void);

extern int omp_is_free_agent(void);

extern int omp_ancestor_is_free_agent(int level);

extern int omp_get_max_task_priority(void);

extern void omp_fulfill_event(enum omp_event_handle_t event);

extern enum omp_proc_bind_t omp_get_proc_bind(void);

extern int omp_get_num_places(void);

extern int omp_get_place_num(void);

extern int omp_get_partition_num_places(void);

extern int omp_get_place_num_procs(int place);

extern void omp_get_place_proc_ids(int place, int *ids);

extern void omp_get_partition_place_nums(int *places);

extern void omp_set_affinity_format(const char *format);

extern size_t omp_get_affinity_format(char *buffer, size_t size);

extern void omp_display_affinity(const char *format);

extern size_t omp_capture_affinity(char *buffer, size_t size, const char *format);

extern void omp_init_lock(struct omp_lock_t *lock);

extern void omp_destroy_lock(struct omp_lock_t *lock);

extern void omp_set_lock(struct omp_lock_t *lock);

extern void omp_unset_lock(struct omp_lock_t *lock);

extern int omp_test_lock(struct omp_lock_t *lock);

extern void omp_init_lock_with_hint(struct omp_lock_t *lock, enum omp_sync_hint_t hint);

extern void omp_init_nest_lock(struct omp_nest_lock_t *lock);

extern void omp_destroy_nest_lock(struct omp_nest_lock_t *lock);

extern void omp_set_nest_lock(struct omp_nest_lock_t *lock);

extern void omp_unset_nest_lock(struct omp_nest_lock_t *lock);

extern int omp_test_nest_lock(struct omp_nest_lock_t *lock);

extern void omp_init_nest_lock_with_hint(struct omp_nest_lock_t *lock, enum omp_sync_hint_t hint);

extern enum omp_allocator_handle_t omp_init_allocator(enum omp_memspace_handle_t space,
                                                      int count,
                                                      const struct omp_alloctrait_t *traits);

extern void omp_destroy_allocator(enum omp_allocator_handle_t allocator);

extern void omp_set_default_allocator(enum omp_allocator_handle_t allocator);

extern enum omp_allocator_handle_t omp_get_default_allocator(void);

extern void *omp_alloc(size_t size, enum omp_allocator_handle_t allocator);

extern void *omp_aligned_alloc(size_t alignment, size_t size, enum omp_allocator_handle_t allocator);

extern void *omp_calloc(size_t count, size_t size, enum omp_allocator_handle_t allocator);

extern void *omp_aligned_calloc(size_t alignment, size_t count, size_t size, enum omp_allocator_handle_t allocator);

extern void *omp_realloc(void *data,
                         size_t size,
                         enum omp_allocator_handle_t allocator,
                         enum omp_allocator_handle_t old);

extern void omp_free(void *data, enum omp_allocator_handle_t allocator);

extern enum omp_memspace_handle_t omp_get_device_memspace(int device, enum omp_memspace_handle_t space);

extern enum omp_allocator_handle_t omp_get_device_allocator(int device, enum omp_memspace_handle_t space);

extern enum omp_memspace_handle_t omp_get_device_and_host_memspace(int device, enum omp_memspace_handle_t space);

extern enum omp_allocator_handle_t omp_get_device_and_host_allocator(int device, enum omp_memspace_handle_t space);

extern enum omp_memspace_handle_t omp_get_devices_memspace(int count,
                                                           const int *devices,
                                                           enum omp_memspace_handle_t space);

extern enum omp_allocator_handle_t omp_get_devices_allocator(int count,
                                                             const int *devices,
                                                             enum omp_memspace_handle_t space);

extern enum omp_memspace_handle_t omp_get_devices_and_host_memspace(int count,
                                                                    const int *devices,
                                                                    enum omp_memspace_handle_t space);

extern enum omp_allocator_handle_t omp_get_devices_and_host_allocator(int count,
                                                                      const int *devices,
                                                                      enum omp_memspace_handle_t space);

extern enum omp_memspace_handle_t omp_get_devices_all_memspace(enum omp_memspace_handle_t space);

extern enum omp_allocator_handle_t omp_get_devices_all_allocator(enum omp_memspace_handle_t space);

extern int omp_get_memspace_num_resources(enum omp_memspace_handle_t space);

extern enum omp_memspace_handle_t omp_get_submemspace(enum omp_memspace_handle_t space, int count, int *resources);

extern int omp_get_num_devices(void);

extern int omp_get_device_num(void);

extern int omp_get_initial_device(void);

extern int omp_is_initial_device(void);

extern int omp_get_default_device(void);

extern void omp_set_default_device(int device);

extern const char *omp_get_uid_from_device(int device);

extern int omp_get_device_from_uid(const char *uid);

extern void *omp_target_alloc(size_t size, int device);

extern void omp_target_free(void *data, int device);

extern int omp_target_is_present(const void *data, int device);

extern int omp_target_is_accessible(const void *data, size_t size, int device);

extern void *omp_get_mapped_ptr(const void *data, int device);

extern int omp_target_associate_ptr(const void *data, const void *storage, size_t size, size_t offset, int device);

extern int omp_target_disassociate_ptr(const void *data, int device);

extern void *omp_target_memset(void *data, int value, size_t size, int device);

extern void *omp_target_memset_async(void *data, int value, size_t size, int device, int count, omp_depend_t *objects);

extern int omp_target_memcpy(void *to,
                             const void *from,
                             size_t size,
                             size_t to_offset,
                             size_t from_offset,
                             int to_device,
                             int from_device);

extern int omp_target_memcpy_async(void *to,
                                   const void *from,
                                   size_t size,
                                   size_t to_offset,
                                   size_t from_offset,
                                   int to_device,
                                   int from_device,
                                   int count,
                                   omp_depend_t *objects);

extern int omp_target_memcpy_rect(void *to,
                                  const void *from,
                                  size_t element_size,
                                  int rank,
                                  const size_t *volume,
                                  const size_t *to_offsets,
                                  const size_t *from_offsets,
                                  const size_t *to_lengths,
                                  const size_t *from_lengths,
                                  int to_device,
                                  int from_device);

extern int omp_target_memcpy_rect_async(void *to,
                                        const void *from,
                                        size_t element_size,
                                        int rank,
                                        const size_t *volume,
                                        const size_t *to_offsets,
                                        const size_t *from_offsets,
                                        const size_t *to_lengths,
                                        const size_t *from_lengths,
                                        int to_device,
                                        int from_device,
                                        int count,
                                        omp_depend_t *objects);

extern int omp_get_num_interop_properties(omp_interop_t object);

extern omp_intptr_t omp_get_interop_int(omp_interop_t object,
                                        enum omp_interop_property_t property,
                                        enum omp_interop_rc_t *code);

extern void *omp_get_interop_ptr(omp_interop_t object,
                                 enum omp_interop_property_t property,
                                 enum omp_interop_rc_t *code);

extern const char *omp_get_interop_str(omp_interop_t object,
                                       enum omp_interop_property_t property,
                                       enum omp_interop_rc_t *code);

extern const char *omp_get_interop_name(omp_interop_t object, enum omp_interop_property_t property);

extern const char *omp_get_interop_type_desc(omp_interop_t object, enum omp_interop_property_t property);

extern const char *omp_get_interop_rc_desc(omp_interop_t object, enum omp_interop_rc_t code);

extern double omp_get_wtime(void);

extern double omp_get_wtick(void);

extern void omp_display_env(int verbose);

extern int omp_pause_resource(enum omp_pause_resource_t kind, int device);

extern int omp_pause_resource_all(enum omp_pause_resource_t kind);

extern int omp_control_tool(int command, int modifier, void *argument);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#define omp_atv_default ((omp_uintptr_t)-1)
#define omp_ipr_first omp_ipr_targetsync

/* Deprecated names. */
typedef omp_sync_hint_t omp_lock_hint_t;
#define omp_lock_hint_none omp_sync_hint_none
#define omp_lock_hint_uncontended omp_sync_hint_uncontended
#define omp_lock_hint_contended omp_sync_hint_contended
#define omp_lock_hint_nonspeculative omp_sync_hint_nonspeculative
#define omp_lock_hint_speculative omp_sync_hint_speculative
#define omp_proc_bind_master omp_proc_bind_primary
#define omp_atv_sequential omp_atv_serialized

/* clang settles this routine as it compiles for a device. */
#if defined(__clang__) && defined(_OPENMP) && _OPENMP >= 201811
#pragma omp begin declare variant match(device = {kind(nohost)})
static inline int omp_is_initial_device(void) { return 0; }
#pragma omp end declare variant
#endif

#ifdef __cplusplus
extern "C" {
void *omp_alloc(size_t, omp_allocator_handle_t = omp_null_allocator);
void *omp_aligned_alloc(size_t, size_t, omp_allocator_handle_t = omp_null_allocator);
void *omp_calloc(size_t, size_t, omp_allocator_handle_t = omp_null_allocator);
void *omp_aligned_calloc(size_t, size_t, size_t, omp_allocator_handle_t = omp_null_allocator);
void *omp_realloc(void *, size_t, omp_allocator_handle_t = omp_null_allocator, omp_allocator_handle_t = omp_null_allocator);
void omp_free(void *, omp_allocator_handle_t = omp_null_allocator);
}
#endif
