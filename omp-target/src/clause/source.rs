//! The names and source positions that the compiler records under `-g` or `-gline-tables-only`.

use std::ffi::{CStr, c_char};
use std::fmt;

use crate::library;

/// The fields of a text such as `;a[0:n];main.c;9;17;;`, unless the compiler recorded nothing.
fn fields(address: usize) -> Option<[String; 3]> {
    // SAFETY: the compiler's texts are C strings. Mappings forget theirs when a library is unloaded.
    let text = (address != 0).then(|| unsafe { CStr::from_ptr(address as *const c_char) })?.to_string_lossy();
    let mut from_the_end = text.strip_prefix(';')?.trim_end_matches(';').rsplitn(4, ';').skip(1);
    let [line, second, first] = [from_the_end.next()?, from_the_end.next()?, from_the_end.next()?];
    let printable = |field: &str| field.replace(char::is_control, "?");
    (line != "0").then(|| [first, second, line].map(printable))
}

/// `ident_t`.
#[repr(C)]
pub struct Ident {
    _flags: [i32; 4],
    source: usize,
}

/// Where a construct is.
#[derive(Clone, Copy)]
pub enum Loc {
    /// clang passes a record.
    Source(Option<&'static Ident>),
    /// From gcc there is only the address that its call returns to.
    Call(usize),
}

/// The start of a message.
impl fmt::Display for Loc {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Source(ident) => match ident.and_then(|ident| fields(ident.source)) {
                Some([file, _function, line]) => write!(f, "{file}:{line}"),
                None => f.write_str("in a target construct (compile with -g to see where)"),
            },
            Self::Call(address) => match library::nearest_below(address) {
                Some(library) => {
                    write!(
                        f,
                        "in the target construct at `addr2line -e {:?} {:#x}`",
                        library.file,
                        address - library.base - 1
                    )
                }
                None => f.write_str("in a target construct"),
            },
        }
    }
}

/// An item as the source spells it, and where its variable is declared.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Name(usize);

impl Name {
    pub const NONE: Self = Self(0);

    /// The item, with its macros expanded.
    pub(super) fn text(self) -> Option<String> {
        fields(self.0).map(|[text, ..]| text)
    }

    /// The file and the line.
    pub(super) fn declaration(self) -> Option<[String; 2]> {
        fields(self.0).map(|[_, place @ ..]| place)
    }
}

/// An item or a mapping, for a message.
#[derive(Clone, Copy, Debug)]
pub struct Described {
    pub name: Name,
    pub begin: usize,
    pub size: usize,
}

impl fmt::Display for Described {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (size, begin) = (self.size.cast_signed(), self.begin);
        match fields(self.name.0) {
            Some([name, file, line]) => write!(f, "`{name}` ({size} bytes at {begin:#x}, declared at {file}:{line})"),
            None => write!(f, "the item of {size} bytes at {begin:#x}"),
        }
    }
}
