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

#[cfg(test)]
mod tests {
    use syn::{FnArg, ItemFn, Pat};

    use super::*;

    #[test]
    fn later_attributes_see_the_users_parameter_names() {
        let system = quote!(
            fn system(mut cmds: Commands, _: Commands, commands: Commands) {}
        );
        let system: ItemFn = syn::parse2(expand(TokenStream::new(), system)).unwrap();
        let names = system.sig.inputs.iter().map(|input| match input {
            FnArg::Typed(param) if let Pat::Ident(name) = &*param.pat => name.ident.to_string(),
            _ => panic!("each recorder has a name"),
        });
        assert_eq!(
            names.collect::<Vec<_>>(),
            ["cmds", "commands", "commands_3"]
        );
    }
}
