//! Finds `ompt_start_tool` functions with the dynamic loader. No library is ever unloaded.

use std::ffi::{CStr, CString, c_int, c_void};
use std::mem::transmute;

use crate::abi::StartTool;

const START_TOOL: &CStr = c"ompt_start_tool";

/// The definition that the process binds to: the program's, or else the first library's.
pub fn first_definition() -> Option<StartTool> {
    start_tool_in(libc::RTLD_DEFAULT)
}

/// The definitions in all loaded libraries, in load order, possibly with repeats.
pub fn loaded_definitions(first: StartTool) -> Vec<StartTool> {
    // The usual case: the only definition is the runtime's own, which is there to make linkers export a program's.
    let in_runtime = |object: &libc::dl_phdr_info| contains(object, first as usize) && contains(object, here());
    if start_tool_in(libc::RTLD_NEXT).is_none() && any_object(&mut |object| in_runtime(object)) {
        return Vec::new();
    }
    let mut names = Vec::new();
    any_object(&mut |object| {
        if !object.dlpi_name.is_null() {
            // SAFETY: the loader's names are C strings, and last while it lists the object.
            names.push(unsafe { CStr::from_ptr(object.dlpi_name) }.to_owned());
        }
        false
    });
    names.iter().filter_map(|name| start_tool_in(open(name, libc::RTLD_NOLOAD).ok()?)).collect()
}

/// Loads a library and finds its definition, or says why not.
pub fn load(library: &str) -> Result<StartTool, String> {
    // SAFETY: reads a value that the kernel gave the process.
    if unsafe { libc::getauxval(libc::AT_SECURE) } != 0 {
        return Err("the program runs with raised privileges".into());
    }
    let name = CString::new(library).map_err(|error| error.to_string())?;
    start_tool_in(open(&name, 0)?).ok_or_else(|| "it does not define ompt_start_tool".into())
}

/// Whether the program was built with ThreadSanitizer.
pub fn has_thread_sanitizer() -> bool {
    !symbol(libc::RTLD_DEFAULT, c"__tsan_init").is_null()
}

fn open(name: &CStr, flags: c_int) -> Result<*mut c_void, String> {
    // Lazy, since tools may refer to functions that only some programs have.
    // SAFETY: the library is loaded already, or the user asked for its code to run.
    let handle = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | flags) };
    if !handle.is_null() {
        return Ok(handle);
    }
    // SAFETY: the loader's message is null or a C string that lasts until this thread next calls the loader.
    let message = unsafe { libc::dlerror().as_ref().map(|text| CStr::from_ptr(text)) };
    Err(message.unwrap_or(c"it could not be loaded").to_string_lossy().into_owned())
}

fn symbol(handle: *mut c_void, name: &CStr) -> *mut c_void {
    // SAFETY: the handle is one of the loader's constants, or is open and never closed.
    unsafe {
        let address = libc::dlsym(handle, name.as_ptr());
        if address.is_null() {
            // The program must not take our miss for an error of its own. In glibc a hit clears it, and saves the
            // time that `dlerror` takes to translate the message, which is most of a search's.
            libc::dlsym(libc::RTLD_DEFAULT, c"dlsym".as_ptr());
        }
        address
    }
}

fn start_tool_in(handle: *mut c_void) -> Option<StartTool> {
    // SAFETY: the specification fixes the type of a function with this name, and null becomes `None`.
    unsafe { transmute::<*mut c_void, Option<StartTool>>(symbol(handle, START_TOOL)) }
}

/// An address in the object that holds the runtime.
fn here() -> usize {
    START_TOOL.as_ptr().addr()
}

fn contains(object: &libc::dl_phdr_info, address: usize) -> bool {
    // SAFETY: the loader gives each object's program headers with their count.
    let headers = unsafe { std::slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into()) };
    let offset = address.wrapping_sub(object.dlpi_addr as usize);
    let mut segments = headers.iter().filter(|header| header.p_type == libc::PT_LOAD);
    segments.any(|segment| offset.wrapping_sub(segment.p_vaddr as usize) < segment.p_memsz as usize)
}

/// Whether `test` holds for a loaded object. It must not call the loader.
fn any_object(mut test: &mut dyn FnMut(&libc::dl_phdr_info) -> bool) -> bool {
    unsafe extern "C" fn visit(object: *mut libc::dl_phdr_info, _size: usize, test: *mut c_void) -> c_int {
        // SAFETY: `test` is the pointer passed below, and `object` lasts for this call.
        unsafe { (*test.cast::<&mut dyn FnMut(&libc::dl_phdr_info) -> bool>())(&*object).into() }
    }
    // SAFETY: `visit` gets the pointer that it expects.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut test).cast()) != 0 }
}
