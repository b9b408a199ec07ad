//! The stack of a thread that is on a CPU. The kernel's timer copies it, and the thread notices nothing.

use std::io;

use perf_event::data::Record;
use perf_event::events::Software;
use perf_event::{Builder, SampleFlag, Sampler};

use crate::remote::unwind::Registers;

/// The thread's CPU time between copies.
const PERIOD: u64 = 10_000_000;
const STACK_BYTES: u32 = 30 << 10;
/// Room for four copies. The kernel drops further ones, at no cost to the thread.
const BUFFER_BYTES: usize = 128 << 10;

/// The kernel's numbers for the registers that are wanted, in ascending order.
const REGISTERS: &[u32] = if cfg!(target_arch = "x86_64") { &[6, 7, 8] } else { &[29, 30, 31, 32] };

fn registers(values: &[u64]) -> Option<Registers> {
    match *values {
        [frame, stack, counter] => Some(Registers { counter, stack, frame: Some(frame), link: 0 }),
        [frame, link, stack, counter] => Some(Registers { counter, stack, frame: Some(frame), link }),
        _ => None,
    }
}

pub struct Timer(Sampler);

impl Timer {
    pub fn start(tid: i32) -> io::Result<Self> {
        let mut builder = Builder::new(Software::CPU_CLOCK);
        builder.observe_pid(tid).enabled(true).sample_period(PERIOD);
        builder.sample(SampleFlag::REGS_USER | SampleFlag::STACK_USER).sample_stack_user(STACK_BYTES);
        builder.sample_regs_user(REGISTERS.iter().map(|number| 1 << number).sum());
        // Most users may not have the timer fire within system calls.
        let counter = builder.exclude_kernel(false).build().or_else(|_| builder.exclude_kernel(true).build())?;
        counter.sampled(BUFFER_BYTES).map(Self)
    }

    /// The latest copy since the last call: the registers, and the bytes from the stack pointer on.
    pub fn take(&mut self) -> Option<(Registers, Vec<u8>)> {
        let mut latest = None;
        while let Some(record) = self.0.next_record() {
            if let Ok(Record::Sample(sample)) = record.parse_record() {
                let registers = sample.regs_user().and_then(|all| registers(&all.regs));
                latest = registers.zip(sample.stack_user().map(Vec::from));
            }
        }
        latest
    }
}
