//! The procedural macros of the `lifecycle` crate, which re-exports them. Depend on that crate.

#![forbid(unsafe_code)]

mod deferred;
mod errors;
mod keys;
mod precedence;
mod spawn_bundle;
mod tokens;
mod types;

use proc_macro::TokenStream;

/// Records a system's structural changes in typed lanes, and applies them in batches.
///
/// Put it on a function or associated function that takes `Commands` or `ParallelCommands`. The
/// parameter becomes a `DeferredCommands` or a `DeferredParallelCommands`, with the same methods,
/// and the world ends up as Bevy's commands would have left it. A change to a dead entity is
/// skipped, with one warning.
///
/// On a helper that takes `&mut Commands` or `&mut EntityCommands`, or on the `impl` of an extension
/// trait for one of those, it makes the code take Bevy's type and ours alike, and record to lanes when
/// it is given ours. A helper has no arguments but `crate`.
///
/// | Argument | Meaning |
/// |---|---|
/// | none | The changes land at the next sync point, as those of `Commands` do |
/// | `staged` | They land at `flush_entity_queues`, and the system asks for no sync point |
/// | `queue = Type` | They land at `flush_queue::<Type>`; any `'static` type names a queue |
/// | `relaxed` | A chain of inserts counts as one tuple, and despawns may run in another order, even where hooks and observers can tell |
/// | `crate = path` | The path of `lifecycle`, if the dependency is renamed |
#[proc_macro_attribute]
pub fn deferred(args: TokenStream, item: TokenStream) -> TokenStream {
    deferred::expand(args.into(), item.into()).into()
}

/// Makes a struct a Bevy `Bundle`, with a builder that the compiler checks.
///
/// `T::builder()` has one setter for each field, to be called in any order, and `build()`, which
/// compiles only once every required field is set.
///
/// | On a field | Meaning |
/// |---|---|
/// | nothing | Required; a component or any bundle |
/// | `Option<C>` | Optional, with the setters `c(C)` and `maybe_c(Option<C>)` |
/// | `#[spawn(default)]`, `#[spawn(default = expr)]` | Evaluated only if the field is not set; `expr` may read earlier fields. `maybe_x(None)` keeps the default too |
/// | `#[spawn(into)]` | The setter takes `impl Into<_>` |
/// | `#[spawn(skip)]` | No setter, always the default |
/// | `#[spawn(nested)]` | The field is a `SpawnBundle` too, and joins the check for repeated components |
/// | `#[spawn(rename = name)]` | The setter's name |
///
/// On the struct, `#[spawn(crate = path)]` gives the path of `lifecycle` if the dependency is renamed.
///
/// An optional component is a bundle effect: it arrives just after the others, `None` leaves an
/// existing one alone, `remove::<T>()` does not take it, and `spawn_batch` refuses the struct.
#[proc_macro_derive(SpawnBundle, attributes(spawn))]
pub fn derive_spawn_bundle(input: TokenStream) -> TokenStream {
    spawn_bundle::expand(input.into()).into()
}
