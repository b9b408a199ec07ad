//! Words, numbers and lists. Every parser here takes lower-case text, and ignores white space around each part.

use std::ops::RangeInclusive;
use std::time::Duration;

use super::{MAX_STACK_SIZE, MIN_STACK_SIZE};
use crate::icv::{MAX_ACTIVE_LEVELS, ScheduleKind};

/// The largest number that fits a C `int`.
pub(super) const INT_MAX: u32 = i32::MAX as u32;

/// The words for the values of a type. A value's first word is the one displayed.
pub(super) type Words<T> = &'static [(&'static str, T)];

pub(super) fn word<T: Clone>(text: &str, words: &[(&str, T)]) -> Option<T> {
    words.iter().find(|(word, _)| *word == text.trim()).map(|(_, value)| value.clone())
}

pub(super) fn word_for<T: PartialEq>(value: T, words: Words<T>) -> &'static str {
    words.iter().find(|(_, candidate)| *candidate == value).map_or("", |(word, _)| word)
}

pub(super) fn boolean(text: &str) -> Option<bool> {
    match text.trim() {
        "true" | "1" | "on" | "yes" | "enabled" | ".true." => Some(true),
        "false" | "0" | "off" | "no" | "disabled" | ".false." => Some(false),
        _ => None,
    }
}

/// A whole number; one too long for the type becomes its largest value.
fn saturating(text: &str) -> Option<u64> {
    let text = text.trim();
    let digits = text.strip_prefix('+').unwrap_or(text);
    (!digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())).then(|| digits.parse().unwrap_or(u64::MAX))
}

pub(super) fn number(text: &str, range: RangeInclusive<u32>) -> Option<u32> {
    u32::try_from(saturating(text)?).ok().filter(|number| range.contains(number))
}

/// An upper bound. One above `range` means "no limit", so it becomes the range's end.
pub(super) fn bound(text: &str, range: RangeInclusive<u32>) -> Option<u32> {
    Some(saturating(text)?.min((*range.end()).into()) as u32).filter(|number| range.contains(number))
}

/// Splits off the digits that `text` starts with.
pub(super) fn split_number(text: &str) -> (&str, &str) {
    let text = text.trim();
    text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '+').unwrap_or(text.len()))
}

/// A list with an item for each nesting level.
pub(super) fn levels<T>(text: &str, item: impl Fn(&str) -> Option<T>) -> Option<Vec<T>> {
    let items = text.split(',');
    items.clone().nth(MAX_ACTIVE_LEVELS as usize).is_none().then(|| items.map(item).collect())?
}

pub(super) fn joined<T>(items: impl IntoIterator<Item = T>, show: impl Fn(T) -> String) -> String {
    items.into_iter().map(show).collect::<Vec<_>>().join(",")
}

const BYTE_UNITS: Words<u64> = &[("t", 1 << 40), ("g", 1 << 30), ("m", 1 << 20), ("k", 1 << 10), ("b", 1)];

/// A size such as `4m`, `4 mb` or `4mib`. A bare number counts in `bare_unit` bytes.
pub(super) fn bytes(text: &str, bare_unit: u64) -> Option<usize> {
    let (count, unit) = split_number(text);
    let unit = unit.trim();
    let letter = unit.strip_suffix("ib").or(unit.strip_suffix('b')).filter(|letter| !letter.is_empty());
    let unit = if unit.is_empty() { bare_unit } else { word(letter.unwrap_or(unit), BYTE_UNITS)? };
    usize::try_from(count.parse::<u64>().ok()?.checked_mul(unit)?).ok().filter(|&bytes| bytes > 0)
}

pub(super) fn show_bytes(bytes: usize) -> String {
    let bytes = bytes as u64;
    let &(letter, unit) = BYTE_UNITS.iter().find(|(_, unit)| bytes.is_multiple_of(*unit)).unwrap_or(&("b", 1));
    format!("{}{}", bytes / unit, letter.to_uppercase())
}

pub(super) fn stack_size(text: &str, bare_unit: u64) -> Option<usize> {
    bytes(text, bare_unit).filter(|&size| size <= MAX_STACK_SIZE).map(|size| size.max(MIN_STACK_SIZE))
}

/// Nanoseconds in each unit of `KMP_BLOCKTIME`.
pub(super) const TIME_UNITS: Words<u64> = &[("", 1_000_000), ("ms", 1_000_000), ("us", 1000), ("s", 1_000_000_000)];

/// Nanoseconds in each unit of `GOMP_SPINCOUNT`. One spin stands for 10 ns.
pub(super) const SPIN_UNITS: Words<u64> =
    &[("", 10), ("k", 10_000), ("m", 10_000_000), ("g", 10_000_000_000), ("t", 10_000_000_000_000)];

pub(super) fn duration(text: &str, units: Words<u64>) -> Option<Duration> {
    if matches!(text, "infinite" | "infinity") {
        return Some(Duration::MAX);
    }
    let (count, unit) = split_number(text);
    Some(saturating(count)?.checked_mul(word(unit, units)?).map_or(Duration::MAX, Duration::from_nanos))
}

pub(super) fn show_duration(duration: Option<Duration>) -> String {
    match duration {
        None => String::new(),
        Some(Duration::MAX) => "infinite".into(),
        Some(time) if time.as_micros().is_multiple_of(1000) => format!("{}ms", time.as_millis()),
        Some(time) => format!("{}us", time.as_micros()),
    }
}

/// The last two are libomp's own kinds.
pub(super) const SCHEDULES: Words<ScheduleKind> = &[
    ("static", ScheduleKind::Static),
    ("dynamic", ScheduleKind::Dynamic),
    ("guided", ScheduleKind::Guided),
    ("auto", ScheduleKind::Auto),
    ("static_steal", ScheduleKind::Dynamic),
    ("trapezoidal", ScheduleKind::Guided),
];

/// `[modifier:]kind[,chunk]`, as whether it is monotonic, the kind, and the chunk or zero.
pub(super) fn schedule(text: &str) -> Option<(bool, ScheduleKind, u32)> {
    let (modifier, rest) = text.split_once(':').unwrap_or(("nonmonotonic", text));
    let (kind, chunk) = match rest.split_once(',') {
        Some((kind, chunk)) => (kind, number(chunk, 1..=INT_MAX)?),
        None => (rest, 0),
    };
    Some((word(modifier, &[("monotonic", true), ("nonmonotonic", false)])?, word(kind, SCHEDULES)?, chunk))
}
