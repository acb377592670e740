//! What generated builders share.

use super::Seal;

/// The state of a field that has been given a value.
pub struct Set;

/// The state of a field that has not.
pub struct Unset;

/// [`Default`], with an error that speaks of archetypes.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no default value",
    label = "this field needs a value for when it is not set",
    note = "implement `Default` for `{Self}`, or give the value: `#[spawn(default = ...)]`"
)]
pub trait HasDefault {
    /// Keeps other crates from implementing the trait.
    const SEAL: Seal;

    /// [`Default::default`].
    fn default_value() -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: Default> HasDefault for T {
    const SEAL: Seal = Seal;

    fn default_value() -> Self {
        T::default()
    }
}

/// The value of a required field, which the builder's state proves to be there.
pub fn required<T>(value: Option<T>) -> T {
    value.unwrap_or_else(|| unreachable!("`build` requires this field to be set"))
}

/// Conflicts with the derive's own impl for an archetype that implements [`Drop`]. Its fields move
/// into the world one by one, so that `drop` could never run.
pub trait SpawnBundleMustNotImplementDrop {}

#[expect(drop_bounds, reason = "only a hand-written `Drop` is meant")]
impl<T: Drop> SpawnBundleMustNotImplementDrop for T {}
