//! Gives an item the C name that debuggers look for.

/// Unlike `no_mangle`, this leaves it to the final link whether the name is exported, and under which version. So a
/// Rust library that contains the runtime exports nothing. The item must be defined in the same module.
macro_rules! export {
    ($name:ident = $item:path) => {
        #[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
        std::arch::global_asm!(
            concat!(".globl ", stringify!($name)),
            concat!(".set ", stringify!($name), ", {item}"),
            item = sym $item,
        );
    };
}
