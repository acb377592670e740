//! The `key` and `key = value` lists of both macros.

use proc_macro2::{Ident, TokenStream, TokenTree};
use syn::{
    Token,
    ext::IdentExt,
    parse::{Parse, ParseStream, Parser, discouraged::Speculative},
};

use crate::errors::Errors;

/// One entry of a list, whose value is still to be read.
pub(crate) struct Entry<'a> {
    pub(crate) key: Ident,
    input: ParseStream<'a>,
}

impl Entry<'_> {
    pub(crate) fn has_value(&self) -> bool {
        self.input.peek(Token![=])
    }

    /// Reads `= value`. `example` shows the entry written correctly.
    pub(crate) fn value<T: Parse>(&self, example: &str) -> syn::Result<T> {
        let fork = self.input.fork();
        let value = fork.parse::<Token![=]>().and_then(|_| fork.parse());
        let value = value.map_err(|_| self.error(format!("expected `{example}`")))?;
        self.input.advance_to(&fork);
        Ok(value)
    }

    /// Accepts a key that stands alone.
    pub(crate) fn flag(&self) -> syn::Result<Ident> {
        if self.has_value() {
            return Err(self.error(format!("`{0}` takes no value: write `{0}` alone", self.key)));
        }
        Ok(self.key.clone())
    }

    /// Stores what this entry says, unless an earlier one has.
    pub(crate) fn set<T>(&self, slot: &mut Option<T>, value: T) -> syn::Result<()> {
        if slot.is_some() {
            return Err(self.error(format!("`{}` is given twice: remove one", self.key)));
        }
        *slot = Some(value);
        Ok(())
    }

    /// The error for a key that is none of `known`. `what` is a noun such as "argument".
    pub(crate) fn unknown(&self, what: &str, known: &[&str]) -> syn::Error {
        let key = self.key.to_string();
        let nearest = known
            .iter()
            .map(|known| (distance(&key, known), known))
            .min();
        let hint = match nearest {
            Some((distance, nearest)) if distance <= nearest.len().div_ceil(3) => {
                format!("did you mean `{nearest}`?")
            }
            _ if known.len() == 1 => format!("expected `{}`", known[0]),
            _ => format!("expected one of `{}`", known.join("`, `")),
        };
        self.error(format!("unknown {what} `{key}`: {hint}"))
    }

    pub(crate) fn error(&self, message: impl std::fmt::Display) -> syn::Error {
        syn::Error::new(self.key.span(), message)
    }
}

/// Calls `read` for each entry. After an error it goes on at the next comma.
pub(crate) fn for_each(
    list: TokenStream,
    errors: &mut Errors,
    mut read: impl FnMut(&Entry) -> syn::Result<()>,
) {
    let parser = |input: ParseStream| {
        while !input.is_empty() {
            let result = Ident::parse_any(input).and_then(|key| read(&Entry { key, input }));
            if errors.ok(result).is_some() && !input.is_empty() && !input.peek(Token![,]) {
                errors.push(input.error("expected `,`"));
            }
            while !input.is_empty() && input.parse::<Option<Token![,]>>()?.is_none() {
                input.parse::<TokenTree>()?;
            }
        }
        Ok(())
    };
    let result = parser.parse2(list);
    errors.ok(result);
}

/// The path of the runtime crate, as `crate = path` gives it or by default.
pub(crate) fn runtime(path: Option<&syn::Path>) -> TokenStream {
    path.map_or_else(
        || quote::quote!(::lifecycle),
        quote::ToTokens::to_token_stream,
    )
}

/// Levenshtein's.
fn distance(a: &str, b: &str) -> usize {
    let mut row: Vec<_> = (0..=b.chars().count()).collect();
    for (i, a) in a.chars().enumerate() {
        let mut diagonal = std::mem::replace(&mut row[0], i + 1);
        for (j, b) in b.chars().enumerate() {
            let best = (diagonal + usize::from(a != b)).min(row[j].min(row[j + 1]) + 1);
            diagonal = std::mem::replace(&mut row[j + 1], best);
        }
    }
    row[row.len() - 1]
}
