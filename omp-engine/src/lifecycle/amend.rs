//! Changes to the settings of a running program.

#![forbid(unsafe_code)]

use std::sync::atomic::{AtomicBool, Ordering::*};

use crate::thread::Thread;
use crate::{mode, settings};

/// From now on the runtime acts as if the environment also held `NAME=value|NAME=value...`. Of the tasks that exist,
/// only the caller's gets the ICVs that this changes.
pub fn amend_settings(text: &str) {
    let Some((old, new)) = settings::amend(text) else { return };
    mode::follow(new);
    if let Some(thread) = Thread::known() {
        macro_rules! follow {
            ($($icv:ident)+) => {
                thread.update_icvs(|icvs| { $(if new.icvs.$icv != old.icvs.$icv { icvs.$icv = new.icvs.$icv })+ })
            };
        }
        follow!(default_allocator num_threads thread_limit default_device max_active_levels dynamic proc_bind
            schedule_kind schedule_chunk schedule_monotonic);
    }
}

/// Sets the default size of a team, as `OMP_NUM_THREADS` would. Returns false if it is too late for that, or done already.
pub fn set_default_size(size: u32) -> bool {
    static IS_SET: AtomicBool = AtomicBool::new(false);
    let is_in_time = !super::STARTED.load(Acquire) && !IS_SET.swap(true, Relaxed);
    if is_in_time && size > 0 {
        amend_settings(&format!("OMP_NUM_THREADS={size}"));
    }
    is_in_time
}
