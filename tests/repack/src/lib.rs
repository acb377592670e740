//! For the compile-error tests.

use proc_macro::TokenStream;

/// Adds `#[repr(C, packed)]`.
#[proc_macro_attribute]
pub fn repack(_: TokenStream, item: TokenStream) -> TokenStream {
    let mut packed: TokenStream = "#[repr(C, packed)]".parse().expect("these are tokens");
    packed.extend(item);
    packed
}
