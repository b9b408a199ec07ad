//! The affinity format: `affinity-format-var` and its fields.

use crate::fork_safe::ForkSafe;
use crate::machine::{self, CpuSet};
use crate::{settings, sys};

/// Wider fields are padded to this width only.
const MAX_WIDTH: usize = u16::MAX as usize;

/// What the engine knows of the thread that a format describes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ThreadFacts {
    /// `omp_get_team_num()`.
    pub team_num: u32,
    /// `omp_get_num_teams()`.
    pub num_teams: u32,
    /// `omp_get_level()`.
    pub level: u32,
    /// `omp_get_thread_num()`.
    pub thread_num: i32,
    /// `omp_get_num_threads()`.
    pub num_threads: u32,
    /// `omp_get_ancestor_thread_num(level - 1)`, which is -1 outside any region.
    pub ancestor_thread_num: i32,
}

static PROGRAM_FORMAT: ForkSafe<Option<String>> = ForkSafe::new(None);

/// The value of `affinity-format-var`.
pub fn current_format() -> String {
    PROGRAM_FORMAT.with(|format| format.clone()).unwrap_or_else(|| settings::get().affinity_format.clone())
}

/// Sets `affinity-format-var`.
pub fn set_format(format: &str) {
    PROGRAM_FORMAT.with(|old| *old = Some(format.to_owned()));
    settings::announce_change();
}

/// Describes the calling thread by `format`, or by `affinity-format-var` if that is empty.
pub fn format(format: &str, facts: &ThreadFacts) -> String {
    let format = if format.is_empty() { &current_format() } else { format };
    let (mut text, mut rest) = (String::new(), format);
    while let Some((literal, field)) = rest.split_once('%') {
        text += literal;
        rest = expand(field, facts, &mut text);
    }
    text + rest
}

/// Appends the `[[[0].]width]name` field that `field` starts with, and returns what follows it.
fn expand<'a>(field: &'a str, facts: &ThreadFacts, text: &mut String) -> &'a str {
    let (zeros, right) = (field.starts_with("0."), field.starts_with('.'));
    let field = &field[if zeros { 2 } else { right.into() }..];
    let (width, field) = field.split_at(field.bytes().take_while(u8::is_ascii_digit).count());
    let width = if width.is_empty() { 0 } else { width.parse().unwrap_or(MAX_WIDTH).min(MAX_WIDTH) };
    let (name, rest) = match field.strip_prefix('{') {
        Some(long) => long.split_once('}').unwrap_or(("", "")),
        None => field.split_at(field.ceil_char_boundary(1)),
    };
    *text += &match value(name, facts).unwrap_or(FieldValue::Text("undefined".into())) {
        FieldValue::Number(number) if zeros => format!("{number:0width$}"),
        FieldValue::Number(number) if right => format!("{number:>width$}"),
        FieldValue::Number(number) => format!("{number:<width$}"),
        FieldValue::Text(value) if zeros || right => format!("{value:>width$}"),
        FieldValue::Text(value) => format!("{value:<width$}"),
    };
    rest
}

enum FieldValue {
    Number(i128),
    Text(String),
}

fn value(name: &str, facts: &ThreadFacts) -> Option<FieldValue> {
    Some(match name {
        "t" | "team_num" => FieldValue::Number(facts.team_num.into()),
        "T" | "num_teams" => FieldValue::Number(facts.num_teams.into()),
        "L" | "nesting_level" => FieldValue::Number(facts.level.into()),
        "n" | "thread_num" => FieldValue::Number(facts.thread_num.into()),
        "N" | "num_threads" => FieldValue::Number(facts.num_threads.into()),
        "a" | "ancestor_tnum" => FieldValue::Number(facts.ancestor_thread_num.into()),
        "P" | "process_id" => FieldValue::Number(sys::process::id().into()),
        "i" | "native_thread_id" => FieldValue::Number(machine::native_thread_id()?.into()),
        "H" | "host" => FieldValue::Text(sys::process::host_name()?),
        "A" | "thread_affinity" => FieldValue::Text(CpuSet::of_current_thread().to_string()),
        "%" => FieldValue::Text("%".into()),
        _ => return None,
    })
}
