//! Reads a thread's calls from its stack, which costs the program nothing until it is asked.

use std::collections::HashSet;

use addr2line::gimli::{BaseAddresses, EhFrameHdr, NativeEndian};
use framehop::{
    CacheNative, ExplicitModuleSectionInfo, FrameAddress, MayAllocateDuringUnwind, Module, UnwindRegsNative,
    Unwinder as _, UnwinderNative,
};

use super::images::{Image, Images};
use super::process::Process;

/// Stands for a frame pointer that is not known. Nothing can be read there.
const UNKNOWN: u64 = 16;
/// How far above the stack pointer it looks for a frame, and how large it takes one to be at most.
const SEARCHED: u64 = 64 << 10;
const LARGEST_FRAME: u64 = 8 << 20;

/// What unwinding starts from.
#[derive(Clone, Copy)]
pub struct Registers {
    pub counter: u64,
    pub stack: u64,
    /// `/proc` does not tell that of a sleeping thread.
    pub frame: Option<u64>,
    /// Arm's return address.
    #[cfg_attr(target_arch = "x86_64", expect(dead_code))]
    pub link: u64,
}

#[cfg(target_arch = "x86_64")]
impl Registers {
    pub fn of(all: &libc::user_regs_struct) -> Self {
        Self { counter: all.rip, stack: all.rsp, frame: Some(all.rbp), link: 0 }
    }

    fn native(self) -> UnwindRegsNative {
        UnwindRegsNative::new(self.counter, self.stack, self.frame.unwrap_or(UNKNOWN))
    }

    fn lacks_frame(native: &UnwindRegsNative) -> bool {
        native.bp() == UNKNOWN
    }
}

#[cfg(target_arch = "aarch64")]
impl Registers {
    pub fn of(all: &libc::user_regs_struct) -> Self {
        Self { counter: all.pc, stack: all.sp, frame: Some(all.regs[29]), link: all.regs[30] }
    }

    fn native(self) -> UnwindRegsNative {
        let mask = framehop::aarch64::PtrAuthMask::from_max_known_address(self.stack);
        UnwindRegsNative::new_with_ptr_auth_mask(mask, self.link, self.stack, self.frame.unwrap_or(UNKNOWN))
    }

    fn lacks_frame(native: &UnwindRegsNative) -> bool {
        native.fp() == UNKNOWN
    }
}

pub struct Unwinder {
    /// It ends the walk through a damaged stack.
    most_frames: usize,
    /// The biases of the images whose tables have been read.
    loaded: HashSet<u64>,
    tables: UnwinderNative<Vec<u8>, MayAllocateDuringUnwind>,
    cache: CacheNative<MayAllocateDuringUnwind>,
}

impl Unwinder {
    pub fn new(most_frames: usize) -> Self {
        Self { most_frames, loaded: HashSet::new(), tables: UnwinderNative::new(), cache: CacheNative::new() }
    }

    /// Drops what it has guessed about code that was in no image.
    pub fn forget_rules(&mut self) {
        self.cache = CacheNative::new();
    }

    /// An address in the current instruction, and in each call that led to it. `read` gives a word of the stack.
    pub fn stack(
        &mut self,
        process: &Process,
        images: &Images,
        start: Registers,
        read: &impl Fn(u64) -> Option<u64>,
    ) -> Vec<u64> {
        let (mut stack, mut registers) = (Vec::new(), start.native());
        let mut next = Some(FrameAddress::from_instruction_pointer(start.counter));
        while let Some(frame) = next.filter(|_| stack.len() < self.most_frames) {
            stack.push(frame.address_for_lookup());
            let image = images.at(frame.address_for_lookup()).filter(|image| self.loaded.insert(image.bias));
            if let Some(module) = image.and_then(|image| tables_of(image, process)) {
                self.tables.add_module(module);
            }
            let before = registers;
            let caller = self.tables.unwind_frame(frame, &mut registers, &mut self.cache, &mut |at| read(at).ok_or(()));
            let caller = caller.ok().flatten().or_else(|| {
                let found = Registers::lacks_frame(&before).then(|| find_frame(before.sp(), images, read))??;
                registers = found.native();
                Some(found.counter)
            });
            next = caller.and_then(FrameAddress::from_return_address);
        }
        stack
    }
}

/// Looks above `bottom` for a saved frame pointer with a return address beside it. Gives the registers after that return.
fn find_frame(bottom: u64, images: &Images, read: &impl Fn(u64) -> Option<u64>) -> Option<Registers> {
    let places = (bottom.checked_next_multiple_of(16)?..bottom.checked_add(SEARCHED)?).step_by(16);
    let mut pairs = places.map_while(|at| Some((at, read(at)?, read(at + 8)?)));
    let (at, frame, counter) =
        pairs.find(|&(at, frame, code)| frame > at && frame - at < LARGEST_FRAME && images.is_code(code))?;
    Some(Registers { counter, stack: at + 16, frame: Some(frame), link: counter })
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
