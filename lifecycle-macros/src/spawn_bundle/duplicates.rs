//! Impls from which rustc finds a component that is held twice under different spellings.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;

use super::ast::{self, Archetype, generated_at};

pub(super) fn expand(archetype: &Archetype) -> TokenStream {
    let ty = &archetype.ty;
    let (params, clause) = archetype.generics_with([], []);
    let (mut impls, mut checks) = (Vec::new(), Vec::new());
    // For `NestedIn`: what an outer archetype must hold once, each at a place to be inferred.
    let (mut places, mut bounds) = (Vec::new(), Vec::new());

    for field in archetype.fields.iter().filter(|field| !field.is_repeat) {
        for member in field.members() {
            if field.attrs.nested.is_some() && archetype.is_opaque(member) {
                // Its components depend on a generic argument, so they are left to Bevy's check.
                continue;
            }
            let (index, span) = (places.len(), generated_at(member.span()));
            let place = format_ident!("__Place{index}");
            let holds = quote_spanned!(span=> __private::HoldsEachComponentOnlyOnce);

            if field.attrs.nested.is_some() {
                let (params, clause) = archetype.generics_with(
                    [format_ident!("__C"), format_ident!("__Place")],
                    [quote!(#member: #holds<__C, __Place>)],
                );
                impls.push(quote_spanned! {span=>
                    impl #params #holds<__C, __private::InField<#index, __Place>> for #ty #clause {}
                });
                bounds.push(quote!(#member: __private::NestedIn<__Outer, #place>));
                checks.push(quote_spanned! {span=>
                    __private::a_nested_archetype_repeats_a_component::<#member, #ty, _>();
                });
            } else {
                // A generic type could overlap with any other, so it gets a place of its own.
                let arguments = if ast::mentions(member.to_token_stream(), &archetype.generics) {
                    quote!(#member, __private::InField<#index, __private::Own>)
                } else {
                    // Through an alias, a misspelt type gives one error and not two.
                    let alias = format_ident!("__Member{index}");
                    impls.push(quote!(type #alias = #member;));
                    quote!(#alias)
                };
                let ty = respan(ty, span);
                impls.push(
                    quote_spanned!(span=> impl #params #holds<#arguments> for #ty #clause {}),
                );
                bounds.push(quote!(__Outer: #holds<#member, #place>));
            }
            places.push(place);
        }
    }

    let checks =
        (!checks.is_empty()).then(|| quote!(fn __check #params () #clause { #(#checks)* }));
    let outer = [format_ident!("__Outer")].into_iter().chain(places.clone());
    let (nested_params, nested_clause) = archetype.generics_with(outer, bounds);
    // With the derive's own span, rustc would advise implementing this by hand.
    let nested_in = quote_spanned! {archetype.name.span()=>
        impl #nested_params __private::NestedIn<__Outer, (#(#places,)*)> for #ty #nested_clause {}
    };
    quote!(#(#impls)* #nested_in #checks)
}

/// Moves `tokens` to `span`, so that an error about the whole impl underlines only the field.
fn respan(tokens: &TokenStream, span: proc_macro2::Span) -> TokenStream {
    let tokens = tokens.clone().into_iter().map(|mut token| {
        token.set_span(span);
        token
    });
    tokens.collect()
}
