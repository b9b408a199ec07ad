//! Decodes gcc's map kinds into the items that clang's flags give too.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use omp_abi::gcc::{Arrays, Kind, kind::*};
use omp_abi::list;

use crate::clause::{Item, Items, MapType, Name};
use crate::failure::{Failure, Result};

const WORD: usize = size_of::<usize>();

/// Whether the program has code from gcc 14 or later. A pointer to nothing on the device then keeps its value, as
/// OpenMP 5.1 says, where before it became null. It is published with the library that sets it.
pub static KEEPS_ABSENT_POINTERS: AtomicBool = AtomicBool::new(false);

/// One element of the compiler's arrays.
#[derive(Clone, Copy)]
struct Slot {
    address: usize,
    size: usize,
    kind: u8,
}

impl Slot {
    fn is_pointer(self) -> bool {
        matches!(self.kind, POINTER | ALWAYS_POINTER | POINTER_TO_ZERO_LENGTH_ARRAY_SECTION)
    }

    fn range(self) -> Range<usize> {
        self.address..self.address.wrapping_add(if self.is_pointer() { WORD } else { self.size })
    }

    /// Where the array section begins that a pointer leads to.
    ///
    /// # Safety
    /// The slot is a pointer's.
    unsafe fn section(self) -> usize {
        // SAFETY: the caller's promise.
        match unsafe { (self.address as *const usize).read_unaligned() } {
            0 => 0,
            value => value.wrapping_add(self.size),
        }
    }
}

/// Gives each slot of a region one item with its index, and some a second with none.
///
/// # Safety
/// The arrays are the compiler's.
pub unsafe fn decode(construct: Kind, arrays: Arrays, items: &mut Items) -> Result {
    // SAFETY: the caller's promise.
    let (addresses, sizes, kinds) = unsafe {
        (list(arrays.addresses, arrays.count), list(arrays.sizes, arrays.count), list(arrays.kinds, arrays.count))
    };
    let slot = |index: usize| Slot { address: addresses[index], size: sizes[index], kind: kinds[index] as u8 };
    let common = match construct {
        Kind::Region => MapType::ARGUMENT,
        Kind::Exit => MapType::LOOSE,
        Kind::Update => MapType::INDIVISIBLE,
        _ => MapType::empty(),
    };
    let nulls = !KEEPS_ABSENT_POINTERS.load(Relaxed);
    // The Fortran descriptor that the next pointers may lie in.
    let mut descriptor = 0..0;
    for index in 0..arrays.count {
        let this @ Slot { address, size, kind } = slot(index);
        let new = |begin, size, flags| Item::new(address, begin, size, flags, Name::NONE);
        // SAFETY: only pointers are attached.
        let attach = |size, flags| new(unsafe { this.section() }, size, MapType::ATTACH | flags);
        let null_if = |is_wanted| if is_wanted && nulls { MapType::NULL_IF_ABSENT } else { MapType::empty() };
        if !this.is_pointer() {
            descriptor = if kind == TO_PSET { this.range() } else { 0..0 };
        }
        let pointer_size = if address == descriptor.start { descriptor.len() } else { WORD };
        let mut item = match kind {
            _ if address == 0 || kind == FIRSTPRIVATE_INT => new(address, 0, MapType::LITERAL),
            FIRSTPRIVATE => new(address, size, MapType::PRIVATE | MapType::TO),
            USE_DEVICE_PTR | USE_DEVICE_PTR_IF_PRESENT => new(address, 0, MapType::RETURNED | MapType::LOOSE),
            ZERO_LEN_ARRAY_SECTION => new(address, 0, null_if(construct == Kind::Region)),
            DELETE_ZERO_LEN_ARRAY_SECTION => new(address, 0, MapType::DELETE),
            // The members follow. They get their room in one piece.
            STRUCT | STRUCT_UNORD => {
                let members = (index + 1..arrays.count).take(size).map(slot).filter(|member| member.address != 0);
                let span = members.map(Slot::range).reduce(enclose);
                span.map_or(new(address, 0, MapType::LITERAL), |span| new(span.start, span.len(), MapType::SPAN))
            }
            _ if this.is_pointer() && matches!(construct, Kind::Exit | Kind::Update) => continue,
            ALWAYS_POINTER => {
                let follows_empty_section = index > 0 && slot(index - 1).kind == ZERO_LEN_ARRAY_SECTION;
                attach(pointer_size, MapType::UNSET | MapType::ALWAYS | null_if(follows_empty_section))
            }
            POINTER if descriptor.contains(&address) => attach(pointer_size, MapType::UNSET | MapType::LOOSE),
            // A pointer that stands alone is mapped too, unless that would outlast the frame that it may lie in.
            POINTER | POINTER_TO_ZERO_LENGTH_ARRAY_SECTION => {
                items.push(attach(WORD, MapType::UNSET | MapType::LOOSE | null_if(kind != POINTER)));
                if construct == Kind::Enter {
                    continue;
                }
                new(address, WORD, MapType::empty())
            }
            // The runtime has made this slot lead into the copy of a private descriptor.
            ATTACH
                if (0..index).map(slot).any(|other| other.kind == FIRSTPRIVATE && other.range().contains(&address)) =>
            {
                new(slot(index - 1).address, 0, MapType::LITERAL | MapType::POINTEE | MapType::IMPLICIT)
            }
            ATTACH | DETACH | ATTACH_ZERO_LENGTH_ARRAY_SECTION => {
                // From gcc 14 this is how a Fortran component is attached, and its bounds go with its pointer.
                let component = (0..index).map(slot).find(|other| other.kind == TO_PSET && other.address == address);
                let size = component.map_or(WORD, |descriptor| descriptor.size);
                attach(size, MapType::UNSET | MapType::COUNTED | null_if(kind == ATTACH_ZERO_LENGTH_ARRAY_SECTION))
            }
            _ => new(address, size, storage_flags(kind).ok_or(Failure::UnknownMapKind(kind))?),
        };
        (item.index, item.kind) = (Some(index as u32), item.kind | common);
        item.check()?;
        items.push(item);
    }
    Ok(())
}

/// An empty range needs no room. From gcc 14 one stands for a pointer that is to be attached, but not mapped.
fn enclose(first: Range<usize>, second: Range<usize>) -> Range<usize> {
    match (first.is_empty(), second.is_empty()) {
        (_, true) => first,
        (true, false) => second,
        (false, false) => first.start.min(second.start)..first.end.max(second.end),
    }
}

fn storage_flags(kind: u8) -> Option<MapType> {
    // Both compilers have `to` and `from` in the lowest two bits.
    let directions = MapType::from_bits_retain((kind & TOFROM).into());
    Some(match kind {
        ALLOC..=TOFROM => directions,
        TO_PSET => MapType::TO,
        RELEASE => MapType::empty(),
        DELETE => MapType::DELETE,
        FORCE_PRESENT => MapType::PRESENT,
        ALWAYS_TO..=ALWAYS_TOFROM => directions | MapType::ALWAYS,
        IMPLICIT_ALLOC..=IMPLICIT_TOFROM => directions | MapType::IMPLICIT,
        ALWAYS_PRESENT_TO..=ALWAYS_PRESENT_TOFROM => directions | MapType::ALWAYS | MapType::PRESENT,
        _ => return None,
    })
}
