//! The timeline in Chrome's trace event format, which Perfetto opens. The tables come along as its metadata.

use std::io::{self, Write};

use serde_json::{Map, Value, json};

use super::advice::advice;
use super::scaling::{CORES, Scaling};
use super::table::Table;
use super::units::share;
use super::{Lane, Profile, category};

pub fn write(profile: &Profile, output: &mut impl Write) -> io::Result<()> {
    let mut separator = "";
    output.write_all(br#"{"traceEvents":["#)?;
    let mut emit = |event: Value| writeln!(output, "{}{event}", std::mem::replace(&mut separator, ","));
    // Real ids would not do: they repeat after an `exec`, and from one machine to the next.
    let mut ids = 1..;
    for process in &profile.processes {
        let pid = ids.next();
        emit(
            json!({"ph": "M", "name": "process_name", "pid": pid, "args": {"name": process.name, "pid": process.id.0}}),
        )?;
        for (lane, tid) in process.lanes.iter().zip(&mut ids) {
            let name = format!("thread {}", lane.number);
            emit(json!({"ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": {"name": name}}))?;
            for span in &lane.spans {
                let site = &profile.sites[span.row as usize];
                emit(json!({
                    "ph": "X", "name": site.label(span.role()), "cat": category(span.role()), "pid": pid, "tid": tid,
                    "ts": microseconds(profile.since_start(span.start)), "dur": microseconds(span.length),
                    "args": {"function": site.name.function()},
                }))?;
            }
            if profile.thinnings > 0 {
                for (time, working) in working_shares(lane) {
                    let ts = microseconds(profile.since_start(time));
                    emit(json!({"ph": "C", "name": name, "pid": pid, "ts": ts, "args": {"% working": working}}))?;
                }
            }
        }
    }
    let scaling = Scaling::of(profile).map(|it| json!({"cores": CORES, "speed_ups": it.speed_ups, "cap": it.cap}));
    let metadata = json!({
        "command": profile.command,
        "constructs": objects(&Table::of_sites(profile, usize::MAX)),
        "processes": objects(&Table::of_processes(profile, usize::MAX)),
        "serial_share": profile.serial_share(),
        "serial": objects(&Table::of_serial(profile, usize::MAX, 0.0)),
        "scaling": scaling,
        "advice": Value::from_iter(advice(profile).into_iter().map(|finding| finding.text)),
        "notes": Value::from_iter(profile.lack_of_data().into_iter().chain(profile.notes())),
    });
    writeln!(output, r#"],"metadata":{metadata}}}"#)
}

fn microseconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1000.0
}

/// Each time from which the thread worked for some percentage. This fills the gaps between thinned spans.
fn working_shares(lane: &Lane) -> impl Iterator<Item = (u64, f64)> {
    let shares = lane.samples.array_windows().map(|[from, to]| {
        (from.time, (100.0 * share(to.spent.since(from.spent).work, to.time.saturating_sub(from.time))).round())
    });
    shares.chain(lane.samples.last().map(|last| (last.time, 0.0)))
}

/// Each row as an object, with keys such as `lock_wait`.
fn objects(table: &Table) -> Vec<Map<String, Value>> {
    let keys: Vec<String> = table.columns.iter().map(|column| column.title.to_lowercase().replace(' ', "_")).collect();
    table.rows.iter().map(|row| keys.iter().cloned().zip(row.iter().map(|cell| cell.value())).collect()).collect()
}
