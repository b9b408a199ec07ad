//! Traces every device, and reports how many bytes each place in the program copied, and how long that took.

use std::collections::HashMap;
use std::sync::Mutex;

use omp_ompt::*;

#[derive(Default)]
struct Transfers(Mutex<HashMap<CodePtr, (usize, u64)>>);

impl OmptTool for Transfers {
    fn events(&self) -> Events {
        Events::DEVICE_INITIALIZE | Events::DEVICE_TRACE
    }

    fn device_initialize(&self, _: &Inquiry, e: &DeviceInitialize) {
        e.device.start_trace(Events::TARGET_DATA_OP);
    }

    fn device_trace(&self, _: &Inquiry, e: &DeviceTrace) {
        let mut places = self.0.lock().unwrap();
        for record in e.records {
            if let Traced::DataOp { op, .. } = record.what
                && matches!(op.kind, DataOpKind::TransferToDevice | DataOpKind::TransferFromDevice)
            {
                let (bytes, time) = places.entry(record.codeptr).or_default();
                *bytes += op.bytes;
                *time += record.end - record.start;
            }
        }
    }

    fn finalize(&self) {
        for (place, (bytes, time)) in self.0.lock().unwrap().iter() {
            println!("{bytes} bytes in {time} ticks from {place}");
        }
    }
}

export_tool!(Transfers::default());
