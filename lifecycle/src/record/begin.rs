//! How `#[deferred]` tells a recorder whose it is.

use std::{
    collections::BTreeMap,
    sync::{Mutex, PoisonError},
};

use crate::buffer::Origin;

/// A recorder that `#[deferred]` puts in the place of the parameter type `T`.
#[diagnostic::on_unimplemented(
    message = "`#[deferred]` cannot stand in for `{T}`",
    label = "this is not Bevy's `Commands` or `ParallelCommands`"
)]
pub trait Replaces<T> {
    /// Tells the recorder whose it is, unless a calling system has done so.
    fn introduce(&mut self, origin: &'static Origin);
}

/// The first statement of a `#[deferred]` system. Naming `T` keeps the user's import in use.
pub fn begin<T, R: Replaces<T>>(mut recorder: R, origin: &'static Origin) -> R {
    recorder.introduce(origin);
    recorder
}

/// The origin of a system without the attribute. There is one for each name, for good.
pub(super) fn named(system: &str) -> &'static Origin {
    static ORIGINS: Mutex<BTreeMap<&str, &Origin>> = Mutex::new(BTreeMap::new());
    let mut origins = ORIGINS.lock().unwrap_or_else(PoisonError::into_inner);
    origins.get(system).copied().unwrap_or_else(|| {
        let origin = Box::leak(Box::new(Origin::named(system.to_owned().leak())));
        origins.insert(origin.system, origin);
        origin
    })
}
