//! The dynamic loader. Constructors run under its lock and call this library, so no lock of ours is held around it.

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::mem::MaybeUninit;
use std::ptr::{NonNull, null_mut};

/// An open shared object.
pub struct Handle(NonNull<c_void>);

// SAFETY: the loader's handles work on any thread.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

impl Handle {
    /// An error is the loader's message.
    pub fn open(name: &CStr) -> Result<Self, String> {
        Self::open_with(name, libc::RTLD_NOW)
    }

    pub fn is_loaded(name: &CStr) -> bool {
        Self::open_with(name, libc::RTLD_LAZY | libc::RTLD_NOLOAD).is_ok()
    }

    fn open_with(name: &CStr, flags: c_int) -> Result<Self, String> {
        // SAFETY: the name is a C string, and the program has asked for this code to run.
        NonNull::new(unsafe { libc::dlopen(name.as_ptr(), flags) }).map(Self).ok_or_else(take_error)
    }

    pub fn symbol(&self, name: &CStr) -> Option<usize> {
        symbol_in(self.0.as_ptr(), name)
    }

    /// What the loader added to the object's own addresses.
    pub fn base(&self) -> usize {
        let mut map: *const usize = std::ptr::null();
        // SAFETY: this request gives the object's `link_map`, whose first word is that number.
        unsafe {
            libc::dlinfo(self.0.as_ptr(), libc::RTLD_DI_LINKMAP, (&raw mut map).cast());
            map.as_ref().copied().unwrap_or(0)
        }
    }

    /// The folders in which the loader looks for the object's dependencies, in order. Its cache is not among them.
    pub fn search_path(&self) -> Vec<CString> {
        /// `Dl_serinfo`. Pairs of a name and flags follow it, and then the names.
        #[derive(Clone, Copy, Default)]
        #[repr(C)]
        struct Header {
            size: usize,
            count: c_uint,
        }
        let mut header = Header::default();
        // SAFETY: the first request fills in a header. The second takes a buffer of that size, which starts with it.
        unsafe {
            libc::dlinfo(self.0.as_ptr(), libc::RTLD_DI_SERINFOSIZE, (&raw mut header).cast());
            let mut buffer = vec![header; header.size / size_of::<Header>() + 2];
            libc::dlinfo(self.0.as_ptr(), libc::RTLD_DI_SERINFO, buffer.as_mut_ptr().cast());
            let folders = omp_abi::list(buffer.as_ptr().add(1).cast::<[*const c_char; 2]>(), header.count);
            folders.iter().map(|&[name, _flags]| CStr::from_ptr(name).to_owned()).collect()
        }
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: the handle is open, and is not used again.
        unsafe { libc::dlclose(self.0.as_ptr()) };
    }
}

/// Opens a library for good, where all others can bind to it. Says whether it could.
pub fn open_for_all(name: &CStr) -> bool {
    Handle::open_with(name, libc::RTLD_LAZY | libc::RTLD_GLOBAL).map(std::mem::forget).is_ok()
}

/// The definition that this library would bind to.
pub fn global_symbol(name: &CStr) -> Option<usize> {
    symbol_in(libc::RTLD_DEFAULT, name)
}

fn symbol_in(handle: *mut c_void, name: &CStr) -> Option<usize> {
    // SAFETY: the handle is open or a constant, and the name is a C string.
    let address = unsafe { libc::dlsym(handle, name.as_ptr()) } as usize;
    if address == 0 {
        // The program must not take it for an error of its own.
        take_error();
    }
    (address != 0).then_some(address)
}

fn take_error() -> String {
    // SAFETY: the message is null or a C string that lasts until this thread next calls the loader.
    let message = unsafe { libc::dlerror().as_ref().map(|text| CStr::from_ptr(text)) };
    message.unwrap_or(c"it could not be loaded").to_string_lossy().into_owned()
}

/// The program, or one of its libraries.
pub struct Object {
    /// Its file.
    pub path: CString,
    /// The name that the loader knows it by, which is empty for the program.
    name: CString,
    /// What the loader added to its own addresses.
    pub base: usize,
}

impl Object {
    /// The object that holds an address.
    pub fn at(address: usize) -> Option<Self> {
        /// The start of `link_map`.
        #[repr(C)]
        struct LinkMap {
            base: usize,
            name: *const c_char,
        }
        const RTLD_DL_LINKMAP: c_int = 2;
        let (mut info, mut map) = (MaybeUninit::uninit(), null_mut());
        // SAFETY: both results are writable, and on success the second leads to the object's record.
        let (base, name) = unsafe {
            libc::dladdr1(address as _, info.as_mut_ptr(), &mut map, RTLD_DL_LINKMAP);
            map.cast::<LinkMap>().as_ref().map(|map| (map.base, CStr::from_ptr(map.name).to_owned()))?
        };
        let program = || CString::new(std::env::current_exe().ok()?.into_os_string().into_encoded_bytes()).ok();
        Some(Self { path: name.is_empty().then(program).flatten().unwrap_or_else(|| name.clone()), name, base })
    }

    pub fn is_program(&self) -> bool {
        self.name.is_empty()
    }

    pub fn handle(&self) -> Option<Handle> {
        Handle::open_with(&self.name, libc::RTLD_LAZY | libc::RTLD_NOLOAD).ok()
    }
}
