//! The report as one web page that needs no other file.
//!
//! Names from the program reach the page only as JSON, and the scripts only ever set them as text.

use std::collections::HashMap;
use std::io::{self, Write};

use omp_profile::record::{DEPTHS, Spent, windows};
use serde_json::{Value, json};

use super::advice::advice;
use super::samples::Tree;
use super::scaling::{CORES, Scaling};
use super::table::Table;
use super::units::share;
use super::{Lane, Profile, category};
use crate::symbols::brief;

/// The flame graph leaves out calls with less than this share of the time.
const THINNEST_FLAME: f64 = 0.0005;
/// The share of the run from which a place outside regions has a row.
const LEAST_SERIAL: f64 = 0.002;

pub fn write(profile: &Profile, output: &mut impl Write) -> io::Result<()> {
    // With no `<` in it, the data cannot end its element.
    let data = data(profile).to_string().replace('<', "\\u003c");
    let scripts =
        [include_str!("timeline.js"), include_str!("flames.js"), include_str!("scaling.js"), include_str!("page.js")];
    write!(output, include_str!("page.html"), style = include_str!("page.css"), data = data, script = scripts.concat())
}

fn data(profile: &Profile) -> Value {
    let mut labels = Labels::default();
    let processes = profile.processes.iter().map(|process| {
        let lanes: Vec<Value> = process.lanes.iter().map(|lane| self::lane(profile, lane, &mut labels)).collect();
        let (start, end) = (profile.since_start(process.life.start), profile.since_start(process.life.end));
        json!({"name": process.name, "start": start, "end": end, "lanes": lanes})
    });
    let processes: Vec<Value> = processes.collect();
    let paths = profile.sites.iter().map(|site| match &site.name.place.line {
        Some((file, line)) => format!("{}:{line}", file.display()),
        None => site.name.place.module.display().to_string(),
    });
    let advice = advice(profile).into_iter().map(|finding| json!({"text": finding.text, "site": finding.site}));
    let scaling = Scaling::of(profile)
        .map(|it| json!({"cores": CORES, "speedUps": it.speed_ups, "cap": {"text": it.cap, "site": it.site}}));
    json!({
        "command": profile.command,
        "headline": profile.headline(),
        "serial": profile.serial_sentence(),
        "lack": profile.lack_of_data(),
        "advice": Value::from_iter(advice),
        "scaling": scaling,
        "flames": {"Python": flames(&profile.samples.python), "Native": flames(&profile.samples.native)},
        "serialTable": table(&Table::of_serial(profile, usize::MAX, LEAST_SERIAL)),
        "depths": DEPTHS,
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

/// How the run divides. The time in regions is shared out by what their threads did.
fn budget(profile: &Profile) -> Value {
    let total = |figure: fn(&Spent) -> u64| profile.total(|process| process.spent.iter().map(figure).sum());
    let no_cpu = profile.total(|process| process.no_cpu);
    let work = total(|spent| spent.work).saturating_sub(no_cpu + profile.total(|process| process.lone_work));
    let lock_wait = total(|spent| spent.lock_wait);
    // A thread that is in no region while another is has nothing to do either.
    let room = profile.total(|process| process.parallel * u64::from(process.busiest));
    let wait = room.saturating_sub(work + no_cpu + lock_wait).max(total(|spent| spent.wait));
    let parallel = share(profile.total(|process| process.parallel), profile.total(|process| process.lifetime()));
    let of_regions = |time| parallel * share(time, work + no_cpu + wait + lock_wait);
    let parts = [
        ("work", "work", of_regions(work)),
        ("no CPU", "starved", of_regions(no_cpu)),
        ("wait", "wait", of_regions(wait)),
        ("lock wait", "lock", of_regions(lock_wait)),
        ("MPI", "device", profile.mpi_share()),
        ("serial", "serial", profile.serial_share()),
    ];
    parts.into_iter().map(|(name, colour, share)| json!({"name": name, "colour": colour, "share": share})).collect()
}

/// Each call before those that it makes, the longest first: its depth, its time, its names and its file.
fn flames(tree: &Tree) -> Vec<Value> {
    let Some(root) = tree.nodes.first() else { return Vec::new() };
    let everything = ("all samples".to_owned(), String::new());
    let (mut flames, mut pending) = (Vec::new(), vec![(0, root, &everything)]);
    while let Some((depth, node, (function, file))) = pending.pop() {
        let name = if depth == 0 { function.clone() } else { brief(function) };
        flames.push(json!([depth, node.time, name, function, file]));
        let mut children: Vec<_> =
            node.children.iter().map(|(label, &child)| (depth + 1, &tree.nodes[child], label)).collect();
        children.retain(|(_, child, _)| share(child.time, root.time) >= THINNEST_FLAME);
        children.sort_by_key(|&(_, child, label)| (child.time, label));
        pending.extend(children);
    }
    flames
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
                .push(json!({"text": text, "category": category, "site": span.row, "function": site.name.function()}));
            labels.list.len() as u64 - 1
        });
        [step(span.start), span.length, span.depth.into(), label]
    });
    let spans: Vec<u64> = spans.collect();
    let mut step = steps();
    let samples = lane.samples.iter().flat_map(|at| [step(at.time), at.spent.work, at.spent.wait, at.spent.lock_wait]);
    // The windows lie at multiples of their period on the records' own clock.
    let [length, period, long] = windows(lane.thinnings);
    let first = (period - profile.time.start % period) % period;
    let kept = (lane.thinnings > 0).then(|| json!({"first": first, "length": length, "period": period, "long": long}));
    json!({"number": lane.number, "spans": spans, "samples": Value::from_iter(samples), "windows": kept, "isCut": lane.is_cut})
}

fn table(table: &Table) -> Value {
    let columns =
        table.columns.iter().map(|it| json!({"title": it.title, "meaning": it.meaning, "isText": it.is_text}));
    let rows =
        table.rows.iter().map(|row| row.iter().map(|cell| json!([cell.text(), cell.value()])).collect::<Value>());
    json!({"columns": columns.collect::<Value>(), "rows": rows.collect::<Value>()})
}
