//! The entity handle's methods that go through Bevy's own commands.

use std::sync::mpsc;

use bevy_ecs::{
    bundle::InsertMode::{Keep, Replace},
    component::ComponentId,
    entity::{EntityClonerBuilder, OptIn, OptOut},
    error::ErrorContext,
    observer::IntoEntityObserver,
    prelude::*,
    system::entity_command,
};

use super::{DeferredEntityCommands, DeferredEntryCommands};
use crate::{apply::report_missed, compat::TRACKING, record::route::Passing};

/// Defines methods that queue an entity command under `OnDeadTarget`.
macro_rules! guarded {
    ($(
        fn $name:ident $([$($generics:tt)*])? ($($arg:ident: $ty:ty),*) => $command:expr;
    )*) => {$(
        #[doc = concat!("Like [`EntityCommands::", stringify!($name), "`].")]
        #[inline]
        #[track_caller]
        pub fn $name $(<$($generics)*>)? (&mut self, $($arg: $ty),*) -> &mut Self {
            self.guard(self.site(stringify!($name)), $command)
        }
    )*};
}
pub(super) use guarded;

/// Defines methods that copy components to a second entity.
macro_rules! cloning {
    ($(
        fn $name:ident $([$generic:ident: $bound:path])? (target $(, $arg:ident: $ty:ty)*);
    )*) => {$(
        #[doc = concat!("Like [`EntityCommands::", stringify!($name), "`].")]
        #[track_caller]
        pub fn $name $(<$generic: $bound>)? (
            &mut self,
            target: Entity $(, $arg: $ty)*
        ) -> &mut Self {
            self.copy_to(stringify!($name), target, move |source, target| {
                source.$name $(::<$generic>)? (target $(, $arg)*);
            })
        }
    )*};
}

/// Defines methods that spawn an entity, and call one of the above for it.
macro_rules! spawning_clone {
    ($(fn $name:ident($($arg:ident: $ty:ty)?) => $method:ident($config:expr);)*) => {$(
        #[doc = concat!("Like [`EntityCommands::", stringify!($name), "`].")]
        #[track_caller]
        pub fn $name(&mut self, $($arg: $ty)?) -> DeferredEntityCommands<'_> {
            let (route, bevy) = self.parts();
            let clone = route.spawn_with_bevy(bevy.commands_mut(), ());
            let copy = |source: &mut EntityWorldMut, clone| _ = source.$method(clone, $config);
            self.copy_to(stringify!($name), clone, copy).sibling(clone)
        }
    )*};
}

/// Defines methods that call another if a condition holds.
macro_rules! conditional {
    ($(fn $name:ident[$($generics:tt)*]($($arg:ident: $ty:ty),*; $test:ty) => $method:ident$([$b:ty])?;)*) => {$(
        #[doc = concat!("Calls [`Self::", stringify!($method), "`] if `condition` holds now.")]
        #[inline]
        #[track_caller]
        pub fn $name<$($generics)*>(&mut self, $($arg: $ty,)* condition: $test) -> &mut Self {
            if condition() { self.$method $(::<$b>)? ($($arg),*) } else { self }
        }
    )*};
}

