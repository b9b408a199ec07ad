//! The program and the libraries in a process. They are read from its memory, since their files may be gone.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::path::{Path, PathBuf};

use object::read::elf::{FileHeader, ProgramHeader};
use object::{NativeEndian, Object, ObjectSymbol, SymbolKind, elf};
use ompd::layout::MAGIC;

use super::process::{self, Process};
use crate::elf::ENDIAN;
use crate::symbols::Mapping;
use crate::sys;

/// The headers lie within this much of the start.
const HEADERS: u64 = 4096;
/// How much data is searched at a time.
const PIECE: u64 = 1 << 20;

pub struct Image {
    pub path: PathBuf,
    /// What was added to the addresses in the file.
    pub bias: u64,
    pub extent: Range<u64>,
    pub segments: Vec<Segment>,
    /// Where `.eh_frame_hdr` is.
    pub unwind_index: Option<Range<u64>>,
}

/// The part of a segment that comes from the file.
pub struct Segment {
    pub addresses: Range<u64>,
    pub file_offset: u64,
    is_writable: bool,
    is_code: bool,
}

impl Image {
    fn at(start: u64, path: PathBuf, process: &Process) -> Option<Self> {
        let bytes = process.read(start, HEADERS)?;
        let headers = elf::FileHeader64::<NativeEndian>::parse(&*bytes).ok()?.program_headers(ENDIAN, &*bytes).ok()?;
        let of_type = |kind| headers.iter().filter(move |header| header.p_type(ENDIAN) == kind);
        let (first, last) = (of_type(elf::PT_LOAD).next()?, of_type(elf::PT_LOAD).next_back()?);
        let bias = start.wrapping_sub(first.p_vaddr(ENDIAN)).wrapping_add(first.p_offset(ENDIAN));
        let span = |header: &elf::ProgramHeader64<_>, size: u64| {
            let start = header.p_vaddr(ENDIAN).wrapping_add(bias);
            start..start.saturating_add(size)
        };
        let segments = of_type(elf::PT_LOAD).map(|header| Segment {
            addresses: span(header, header.p_filesz(ENDIAN)),
            file_offset: header.p_offset(ENDIAN),
            is_writable: header.p_flags(ENDIAN) & elf::PF_W != 0,
            is_code: header.p_flags(ENDIAN) & elf::PF_X != 0,
        });
        Some(Self {
            path,
            bias,
            extent: start..span(last, last.p_memsz(ENDIAN)).end,
            segments: segments.collect(),
            unwind_index: of_type(elf::PT_GNU_EH_FRAME).next().map(|header| span(header, header.p_filesz(ENDIAN))),
        })
    }

    pub fn segment(&self, address: u64) -> Option<&Segment> {
        self.segments.iter().find(|segment| segment.addresses.contains(&address))
    }
}

/// In the order of their addresses.
#[derive(Default)]
pub struct Images(Vec<Image>);

impl Images {
    pub fn of(process: &Process) -> Result<Self, String> {
        let maps = process.maps().map_err(|cause| process::refusal(process.pid, &cause))?;
        let (mut images, mut header) = (Vec::<Image>::new(), None);
        // A file that is mapped only as data, which may be a device's memory, is left alone.
        for mapping in Mapping::all(&maps) {
            // Another file may lie in the gap between two segments, as it does in old glibc's loader.
            let continues = |last: &Image| last.path == mapping.path && mapping.addresses.start < last.extent.end;
            if mapping.offset == 0 && !images.last().is_some_and(continues) {
                // The segments of a small file can all start in its first page.
                header =
                    header.filter(|&(_, path)| path == mapping.path).or(Some((mapping.addresses.start, mapping.path)));
            }
            if let Some((start, path)) = header.take_if(|&mut (_, path)| mapping.is_code && path == mapping.path) {
                images.extend(Image::at(start, path.into(), process));
            }
        }
        Ok(Self(images))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Image> {
        self.0.iter()
    }

    pub fn at(&self, address: u64) -> Option<&Image> {
        let before = &self.0[..self.0.partition_point(|image| image.extent.start <= address)];
        before.iter().rfind(|image| image.extent.contains(&address))
    }

    /// The file that `address` comes from, and its position there.
    pub fn locate(&self, address: u64) -> Option<(&Path, u64)> {
        let image = self.at(address)?;
        image.segment(address).map(|segment| (&*image.path, address - segment.addresses.start + segment.file_offset))
    }

    pub fn is_code(&self, address: u64) -> bool {
        self.at(address).and_then(|image| image.segment(address)).is_some_and(|segment| segment.is_code)
    }

    /// Where each copy of our runtime describes itself. A stripped Rust program has no symbol to tell.
    pub fn runtimes(&self, process: &Process) -> Vec<u64> {
        let mut found = Vec::new();
        for data in self.iter().flat_map(|image| &image.segments).filter(|segment| segment.is_writable) {
            for start in data.addresses.clone().step_by(PIECE as usize) {
                let len = (data.addresses.end - start).min(PIECE + MAGIC.len() as u64 - 1);
                let Some(bytes) = process.read(start, len) else { break };
                found.extend(memchr::memmem::find_iter(&bytes, &MAGIC).map(|index| start + index as u64));
            }
        }
        found
    }

    /// Names those of the addresses that lie in static variables.
    pub fn variables(&self, process: &Process, addresses: BTreeSet<u64>) -> HashMap<u64, String> {
        let mut names = HashMap::new();
        for image in self.iter().filter(|image| addresses.iter().any(|address| image.extent.contains(address))) {
            let Ok(bytes) = sys::map(&process.file(&image.path)) else { continue };
            let Ok(file) = object::File::parse(&*bytes) else { continue };
            for symbol in file.symbols().chain(file.dynamic_symbols()).filter(|it| it.kind() == SymbolKind::Data) {
                let start = symbol.address().wrapping_add(image.bias);
                for &address in addresses.range(start..start.saturating_add(symbol.size())) {
                    let name = crate::symbols::demangle(symbol.name().unwrap_or_default());
                    let offset = if address == start { String::new() } else { format!("+{}", address - start) };
                    names.insert(address, format!("{name}{offset}"));
                }
            }
        }
        names
    }
}
