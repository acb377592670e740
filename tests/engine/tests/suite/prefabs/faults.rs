//! Hooks and observers that panic, or that act on the model. `.ci/run` runs these under valgrind.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use bevy::ecs::{lifecycle::HookContext, world::DeferredWorld};

use super::*;

#[derive(Component, Reflect, Clone, PartialEq, Debug)]
#[reflect(Component)]
#[component(on_add = curse)]
struct Loot(Vec<u64>);

#[derive(Resource)]
struct Cursed;

fn curse(world: DeferredWorld, context: HookContext) {
    let is_odd = world.get::<Loot>(context.entity).unwrap().0[0] % 2 == 1;
    assert!(!is_odd || !world.contains_resource::<Cursed>(), "a curse");
}

fn chests(count: u64) -> WorldAsset {
    let mut world = World::new();
    world.spawn_batch((0..count).map(|it| (Name::new("chest"), Loot(vec![it; 4]))));
    WorldAsset::new(world)
}

#[track_caller]
fn assert_sound(game: &mut Game, root: Entity) {
    let world = game.world();
    for (number, chest) in (0..).zip(descendants(world, root)) {
        assert_eq!(world.entity(chest).archetype().component_count(), 3);
        let clone = world.entity_mut(chest).clone_and_spawn();
        for chest in [chest, clone] {
            assert_eq!(world.get(chest), Some(&Loot(vec![number; 4])));
        }
    }
}

#[test]
fn a_logged_panic_in_a_hook_leaves_later_spawns_and_clones_sound() {
    let mut game = Game::new(9);
    game.0.register_type::<Loot>().insert_resource(Cursed);
    let asset = game.assets().add(chests(6));
    let first = game.spawn(&asset);
    assert_eq!(logged(|| game.frames(1)).len(), 3);

    game.world().remove_resource::<Cursed>();
    let second = game.spawn(&asset);
    game.frames(1);
    assert_eq!(
        (game.count::<Loot>(), game.finished()),
        (12, &[first, second][..])
    );
    assert_sound(&mut game, first);
    assert_sound(&mut game, second);
}

#[test]
fn a_panic_in_one_of_bevys_clones_leaves_later_spawns_sound() {
    let mut game = Game::new(9);
    game.0.register_type::<Loot>();
    let asset = game.assets().add(chests(2));
    let first = game.spawn(&asset);
    game.frames(1);
    let chest = descendants(game.world(), first)[1];
    game.0.insert_resource(Cursed);
    game.world().commands().entity(chest).clone_and_spawn();
    assert_eq!(logged(|| game.world().flush()).len(), 1);

    game.world().remove_resource::<Cursed>();
    let second = game.spawn(&asset);
    game.frames(1);
    let world = game.world();
    assert_eq!(
        world.get(descendants(world, second)[1]),
        Some(&Loot(vec![1; 4]))
    );
}