impl DeferredEntityCommands<'_> {
    conditional! {
        fn insert_if[F: FnOnce() -> bool](bundle: impl Bundle; F) => insert;
        fn try_insert_if[F: FnOnce() -> bool](bundle: impl Bundle; F) => try_insert;
        fn insert_if_new_and[F: FnOnce() -> bool](bundle: impl Bundle; F) => insert_if_new;
        fn try_insert_if_new_and[F: FnOnce() -> bool](bundle: impl Bundle; F) => try_insert_if_new;
        fn remove_if[B: Bundle](; impl FnOnce() -> bool) => remove[B];
        fn try_remove_if[B: Bundle](; impl FnOnce() -> bool) => try_remove[B];
    }

    spawning_clone! {
        fn clone_and_spawn() => clone_with_opt_out(|_| {});
        fn clone_and_spawn_with_opt_out(
            config: impl FnOnce(&mut EntityClonerBuilder<OptOut>) + Send + Sync + 'static
        ) => clone_with_opt_out(config);
        fn clone_and_spawn_with_opt_in(
            config: impl FnOnce(&mut EntityClonerBuilder<OptIn>) + Send + Sync + 'static
        ) => clone_with_opt_in(config);
    }

    guarded! {
        fn insert_if_new(bundle: impl Bundle) => entity_command::insert(bundle, Keep);
        fn remove_with_requires[B: Bundle]() => entity_command::remove_with_requires::<B>();
        fn remove_by_id(component_id: ComponentId) => entity_command::remove_by_id(component_id);
        fn retain[B: Bundle]() => entity_command::retain::<B>();
        fn clear() => entity_command::clear();
        fn queue(command: impl EntityCommand) => command;
        fn log_components() => entity_command::log_components();
        fn observe[M](observer: impl IntoEntityObserver<M>) => entity_command::observe(observer);
    }

    cloning! {
        fn clone_with_opt_out(
            target,
            config: impl FnOnce(&mut EntityClonerBuilder<OptOut>) + Send + Sync + 'static
        );
        fn clone_with_opt_in(
            target,
            config: impl FnOnce(&mut EntityClonerBuilder<OptIn>) + Send + Sync + 'static
        );
        fn clone_components[B: Bundle](target);
        fn move_components[B: Bundle](target);
    }

    /// Like [`EntityCommands::try_insert_if_new`].
    #[track_caller]
    pub fn try_insert_if_new(&mut self, bundle: impl Bundle) -> &mut Self {
        self.guard(None, entity_command::insert(bundle, Keep))
    }

    /// Like [`EntityCommands::insert_if_neq`].
    #[track_caller]
    pub fn insert_if_neq<T: Component + PartialEq>(&mut self, component: T) -> &mut Self {
        // A command captures its caller when it is made, which is before the value can be compared.
        let tracked = TRACKING.then(mpsc::channel::<T>);
        let tracked = match tracked {
            Some((sender, receiver)) => {
                let receive = move || receiver.recv().expect("the value is sent first");
                Some((sender, entity_command::insert_with(receive, Replace)))
            }
            None => None,
        };
        let site = self.site("insert_if_neq");
        self.guard(site, move |mut entity: EntityWorldMut| {
            if entity.get::<T>() == Some(&component) {
                return;
            }
            match tracked {
                Some((sender, insert)) => {
                    let _ = sender.send(component);
                    insert.apply(entity);
                }
                None => _ = entity.insert(component),
            }
        })
    }

    /// Like [`EntityCommands::insert_by_id`].
    ///
    /// # Safety
    /// `component_id` must be the id of a component with the layout of `T`, in this world.
    #[expect(unsafe_code, reason = "Bevy's method is unsafe")]
    #[track_caller]
    pub unsafe fn insert_by_id<T: Send + 'static>(
        &mut self,
        component_id: ComponentId,
        value: T,
    ) -> &mut Self {
        // SAFETY: The caller upholds the same contract.
        let insert = unsafe { entity_command::insert_by_id(component_id, value, Replace) };
        self.guard(self.site("insert_by_id"), insert)
    }

    /// Like [`EntityCommands::try_insert_by_id`].
    ///
    /// # Safety
    /// `component_id` must be the id of a component with the layout of `T`, in this world.
    #[expect(unsafe_code, reason = "Bevy's method is unsafe")]
    #[track_caller]
    pub unsafe fn try_insert_by_id<T: Send + 'static>(
        &mut self,
        component_id: ComponentId,
        value: T,
    ) -> &mut Self {
        // SAFETY: The caller upholds the same contract.
        let insert = unsafe { entity_command::insert_by_id(component_id, value, Replace) };
        self.guard(None, insert)
    }

    /// Changes a component depending on whether it is there, like [`EntityCommands::entry`].
    pub fn entry<T: Component>(&mut self) -> DeferredEntryCommands<'_, T> {
        DeferredEntryCommands::new(self.sibling(self.id()))
    }

    /// Calls [`EntityCommands::queue_handled`]. A dead entity is an error for `error_handler`.
    #[cfg_attr(feature = "perf-counters", track_caller)]
    pub fn queue_handled(
        &mut self,
        command: impl EntityCommand,
        error_handler: impl FnOnce(BevyError, ErrorContext) + Send + 'static,
    ) -> &mut Self {
        self.pass(Passing::Call)
            .queue_handled(command, error_handler);
        self
    }

    /// Calls [`EntityCommands::queue_silenced`].
    #[cfg_attr(feature = "perf-counters", track_caller)]
    pub fn queue_silenced(&mut self, command: impl EntityCommand) -> &mut Self {
        self.pass(Passing::Call).queue_silenced(command);
        self
    }

    /// Calls [`EntityCommands::trigger`]. As in Bevy, the event fires even if the entity is dead.
    #[track_caller]
    pub fn trigger<'t, E: EntityEvent<Trigger<'t>: Default>>(
        &mut self,
        event_fn: impl FnOnce(Entity) -> E,
    ) -> &mut Self {
        self.pass(Passing::Call).trigger(event_fn);
        self
    }

    /// Queues a change that copies components to a second entity, which may be dead as well.
    #[track_caller]
    fn copy_to(
        &mut self,
        operation: &'static str,
        target: Entity,
        copy: impl FnOnce(&mut EntityWorldMut, Entity) + Send + 'static,
    ) -> &mut Self {
        let site = self.site(operation);
        self.guard(site, move |mut source: EntityWorldMut| {
            if source.world().entities().contains_spawned(target) {
                copy(&mut source, target);
            } else {
                report_missed(source.into_world_mut(), target, site);
            }
        })
    }
}
