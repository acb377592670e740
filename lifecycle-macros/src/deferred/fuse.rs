//! Rewrites each chain of inserts so that the runtime records it as one change.
//!
//! A macro sees no types, so this follows names: it knows the recorder, and the handles that come
//! straight from it. Wherever a name may mean something else, the code is left as it is.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{format_ident, quote};
use syn::{
    Arm, Block, Expr, ExprClosure, ExprForLoop, ExprIf, ExprLet, ExprMethodCall, ExprWhile, Item,
    Local, Pat, PatIdent, Stmt, StmtMacro, Type, parse_quote,
    visit::Visit,
    visit_mut::{self, VisitMut},
};

use super::ast::Recorder;
use crate::types;

/// A longer chain is recorded in several pieces, which bounds the code built for its tails.
const MAX_PARTS: usize = 12;

/// The handle's methods that return it again, and are common before an insert.
const RETURNS_HANDLE: &[&str] = &[
    "insert",
    "insert_if",
    "insert_if_new",
    "try_insert",
    "try_insert_if",
    "try_insert_if_new",
    "remove",
    "remove_if",
    "try_remove",
    "try_remove_if",
    "observe",
    "add_child",
    "add_children",
    "with_child",
    "with_children",
];

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Recorder(Recorder),
    Handle,
    Other,
}

pub(super) struct Fuser<'a> {
    runtime: &'a TokenStream,
    /// The names in scope, innermost last.
    names: Vec<(Ident, Kind)>,
}

