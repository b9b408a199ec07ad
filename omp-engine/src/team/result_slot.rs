//! Passing a small value to all members of a team, through a barrier.

use std::any::TypeId;
use std::mem::MaybeUninit;

use super::SharedMember;
use crate::cells::FrozenCell;

type Room = MaybeUninit<[u128; 3]>;

/// Room for a small value of any type that needs no drop, which one member writes before a barrier and others read after it.
#[repr(C, align(128))]
pub struct ResultSlot {
    kind: FrozenCell<Option<TypeId>>,
    room: FrozenCell<Room>,
}

impl Default for ResultSlot {
    fn default() -> Self {
        Self { kind: FrozenCell::new(None), room: FrozenCell::new(Room::uninit()) }
    }
}

impl ResultSlot {
    /// One of this member's two slots. Rounds use them in turn, so one is written again only after a further barrier.
    #[inline(always)]
    pub fn of(member: &SharedMember, round: u64) -> &Self {
        &member.result_slots[(round % 2) as usize]
    }

    /// Whether it can hold a `T`.
    pub const fn fits<T>() -> bool {
        size_of::<T>() <= size_of::<Room>() && align_of::<T>() <= align_of::<Room>() && !std::mem::needs_drop::<T>()
    }

    /// Stores a value.
    ///
    /// # Safety
    /// Nobody else is using the slot, or the value that was in it.
    #[inline]
    pub unsafe fn put<T: Send + Sync + 'static>(&self, value: T) {
        assert!(Self::fits::<T>());
        // SAFETY: it fits, and the caller's promise.
        unsafe {
            self.kind.set(Some(TypeId::of::<T>()));
            self.room.get_mut().as_mut_ptr().cast::<T>().write(value);
        }
    }

    /// The last value put, if that was a `T`.
    #[inline]
    pub fn get<T: 'static>(&self) -> Option<&T> {
        // SAFETY: it is a `T`, and `put` has demanded `Sync`.
        (self.kind.get() == Some(TypeId::of::<T>())).then(|| unsafe { &*self.room.get_ref().as_ptr().cast::<T>() })
    }
}
