//! Turns a code address into a function and a source line.
#![forbid(unsafe_code)]

mod first_lines;
mod names;
mod owner;
mod tail_calls;

use std::cell::OnceCell;
use std::collections::HashMap;
use std::ffi::OsStr;
use std::fmt;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use addr2line::Loader;
use object::{Object, ObjectSegment, ObjectSymbol, SymbolKind};
use omp_profile::python;

pub use self::names::{GCC_BODY, brief, demangle, whole_function, without_parameters};
use self::owner::is_runtime_module;
pub use self::owner::{Owner, is_interpreter};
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

impl From<&python::Frame> for Place {
    fn from(frame: &python::Frame) -> Self {
        let line = Some((frame.file.as_str().into(), frame.line));
        Self { function: Some(frame.function.clone()), line, ..Self::default() }
    }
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
        match mapping(maps, address) {
            Some((module, offset)) => self.in_file(module, offset),
            None => Place { offset: address, ..Place::default() },
        }
    }

    /// The call that a tool's code pointer stands for. That is a return address, unless it is the start of a body that
    /// ends by jumping into the runtime. `routine` is part of the name of the entry point, in lower case.
    pub fn caller(&mut self, maps: &[u8], codeptr: u64, routine: &str) -> Place {
        let place = self.in_process(maps, codeptr);
        let jump = mapping(maps, codeptr).and_then(|(module, offset)| {
            let place = self.module(module)?.tail_call(module, offset, place.offset == 0, routine)?;
            Some(Place { module: module.into(), ..place })
        });
        jump.unwrap_or_else(|| if place.offset == 0 { place } else { self.in_process(maps, codeptr - 1) })
    }

    /// The instruction that lies `offset` bytes into the file `module`.
    pub fn in_file(&mut self, module: &Path, offset: u64) -> Place {
        own_call(self.calls_in_file(module, offset))
    }

    /// The same, and the program's own calls that it is inlined into, the innermost first.
    pub fn own_calls_in_file(&mut self, module: &Path, offset: u64) -> Vec<Place> {
        let calls = self.calls_in_file(module, offset);
        let own: Vec<Place> = calls.iter().filter(|call| call.owner() == Owner::Program).cloned().collect();
        if own.is_empty() { vec![own_call(calls)] } else { own }
    }

    /// The calls that are inlined at `address`, the innermost first, and the function that they are in.
    pub fn calls_in_process(&mut self, maps: &[u8], address: u64) -> Vec<Place> {
        mapping(maps, address).map(|(module, offset)| self.calls_in_file(module, offset)).unwrap_or_default()
    }

    /// There is at least one.
    pub fn calls_in_file(&mut self, module: &Path, offset: u64) -> Vec<Place> {
        let calls = self.module(module).and_then(|known| Some(known.calls(known.address(offset)?)));
        let calls = calls.unwrap_or_else(|| vec![Place { offset, ..Place::default() }]);
        calls.into_iter().map(|call| Place { module: module.into(), ..call }).collect()
    }

    /// The directive whose body the compiler has made into the function at `address`, if its line is known.
    pub fn directive(&mut self, maps: &[u8], address: u64) -> Option<Place> {
        let (module, offset) = mapping(maps, address)?;
        Some(Place { module: module.into(), ..self.module(module)?.directive(offset)? })
    }

    fn module(&mut self, path: &Path) -> Option<&Module> {
        let read = || Module::read(path, !is_runtime_module(path));
        self.0.entry(path.into()).or_insert_with(read).as_ref()
    }
}

/// A program has parts of the runtime, of the standard library and of its dependencies inlined into it.
fn own_call(mut calls: Vec<Place>) -> Place {
    let owned_by = |owner| calls.iter().position(|call| call.owner() == owner);
    let index = owned_by(Owner::Program).or_else(|| owned_by(Owner::Dependency)).unwrap_or(calls.len() - 1);
    calls.swap_remove(index)
}

fn mapping(maps: &[u8], address: u64) -> Option<(&Path, u64)> {
    let Mapping { addresses, offset, path, .. } = Mapping::all(maps).find(|it| it.addresses.contains(&address))?;
    path.is_absolute().then(|| (path, address - addresses.start + offset))
}

/// A line of `/proc/PID/maps`: `START-END PERMISSIONS OFFSET DEVICE INODE PATH`.
pub struct Mapping<'a> {
    pub addresses: Range<u64>,
    pub is_code: bool,
    pub offset: u64,
    /// A file, a name such as `[vdso]`, or nothing.
    pub path: &'a Path,
}

impl<'a> Mapping<'a> {
    /// In the order of their addresses.
    pub fn all(maps: &'a [u8]) -> impl Iterator<Item = Self> {
        maps.split(|&byte| byte == b'\n').filter_map(Self::parse)
    }

