//! `#[deferred]`: syntax tree, arguments, validation, chain fusion, and the expansion of a system,
//! a helper and an extension trait.

mod args;
mod ast;
mod extension;
mod fuse;
mod helper;
mod names;
mod returns;
mod system;
mod valid;

use proc_macro2::TokenStream;
use quote::quote;

use self::valid::Role;
use crate::errors::Errors;

/// Expands as far as it can whatever the errors, so that one mistake gives one message and an
/// editor keeps working inside the system.
pub(crate) fn expand(args: TokenStream, item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let args = args::Args::parse(args, &mut errors);
    let output = match (
        ast::Function::parse(item.clone(), &mut errors),
        syn::parse2(item.clone()),
    ) {
        (Ok(function), _) => match valid::check(&function, &args, &mut errors) {
            Some(Role::System) => system::expand(function, &args),
            Some(Role::Helper) => helper::expand(function, &args.runtime),
            None => quote!(#function),
        },
        (_, Ok(extension)) => match valid::check_extension(&extension, &args, &mut errors) {
            Some(target) => extension::expand(extension, target, &args.runtime),
            None => quote!(#extension),
        },
        (Err(error), Err(_)) => {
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
