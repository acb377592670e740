//! A helper: a function that takes `&mut Commands` or `&mut EntityCommands`, and then takes ours
//! too.
//!
//! The parameter becomes generic, and the body is lent one of our types for it. A handle that the
//! body returns borrows from that loan, so it is given back as a bookmark, and resumed on the
//! caller's value.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::{
    CapturedParam, Expr, FnArg, GenericArgument, GenericParam, Lifetime, Pat, PatType,
    PathArguments, PreciseCapture, ReturnType, Stmt, Type, parse_quote, spanned::Spanned,
    visit_mut::VisitMut,
};

use super::{
    ast::{self, Borrowed, Function},
    fuse::Fuser,
    returns::{Returns, wrap_result},
};
use crate::types;

/// A parameter that has become generic.
struct Loan {
    name: Ident,
    lifetime: Option<Lifetime>,
}

pub(super) fn expand(mut helper: Function, runtime: &TokenStream) -> TokenStream {
    let private = quote!(#runtime::__private);
    let returns = Returns::of(&helper.sig.output, None);
    let source = sources_of_result(&helper, &returns).pop();
    // A named parameter would have to be spelled out in each turbofish.
    let has_turbofish =
        (helper.sig.generics.params.iter()).any(|it| !matches!(it, GenericParam::Lifetime(_)));
    let is_named = match returns {
        Returns::Handle => !has_turbofish,
        Returns::Same(_) => true,
        Returns::Plain | Returns::Unsupported => false,
    };

    let mut fuser = Fuser::new(runtime);
    let (mut prologue, mut resumed) = (TokenStream::new(), None);
    let caller = Ident::new("__Commands", Span::call_site());
    for (place, input) in helper.sig.inputs.iter_mut().enumerate() {
        let FnArg::Typed(param) = input else { continue };
        let Some(kind) = Borrowed::behind_reference(&param.ty) else {
            continue;
        };
        fuser.names.bind(&param.pat, kind.into());
        let (bound, is_source) = (kind.bound(&private), source == Some(place));
        let name = if is_source {
            caller.clone()
        } else {
            format_ident!("{caller}{place}")
        };
        let mut capture = Capture(&name, false);
        capture.visit_return_type_mut(&mut helper.sig.output);
        let generic = if capture.1 || (is_source && is_named) {
            let generics = &mut helper.sig.generics.params;
            generics.push(parse_quote!(#name: #bound));
            quote!(#name)
        } else {
            quote!(impl #bound)
        };
        let loan = lend(param, place, kind, generic, &private, &mut prologue);
        resumed = resumed.or(is_source.then_some(loan));
    }
    fuser.fuse(&mut helper.body);

    match resumed {
        None => helper.insert_prologue(prologue),
        Some(loan) => return_through(
            &mut helper,
            loan,
            &returns,
            is_named.then_some(caller),
            prologue,
            runtime,
        ),
    }
    quote!(#helper)
}

/// Adds a type parameter to each `use<..>`, which must list all, and notes whether there was one.
struct Capture<'a>(&'a Ident, bool);

impl VisitMut for Capture<'_> {
    fn visit_precise_capture_mut(&mut self, list: &mut PreciseCapture) {
        list.params.push(CapturedParam::Ident(self.0.clone()));
        self.1 = true;
    }
}

/// Makes the parameter `&mut generic`, and adds the statements that bind its pattern to a loan.
fn lend(
    param: &mut PatType,
    place: usize,
    kind: Borrowed,
    generic: TokenStream,
    private: &TokenStream,
    prologue: &mut TokenStream,
) -> Loan {
    let Type::Reference(reference) = types::bare(&param.ty).clone() else {
        unreachable!("a borrowed recorder is behind a reference");
    };
    // It reads as the user's, for rustdoc and other attributes, but the body cannot see it.
    let mut name = match &*param.pat {
        Pat::Ident(name) => name.ident.clone(),
        _ => format_ident!("commands_{place}"),
    };
    name.set_span(Span::mixed_site());
    let local = format_ident!("loan_{place}", span = Span::mixed_site());
    let pattern = std::mem::replace(&mut *param.pat, parse_quote!(#name));
    let (lifetime, original, bound) = (&reference.lifetime, &reference.elem, kind.bound(private));
    *param.ty = Type::Verbatim(quote!(&#lifetime mut #generic));

    let attrs = ast::take_attributes(param);
    let (cfgs, span) = (&param.attrs, Span::call_site().located_at(original.span()));
    prologue.extend(quote_spanned! {span=>
        #(#cfgs)* let _ = #private::mention::<#original>();
        #(#cfgs)* let mut #local = #bound::lend(#name);
        #(#attrs)* let #pattern = &mut #local;
    });
    Loan {
        name,
        lifetime: reference.lifetime,
    }
}

/// The parameters that the result may borrow from.
pub(super) fn sources_of_result(helper: &Function, returns: &Returns) -> Vec<usize> {
    let (wanted, lifetime) = match (returns, &helper.sig.output) {
        (Returns::Handle, ReturnType::Type(_, ty)) => (None, first_lifetime(ty)),
        (&Returns::Same(kind), ReturnType::Type(_, ty)) => (Some(kind), reference_lifetime(ty)),
        _ => return Vec::new(),
    };
    let candidates = helper
        .sig
        .inputs
        .iter()
        .enumerate()
        .filter_map(|(place, input)| {
            let FnArg::Typed(param) = input else {
                return None;
            };
            let kind = Borrowed::behind_reference(&param.ty)?;
            let is_other = lifetime.is_some() && reference_lifetime(&param.ty) != lifetime;
            wanted
                .is_none_or(|it| it == kind)
                .then_some((is_other, place))
        });
    let best = candidates.clone().map(|(is_other, _)| is_other).min();
    (candidates.filter_map(|(is_other, place)| (Some(is_other) == best).then_some(place))).collect()
}

fn reference_lifetime(ty: &Type) -> Option<&Lifetime> {
    match types::bare(ty) {
        Type::Reference(reference) => reference.lifetime.as_ref(),
        _ => None,
    }
}

fn first_lifetime(ty: &Type) -> Option<&Lifetime> {
    match &types::last_segment(ty)?.arguments {
        PathArguments::AngleBracketed(list) => match list.args.first()? {
            GenericArgument::Lifetime(lifetime) => Some(lifetime),
            _ => None,
        },
        _ => None,
    }
}

/// Ends the loans before the result is made from the caller's own value, whose type may be
/// `caller`.
fn return_through(
    helper: &mut Function,
    Loan { name, lifetime }: Loan,
    returns: &Returns,
    caller: Option<Ident>,
    prologue: TokenStream,
    runtime: &TokenStream,
) {
    let ReturnType::Type(_, output) = &mut helper.sig.output else {
        return;
    };
    let private = quote!(#runtime::__private);
    let outcome = Ident::new("outcome", Span::mixed_site());
    let lifetime = lifetime.map_or_else(|| quote!('_), |it| quote!(#it));
    let resume = quote!(#private::Resume::resume(#name, #outcome));
    let (ty, wrapper, result) = match (returns, caller) {
        (Returns::Handle, Some(caller)) => (
            quote!(<#caller as #private::Resume>::Entity<#lifetime>),
            quote!(#private::bookmark),
            resume,
        ),
        (Returns::Handle, None) => (
            quote!(#runtime::DeferredEntityCommands<#lifetime>),
            quote!(#private::bookmark),
            quote!(#private::Into::<#private::Resumed<'_>>::into(#resume).0),
        ),
        (_, caller) => (
            quote!(&#lifetime mut #caller),
            quote!(#private::forget_borrow),
            quote!({ let () = #outcome; #name }),
        ),
    };
    let original = std::mem::replace(&mut **output, Type::Verbatim(ty));
    let original = match types::bare(&original) {
        Type::Reference(reference) => &*reference.elem,
        ty => ty,
    };

    helper.insert_prologue(quote!(let _ = #private::mention::<#original>(); #prologue));
    let body = wrap_result(std::mem::take(&mut helper.body), &wrapper);
    helper.body = vec![Stmt::Expr(
        Expr::Verbatim(quote!(let #outcome = #body; #result)),
        None,
    )];
}