    fn parse(line: &'a [u8]) -> Option<Self> {
        let mut fields = line.splitn(6, |&byte| byte == b' ');
        let number = |text| u64::from_str_radix(text, 16).ok();
        let (start, end) = str::from_utf8(fields.next()?).ok()?.split_once('-')?;
        Some(Self {
            addresses: number(start)?..number(end)?,
            is_code: fields.next()?.contains(&b'x'),
            offset: number(str::from_utf8(fields.next()?).ok()?)?,
            path: Path::new(OsStr::from_bytes(fields.nth(2)?.trim_ascii_start())),
        })
    }
}

/// A name from the program must not be able to steer the terminal.
pub fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.into() }).collect()
}

struct Module {
    /// Each segment's bytes in the file, and the address of the first.
    segments: Vec<(Range<u64>, u64)>,
    /// Sorted by address.
    functions: Vec<(Range<u64>, String)>,
    debug_file: PathBuf,
    debug: Option<Loader>,
    /// The line of each body that gcc has outlined, by its address.
    gcc_directives: OnceCell<HashMap<u64, u32>>,
}

impl Module {
    fn read(path: &Path, wants_lines: bool) -> Option<Self> {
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
        let debug_file = separate.unwrap_or_else(|| path.into());
        let debug = wants_lines.then(|| Loader::new(&debug_file).ok()).flatten();
        Some(Self { segments, functions, debug_file, debug, gcc_directives: OnceCell::new() })
    }

    fn address(&self, offset: u64) -> Option<u64> {
        let (range, start) = self.segments.iter().find(|(range, _)| range.contains(&offset))?;
        Some(start.wrapping_add(offset - range.start))
    }

    fn function_at(&self, address: u64) -> Option<&(Range<u64>, String)> {
        let before = &self.functions[..self.functions.partition_point(|(range, _)| range.start <= address)];
        before.last().filter(|(range, _)| range.contains(&address))
    }

    fn calls(&self, address: u64) -> Vec<Place> {
        let symbol = self.function_at(address);
        let mut calls = self.inlined_calls(address);
        calls.resize(calls.len().max(1), Place::default());
        for call in &mut calls {
            call.function = call.function.take().or_else(|| symbol.map(|(_, name)| demangle(name)));
            call.offset = address - symbol.map_or(0, |(range, _)| range.start);
        }
        calls
    }

    /// The jump to `routine` in the function that starts at `offset`, or else in the one that returns there.
    /// If it has several, only the function is known.
    fn tail_call(&self, path: &Path, offset: u64, is_start: bool, routine: &str) -> Option<Place> {
        let (address, bytes) = (self.address(offset)?, sys::map(path).ok()?);
        let file = object::File::parse(&*bytes).ok()?;
        let code = tail_calls::Code::of(&file)?;
        let (function, _) = self.function_at(if is_start { address } else { code.callee(address)? })?;
        let is_entry_point = |name: &str| {
            ["__kmpc_", "GOMP_", "omp_"].iter().any(|prefix| name.starts_with(prefix)) && name.contains(routine)
        };
        let jumps = code.jumps_out(function.clone(), is_entry_point);
        let mut places = jumps.into_iter().map(|jump| own_call(self.calls(jump)));
        let first = places.next()?;
        Some(if places.all(|other| other.line == first.line) { first } else { Place { line: None, ..first } })
    }

    fn directive(&self, offset: u64) -> Option<Place> {
        let address = self.address(offset)?;
        let mut place = self.inlined_calls(address).pop()?;
        if let Some(&line) =
            self.gcc_directives.get_or_init(|| self.read_gcc_directives().unwrap_or_default()).get(&address)
        {
            place.line.as_mut()?.1 = line;
        }
        Some(place)
    }

    fn read_gcc_directives(&self) -> Option<HashMap<u64, u32>> {
        let bodies = self.functions.iter().filter(|(_, name)| name.contains(GCC_BODY));
        let (addresses, bytes) = (bodies.map(|(range, _)| range.start).collect(), sys::map(&self.debug_file).ok()?);
        first_lines::read(&object::File::parse(&*bytes).ok()?, &addresses).ok()
    }

    /// The function and line of each call that is inlined at `address`, the innermost first.
    fn inlined_calls(&self, address: u64) -> Vec<Place> {
        let Some(Ok(mut frames)) = self.debug.as_ref().map(|debug| debug.find_frames(address)) else {
            return Vec::new();
        };
        let calls = std::iter::from_fn(|| frames.next().ok()?).filter_map(|frame| {
            let (file, line) = frame.location.and_then(|at| at.file.zip(at.line))?;
            let function = frame.function.and_then(|name| Some(demangle(&name.raw_name().ok()?)));
            Some(Place { function, line: Some((file.into(), line)), ..Place::default() })
        });
        calls.collect()
    }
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
