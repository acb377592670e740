//! Finds at compile time a component that an archetype holds twice.
//!
//! rustc words these errors itself, so the names carry the message.

use core::marker::PhantomData;

/// `Self` holds `C`, at `Place`.
///
/// Two fields of one type give conflicting impls. Through a nested archetype the impls differ in
/// `Place`, and [`a_nested_archetype_repeats_a_component`] cannot infer it.
pub trait HoldsEachComponentOnlyOnce<C, Place = Own> {}

/// A field of the archetype itself.
pub struct Own;

/// A place within the field at `INDEX`.
pub struct InField<const INDEX: usize, Place>(PhantomData<Place>);

/// Each component of `Self` has one place in `Outer`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a `SpawnBundle`",
    label = "`#[spawn(nested)]` needs a struct that derives `SpawnBundle`",
    note = "remove `nested`: a field can be any component or bundle without it"
)]
pub trait NestedIn<Outer, Places> {}

/// Compiles only if `Nested` shares no component with the rest of `Outer`.
pub fn a_nested_archetype_repeats_a_component<Nested, Outer, RemoveOneOfThem>()
where
    Nested: NestedIn<Outer, RemoveOneOfThem>,
{
}
