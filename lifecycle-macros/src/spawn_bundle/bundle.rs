//! Bevy's three bundle traits.
//!
//! The `unsafe` here has call-site spans, which is what lets it pass `forbid(unsafe_code)`. It is
//! sound because `component_ids`, `get_components` and `from_components` visit the same fields in
//! the same order, each once, and because the struct is neither packed nor `Drop`.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};

use super::ast::{Archetype, Field};

/// Without `is_sound`, an error has been reported, and the impls only keep others from following.
pub(super) fn expand(archetype: &Archetype, is_sound: bool) -> TokenStream {
    let fields = if is_sound { &archetype.fields[..] } else { &[] };
    let (optional, fixed): (Vec<_>, Vec<_>) = fields.iter().partition(|field| field.is_optional);

    let ty = &archetype.ty;
    let (params, clause) = archetype.generics_with([], []);
    let bundle = bundle(archetype, &fixed);
    let dynamic = dynamic_bundle(archetype, fields, &fixed);
    // Bevy's derive never runs its fields' effects, and demands this trait of each field. Leaving
    // it out is what stops an optional component from being lost there.
    let from_components = (is_sound && optional.is_empty()).then(|| from_components(archetype));
    let check = check_generic_fields(archetype, fields);
    let layout = is_sound.then(|| check_layout(archetype));
    quote! {
        impl #params __private::SpawnBundleMustNotImplementDrop for #ty #clause {}
        #layout
        #check
        #bundle
        #dynamic
        #from_components
    }
}

