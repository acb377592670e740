//! The mistakes that the derive can see for itself. The checks report, and change nothing.

use proc_macro2::Ident;
use quote::ToTokens;
use syn::{Attribute, Data, DeriveInput, Fields, Meta, Type, ext::IdentExt};

use super::ast::{Archetype, Field};
use crate::{errors::Errors, tokens, types};

/// What expansion must leave out, so that an error brings no others.
pub(super) struct Findings {
    pub(super) has_named_fields: bool,
    pub(super) derives_bundle: bool,
    /// Whether the fields can be moved out one by one.
    pub(super) is_sound: bool,
    /// The fields whose type is `impl Trait`, by index.
    pub(super) impl_traits: Vec<usize>,
    /// The fields whose setter's name is not free.
    pub(super) clashes: Vec<usize>,
    /// The fields that hold a type which came before.
    pub(super) repeats: Vec<usize>,
}

pub(super) fn check(input: &DeriveInput, archetype: &Archetype, errors: &mut Errors) -> Findings {
    let has_named_fields = check_shape(input, errors);
    let bundle = find_word(&input.attrs, "derive", "Bundle");
    if let Some(bundle) = &bundle {
        errors.at(
            bundle,
            "`SpawnBundle` already makes this struct a `Bundle`: remove this derive",
        );
    }
    let packed = find_word(&input.attrs, "repr", "packed");
    if let Some(packed) = &packed {
        errors.at(packed, "Bevy needs each component aligned: remove `packed`");
    }

    let mut impl_traits = Vec::new();
    for (index, field) in archetype.fields.iter().enumerate() {
        check_attrs(field, errors);
        if let Some(ty) = impl_trait(field) {
            errors.at(
                ty,
                "to hold any bundle, give the struct a type parameter, as in `<B: Bundle>`, and \
                 use that here",
            );
            impl_traits.push(index);
        }
    }
    Findings {
        has_named_fields,
        derives_bundle: bundle.is_some(),
        is_sound: has_named_fields && packed.is_none(),
        impl_traits,
        clashes: check_setters(&archetype.fields, errors),
        repeats: check_repeats(&archetype.fields, errors),
    }
}

fn check_shape(input: &DeriveInput, errors: &mut Errors) -> bool {
    match &input.data {
        Data::Struct(data) => match &data.fields {
            Fields::Named(_) | Fields::Unit => return true,
            Fields::Unnamed(fields) => errors.at(
                fields,
                "the builder names its setters after the fields: give each a name, as in \
                 `{ position: Position }`, or derive Bevy's `Bundle` instead",
            ),
        },
        Data::Enum(data) => errors.at(
            data.enum_token,
            "an archetype has one fixed set of components, so it cannot be an enum: write a \
             struct for each variant, or one struct with `Option` fields",
        ),
        Data::Union(data) => errors.at(
            data.union_token,
            "an archetype holds all its components at once, so it cannot be a union: write a \
             struct",
        ),
    }
    false
}

/// Finds `word` in the list of an attribute such as `#[derive(...)]`.
fn find_word(attrs: &[Attribute], name: &str, word: &str) -> Option<Ident> {
    let lists = attrs.iter().filter_map(|attr| match &attr.meta {
        Meta::List(list) if list.path.get_ident().is_some_and(|it| it.unraw() == name) => {
            Some(list.tokens.clone())
        }
        _ => None,
    });
    tokens::find(lists.flatten().collect(), &|found| found.unraw() == word)
}

fn check_attrs(field: &Field, errors: &mut Errors) {
    let attrs = &field.attrs;
    if attrs.skip.is_some() {
        for key in attrs
            .into
            .iter()
            .chain(attrs.rename.iter().map(|(key, _)| key))
        {
            errors.at(
                key,
                format!(
                    "`skip` leaves the field without a setter, so `{key}` has nothing to change: \
                     remove one of them"
                ),
            );
        }
    }
}

fn impl_trait<'a>(field: &'a Field) -> Option<&'a Type> {
    Some(types::bare(&field.bundle)).filter(|ty| matches!(ty, Type::ImplTrait(_)))
}

/// Returns the index of each field whose setter's name is not free.
fn check_setters(fields: &[Field], errors: &mut Errors) -> Vec<usize> {
    let (mut taken, mut clashes) = (Vec::new(), Vec::new());
    for (index, field) in fields.iter().enumerate() {
        let Some(setter) = field.setter.clone() else {
            continue;
        };
        let names: Vec<_> = [setter.clone()]
            .iter()
            .chain(&field.maybe_setter())
            .map(Ident::unraw)
            .collect();
        // A required field's setter is gone by the time that `build()` appears.
        let clash = if setter.unraw() == "build" && !field.is_required() {
            Some("`build` is the name of the builder's last step".to_owned())
        } else {
            let name = names.iter().find(|&name| taken.contains(name));
            name.map(|name| format!("an earlier field already has a setter named `{name}`"))
        };
        if let Some(clash) = clash {
            errors.at(
                setter,
                format!("{clash}: choose another with `#[spawn(rename = ...)]`"),
            );
            clashes.push(index);
        }
        taken.extend(names);
    }
    clashes
}

/// Returns the index of each field with a type that was written before. rustc finds the repeats
/// that are spelt differently; see `duplicates`.
fn check_repeats(fields: &[Field], errors: &mut Errors) -> Vec<usize> {
    let mut repeats = Vec::new();
    let mut seen: Vec<(String, &Ident)> = Vec::new();
    for (index, field) in fields.iter().enumerate() {
        if impl_trait(field).is_some() {
            continue;
        }
        for ty in field.members() {
            let text = ty.to_token_stream().to_string();
            if let Some((_, first)) = seen.iter().find(|(seen, _)| *seen == text) {
                repeats.push(index);
                errors.at(
                    ty,
                    format!(
                        "the field `{}` already holds this type, and an entity has each component \
                         only once: remove one, or wrap it in a type of its own",
                        first.unraw(),
                    ),
                );
            }
            seen.push((text, field.name));
        }
    }
    repeats
}
