//! Reads a stopped thread's calls from its stack, which costs the program nothing until it is asked.

use std::collections::HashSet;

use addr2line::gimli::{BaseAddresses, EhFrameHdr, NativeEndian};
use framehop::{
    CacheNative, ExplicitModuleSectionInfo, FrameAddress, MayAllocateDuringUnwind, Module, UnwindRegsNative,
    Unwinder as _, UnwinderNative,
};
use ompd::Memory;

use super::images::{Image, Images};
use super::process::{Pages, Process};

/// More than fit in a usual stack. It ends the walk through a damaged one.
const MOST_FRAMES: usize = 1 << 20;

pub struct Unwinder<'a> {
    memory: &'a Pages<'a>,
    images: &'a Images,
    /// The biases of the images whose tables have been read.
    loaded: HashSet<u64>,
    tables: UnwinderNative<Vec<u8>, MayAllocateDuringUnwind>,
    cache: CacheNative<MayAllocateDuringUnwind>,
}

#[cfg(target_arch = "x86_64")]
fn start(registers: &libc::user_regs_struct) -> (u64, UnwindRegsNative) {
    (registers.rip, UnwindRegsNative::new(registers.rip, registers.rsp, registers.rbp))
}

#[cfg(target_arch = "aarch64")]
fn start(registers: &libc::user_regs_struct) -> (u64, UnwindRegsNative) {
    let mask = framehop::aarch64::PtrAuthMask::from_max_known_address(registers.sp);
    (registers.pc, UnwindRegsNative::new_with_ptr_auth_mask(mask, registers.regs[30], registers.sp, registers.regs[29]))
}

impl<'a> Unwinder<'a> {
    pub fn new(memory: &'a Pages<'a>, images: &'a Images) -> Self {
        Self { memory, images, loaded: HashSet::new(), tables: UnwinderNative::new(), cache: CacheNative::new() }
    }

    /// An address in the current instruction, and in each call that led to it.
    pub fn stack(&mut self, registers: &libc::user_regs_struct) -> Vec<u64> {
        let (counter, mut registers) = start(registers);
        let (mut stack, mut next) = (Vec::new(), Some(FrameAddress::from_instruction_pointer(counter)));
        let mut read = |address| {
            let mut word = [0; size_of::<u64>()];
            self.memory.read(address, &mut word).map(|()| u64::from_ne_bytes(word)).map_err(drop)
        };
        while let Some(frame) = next.filter(|_| stack.len() < MOST_FRAMES) {
            stack.push(frame.address_for_lookup());
            let image = self.images.at(frame.address_for_lookup()).filter(|image| self.loaded.insert(image.bias));
            if let Some(module) = image.and_then(|image| tables_of(image, self.memory.process)) {
                self.tables.add_module(module);
            }
            let caller = self.tables.unwind_frame(frame, &mut registers, &mut self.cache, &mut read);
            next = caller.ok().flatten().and_then(FrameAddress::from_return_address);
        }
        stack
    }
}

fn tables_of(image: &Image, process: &Process) -> Option<Module<Vec<u8>>> {
    let index_at = image.unwind_index.clone()?;
    let index = process.read(index_at.start, index_at.end - index_at.start)?;
    let bases = BaseAddresses::default().set_eh_frame_hdr(index_at.start);
    let start = EhFrameHdr::new(&index, NativeEndian).parse(&bases, 8).ok()?.eh_frame_ptr().direct().ok()?;
    // Only the file's section headers say where the table ends.
    let table_at = start..image.segment(start)?.addresses.end;
    let sections = ExplicitModuleSectionInfo {
        base_svma: image.extent.start,
        eh_frame: Some(process.read(start, table_at.end - start)?),
        eh_frame_svma: Some(table_at),
        eh_frame_hdr: Some(index),
        eh_frame_hdr_svma: Some(index_at),
        ..Default::default()
    };
    Some(Module::new(String::new(), image.extent.clone(), image.extent.start, sections))
}