/// A later attribute can change the struct after the derive has seen it. This compiles only if the
/// struct still has these fields as its own, and each is aligned.
fn check_layout(archetype: &Archetype) -> TokenStream {
    let (ty, whole) = (&archetype.ty, local("_whole"));
    let (params, clause) = archetype.generics_with([], []);
    let fields = archetype.fields.iter().enumerate().map(|(place, field)| {
        let (name, binding) = (field.name, local(&format!("_field_{place}")));
        quote!(#name: ref #binding)
    });
    quote! {
        trait __Layout { fn check(#whole: &Self); }
        impl #params __Layout for #ty #clause {
            fn check(#whole: &Self) { let Self { #(#fields,)* .. } = *#whole; }
        }
    }
}

/// What a generic struct needs in order to be a bundle.
fn bounds<'a>(archetype: &'a Archetype) -> impl Iterator<Item = TokenStream> + 'a {
    let ty = &archetype.ty;
    let generic = archetype.fields.iter().filter(|field| field.is_generic);
    let own = (!archetype.generics.params.is_empty())
        .then(|| quote!(#ty: __private::Send + __private::Sync + 'static));
    generic
        .map(|Field { bundle, .. }| quote!(#bundle: __private::Bundle))
        .chain(own)
}

/// A generic field is only a bound on the impls. This finds one such as `Vec<T>`, which is no
/// bundle even where each parameter is a component.
fn check_generic_fields(archetype: &Archetype, fields: &[Field]) -> Option<TokenStream> {
    let generic = fields.iter().filter(|field| field.is_generic);
    let (opaque, known): (Vec<_>, Vec<_>) = generic
        .flat_map(Field::members)
        .partition(|ty| archetype.is_opaque(ty));
    let Archetype { generics, ty, .. } = archetype;
    let lifetimes = generics
        .lifetimes()
        .map(|it| &it.lifetime)
        .map(|it| quote!(#it: 'static));
    let types = generics
        .type_params()
        .map(|it| &it.ident)
        .map(|it| quote!(#it: __private::Component));
    let opaque = opaque.iter().map(|it| quote!(#it: __private::Component));
    let (params, clause) = archetype.generics_with([], lifetimes.chain(types).chain(opaque));
    (!known.is_empty()).then(|| {
        quote! {
            trait __Fields { fn check(); }
            impl #params __Fields for #ty #clause {
                fn check() { #(let _ = <#known as __private::Field>::look_up;)* }
            }
        }
    })
}

fn local(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

fn bundle(archetype: &Archetype, fixed: &[&Field]) -> TokenStream {
    let (ty, arguments) = (&archetype.ty, archetype.arguments());
    let (params, clause) = archetype.generics_with([], bounds(archetype));
    let types: Vec<_> = fixed.iter().map(|field| &field.bundle).collect();
    let (components, ids) = (local("_components"), local("_ids"));
    quote! {
        #[automatically_derived]
        unsafe impl #params __private::Bundle for #ty #clause {
            fn component_ids(
                #components: &mut __private::ComponentsRegistrator<'_>,
            ) -> impl __private::Iterator<Item = __private::ComponentId> + use<#(#arguments),*> {
                let mut #ids = __private::Vec::new();
                #(<#types as __private::Field>::register(#components, &mut #ids);)*
                __private::IntoIterator::into_iter(#ids)
            }

            fn get_component_ids(
                #components: &__private::Components,
            ) -> impl __private::Iterator<Item = __private::Option<__private::ComponentId>> {
                let mut #ids = __private::Vec::new();
                #(<#types as __private::Field>::look_up(#components, &mut #ids);)*
                __private::IntoIterator::into_iter(#ids)
            }
        }
    }
}

fn dynamic_bundle(archetype: &Archetype, fields: &[Field], fixed: &[&Field]) -> TokenStream {
    let (generic, concrete): (Vec<&Field>, Vec<_>) =
        fixed.iter().partition(|field| field.is_generic);
    // A generic field's effect is named through a parameter, as its type may be private.
    let effects: Vec<_> = (0..generic.len())
        .map(|place| format_ident!("__Effect{place}"))
        .collect();
    let effect_bounds = generic.iter().zip(&effects).map(|(Field { bundle, .. }, effect)| {
        quote!(#bundle: __private::DynamicBundle<Effect = #effect>)
    });
    let (params, clause) =
        archetype.generics_with(effects.clone(), bounds(archetype).chain(effect_bounds));
    let has_optional = fixed.len() < fields.len();
    let concrete = concrete.iter().map(|field| &field.bundle);
    let effect = quote! {
        <() as __private::EffectIf<{
            use __private::AssumeEffect as _;
            #has_optional #(| __private::EffectOf::<#concrete>::EXISTS)*
        }>>::Effect
    };
    let effect = effects
        .iter()
        .fold(effect, |rest, effect| quote!((#effect, #rest)));

    // Each field gets its owner before any is used, so that a panic drops those that are left.
    let (whole, func, entity) = (local("_whole"), local("_func"), local("_entity"));
    let (mut own, mut take, mut own_rest, mut finish) = (vec![], vec![], vec![], vec![]);
    for (
        place,
        Field {
            name,
            bundle,
            is_optional,
            ..
        },
    ) in fields.iter().enumerate()
    {
        let field = local(&format!("field_{place}"));
        let pointer = quote!(&raw mut (*#whole).#name);
        if *is_optional {
            take.push(quote!(<#bundle as __private::Field>::offer_some(#pointer);));
            own_rest.push(quote!(let #field = __private::own(#pointer);));
            finish.push(quote!(<#bundle as __private::Field>::insert_some(#field, #entity);));
        } else {
            own.push(quote!(let #field = __private::own(#pointer);));
            take.push(quote!(<#bundle as __private::Field>::take(#field, #func);));
            own_rest.push(quote!(let #field = __private::own_rest(#pointer);));
            finish.push(quote!(<#bundle as __private::Field>::finish(#field, #entity);));
        }
    }

    let ty = &archetype.ty;
    quote! {
        #[automatically_derived]
        impl #params __private::DynamicBundle for #ty #clause {
            type Effect = #effect;

            #[inline]
            unsafe fn get_components(
                #whole: __private::MovingPtr<'_, Self>,
                #func: &mut impl __private::FnMut(__private::StorageType, __private::OwningPtr<'_>),
            ) {
                let #whole = __private::disown(#whole);
                unsafe { #(#own)* #(#take)* }
            }

            #[inline]
            unsafe fn apply_effect(
                #whole: __private::MovingPtr<'_, __private::MaybeUninit<Self>>,
                #entity: &mut __private::EntityWorldMut<'_>,
            ) {
                let #whole = __private::disown(#whole).cast::<Self>();
                unsafe { #(#own_rest)* #(#finish)* }
            }
        }
    }
}

fn from_components(archetype: &Archetype) -> TokenStream {
    let names = archetype.fields.iter().map(|field| field.name);
    let types: Vec<_> = archetype.fields.iter().map(|field| &field.bundle).collect();
    // `for<'_>` turns a bound that does not hold from an error into an impl that does not apply.
    let bounds = types
        .iter()
        .map(|ty| quote!(for<'__any> #ty: __private::BundleFromComponents));
    let (params, clause) = archetype.generics_with([], bounds);
    let (ty, context, func) = (&archetype.ty, local("_context"), local("_func"));
    quote! {
        #[automatically_derived]
        unsafe impl #params __private::BundleFromComponents for #ty #clause {
            unsafe fn from_components<__T, __F>(#context: &mut __T, #func: &mut __F) -> Self
            where
                __F: __private::FnMut(&mut __T) -> __private::OwningPtr<'_>,
            {
                unsafe {
                    Self {
                        #(#names: <#types as __private::BundleFromComponents>::from_components(
                            #context, #func,
                        ),)*
                    }
                }
            }
        }
    }
}
