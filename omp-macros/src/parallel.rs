//! `parallel!`.

use std::num::NonZeroUsize;

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{quote, quote_spanned};
use syn::parse::{Parse, ParseStream};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Error, Expr, ExprClosure, ExprForLoop, Ident, LitInt, PatIdent, Result, Stmt, Token, parse_quote};

use crate::clause::{self, Clause, Form, keyword, list};
use crate::sharing::{self, Named};
use crate::{hidden, jumps};

const CLAUSES: [Form; 12] = [
    ("num_threads", "num_threads(4)"),
    ("if", "if(n > 1000)"),
    ("proc_bind", "proc_bind(spread)"),
    ("schedule", "schedule(dynamic, 8)"),
    ("reproducible", "reproducible(1024)"),
    ("collapse", "collapse(2)"),
    ("reduction", "reduction(+: sum)"),
    ("shared", "shared(a, b)"),
    ("firstprivate", "firstprivate(a, b)"),
    ("private", "private(a, b)"),
    ("context", "context(cx)"),
    ("masked", "masked"),
];

const REFUSALS: [Form; 6] = [
    ("lastprivate", "compute the last iteration's value after the loop, or write it through a `&mut` source"),
    ("nowait", "a region always waits for its team; inside one, write `cx.nowait().for_each(..)`"),
    ("ordered", "write `team().ordered(source, body, in_order)`"),
    ("default", "variables are shared unless a clause names them, and the compiler refuses races; remove it"),
    ("copyin", "write `ThreadPrivate::new(|| value.clone())`"),
    ("depend", "it belongs to `task!`"),
];

#[derive(Default)]
struct Region {
    /// The builder's method calls.
    settings: TokenStream,
    /// Each member's own variables.
    copies: TokenStream,
    /// The uses of shared variables, which only check that they exist.
    mentions: TokenStream,
    reductions: Vec<(Ident, TokenStream)>,
    collapse: Option<LitInt>,
    context: Option<Ident>,
    masked: Option<Span>,
    named: Named,
}

pub fn expand(input: ParseStream) -> Result<TokenStream> {
    let mut region = Region::default();
    clause::parse_all(input, &CLAUSES, &REFUSALS)?.iter().try_for_each(|clause| region.add(clause))?;
    let call = if input.peek(Token![for]) {
        region.run_loop(input.parse()?)?
    } else if input.peek(Token![|]) || input.peek(Token![move]) {
        region.run_closure(input.parse()?)?
    } else {
        return Err(input.error("expected a clause, `|cx| { .. }` or `for item in source { .. }`"));
    };
    Ok(region.with_reductions(call))
}

