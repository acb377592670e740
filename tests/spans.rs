//! Bevy's `trace` feature.
//!
//! Keep this test alone in its process. `tracing` remembers for all threads whether a span is wanted,
//! so a test without a subscriber that reached the span first would turn it off here too.

use std::sync::{Arc, Mutex};

use bevy_ecs::prelude::*;
use lifecycle::prelude::*;
use lifecycle_tests::*;
use tracing::Span;

#[deferred]
fn spawn(mut commands: Commands) {
    commands.spawn(Tag);
}

#[test]
fn changes_are_applied_in_the_systems_commands_span() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    tracing::subscriber::with_default(tracing_subscriber::registry(), || {
        let (mut world, seen) = (World::new(), seen.clone());
        world.register_component::<Tag>();
        let span = move |_: &mut World| {
            let name = Span::current().metadata().map(|it| it.name());
            seen.lock().unwrap().push(name);
        };
        world.add_observer(move |_: On<Add<Tag>>, mut commands: Commands| {
            commands.queue(span.clone());
        });
        let plain = |mut commands: Commands| _ = commands.spawn(Tag);
        schedule((plain, spawn)).run(&mut world);
    });
    assert_eq!(*seen.lock().unwrap(), [Some("system_commands"); 2]);
}
