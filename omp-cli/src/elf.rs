//! Reads what an ELF file offers to the dynamic loader, and what it asks of it.
#![forbid(unsafe_code)]

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use object::read::elf::{Dyn, FileHeader, ProgramHeader, SectionHeader, SectionTable, Sym};
use object::{NativeEndian, elf};

type Header = elf::FileHeader64<NativeEndian>;

/// This machine's byte order.
pub const ENDIAN: NativeEndian = NativeEndian {};

/// A 64-bit program or library in this machine's byte order. A damaged table reads as empty.
pub struct Elf<'a> {
    bytes: &'a [u8],
    header: &'a Header,
    sections: SectionTable<'a, Header>,
}

/// A dynamic symbol.
pub struct Symbol<'a> {
    /// The name, without the version.
    pub name: &'a [u8],
    /// The version, if it has one.
    pub version: Option<&'a [u8]>,
    /// For an import with a version, the library that is to define that version.
    pub library: Option<&'a OsStr>,
    /// For an import, whether the file can do without it.
    pub is_weak: bool,
}

impl<'a> Elf<'a> {
    /// Reads the headers.
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let header = Header::parse(bytes).ok()?;
        let sections = header.sections(header.endian().ok()?, bytes).unwrap_or_default();
        Some(Self { bytes, header, sections })
    }

    /// The file header.
    pub fn header(&self) -> &'a Header {
        self.header
    }

    /// The processor that the file is built for.
    pub fn machine(&self) -> u16 {
        self.header.e_machine(ENDIAN)
    }

    /// The dynamic loader. A static program has none.
    pub fn interpreter(&self) -> Option<&'a [u8]> {
        let segments = self.header.program_headers(ENDIAN, self.bytes).ok()?;
        segments.iter().find_map(|segment| segment.interpreter(ENDIAN, self.bytes).ok()?)
    }

    /// The read-only data.
    pub fn constants(&self) -> &'a [u8] {
        self.section(".rodata")
    }

    /// The contents of the section with this name.
    pub fn section(&self, name: &str) -> &'a [u8] {
        let section = self.sections.section_by_name(ENDIAN, name.as_bytes());
        section.and_then(|(_, section)| section.data(ENDIAN, self.bytes).ok()).unwrap_or_default()
    }

    /// The text of each dynamic entry with this tag, such as `DT_NEEDED`.
    pub fn entries(&self, tag: u32) -> Vec<&'a OsStr> {
        let Ok(Some((entries, link))) = self.sections.dynamic(ENDIAN, self.bytes) else { return Vec::new() };
        let strings = self.sections.strings(ENDIAN, self.bytes, link).unwrap_or_default();
        let tagged = entries.iter().filter(|entry| entry.tag32(ENDIAN) == Some(tag));
        tagged.filter_map(|entry| entry.string(ENDIAN, strings).ok()).map(OsStr::from_bytes).collect()
    }

    /// The symbols that the file leaves to others.
    pub fn imports(&self) -> Vec<Symbol<'a>> {
        self.symbols(true).unwrap_or_default()
    }

    /// The symbols that the file defines.
    pub fn exports(&self) -> Vec<Symbol<'a>> {
        self.symbols(false).unwrap_or_default()
    }

    /// The symbol versions that the file defines, with or without symbols in them. The first is its soname.
    pub fn defined_versions(&self) -> Vec<&'a [u8]> {
        let Ok(Some((versions, link))) = self.sections.gnu_verdef(ENDIAN, self.bytes) else { return Vec::new() };
        let strings = self.sections.strings(ENDIAN, self.bytes, link).unwrap_or_default();
        versions
            .map_while(Result::ok)
            .filter_map(|(_, mut names)| names.next().ok()??.name(ENDIAN, strings).ok())
            .collect()
    }

    fn symbols(&self, undefined: bool) -> object::Result<Vec<Symbol<'a>>> {
        let table = self.sections.symbols(ENDIAN, self.bytes, elf::SHT_DYNSYM)?;
        let versions = self.sections.versions(ENDIAN, self.bytes)?.unwrap_or_default();
        let chosen = table.enumerate().skip(1).filter(|(_, symbol)| symbol.is_undefined(ENDIAN) == undefined);
        chosen
            .map(|(index, symbol)| {
                let version = versions.version(versions.version_index(ENDIAN, index))?;
                Ok(Symbol {
                    name: table.symbol_name(ENDIAN, symbol)?,
                    version: version.map(|version| version.name()),
                    library: version.and_then(|version| version.file()).map(OsStr::from_bytes),
                    is_weak: symbol.is_weak(),
                })
            })
            .collect()
    }
}
