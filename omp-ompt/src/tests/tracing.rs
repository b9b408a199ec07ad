//! A Rust tool steers a device's tracer through the C routines, and reads back what was recorded.

use std::cell::{Cell, RefCell};

use crate::runtime::{Event, Receiver, Tracer};
use crate::tests::mock::Mock;
use crate::*;

thread_local! {
    static BATCHES: RefCell<Vec<Vec<TraceRecord>>> = const { RefCell::new(Vec::new()) };
    static ON_BATCH: Cell<Option<Box<dyn FnOnce()>>> = const { Cell::new(None) };
}

struct Collector;

impl OmptTool for Collector {
    fn events(&self) -> Events {
        Events::DEVICE_TRACE
    }

    fn device_trace(&self, _: &Inquiry, e: &DeviceTrace) {
        BATCHES.with_borrow_mut(|batches| batches.push(e.records.to_vec()));
        if let Some(action) = ON_BATCH.take() {
            action()
        }
    }
}

impl Receiver for Collector {
    fn deliver<E: Event>(event: impl FnOnce() -> Option<E>) {
        event().inspect(|event| event.deliver(&Self, &Inquiry::new(&Mock::default())));
    }
}

pub fn tracer(number: i32) -> &'static Tracer {
    extern "C" fn wall_time() -> f64 {
        1000.0
    }
    Box::leak(Box::new(Tracer::new(number, 3, wall_time)))
}

/// Each test needs a device number of its own.
fn started(number: i32, events: Events) -> (&'static Tracer, Device) {
    let tracer = tracer(number);
    let device = tracer.device().received_by::<Collector>();
    assert!(device.start_trace(events));
    (tracer, device)
}

/// Goes through the four kinds of record.
fn sample(index: u64) -> TraceRecord {
    let place = DeviceAddress { device: 1, address: index as usize };
    let construct = TargetConstruct { kind: TargetKind::ExitData, nowait: true };
    let (at, later) = (CodePtr::new(0x77, None), index + 5);
    let (end, codeptr, what) = match index % 4 {
        0 => (index, at, Traced::Target { construct, endpoint: Endpoint::End, device_num: 1, task: 9 }),
        1 => (index, at, Traced::Map(MapItem { host: 1, device: place.address, bytes: 3, flags: MapFlags::FROM })),
        2 => (
            later,
            at,
            Traced::DataOp { operation: 4, op: DataOp::new(DataOpKind::Delete, place, DeviceAddress::NONE, 8) },
        ),
        _ => (later, CodePtr::NONE, Traced::Submit { operation: 5, requested_teams: 0, granted_teams: 2 }),
    };
    TraceRecord { start: index, end, thread: 6, target: index / 4, codeptr, what }
}

#[test]
fn every_record_arrives_whole_and_in_order_across_buffers() {
    let (tracer, device) = started(10, Events::OFFLOAD);
    let records: Vec<_> = (0..3000).map(sample).collect();
    records.iter().for_each(|record| tracer.record(record));
    assert!(device.flush_trace());
    let batches = BATCHES.take();
    assert!(batches.len() > 2);
    assert_eq!(batches.concat(), records);
}

#[test]
fn only_chosen_kinds_are_recorded_and_only_while_running() {
    let (tracer, device) = started(11, Events::TARGET_SUBMIT);
    let record_four = |first: u64| (first..first + 4).for_each(|index| tracer.record(&sample(index)));
    record_four(0);
    assert!(device.pause_trace(true));
    record_four(4);
    assert!(device.pause_trace(false));
    record_four(8);
    assert!(device.stop_trace());
    record_four(12);
    assert!(device.flush_trace() && !device.pause_trace(false));
    assert_eq!(BATCHES.take(), [[sample(3), sample(11)]]);
}

#[test]
fn a_tool_may_flush_and_stop_while_it_is_given_a_batch() {
    let (tracer, device) = started(12, Events::OFFLOAD);
    ON_BATCH.set(Some(Box::new(move || assert!(device.flush_trace() && device.stop_trace()))));
    (0..3000).for_each(|index| tracer.record(&sample(index)));
    device.flush_trace();
    assert_eq!(BATCHES.take().len(), 1);
}

#[test]
fn closing_delivers_the_rest_and_is_final() {
    let (tracer, device) = started(13, Events::OFFLOAD);
    tracer.record(&sample(2));
    tracer.close();
    assert_eq!(BATCHES.take(), [[sample(2)]]);
    assert!(!device.start_trace(Events::OFFLOAD));
}

#[test]
fn device_time_translates_to_wall_time() {
    let device = tracer(14).device();
    let now = device.time().unwrap();
    let [first, second] = [now, now + 2_000_000_000].map(|time| device.seconds(time).unwrap());
    assert!(first <= 1000.0 && (second - first - 2.0).abs() < 1e-6, "{first} {second}");
    assert_eq!(device.num_procs(), Some(3));
}
