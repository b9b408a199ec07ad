//! The report for a terminal.

use super::Profile;
use super::advice::advice;
use super::scaling::{CORES, Scaling};
use super::table::Table;
use super::units::count;
use crate::symbols::printable;

/// How much of the tables is shown.
struct Room {
    rows: usize,
    serial_rows: usize,
    /// The share of the run from which a place outside regions has a row.
    least_serial: f64,
    columns: usize,
}

const TERMINAL: Room = Room { rows: 25, serial_rows: 8, least_serial: 0.01, columns: 160 };
const FILE: Room = Room { rows: usize::MAX, serial_rows: usize::MAX, least_serial: 0.0, columns: usize::MAX };
/// No column of text is made narrower than this.
const NARROWEST: usize = 12;
const GAP: &str = "  ";

pub fn for_terminal(profile: &Profile) -> String {
    report(profile, &TERMINAL)
}

pub fn for_file(profile: &Profile) -> String {
    report(profile, &FILE)
}

fn report(profile: &Profile, room: &Room) -> String {
    let mut parts = vec![vec![format!("omp profile: {} {}", profile.command, profile.headline())]];
    parts.push(lines(&Table::of_sites(profile, room.rows), profile.sites.len(), room));
    if profile.processes.len() > 1 {
        parts.push(lines(&Table::of_processes(profile, room.rows), profile.processes.len(), room));
    }
    let findings = advice(profile);
    if !findings.is_empty() {
        parts.push(vec![profile.serial_sentence()]);
        parts.push(lines(&Table::of_serial(profile, room.serial_rows, room.least_serial), 0, room));
        parts.extend(Scaling::of(profile).map(estimate));
        let findings = (1..).zip(findings).map(|(rank, finding)| format!("  {rank}. {}", finding.text));
        parts.push(["What limits the speed-up:".into()].into_iter().chain(findings).collect());
    }
    parts.push(profile.lack_of_data().into_iter().chain(profile.notes()).collect());
    let paragraph = |lines: &Vec<String>| lines.iter().map(|line| printable(line) + "\n").collect::<String>();
    parts.iter().filter(|lines| !lines.is_empty()).map(paragraph).collect::<Vec<_>>().join("\n")
}

fn estimate(scaling: Scaling) -> Vec<String> {
    vec![
        "Estimated speed-up over one core, if memory keeps up:".into(),
        CORES.iter().fold("  Cores   ".into(), |line, cores| format!("{line}{cores:7}")),
        scaling.speed_ups.iter().fold("  Speed-up".into(), |line, speed_up| format!("{line}{speed_up:7.1}")),
        format!("  {}", scaling.cap),
    ]
}

fn lines(table: &Table, all_rows: usize, room: &Room) -> Vec<String> {
    if table.rows.is_empty() {
        return Vec::new();
    }
    let titles = table.columns.iter().map(|column| column.title.into()).collect();
    let cells = table.rows.iter().map(|row| row.iter().map(|cell| printable(&cell.text())).collect());
    let rows: Vec<Vec<String>> = [titles].into_iter().chain(cells).collect();
    let widths = widths(table, &rows, room.columns);
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&table.columns).zip(&widths).map(|((text, column), &width)| match column.is_text {
            true => format!("{:width$}", shortened(text, width)),
            false => format!("{text:>width$}"),
        });
        cells.collect::<Vec<_>>().join(GAP).trim_end().into()
    };
    let mut lines: Vec<String> = rows.iter().map(line).collect();
    if all_rows > table.rows.len() {
        lines.push(format!("... and {} more, which -o writes", count((all_rows - table.rows.len()) as u64)));
    }
    lines
}

/// Narrows the widest columns of text until the table fits.
fn widths(table: &Table, rows: &[Vec<String>], room: usize) -> Vec<usize> {
    let widest = |index: usize| rows.iter().map(|row| row[index].chars().count()).max().unwrap_or(0).min(room);
    let mut widths: Vec<usize> = (0..table.columns.len()).map(widest).collect();
    for _ in room..widths.iter().sum::<usize>() + GAP.len() * (widths.len() - 1) {
        let texts =
            widths.iter_mut().zip(&table.columns).filter(|(width, column)| column.is_text && **width > NARROWEST);
        texts.map(|(width, _)| width).max().into_iter().for_each(|width| *width -= 1);
    }
    widths
}

/// The end of a name says more than its namespaces do, and the start of a library's more than its version.
fn shortened(text: &str, width: usize) -> String {
    match text.chars().count().checked_sub(width) {
        None | Some(0) => text.into(),
        Some(_) if text.starts_with("lib") && !text.contains([':', '+']) => {
            text.chars().take(width - 1).chain(['…']).collect()
        }
        Some(excess) => ['…'].into_iter().chain(text.chars().skip(excess + 1)).collect(),
    }
}
