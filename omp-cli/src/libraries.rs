//! The shared libraries that this binary carries. To add one, depend on its package and list it in [`all`].
#![forbid(unsafe_code)]

use std::borrow::Cow;
use std::ffi::OsStr;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::check::Offload;
use crate::elf::Elf;
use crate::forwarder;

/// A library, and the names under which it is unpacked.
pub struct Library {
    /// The name of the real file.
    pub file: &'static str,
    /// The names that programs ask for. Each is a link to the file.
    pub aliases: &'static [&'static str],
    /// What the file holds.
    pub bytes: Cow<'static, [u8]>,
    /// A hash of the bytes.
    pub digest: u64,
}

/// The runtime's file.
pub const RUNTIME: &str = "libomp.so";
static RUNTIME_CONTENTS: (&[u8], u64) = omp_embed::cdylib!(omp);
const RUNTIME_SONAME: &str = "libomp.so.5";
const RUNTIME_ALIASES: &[&str] = &[RUNTIME_SONAME, "libgomp.so", "libgomp.so.1", "libgomp.so.1.0.0", "libiomp5.so"];

/// The offload library's file.
pub const OFFLOAD: &str = "omp-target.so";

/// The tool that `omp profile` loads.
pub const PROFILER: &str = "profiler.so";

/// The file of each [`forwarder`], and the soname that it answers to. The files' names are not those of runtimes,
/// which tools such as threadpoolctl would count.
pub const FORWARDERS: [(&str, &str); 3] =
    [("forward-gnu.so", "libgomp.so.1"), ("forward-intel.so", "libiomp5.so"), ("forward-llvm.so", "libomp.so")];

/// Everything that is unpacked. A program that keeps its offload library so gets a folder that has none.
pub fn all(offload: Offload) -> Vec<Library> {
    let offload_library = (offload != Offload::Kept)
        .then(|| carried(OFFLOAD, &[omp_abi::offload::SONAME], omp_embed::cdylib!(omptarget)));
    let carried = [
        carried(RUNTIME, RUNTIME_ALIASES, RUNTIME_CONTENTS),
        carried(PROFILER, &[], omp_embed::cdylib!(omp_profile)),
        carried("libompd.so", &[], omp_embed::cdylib!(ompd)),
    ];
    let runtime = runtime();
    let forwarders = FORWARDERS.map(|(file, soname)| {
        let bytes = forwarder::library(soname, RUNTIME_SONAME, &runtime);
        let digest = BuildHasherDefault::<DefaultHasher>::new().hash_one(&bytes);
        Library { file, aliases: &[], bytes: bytes.into(), digest }
    });
    carried.into_iter().chain(offload_library).chain(forwarders).collect()
}

fn carried(file: &'static str, aliases: &'static [&'static str], (bytes, digest): (&'static [u8], u64)) -> Library {
    Library { file, aliases, bytes: bytes.into(), digest }
}

/// The runtime that this binary carries.
pub fn runtime() -> Elf<'static> {
    Elf::parse(RUNTIME_CONTENTS.0).expect("the carried runtime is built for this machine")
}

/// Whether `library` names an OpenMP runtime, or a renamed copy of one such as `libgomp-a34b3233.so.1`.
pub fn is_openmp_runtime(library: &OsStr) -> bool {
    let file = Path::new(library).file_name().unwrap_or_default().as_bytes();
    let stem = file.split(|byte| b".-".contains(byte)).next();
    matches!(stem, Some(b"libomp" | b"libomp5" | b"libgomp" | b"libiomp5"))
}
