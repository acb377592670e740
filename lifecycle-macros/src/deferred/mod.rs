//! `#[deferred]`: syntax tree, arguments, validation, chain fusion and expansion.

mod args;
mod ast;
mod expand;
mod fuse;
mod names;
mod valid;

use proc_macro2::TokenStream;
use quote::quote;

use crate::errors::Errors;

/// Expands as far as it can whatever the errors, so that one mistake gives one message and an
/// editor keeps working inside the system.
pub(crate) fn expand(args: TokenStream, item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let args = args::Args::parse(args, &mut errors);
    let output = match ast::System::parse(item.clone()) {
        Ok(mut system) => {
            if valid::check(&mut system, &mut errors) {
                expand::system(system, &args)
            } else {
                quote!(#system)
            }
        }
        Err(error) => {
            errors.push(error);
            item
        }
    };
    quote!(#errors #output)
}
