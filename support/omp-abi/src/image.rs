//! Tells what kind of device an image, as clang embeds it in a program, is for.
#![forbid(unsafe_code)]

use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, RelocationTarget};

/// Who can run an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageKind {
    /// It is an ELF file for this processor.
    Cpu,
    /// It is machine code for an NVIDIA GPU.
    Nvidia,
    /// Only LLVM's offload library can run it. It is for another maker's GPU, has still to be compiled, or calls the host.
    OtherGpu,
    /// It is for some other processor, or damaged.
    Unknown,
}

impl ImageKind {
    /// Goes by the first bytes, and by one symbol.
    pub fn of(image: &[u8]) -> Self {
        const THIS_MACHINE: u16 = if cfg!(target_arch = "aarch64") { 183 } else { 62 };
        const NVIDIA: u16 = 190;
        const INTEL: u16 = 205;
        const AMD: u16 = 224;
        // LLVM bitcode, SPIR-V, and LLVM's container.
        const PORTABLE: [[u8; 4]; 3] = [*b"BC\xc0\xde", [0x03, 0x02, 0x23, 0x07], CONTAINER];
        let machine = bytes_at(image, 18).filter(|_| image.starts_with(b"\x7fELF")).map(u16::from_le_bytes);
        match machine {
            Some(THIS_MACHINE) => Self::Cpu,
            Some(NVIDIA) if !calls_the_host(image) => Self::Nvidia,
            Some(NVIDIA | INTEL | AMD) => Self::OtherGpu,
            _ if PORTABLE.iter().any(|magic| image.starts_with(magic)) => Self::OtherGpu,
            _ => Self::Unknown,
        }
    }
}

/// Whether the code uses the client through which LLVM's C library for GPUs asks the host for its services.
/// Most images have one that nothing refers to.
fn calls_the_host(image: &[u8]) -> bool {
    let Ok(file) = ElfFile64::<LittleEndian>::parse(image) else { return false };
    let Some(client) = file.symbol_by_name("__llvm_rpc_client") else { return false };
    let mut uses = file.sections().filter(|section| !section.name().is_ok_and(|name| name.contains("debug")));
    uses.any(|section| section.relocations().any(|(_, used)| used.target() == RelocationTarget::Symbol(client.index())))
}

const CONTAINER: [u8; 4] = [0x10, 0xff, 0x10, 0xad];

/// The images in a program's `.llvm.offloading` section, where each lies in a container of its own.
pub fn images_in(mut section: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        // Containers are aligned, with zeros between them.
        section = &section[section.iter().position(|&byte| byte != 0)?..];
        let container = Some(section).filter(|bytes| bytes.starts_with(&CONTAINER))?;
        let word = |offset: usize| usize::try_from(u64::from_le_bytes(bytes_at(container, offset)?)).ok();
        let (size, entry) = (word(8).filter(|&size| size > 0)?, word(16)?);
        section = section.get(size..)?;
        container.get(word(entry.checked_add(24)?)?..)?.get(..word(entry.checked_add(32)?)?)
    })
}

fn bytes_at<const N: usize>(bytes: &[u8], offset: usize) -> Option<[u8; N]> {
    bytes.get(offset..)?.first_chunk().copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn container(image: &[u8]) -> Vec<u8> {
        let length = image.len() as u64;
        let words = [u32::from_le_bytes(CONTAINER).into(), 72 + length, 32, 40, 0, 0, 0, 72, length];
        [words.map(u64::to_le_bytes).as_flattened(), image].concat()
    }

    #[test]
    fn each_container_gives_its_image_and_a_cut_one_gives_nothing() {
        let section = [container(b"first"), vec![0; 3], container(b"BC\xc0\xde")].concat();
        assert_eq!(
            images_in(&section).map(ImageKind::of).collect::<Vec<_>>(),
            [ImageKind::Unknown, ImageKind::OtherGpu]
        );
        for length in 0..section.len() {
            assert_eq!(images_in(&section[..length]).count(), usize::from(length >= 77));
        }
    }
}
