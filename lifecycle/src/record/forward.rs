//! The recorder's methods that go to Bevy's own `Commands`.
//!
//! `DerefMut` would reach them too, but it loses two-phase borrows, and lets a trait's method of
//! the same name win.

use std::sync::mpsc;

use bevy_ecs::{
    bundle::{InsertMode, NoBundleEffect},
    error::{CommandOutput, ErrorContext},
    observer::IntoObserver,
    prelude::*,
    query::{QueryData, QueryFilter},
    schedule::ScheduleLabel,
    system::{BoxedSystem, SystemId, command},
    world::{CommandQueue, error::TryInsertBatchError},
};

use super::{DeferredCommands, DeferredEntityCommands, Passing};
use crate::{
    apply::report_missed,
    compat::{despawn_all::free, resident::Lodger},
};

macro_rules! forward {
    ($(
        fn $name:ident $([$($generics:tt)*] $(as [$($turbofish:tt)*])?)? ($($arg:ident: $ty:ty),*)
        $(-> $output:ty)? $(where [$($bounds:tt)*])?;
    )*) => {$(
        #[doc = concat!("Calls [`Commands::", stringify!($name), "`].")]
        #[track_caller]
        pub fn $name $(<$($generics)*>)? (&mut self, $($arg: $ty),*) $(-> $output)?
        $(where $($bounds)*)?
        {
            self.pass(Passing::Call).$name $($(::<$($turbofish)*>)?)? ($($arg),*)
        }
    )*};
}

impl DeferredCommands<'_, '_> {
    forward! {
        fn queue(command: impl Command);
        fn queue_handled(
            command: impl Command,
            error_handler: impl FnOnce(BevyError, ErrorContext) + Send + 'static
        );
        fn queue_silenced(command: impl Command);

        fn init_resource[R: Resource + FromWorld] as [R]();
        fn insert_resource[R: Resource](resource: R);
        fn insert_resource_if_neq[R: Resource + PartialEq](resource: R);
        fn remove_resource[R: Resource] as [R]();

        fn run_system(id: impl Into<SystemId> + Send);
        fn run_system_with[I] as [I](id: impl Into<SystemId<I>> + Send, input: I::Inner<'static>)
            where [I: SystemInput<Inner<'static>: Send> + 'static];
        fn run_system_cached[M: 'static, S](system: S)
            where [S: IntoSystem<(), (), M> + Send + 'static];
        fn run_system_cached_with[I, M: 'static, S](system: S, input: I::Inner<'static>)
            where [
                I: SystemInput<Inner<'static>: Send> + Send + 'static,
                S: IntoSystem<I, (), M> + Send + 'static
            ];
        fn register_system[I, O, M](system: impl IntoSystem<I, O, M> + 'static) -> SystemId<I, O>
            where [I: SystemInput + Send + 'static, O: Send + 'static];
        fn register_boxed_system[I, O](system: BoxedSystem<I, O>) -> SystemId<I, O>
            where [I: SystemInput + Send + 'static, O: Send + 'static];
        fn unregister_system[I, O](system_id: SystemId<I, O>)
            where [I: SystemInput + Send + 'static, O: Send + 'static];
        fn unregister_system_cached[I, O: 'static, M: 'static, S](system: S)
            where [I: SystemInput + Send + 'static, S: IntoSystem<I, O, M> + Send + 'static];
        fn run_schedule(label: impl ScheduleLabel);

        fn trigger['a](event: impl Event<Trigger<'a>: Default>);
        fn trigger_with[E: Event<Trigger<'static>: Send + Sync>](
            event: E,
            trigger: E::Trigger<'static>
        );
    }

    /// Calls [`Commands::append`].
    #[track_caller]
    pub fn append(&mut self, other: &mut CommandQueue) {
        self.pass(Passing::Anything).append(other);
    }

    /// Spawns an observer, like [`Commands::add_observer`].
    #[track_caller]
    pub fn add_observer<M>(
        &mut self,
        observer: impl IntoObserver<M>,
    ) -> DeferredEntityCommands<'_> {
        self.spawn(observer.into_observer())
    }

    /// Calls [`Commands::write_message`].
    #[track_caller]
    pub fn write_message<M: Message>(&mut self, message: M) -> &mut Self {
        self.pass(Passing::Call).write_message(message);
        self
    }
}

macro_rules! insert_batch {
    ($(fn $name:ident: $mode:ident, quiet: $quiet:literal, $on_dead:literal;)*) => {$(
        #[doc = concat!("Like [`Commands::", stringify!($name), "`], but ", $on_dead, ".")]
        #[track_caller]
        pub fn $name<I, B>(&mut self, batch: I)
        where
            I: IntoIterator<Item = (Entity, B)> + Send + Sync + 'static,
            B: Bundle<Effect: NoBundleEffect>,
        {
            let site = (!$quiet).then_some(self.route.site(stringify!($name)));
            let insert = command::insert_batch(batch, InsertMode::$mode);
            self.queue(move |world: &mut World| {
                let Some(error) = insert.apply(world).to_err() else {
                    return Ok(());
                };
                let Some(missed) = error.downcast_ref::<TryInsertBatchError>() else {
                    return Err(error);
                };
                for &entity in &missed.entities {
                    report_missed(world, entity, site);
                }
                Ok(())
            });
        }
    )*};
}

impl DeferredCommands<'_, '_> {
    insert_batch! {
        fn insert_batch: Replace, quiet: false,
            "dead entities follow [`OnDeadTarget`](crate::OnDeadTarget)";
        fn insert_batch_if_new: Keep, quiet: false,
            "dead entities follow [`OnDeadTarget`](crate::OnDeadTarget)";
        fn try_insert_batch: Replace, quiet: true, "reports nothing for a dead entity";
        fn try_insert_batch_if_new: Keep, quiet: true, "reports nothing for a dead entity";
    }
}

impl DeferredCommands<'_, '_> {
    /// Like [`Commands::despawn_all`], but frees the ids for new entities, which Bevy 0.20.1 does
    /// not.
    #[track_caller]
    pub fn despawn_all<F: QueryFilter>(&mut self) {
        self.despawn_all_where::<(), F>(|()| true);
    }

    /// Like [`Commands::despawn_all_where`], but frees the ids for new entities, which Bevy 0.20.1
    /// does not.
    #[track_caller]
    pub fn despawn_all_where<D: QueryData, F: QueryFilter>(
        &mut self,
        mut cond: impl FnMut(D::Item<'_, '_>) -> bool + Send + 'static,
    ) {
        let (sender, chosen) = mpsc::channel();
        let despawn = command::despawn_all_where::<(Entity, D), (F, Without<Lodger>)>(
            move |(entity, data)| cond(data) && sender.send(entity).is_ok(),
        );
        self.queue(move |world: &mut World| {
            despawn.apply(world);
            free(world, chosen.try_iter().collect());
        });
    }
}
