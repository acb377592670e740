//! Searches in tokens that need not parse.

use proc_macro2::{Ident, TokenStream, TokenTree};

/// The first wanted word, at any depth.
pub(crate) fn find(tokens: TokenStream, is_wanted: &dyn Fn(&Ident) -> bool) -> Option<Ident> {
    tokens.into_iter().find_map(|token| match token {
        TokenTree::Group(group) => find(group.stream(), is_wanted),
        TokenTree::Ident(name) if is_wanted(&name) => Some(name),
        _ => None,
    })
}

pub(crate) fn contains(tokens: TokenStream, is_wanted: &dyn Fn(&Ident) -> bool) -> bool {
    find(tokens, is_wanted).is_some()
}