impl<'a> Fuser<'a> {
    pub(super) fn new(runtime: &'a TokenStream) -> Self {
        Self {
            runtime,
            names: Vec::new(),
        }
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
            _ => self.bind(pat, Recorder::of(ty).map_or(Kind::Other, Kind::Recorder)),
        }
    }

    pub(super) fn fuse(&mut self, body: &mut [Stmt]) {
        body.iter_mut().for_each(|stmt| self.visit_stmt_mut(stmt));
    }

    /// Brings a pattern's names into scope. Only a lone name takes `kind`.
    fn bind(&mut self, pat: &Pat, kind: Kind) {
        struct Names<'a>(&'a mut Vec<(Ident, Kind)>);
        impl Visit<'_> for Names<'_> {
            fn visit_pat_ident(&mut self, pat: &PatIdent) {
                self.0.push((pat.ident.clone(), Kind::Other));
                syn::visit::visit_pat_ident(self, pat);
            }

            fn visit_macro(&mut self, call: &syn::Macro) {
                forget_names_in(call.tokens.clone(), self.0);
            }
        }

        match pat {
            Pat::Ident(name) if name.subpat.is_none() => {
                self.names.push((name.ident.clone(), kind))
            }
            pat => Names(&mut self.names).visit_pat(pat),
        }
    }

    /// [`bind`](Self::bind), for `let pat = value`, which may unpack the result of `get_entity`.
    fn bind_to(&mut self, pat: &Pat, value: Kind, is_lookup: bool) {
        match pat {
            Pat::TupleStruct(ok) if is_lookup && ok.path.is_ident("Ok") && ok.elems.len() == 1 => {
                self.bind(&ok.elems[0], Kind::Handle);
            }
            pat => self.bind(pat, value),
        }
    }

    fn scoped(&mut self, visit: impl FnOnce(&mut Self)) {
        let depth = self.names.len();
        visit(self);
        self.names.truncate(depth);
    }

    fn kind_of(&self, expr: &Expr) -> Kind {
        match expr {
            Expr::Group(group) => self.kind_of(&group.expr),
            Expr::Paren(paren) => self.kind_of(&paren.expr),
            Expr::Try(attempt) if self.is_lookup(&attempt.expr) => Kind::Handle,
            Expr::Path(path) => {
                let mut names = self.names.iter().rev();
                let found = names.find(|(name, _)| path.path.is_ident(name));
                found.map_or(Kind::Other, |&(_, kind)| kind)
            }
            Expr::MethodCall(call) => {
                let method = call.method.to_string();
                match (self.kind_of(&call.receiver), method.as_str()) {
                    (Kind::Recorder(Recorder::Commands), "spawn" | "spawn_empty" | "entity") => {
                        Kind::Handle
                    }
                    (Kind::Handle, method) if RETURNS_HANDLE.contains(&method) => Kind::Handle,
                    (_, "unwrap" | "expect") if self.is_lookup(&call.receiver) => Kind::Handle,
                    _ => Kind::Other,
                }
            }
            _ => Kind::Other,
        }
    }

    fn is_lookup(&self, expr: &Expr) -> bool {
        matches!(expr, Expr::MethodCall(call)
            if (call.method == "get_entity" || call.method == "get_spawned_entity")
                && self.kind_of(&call.receiver) == Kind::Recorder(Recorder::Commands))
    }

    /// Rewrites the chain that ends in `expr`, if there is one, and returns whether there was.
    fn fuse_chain(&mut self, expr: &mut Expr) -> bool {
        let (mut inserts, mut root) = (0, &*expr);
        while inserts < MAX_PARTS
            && let Expr::MethodCall(call) = root
            && is_insert(call)
        {
            inserts += 1;
            root = &call.receiver;
        }
        if inserts == 0 || self.kind_of(root) != Kind::Handle {
            return false;
        }
        let from_spawn = matches!(root, Expr::MethodCall(call) if is_spawn(call));
        let parts = inserts + usize::from(from_spawn);
        if parts > 1 {
            self.rewrite(expr, parts);
            // Attributes belong to the whole statement, not to what is now a receiver.
            let attrs = match expr {
                Expr::MethodCall(call) => std::mem::take(&mut call.attrs),
                _ => Vec::new(),
            };
            *expr = append_call(expr, "end", attrs);
        }
        parts > 1
    }

    /// Renames the first of the `parts` calls that end in `expr`, and visits their arguments.
    fn rewrite(&mut self, expr: &mut Expr, parts: usize) {
        let Expr::MethodCall(call) = expr else { return };
        if parts > 1 {
            self.rewrite(&mut call.receiver, parts - 1);
        } else {
            self.visit_expr_mut(&mut call.receiver);
        }
        call.args
            .iter_mut()
            .for_each(|arg| self.visit_expr_mut(arg));
        if parts > 1 {
            return;
        }
        if is_insert(call) {
            call.method = format_ident!("__{}_chain", call.method, span = call.method.span());
        } else {
            if call.args.is_empty() {
                call.args.push(parse_quote!(()));
            }
            call.method = Ident::new("__spawn_chain", call.method.span());
            *expr = append_call(expr, "start", Vec::new());
        }
    }

    /// Visits the closure given to `command_scope`, whose parameter is a recorder.
    fn visit_scope(&mut self, closure: &mut ExprClosure) {
        self.scoped(|this| {
            for input in &mut closure.inputs {
                let pat = match input {
                    Pat::Type(typed) => {
                        if Recorder::of(&typed.ty) == Some(Recorder::Commands) {
                            let (runtime, ty) = (this.runtime, &typed.ty);
                            // Naming the user's type keeps their import in use.
                            *typed.ty = Type::Verbatim(quote! {
                                <#ty as #runtime::__private::Scoped>::Recorder<'_, '_>
                            });
                        }
                        &*typed.pat
                    }
                    pat => pat,
                };
                this.bind(pat, Kind::Recorder(Recorder::Commands));
            }
            this.visit_expr_mut(&mut closure.body);
        });
    }
}

