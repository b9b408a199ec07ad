//! `task!`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::parse::{Parse, ParseStream};
use syn::{Block, Error, Expr, Ident, Result, Token, token};

use crate::clause::{self, Clause, Form, keyword, list};
use crate::sharing::{self, Named};

const CLAUSES: [Form; 8] = [
    ("depend", "depend(inout: tile = tiles[i])"),
    ("shared", "shared(a, mut b)"),
    ("firstprivate", "firstprivate(a, b)"),
    ("private", "private(a, b)"),
    ("if", "if(n > 20)"),
    ("final", "final(n < 20)"),
    ("priority", "priority(1)"),
    ("detach", "detach(event)"),
];

const REFUSALS: [Form; 5] = [
    ("in_reduction", "make a `Reducer`, name it in `shared(..)`, and call its `add`"),
    ("reduction", "make a `Reducer`, name it in `shared(..)`, and call its `add`"),
    ("default", "variables are moved unless a clause names them; remove it"),
    ("untied", "every task stays on the thread that starts it; remove it"),
    ("mergeable", "a task that runs immediately is cheap already; remove it"),
];

#[derive(Default)]
struct Task {
    /// The builder's method calls.
    settings: TokenStream,
    /// What the body captures in place of the program's variables.
    captures: TokenStream,
    /// The name for each lent value, and its dependence.
    dependences: Vec<(TokenStream, TokenStream)>,
    event: Option<Ident>,
    named: Named,
}

pub fn expand(input: ParseStream) -> Result<TokenStream> {
    if !(input.peek(Ident) && input.peek2(Token![,])) {
        return Err(input.error("expected the taskgroup's context and a comma first, as in `task!(cx, { .. })`"));
    }
    let (cx, _): (Ident, Token![,]) = (input.parse()?, input.parse()?);
    let mut task = Task::default();
    clause::parse_all(input, &CLAUSES, &REFUSALS)?.iter().try_for_each(|clause| task.add(clause))?;
    if !input.peek(token::Brace) {
        return Err(input.error("expected a clause, or the task's body in braces"));
    }
    Ok(task.create(&cx, &input.parse()?))
}

impl Task {
    fn add(&mut self, clause: &Clause) -> Result<()> {
        let name = &clause.name;
        match name.to_string().as_str() {
            "if" => self.set("when", clause)?,
            "final" => self.set("final_when", clause)?,
            "priority" => self.set("priority", clause)?,
            "detach" => self.event = Some(clause.parse(Ident::parse)?),
            "depend" => self.dependences.extend(clause.parse(dependences)?),
            "shared" => {
                for (mutable, variable) in
                    clause.parse(|input| list(input, |input| Ok((input.parse()?, input.parse()?))))?
                {
                    self.named.add(&variable)?;
                    let reference = match mutable {
                        Some::<Token![mut]>(_) => quote_spanned!(variable.span()=> &mut #variable),
                        None => quote_spanned!(variable.span()=> #variable.__omp_borrow()),
                    };
                    self.captures.extend(quote!(let #variable = #reference;));
                }
            }
            _ => {
                for variable in clause.parse(|input| list(input, Ident::parse))? {
                    self.named.add(&variable)?;
                    self.captures.extend(sharing::copy(name, &variable));
                }
            }
        }
        Ok(())
    }

    fn set(&mut self, method: &str, clause: &Clause) -> Result<()> {
        let (method, value) = (Ident::new(method, clause.name.span()), clause.expression()?);
        self.settings.extend(quote!(.#method(#value)));
        Ok(())
    }

    fn create(self, cx: &Ident, body: &Block) -> TokenStream {
        let Self { mut settings, captures, dependences, event, .. } = self;
        let pair = |(names, deps), (name, dep)| (quote!((#name, #names)), quote!((#dep, #deps)));
        let values = dependences.into_iter().rev().reduce(pair).map(|(names, deps)| {
            settings.extend(quote!(.depend(#deps)));
            quote!(, #names)
        });
        let (method, event) = event.map_or((quote!(task), None), |event| (quote!(detached), Some(quote!(, #event))));
        let builder = quote_spanned!(cx.span()=> #cx.__omp_task());
        quote!({
            #[allow(unused_imports)]
            use ::omp_core::__private::{Borrow as _, InScope as _};
            // The clauses are evaluated before the variables are rebound.
            match #builder #settings {
                __omp_builder => {
                    #captures
                    __omp_builder.#method(move |#[allow(unused_variables)] #cx #values #event| #body)
                }
            }
        })
    }
}

/// A kind, a colon, and then each `Dep` as `name = place`, or as a name that stands for both.
fn dependences(input: ParseStream) -> Result<Vec<(TokenStream, TokenStream)>> {
    let kinds = [("in", "input"), ("out", "output"), ("inout", "inout"), ("mutexinoutset", "mutexinoutset")];
    let (span, method) = keyword(input, &kinds)?;
    let method = Ident::new(method, span);
    input.parse::<Token![:]>()?;
    let each = |item| match item {
        Expr::Assign(assignment) => Ok((assignment.left, assignment.right)),
        Expr::Path(ref name) if name.path.get_ident().is_some() => Ok((Box::new(item.clone()), Box::new(item))),
        _ => Err(Error::new_spanned(item, "expected a name for the lent value, and `=`, before this")),
    };
    let lent = |(name, place): (Box<Expr>, Box<Expr>)| {
        let place = syn::ExprParen { attrs: Vec::new(), paren_token: token::Paren(span), expr: place };
        (quote!(#name), quote!(#place.#method()))
    };
    list(input, Expr::parse)?.into_iter().map(|item| each(item).map(lent)).collect()
}
