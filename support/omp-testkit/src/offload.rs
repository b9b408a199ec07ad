//! Programs with target regions.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::{Compiler, Program, runtime};

/// What clang needs in order to build for a CPU device, and to record variables' names and lines.
pub const OFFLOAD_FLAGS: [&str; 3] = ["-fopenmp-targets=x86_64-pc-linux-gnu", "-fopenmp-version=52", "-gdwarf-4"];
const SONAME: &str = "libomptarget.so.22.1";

/// Whether clang can build such programs here.
pub fn offload_is_installed() -> bool {
    let llvm = Path::new("/usr/lib/llvm-22");
    let has_parts = ["bin/clang-linker-wrapper", "lib/libomptarget.so"].iter().all(|part| llvm.join(part).exists());
    cfg!(target_arch = "x86_64") && has_parts && Compiler::Clang.is_installed()
}

/// The `libomptarget.so` of the running test's profile, brought up to date first.
pub fn offload_library() -> &'static Path {
    static LIBRARY: LazyLock<PathBuf> =
        LazyLock::new(|| runtime::build(&["--package", "omp-target"]).join("libomptarget.so"));
    &LIBRARY
}

impl Program {
    /// Builds `source` against LLVM's two libraries. [`Self::command`] swaps both for ours.
    pub fn build_offloading(source: impl AsRef<Path>, flags: &[&str]) -> Self {
        let compiler = *Compiler::for_source(source.as_ref()).last().unwrap();
        let program = Self::build(source, compiler, &[&OFFLOAD_FLAGS, flags].concat());
        program.use_our_offload_library();
        let listing = crate::succeed(&mut program.command_under(&["LD_TRACE_LOADED_OBJECTS=1"]));
        assert!(listing.contains(&format!("{}/lib/{SONAME}", program.folder().display())), "not swapped:\n{listing}");
        program
    }

    /// From now on [`Self::command`] swaps the offload library too.
    pub fn use_our_offload_library(&self) {
        symlink(offload_library(), self.folder().join("lib").join(SONAME)).unwrap();
    }

    /// From now on [`Self::command`] swaps only the runtime.
    pub fn keep_llvm_offload_library(&self) {
        fs::remove_file(self.folder().join("lib").join(SONAME)).unwrap();
    }

    /// Makes the program's device image claim to be for another processor, given as an ELF machine number.
    pub fn relabel_image(&self, machine: u16) {
        let mut bytes = fs::read(self.path()).unwrap();
        let find = |from: usize, magic: &[u8]| from + bytes[from..].windows(4).position(|four| four == magic).unwrap();
        let image = find(find(0, &[0x10, 0xff, 0x10, 0xad]), b"\x7fELF");
        bytes[image + 18..][..2].copy_from_slice(&machine.to_le_bytes());
        // Another process writes it, because a file that this one had open while a test forked could not be executed.
        let draft = self.folder().join("draft");
        fs::write(&draft, bytes).unwrap();
        crate::succeed(crate::command("install").arg(draft).arg(self.path()));
    }
}
