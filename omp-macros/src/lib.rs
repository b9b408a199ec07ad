//! `parallel!` and `task!`. They are syntax only, and are documented where `omp-core` re-exports them.
#![forbid(unsafe_code)]

mod clause;
mod jumps;
mod parallel;
mod sharing;
mod task;

use proc_macro::TokenStream;
use syn::parse::{ParseStream, Parser};

#[proc_macro]
pub fn parallel(input: TokenStream) -> TokenStream {
    expand(parallel::expand, input)
}

#[proc_macro]
pub fn task(input: TokenStream) -> TokenStream {
    expand(task::expand, input)
}

fn expand(construct: fn(ParseStream) -> syn::Result<proc_macro2::TokenStream>, input: TokenStream) -> TokenStream {
    // A block lets several errors stand where an expression is expected.
    let report = |error: syn::Error| error.into_compile_error();
    construct.parse(input).map_err(report).unwrap_or_else(|errors| quote::quote!({ #errors })).into()
}

/// A local variable that the program's code cannot name.
fn hidden(name: &str) -> syn::Ident {
    syn::Ident::new(name, proc_macro2::Span::mixed_site())
}
