//! Jumps out of a parallel loop's body, which becomes a closure.

use syn::visit_mut::{self, VisitMut};
use syn::{Block, Error, Expr, Item, Result, parse_quote_spanned};

/// Makes each `continue` of the loop end the closure, and refuses the other ways out.
pub fn rewrite(body: &mut Block) -> Result<()> {
    let mut jumps = Jumps { inner_loops: 0, error: None };
    jumps.visit_block_mut(body);
    jumps.error.map_or(Ok(()), Err)
}

struct Jumps {
    inner_loops: usize,
    error: Option<Error>,
}

impl Jumps {
    fn refuse(&mut self, jump: &str, span: proc_macro2::Span) {
        let message =
            format!("`{jump}` cannot leave a parallel loop; write `team().try_for_each(..)`, and return an `Err`");
        self.error.get_or_insert(Error::new(span, message));
    }
}

impl VisitMut for Jumps {
    fn visit_item_mut(&mut self, _: &mut Item) {}

    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        let is_loop = matches!(expression, Expr::ForLoop(_) | Expr::Loop(_) | Expr::While(_));
        match expression {
            Expr::Closure(_) | Expr::Async(_) => return,
            Expr::Continue(jump) if self.inner_loops == 0 && jump.label.is_none() => {
                let span = jump.continue_token.span;
                return *expression = parse_quote_spanned!(span=> return ::omp_core::__private::NextIteration);
            }
            Expr::Break(jump) if self.inner_loops == 0 && jump.label.is_none() => {
                self.refuse("break", jump.break_token.span)
            }
            Expr::Return(jump) => self.refuse("return", jump.return_token.span),
            Expr::Try(jump) => self.refuse("?", jump.question_token.span),
            _ => {}
        }
        self.inner_loops += usize::from(is_loop);
        visit_mut::visit_expr_mut(self, expression);
        self.inner_loops -= usize::from(is_loop);
    }
}
