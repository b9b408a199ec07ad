//! Writes a library that holds no code and stands for the runtime under another soname.
//!
//! The loader searches for a library only if nothing loaded has its soname, and a file has just one. Without these, an
//! RPATH or a wrapper script's `LD_LIBRARY_PATH` would bring in the other runtime beside ours. It would get no calls,
//! but libgomp's constructor alone pins the process to one CPU under `OMP_PROC_BIND`.
//!
//! A forwarder defines the runtime's symbol versions, which the loader checks by library, and depends on the runtime,
//! so that `dlsym` on its handle finds our symbols.
#![forbid(unsafe_code)]

use object::elf::{self, Dyn64, FileHeader64, ProgramHeader64, Sym64, Verdaux, Verdef};
use object::{NativeEndian, U16, U32, U64, bytes_of, bytes_of_slice};

use crate::elf::{ENDIAN, Elf};

type Header = FileHeader64<NativeEndian>;
type Segment = ProgramHeader64<NativeEndian>;

const SEGMENTS: usize = 3;
/// A multiple of every page size in use.
const LOAD_ALIGNMENT: u64 = 1 << 16;
const TABLE_ALIGNMENT: usize = 8;

/// The bytes of a library called `soname` that forwards to `target`, whose soname is `target_soname`.
pub fn library(soname: &str, target_soname: &str, target: &Elf<'_>) -> Vec<u8> {
    let mut strings = vec![0];
    let soname_offset = add_string(&mut strings, soname.as_bytes());
    let target_offset = add_string(&mut strings, target_soname.as_bytes());
    let versions: Vec<&[u8]> =
        [soname.as_bytes()].into_iter().chain(target.defined_versions().into_iter().skip(1)).collect();
    let definitions = version_definitions(&versions, &mut strings);

    // The whole file is mapped at address zero, so that offsets are addresses.
    let mut file = vec![0; size_of::<Header>() + SEGMENTS * size_of::<Segment>()];
    let entries = [
        (elf::DT_SONAME, soname_offset),
        (elf::DT_NEEDED, target_offset),
        (elf::DT_STRTAB, add_table(&mut file, &strings)),
        (elf::DT_STRSZ, strings.len()),
        // The null symbol and its version. With no hash table, the loader never looks for a symbol here.
        (elf::DT_SYMTAB, add_table(&mut file, bytes_of(&Sym64::<NativeEndian>::default()))),
        (elf::DT_SYMENT, size_of::<Sym64<NativeEndian>>()),
        (elf::DT_VERSYM, add_table(&mut file, &elf::VER_NDX_LOCAL.to_ne_bytes())),
        (elf::DT_VERDEF, add_table(&mut file, &definitions)),
        (elf::DT_VERDEFNUM, versions.len()),
        (elf::DT_NULL, 0),
    ]
    .map(|(tag, value)| Dyn64 { d_tag: U64::new(ENDIAN, tag.into()), d_val: long(value) });
    let dynamic = add_table(&mut file, bytes_of_slice(&entries));

    let segments: [Segment; SEGMENTS] = [
        segment(elf::PT_LOAD, 0, file.len(), LOAD_ALIGNMENT),
        segment(elf::PT_DYNAMIC, dynamic, size_of_val(&entries), TABLE_ALIGNMENT as u64),
        // Without this one, the loader would make the stacks executable.
        segment(elf::PT_GNU_STACK, 0, 0, 0),
    ];
    let header = Header {
        e_entry: long(0),
        e_phoff: long(size_of::<Header>()),
        e_phnum: short(SEGMENTS),
        e_shoff: long(0),
        e_shnum: short(0),
        e_shstrndx: short(0),
        ..*target.header()
    };
    let headers = [bytes_of(&header), bytes_of_slice(&segments)].concat();
    file[..headers.len()].copy_from_slice(&headers);
    file
}

/// A chain of definitions, each followed by its name's record. The first stands for the library itself.
fn version_definitions(versions: &[&[u8]], strings: &mut Vec<u8>) -> Vec<u8> {
    let (definition_size, name_size) = (size_of::<Verdef<NativeEndian>>(), size_of::<Verdaux<NativeEndian>>());
    let mut table = Vec::new();
    for (index, version) in (1..).zip(versions) {
        table.extend(bytes_of(&Verdef {
            vd_version: U16::new(ENDIAN, elf::VER_DEF_CURRENT),
            vd_flags: U16::new(ENDIAN, if index == 1 { elf::VER_FLG_BASE } else { 0 }),
            vd_ndx: short(index),
            vd_cnt: short(1),
            vd_hash: U32::new(ENDIAN, elf::hash(version)),
            vd_aux: word(definition_size),
            vd_next: word(if index == versions.len() { 0 } else { definition_size + name_size }),
        }));
        table.extend(bytes_of(&Verdaux { vda_name: word(add_string(strings, version)), vda_next: word(0) }));
    }
    table
}

/// Writable, because glibc before 2.35 relocates the dynamic entries in place.
fn segment(kind: u32, start: usize, size: usize, alignment: u64) -> Segment {
    Segment {
        p_type: U32::new(ENDIAN, kind),
        p_flags: U32::new(ENDIAN, elf::PF_R | elf::PF_W),
        p_offset: long(start),
        p_vaddr: long(start),
        p_paddr: long(start),
        p_filesz: long(size),
        p_memsz: long(size),
        p_align: U64::new(ENDIAN, alignment),
    }
}

fn add_string(strings: &mut Vec<u8>, text: &[u8]) -> usize {
    let start = strings.len();
    strings.extend(text);
    strings.push(0);
    start
}

fn add_table(file: &mut Vec<u8>, table: &[u8]) -> usize {
    let start = file.len().next_multiple_of(TABLE_ALIGNMENT);
    file.resize(start, 0);
    file.extend(table);
    start
}

fn short(value: usize) -> U16<NativeEndian> {
    U16::new(ENDIAN, value as u16)
}

fn word(value: usize) -> U32<NativeEndian> {
    U32::new(ENDIAN, value as u32)
}

fn long(value: usize) -> U64<NativeEndian> {
    U64::new(ENDIAN, value as u64)
}
