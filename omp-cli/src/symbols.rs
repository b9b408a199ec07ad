//! Turns a code address into a function and a source line.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fmt;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use addr2line::Loader;
use object::{Object, ObjectSegment, ObjectSymbol, SymbolKind};

use crate::sys;

/// Where distributions install the debug information that they strip.
const DEBUG_FOLDER: &str = "/usr/lib/debug";

/// What is known of an address.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Place {
    /// The program or library. Empty if the address is in none.
    pub module: PathBuf,
    /// The function, demangled.
    pub function: Option<String>,
    /// The distance from the start of the function, or if that is unknown, of the module.
    pub offset: u64,
    /// The source file and line.
    pub line: Option<(PathBuf, u32)>,
}

/// `file.c:42`; or without debug information `function+0x1c`; or without symbols `library.so+0x4f1c`.
impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (&self.line, &self.function, self.module.file_name()) {
            (Some((file, line)), ..) => write!(f, "{}:{line}", file.file_name().unwrap_or_default().display()),
            (None, Some(function), _) => write!(f, "{function}+{:#x}", self.offset),
            (None, None, Some(module)) => write!(f, "{}+{:#x}", module.display(), self.offset),
            (None, None, None) => write!(f, "{:#x}", self.offset),
        }
    }
}

/// Looks addresses up, and reads each file once.
#[derive(Default)]
pub struct Symbols(HashMap<PathBuf, Option<Module>>);

impl Symbols {
    /// The instruction at `address` in a process whose `/proc/PID/maps` reads `maps`.
    /// For the call that a return address follows, pass one less.
    pub fn in_process(&mut self, maps: &[u8], address: u64) -> Place {
        match maps.split(|&byte| byte == b'\n').find_map(|line| mapped_at(line, address)) {
            Some((module, offset)) => self.in_file(module, offset),
            None => Place { offset: address, ..Place::default() },
        }
    }

    /// The call that a tool's code pointer stands for. That is a return address, unless it is the start of a body that
    /// ends by jumping into the runtime.
    pub fn caller(&mut self, maps: &[u8], codeptr: u64) -> Place {
        let place = self.in_process(maps, codeptr);
        if place.offset == 0 { place } else { self.in_process(maps, codeptr - 1) }
    }

    /// The instruction that lies `offset` bytes into the file `module`.
    pub fn in_file(&mut self, module: &Path, offset: u64) -> Place {
        let known = self.0.entry(module.into()).or_insert_with(|| Module::read(module));
        let place = known.as_ref().and_then(|known| known.place(offset));
        Place { module: module.into(), ..place.unwrap_or(Place { offset, ..Place::default() }) }
    }
}

/// The file and offset of `address`, if it is within this line: `START-END PERMISSIONS OFFSET DEVICE INODE PATH`.
fn mapped_at(line: &[u8], address: u64) -> Option<(&Path, u64)> {
    let mut fields = line.splitn(6, |&byte| byte == b' ');
    let number = |text| u64::from_str_radix(text, 16).ok();
    let (start, end) = str::from_utf8(fields.next()?).ok()?.split_once('-')?;
    let range = number(start)?..number(end)?;
    let offset = number(str::from_utf8(fields.nth(1)?).ok()?)?;
    let path = Path::new(OsStr::from_bytes(fields.nth(2)?.trim_ascii_start()));
    (range.contains(&address) && path.is_absolute()).then(|| (path, address - range.start + offset))
}

struct Module {
    /// Each segment's bytes in the file, and the address of the first.
    segments: Vec<(Range<u64>, u64)>,
    /// Sorted by address.
    functions: Vec<(Range<u64>, String)>,
    debug: Option<Loader>,
}

impl Module {
    fn read(path: &Path) -> Option<Self> {
        let bytes = sys::map(path).ok()?;
        let file = object::File::parse(&*bytes).ok()?;
        let segments = file.segments().map(|segment| (segment.file_range(), segment.address()));
        let segments = segments.map(|((start, size), address)| (start..start.saturating_add(size), address)).collect();
        let mut functions = functions_of(&file);
        let separate = separate_debug_file(path, &file);
        if let Some(bytes) = separate.as_ref().and_then(|path| sys::map(path).ok()) {
            functions.extend(object::File::parse(&*bytes).iter().flat_map(functions_of));
        }
        functions.sort_by_key(|(range, _)| range.start);
        Some(Self { segments, functions, debug: Loader::new(separate.as_deref().unwrap_or(path)).ok() })
    }

    fn place(&self, offset: u64) -> Option<Place> {
        let (range, start) = self.segments.iter().find(|(range, _)| range.contains(&offset))?;
        let address = start.wrapping_add(offset - range.start);
        let before = &self.functions[..self.functions.partition_point(|(range, _)| range.start <= address)];
        let symbol = before.last().filter(|(range, _)| range.contains(&address));
        let source = self.source(address).unwrap_or_default();
        let named = symbol.map(|(_, name)| addr2line::demangle_auto(name.into(), None).into_owned());
        Some(Place {
            function: source.function.or(named),
            offset: address - symbol.map_or(0, |(range, _)| range.start),
            ..source
        })
    }

    /// The innermost of the inlined calls at `address` that is the program's own.
    fn source(&self, address: u64) -> Option<Place> {
        let mut frames = self.debug.as_ref()?.find_frames(address).ok()?;
        let mut found = None;
        while let Ok(Some(frame)) = frames.next() {
            let Some((file, line)) = frame.location.and_then(|at| at.file.zip(at.line)) else { continue };
            let function = frame.function.and_then(|name| Some(name.demangle().ok()?.into_owned()));
            found = Some(Place { function, line: Some((file.into(), line)), ..Place::default() });
            if !is_inlined_from_runtime(file) {
                break;
            }
        }
        found
    }
}

/// A Rust program has parts of `omp-core` and of the standard library inlined into it.
fn is_inlined_from_runtime(file: &str) -> bool {
    let in_core = ["omp-core/src/", concat!("omp-core-", env!("CARGO_PKG_VERSION"), "/src/")];
    file.starts_with("/rustc/") || in_core.iter().any(|folder| file.contains(folder))
}

fn functions_of(file: &object::File) -> Vec<(Range<u64>, String)> {
    let symbols = file.symbols().chain(file.dynamic_symbols());
    let functions = symbols.filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.size() > 0);
    functions
        .filter_map(|symbol| {
            Some((symbol.address()..symbol.address().checked_add(symbol.size())?, symbol.name().ok()?.into()))
        })
        .collect()
}

/// Looks where gdb does: by build id, then by the name in `.gnu_debuglink`.
fn separate_debug_file(path: &Path, file: &object::File) -> Option<PathBuf> {
    let by_id = file.build_id().ok().flatten().and_then(<[u8]>::split_first).map(|(first, rest)| {
        let rest: String = rest.iter().map(|byte| format!("{byte:02x}")).collect();
        PathBuf::from(format!("{DEBUG_FOLDER}/.build-id/{first:02x}/{rest}.debug"))
    });
    let folder = path.parent()?;
    let folders = [folder.into(), folder.join(".debug"), Path::new(DEBUG_FOLDER).join(folder.strip_prefix("/").ok()?)];
    let link = file.gnu_debuglink().ok().flatten().map(|(name, _)| OsStr::from_bytes(name));
    let by_link = link.into_iter().flat_map(|name| folders.iter().map(move |folder: &PathBuf| folder.join(name)));
    by_id.into_iter().chain(by_link).find(|candidate| candidate != path && candidate.is_file())
}
