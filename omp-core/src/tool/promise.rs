//! How reliably a tool is promised each event.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use omp_ompt::{Delivery, Events};

use crate::offload;
use crate::thread::Thread;

static SERVES_COMPILED_CODE: AtomicBool = AtomicBool::new(false);

pub(super) fn delivery(event: Events) -> Delivery {
    if offload::missing_events().contains(event) {
        return Delivery::Never;
    }
    // gcc's code passes static loops and `masked` without calling the runtime.
    let may_miss = Events::WORKSHARE.contains(event) && SERVES_COMPILED_CODE.load(Relaxed);
    if may_miss { Delivery::SometimesPaired } else { Delivery::Always }
}

impl Thread {
    /// Says that code from a C or Fortran compiler can call this runtime.
    pub fn expect_compiled_code() {
        SERVES_COMPILED_CODE.store(true, Relaxed);
    }
}
