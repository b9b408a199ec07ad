//! Files of JSON lines, which `omp` adds to the folder of records as the run goes on. So they outlive `omp` too.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Writes nothing more after a failure, since later lines refer to earlier ones.
pub struct Journal(Option<File>);

impl Journal {
    pub fn create(path: &Path) -> io::Result<Self> {
        File::options().append(true).create_new(true).mode(0o600).open(path).map(|file| Self(Some(file)))
    }

    pub fn add(&mut self, entry: &impl Serialize) {
        let line = serde_json::to_string(entry).map_err(io::Error::from);
        self.0.take_if(|file| line.and_then(|line| file.write_all((line + "\n").as_bytes())).is_err());
    }
}

/// The entries up to the first that is damaged or unfinished.
pub fn read<T: DeserializeOwned>(path: &Path) -> impl Iterator<Item = T> + use<T> {
    let lines = File::open(path).into_iter().flat_map(|file| BufReader::new(file).lines());
    lines.map_while(|line| serde_json::from_str(&line.ok()?).ok())
}
