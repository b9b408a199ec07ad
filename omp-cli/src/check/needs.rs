//! Compares what a program and its libraries ask of an OpenMP runtime with what ours has.

use std::cell::LazyCell;

use super::search::Object;
use crate::elf::{Elf, Symbol};
use crate::failure::{Failure, Status};
use crate::libraries::is_openmp_runtime;

const OPENMP_PREFIXES: [&str; 6] = ["omp_", "ompc_", "GOMP_", "kmp_", "kmpc_", "__kmpc_"];
const OPENACC_PREFIXES: [&str; 2] = ["acc_", "GOACC_"];
/// How many symbols a message names for one file.
const SYMBOLS_NAMED: usize = 20;

/// Fails if one of `objects`, of which the first is the program, cannot work on `runtime`.
pub fn check(objects: &[Object], runtime: &Elf<'_>) -> Result<(), Failure> {
    let ours = LazyCell::new(|| runtime.exports());
    let our_versions = runtime.defined_versions();
    let is_met = |import: &Symbol<'_>| match import.version {
        // The loader insists on the version even where it would forgive the symbol.
        Some(version) if import.is_weak => our_versions.contains(&version),
        Some(_) => ours.iter().any(|export| export.name == import.name && export.version == import.version),
        None => import.is_weak || defines(&ours, import) || objects.iter().any(|other| other.defines(import)),
    };
    let mut faults = Vec::new();
    for object in objects.iter().filter(|object| object.needed.iter().any(|name| is_openmp_runtime(name))) {
        let mut imports = Elf::parse(&object.bytes).map(|elf| elf.imports()).unwrap_or_default();
        imports.retain(is_asked_of_the_runtime);
        imports.retain(|import| !is_met(import));
        faults.extend(fault(&imports).map(|fault| format!("\n  {:?} {fault}", object.path)));
    }
    if faults.is_empty() {
        return Ok(());
    }
    let (program, faults) = (&objects[0].path, faults.concat());
    Err(Status::CannotRun.because(format!("{program:?} cannot run on this runtime. Run it without omp.{faults}")))
}

fn fault(missing: &[Symbol<'_>]) -> Option<String> {
    if missing.iter().any(|import| has_prefix(import, &OPENACC_PREFIXES)) {
        Some(format!("uses OpenACC, which this runtime does not have: {}", list(missing)))
    } else if !missing.is_empty() {
        Some(format!("needs OpenMP symbols that this runtime lacks: {}", list(missing)))
    } else {
        None
    }
}

/// A version names its library. Without one, the symbol's name has to tell.
fn is_asked_of_the_runtime(import: &Symbol<'_>) -> bool {
    match import.library {
        Some(library) => is_openmp_runtime(library),
        None => has_prefix(import, &OPENMP_PREFIXES) || has_prefix(import, &OPENACC_PREFIXES),
    }
}

fn has_prefix(symbol: &Symbol<'_>, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| symbol.name.starts_with(prefix.as_bytes()))
}

fn defines(exports: &[Symbol<'_>], import: &Symbol<'_>) -> bool {
    exports.iter().any(|export| export.name == import.name)
}

impl Object {
    fn defines(&self, import: &Symbol<'_>) -> bool {
        Elf::parse(&self.bytes).is_some_and(|elf| defines(&elf.exports(), import))
    }
}

fn list(symbols: &[Symbol<'_>]) -> String {
    let spell = |symbol: &Symbol<'_>| match symbol.version {
        Some(version) => format!("{}@{}", symbol.name.escape_ascii(), version.escape_ascii()),
        None => symbol.name.escape_ascii().to_string(),
    };
    let mut names: Vec<String> = symbols.iter().map(spell).collect();
    names.sort();
    if names.len() > SYMBOLS_NAMED {
        names.truncate(SYMBOLS_NAMED);
        names.push(format!("and {} more", symbols.len() - SYMBOLS_NAMED));
    }
    names.join(", ")
}
