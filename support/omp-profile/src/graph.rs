//! Writes down the steps of each region's first tasks. The later ones cost only a load.
#![forbid(unsafe_code)]

use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::record::{CallerId, GraphRecord, Mapped, Step, TaskNumber};

/// How many tasks are recorded for a region.
const QUOTA: u32 = 1 << 14;
/// Regions beyond this number share their quotas.
const QUOTAS: usize = 32;

/// How many numbers a process has given out of each quota. Relaxed: they guard no data.
#[derive(Default)]
pub struct Quotas([AtomicU32; QUOTAS]);

impl Quotas {
    #[inline]
    fn take(&self, region: CallerId) -> Option<TaskNumber> {
        let index = usize::from(region.0) % QUOTAS;
        let given = self.0[index].try_update(Relaxed, Relaxed, |given| (given < QUOTA).then_some(given + 1));
        given.ok().map(|given| index as u32 * QUOTA + given + 1)
    }
}

/// One thread's side. The default one records nothing.
#[derive(Default)]
pub struct GraphWriter {
    quotas: Option<&'static Quotas>,
    /// The file, until the first step makes it.
    file: Option<PathBuf>,
    record: Option<Mapped<GraphRecord>>,
}

impl GraphWriter {
    pub fn new(quotas: &'static Quotas, file: PathBuf) -> Self {
        Self { quotas: Some(quotas), file: Some(file), record: None }
    }

    /// A number for a new task in `region`, or zero if that has had its share.
    #[inline]
    pub fn number(&self, region: CallerId) -> TaskNumber {
        self.quotas.and_then(|quotas| quotas.take(region)).unwrap_or(0)
    }

    #[inline(never)]
    pub fn add(&mut self, step: Step) {
        if let Some(file) = self.file.take() {
            // Without the file, the estimate of scaling is only rougher.
            self.record = Mapped::create(&file).ok();
        }
        if let Some(record) = &mut self.record {
            record.add(step);
        }
    }
}

#[test]
fn a_region_that_has_used_its_quota_leaves_the_others_theirs() {
    let quotas = Quotas::default();
    let mut numbers: Vec<_> = std::iter::from_fn(|| quotas.take(CallerId(0))).collect();
    numbers.extend(quotas.take(CallerId(1)));
    assert_eq!(numbers, Vec::from_iter(1..=QUOTA + 1));
}
