//! What the names in a body stand for.
//!
//! A macro sees no types, so this knows the recorder, and the handles that come straight from it.
//! A name that may mean something else is [`Kind::Other`].

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use syn::{Block, Expr, ExprMatch, Pat, PatIdent, Stmt, Type, visit::Visit};

use super::ast::{Borrowed, Recorder};
use crate::types;

/// The handle's methods that return it again. Any other may be an extension's, on Bevy's type.
const RETURNS_HANDLE: &str = "\
    add_child add_children add_one_related add_related clear clone_components \
    clone_with_opt_in clone_with_opt_out despawn_children despawn_related \
    detach_all_children detach_all_related detach_child detach_children insert insert_by_id \
    insert_child insert_children insert_if insert_if_neq insert_if_new insert_if_new_and \
    insert_recursive insert_related log_components move_components observe queue \
    queue_handled queue_silenced remove remove_by_id remove_if remove_recursive \
    remove_related remove_with_requires replace_children replace_children_with_difference \
    replace_related replace_related_with_difference retain trigger try_insert \
    try_insert_by_id try_insert_if try_insert_if_new try_insert_if_new_and try_remove \
    try_remove_if with_child with_children with_related with_related_entities";

/// What a name or an expression is known to be.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Recorder(Recorder),
    Handle,
    /// A `Result` or an `Option` of a handle.
    Lookup,
    Other,
}

impl From<Borrowed> for Kind {
    fn from(borrowed: Borrowed) -> Self {
        match borrowed {
            Borrowed::Commands => Self::Recorder(Recorder::Commands),
            Borrowed::Entity => Self::Handle,
        }
    }
}

/// One name in scope.
#[derive(Clone)]
struct Binding {
    name: Ident,
    kind: Kind,
    /// Whether it is surely our type itself, and not a reference to it.
    is_owned: bool,
}

/// The names in scope, innermost last.
#[derive(Clone, Default)]
pub(super) struct Names(Vec<Binding>);

impl Names {
    fn push(&mut self, name: Ident, kind: Kind) {
        self.0.push(Binding {
            name,
            kind,
            is_owned: false,
        });
    }

    fn find(&self, name: &Ident) -> Option<&Binding> {
        self.0.iter().rfind(|it| it.name == *name)
    }

    pub(super) fn depth(&self) -> usize {
        self.0.len()
    }

    /// Ends the scopes that began after `depth`.
    pub(super) fn leave(&mut self, depth: usize) {
        self.0.truncate(depth);
    }

    pub(super) fn bind_parameter(&mut self, pat: &Pat, ty: &Type) {
        match (pat, types::bare(ty)) {
            (Pat::Tuple(pats), Type::Tuple(types))
                if pats.elems.len() == types.elems.len()
                    && !pats.elems.iter().any(|pat| matches!(pat, Pat::Rest(_))) =>
            {
                for (pat, ty) in pats.elems.iter().zip(&types.elems) {
                    self.bind_parameter(pat, ty);
                }
            }
            _ => {
                let recorder = Recorder::of(ty);
                self.bind(pat, recorder.map_or(Kind::Other, Kind::Recorder));
                self.note_owned(pat, recorder == Some(Recorder::Commands));
            }
        }
    }

    pub(super) fn bind_self(&mut self, borrowed: Borrowed) {
        self.push(Ident::new("self", Span::call_site()), borrowed.into());
    }

    /// For the pattern that was bound last.
    pub(super) fn note_owned(&mut self, pat: &Pat, is_owned: bool) {
        match (pat, self.0.last_mut()) {
            (Pat::Ident(name), Some(last)) => {
                last.is_owned = is_owned && name.by_ref.is_none() && last.kind != Kind::Other;
            }
            (Pat::TupleStruct(found), _) if found.elems.len() == 1 => {
                self.note_owned(&found.elems[0], is_owned);
            }
            _ => {}
        }
    }

    /// Whether the name in `pat` gets a recorder or a handle by value, when that matches `value`.
    pub(super) fn gives_owned(&self, pat: &Pat, value: &Expr) -> bool {
        match pat {
            Pat::TupleStruct(_) => self.is_fresh_lookup(value),
            _ => self.is_owned(value),
        }
    }

    fn is_fresh_lookup(&self, expr: &Expr) -> bool {
        matches!(expr, Expr::MethodCall(_)) && self.kind_of(expr) == Kind::Lookup
    }

