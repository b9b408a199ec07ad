//! The line at which a function begins.
//!
//! gcc gives a function's first instruction several lines: the function's own, then those of its first statements.
//! `addr2line` keeps only the last of them.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use addr2line::gimli::{self, DwarfSections, EndianSlice, NativeEndian};
use object::{Object, ObjectSection};

/// The first line that the debug information gives to each of `addresses`.
pub fn read(file: &object::File, addresses: &HashSet<u64>) -> gimli::Result<HashMap<u64, u32>> {
    let sections = DwarfSections::load(|id| {
        let data = file.section_by_name(id.name()).and_then(|section| section.uncompressed_data().ok());
        gimli::Result::Ok(data.unwrap_or(Cow::Borrowed(&[])))
    })?;
    let dwarf = sections.borrow(|data| EndianSlice::new(data, NativeEndian));
    let (mut lines, mut units) = (HashMap::new(), dwarf.units());
    while let Some(header) = units.next()? {
        let Some(mut rows) = dwarf.unit(header)?.line_program.map(|program| program.rows()) else { continue };
        while let Some((_, row)) = rows.next_row()? {
            let begins = row.is_stmt() && !row.end_sequence() && addresses.contains(&row.address());
            if let Some(line) = row.line().filter(|_| begins) {
                lines.entry(row.address()).or_insert(line.get() as u32);
            }
        }
    }
    Ok(lines)
}
