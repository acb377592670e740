//! The entity handle's methods that go through Bevy's own commands.

use core::marker::PhantomData;
use std::sync::mpsc;

use bevy_ecs::{
    bundle::InsertMode::{Keep, Replace},
    component::{ComponentId, Mutable},
    entity::{EntityClonerBuilder, OptIn, OptOut},
    error::ErrorContext,
    observer::IntoEntityObserver,
    prelude::*,
    system::{EntityEntryCommands, entity_command as bevy},
};

use super::DeferredEntityCommands;
use crate::{apply::report_missed, compat::TRACKING, record::Passing};

/// Defines methods that stand in for those of one of Bevy's types, and return `self`. In each body,
/// the second argument is the method's name.
macro_rules! mirror {
    ($bevys:literal, |$this:ident, $operation:ident| $(
        $(#[$more:meta])*
        fn $name:ident $([$($generics:tt)*])? ($($arg:ident: $ty:ty),*)
        $(where [$($bounds:tt)*])? => $body:expr;
    )*) => {$(
        #[doc = concat!("Like [`", $bevys, "::", stringify!($name), "`].")]
        $(#[$more])*
        #[track_caller]
        pub fn $name $(<$($generics)*>)? (&mut $this, $($arg: $ty),*) -> &mut Self
        $(where $($bounds)*)? {
            let $operation = stringify!($name);
            _ = ($operation, $body);
            $this
        }
    )*};
}
pub(super) use mirror;

/// Defines methods that spawn an entity, and copy components to it.
macro_rules! spawning_clone {
    ($(fn $name:ident($($arg:ident: $ty:ty)?) => $method:ident($config:expr);)*) => {$(
        #[doc = concat!("Like [`EntityCommands::", stringify!($name), "`].")]
        #[track_caller]
        pub fn $name(&mut self, $($arg: $ty)?) -> DeferredEntityCommands<'_> {
            let (route, bevy) = self.parts();
            let clone = route.spawn_with_bevy(bevy.commands_mut(), ());
            self.copy_to(stringify!($name), clone, move |it| _ = it.$method(clone, $config));
            self.sibling(clone)
        }
    )*};
}

impl DeferredEntityCommands<'_> {
    spawning_clone! {
        fn clone_and_spawn() => clone_with_opt_out(|_| {});
        fn clone_and_spawn_with_opt_out(
            config: impl FnOnce(&mut EntityClonerBuilder<OptOut>) + Send + Sync + 'static
        ) => clone_with_opt_out(config);
        fn clone_and_spawn_with_opt_in(
            config: impl FnOnce(&mut EntityClonerBuilder<OptIn>) + Send + Sync + 'static
        ) => clone_with_opt_in(config);
    }

    mirror! { "EntityCommands", |self, name|
        fn insert_if[F: FnOnce() -> bool](bundle: impl Bundle, condition: F) =>
            if condition() { self.insert(bundle); };
        fn try_insert_if[F: FnOnce() -> bool](bundle: impl Bundle, condition: F) =>
            if condition() { self.try_insert(bundle); };
        fn insert_if_new_and[F: FnOnce() -> bool](bundle: impl Bundle, condition: F) =>
            if condition() { self.insert_if_new(bundle); };
        fn try_insert_if_new_and[F: FnOnce() -> bool](bundle: impl Bundle, condition: F) =>
            if condition() { self.try_insert_if_new(bundle); };
        fn remove_if[B: Bundle](condition: impl FnOnce() -> bool) =>
            if condition() { self.remove::<B>(); };
        fn try_remove_if[B: Bundle](condition: impl FnOnce() -> bool) =>
            if condition() { self.try_remove::<B>(); };

        fn insert_if_new(bundle: impl Bundle) => self.guard(name, bevy::insert(bundle, Keep));
        fn try_insert_if_new(bundle: impl Bundle) => self.guard(None, bevy::insert(bundle, Keep));
        fn remove_with_requires[B: Bundle]() => self.guard(name, bevy::remove_with_requires::<B>());
        fn remove_by_id(id: ComponentId) => self.guard(name, bevy::remove_by_id(id));
        fn retain[B: Bundle]() => self.guard(name, bevy::retain::<B>());
        fn clear() => self.guard(name, bevy::clear());
        fn queue(command: impl EntityCommand) => self.guard(name, command);
        fn log_components() => self.guard(name, bevy::log_components());
        fn observe[M](observer: impl IntoEntityObserver<M>) =>
            self.guard(name, bevy::observe(observer));

        fn clone_with_opt_out(
            target: Entity,
            config: impl FnOnce(&mut EntityClonerBuilder<OptOut>) + Send + Sync + 'static
        ) => self.copy_to(name, target, move |it| _ = it.clone_with_opt_out(target, config));
        fn clone_with_opt_in(
            target: Entity,
            config: impl FnOnce(&mut EntityClonerBuilder<OptIn>) + Send + Sync + 'static
        ) => self.copy_to(name, target, move |it| _ = it.clone_with_opt_in(target, config));
        fn clone_components[B: Bundle](target: Entity) =>
            self.copy_to(name, target, move |it| _ = it.clone_components::<B>(target));
        fn move_components[B: Bundle](target: Entity) =>
            self.copy_to(name, target, move |it| _ = it.move_components::<B>(target));

        /// A dead entity is an error for `error_handler`.
        fn queue_handled(
            command: impl EntityCommand,
            error_handler: impl FnOnce(BevyError, ErrorContext) + Send + 'static
        ) => self.pass(Passing::Call).queue_handled(command, error_handler);
        fn queue_silenced(command: impl EntityCommand) =>
            self.pass(Passing::Call).queue_silenced(command);
        /// As in Bevy, the event fires even if the entity is dead.
        fn trigger['t, E: EntityEvent<Trigger<'t>: Default>](event_fn: impl FnOnce(Entity) -> E) =>
            self.pass(Passing::Call).trigger(event_fn);
    }

    /// Like [`EntityCommands::insert_if_neq`].
    #[track_caller]
    pub fn insert_if_neq<T: Component + PartialEq>(&mut self, component: T) -> &mut Self {
        // A command captures its caller when it is made, which is before the value can be compared.
        let mut tracked = None;
        if let Some((sender, receiver)) = TRACKING.then(mpsc::channel::<T>) {
            let receive = move || receiver.recv().expect("the value is sent first");
            tracked = Some((sender, bevy::insert_with(receive, Replace)));
        }
        let insert = move |mut entity: EntityWorldMut| match tracked {
            _ if entity.get::<T>() == Some(&component) => {}
            Some((sender, insert)) => _ = sender.send(component).map(|()| insert.apply(entity)),
            None => _ = entity.insert(component),
        };
        self.guard("insert_if_neq", insert)
    }

    /// Like [`EntityCommands::insert_by_id`].
    ///
    /// # Safety
    /// `id` must be the id of a component with the layout of `T`, in this world.
    #[expect(unsafe_code, reason = "Bevy's method is unsafe")]
    #[track_caller]
    pub unsafe fn insert_by_id<T: Send + 'static>(
        &mut self,
        id: ComponentId,
        value: T,
    ) -> &mut Self {
        // SAFETY: The caller upholds the same contract.
        let insert = unsafe { bevy::insert_by_id(id, value, Replace) };
        self.guard("insert_by_id", insert)
    }

    /// Like [`EntityCommands::try_insert_by_id`].
    ///
    /// # Safety
    /// `id` must be the id of a component with the layout of `T`, in this world.
    #[expect(unsafe_code, reason = "Bevy's method is unsafe")]
    #[track_caller]
    pub unsafe fn try_insert_by_id<T: Send + 'static>(
        &mut self,
        id: ComponentId,
        value: T,
    ) -> &mut Self {
        // SAFETY: The caller upholds the same contract.
        let insert = unsafe { bevy::insert_by_id(id, value, Replace) };
        self.guard(None, insert)
    }

    /// Changes a component depending on whether it is there, like [`EntityCommands::entry`].
    pub fn entry<T: Component>(&mut self) -> DeferredEntryCommands<'_, T> {
        DeferredEntryCommands(self.sibling(self.id()), PhantomData)
    }

    /// Queues a change that copies components to a second entity, which may be dead as well.
    #[track_caller]
    fn copy_to(
        &mut self,
        operation: &'static str,
        target: Entity,
        copy: impl FnOnce(&mut EntityWorldMut) + Send + 'static,
    ) {
        let site = self.route.site(operation);
        self.guard(operation, move |mut source: EntityWorldMut| {
            match source.world().entities().contains_spawned(target) {
                true => copy(&mut source),
                false => report_missed(source.into_world_mut(), target, Some(site)),
            }
        });
    }
}

/// What [`EntityEntryCommands`] becomes under
/// [`#[deferred]`](crate::deferred). Its methods follow [`OnDeadTarget`](crate::OnDeadTarget), but
/// those with `try` report nothing.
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
