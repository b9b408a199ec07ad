//! The calling thread's own stack, unwound by the library that also unwinds it for exceptions.

use std::ffi::{c_int, c_void};

/// Calls further out than this are left out.
const MOST_FRAMES: usize = 256;
const WORD: usize = size_of::<usize>();
const GO_ON: c_int = 0;
const STOP: c_int = 5;

unsafe extern "C" {
    fn _Unwind_Backtrace(visit: extern "C" fn(*mut c_void, *mut c_void) -> c_int, data: *mut c_void) -> c_int;
    fn _Unwind_GetIP(context: *mut c_void) -> usize;
    fn _Unwind_GetCFA(context: *mut c_void) -> usize;
}

/// An address in the frame of the function that made it, which is the only one that may use it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Anchor(usize);

impl Anchor {
    #[inline(always)]
    pub fn here() -> Self {
        let local = 0_u8;
        Self(std::hint::black_box(&raw const local).addr())
    }
}

/// Where the return addresses lay above an anchor, the innermost first, and what they were.
pub struct Fingerprint {
    anchor: Anchor,
    slots: Vec<(usize, usize)>,
}

impl Fingerprint {
    /// Whether the stack above `anchor` is that from which this was taken.
    #[inline]
    pub fn is_current(&self, anchor: Anchor) -> bool {
        // SAFETY: the first slot is in a frame just above the anchor, and so is live. Each that matches shows the same
        // function to be at the same place as before, and the next slot is in the frame of that function.
        self.anchor == anchor && self.slots.iter().all(|&(slot, value)| unsafe { read(slot) } == value)
    }
}

/// # Safety
/// `slot` is an aligned address within the calling thread's live stack.
#[inline]
unsafe fn read(slot: usize) -> usize {
    // SAFETY: the caller's promise.
    unsafe { std::ptr::with_exposed_provenance::<usize>(slot).read_volatile() }
}

/// The return addresses from `address` outwards, and how to know them again.
pub fn unwind(address: u64, anchor: Anchor) -> (Vec<u64>, Fingerprint) {
    /// Each frame's return address, and its stack pointer at that call.
    type Frames = Vec<(usize, usize)>;
    extern "C" fn visit(context: *mut c_void, frames: *mut c_void) -> c_int {
        // SAFETY: the unwinder passes its own context, and the list that it was given.
        let (frames, frame) =
            unsafe { (&mut *frames.cast::<Frames>(), (_Unwind_GetIP(context), _Unwind_GetCFA(context))) };
        frames.extend((frame.0 != 0).then_some(frame));
        if frames.len() < MOST_FRAMES { GO_ON } else { STOP }
    }
    let mut frames = Frames::new();
    // SAFETY: the list outlives the call.
    unsafe { _Unwind_Backtrace(visit, (&raw mut frames).cast()) };

    let outer = frames.array_windows().filter(|[_, (_, top)]| *top > anchor.0);
    let slots = outer.clone().filter_map(|&[(_, bottom), (returns_to, top)]| {
        // x86-64 pushes the address on the call. Arm stores it low in the callee's frame, perhaps with a signature.
        let start = if cfg!(target_arch = "x86_64") { top - WORD } else { bottom.max(anchor.0 / WORD * WORD) };
        // SAFETY: the slots lie in the frame of a function that has yet to return.
        let mut words = (start..top).step_by(WORD).map(|slot| (slot, unsafe { read(slot) }));
        words.find(|&(_, word)| (word ^ returns_to) << 16 == 0)
    });
    let fingerprint = Fingerprint { anchor, slots: slots.collect() };
    let mut addresses: Vec<u64> = outer.map(|&[_, (returns_to, _)]| returns_to as u64).collect();
    addresses.drain(..addresses.iter().position(|&found| found == address).unwrap_or(0));
    (addresses, fingerprint)
}
