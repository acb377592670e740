//! The table of what the engine derives, against the engine. After a failure, read what the engine
//! does with the component, and give it a row.

use std::collections::BTreeSet;

use bevy::{ecs::component::ComponentId, prelude::*};

use super::{TURN, both_views, each_kind, play, shots};

const SOURCE: &str = include_str!("../../../../../lifecycle/src/compat/engine.rs");

fn listed() -> BTreeSet<String> {
    let strings = SOURCE
        .split('"')
        .filter(|it| it.starts_with("bevy_") && !it.ends_with(['_', ':']));
    strings.map(String::from).collect()
}

fn names(world: &World, ids: impl Iterator<Item = ComponentId>) -> BTreeSet<String> {
    ids.map(|it| world.components().get_name(it).unwrap().to_string())
        .collect()
}

#[test]
fn it_has_each_component_that_the_engine_adds_and_none_that_the_engine_lacks() {
    let mut app = both_views().build();
    play(&mut app, false, Update, each_kind);
    let held = |world: &mut World| {
        let family = |root: Entity| {
            let children = world.get::<Children>(root).into_iter().flatten();
            children.copied().chain([root]).collect::<Vec<_>>()
        };
        let mut roots = world
            .try_query_filtered::<Entity, With<super::Shot>>()
            .unwrap();
        let all = roots.iter(world).flat_map(family);
        let ids = |it: Entity| world.entity(it).archetype().components().to_vec();
        all.map(|it| (it, names(world, ids(it).into_iter())))
            .collect::<Vec<_>>()
    };
    app.world_mut().run_schedule(Update);
    lifecycle::flush_entity_queues(app.world_mut());
    let born = held(app.world_mut());
    (1..TURN).for_each(|_| app.update());
    assert!(!shots(app.world_mut()).is_empty());

    let world = app.world();
    let added = born.iter().flat_map(|(entity, born)| {
        &names(world, world.entity(*entity).archetype().iter_components()) - born
    });
    let added: BTreeSet<_> = added.collect();
    assert!(added.len() > 8, "{added:#?}");
    assert_eq!(&added - &listed(), BTreeSet::new(), "the table lacks these");

    let known = names(world, world.components().iter_registered().map(|it| it.0));
    assert_eq!(
        &listed() - &known,
        BTreeSet::new(),
        "the engine lacks these"
    );
}
