//! No input makes the derive panic, and it always answers with valid Rust.

use proc_macro2::TokenStream;

const WORDS: &[&str] = &[
    "default", "into", "skip", "nested", "rename", "crate", "defualt", "build", "r#type", "Self",
    "self", "_", "é", "=", "=", "=", ",", ",", ",", "::", "<", ">", "|", "!", ".", "#", "-", "'a",
    "1", "\"text\"", "()", "(a, b)", "[]", "{}", "{ let }", "Vec<u8>", "a::b", "if",
];
const TYPES: &[&str] = &[
    "A",
    "B",
    "T",
    "Option<A>",
    "Option<T>",
    "Option",
    "Option<>",
    "Option<'a>",
    "()",
    "(A, (B,))",
    "[u8; N]",
    "m!()",
    "Wrapper<Self>",
    "<A as B>::C",
    "fn(A) -> B",
];
const NAMES: &[&str] = &["a", "b", "build", "builder", "maybe_a", "r#type", "_x"];
const HEADS: &[&str] = &[
    "",
    "<T>",
    "<'a, T: Clone = A, const N: usize = 1>",
    "<T> where Self: Sized",
];

fn attribute(rng: &mut fastrand::Rng) -> String {
    let words: Vec<_> = (0..rng.usize(0..7))
        .map(|_| WORDS[rng.usize(..WORDS.len())])
        .collect();
    match rng.u8(0..12) {
        0 => "#[spawn]".to_owned(),
        1 => "#[spawn = 1]".to_owned(),
        2..5 => String::new(),
        _ => format!("#[spawn({})]", words.join(" ")),
    }
}

#[test]
fn any_attributes_give_errors_or_code_but_no_panic() {
    let (mut accepted, mut refused) = (0, 0);
    for seed in 0..1_500 {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let fields: String = (0..rng.usize(0..4))
            .map(|_| {
                let (name, ty) = (rng.choice(NAMES).unwrap(), rng.choice(TYPES).unwrap());
                format!("{} {name}: {ty},", attribute(rng))
            })
            .collect();
        let head = rng.choice(HEADS).unwrap();
        let source = format!("{} struct S {head} {{ {fields} }}", attribute(rng));

        let output = super::expand(source.parse::<TokenStream>().unwrap());
        if let Err(error) = syn::parse2::<syn::File>(output.clone()) {
            panic!("seed {seed}: {error}\n{source}\n{output}");
        }
        if output.to_string().contains("compile_error") {
            refused += 1;
        } else {
            accepted += 1;
        }
    }
    assert!(
        accepted > 100 && refused > 100,
        "{accepted} accepted, {refused} refused"
    );
}

#[test]
fn a_link_to_self_in_a_fields_docs_still_leads_to_the_struct() {
    let output = super::expand(quote::quote! {
        struct Player {
            /// At most [`Self::MAX`].
            health: Health,
        }
    });
    assert!(output.to_string().contains("At most [`Player::MAX`]."));
}
