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

impl<'a, T: Component> DeferredEntryCommands<'a, T> {
    pub(super) fn new(entity: DeferredEntityCommands<'a>) -> Self {
        Self {
            entity,
            component: PhantomData,
        }
    }

    /// Changes the component if it is there.
    #[track_caller]
    pub fn and_modify(&mut self, modify: impl FnOnce(Mut<T>) + Send + Sync + 'static) -> &mut Self
    where
        T: Component<Mutability = Mutable>,
    {
        self.guard("and_modify", move |mut entity: EntityWorldMut| {
            if let Some(component) = entity.get_mut() {
                modify(component);
            }
        })
    }

    /// Inserts `default` if the component is missing.
    #[track_caller]
    pub fn or_insert(&mut self, default: T) -> &mut Self {
        self.guard("or_insert", entity_command::insert(default, Keep))
    }

    /// Like [`or_insert`](Self::or_insert), but reports nothing if the entity is dead.
    #[track_caller]
    pub fn or_try_insert(&mut self, default: T) -> &mut Self {
        self.entity.try_insert_if_new(default);
        self
    }

    /// Inserts the result of `default` if the component is missing.
    #[track_caller]
    pub fn or_insert_with<F: FnOnce() -> T + Send + 'static>(&mut self, default: F) -> &mut Self {
        self.guard("or_insert_with", entity_command::insert_with(default, Keep))
    }

    /// Like [`or_insert_with`](Self::or_insert_with), but reports nothing if the entity is dead.
    #[track_caller]
    pub fn or_try_insert_with<F: FnOnce() -> T + Send + 'static>(
        &mut self,
        default: F,
    ) -> &mut Self {
        self.entity
            .guard(None, entity_command::insert_with(default, Keep));
        self
    }

    /// Inserts the default value if the component is missing.
    #[track_caller]
    pub fn or_default(&mut self) -> &mut Self
    where
        T: Default,
    {
        self.guard("or_default", entity_command::insert_with(T::default, Keep))
    }

    /// Inserts a value made by [`FromWorld`] if the component is missing.
    #[track_caller]
    pub fn or_from_world(&mut self) -> &mut Self
    where
        T: FromWorld,
    {
        self.guard(
            "or_from_world",
            entity_command::insert_from_world::<T>(Keep),
        )
    }

    /// Returns the entity's commands, for more changes.
    pub fn entity(&mut self) -> DeferredEntityCommands<'_> {
        self.entity.sibling(self.entity.id())
    }

    /// Returns Bevy's own `EntityEntryCommands`. What is queued there keeps its place in the order.
    pub fn reborrow(&mut self) -> bevy_ecs::system::EntityEntryCommands<'_, T> {
        EntityCommands::entry(&mut self.entity)
    }

    #[track_caller]
    fn guard(&mut self, operation: &'static str, command: impl EntityCommand) -> &mut Self {
        self.entity.guard(self.entity.site(operation), command);
        self
    }
}
