//! Why a pool could not be built.

#![forbid(unsafe_code)]

use std::error::Error;
use std::{fmt, io};

/// Why a pool could not be built.
#[derive(Debug)]
pub struct ThreadPoolBuildError(pub(crate) Cause);

#[derive(Debug)]
pub enum Cause {
    GlobalPoolExists,
    CallerIsInPool,
    Spawn(io::Error),
}

impl fmt::Display for ThreadPoolBuildError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        // The error has no kind, so programs tell the causes apart by these exact words.
        match &self.0 {
            Cause::GlobalPoolExists => "The global thread pool has already been initialized.".fmt(formatter),
            Cause::CallerIsInPool => "The current thread is already part of another thread pool.".fmt(formatter),
            Cause::Spawn(error) => error.fmt(formatter),
        }
    }
}

impl Error for ThreadPoolBuildError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        if let Cause::Spawn(error) = &self.0 { Some(error) } else { None }
    }
}
