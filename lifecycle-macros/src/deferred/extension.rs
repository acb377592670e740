//! An extension trait's impl for `Commands` or `EntityCommands`, which becomes one for our type too.
//!
//! A method on `&mut self` keeps its body in the impl for our type, and Bevy's type calls that through a
//! loan. Everything else is the same in both.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};
use syn::{
    Block, FnArg, GenericParam, ImplItem, ImplItemFn, ItemImpl, Lifetime, Pat, Path, ReturnType,
    Type, parse_quote, visit_mut::VisitMut,
};

use super::{
    ast::Borrowed,
    fuse::Fuser,
    returns::{Returns, wrap_result},
};
use crate::{errors::Errors, precedence::KeepPrecedence, types};

pub(super) fn expand(
    mut bevys: ItemImpl,
    runtime: &TokenStream,
    errors: &mut Errors,
) -> TokenStream {
    let segment = types::last_segment(&bevys.self_ty)
        .filter(|it| !it.ident.to_string().starts_with("Deferred"));
    let (Some((None, path, _)), Some(segment), Some(kind)) =
        (bevys.trait_.clone(), segment, Borrowed::of(&bevys.self_ty))
    else {
        errors.at(
            &bevys.self_ty,
            "on an `impl`, `#[deferred]` needs a trait for `Commands` or `EntityCommands`: for any \
             other, put it on each method that takes those",
        );
        return quote!(#bevys);
    };

    let mut ours = bevys.clone();
    KeepPrecedence.visit_item_impl_mut(&mut ours);
    let (name, lifetimes) = (kind.our_name(), &segment.arguments);
    *ours.self_ty = Type::Verbatim(quote!(#runtime::#name #lifetimes));
    for (ours, bevys) in ours.items.iter_mut().zip(&mut bevys.items) {
        let (ImplItem::Fn(ours), ImplItem::Fn(bevys)) = (ours, bevys) else {
            continue;
        };
        let mut fuser = Fuser::new(runtime);
        fuser.names.bind_self(kind);
        fuser.fuse(&mut ours.block.stmts);

        let returns = Returns::of(&ours.sig.output, Some(kind));
        if returns == Returns::Handle {
            // The trait names Bevy's type.
            let into = quote!(#runtime::__private::bevys_handle);
            let body = wrap_result(std::mem::take(&mut ours.block.stmts), &into);
            ours.block.stmts = vec![syn::Stmt::Expr(syn::Expr::Verbatim(body), None)];
        }
        if !takes_mut_self(bevys) {
            continue;
        }
        match (returns, &bevys.sig.output) {
            (Returns::Unsupported, ReturnType::Type(_, ty)) => {
                errors.at(ty, super::valid::UNSUPPORTED_RESULT);
                ours.block = parse_quote!({ ::core::unreachable!() });
                ours.attrs.push(parse_quote!(#[allow(unused)]));
            }
            _ => bevys.block = forward(bevys, &path, kind, returns, runtime),
        }
    }
    quote!(#bevys #ours)
}

fn takes_mut_self(method: &ImplItemFn) -> bool {
    let receiver = method.sig.receiver().map(|it| types::bare(&it.ty));
    matches!(receiver, Some(Type::Reference(it)) if it.mutability.is_some())
}

/// The body that calls the method on a loan. The parameters get plain names for it.
fn forward(
    method: &mut ImplItemFn,
    path: &Path,
    kind: Borrowed,
    returns: Returns,
    runtime: &TokenStream,
) -> Block {
    // The lints are those of the body, which has moved.
    method.attrs.retain(|it| !it.path().is_ident("expect"));
    let mut arguments = Vec::new();
    for (place, input) in method.sig.inputs.iter_mut().enumerate() {
        if let FnArg::Typed(param) = input {
            let name = match &*param.pat {
                Pat::Ident(name) if !name.ident.to_string().starts_with('_') => name.ident.clone(),
                _ => format_ident!("argument_{place}", span = Span::mixed_site()),
            };
            *param.pat = parse_quote!(#name);
            param.attrs.retain(|it| it.path().is_ident("cfg"));
            let cfgs = &param.attrs;
            arguments.push(quote!(#(#cfgs)* #name));
        }
    }
    let generics = method
        .sig
        .generics
        .params
        .iter()
        .filter_map(|param| match param {
            GenericParam::Type(it) => Some(&it.ident),
            GenericParam::Const(it) => Some(&it.ident),
            GenericParam::Lifetime(_) => None,
        });
    let mut path = path.clone();
    AnyLifetime.visit_path_mut(&mut path);

    let this = method.sig.receiver().map(|it| it.self_token);
    let (private, name) = (quote!(#runtime::__private), &method.sig.ident);
    let (bound, ours) = (kind.bound(&private), kind.our_name());
    let [loan, outcome] = ["loan", "outcome"].map(|it| Ident::new(it, Span::mixed_site()));
    let lifetimes = if kind == Borrowed::Commands {
        quote!('_, '_)
    } else {
        quote!('_)
    };
    let mut call = quote! {
        <#runtime::#ours<#lifetimes> as #path>::#name::<#(#generics),*>(&mut #loan, #(#arguments),*)
    };
    if method.sig.unsafety.is_some() {
        call = quote!(unsafe { #call });
    }
    let result = match returns {
        Returns::Handle => {
            quote!(let #outcome = #private::bookmark(#call); #private::Resume::resume(#this, #outcome))
        }
        Returns::Same(given) if given == kind => quote!(#call; #this),
        Returns::Same(_) => quote!(#call; #this.commands_mut()),
        Returns::Plain | Returns::Unsupported => call,
    };
    parse_quote!({ let mut #loan = #bound::lend(#this); #result })
}

/// The loan is shorter than the value that it is from.
struct AnyLifetime;

impl VisitMut for AnyLifetime {
    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        if lifetime.ident != "static" {
            *lifetime = Lifetime::new("'_", Span::call_site());
        }
    }
}
