//! What a helper gives back, and how a body's result is caught wherever it is returned.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{
    Expr, ExprAsync, ExprClosure, Item, Lifetime, Macro, ReturnType, Stmt, Type,
    visit_mut::{self, VisitMut},
};

use super::ast::Borrowed;
use crate::{tokens::contains, types};

/// The kind of a helper's result.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Returns {
    /// Nothing that borrows the commands, such as an id.
    Plain,
    /// An `EntityCommands`.
    Handle,
    /// The reference that it was given.
    Same(Borrowed),
    /// A handle inside another type.
    Unsupported,
}

impl Returns {
    /// `Self` is of the kind `this`, in an extension trait.
    pub(super) fn of(output: &ReturnType, this: Option<Borrowed>) -> Self {
        let ReturnType::Type(_, ty) = output else {
            return Self::Plain;
        };
        let is_self = |ty: &Type| types::last_segment(ty).is_some_and(|it| it.ident == "Self");
        let is_recorder = |name: &Ident| {
            Borrowed::named(name).is_some()
                || name == "EntityEntryCommands"
                || (this.is_some() && name == "Self")
        };
        match (types::bare(ty), Borrowed::behind_reference(ty), this) {
            (_, Some(kind), _) => Self::Same(kind),
            (Type::Reference(it), _, Some(kind))
                if it.mutability.is_some() && is_self(&it.elem) =>
            {
                Self::Same(kind)
            }
            (ty, ..) if Borrowed::of(ty) == Some(Borrowed::Entity) => Self::Handle,
            // An associated type is no more of a recorder than any other.
            (Type::Path(it), ..)
                if it.path.segments.len() > 1 && it.path.segments[0].ident == "Self" =>
            {
                Self::Plain
            }
            (ty, ..) if contains(ty.to_token_stream(), &is_recorder) => Self::Unsupported,
            _ => Self::Plain,
        }
    }
}

/// An expression that runs `body`, and gives what it returns to the function `wrapper`.
pub(super) fn wrap_result(mut body: Vec<Stmt>, wrapper: &TokenStream) -> TokenStream {
    let mut catcher = Catcher {
        label: Lifetime::new("'body", Span::mixed_site()),
        wrapper,
        is_used: false,
    };
    let has_tail = body.last().is_some_and(gives_value);
    body.iter_mut()
        .for_each(|stmt| catcher.visit_stmt_mut(stmt));
    // Inside the block, so that the result may borrow from its locals.
    let tail = body.pop_if(|_| has_tail);
    let result = Ident::new("result", Span::mixed_site());
    let tail = tail.map(|tail| quote!(let #result = #wrapper(#tail); #result));
    let label = catcher.is_used.then_some(&catcher.label).into_iter();
    quote!(#(#label:)* { #(#body)* #tail })
}

/// Whether the last statement of a body is its value, and does not plainly diverge.
fn gives_value(last: &Stmt) -> bool {
    let panics = |call: &Macro| {
        let names = ["panic", "todo", "unimplemented", "unreachable"];
        (call.path.segments.last()).is_some_and(|it| names.iter().any(|name| it.ident == name))
    };
    match last {
        Stmt::Local(_) | Stmt::Item(_) | Stmt::Expr(_, Some(_)) => false,
        Stmt::Macro(call) => call.semi_token.is_none() && !panics(&call.mac),
        Stmt::Expr(Expr::Macro(call), _) => !panics(&call.mac),
        Stmt::Expr(Expr::Loop(it), _) => contains(it.to_token_stream(), &|word| word == "break"),
        Stmt::Expr(expr, _) => !matches!(expr, Expr::Return(_) | Expr::Verbatim(_)),
    }
}

/// Turns each `return` of the function itself into a `break`.
struct Catcher<'a> {
    label: Lifetime,
    wrapper: &'a TokenStream,
    is_used: bool,
}

impl VisitMut for Catcher<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        if let Expr::Return(exit) = expr {
            let (wrapper, value) = (self.wrapper, &exit.expr);
            self.is_used = true;
            *expr = Expr::Break(syn::ExprBreak {
                attrs: std::mem::take(&mut exit.attrs),
                break_token: syn::Token![break](exit.return_token.span),
                label: Some(self.label.clone()),
                expr: Some(Box::new(Expr::Verbatim(quote!(#wrapper(#value))))),
            });
        }
    }

    fn visit_expr_closure_mut(&mut self, _: &mut ExprClosure) {}

    fn visit_expr_async_mut(&mut self, _: &mut ExprAsync) {}

    fn visit_item_mut(&mut self, _: &mut Item) {}
}
