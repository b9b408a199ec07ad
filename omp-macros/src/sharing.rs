//! The data-sharing clauses.

use proc_macro2::TokenStream;
use quote::quote_spanned;
use syn::{Error, Ident, Result};

/// The variables that a construct's clauses have named.
#[derive(Default)]
pub struct Named(Vec<Ident>);

impl Named {
    pub fn add(&mut self, variable: &Ident) -> Result<()> {
        if self.0.contains(variable) {
            return Err(Error::new(variable.span(), format!("`{variable}` is named twice; keep it in one clause")));
        }
        self.0.push(variable.clone());
        Ok(())
    }
}

/// Declares the copy that `firstprivate` or `private` asks for.
pub fn copy(clause: &Ident, variable: &Ident) -> TokenStream {
    let value = match clause == "private" {
        true => quote_spanned!(variable.span()=> ::omp_core::__private::default_like(&#variable)),
        false => quote_spanned!(variable.span()=> ::core::clone::Clone::clone(&#variable)),
    };
    quote::quote!(#[allow(unused_mut, unused_assignments)] let mut #variable = #value;)
}
