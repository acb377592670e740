//! The attribute's arguments.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::{Path, Type};

use crate::{errors::Errors, keys};

/// What stands in the brackets of `#[deferred(..)]`.
pub(super) struct Args {
    /// The name of the shared queue, for a staged system.
    pub(super) queue: Option<TokenStream>,
    pub(super) relaxed: bool,
    pub(super) runtime: TokenStream,
}

impl Args {
    pub(super) fn parse(args: TokenStream, errors: &mut Errors) -> Self {
        let (mut staged, mut relaxed) = (None::<Ident>, None::<Ident>);
        let (mut queue, mut runtime) = (None::<Type>, None::<Path>);
        keys::for_each(args, errors, |entry| match entry.key.to_string().as_str() {
            "staged" => entry.set(&mut staged, entry.flag()?),
            "relaxed" => entry.set(&mut relaxed, entry.flag()?),
            "queue" => entry.set(&mut queue, entry.value("queue = SomeType")?),
            "crate" => entry.set(&mut runtime, entry.value("crate = some::path")?),
            _ => Err(entry.unknown("argument", &["staged", "queue", "relaxed", "crate"])),
        });
        if let (Some(staged), Some(_)) = (&staged, &queue) {
            errors.at(
                staged,
                "`staged` and `queue = ...` name two different queues: keep one of them",
            );
        }

        let runtime = keys::runtime(runtime.as_ref());
        Self {
            queue: (queue.map(ToTokens::into_token_stream))
                .or_else(|| staged.map(|_| quote!(#runtime::Staged))),
            relaxed: relaxed.is_some(),
            runtime,
        }
    }
}
