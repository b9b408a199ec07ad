//! What `omp install` lays out. No file names the prefix, so the whole tree can be moved.
#![forbid(unsafe_code)]

use std::borrow::Cow;
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use crate::check::Offload;
use crate::environment::ASAN_OPTION;
use crate::libraries::{self, FORWARDERS, OFFLOAD, PROFILER, RUNTIME};

pub const CMAKE_FILE: &str = "lib/cmake/omp/use-omp.cmake";
pub const PKG_CONFIG_FOLDER: &str = "lib/pkgconfig";
pub const MODULE_FOLDER: &str = "share/modulefiles";
/// Lists what has been installed, one file to a line.
const MANIFEST: &str = "share/omp/installed.txt";
/// Apart from the rest, so that a program for another maker's GPU still finds LLVM's library.
const OFFLOAD_FOLDER: &str = "lib/omp-offload";
/// Apart from the rest, since `ldconfig` would link each soname to its forwarder.
const FORWARDER_FOLDER: &str = "lib/omp-preload";

const VERSION: &str = env!("CARGO_PKG_VERSION");
const HEADERS: &[(&str, &[u8])] = omp_embed::headers!(omp);

enum Content {
    Library(Cow<'static, [u8]>),
    Text(Cow<'static, [u8]>),
    /// To a file in the same folder.
    Link(&'static str),
}

/// Each file's path within the prefix, and what it is.
fn layout() -> Vec<(String, Content)> {
    let mut files = Vec::new();
    for library in libraries::all(Offload::Offered) {
        let (folder, other_names): (_, &[&str]) = match library.file {
            OFFLOAD => (OFFLOAD_FOLDER, &["libomptarget.so"]),
            // It serves only `omp profile`.
            PROFILER => continue,
            file if FORWARDERS.iter().any(|&(forwarder, _)| file == forwarder) => (FORWARDER_FOLDER, &[]),
            _ => ("lib", &[]),
        };
        files.push((format!("{folder}/{}", library.file), Content::Library(library.bytes)));
        let aliases = library.aliases.iter().chain(other_names);
        files.extend(aliases.map(|alias| (format!("{folder}/{alias}"), Content::Link(library.file))));
    }
    files.extend(HEADERS.iter().map(|&(name, text)| (format!("include/{name}"), Content::Text(text.into()))));
    let texts = [
        (format!("{PKG_CONFIG_FOLDER}/omp.pc"), include_str!("omp.pc")),
        (format!("{PKG_CONFIG_FOLDER}/omp-offload.pc"), include_str!("omp-offload.pc")),
        (CMAKE_FILE.into(), include_str!("use-omp.cmake")),
        (format!("{MODULE_FOLDER}/omp/{VERSION}"), include_str!("modulefile.tcl")),
    ];
    files.extend(texts.map(|(path, text)| (path, Content::Text(fill_in(text).into_bytes().into()))));
    files
}

fn fill_in(template: &str) -> String {
    let forwarders = FORWARDERS.map(|(file, _)| format!("{FORWARDER_FOLDER}/{file}")).join(" ");
    template
        .replace("@VERSION@", VERSION)
        .replace("@PRELOADS@", &format!("lib/{RUNTIME} {forwarders}"))
        .replace("@ASAN_OPTION@", ASAN_OPTION)
}

/// Installs everything, or unless `force` is set, nothing if that would replace someone else's file.
pub fn into(prefix: &Path, force: bool) -> io::Result<()> {
    let files = layout();
    let earlier = fs::read_to_string(prefix.join(MANIFEST)).unwrap_or_default();
    let is_foreign =
        |path: &&str| prefix.join(path).symlink_metadata().is_ok() && !earlier.lines().any(|it| it == *path);
    let foreign: Vec<&str> = files.iter().map(|(path, _)| path.as_str()).filter(is_foreign).collect();
    if !force && !foreign.is_empty() {
        let list = foreign.join(", ");
        return Err(io::Error::other(format!("omp did not install {list}. To replace them, add --force.")));
    }
    // The list comes first, so that an installation that is cut short can be repeated.
    let list: String =
        files.iter().map(|(path, _)| path.as_str()).chain([MANIFEST]).flat_map(|path| [path, "\n"]).collect();
    put(&prefix.join(MANIFEST), &Content::Text(list.into_bytes().into()))?;
    files.iter().try_for_each(|(path, content)| put(&prefix.join(path), content))
}

/// Replaces by renaming, so that a program which has the old library loaded keeps it.
fn put(path: &Path, content: &Content) -> io::Result<()> {
    let folder = path.parent().expect("every file is in a folder");
    fs::create_dir_all(folder)?;
    let draft = tempfile::Builder::new();
    let write = |bytes: &[u8], mode| {
        let mut file = draft.tempfile_in(folder)?;
        file.write_all(bytes)?;
        file.as_file().set_permissions(Permissions::from_mode(mode))?;
        io::Result::Ok(file.into_temp_path())
    };
    let draft = match content {
        Content::Library(bytes) => write(bytes, 0o755)?,
        Content::Text(bytes) => write(bytes, 0o644)?,
        Content::Link(target) => draft.make_in(folder, |link| symlink(target, link))?.into_temp_path(),
    };
    Ok(draft.persist(path)?)
}
