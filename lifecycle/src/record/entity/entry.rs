//! Changes that depend on whether an entity has a component.

use core::marker::PhantomData;

use bevy_ecs::{
    bundle::InsertMode::Keep,
    component::Mutable,
    prelude::*,
    system::{EntityEntryCommands, entity_command as bevy},
};

use super::{DeferredEntityCommands, forward::mirror};

/// What [`EntityEntryCommands`] becomes under
/// [`#[deferred]`](crate::deferred). Its methods follow [`OnDeadTarget`](crate::OnDeadTarget).
pub struct DeferredEntryCommands<'a, T>(
    pub(super) DeferredEntityCommands<'a>,
    pub(super) PhantomData<T>,
);

impl<T: Component> DeferredEntryCommands<'_, T> {
    mirror! { "EntityEntryCommands", |self, name|
        fn and_modify(modify: impl FnOnce(Mut<T>) + Send + Sync + 'static)
        where [T: Component<Mutability = Mutable>] =>
            self.0.change(name, move |it| _ = it.get_mut().map(modify));
        fn or_insert(default: T) => self.0.guard(name, bevy::insert(default, Keep));
        fn or_try_insert(default: T) => self.0.try_insert_if_new(default);
        fn or_insert_with[F: FnOnce() -> T + Send + 'static](default: F) =>
            self.0.guard(name, bevy::insert_with(default, Keep));
        fn or_try_insert_with[F: FnOnce() -> T + Send + 'static](default: F) =>
            self.0.guard(None, bevy::insert_with(default, Keep));
        fn or_default() where [T: Default] =>
            self.0.guard(name, bevy::insert_with(T::default, Keep));
        fn or_from_world() where [T: FromWorld] =>
            self.0.guard(name, bevy::insert_from_world::<T>(Keep));
    }

    /// Returns the entity's commands, for more changes.
    pub fn entity(&mut self) -> DeferredEntityCommands<'_> {
        self.0.sibling(self.0.id())
    }

    /// Returns Bevy's own `EntityEntryCommands`. What is queued there keeps its place in the order.
    pub fn reborrow(&mut self) -> EntityEntryCommands<'_, T> {
        EntityCommands::entry(&mut self.0)
    }
}