#[test]
fn each_copied_value_is_dropped_once() {
    #[derive(Component, Reflect, Clone)]
    #[reflect(opaque, Component, Clone)]
    struct Counted(#[expect(dead_code, reason = "only its count is read")] Arc<()>);

    let (mut game, mut asset, count) = (Game::new(1), chests(2), Arc::new(()));
    asset
        .world
        .spawn_batch(vec![(Counted(count.clone()), Loot(vec![1])); 2]);
    game.0
        .register_type::<(Loot, Counted)>()
        .insert_resource(Cursed);
    let asset = game.assets().add(asset);
    let root = game.spawn(&asset);
    assert_eq!(logged(|| game.frames(1)).len(), 3);
    assert_eq!(Arc::strong_count(&count), 5);
    game.world().despawn(root);
    assert_eq!(Arc::strong_count(&count), 3);
}

/// Does something when the hundredth entity of a model lands. Returns the names that are left.
fn interrupt(action: fn(&mut World, Entity, Entity)) -> Vec<String> {
    let mut game = Game::new(1);
    let house = game.assets().add(model("house", 200));
    let (root, seen) = (game.spawn(&house), AtomicUsize::new(0));
    let spare = game.assets().add(model("shed", 1));
    game.world().spawn((Spare(spare), ChildOf(root)));
    game.0
        .add_observer(move |new: On<Add<Name>>, mut commands: Commands| {
            let entity = new.entity;
            if seen.fetch_add(1, Relaxed) == 99 {
                commands.queue(move |world: &mut World| action(world, root, entity));
            }
        });
    assert_eq!(logged(|| _ = game.drain()), [""; 0]);
    let world = game.world();
    let empty = world.archetypes().empty().len();
    let listed: usize = world
        .query::<&Children>()
        .iter(world)
        .map(|it| it.len())
        .sum();
    assert_eq!((empty, listed), (0, game.count::<ChildOf>()));
    let world = game.world();
    world
        .query::<&Name>()
        .iter(world)
        .map(Name::to_string)
        .collect()
}

#[derive(Component)]
struct Spare(Handle<WorldAsset>);

#[test]
fn an_observer_may_despawn_its_entity_or_its_parent_or_the_root() {
    assert_eq!(
        interrupt(|world, _, entity| _ = world.despawn(entity)).len(),
        199
    );
    assert_eq!(interrupt(|world, root, _| _ = world.despawn(root)), [""; 0]);
    assert_eq!(
        interrupt(|world, root, _| world.entity_mut(root).stream_out()),
        [""; 0]
    );
    let left = interrupt(|world, _, it| _ = world.despawn(world.get::<ChildOf>(it).unwrap().0));
    assert_eq!(left, [""; 0]);
}

#[test]
fn an_observer_may_give_the_root_another_model() {
    let left = interrupt(|world, root, _| {
        let spare = world.query::<&Spare>().single(world).unwrap().0.clone();
        world.entity_mut(root).insert(Prefab(spare));
    });
    assert_eq!(left, ["shed"]);
}

#[test]
fn a_hierarchy_that_is_broken_in_the_asset_lands_as_a_tree() {
    let mut world = World::new();
    let [a, b, c] = ["a", "b", "c"].map(|it| world.spawn(Name::new(it)).id());
    world.entity_mut(a).insert(ChildOf(b));
    world.entity_mut(b).insert(ChildOf(a));
    let unlisted = bevy::ecs::relationship::RelationshipHookMode::Skip;
    world
        .spawn(Name::new("d"))
        .insert_with_relationship_hook_mode(ChildOf(c), unlisted);

    let mut game = Game::new(1);
    let asset = game.assets().add(WorldAsset::new(world));
    let root = game.spawn(&asset);
    game.drain();
    let names = game.names(root).concat();
    assert!(names.len() == 4 && names.contains("cd"), "{names}");
}

#[test]
fn a_value_that_panics_as_it_is_copied_leaves_nothing_half_built() {
    #[derive(Component, Reflect)]
    #[reflect(Component, FromWorld, from_reflect = false)]
    struct Bomb;

    impl FromWorld for Bomb {
        fn from_world(_: &mut World) -> Self {
            panic!("a bomb")
        }
    }

    let (mut game, mut asset) = (Game::new(1), model("house", 200));
    asset
        .world
        .spawn((Name::new("cellar"), Bomb, children![Name::new("barrel")]));
    game.0.register_type::<Bomb>();
    let asset = game.assets().add(asset);
    let root = game.spawn(&asset);
    let log = logged(|| _ = game.drain());
    assert!(
        matches!(&log[..], [_, line] if line.contains("`Prefab`")),
        "{log:?}"
    );
    let world = game.world();
    assert!(world.archetypes().empty().is_empty() && descendants(world, root).is_empty());
    assert_eq!((game.count::<Name>(), game.finished()), (0, &[][..]));
}

#[test]
fn an_observer_of_the_roots_children_finds_a_small_model_whole() {
    let mut game = Game::new(1);
    let house = game.assets().add(model("house", 20));
    let count = |root: On<Add<Children>>, tree: Query<&Children>, names: Query<&Name>| {
        let parts = tree.iter_descendants(root.entity);
        log::warn!("{}", parts.filter(|&it| names.contains(it)).count());
    };
    game.world().spawn(Prefab(house)).observe(count);
    assert_eq!(logged(|| game.frames(1)), ["20"]);
}
