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

/// Batches a system's spawns, inserts, removes and despawns.
///
/// Put it on a function or associated function that takes `Commands` or `ParallelCommands`. The
/// parameter becomes a `DeferredCommands` or a `DeferredParallelCommands`, with the same methods.
/// The world ends up as Bevy's commands would have left it, except for the ids of new entities and
/// the order of queries. A change to a dead entity is skipped, with one warning for each call site.
///
/// | Argument | Meaning |
/// |---|---|
/// | none | The changes land at the next sync point, as those of `Commands` do |
/// | `staged` | They land at `flush_entity_queues`, and the system needs no sync point |
/// | `queue = Type` | They land at `flush_queue::<Type>`; any `'static` type names a queue |
/// | `relaxed` | Every hook and observer may see chained inserts as one tuple, and consecutive despawns in another order |
/// | `crate = path` | The path of `lifecycle`, if the dependency is renamed |
///
/// It also goes on a function that takes `&mut Commands` or `&mut EntityCommands`, and on the
/// `impl` of an extension trait for one of those. That code can still be called with Bevy's types,
/// and its changes are batched when a `#[deferred]` system calls it. They land where the caller's
/// do, so `crate` is the only argument there.
#[proc_macro_attribute]
pub fn deferred(args: TokenStream, item: TokenStream) -> TokenStream {
    deferred::expand(args.into(), item.into()).into()
}

/// Makes a struct a Bevy `Bundle`, with a builder that the compiler checks.
///
/// `T::builder()` has one setter for each field, to be called in any order, and `build()`, which
/// compiles only once every required field is set. Setting a field twice, or holding a component
/// twice, does not compile either. Do not derive `Bundle` as well.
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
/// On the struct, `#[spawn(crate = path)]` gives the path of `lifecycle` if the dependency is
/// renamed.
///
/// An optional field is a bundle effect, like `children![]`. So its component is inserted just
/// after the others, `None` leaves an existing one alone, `remove::<T>()` does not remove it, and
/// `spawn_batch` does not accept the struct.
#[proc_macro_derive(SpawnBundle, attributes(spawn))]
pub fn derive_spawn_bundle(input: TokenStream) -> TokenStream {
    spawn_bundle::expand(input.into()).into()
}
