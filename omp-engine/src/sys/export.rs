//! Gives an item the C name that debuggers look for.

/// Unlike `no_mangle`, this leaves it to the final link whether the name is exported, and under which version. So a
/// Rust library that contains the runtime exports nothing. The item must be defined in the same module.
///
/// A program may hold several versions of this crate, of which debuggers then see one. So the name is weak, and is
/// defined only once where link-time optimization has merged their assembly.
macro_rules! export {
    ($name:ident = $item:path) => {
        #[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
        std::arch::global_asm!(
            concat!(".ifndef ", stringify!($name)),
            concat!(".weak ", stringify!($name)),
            concat!(".set ", stringify!($name), ", {item}"),
            ".endif",
            item = sym $item,
        );
    };
}
pub(crate) use export;
