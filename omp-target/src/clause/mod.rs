//! The list items of a construct, decoded from the parallel arrays that the compiler passes.

mod source;
mod spelling;
mod strided;

use std::ops::Range;

use omp_ompt::{MapFlags, MapItem};
use smallvec::SmallVec;
pub use source::{Described, Ident, Loc, Name};
pub use strided::Refusal;

use crate::failure::{Failure, Result};

bitflags::bitflags! {
    /// The compiler's flags for an item.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    #[repr(transparent)]
    pub struct MapType: u64 {
        const TO = 0x01;
        const FROM = 0x02;
        const ALWAYS = 0x04;
        const DELETE = 0x08;
        /// The base is the address of a pointer, which is to be attached to the item.
        const POINTEE = 0x10;
        /// The kernel takes the item's base as an argument.
        const ARGUMENT = 0x20;
        /// The program wants the item's device address back: `use_device_ptr` or `use_device_addr`.
        const RETURNED = 0x40;
        const PRIVATE = 0x80;
        /// The base is a value, not an address.
        const LITERAL = 0x100;
        const IMPLICIT = 0x200;
        const CLOSE = 0x400;
        const PRESENT = 0x1000;
        /// `ompx_hold`: it has a reference count of its own, which `target exit data` cannot lower.
        const HOLD = 0x2000;
        /// The base is the address of a pointer, and the size is that pointer's. Nothing is mapped.
        const ATTACH = 0x4000;
        // The next eight are this library's own.
        /// This construct has made its mapping.
        const NEW = 1 << 32;
        /// A pointer to it becomes null unless it is on the device.
        const NULL_IF_ABSENT = 1 << 33;
        /// The pointer to attach has no value on the device yet, so it is set whatever it leads to.
        const UNSET = 1 << 34;
        /// The pointer stays attached for as long as a construct counts it.
        const COUNTED = 1 << 35;
        /// A kernel reaches it through one of the host's own variables, so it can have no copy.
        const INSEPARABLE = 1 << 36;
        /// As in libgomp, it unmaps a mapping that holds only part of it; or as a pointer, finds one that it is the end of.
        const LOOSE = 1 << 37;
        /// It only makes room for the members of a structure, which follow it.
        const SPAN = 1 << 38;
        /// As in libgomp, it is an error to update it while only a part of it is mapped.
        const INDIVISIBLE = 1 << 39;
        const STRIDED = 1 << 44;
        /// One more than the index of the item that this one is a member of.
        const MEMBER_OF = 0xffff << 48;
    }
}

/// What an item asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Storage to map, unmap or copy.
    Storage,
    /// A user-defined mapper stands for it, and that mapper's items follow.
    Mapper,
    /// A pointer to attach, if it or what it points to is newly mapped.
    Attach,
    /// A variable that each kernel has its own copy of.
    Private,
    /// A value to pass on as it is.
    Literal,
    /// A reference inside a lambda object, to be pointed at the device's copy.
    Capture,
    /// A strided array section to copy. It begins at an array of dimensions, and its base is its first element.
    Strided,
}

#[derive(Clone, Copy, Debug)]
pub struct Item {
    pub role: Role,
    pub kind: MapType,
    /// The address of the whole array or structure, or as `kind` says.
    pub base: usize,
    pub begin: usize,
    pub size: usize,
    pub name: Name,
    /// Its place in the compiler's arrays; none if a mapper made it.
    pub index: Option<u32>,
    /// What to add to its host addresses, modulo 2^64, to get the device's. It is set once the item is found there.
    pub shift: Option<usize>,
}

pub type Items = SmallVec<[Item; 8]>;

/// A user-defined mapper. It calls `__tgt_push_mapper_component` with the first argument.
pub type Mapper = unsafe extern "C" fn(*mut Items, usize, usize, usize, MapType, Name);

/// The compiler's arrays. The last two may be null.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Arrays {
    pub count: i32,
    pub bases: *mut usize,
    pub begins: *const usize,
    pub sizes: *const usize,
    pub kinds: *const MapType,
    pub names: *const Name,
    pub mappers: *const Option<Mapper>,
}

