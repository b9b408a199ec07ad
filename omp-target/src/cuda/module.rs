//! An image on a GPU, and its kernels.

use std::collections::HashMap;
use std::ffi::CStr;

use super::context::Context;
use super::driver::{CUfunction, CUfunction_attribute, CUmodule, Handle, Result, call, get};
use super::stream::{Shape, Stream};
use super::{clang, gcc};
use crate::backend::{self, Launch, Queue};
use crate::library::{Entry, EntryKind};

pub struct Module {
    context: &'static Context,
    handle: Handle<CUmodule>,
    /// By the host address that identifies each. None is added once an address has been handed out.
    kernels: HashMap<usize, Kernel>,
    /// Device memory that lasts as long as the module, and its size.
    tables: Vec<(usize, usize)>,
    /// The kernel that runs the destructors.
    pub finalizer: Option<Handle<CUfunction>>,
}

pub struct Kernel {
    pub function: Handle<CUfunction>,
    pub most_threads: u32,
    pub maker: Maker,
}

pub enum Maker {
    Clang(clang::Configuration),
    Gcc(gcc::Configuration),
}

impl Kernel {
    /// Gives the number of teams.
    ///
    /// # Safety
    /// It takes these arguments.
    pub unsafe fn launch(&self, stream: &Stream, arguments: &[usize], launch: &Launch) -> Result<u32> {
        // SAFETY: the caller's promise.
        unsafe {
            match &self.maker {
                Maker::Clang(configuration) => configuration.launch(self, stream, arguments, launch),
                Maker::Gcc(configuration) => configuration.launch(self, stream, arguments, launch),
            }
        }
    }
}

pub fn function_attribute(function: CUfunction, which: CUfunction_attribute) -> Result<u32> {
    get!(cuFuncGetAttribute(which, function)).map(i32::cast_unsigned)
}

/// Runs a kernel that takes no arguments on one thread.
pub fn run_alone(stream: &Stream, function: Handle<CUfunction>) -> Result {
    // SAFETY: it takes none.
    unsafe { stream.start(function.0, &Shape { blocks: [1; 3], threads: [1; 3], shared_bytes: 0 }, &[]) };
    stream.wait()
}

impl Module {
    /// `image` is the address of machine code.
    pub fn new(context: &'static Context, image: *const u8) -> Result<Self> {
        let handle = Handle(get!(cuModuleLoadData(image.cast()))?);
        Ok(Self { context, handle, kernels: HashMap::new(), tables: Vec::new(), finalizer: None })
    }

    pub fn function(&self, name: &CStr) -> Option<Handle<CUfunction>> {
        get!(cuModuleGetFunction(self.handle.0, name.as_ptr())).ok().map(Handle)
    }

    /// Its address and size.
    pub fn variable(&self, name: &CStr) -> Option<(usize, usize)> {
        let mut size = 0;
        get!(cuModuleGetGlobal_v2(&mut size, self.handle.0, name.as_ptr())).ok().map(|address| (address as usize, size))
    }

    /// Makes a record for each kernel that the image has.
    pub fn add_kernels(
        &mut self,
        entries: &[Entry],
        describe: impl Fn(&Self, &CStr, CUfunction) -> Result<Maker>,
    ) -> Result {
        for entry in entries.iter().filter(|entry| matches!(entry.kind, EntryKind::Kernel)) {
            let Some(function) = self.function(&entry.name) else { continue };
            let most_threads =
                function_attribute(function.0, CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?;
            self.kernels
                .insert(entry.host, Kernel { function, most_threads, maker: describe(self, &entry.name, function.0)? });
        }
        Ok(())
    }

    /// The first `count` plain values in a variable, if the image has one that holds as many.
    pub fn get<T: Copy + Default>(&self, stream: &Stream, name: &CStr, count: usize) -> Option<Vec<T>> {
        let mut values = vec![T::default(); count];
        let size = size_of_val(&values[..]);
        let (address, _) = self.variable(name).filter(|&(_, room)| room >= size)?;
        // SAFETY: both sides have that size, and the values last until the wait.
        unsafe { stream.read(values.as_mut_ptr() as usize, address, size) };
        stream.wait().ok().map(|()| values)
    }

    /// Sets a variable, if the image has one of this size.
    pub fn set<T: Copy>(&self, stream: &Stream, name: &CStr, value: T) {
        if let Some((address, size)) = self.variable(name).filter(|&(_, size)| size == size_of::<T>()) {
            // SAFETY: both sides have that size.
            unsafe { stream.write(address, &raw const value as usize, size) };
        }
    }

    /// The address of a lasting copy of `words`.
    pub fn add_table(&mut self, stream: &Stream, words: &[usize]) -> Result<usize> {
        let size = size_of_val(words);
        let address = self.context.pool.allocate(size).ok_or("it has no room for the image's tables")?;
        self.tables.push((address, size));
        // SAFETY: both sides have that size.
        unsafe { stream.write(address, words.as_ptr() as usize, size) };
        Ok(address)
    }
}

impl backend::Module for Module {
    fn symbol(&self, entry: &Entry) -> Option<usize> {
        match entry.kind {
            EntryKind::Kernel => self.kernels.get(&entry.host).map(|kernel| std::ptr::from_ref(kernel) as usize),
            _ => self.variable(&entry.name).map(|(address, _)| address),
        }
    }

    fn finish(&self) {
        // Nothing could be done about a failure, and the driver itself may have ended.
        self.finalizer.inspect(|&function| _ = self.context.with_stream(|stream| run_alone(stream, function)));
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        backend::Module::finish(self);
        if self.context.enter().and_then(|()| call!(cuModuleUnload(self.handle.0))).is_ok() {
            self.tables.iter().for_each(|&(address, size)| self.context.pool.free(address, size));
        }
    }
}
