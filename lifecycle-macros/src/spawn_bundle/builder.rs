//! The builder. Its one extra type parameter is a tuple with `Set` or `Unset` for each setter.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::{Index, ext::IdentExt, spanned::Spanned};

use super::ast::{Archetype, Field, generated_at};

/// A field that has a setter.
struct Slot<'a> {
    field: &'a Field<'a>,
    setter: &'a Ident,
    /// Its member of the state.
    state: Ident,
}

impl Slot<'_> {
    /// A trait that the state has while the setter may be called.
    fn unset(&self) -> Ident {
        format_ident!("__{}_is_unset", self.field.name.unraw(), span = self.span())
    }

    /// A trait that the state has once it was.
    fn set(&self) -> Ident {
        format_ident!("__{}_is_set", self.field.name.unraw(), span = self.span())
    }

    fn span(&self) -> Span {
        generated_at(self.field.name.span())
    }

    /// Such a setter exists only in the states that lack `build()`.
    fn is_named_build(&self) -> bool {
        self.setter.unraw() == "build"
    }
}

struct Builder<'a> {
    archetype: &'a Archetype<'a>,
    name: Ident,
    slots: Vec<Slot<'a>>,
}

/// Returns the builder's type, and the items that go in the derive's anonymous scope.
pub(super) fn expand(archetype: &Archetype) -> (TokenStream, TokenStream) {
    let slots = archetype
        .fields
        .iter()
        .enumerate()
        .filter_map(|(place, field)| {
            Some(Slot {
                field,
                setter: field.setter.as_ref()?,
                state: format_ident!("__S{place}"),
            })
        });
    let span = generated_at(archetype.name.span());
    let builder = Builder {
        archetype,
        name: format_ident!("{}Builder", archetype.name.unraw(), span = span),
        slots: slots.collect(),
    };
    (builder.declaration(), builder.items())
}

