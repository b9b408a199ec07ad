//! The builder's old name, which rayon-core 1.13 still has.

#![forbid(unsafe_code)]
#![expect(deprecated)]

use std::any::Any;
use std::error::Error;

use crate::{ThreadPool, ThreadPoolBuilder};

/// The old name of [`ThreadPoolBuilder`].
#[deprecated(note = "this is now `ThreadPoolBuilder`")]
#[derive(Debug, Default)]
pub struct Configuration(ThreadPoolBuilder);

macro_rules! options {
    ($($name:ident($($argument:ident: $type:ty)?) $(where $generic:ident: [$($bounds:tt)+])?;)+) => {$(
        #[doc = concat!("[`ThreadPoolBuilder::", stringify!($name), "`].")]
        pub fn $name$(<$generic: $($bounds)+>)?(self $(, $argument: $type)?) -> Self {
            Self(self.0.$name($($argument)?))
        }
    )+};
}

impl Configuration {
    /// [`ThreadPoolBuilder::new`].
    pub fn new() -> Self {
        Self::default()
    }

    /// [`ThreadPoolBuilder::build`].
    pub fn build(self) -> Result<ThreadPool, Box<dyn Error + 'static>> {
        Ok(self.0.build()?)
    }

    options! {
        thread_name(closure: F) where F: [FnMut(usize) -> String + 'static];
        num_threads(num_threads: usize);
        panic_handler(handler: H) where H: [Fn(Box<dyn Any + Send>) + Send + Sync + 'static];
        stack_size(stack_size: usize);
        breadth_first();
        start_handler(handler: H) where H: [Fn(usize) + Send + Sync + 'static];
        exit_handler(handler: H) where H: [Fn(usize) + Send + Sync + 'static];
    }
}

impl ThreadPool {
    /// [`ThreadPoolBuilder::build`].
    #[deprecated(note = "this is now `ThreadPoolBuilder::build`")]
    pub fn new(configuration: Configuration) -> Result<Self, Box<dyn Error>> {
        configuration.build()
    }
}

/// [`ThreadPoolBuilder::build_global`].
#[deprecated(note = "this is now `ThreadPoolBuilder::build_global`")]
pub fn initialize(config: Configuration) -> Result<(), Box<dyn Error>> {
    Ok(config.0.build_global()?)
}
