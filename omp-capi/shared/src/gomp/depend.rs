//! gcc's two formats for a `depend` clause.

use omp_ompt::{Dependence, DependenceKind};
use smallvec::SmallVec;

use crate::abi::list;

/// `omp_depend_t`.
#[repr(C)]
struct Object {
    address: usize,
    kind: usize,
}

/// Calls `then` with the dependences in the array.
///
/// The old format is `[total, writes, address...]`. The new one is `[0, total, writes, mutexinoutsets, reads,
/// address...]`, and whatever follows those three kinds is the address of a depend object.
///
/// # Safety
/// `array` is null or in one of these formats.
#[inline(always)]
pub(super) unsafe fn with_dependences(array: *const usize, then: impl FnOnce(&[Dependence])) {
    let mut dependences = SmallVec::<[_; 8]>::new();
    // SAFETY: the caller's promise.
    let (addresses, [writes, exclusive, reads]) = unsafe {
        match *list(array, if array.is_null() { 0 } else { 2 }) {
            [total @ (1..), writes] => (list(array.add(2), total), [writes, 0, total - writes]),
            [0, total @ (1..)] => (list(array.add(5), total), *array.add(2).cast()),
            _ => (&[][..], [0; 3]),
        }
    };
    dependences.extend(addresses.iter().enumerate().map(|(index, &address)| {
        let Object { address, kind } = match index {
            _ if index < writes => Object { address, kind: 3 },
            _ if index < writes + exclusive => Object { address, kind: 4 },
            _ if index < writes + exclusive + reads => Object { address, kind: 1 },
            // SAFETY: the caller's promise.
            _ => unsafe { (address as *const Object).read() },
        };
        let kind = match (kind, address) {
            (1, _) => DependenceKind::In,
            (2, 0) => DependenceKind::OutAllMemory,
            (2, _) => DependenceKind::Out,
            (4, _) => DependenceKind::Mutexinoutset,
            (5, _) => DependenceKind::Inoutset,
            (_, 0) => DependenceKind::InoutAllMemory,
            _ => DependenceKind::Inout,
        };
        Dependence { variable: address as u64, kind }
    }));
    then(&dependences);
}
