//! A first tool: counts the parallel regions that each place in the program starts.

use std::collections::HashMap;
use std::sync::Mutex;

use omp_ompt::*;

#[derive(Default)]
struct Regions(Mutex<HashMap<CodePtr, u64>>);

impl OmptTool for Regions {
    fn events(&self) -> Events {
        Events::PARALLEL_BEGIN
    }

    fn parallel_begin(&self, _: &Inquiry, e: &ParallelBegin) {
        *self.0.lock().unwrap().entry(e.codeptr).or_default() += 1;
    }

    fn finalize(&self) {
        for (place, count) in self.0.lock().unwrap().iter() {
            eprintln!("{count} regions from {place}");
        }
    }
}

export_tool!(Regions::default());
