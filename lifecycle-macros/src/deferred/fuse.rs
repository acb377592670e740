//! Rewrites each chain of inserts so that the runtime records it as one change, and lets what is
//! passed by value become Bevy's type.
//!
//! Wherever the receiver is not known to be one of our handles, the code is left as it is.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{
    Arm, Block, Expr, ExprClosure, ExprForLoop, ExprIf, ExprLet, ExprMatch, ExprMethodCall,
    ExprWhile, FieldValue, Item, Local, Pat, Stmt, StmtMacro, Type, parse_quote,
    spanned::Spanned,
    visit_mut::{self, VisitMut},
};

use super::{
    ast::{Borrowed, Recorder},
    names::{Kind, Names},
};
use crate::tokens::contains;

/// A longer chain is recorded in several pieces, which bounds the depth of its type.
const MAX_PARTS: usize = 12;

/// Walks a body and rewrites it, keeping track of what each name stands for.
pub(super) struct Fuser<'a> {
    runtime: &'a TokenStream,
    pub(super) names: Names,
}

impl<'a> Fuser<'a> {
    pub(super) fn new(runtime: &'a TokenStream) -> Self {
        Self {
            runtime,
            names: Names::default(),
        }
    }

    pub(super) fn fuse(&mut self, body: &mut [Stmt]) {
        body.iter_mut().for_each(|stmt| self.visit_stmt_mut(stmt));
    }

    fn scoped(&mut self, visit: impl FnOnce(&mut Self)) {
        let depth = self.names.depth();
        visit(self);
        self.names.leave(depth);
    }

    /// Rewrites the chain that ends in `expr`, if there is one, and returns whether there was.
    fn fuse_chain(&mut self, expr: &mut Expr) -> bool {
        let (mut inserts, mut root, mut is_first) = (0, &*expr, false);
        while inserts < MAX_PARTS
            && !is_first
            && let Expr::MethodCall(call) = root
            && is_insert(call)
        {
            inserts += 1;
            root = &call.receiver;
            is_first = self.may_leave_through_handle(&call.args[0]);
        }
        if inserts == 0 || self.names.kind_of(root) != Kind::Handle {
            return false;
        }
        let from_spawn = !is_first && matches!(root, Expr::MethodCall(call) if is_spawn(call));
        let parts = inserts + usize::from(from_spawn);
        if parts > 1 {
            self.rewrite(expr, parts, &mut Vec::new());
            // Attributes belong to the whole statement, not to what is now a receiver.
            let attrs = match expr {
                Expr::MethodCall(call) => std::mem::take(&mut call.attrs),
                _ => Vec::new(),
            };
            *expr = append_call(expr, "end", attrs);
        }
        parts > 1
    }

    /// Such an argument cannot follow another link: a chain that is under way borrows the handle
    /// until it is dropped.
    fn may_leave_through_handle(&self, argument: &Expr) -> bool {
        let tokens = argument.to_token_stream();
        let exits = |word: &Ident| word == "return" || word == "break" || word == "continue";
        contains(tokens.clone(), &exits)
            && contains(tokens, &|name| self.names.kind_of_name(name) != Kind::Other)
    }

