//! Tells the linker how to make a library that can stand in for LLVM's libomptarget.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    omp_abi::linker::stand_in_for(omp_abi::offload::SONAME, ["VERS1.0"])
}
