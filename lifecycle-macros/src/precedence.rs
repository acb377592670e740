//! Keeps the meaning of expressions that come from `macro_rules!`.
//!
//! In `$sum * 2`, the fragment is held together by invisible delimiters. rustc ignores those in a
//! procedural macro's output, so they are replaced by parentheses wherever they can matter.

use proc_macro2::Span;
use quote::ToTokens;
use syn::{
    Expr, ExprParen, token,
    visit_mut::{self, VisitMut},
};

pub(crate) struct KeepPrecedence;

impl VisitMut for KeepPrecedence {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        if let Expr::Group(group) = expr
            && can_be_torn_apart(&group.expr)
        {
            // A macro's span keeps `unused_parens` quiet.
            let span = Span::call_site().located_at(group.group_token.span);
            *expr = Expr::Paren(ExprParen {
                attrs: std::mem::take(&mut group.attrs),
                paren_token: token::Paren(span),
                expr: Box::new(std::mem::replace(&mut group.expr, Expr::PLACEHOLDER)),
            });
        }
    }
}

fn can_be_torn_apart(expr: &Expr) -> bool {
    matches!(
        expr,
        Expr::Assign(_)
            | Expr::Binary(_)
            | Expr::Break(_)
            | Expr::Cast(_)
            | Expr::Closure(_)
            | Expr::Field(_)
            | Expr::Range(_)
            | Expr::RawAddr(_)
            | Expr::Reference(_)
            | Expr::Return(_)
            | Expr::Struct(_)
            | Expr::Unary(_)
    ) || is_negative_literal(expr)
}

fn is_negative_literal(expr: &Expr) -> bool {
    matches!(expr, Expr::Lit(it) if it.to_token_stream().to_string().starts_with('-'))
}
