//! Replaces a system's parameters, and binds the user's patterns to the recorders.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::{
    Expr, ExprIf, ExprMatch, ExprMethodCall, FnArg, GenericArgument, Pat, PathArguments,
    ReturnType, Stmt, Type, ext::IdentExt, parse_quote, spanned::Spanned,
};

use super::{
    args::Args,
    ast::{self, Function, Recorder},
    fuse::Fuser,
};
use crate::types;

pub(super) fn expand(mut system: Function, args: &Args) -> TokenStream {
    let name = format!("::{}", system.sig.ident.unraw());
    let mut expansion = Expansion {
        args,
        name: quote!(::core::concat!(::core::module_path!(), #name)),
        taken: Vec::new(),
        parts: Vec::new(),
    };
    let mut fuser = Fuser::new(&args.runtime);
    let (mut takes, mut bindings) = (Vec::new(), Vec::new());

    for input in &mut system.sig.inputs {
        let FnArg::Typed(param) = input else { continue };
        fuser.names.bind_parameter(&param.pat, &param.ty);
        if !ast::holds_recorder(&param.ty) {
            continue;
        }
        let attrs = ast::take_attributes(param);
        let cfgs = &param.attrs;

        let (ty, parts, value) = expansion.replace(&param.ty, Some(&param.pat));
        *param.ty = ty;
        let pattern = std::mem::replace(&mut *param.pat, parse_quote!(#parts));
        takes.extend(
            expansion
                .taken
                .drain(..)
                .map(|it| quote!(#(#cfgs)* let mut #it = #it;)),
        );
        bindings.push(quote!(#(#attrs)* let #pattern = #value;));
    }
    fuser.fuse(&mut system.body);

    if let (ReturnType::Default, Some(last)) = (&system.sig.output, system.body.last_mut()) {
        drop_temporaries(last, system.sig.ident.span());
    }

    // Locals drop in reverse, and staged parameters must submit in the order they are written.
    takes.reverse();
    system.insert_prologue(quote!(#(#takes)* #(#bindings)*));
    quote!(#system)
}

/// Before edition 2024, the temporaries of a last expression would outlive the new bindings. A
/// plain call is left alone, since Clippy would object if it diverges.
fn drop_temporaries(last: &mut Stmt, name: Span) {
    if let Stmt::Expr(
        tail @ (Expr::MethodCall(ExprMethodCall { attrs, .. })
        | Expr::If(ExprIf { attrs, .. })
        | Expr::Match(ExprMatch { attrs, .. })),
        None,
    ) = &*last
        && attrs.is_empty()
    {
        // A wrong type is then "expected due to" the function.
        let unit = quote_spanned!(Span::call_site().located_at(name)=> ());
        *last = Stmt::Expr(Expr::Verbatim(quote!(let _: #unit = #tail;)), None);
    }
}

/// What the parameters of one system share while they are replaced.
struct Expansion<'a> {
    args: &'a Args,
    name: TokenStream,
    /// The staged parameters, which the body must own.
    taken: Vec<Ident>,
    /// The names of the new parameters.
    parts: Vec<Ident>,
}

impl Expansion<'_> {
    /// A name that the body cannot see. It reads as the user's, for rustdoc and other attributes.
    fn name_part(&mut self, pat: Option<&Pat>) -> Ident {
        let mut part = match pat {
            Some(Pat::Ident(name)) if !name.ident.to_string().starts_with('_') => {
                name.ident.clone()
            }
            _ => format_ident!("commands"),
        };
        while self.parts.contains(&part) {
            part = format_ident!("{part}_{}", self.parts.len() + 1);
        }
        part.set_span(Span::mixed_site());
        self.parts.push(part.clone());
        part
    }

    /// Returns the new type, a pattern for it, and the value that the user's pattern matches.
    fn replace(&mut self, ty: &Type, pat: Option<&Pat>) -> (Type, TokenStream, TokenStream) {
        if let Type::Tuple(tuple) = types::bare(ty) {
            let (types, patterns, values): (Vec<_>, Vec<_>, Vec<_>) = tuple
                .elems
                .iter()
                .map(|ty| self.replace(ty, None))
                .collect();
            return (
                parse_quote!((#(#types,)*)),
                quote!((#(#patterns,)*)),
                quote!((#(#values,)*)),
            );
        }

        let part = self.name_part(pat);
        let Some(recorder) = Recorder::of(ty) else {
            return (ty.clone(), quote!(#part), quote!(#part));
        };

        let Args {
            queue,
            relaxed,
            runtime,
        } = self.args;
        let lifetimes = lifetimes(ty);
        let (replacement, value) = match (queue, recorder) {
            (None, Recorder::Commands) => (quote!(DeferredCommands<#lifetimes>), quote!(#part)),
            (None, Recorder::Parallel) => {
                (quote!(DeferredParallelCommands<#lifetimes>), quote!(#part))
            }
            (Some(queue), _) => {
                self.taken.push(part.clone());
                let staged = match recorder {
                    Recorder::Commands => quote!(StagedCommands),
                    Recorder::Parallel => quote!(StagedParallelCommands),
                };
                (
                    quote!(__private::#staged<#lifetimes, #queue>),
                    quote!(#part.recorder()),
                )
            }
        };
        let name = &self.name;
        let span = Span::call_site().located_at(ty.span());
        let origin = quote!(&#runtime::__private::Origin { system: #name, relaxed: #relaxed });
        let value = quote_spanned!(span=> #runtime::__private::begin::<#ty, _>(#value, #origin));
        (
            Type::Verbatim(quote!(#runtime::#replacement)),
            quote!(#part),
            value,
        )
    }
}

/// The two lifetimes that the user wrote, or anonymous ones.
fn lifetimes(ty: &Type) -> TokenStream {
    match types::last_segment(ty).map(|segment| &segment.arguments) {
        Some(PathArguments::AngleBracketed(list))
            if list.args.len() == 2
                && list
                    .args
                    .iter()
                    .all(|arg| matches!(arg, GenericArgument::Lifetime(_))) =>
        {
            let args = list.args.iter();
            quote!(#(#args),*)
        }
        _ => quote!('_, '_),
    }
}
