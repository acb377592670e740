//! Changes that depend on whether an entity has a component.

use core::marker::PhantomData;

use bevy_ecs::{bundle::InsertMode::Keep, component::Mutable, prelude::*, system::entity_command};

use super::DeferredEntityCommands;

/// What [`EntityEntryCommands`](bevy_ecs::system::EntityEntryCommands) becomes under
/// [`#[deferred]`](crate::deferred). Its methods follow [`OnDeadTarget`](crate::OnDeadTarget).
pub struct DeferredEntryCommands<'a, T> {
    entity: DeferredEntityCommands<'a>,
    component: PhantomData<T>,
}

/// Defines methods that queue an entity command.
macro_rules! guarded {
    ($(
        #[$doc:meta]
        fn $name:ident $(<$generic:ident>)? ($($arg:ident: $ty:ty)?) $(where [$($bounds:tt)*])?
        => $command:expr;
    )*) => {$(
        #[$doc]
        #[track_caller]
        pub fn $name $(<$generic>)? (&mut self, $($arg: $ty)?) -> &mut Self $(where $($bounds)*)? {
            self.entity.guard(self.entity.site(stringify!($name)), $command);
            self
        }
    )*};
}

impl<'a, T: Component> DeferredEntryCommands<'a, T> {
    pub(super) fn new(entity: DeferredEntityCommands<'a>) -> Self {
        Self {
            entity,
            component: PhantomData,
        }
    }

    guarded! {
        /// Changes the component if it is there.
        fn and_modify(modify: impl FnOnce(Mut<T>) + Send + Sync + 'static)
            where [T: Component<Mutability = Mutable>]
            => move |mut entity: EntityWorldMut| _ = entity.get_mut().map(modify);
        /// Inserts `default` if the component is missing.
        fn or_insert(default: T) => entity_command::insert(default, Keep);
        /// Inserts the result of `default` if the component is missing.
        fn or_insert_with<F>(default: F) where [F: FnOnce() -> T + Send + 'static]
            => entity_command::insert_with(default, Keep);
        /// Inserts the default value if the component is missing.
        fn or_default() where [T: Default] => entity_command::insert_with(T::default, Keep);
        /// Inserts a value made by [`FromWorld`] if the component is missing.
        fn or_from_world() where [T: FromWorld] => entity_command::insert_from_world::<T>(Keep);
    }

    /// Like [`or_insert`](Self::or_insert), but reports nothing if the entity is dead.
    #[track_caller]
    pub fn or_try_insert(&mut self, default: T) -> &mut Self {
        self.entity.try_insert_if_new(default);
        self
    }

    /// Like [`or_insert_with`](Self::or_insert_with), but reports nothing if the entity is dead.
    #[track_caller]
    pub fn or_try_insert_with<F>(&mut self, default: F) -> &mut Self
    where
        F: FnOnce() -> T + Send + 'static,
    {
        self.entity
            .guard(None, entity_command::insert_with(default, Keep));
        self
    }

    /// Returns the entity's commands, for more changes.
    pub fn entity(&mut self) -> DeferredEntityCommands<'_> {
        self.entity.sibling(self.entity.id())
    }

    /// Returns Bevy's own `EntityEntryCommands`. What is queued there keeps its place in the order.
    pub fn reborrow(&mut self) -> bevy_ecs::system::EntityEntryCommands<'_, T> {
        EntityCommands::entry(&mut self.entity)
    }
}
