//! Starts a program on this runtime.
#![forbid(unsafe_code)]

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::failure::{Failure, Status};
use crate::{cache, check, environment, sys};

/// Where `execvp` looks when there is no `PATH`.
const DEFAULT_PATH: &str = "/bin:/usr/bin";

/// A program that was found and checked, with the environment that puts it on this runtime.
pub struct Launch {
    file: PathBuf,
    words: Vec<OsString>,
    variables: BTreeMap<OsString, OsString>,
    libraries: PathBuf,
}

impl Launch {
    /// Prepares the command line `words`, which is not empty.
    pub fn prepare(words: Vec<OsString>) -> Result<Self, Failure> {
        let file = find(&words[0])?;
        let offload = check::program(&file)?;
        let mut launch = Self { file, words, variables: env::vars_os().collect(), libraries: cache::unpack(offload)? };
        for (name, value) in environment::for_runtime_in(&launch.libraries, offload) {
            launch.set(name, value);
        }
        Ok(launch)
    }

    /// Sets one of the program's environment variables.
    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.variables.insert(name.into(), value.into());
    }

    /// Where one of the carried libraries has been unpacked.
    pub fn library(&self, file: &str) -> PathBuf {
        self.libraries.join(file)
    }

    /// The program and its arguments, for people to read.
    pub fn command_line(&self) -> String {
        self.words.join(OsStr::new(" ")).to_string_lossy().into()
    }

    /// Becomes the program, which so has this process's id, streams and signals. Returns only on failure.
    pub fn exec(self) -> Failure {
        let cause = sys::exec(&self.file, &self.words, &self.variables);
        match cause.kind() {
            ErrorKind::NotFound => Status::CannotRun.because(format!(
                "cannot run {:?}: {} does not exist",
                self.file,
                check::interpreter(&self.file)
                    .map_or("its interpreter".into(), |name| format!("its interpreter {name:?}"))
            )),
            _ => cannot_run(&self.file, &cause),
        }
    }
}

/// Finds the program as a shell does: the first file of that name on `PATH` that can be executed.
fn find(name: &OsStr) -> Result<PathBuf, Failure> {
    if name.as_bytes().contains(&b'/') {
        return executable(name.into());
    }
    let folders = env::var_os("PATH").unwrap_or_else(|| DEFAULT_PATH.into());
    let mut first_failure = None;
    // An empty entry is the current folder, and the result must hold a slash.
    for file in env::split_paths(&folders).map(|folder| Path::new(".").join(folder).join(name)) {
        if file.is_file() {
            match executable(file) {
                Ok(file) => return Ok(file),
                Err(failure) => first_failure = first_failure.or(Some(failure)),
            }
        }
    }
    Err(first_failure.unwrap_or_else(|| {
        let here = Path::new(".").join(name);
        let hint =
            if here.is_file() { format!(". For the file in this folder, write {here:?}") } else { String::new() };
        Status::NotFound.because(format!("there is no program {name:?} on PATH{hint}"))
    }))
}

fn executable(file: PathBuf) -> Result<PathBuf, Failure> {
    match file.metadata() {
        Err(cause) if cause.kind() == ErrorKind::NotFound => {
            Err(Status::NotFound.because(format!("the program {file:?} does not exist")))
        }
        Err(cause) => Err(cannot_run(&file, &cause)),
        Ok(metadata) if metadata.is_file() && sys::may_execute(&file) => Ok(file),
        Ok(_) => Err(Status::CannotRun.because(format!("{file:?} is not an executable file"))),
    }
}

fn cannot_run(file: &Path, cause: &io::Error) -> Failure {
    Status::CannotRun.because(format!("cannot run {file:?}: {cause}"))
}
