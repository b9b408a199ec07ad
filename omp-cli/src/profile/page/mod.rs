//! The report as one web page that needs no other file.
//!
//! Names from the program reach the page only as JSON, and `page.js` only ever sets them as text.

use std::collections::HashMap;
use std::io::{self, Write};

use omp_profile::record::Spent;
use serde_json::{Value, json};

use super::advice::advice;
use super::table::Table;
use super::units::share;
use super::{Lane, Profile, category};

pub fn write(profile: &Profile, output: &mut impl Write) -> io::Result<()> {
    // With no `<` in it, the data cannot end its element.
    let data = data(profile).to_string().replace('<', "\\u003c");
    let (style, timeline, script) = (include_str!("page.css"), include_str!("timeline.js"), include_str!("page.js"));
    write!(output, include_str!("page.html"), style = style, data = data, timeline = timeline, script = script)
}

fn data(profile: &Profile) -> Value {
    let mut labels = Labels::default();
    let processes = profile.processes.iter().map(|process| {
        let lanes: Vec<Value> = process.lanes.iter().map(|lane| self::lane(profile, lane, &mut labels)).collect();
        let (start, end) = (profile.since_start(process.life.start), profile.since_start(process.life.end));
        json!({"name": process.name, "start": start, "end": end, "lanes": lanes})
    });
    let processes: Vec<Value> = processes.collect();
    let paths = profile.sites.iter().map(|site| match &site.place.line {
        Some((file, line)) => format!("{}:{line}", file.display()),
        None => site.place.module.display().to_string(),
    });
    json!({
        "command": profile.command,
        "headline": profile.headline(),
        "serial": profile.serial_sentence(),
        "advice": advice(profile),
        "notes": profile.notes(),
        "duration": profile.since_start(profile.time.end),
        "budget": budget(profile),
        "siteTable": table(&Table::of_sites(profile, usize::MAX)),
        "siteOfRow": profile.sites_by_time(),
        "sitePaths": paths.collect::<Vec<_>>(),
        "processTable": table(&Table::of_processes(profile, usize::MAX)),
        "processes": processes,
        "labels": labels.list,
    })
}

/// How the threads' time divides.
fn budget(profile: &Profile) -> Value {
    let total = |figure: fn(&Spent) -> u64| profile.total(|process| process.spent.iter().map(figure).sum());
    let (work, wait, lock_wait) =
        (total(|spent| spent.work), total(|spent| spent.wait), total(|spent| spent.lock_wait));
    let in_regions = work + wait + lock_wait;
    let all = profile.capacity().max(in_regions);
    let parts = [
        ("work", "work", work),
        ("wait", "wait", wait),
        ("lock wait", "lock", lock_wait),
        ("serial", "serial", all - in_regions),
    ];
    parts
        .into_iter()
        .map(|(name, colour, time)| json!({"name": name, "colour": colour, "share": share(time, all)}))
        .collect()
}

/// What spans have in common, stated once.
#[derive(Default)]
struct Labels {
    list: Vec<Value>,
    positions: HashMap<(u32, &'static str), u64>,
}

/// Spans and samples are flat lists of four numbers each, with each time counted from the one before.
fn lane(profile: &Profile, lane: &Lane, labels: &mut Labels) -> Value {
    let steps = || {
        let mut last = 0;
        move |time| {
            let time = profile.since_start(time).max(last);
            time - std::mem::replace(&mut last, time)
        }
    };
    let mut step = steps();
    let spans = lane.spans.iter().flat_map(|span| {
        let (site, category) = (&profile.sites[span.row as usize], category(span.role()));
        let label = *labels.positions.entry((span.row, category)).or_insert_with(|| {
            let text = site.label(span.role());
            labels
                .list
                .push(json!({"text": text, "category": category, "site": span.row, "function": site.function()}));
            labels.list.len() as u64 - 1
        });
        [step(span.start), span.length, span.depth.into(), label]
    });
    let spans: Vec<u64> = spans.collect();
    let mut step = steps();
    let samples = lane.samples.iter().flat_map(|at| [step(at.time), at.spent.work, at.spent.wait, at.spent.lock_wait]);
    json!({"number": lane.number, "spans": spans, "samples": samples.collect::<Vec<u64>>()})
}

fn table(table: &Table) -> Value {
    let columns =
        table.columns.iter().map(|it| json!({"title": it.title, "meaning": it.meaning, "isText": it.is_text}));
    let rows =
        table.rows.iter().map(|row| row.iter().map(|cell| json!([cell.text(), cell.value()])).collect::<Value>());
    json!({"columns": columns.collect::<Value>(), "rows": rows.collect::<Value>()})
}
