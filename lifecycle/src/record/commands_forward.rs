//! The recorder's methods that go to Bevy's own `Commands`.
//!
//! `DerefMut` would reach them too, but it loses two-phase borrows, and lets a trait's method of
//! the same name win.

use bevy_ecs::{
    error::ErrorContext,
    observer::IntoObserver,
    prelude::*,
    schedule::ScheduleLabel,
    system::{BoxedSystem, SystemId},
    world::CommandQueue,
};

use super::{DeferredCommands, DeferredEntityCommands, route::Passing};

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
