//! Lets the libraries that a program loads see its OpenMP symbols.

fn main() {
    println!("cargo::rustc-link-arg=-rdynamic");
}
