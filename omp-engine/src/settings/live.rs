//! Settings that the program changes while it runs, through libomp's routines.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use super::{SETTINGS, Settings, WaitPolicy, get};
use crate::fork_safe::ForkSafe;

/// How long a thread spins under the active policy.
pub const ACTIVE_SPIN_TIME: Duration = Duration::from_secs(60);

/// The spin time that the program has chosen, in nanoseconds. It guards no data, so every access is Relaxed.
static CHOSEN_SPIN_TIME: AtomicU64 = AtomicU64::new(UNCHOSEN);
const UNCHOSEN: u64 = u64::MAX;
const FOR_EVER: u64 = u64::MAX >> 8;

/// How long the program has told all threads to spin before they sleep, in nanoseconds.
#[inline]
pub(crate) fn chosen_spin_time() -> Option<u64> {
    Some(CHOSEN_SPIN_TIME.load(Relaxed)).filter(|&nanos| nanos != UNCHOSEN)
}

/// Overrides the wait policy. `None` goes back to it.
pub fn choose_spin_time(time: Option<Duration>) {
    CHOSEN_SPIN_TIME.store(time.map_or(UNCHOSEN, |time| time.as_nanos().min(FOR_EVER.into()) as u64), Relaxed);
}

/// How long threads spin now; `None` if that adapts.
pub fn spin_time() -> Option<Duration> {
    chosen_spin_time().map(Duration::from_nanos).or(get().fixed_spin_time())
}

impl Settings {
    /// How long threads spin unless the program says otherwise; `None` if that adapts.
    pub fn fixed_spin_time(&self) -> Option<Duration> {
        self.spin_time.or(self.wait_policy.spin_time())
    }
}

impl WaitPolicy {
    pub(crate) fn spin_time(self) -> Option<Duration> {
        match self {
            Self::Adaptive => None,
            Self::Active => Some(ACTIVE_SPIN_TIME),
            Self::Passive => Some(Duration::ZERO),
        }
    }
}

/// Replaces the settings as if the environment also held `NAME=value|NAME=value...`. Returns the old and the new ones,
/// unless that changes nothing.
pub(crate) fn amend(text: &str) -> Option<(&'static Settings, &'static Settings)> {
    let old = get();
    let kept = old.assignments.iter().map(|assignment| (&*assignment.name, &*assignment.value));
    let added = text.split('|').filter_map(|pair| pair.split_once('=')).map(|(name, value)| (name.trim(), value));
    // Replaced settings stay allocated, so a call that a library repeats must not replace them.
    if added.clone().all(|pair| super::Variable::row(pair.0).is_none() || kept.clone().any(|known| known == pair)) {
        return None;
    }
    let mut new = Settings::parse(added.chain(kept), old.host.clone());
    // A second allocator with the same traits would have a pool of its own.
    if new.allocator == old.allocator {
        (new.icvs.default_allocator, new.custom_allocator) = (old.icvs.default_allocator, old.custom_allocator.clone());
    }
    SETTINGS.replace(new);
    announce_change();
    let new = get();
    new.announce(Some(old));
    if new.fixed_spin_time() != old.fixed_spin_time() {
        choose_spin_time(new.fixed_spin_time());
    }
    Some((old, new))
}

static CHANGE_HOOK: ForkSafe<Option<fn()>> = ForkSafe::new(None);

/// Sets the one function that [`announce_change`] calls.
pub(crate) fn on_change(hook: fn()) {
    CHANGE_HOOK.with(|slot| *slot = Some(hook));
}

/// Tells the hook that the settings have changed, or an ICV that the whole process shares.
#[cold]
pub(crate) fn announce_change() {
    if let Some(hook) = CHANGE_HOOK.with(|slot| *slot) {
        hook();
    }
}
