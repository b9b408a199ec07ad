//! `threadprivate` for compilers that do not use the system's thread-local storage.
//!
//! The first thread to use OpenMP has the variable itself. Each other makes a copy on first use, and ends it as it exits.

use std::alloc::{self, Layout};
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use omp_engine::message::fatal;
use omp_engine::raw::Thread;

use super::Loc;
use crate::abi::{list, thread, thread_fast};

/// A constructor or destructor. One for a single object ignores the count.
type Operation = Option<unsafe extern "C" fn(*mut u8, usize)>;

#[derive(Clone, Copy, Default)]
struct Operations {
    construct: Operation,
    destroy: Operation,
    count: usize,
}

#[derive(Default)]
struct Variable {
    operations: Operations,
    /// Its bytes before any thread could change them.
    image: Option<Vec<u8>>,
}

static VARIABLES: Mutex<BTreeMap<usize, Variable>> = Mutex::new(BTreeMap::new());

fn with_variable<R>(original: *mut u8, access: impl FnOnce(&mut Variable) -> R) -> R {
    access(VARIABLES.lock().unwrap_or_else(PoisonError::into_inner).entry(original.addr()).or_default())
}

/// A thread's instance of a variable.
struct Instance {
    data: *mut u8,
    /// `None` for the variable itself, which the program constructs and destroys.
    owned: Option<(Layout, Operations)>,
}

impl Instance {
    /// # Safety
    /// `original` is a variable of `size` bytes.
    unsafe fn new(original: *mut u8, size: usize) -> Self {
        // A variable's alignment is not passed, but its address has at least that. Whole lines keep threads apart.
        let align = (1 << original.addr().trailing_zeros()).clamp(128, 4096);
        let is_first_thread = thread().id() == 0;
        let (data, owned) = with_variable(original, |variable| {
            // SAFETY: the caller's promise. No thread has been given the variable before its image is taken.
            let image = variable.image.get_or_insert_with(|| unsafe { list(original, size) }.to_vec());
            if size > image.len() {
                fatal(format_args!("a threadprivate common block has both {} and {size} bytes.", image.len()));
            }
            if is_first_thread {
                return (original, None);
            }
            let layout = Layout::array::<u8>(image.len().max(1)).and_then(|layout| layout.align_to(align));
            let layout = layout.expect("a variable fits in memory").pad_to_align();
            // SAFETY: the layout is not empty, and has room for the image.
            unsafe {
                let copy = alloc::alloc(layout);
                if copy.is_null() {
                    fatal(format_args!("there is no memory for a threadprivate variable of {size} bytes."));
                }
                copy.copy_from_nonoverlapping(image.as_ptr(), image.len());
                (copy, Some((layout, variable.operations)))
            }
        });
        Self { data, owned }
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        thread_fast().inspect(|thread| thread.recent_instances.iter().for_each(|recent| _ = recent.take()));
        let Some((layout, Operations { destroy, count, .. })) = self.owned else { return };
        // SAFETY: the destructor is the compiler's for this variable, and `new` allocated the copy.
        unsafe {
            destroy.inspect(|destroy| destroy(self.data, count));
            alloc::dealloc(self.data, layout);
        }
    }
}

/// The one place where the thread's record may remember its instance.
#[inline(always)]
fn recent(thread: &Thread, original: *mut u8) -> &Cell<(usize, *mut u8)> {
    let hash = (original.addr() as u32).wrapping_mul(0x9e37_79b9) >> 28;
    &thread.recent_instances[hash as usize]
}

thread_local! {
    static INSTANCES: RefCell<BTreeMap<usize, Instance>> = const { RefCell::new(BTreeMap::new()) };
}

/// # Safety
/// `original` is a `threadprivate` variable of `size` bytes.
unsafe fn instance(thread: &Thread, original: *mut u8, size: usize) -> *mut u8 {
    let find = |instances: &RefCell<BTreeMap<usize, Instance>>| {
        if let Some(instance) = instances.borrow().get(&original.addr()) {
            recent(thread, original).set((original.addr(), instance.data));
            return instance.data;
        }
        // SAFETY: the caller's promise.
        let instance = unsafe { Instance::new(original, size) };
        let (data, owned) = (instance.data, instance.owned);
        // The constructor may use this variable or another, so it runs once the table is up to date and free.
        instances.borrow_mut().insert(original.addr(), instance);
        if let Some((_, Operations { construct: Some(construct), count, .. })) = owned {
            // SAFETY: it is the compiler's for this variable.
            unsafe { construct(data, count) };
        }
        data
    };
    // Exit handlers run after the thread's table has gone.
    INSTANCES.try_with(find).unwrap_or(original)
}

entry! {
    /// The cached form also passes a table that compiled code may consult first. Left null, it leads back here.
    fn __kmpc_threadprivate | __kmpc_threadprivate_cached(_loc: Loc, _id: i32, original: *mut u8, size: usize) -> *mut u8 {
        fast_path!(
            thread => Some(recent(thread, original).get()).filter(|it| it.0 == original.addr()).map(|it| it.1);
            // SAFETY: the compiler passes a variable and its size.
            otherwise unsafe { instance(thread, original, size) }
        )
    }

    /// No compiler passes a copy constructor.
    fn __kmpc_threadprivate_register(_loc: Loc, original: *mut u8, construct: Operation, _copy: usize, destroy: Operation) {
        with_variable(original, |variable| variable.operations = Operations { construct, destroy, count: 1 });
    }

    fn __kmpc_threadprivate_register_vec(_loc: Loc, original: *mut u8, construct: Operation, _copy: usize,
            destroy: Operation, count: usize) {
        with_variable(original, |variable| variable.operations = Operations { construct, destroy, count });
    }
}
