//! The report for a terminal.

use super::Profile;
use super::advice::advice;
use super::table::Table;
use super::units::count;
use crate::symbols::printable;

/// How many rows of a table the terminal shows.
const ROWS_ON_TERMINAL: usize = 25;

pub fn for_terminal(profile: &Profile) -> String {
    report(profile, ROWS_ON_TERMINAL)
}

/// The report, with at most `most_rows` in each table.
pub fn report(profile: &Profile, most_rows: usize) -> String {
    let mut parts = vec![vec![format!("omp profile: {} {}", profile.command, profile.headline())]];
    parts.push(lines(&Table::of_sites(profile, most_rows), profile.sites.len()));
    if profile.processes.len() > 1 {
        parts.push(lines(&Table::of_processes(profile, most_rows), profile.processes.len()));
    }
    if !profile.processes.is_empty() {
        parts.push(vec![profile.serial_sentence()]);
        let findings = (1..).zip(advice(profile)).map(|(rank, sentence)| format!("  {rank}. {sentence}"));
        parts.push(["What limits the speed-up:".into()].into_iter().chain(findings).collect());
    }
    parts.push(profile.notes());
    let paragraph = |lines: &Vec<String>| lines.iter().map(|line| printable(line) + "\n").collect::<String>();
    parts.iter().filter(|lines| !lines.is_empty()).map(paragraph).collect::<Vec<_>>().join("\n")
}

fn lines(table: &Table, all_rows: usize) -> Vec<String> {
    if table.rows.is_empty() {
        return Vec::new();
    }
    let titles = table.columns.iter().map(|column| column.title.into()).collect();
    let cells = table.rows.iter().map(|row| row.iter().map(|cell| printable(&cell.text())).collect());
    let rows: Vec<Vec<String>> = [titles].into_iter().chain(cells).collect();
    let mut lines = vec![String::new(); rows.len()];
    for (index, column) in table.columns.iter().enumerate() {
        let width = rows.iter().map(|row| row[index].chars().count()).max().unwrap_or(0);
        for (line, row) in lines.iter_mut().zip(&rows) {
            *line +=
                &if column.is_text { format!("{:width$}  ", row[index]) } else { format!("{:>width$}  ", row[index]) };
        }
    }
    lines.iter_mut().for_each(|line| line.truncate(line.trim_end().len()));
    if all_rows > table.rows.len() {
        lines.push(format!("... and {} more, which -o writes", count((all_rows - table.rows.len()) as u64)));
    }
    lines
}