impl Arrays {
    /// Adds the items to `items`, with their mappers applied.
    #[inline]
    pub fn decode(&self, items: &mut Items) -> Result {
        let mut all_kinds = MapType::empty();
        for index in 0..self.count.max(0) as usize {
            // SAFETY: the compiler passes arrays of `count` elements, and mappers of this type.
            unsafe {
                let name = if self.names.is_null() { Name::NONE } else { *self.names.add(index) };
                let (base, begin) = (*self.bases.add(index), *self.begins.add(index));
                let (size, kind) = (*self.sizes.add(index), *self.kinds.add(index));
                let item = Item { index: Some(index as u32), ..Item::new(base, begin, size, kind, name) };
                item.check()?;
                all_kinds |= kind;
                match if self.mappers.is_null() { None } else { *self.mappers.add(index) } {
                    Some(mapper) if item.role == Role::Storage => {
                        items.push(Item { role: Role::Mapper, ..item });
                        let first = items.len();
                        mapper(items, base, begin, size, kind, name);
                        items[first..].iter().try_for_each(Item::check)?;
                    }
                    _ => items.push(item),
                }
            }
        }
        if all_kinds.contains(MapType::STRIDED) { strided::locate(items) } else { Ok(()) }
    }
}

/// Hands the program the device addresses that it asked for. One that is not mapped stays as it is.
///
/// # Safety
/// `array` is the one that the items' bases came from, which the compiler reads back.
pub unsafe fn return_addresses(array: *mut usize, items: &[Item]) {
    for item in items.iter().filter(|item| item.kind.contains(MapType::RETURNED) && item.is_mapped()) {
        if let Some(index) = item.index {
            // SAFETY: the caller's promise.
            unsafe { *array.add(index as usize) = item.device_base() };
        }
    }
}

impl Item {
    #[inline]
    pub fn new(base: usize, begin: usize, size: usize, kind: MapType, name: Name) -> Self {
        let role = if !kind.intersects(MapType::LITERAL | MapType::PRIVATE | MapType::ATTACH | MapType::STRIDED) {
            Role::Storage
        } else if kind.contains(MapType::LITERAL | MapType::POINTEE | MapType::IMPLICIT) {
            Role::Capture
        } else if kind.contains(MapType::LITERAL) {
            Role::Literal
        } else if kind.contains(MapType::PRIVATE) {
            Role::Private
        } else if kind.contains(MapType::ATTACH) {
            Role::Attach
        } else {
            Role::Strided
        };
        Self { role, kind, base, begin, size, name, index: None, shift: None }
    }

    #[inline(always)]
    pub fn check(&self) -> Result {
        if self.role != Role::Literal
            && isize::try_from(self.size).ok().and(self.begin.checked_add(self.size)).is_none()
        {
            return Err(Failure::ImpossibleSize(self.describe()).into());
        }
        Ok(())
    }

    /// Whether a `map` clause names it, or stands for it.
    pub fn is_mapped(&self) -> bool {
        matches!(self.role, Role::Storage | Role::Mapper)
    }

    pub fn range(&self) -> Range<usize> {
        self.begin..self.begin + self.size
    }

    /// The address that the program indexes the item from.
    #[inline]
    pub fn host_base(&self) -> usize {
        if !self.kind.intersects(MapType::POINTEE | MapType::ATTACH) {
            return self.base;
        }
        // SAFETY: the flags say that the base is the address of one of the program's pointers.
        unsafe { (self.base as *const usize).read_unaligned() }
    }

    /// The same on the device. For an item that is not there, it is the host's.
    #[inline]
    pub fn device_base(&self) -> usize {
        self.host_base().wrapping_add(self.shift.unwrap_or(0))
    }

    /// Where it begins on the device.
    pub fn device_begin(&self) -> usize {
        self.begin.wrapping_add(self.shift.unwrap_or(0))
    }

    /// The index of the item that it is a member of.
    pub fn parent(&self) -> Option<u32> {
        ((self.kind.bits() >> 48) as u32).checked_sub(1)
    }

    #[cold]
    pub fn describe(&self) -> Described {
        Described { name: self.name, begin: self.begin, size: self.size }
    }

    /// What tools are told. `neither` is the flag for an item that is not copied.
    pub fn for_tools(&self, neither: MapFlags) -> MapItem {
        const FLAGS: [(MapType, MapFlags); 7] = [
            (MapType::TO, MapFlags::TO),
            (MapType::FROM, MapFlags::FROM),
            (MapType::DELETE, MapFlags::DELETE),
            (MapType::IMPLICIT, MapFlags::IMPLICIT),
            (MapType::ALWAYS, MapFlags::ALWAYS),
            (MapType::PRESENT, MapFlags::PRESENT),
            (MapType::CLOSE, MapFlags::CLOSE),
        ];
        let mut flags: MapFlags =
            FLAGS.iter().filter(|(ours, _)| self.kind.contains(*ours)).map(|pair| pair.1).collect();
        flags.set(neither, !self.kind.intersects(MapType::TO | MapType::FROM | MapType::DELETE));
        flags.set(MapFlags::SHARED, self.shift == Some(0));
        let device = self.shift.map_or(0, |shift| self.begin.wrapping_add(shift));
        MapItem { host: self.begin, device, bytes: self.size, flags }
    }
}
