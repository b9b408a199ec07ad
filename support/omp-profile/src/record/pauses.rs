//! The clock of the records, which stands still while recording is paused. So no total has to know of pauses.
#![forbid(unsafe_code)]

/// Turns the time of [`now`](crate::now) into that of the records.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Pauses {
    /// Nothing counts before this time.
    from: u64,
    /// The length of the pauses that are over.
    skipped: u64,
    /// When the present pause began, or zero.
    since: u64,
}

impl Pauses {
    pub(crate) fn starting_at(from: u64) -> Self {
        Self { from, ..Self::default() }
    }

    /// What the records call the time `now`, which is no earlier than the last command.
    #[inline]
    pub fn recorded(&self, now: u64) -> u64 {
        if self.since == 0 { now.max(self.from) } else { self.since }.saturating_sub(self.skipped)
    }

    /// Whether nothing counts at the time `now`.
    #[inline]
    pub fn is_paused(&self, now: u64) -> bool {
        self.since != 0 || now < self.from
    }

    /// When the delay ends, if that is after `now`.
    pub(crate) fn end_of_delay(&self, now: u64) -> u64 {
        if now < self.from { self.from } else { u64::MAX }
    }

    /// Whether any time has been left out.
    pub fn has_paused(&self) -> bool {
        *self != Self::default()
    }

    pub(crate) fn pause(&mut self, now: u64) {
        if self.since == 0 {
            self.since = now.max(self.from);
        }
    }

    pub(crate) fn resume(&mut self, now: u64) {
        if self.since != 0 {
            self.skipped += now.saturating_sub(std::mem::take(&mut self.since));
        }
    }
}

#[test]
fn the_clock_stands_still_during_the_delay_and_each_pause() {
    let mut pauses = Pauses::starting_at(100);
    assert_eq!([50, 100, 120].map(|now| pauses.recorded(now)), [100, 100, 120]);
    pauses.pause(130);
    pauses.pause(140);
    assert_eq!((pauses.recorded(170), pauses.is_paused(170)), (130, true));
    pauses.resume(200);
    pauses.resume(205);
    assert_eq!((pauses.recorded(210), pauses.is_paused(210)), (140, false));
}