    /// Whether this is surely a recorder or a handle of ours, by value.
    pub(super) fn is_owned(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Group(group) => self.is_owned(&group.expr),
            Expr::Try(attempt) => self.is_fresh_lookup(&attempt.expr),
            Expr::Path(path) => {
                let binding = path.path.get_ident().and_then(|name| self.find(name));
                binding.is_some_and(|it| it.is_owned)
            }
            Expr::MethodCall(call) => {
                self.kind_of(expr) == Kind::Handle && self.kind_of(&call.receiver) != Kind::Handle
            }
            _ => false,
        }
    }

    /// Brings into scope the names of a pattern that matches a value of `kind`.
    pub(super) fn bind(&mut self, pat: &Pat, kind: Kind) {
        match pat {
            Pat::Ident(name) if name.subpat.is_none() => self.push(name.ident.clone(), kind),
            Pat::TupleStruct(found)
                if kind == Kind::Lookup
                    && (found.path.is_ident("Ok") || found.path.is_ident("Some"))
                    && found.elems.len() == 1 =>
            {
                self.bind(&found.elems[0], Kind::Handle);
            }
            pat => self.visit_pat(pat),
        }
    }

    /// A macro can rebind any name that it is given, unless that is a receiver.
    pub(super) fn forget_in(&mut self, tokens: TokenStream) {
        let mut tokens = tokens.into_iter().peekable();
        while let Some(token) = tokens.next() {
            match (token, tokens.peek()) {
                (TokenTree::Ident(_), Some(TokenTree::Punct(dot))) if dot.as_char() == '.' => {}
                (TokenTree::Ident(name), _) => self.push(name, Kind::Other),
                (TokenTree::Group(group), _) => self.forget_in(group.stream()),
                (TokenTree::Punct(_) | TokenTree::Literal(_), _) => {}
            }
        }
    }

    pub(super) fn kind_of_name(&self, name: &Ident) -> Kind {
        self.find(name).map_or(Kind::Other, |it| it.kind)
    }

    pub(super) fn kind_of(&self, expr: &Expr) -> Kind {
        match expr {
            Expr::Group(group) => self.kind_of(&group.expr),
            Expr::Paren(paren) => self.kind_of(&paren.expr),
            Expr::Reference(reference) => self.kind_of(&reference.expr),
            Expr::Block(block) if block.label.is_none() => self.kind_of_block(&block.block),
            Expr::Try(attempt) if self.kind_of(&attempt.expr) == Kind::Lookup => Kind::Handle,
            Expr::Path(path) => path
                .path
                .get_ident()
                .map_or(Kind::Other, |name| self.kind_of_name(name)),
            Expr::MethodCall(call) => {
                result_of(self.kind_of(&call.receiver), &call.method.to_string())
            }
            Expr::If(branch) => {
                let mut inner = self.clone();
                inner.visit_expr(&branch.cond);
                let otherwise = branch.else_branch.iter().map(|(_, it)| self.kind_of(it));
                agreed(otherwise.chain([inner.kind_of_block(&branch.then_branch)]))
            }
            Expr::Match(choice) => self.kind_of_match(choice),
            _ => Kind::Other,
        }
    }

    fn kind_of_block(&self, block: &Block) -> Kind {
        match &block.stmts[..] {
            [Stmt::Expr(only, None)] => self.kind_of(only),
            _ => Kind::Other,
        }
    }

    fn kind_of_match(&self, choice: &ExprMatch) -> Kind {
        let value = self.kind_of(&choice.expr);
        let exits = |it: &Expr| matches!(it, Expr::Return(_) | Expr::Break(_) | Expr::Continue(_));
        agreed(
            choice
                .arms
                .iter()
                .filter(|arm| !exits(&arm.body))
                .map(|arm| {
                    let mut inner = self.clone();
                    inner.bind(&arm.pat, value);
                    arm.guard
                        .iter()
                        .for_each(|(_, guard)| inner.visit_expr(guard));
                    inner.kind_of(&arm.body)
                }),
        )
    }
}

/// Forgets every name that a piece of syntax may bind.
impl Visit<'_> for Names {
    fn visit_pat_ident(&mut self, pat: &PatIdent) {
        self.push(pat.ident.clone(), Kind::Other);
        syn::visit::visit_pat_ident(self, pat);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.forget_in(call.tokens.clone());
    }
}

fn result_of(receiver: Kind, method: &str) -> Kind {
    match (receiver, method) {
        (Kind::Recorder(Recorder::Commands), "spawn" | "spawn_empty" | "entity")
        | (Kind::Lookup, "unwrap" | "expect") => Kind::Handle,
        (Kind::Recorder(Recorder::Commands), "get_entity" | "get_spawned_entity")
        | (Kind::Lookup, "ok") => Kind::Lookup,
        (Kind::Handle, _) if RETURNS_HANDLE.split(' ').any(|it| it == method) => Kind::Handle,
        _ => Kind::Other,
    }
}

/// The kind that all branches have. A reference to ours could be coerced to Bevy's in another.
fn agreed(branches: impl Iterator<Item = Kind>) -> Kind {
    let agree = |one, other| if one == other { one } else { Kind::Other };
    branches.reduce(agree).unwrap_or(Kind::Other)
}
