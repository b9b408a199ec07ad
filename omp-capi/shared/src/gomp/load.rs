//! What libgomp does as it is loaded, and its programs count on: it reads the CPU mask.
//!
//! That is done here only if gcc's code is being loaded too. This library may be preloaded, or come with clang's code,
//! long before libgomp would have; and a script that narrows its mask before it imports gcc's code must be obeyed.

#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = {
    extern "C" fn read_mask_for_gcc_code() {
        if super::callers::are_linked() {
            omp_engine::machine::keep_mask_at_load();
        }
    }
    read_mask_for_gcc_code
};
