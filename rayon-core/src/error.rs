//! Why a pool could not be built.

#![forbid(unsafe_code)]

use std::error::Error;
use std::{fmt, io};

/// Why a pool could not be built.
#[derive(Debug)]
pub struct ThreadPoolBuildError {
    pub(crate) kind: Cause,
}

/// The error has no public kind, so programs tell the causes apart by its text, in either format.
#[derive(Debug)]
pub enum Cause {
    GlobalPoolAlreadyInitialized,
    CurrentThreadAlreadyInPool,
    IOError(io::Error),
}

impl fmt::Display for ThreadPoolBuildError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.kind {
            Cause::GlobalPoolAlreadyInitialized => {
                "The global thread pool has already been initialized.".fmt(formatter)
            }
            Cause::CurrentThreadAlreadyInPool => {
                "The current thread is already part of another thread pool.".fmt(formatter)
            }
            Cause::IOError(error) => error.fmt(formatter),
        }
    }
}

impl Error for ThreadPoolBuildError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        if let Cause::IOError(error) = &self.kind { Some(error) } else { None }
    }
}