impl Builder<'_> {
    fn declaration(&self) -> TokenStream {
        let Archetype {
            vis,
            name: owner,
            generics,
            ty,
            private,
            ..
        } = self.archetype;
        let name = &self.name;
        let doc = format!(
            "Builds a [`{0}`]. Get one from [`{0}::builder`].",
            owner.unraw()
        );
        let (params, clause) = (generics.params.iter(), &generics.where_clause);
        let unset = self.slots.iter().map(|_| quote!(#private::Unset));
        let types = self.slots.iter().map(|slot| &slot.field.ty);
        quote! {
            #[doc = #doc]
            #[must_use = "a builder does nothing until `build()` is called"]
            #[allow(deprecated)]
            #vis struct #name<#(#params,)* __State = (#(#unset,)*)> #clause {
                __values: (#(#private::Option<#types>,)*),
                __state: #private::PhantomData<fn() -> (#ty, __State)>,
            }
        }
    }

    fn items(&self) -> TokenStream {
        let Archetype { vis, ty, .. } = self.archetype;
        let name = &self.name;
        let (params, clause) = self.archetype.generics_with([], []);
        let arguments = self.archetype.arguments();
        let nones = self.slots.iter().map(|_| quote!(__private::None));
        let traits = self.slots.iter().map(|slot| self.traits(slot));

        let (named_build, others): (Vec<_>, Vec<_>) = self
            .slots
            .iter()
            .enumerate()
            .partition(|(_, slot)| slot.is_named_build());
        let setters = others
            .iter()
            .map(|&(place, slot)| self.setters(place, slot));
        let build = self.build();
        let methods = match named_build.first() {
            None => self.implement(None, quote!(#(#setters)* #build)),
            Some(&(place, slot)) => [
                self.implement(None, quote!(#(#setters)*)),
                self.implement(
                    Some((place, quote!(__private::Unset))),
                    self.setters(place, slot),
                ),
                self.implement(Some((place, quote!(__private::Set))), build),
            ]
            .into_iter()
            .collect(),
        };
        quote! {
            // In a module, no name of the user's can shadow `diagnostic`.
            mod __states { #(#traits)* }

            impl #params #ty #clause {
                /// Starts building. Set the fields in any order, then call `build()`.
                #[inline]
                #vis fn builder() -> #name<#(#arguments,)*> {
                    #name { __values: (#(#nones,)*), __state: __private::PhantomData }
                }
            }

            #methods
        }
    }

    /// The builder's type in any state, or in any whose member at one place is given.
    fn in_state(&self, fixed: Option<&(usize, TokenStream)>) -> TokenStream {
        let (name, arguments) = (&self.name, self.archetype.arguments());
        let members =
            self.slots
                .iter()
                .enumerate()
                .map(|(place, Slot { state, .. })| match fixed {
                    Some((fixed, member)) if *fixed == place => member.clone(),
                    _ => quote!(#state),
                });
        quote!(#name<#(#arguments,)* (#(#members,)*)>)
    }

    fn implement(&self, fixed: Option<(usize, TokenStream)>, methods: TokenStream) -> TokenStream {
        let slots = self.slots.iter().enumerate();
        let free = slots.filter(|&(place, _)| fixed.as_ref().is_none_or(|fixed| fixed.0 != place));
        let (params, clause) = self
            .archetype
            .generics_with(free.map(|(_, it)| it.state.clone()), []);
        let ty = self.in_state(fixed.as_ref());
        quote!(impl #params #ty #clause { #methods })
    }

    /// A diagnostic can name a field only in literal text, so each field has traits of its own.
    fn traits(&self, slot: &Slot) -> TokenStream {
        let (owner, field) = (self.archetype.name.unraw(), slot.field.name.unraw());
        let define = |name: Ident, message: String, label: String| {
            quote_spanned! {slot.span()=>
                #[diagnostic::on_unimplemented(message = #message, label = #label)]
                #[allow(non_camel_case_types)]
                pub trait #name<State> {}
                #[diagnostic::do_not_recommend]
                impl<State> #name<State> for State {}
            }
        };
        let mut traits = define(
            slot.unset(),
            format!("the field `{field}` of `{owner}` is set twice"),
            "remove this call, or the earlier one".to_owned(),
        );
        if slot.field.is_required() {
            traits.extend(define(
                slot.set(),
                format!("the required field `{field}` of `{owner}` is not set"),
                format!("call `.{}(...)` before this", slot.setter),
            ));
        }
        traits
    }

    fn setters(&self, place: usize, slot: &Slot) -> TokenStream {
        let Field {
            name,
            docs,
            bundle,
            attrs,
            is_optional,
            ..
        } = slot.field;
        let (vis, builder, index) = (self.archetype.vis, &self.name, Index::from(place));
        let next = self.in_state(Some(&(place, quote!(__private::Set))));
        let (state, unset) = (&slot.state, slot.unset());
        let bound = (!slot.is_named_build()).then(
            || quote_spanned!(slot.span()=> where #state: __states::#unset<__private::Unset>),
        );
        let value = Ident::new("value", Span::mixed_site());

        let define = |setter: &Ident, summary: String, takes: TokenStream, stores: TokenStream| {
            let mut setter = setter.clone();
            setter.set_span(generated_at(setter.span()));
            quote! {
                #[doc = #summary]
                #[doc = ""]
                #(#docs)*
                #[inline]
                #vis fn #setter(mut self, #value: #takes) -> #next #bound {
                    self.__values.#index = #stores;
                    #builder { __values: self.__values, __state: __private::PhantomData }
                }
            }
        };
        let (takes, mut stores) = match attrs.into {
            Some(_) => (
                quote!(impl __private::Into<#bundle>),
                quote!(__private::Into::into(#value)),
            ),
            None => (quote!(#bundle), quote!(#value)),
        };
        if *is_optional {
            stores = quote!(__private::Some(#stores));
        }
        let mut setters = define(
            slot.setter,
            format!("Sets `{}`.", name.unraw()),
            takes,
            quote!(__private::Some(#stores)),
        );
        if let Some(maybe) = slot.field.maybe_setter() {
            let (none, stores) = if *is_optional {
                ("leaves it out", quote!(__private::Some(#value)))
            } else {
                ("keeps its default", quote!(#value))
            };
            let summary = format!("Sets `{}`, or with `None` {none}.", name.unraw());
            setters.extend(define(
                &maybe,
                summary,
                quote!(__private::Option<#bundle>),
                stores,
            ));
        }
        setters
    }

    fn build(&self) -> TokenStream {
        let Archetype {
            vis,
            name,
            ty,
            fields,
            ..
        } = self.archetype;
        let required = self
            .slots
            .iter()
            .filter(|it| it.field.is_required() && !it.is_named_build());
        let set = required.map(|slot| {
            let (state, set) = (&slot.state, slot.set());
            quote_spanned!(slot.span()=> #state: __states::#set<__private::Set>)
        });
        let generic_defaults = fields
            .iter()
            .filter(|it| it.is_generic && uses_default_trait(it));
        let generic_defaults = generic_defaults.map(|field| &field.ty);

        // Each field becomes a local of its own name, which later defaults can read.
        let mut places = (0..).map(Index::from);
        let value = Ident::new("value", Span::mixed_site());
        let locals = fields.iter().map(|field| {
            let (name, ty, default) = (field.name, &field.ty, default_of(field));
            let stored = field.setter.as_ref().and_then(|_| places.next());
            match stored {
                Some(index) if field.is_required() => {
                    quote!(let #name: #ty = __private::required(self.__values.#index);)
                }
                Some(index) => quote! {
                    let #name: #ty = match self.__values.#index {
                        __private::Some(#value) => #value,
                        __private::None => {
                            let #value: #ty = #default;
                            #value
                        }
                    };
                },
                None => quote!(let #name: #ty = #default;),
            }
        });
        let members = fields.iter().map(|field| field.name);
        quote! {
            /// Returns the finished bundle. Defaults are evaluated now, for the fields that are not
            /// set.
            #[inline]
            #[allow(non_snake_case, unreachable_code, clippy::used_underscore_binding)]
            #vis fn build(self) -> #ty
            where
                #(#set,)*
                #(#generic_defaults: __private::HasDefault,)*
            {
                #(#locals)*
                #name { #(#members,)* }
            }
        }
    }
}

fn uses_default_trait(field: &Field) -> bool {
    let attrs = &field.attrs;
    !field.is_optional
        && match &attrs.default {
            Some((_, value)) => value.is_none(),
            None => attrs.skip.is_some(),
        }
}

fn default_of(field: &Field) -> TokenStream {
    let ty = &field.ty;
    match &field.attrs.default {
        Some((_, Some(value))) => quote!(#value),
        _ if field.is_optional => quote!(__private::None),
        _ if uses_default_trait(field) => {
            let span = generated_at(ty.span());
            quote_spanned!(span=> <#ty as __private::HasDefault>::default_value())
        }
        // Only for a required field, which has no use for it, or after an error.
        _ => quote!(__private::required(__private::None)),
    }
}
