//! `#[derive(SpawnBundle)]`: attributes, syntax tree, validation and expansion.

mod ast;
mod attr;
mod builder;
mod bundle;
mod duplicates;
mod recover;
#[cfg(test)]
mod tests;
mod valid;

use proc_macro2::TokenStream;
use quote::quote;
use syn::{DeriveInput, visit_mut::VisitMut};

use crate::{errors::Errors, precedence::KeepPrecedence};

/// Expands as far as it can whatever the errors, so that one mistake gives one message.
pub(crate) fn expand(input: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let Some(mut input) = errors.ok(syn::parse2::<DeriveInput>(input)) else {
        return quote!(#errors);
    };
    KeepPrecedence.visit_derive_input_mut(&mut input);
    let archetype = ast::Archetype::new(&input, &mut errors);
    let findings = valid::check(&input, &archetype, &mut errors);
    let archetype = recover::without_mistakes(archetype, &findings);

    let private = &archetype.private;
    let (builder_type, builder) = if findings.has_named_fields {
        builder::expand(&archetype)
    } else {
        Default::default()
    };
    let bundle = (!findings.derives_bundle).then(|| bundle::expand(&archetype, findings.is_sound));
    let duplicates = duplicates::expand(&archetype);
    quote! {
        #errors
        #builder_type

        #[allow(deprecated, private_interfaces, private_bounds)]
        #[allow(clippy::trait_duplication_in_bounds)]
        const _: () = {
            use #private as __private;

            #builder
            #bundle
            #duplicates
        };
    }
}