    /// Renames the first of the `parts` calls that end in `expr`, and visits their arguments.
    /// `callers` has the lines of the calls after those, last first.
    fn rewrite(&mut self, expr: &mut Expr, parts: usize, callers: &mut Vec<TokenStream>) {
        let Expr::MethodCall(call) = expr else { return };
        let runtime = self.runtime;
        callers.push(if call.method == "insert" {
            let caller = quote_spanned!(call.method.span()=> ::core::panic::Location::caller());
            quote!(#runtime::__private::Some(#caller))
        } else {
            quote!(#runtime::__private::None)
        });
        if parts > 1 {
            self.rewrite(&mut call.receiver, parts - 1, callers);
        } else {
            self.visit_expr_mut(&mut call.receiver);
        }
        for argument in &mut call.args {
            self.visit_expr_mut(argument);
        }
        if parts == 1 {
            self.begin_chain(call, callers);
        }
    }

    /// Turns the first call of a chain into the one that makes room for all of its bundles.
    fn begin_chain(&self, call: &mut ExprMethodCall, callers: &[TokenStream]) {
        let runtime = self.runtime;
        if is_insert(call) {
            call.method = Ident::new("__insert_chain", call.method.span());
        } else {
            if call.args.is_empty() {
                call.args.push(parse_quote!(()));
            }
            if let Some(turbofish) = &mut call.turbofish {
                turbofish.args.push(parse_quote!(_));
                turbofish.args.push(parse_quote!(_));
            }
            call.method = Ident::new("__spawn_chain", call.method.span());
            call.args.push(parse_quote!(&mut #runtime::__private::None));
        }
        let callers = callers.iter().rev();
        call.args
            .push(parse_quote!(&mut #runtime::__private::MaybeUninit::uninit()));
        call.args.push(parse_quote!(const { &[#(#callers),*] }));
    }

    /// Visits an expression whose place may expect Bevy's type.
    fn visit_value(&mut self, value: &mut Expr) {
        let is_owned = self.names.is_owned(value);
        self.visit_expr_mut(value);
        if is_owned {
            // All of it lies at the value, which an error then underlines.
            let span = Span::call_site().located_at(value.span());
            let runtime = self.runtime.clone().into_iter().map(|mut token| {
                token.set_span(token.span().located_at(span));
                token
            });
            let runtime: TokenStream = runtime.collect();
            *value = Expr::Verbatim(quote_spanned! {span=>
                #runtime::__private::pass(&mut #runtime::__private::hold(#value).0)
            });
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
                this.names.bind(pat, Kind::Recorder(Recorder::Commands));
                this.names.note_owned(pat, true);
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
            && self.names.kind_of(&call.receiver) == Kind::Recorder(Recorder::Parallel)
            && let Some(Expr::Closure(closure)) = call.args.first_mut()
        {
            return self.visit_scope(closure);
        }
        match expr {
            Expr::Call(call) => {
                self.visit_expr_mut(&mut call.func);
                call.args.iter_mut().for_each(|it| self.visit_value(it));
            }
            Expr::MethodCall(call) => {
                self.visit_expr_mut(&mut call.receiver);
                call.args.iter_mut().for_each(|it| self.visit_value(it));
            }
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }

    fn visit_field_value_mut(&mut self, field: &mut FieldValue) {
        if self.names.is_owned(&field.expr) {
            field.colon_token.get_or_insert_default();
        }
        self.visit_value(&mut field.expr);
    }

    /// An item sees none of the system's names.
    fn visit_item_mut(&mut self, _: &mut Item) {}

    fn visit_block_mut(&mut self, block: &mut Block) {
        self.scoped(|this| this.fuse(&mut block.stmts));
    }

    fn visit_local_mut(&mut self, local: &mut Local) {
        let (mut kind, mut is_owned) = (Kind::Other, false);
        if let Some(init) = &mut local.init {
            // Under a `cfg`, the name may or may not be rebound.
            if local.attrs.is_empty() {
                (kind, is_owned) = (
                    self.names.kind_of(&init.expr),
                    self.names.gives_owned(&local.pat, &init.expr),
                );
            }
            if matches!(&local.pat, Pat::Type(typed) if Borrowed::of(&typed.ty).is_some())
                && init.diverge.is_none()
            {
                self.visit_value(&mut init.expr);
            } else {
                self.visit_local_init_mut(init);
            }
        }
        self.names.bind(&local.pat, kind);
        self.names.note_owned(&local.pat, is_owned);
    }

    fn visit_expr_let_mut(&mut self, expr: &mut ExprLet) {
        let kind = self.names.kind_of(&expr.expr);
        let is_owned = self.names.gives_owned(&expr.pat, &expr.expr);
        self.visit_expr_mut(&mut expr.expr);
        self.names.bind(&expr.pat, kind);
        self.names.note_owned(&expr.pat, is_owned);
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
            this.names.bind(&expr.pat, Kind::Other);
            this.visit_block_mut(&mut expr.body);
        });
    }

    fn visit_expr_match_mut(&mut self, expr: &mut ExprMatch) {
        let kind = self.names.kind_of(&expr.expr);
        let gives_owned = |arm: &Arm| self.names.gives_owned(&arm.pat, &expr.expr);
        let owned: Vec<_> = expr.arms.iter().map(gives_owned).collect();
        self.visit_expr_mut(&mut expr.expr);
        for (arm, is_owned) in expr.arms.iter_mut().zip(owned) {
            self.scoped(|this| {
                this.names.bind(&arm.pat, kind);
                this.names.note_owned(&arm.pat, is_owned);
                this.visit_arm_mut(arm);
            });
        }
    }

    fn visit_expr_closure_mut(&mut self, closure: &mut ExprClosure) {
        self.scoped(|this| {
            closure
                .inputs
                .iter()
                .for_each(|input| this.names.bind(input, Kind::Other));
            this.visit_expr_mut(&mut closure.body);
        });
    }

    fn visit_stmt_macro_mut(&mut self, stmt: &mut StmtMacro) {
        self.names.forget_in(stmt.mac.tokens.clone());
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
