//! Each method of Bevy's `Commands` and `EntityCommands` is also one of ours.
//!
//! A method that is missing still compiles in a game, through `Deref`. But it loses its check for a
//! dead entity, so only a look at Bevy's source can tell.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use syn::{ImplItem, Item, Type, Visibility};

/// These make a new `Commands`, and record nothing.
const CONSTRUCTORS: [&str; 3] = ["new", "new_from_entities", "rebound_to"];

#[test]
fn no_method_of_bevys_commands_is_missing() {
    let (bevy, ours) = (sources_of("bevy_ecs"), sources_of("lifecycle"));
    for ty in ["Commands", "EntityCommands", "EntityEntryCommands"] {
        let methods: BTreeSet<_> = bevy.iter().flat_map(|it| methods_of(ty, it)).collect();
        assert!(methods.len() > 5, "Bevy has moved `{ty}`");
        let mirror = format!("Deferred{}", ty.replace("EntityEntry", "Entry"));
        let ours: Vec<_> = ours.iter().flat_map(|it| impls_of(&mirror, it)).collect();
        let missing: Vec<_> = (methods.iter())
            .filter(|name| !CONSTRUCTORS.contains(&name.as_str()))
            .filter(|name| !ours.iter().any(|it| defines(it, name)))
            .collect();
        assert!(missing.is_empty(), "`{mirror}` lacks {missing:?}");
    }
}

fn sources_of(package: &str) -> Vec<syn::File> {
    let metadata = Command::new(env!("CARGO"))
        .args([
            "metadata",
            "--format-version=1",
            "--filter-platform=host-tuple",
        ])
        .output()
        .unwrap();
    let metadata: serde_json::Value = serde_json::from_slice(&metadata.stdout).unwrap();
    let mut packages = metadata["packages"].as_array().unwrap().iter();
    let package = packages.find(|it| it["name"] == package).unwrap();
    let manifest = Path::new(package["manifest_path"].as_str().unwrap());
    let parse = |path: PathBuf| syn::parse_file(&fs::read_to_string(path).unwrap()).unwrap();
    let pattern = manifest.with_file_name("src/**/*.rs");
    let paths = glob::glob(pattern.to_str().unwrap()).unwrap();
    paths.map(Result::unwrap).map(parse).collect()
}

/// The items of the type's own `impl` blocks.
fn impls_of<'a>(ty: &str, file: &'a syn::File) -> impl Iterator<Item = &'a ImplItem> {
    let blocks = file.items.iter().filter_map(move |item| match item {
        Item::Impl(block) if block.trait_.is_none() => match &*block.self_ty {
            Type::Path(path) if path.path.segments.last()?.ident == ty => Some(&block.items),
            _ => None,
        },
        _ => None,
    });
    blocks.flatten()
}

fn methods_of(ty: &str, file: &syn::File) -> impl Iterator<Item = String> {
    impls_of(ty, file).filter_map(public_name)
}

fn public_name(item: &ImplItem) -> Option<String> {
    match item {
        ImplItem::Fn(it) if matches!(it.vis, Visibility::Public(_)) => {
            Some(it.sig.ident.to_string())
        }
        _ => None,
    }
}

/// Our macros are given `fn name` for each method.
fn defines(item: &ImplItem, name: &str) -> bool {
    let ImplItem::Macro(call) = item else {
        return public_name(item).is_some_and(|it| it == name);
    };
    let tokens: Vec<_> = (call.mac.tokens.clone().into_iter())
        .map(|it| it.to_string())
        .collect();
    tokens.windows(2).any(|pair| pair == ["fn", name])
}
