//! The `__kmpc_*` entry points that clang, flang and Intel's compilers call.

mod collapse;
pub mod depend;
mod distribute;
mod fork;
mod legacy;
mod loops;
mod reduce;
mod static_loops;
mod sync;
mod task;
mod taskloop;
mod teams;
mod threadprivate;

use std::ffi::c_char;

use omp_ompt::{Severity, SyncKind, WorkKind};
pub use sync::cancellable;

use crate::routine::c_text;

/// From the `severity` clause.
pub fn severity(level: i32) -> Severity {
    if level == Severity::Warning as i32 { Severity::Warning } else { Severity::Fatal }
}

/// `ident_t`: the compiler's description of a call.
#[repr(C)]
pub struct Ident {
    reserved: i32,
    flags: u32,
    reserved_too: i32,
    /// Zero unless LLVM 14 or later made the call.
    source_len: i32,
    source: *const c_char,
}

/// Compilers pass null or the address of a constant.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Loc(Option<&'static Ident>);

impl Loc {
    /// `file:line:column`, if the compiler has kept it.
    pub fn position(self) -> Option<String> {
        // SAFETY: the field is null or a C string.
        let source = unsafe { c_text(self.0?.source) };
        match source.rsplitn(6, ';').collect::<Vec<_>>()[..] {
            ["", "", column, line, _function, file] if line != "0" => {
                Some(format!("{}:{line}:{column}", file.get(1..)?))
            }
            _ => None,
        }
    }

    #[inline(always)]
    fn flags(self) -> u32 {
        self.0.map_or(0, |ident| ident.flags)
    }

    #[inline(always)]
    fn barrier_kind(self) -> SyncKind {
        const EXPLICIT: u32 = 0x20;
        const IMPLICIT: u32 = 0x1c0;
        match self.flags() {
            flags if flags & EXPLICIT != 0 => SyncKind::BarrierExplicit,
            flags if flags & IMPLICIT != 0 => SyncKind::BarrierImplicitWorkshare,
            _ => SyncKind::BarrierImplementation,
        }
    }

    #[inline(always)]
    fn static_work_kind(self) -> WorkKind {
        const SECTIONS: u32 = 0x400;
        if self.flags() & SECTIONS != 0 { WorkKind::Sections } else { WorkKind::LoopStatic }
    }

    /// Whether a compiler other than Intel's made the call. Intel's put the version of OpenMP in the top byte.
    #[inline(always)]
    fn is_from_llvm(self) -> bool {
        self.0.is_some_and(|ident| ident.flags >> 24 == 0)
    }

    /// Whether the compiler is known to end a worksharing construct with a call of its own to the barrier.
    #[inline(always)]
    fn has_own_barrier(self) -> bool {
        self.is_from_llvm() && self.0.is_some_and(|ident| ident.source_len != 0)
    }
}
