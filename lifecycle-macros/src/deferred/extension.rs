//! An extension trait's impl for `Commands` or `EntityCommands`, which becomes one for our type
//! too.
//!
//! A method on `&mut self` keeps its body in the impl for our type, and Bevy's type calls that
//! through a loan, where the signature lets it. Everything else is the same in both.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};
use syn::{
    Block, FnArg, GenericParam, ImplItem, ImplItemFn, ItemImpl, Lifetime, Pat, Path, PathArguments,
    Signature, Token, Type, TypeReference, parse_quote,
    visit::{self, Visit},
    visit_mut::VisitMut,
};

use super::{
    ast::{self, Borrowed},
    fuse::Fuser,
    returns::{Returns, wrap_result},
};
use crate::{precedence::KeepPrecedence, tokens::contains, types};

/// What an `impl` is for.
pub(super) struct Target {
    /// The trait.
    path: Path,
    pub(super) kind: Borrowed,
    /// The lifetimes of Bevy's type, as they are written.
    lifetimes: PathArguments,
}

impl Target {
    /// `None` unless the `impl` is that of a trait for one of Bevy's two types.
    pub(super) fn of(item: &ItemImpl) -> Option<Self> {
        let Some((None, path, _)) = &item.trait_ else {
            return None;
        };
        let segment = types::last_segment(&item.self_ty)
            .filter(|it| !it.ident.to_string().starts_with("Deferred"))?;
        Some(Self {
            path: path.clone(),
            kind: Borrowed::named(&segment.ident)?,
            lifetimes: segment.arguments.clone(),
        })
    }
}

pub(super) fn expand(mut bevys: ItemImpl, target: Target, runtime: &TokenStream) -> TokenStream {
    let Target {
        path,
        kind,
        lifetimes,
    } = target;
    let mut ours = bevys.clone();
    KeepPrecedence.visit_item_impl_mut(&mut ours);
    let name = kind.our_name();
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
        let Some(this) = forwarded_self(&bevys.sig, returns) else {
            continue;
        };
        if returns == Returns::Same(kind) {
            // The body may end in a call that gives Bevy's type.
            let forget = quote!(#runtime::__private::forget_borrow);
            let body = wrap_result(std::mem::take(&mut ours.block.stmts), &forget);
            let body = syn::Expr::Verbatim(quote!(let () = #body; #this));
            ours.block.stmts = vec![syn::Stmt::Expr(body, None)];
        }
        if returns == Returns::Unsupported {
            // Validation has reported it, and the body would only add errors.
            ours.block = parse_quote!({ ::core::unreachable!() });
            ours.attrs.push(parse_quote!(#[allow(unused)]));
        } else {
            bevys.block = forward(bevys, &path, kind, returns, runtime);
        }
    }
    quote!(#bevys #ours)
}

/// The `self` of a method that Bevy's type is to forward to ours.
pub(super) fn forwarded_self(sig: &Signature, returns: Returns) -> Option<Token![self]> {
    let receiver = sig.receiver()?;
    let is_mut =
        matches!(types::bare(&receiver.ty), Type::Reference(it) if it.mutability.is_some());
    (is_mut && can_forward(sig, returns)).then_some(receiver.self_token)
}

/// Not if an argument is tied to `Self`, or if the result borrows in a way that cannot be resumed.
fn can_forward(sig: &Signature, returns: Returns) -> bool {
    let (params, generics) = (sig.inputs.iter().skip(1), &sig.generics);
    let (bounds, mut others) = (&generics.where_clause, params.clone());
    let takes_self = contains(quote!(#(#params)* #generics #bounds), &|it| it == "Self");
    let may_borrow_elsewhere = match returns {
        Returns::Plain => {
            let mut borrows = Borrows(false);
            borrows.visit_return_type(&sig.output);
            borrows.0
        }
        Returns::Handle | Returns::Same(_) => others.any(
            |it| matches!(it, FnArg::Typed(it) if Borrowed::behind_reference(&it.ty).is_some()),
        ),
        Returns::Unsupported => false,
    };
    !takes_self && !may_borrow_elsewhere
}

/// Whether a type has a lifetime other than `'static`.
struct Borrows(bool);

impl Visit<'_> for Borrows {
    fn visit_lifetime(&mut self, lifetime: &Lifetime) {
        self.0 |= lifetime.ident != "static";
    }

    fn visit_type_reference(&mut self, reference: &TypeReference) {
        self.0 |= reference.lifetime.is_none();
        visit::visit_type_reference(self, reference);
    }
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
            ast::take_attributes(param);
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
        Returns::Handle => quote! {
            let #outcome = #private::bookmark(#call);
            #private::Resume::resume(#this, #outcome)
        },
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
