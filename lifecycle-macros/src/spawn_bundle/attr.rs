//! The `#[spawn(...)]` attributes.

use proc_macro2::Ident;
use syn::{Attribute, Expr, Meta, Path};

use crate::{
    errors::Errors,
    keys::{self, Entry},
};

const FIELD_KEYS: &[&str] = &["default", "into", "skip", "nested", "rename"];

/// Each flag keeps its key, for errors to underline.
#[derive(Default)]
pub(super) struct FieldAttrs {
    pub(super) default: Option<(Ident, Option<Expr>)>,
    pub(super) into: Option<Ident>,
    pub(super) skip: Option<Ident>,
    pub(super) nested: Option<Ident>,
    pub(super) rename: Option<(Ident, Ident)>,
    /// Whether one was not understood. It may have been meant to make the field optional.
    pub(super) has_errors: bool,
}

pub(super) fn of_field(attrs: &[Attribute], errors: &mut Errors) -> FieldAttrs {
    let mut found = FieldAttrs::default();
    let before = errors.len();
    for_each(attrs, errors, |entry| {
        match entry.key.to_string().as_str() {
            "default" => {
                let value = entry
                    .has_value()
                    .then(|| entry.value("default = some_expression"));
                entry.set(&mut found.default, (entry.key.clone(), value.transpose()?))
            }
            "into" => entry.set(&mut found.into, entry.flag()?),
            "skip" => entry.set(&mut found.skip, entry.flag()?),
            "nested" => entry.set(&mut found.nested, entry.flag()?),
            "rename" => {
                let name = entry.value("rename = setter_name")?;
                entry.set(&mut found.rename, (entry.key.clone(), name))
            }
            "crate" => Err(entry.error("`crate` goes on the struct, not on a field")),
            _ => Err(entry.unknown("attribute", FIELD_KEYS)),
        }
    });
    found.has_errors = errors.len() > before;
    found
}

/// The struct's only attribute, `crate = path`.
pub(super) fn of_struct(attrs: &[Attribute], errors: &mut Errors) -> Option<Path> {
    let mut runtime = None;
    for_each(attrs, errors, |entry| {
        match entry.key.to_string().as_str() {
            "crate" => entry.set(&mut runtime, entry.value("crate = some::path")?),
            key if FIELD_KEYS.contains(&key) => {
                Err(entry.error(format!("`{key}` goes on a field, not on the struct")))
            }
            _ => Err(entry.unknown("attribute", &["crate"])),
        }
    });
    runtime
}

fn for_each(
    attrs: &[Attribute],
    errors: &mut Errors,
    mut read: impl FnMut(&Entry) -> syn::Result<()>,
) {
    for attr in attrs.iter().filter(|attr| attr.path().is_ident("spawn")) {
        match &attr.meta {
            Meta::List(list) => keys::for_each(list.tokens.clone(), errors, &mut read),
            meta => errors.at(meta, "expected a list, as in `#[spawn(default)]`"),
        }
    }
}
