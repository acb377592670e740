//! How `#[deferred]` tells a recorder whose it is.

/// A recorder that `#[deferred]` puts in the place of the parameter type `T`.
#[diagnostic::on_unimplemented(
    message = "`#[deferred]` cannot stand in for `{T}`",
    label = "this is not Bevy's `Commands` or `ParallelCommands`"
)]
pub trait Replaces<T> {
    /// Tells the recorder whose it is, unless a calling system has done so.
    fn introduce(&mut self, system: &'static str, relaxed: bool, observes: bool);
}

/// The first statement of a `#[deferred]` system. Naming `T` keeps the user's import in use.
#[inline]
pub fn begin<T, R: Replaces<T>>(
    mut recorder: R,
    system: &'static str,
    relaxed: bool,
    observes: bool,
) -> R {
    recorder.introduce(system, relaxed, observes);
    recorder
}
