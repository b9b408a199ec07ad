//! Where a task's own stack frames begin and end.

#![forbid(unsafe_code)]

use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed, Ordering::Release, compiler_fence};

const OWNER_APPLICATION: u32 = 0x01;
const ADDRESS_IS_CFA: u32 = 0x10;

/// Whose code a stack frame belongs to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u32)]
pub enum FrameOwner {
    /// The OpenMP runtime's.
    #[default]
    Runtime = 0,
    /// The program's.
    Application = OWNER_APPLICATION,
}

/// One end of a task's part of the stack.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FrameAddress {
    /// The canonical frame address. Other runtimes may give another address within the same frame.
    pub cfa: Option<usize>,
    /// Whose frame it is.
    pub owner: FrameOwner,
}

/// The bounds of a task's part of the stack, as read at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Frame {
    /// Where the task called the runtime. No address while its own code runs.
    pub enter: FrameAddress,
    /// Where the runtime called the task. No address unless its body has started and not yet returned.
    pub exit: FrameAddress,
}

/// A task's live [`Frame`], laid out as `ompt_frame_t`, since C tools keep pointers to it.
///
/// Only the thread that runs the task writes it. A signal handler on that thread that finds an address also finds
/// its flags, which are written first. Other threads read an ancestor's cell, ordered by the fork or task queue.
#[derive(Debug)]
#[repr(C)]
pub struct FrameCell {
    exit: AtomicUsize,
    enter: AtomicUsize,
    exit_flags: AtomicU32,
    enter_flags: AtomicU32,
}

impl FrameCell {
    /// A frame with neither address set.
    pub const fn new() -> Self {
        Self {
            exit: AtomicUsize::new(0),
            enter: AtomicUsize::new(0),
            exit_flags: AtomicU32::new(ADDRESS_IS_CFA),
            enter_flags: AtomicU32::new(ADDRESS_IS_CFA),
        }
    }

    /// Records where the task called the runtime.
    #[inline]
    pub fn set_enter(&self, cfa: usize, owner: FrameOwner) {
        write(&self.enter, &self.enter_flags, cfa, owner);
    }

    /// Records where the runtime called the task.
    #[inline]
    pub fn set_exit(&self, cfa: usize, owner: FrameOwner) {
        write(&self.exit, &self.exit_flags, cfa, owner);
    }

    /// The enter address, or zero.
    #[inline]
    pub fn enter(&self) -> usize {
        self.enter.load(Relaxed)
    }

    /// The exit address, or zero.
    #[inline]
    pub fn exit(&self) -> usize {
        self.exit.load(Relaxed)
    }

    /// The runtime returns to the task.
    #[inline]
    pub fn clear_enter(&self) {
        self.enter.store(0, Relaxed);
    }

    /// The task's body has returned.
    #[inline]
    pub fn clear_exit(&self) {
        self.exit.store(0, Relaxed);
    }

    /// Both ends, as they are now.
    #[inline]
    pub fn get(&self) -> Frame {
        Frame { enter: read(&self.enter, &self.enter_flags), exit: read(&self.exit, &self.exit_flags) }
    }
}

impl Default for FrameCell {
    fn default() -> Self {
        Self::new()
    }
}

#[inline]
fn write(address: &AtomicUsize, flags: &AtomicU32, cfa: usize, owner: FrameOwner) {
    flags.store(ADDRESS_IS_CFA | owner as u32, Relaxed);
    compiler_fence(Release);
    address.store(cfa, Relaxed);
}

#[inline]
fn read(address: &AtomicUsize, flags: &AtomicU32) -> FrameAddress {
    let cfa = Some(address.load(Relaxed)).filter(|&cfa| cfa != 0);
    let in_application = flags.load(Relaxed) & OWNER_APPLICATION != 0;
    FrameAddress { cfa, owner: if in_application { FrameOwner::Application } else { FrameOwner::Runtime } }
}
