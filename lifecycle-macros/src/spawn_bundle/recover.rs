//! Leaves out of an archetype what validation has refused, so that one mistake gives one error.

use syn::parse_quote;

use super::{ast::Archetype, valid::Findings};

pub(super) fn without_mistakes<'a>(
    mut archetype: Archetype<'a>,
    findings: &Findings,
) -> Archetype<'a> {
    // rustc would reject `impl Trait` again wherever the expansion repeats it.
    for &index in &findings.impl_traits {
        let field = &mut archetype.fields[index];
        field.bundle = parse_quote!(());
        field.ty = parse_quote!(());
        field.is_optional = false;
    }
    for &index in &findings.clashes {
        let field = &mut archetype.fields[index];
        field.setter = None;
        field.attrs.has_errors = true;
    }
    for &index in &findings.repeats {
        archetype.fields[index].is_repeat = true;
    }
    archetype
}