impl Region {
    fn add(&mut self, clause: &Clause) -> Result<()> {
        let (name, span) = (&clause.name, clause.name.span());
        match name.to_string().as_str() {
            "num_threads" | "reproducible" => self.set(name.clone(), clause.expression()?),
            "if" => self.set(Ident::new("when", span), clause.expression()?),
            "proc_bind" => self.set(name.clone(), clause.parse(proc_bind)?),
            "schedule" => self.set(name.clone(), clause.parse(schedule)?),
            "collapse" => self.collapse = Some(clause.parse(<LitInt as Parse>::parse)?),
            "context" => self.context = Some(clause.parse(Ident::parse)?),
            "masked" => self.masked = Some(clause.without_arguments().map(|()| span)?),
            "reduction" => {
                let (op, variables) = clause.parse(|input| Ok((operator(input)?, list(input, Ident::parse)?)))?;
                for variable in variables {
                    self.named.add(&variable)?;
                    self.reductions.push((variable, op.clone()));
                }
            }
            _ => {
                for variable in clause.parse(|input| list(input, Ident::parse))? {
                    self.named.add(&variable)?;
                    match name == "shared" {
                        true => self.mentions.extend(quote!(let _ = &#variable;)),
                        false => self.copies.extend(sharing::copy(name, &variable)),
                    }
                }
            }
        }
        Ok(())
    }

    fn set(&mut self, method: Ident, value: impl quote::ToTokens) {
        self.settings.extend(quote!(.#method(#value)));
    }

    /// The reductions as nested pairs, of which `part` gives each element. It is given a variable and its position.
    fn nest(&self, part: impl Fn(&Ident, usize) -> TokenStream) -> TokenStream {
        let parts = self.reductions.iter().enumerate().map(|(index, (variable, _))| part(variable, index));
        parts.rev().reduce(|rest, first| quote!((#first, #rest))).unwrap_or_default()
    }

    /// The pattern that binds a member's partial results to the variables' names, and the value that returns them.
    fn partial_results(&self) -> (TokenStream, TokenStream) {
        (self.nest(|variable, _| quote!(mut #variable)), self.nest(|variable, _| quote!(#variable)))
    }

    fn with_reductions(&self, call: TokenStream) -> TokenStream {
        let Self { mentions, reductions, .. } = self;
        if reductions.is_empty() {
            return quote!({ #mentions #call });
        }
        let numbered = |name: &str, index: usize| hidden(&format!("{name}_{index}"));
        let (declare, finish): (TokenStream, TokenStream) = (reductions.iter().enumerate())
            .map(|(index, (variable, op))| {
                let (typed, result) = (numbered("op", index), numbered("result", index));
                let tied = quote_spanned!(op.span()=> ::omp_core::__private::Typed::new(#op, &#variable));
                let place = quote_spanned!(variable.span()=> &mut #variable);
                (quote!(let #typed = #tied;), quote!(#typed.finish(#place, #result);))
            })
            .unzip();
        let each = |name, prefix: TokenStream| {
            self.nest(|_, index| {
                let local = numbered(name, index);
                quote!(#prefix #local)
            })
        };
        let (op, ops, results) = (hidden("op"), each("op", quote!(&)), each("result", quote!()));
        quote!({ #mentions #declare let #op = #ops; let #results = #call; #finish })
    }

    fn run_closure(&self, mut closure: ExprClosure) -> Result<TokenStream> {
        let Self { settings, copies, .. } = self;
        if let Some(span) = self.collapse.as_ref().map(LitInt::span).or(self.context.as_ref().map(Ident::span)) {
            return Err(Error::new(span, "this clause needs a loop; write `for item in source { .. }`, or remove it"));
        }
        if closure.inputs.len() != 1 {
            return Err(Error::new_spanned(&closure, "a region's body takes its context; write `|cx| { .. }`"));
        }
        let (body, op, (pattern, value)) = (&closure.body, hidden("op"), self.partial_results());
        let (method, body) = match (self.masked, self.reductions.is_empty()) {
            (Some(span), false) => {
                return Err(Error::new(span, "only one thread runs a `masked` body; remove `reduction`"));
            }
            (Some(_), true) => (quote!(parallel_masked), quote!(#body)),
            (None, true) => (quote!(parallel), quote!(#body)),
            (None, false) => {
                let start = quote!(#[allow(unused_mut)] let #pattern = ::omp_core::op::Reduce::identity(&#op););
                (quote!(reduce_members), quote!(#start let (): () = #body; #value))
            }
        };
        if !(copies.is_empty() && self.reductions.is_empty()) {
            *closure.body = Expr::Verbatim(quote!({ #copies #body }));
        }
        let team = quote!(::omp_core::team() #settings);
        if self.reductions.is_empty() {
            return Ok(quote!(#team.#method(#closure)));
        }
        Ok(quote!(::omp_core::__private::#method(#team, #op, #closure)))
    }

    fn run_loop(&self, outermost: ExprForLoop) -> Result<TokenStream> {
        let Self { settings, copies, .. } = self;
        if let Some(span) = self.masked {
            return Err(Error::new(span, "a `masked` region has no loop of its own; write `|cx| cx.taskloop(..)`"));
        }
        let (item, source, mut body) = self.collapsed(outermost)?;
        jumps::rewrite(&mut body)?;
        let [op, member, pieces, piece] = ["op", "member", "pieces", "piece"].map(hidden);
        let cx = self.context.as_ref().map_or(quote!(_), |cx| quote!(#cx));
        let run_piece = quote! {
            #piece.for_each(#member, |#cx, #item| {
                let (): () = #body;
                #[allow(unreachable_code)]
                ::omp_core::__private::NextIteration
            });
        };
        let team = quote!(::omp_core::team() #settings);
        if self.reductions.is_empty() {
            let each = quote!(|#member, #pieces| { #copies for #piece in #pieces { #run_piece } });
            return Ok(quote!(::omp_core::__private::for_pieces(#team, #source, #each)));
        }
        let ((pattern, value), so_far) = (self.partial_results(), hidden("so_far"));
        let step = quote!(|#so_far, #piece| { #[allow(unused_mut)] let #pattern = #so_far; #run_piece #value });
        let each = quote!(|#member, #pieces| { #copies #pieces.fold_parts(&#op, #step) });
        Ok(quote!(::omp_core::__private::reduce_pieces(#team, #source, &#op, #each)))
    }

    /// The pattern, the source and the body of a loop, or of the nest that `collapse` covers.
    fn collapsed(&self, outermost: ExprForLoop) -> Result<(TokenStream, TokenStream, Block)> {
        let depth = self.collapse.as_ref().map_or(Ok(NonZeroUsize::MIN), LitInt::base10_parse)?.get();
        let (mut items, mut sources, mut body) = (vec![outermost.pat], vec![outermost.expr], outermost.body);
        while items.len() < depth {
            let [Stmt::Expr(Expr::ForLoop(inner), _)] = &body.stmts[..] else {
                let message = format!("`collapse({depth})` needs {depth} nested loops; write only the next `for` here");
                return Err(Error::new(body.brace_token.span.join(), message));
            };
            // The range leaves the loops around it, where their variables' names might mean earlier variables.
            let (mut outer, range) = (Bindings::default(), &inner.expr);
            items.iter_mut().for_each(|item| outer.visit_pat_mut(item));
            let (outer, unusable) =
                (outer.0, quote!(::omp_core::__private::CollapsedRangesCannotUseAnOuterLoopsVariable));
            let value = hidden("range");
            sources.push(match &outer[..] {
                [] => range.clone(),
                _ => parse_quote!({ #(#[allow(unused_variables)] let #outer = #unusable;)* #[allow(unused_parens)] let #value = #range; #value }),
            });
            items.push(inner.pat.clone());
            body = inner.body.clone();
        }
        Ok(match depth {
            1 => (quote!(#(#items)*), quote!(#(#sources)*), body),
            _ => (quote!([#(#items),*]), quote!(::omp_core::collapse([#(#sources),*])), body),
        })
    }
}

/// The variables that patterns bind.
#[derive(Default)]
struct Bindings(Vec<Ident>);

impl VisitMut for Bindings {
    fn visit_pat_ident_mut(&mut self, pattern: &mut PatIdent) {
        self.0.push(pattern.ident.clone());
        visit_mut::visit_pat_ident_mut(self, pattern);
    }
}

fn proc_bind(input: ParseStream) -> Result<TokenStream> {
    let (span, policy) = keyword(input, &[("primary", "Primary"), ("close", "Close"), ("spread", "Spread")])?;
    let policy = Ident::new(policy, span);
    Ok(quote!(::omp_core::ProcBind::#policy))
}

fn schedule(input: ParseStream) -> Result<TokenStream> {
    let kinds =
        [("static", "Static"), ("dynamic", "Dynamic"), ("guided", "Guided"), ("auto", "Auto"), ("runtime", "Runtime")];
    let (span, kind) = keyword(input, &kinds)?;
    let chunk: Option<Expr> = input.parse::<Option<Token![,]>>()?.map(|_| input.parse()).transpose()?;
    let (kind, chunk) = match (kind, chunk) {
        ("Auto" | "Runtime", Some(chunk)) => {
            return Err(Error::new_spanned(chunk, "only `static`, `dynamic` and `guided` take a chunk size"));
        }
        ("Static", Some(chunk)) => ("Cyclic", quote!((#chunk))),
        (_, Some(chunk)) => (kind, quote!((#chunk))),
        ("Dynamic" | "Guided", None) => (kind, quote!((1))),
        (_, None) => (kind, quote!()),
    };
    let kind = Ident::new(kind, span);
    Ok(quote!(::omp_core::Schedule::#kind #chunk))
}

/// A reduction's operator, and the colon after it. A name other than `min` and `max` is a variable that holds one.
fn operator(input: ParseStream) -> Result<TokenStream> {
    let (span, mut text, mut variable) = (input.span(), String::new(), None);
    while !input.is_empty() && !input.peek(Token![:]) {
        let token: TokenTree = input.parse()?;
        variable = if let (TokenTree::Ident(name), "") = (&token, &*text) { Some(name.clone()) } else { None };
        text += &token.to_string();
    }
    let name = match (text.as_str(), variable) {
        ("+", _) => "Sum",
        ("*", _) => "Product",
        ("&", _) => "BitAnd",
        ("|", _) => "BitOr",
        ("^", _) => "BitXor",
        ("&&", _) => "And",
        ("||", _) => "Or",
        ("min", _) => "Min",
        ("max", _) => "Max",
        (_, Some(variable)) if input.parse::<Token![:]>().is_ok() => return Ok(quote_spanned!(span=> &#variable)),
        _ => {
            let choices = "`+`, `*`, `&`, `|`, `^`, `&&`, `||`, `min`, `max` or a variable that holds an operator";
            return Err(Error::new(span, format!("expected {choices}, and then a colon")));
        }
    };
    input.parse::<Token![:]>()?;
    let name = Ident::new(name, span);
    Ok(quote_spanned!(span=> ::omp_core::op::#name))
}