impl VisitMut for Fuser<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if self.fuse_chain(expr) {
            return;
        }
        if let Expr::MethodCall(call) = expr
            && call.method == "command_scope"
            && self.kind_of(&call.receiver) == Kind::Recorder(Recorder::Parallel)
            && let Some(Expr::Closure(closure)) = call.args.first_mut()
        {
            return self.visit_scope(closure);
        }
        visit_mut::visit_expr_mut(self, expr);
    }

    /// An item sees none of the system's names.
    fn visit_item_mut(&mut self, _: &mut Item) {}

    fn visit_block_mut(&mut self, block: &mut Block) {
        self.scoped(|this| this.fuse(&mut block.stmts));
    }

    fn visit_local_mut(&mut self, local: &mut Local) {
        let (mut kind, mut is_lookup) = (Kind::Other, false);
        if let Some(init) = &mut local.init {
            // Under a `cfg`, the name may or may not be rebound.
            if local.attrs.is_empty() {
                (kind, is_lookup) = (self.kind_of(&init.expr), self.is_lookup(&init.expr));
            }
            self.visit_local_init_mut(init);
        }
        self.bind_to(&local.pat, kind, is_lookup);
    }

    fn visit_expr_let_mut(&mut self, expr: &mut ExprLet) {
        let is_lookup = self.is_lookup(&expr.expr);
        self.visit_expr_mut(&mut expr.expr);
        self.bind_to(&expr.pat, Kind::Other, is_lookup);
    }

    fn visit_expr_if_mut(&mut self, expr: &mut ExprIf) {
        self.scoped(|this| {
            this.visit_expr_mut(&mut expr.cond);
            this.visit_block_mut(&mut expr.then_branch);
        });
        if let Some((_, otherwise)) = &mut expr.else_branch {
            self.visit_expr_mut(otherwise);
        }
    }

    fn visit_expr_while_mut(&mut self, expr: &mut ExprWhile) {
        self.scoped(|this| visit_mut::visit_expr_while_mut(this, expr));
    }

    fn visit_expr_for_loop_mut(&mut self, expr: &mut ExprForLoop) {
        self.visit_expr_mut(&mut expr.expr);
        self.scoped(|this| {
            this.bind(&expr.pat, Kind::Other);
            this.visit_block_mut(&mut expr.body);
        });
    }

    fn visit_arm_mut(&mut self, arm: &mut Arm) {
        self.scoped(|this| {
            this.bind(&arm.pat, Kind::Other);
            visit_mut::visit_arm_mut(this, arm);
        });
    }

    fn visit_expr_closure_mut(&mut self, closure: &mut ExprClosure) {
        self.scoped(|this| {
            closure
                .inputs
                .iter()
                .for_each(|input| this.bind(input, Kind::Other));
            this.visit_expr_mut(&mut closure.body);
        });
    }

    /// A macro in statement position can rebind any name that it is given.
    fn visit_stmt_macro_mut(&mut self, stmt: &mut StmtMacro) {
        forget_names_in(stmt.mac.tokens.clone(), &mut self.names);
    }
}

fn forget_names_in(tokens: TokenStream, names: &mut Vec<(Ident, Kind)>) {
    for token in tokens {
        match token {
            TokenTree::Ident(name) => names.push((name, Kind::Other)),
            TokenTree::Group(group) => forget_names_in(group.stream(), names),
            TokenTree::Punct(_) | TokenTree::Literal(_) => {}
        }
    }
}

fn is_insert(call: &ExprMethodCall) -> bool {
    (call.method == "insert" || call.method == "try_insert")
        && call.args.len() == 1
        && call.turbofish.is_none()
}

fn is_spawn(call: &ExprMethodCall) -> bool {
    (call.method == "spawn" && call.args.len() == 1)
        || (call.method == "spawn_empty" && call.args.is_empty())
}

/// `receiver.method()`, placed at the receiver's last call so that errors point at the user's line.
fn append_call(receiver: &mut Expr, method: &str, attrs: Vec<syn::Attribute>) -> Expr {
    let span = match receiver {
        Expr::MethodCall(call) => call.paren_token.span.close(),
        _ => Span::call_site(),
    };
    Expr::MethodCall(ExprMethodCall {
        attrs,
        receiver: Box::new(std::mem::replace(receiver, Expr::PLACEHOLDER)),
        dot_token: syn::Token![.](span),
        method: Ident::new(method, span),
        turbofish: None,
        paren_token: syn::token::Paren(span),
        args: syn::punctuated::Punctuated::new(),
    })
}
