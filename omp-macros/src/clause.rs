//! The syntax that all clauses share, and errors that say what to write.

use proc_macro2::{Group, Span, TokenStream};
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::{Error, Expr, Ident, Result, Token, token};

/// A clause's name, and an example of it.
pub type Form = (&'static str, &'static str);

/// A name, and what follows it in parentheses.
pub struct Clause {
    pub name: Ident,
    arguments: Option<Group>,
    example: &'static str,
}

/// The clauses that may be given more than once.
const REPEATABLE: [&str; 5] = ["depend", "firstprivate", "private", "reduction", "shared"];

/// Parses clauses, with or without commas between. `forms` are those that the construct has, and `refusals` say what to
/// write for OpenMP's others.
pub fn parse_all(input: ParseStream, forms: &[Form], refusals: &[Form]) -> Result<Vec<Clause>> {
    let mut clauses: Vec<Clause> = Vec::new();
    while input.peek(Ident::peek_any) && !input.peek(Token![for]) && !input.peek(Token![move]) {
        let name = Ident::parse_any(input)?;
        let find = |table: &[Form]| table.iter().find(|(known, _)| name == known).map(|&(_, text)| text);
        let Some(example) = find(forms) else {
            let message = match find(refusals) {
                Some(advice) => format!("`{name}` is not a clause here: {advice}"),
                None => format!("unknown clause `{name}`; write {}", one_of(forms.iter().map(|&(name, _)| name))),
            };
            return Err(Error::new(name.span(), message));
        };
        if !REPEATABLE.iter().any(|repeatable| name == repeatable) && clauses.iter().any(|clause| clause.name == name) {
            return Err(Error::new(name.span(), format!("`{name}` is given twice; remove one")));
        }
        let arguments = input.peek(token::Paren).then(|| input.parse()).transpose()?;
        clauses.push(Clause { name, arguments, example });
        input.parse::<Option<Token![,]>>()?;
    }
    Ok(clauses)
}

fn one_of<'a>(words: impl Iterator<Item = &'a str>) -> String {
    let mut words: Vec<_> = words.map(|word| format!("`{word}`")).collect();
    let last = words.pop().unwrap_or_default();
    format!("{} or {last}", words.join(", "))
}

/// Parses one of the words in `choices`, and returns its span and what it stands for.
pub fn keyword<T: Copy>(input: ParseStream, choices: &[(&str, T)]) -> Result<(Span, T)> {
    let span = input.span();
    let word = Ident::parse_any(input).ok();
    let found = choices.iter().find(|(name, _)| word.as_ref().is_some_and(|word| word == name));
    let expected = || Error::new(span, format!("expected {}", one_of(choices.iter().map(|&(name, _)| name))));
    found.map(|&(_, meaning)| (span, meaning)).ok_or_else(expected)
}

impl Clause {
    /// Parses its arguments. An error shows the example.
    pub fn parse<T>(&self, parser: impl FnOnce(ParseStream) -> Result<T>) -> Result<T> {
        let Some(arguments) = self.arguments.as_ref().filter(|arguments| !arguments.stream().is_empty()) else {
            return Err(self.error(format!("`{}` needs arguments; write `{}`", self.name, self.example)));
        };
        // Parsed with its parentheses, so that an early end is reported at the closing one.
        let within = |outer: ParseStream| {
            let input;
            syn::parenthesized!(input in outer);
            let value = parser(&input)?;
            if input.is_empty() { Ok(value) } else { Err(input.error("unexpected token")) }
        };
        let tokens = TokenStream::from(proc_macro2::TokenTree::from(arguments.clone()));
        within.parse2(tokens).map_err(|error| Error::new(error.span(), format!("{error}, as in `{}`", self.example)))
    }

    pub fn expression(&self) -> Result<Expr> {
        self.parse(|input| input.parse())
    }

    /// For a clause that is only a name.
    pub fn without_arguments(&self) -> Result<()> {
        let refuse = |arguments: &Group| Err(Error::new(arguments.span(), format!("write only `{}`", self.name)));
        self.arguments.as_ref().map_or(Ok(()), refuse)
    }

    pub fn error(&self, message: impl std::fmt::Display) -> Error {
        Error::new(self.name.span(), message)
    }
}

/// One or more of something, with commas between.
pub fn list<T>(input: ParseStream, parser: fn(ParseStream) -> Result<T>) -> Result<Vec<T>> {
    let mut items = vec![parser(input)?];
    while input.parse::<Option<Token![,]>>()?.is_some() && !input.is_empty() {
        items.push(parser(input)?);
    }
    Ok(items)
}
