//! Random assets.

#![expect(dead_code, reason = "ignored fields are compared by their `Debug`")]

use std::{env, ops::Range};

use fastrand::Rng;

use super::*;

#[derive(Component, Reflect, Clone)]
#[reflect(Component)]
#[require(Needed(1))]
struct Plain(u32, String);

#[derive(Component, Reflect)]
#[reflect(Component)]
struct Needed(u32);

#[derive(Component, Reflect, Clone)]
#[reflect(Component)]
#[component(storage = "SparseSet", immutable)]
struct Sparse(Vec<u8>);

/// Bevy resets what is ignored.
#[derive(Component, Reflect, Clone, Debug)]
#[reflect(Component, Clone, Debug)]
struct Cached(u32, #[reflect(ignore)] u32);

#[derive(Component, Reflect, Debug)]
#[reflect(Component, Debug)]
struct NotClone(u32, #[reflect(ignore)] Option<std::sync::Mutex<()>>);

#[derive(Component, Reflect, Default)]
#[reflect(Component, Default, from_reflect = false)]
struct Defaulted(u32);

#[derive(Component, Reflect, Debug)]
#[reflect(Component, Debug, FromWorld, from_reflect = false)]
struct Worldly(u32, #[reflect(ignore)] bool);

impl FromWorld for Worldly {
    fn from_world(world: &mut World) -> Self {
        Self(0, world.contains_resource::<Finished>())
    }
}

#[derive(Component)]
#[component(clone_behavior = Ignore)]
struct Private;

#[derive(Component, Reflect)]
#[reflect(Component)]
struct Joints {
    #[entities]
    living: Vec<Entity>,
    #[entities]
    dead: Option<Entity>,
}

#[derive(Component, Reflect)]
#[reflect(Component)]
#[relationship(relationship_target = LikedBy)]
struct Likes(Entity);

#[derive(Component, Reflect)]
#[reflect(Component)]
#[relationship_target(relationship = Likes)]
struct LikedBy(Vec<Entity>);

fn asset(rng: &mut Rng) -> WorldAsset {
    let mut world = World::new();
    let size = [0, 1, rng.usize(..30), rng.usize(..500)][rng.usize(..4)];
    let name = |it: usize| world.spawn(Name::new(it.to_string())).id();
    let mut all: Vec<_> = (0..size + 2).map(name).collect();
    rng.shuffle(&mut all);
    let dead = all.split_off(size);
    dead.iter().for_each(|&it| _ = world.despawn(it));

    let (mut places, rarity) = (Vec::from_iter(0..size), rng.u32(2..60));
    rng.shuffle(&mut places);
    for place in places {
        let (mut entity, n) = (world.entity_mut(all[place]), rng.u32(2..));
        if place > 0 && rng.u8(..12) > 0 {
            let nearest = if rng.bool() { place - 1 } else { 0 };
            entity.insert(ChildOf(all[rng.usize(nearest..place)]));
        }
        for _ in 0..rng.u8(..5) {
            match rng.u8(..8) {
                0 => entity.insert(Plain(n, n.to_string())),
                1 => entity.insert(Needed(n)),
                2 => entity.insert(Sparse(n.to_le_bytes().into())),
                3 => entity.insert(Cached(n, n)),
                4 => entity.insert(NotClone(n, Some(default()))),
                5 => entity.insert(Defaulted(n)),
                6 => entity.insert(Worldly(n, false)),
                _ => entity.insert(Private),
            };
        }
        if rng.u32(..rarity) == 0 {
            let living = (0..rng.u8(..4)).map(|_| all[rng.usize(..size)]).collect();
            let dead = dead.get(rng.usize(..4)).copied();
            entity.insert(Joints { living, dead });
        }
        if let Some(&other) = all.get(rng.usize(..rarity as usize * size))
            && other != entity.id()
        {
            entity.insert(Likes(other));
        }
    }
    WorldAsset::new(world)
}

fn assert_nothing_dangles(world: &World, root: Entity, seed: u64) {
    for entity in descendants(world, root)
        .into_iter()
        .map(|it| world.entity(it))
    {
        let mut named = vec![entity.id()];
        if let Some(joints) = entity.get::<Joints>() {
            named.extend(&joints.living);
            assert!(joints.dead.is_none_or(|it| world.get_entity(it).is_err()));
        }
        named.extend(entity.get::<Likes>().map(|it| it.0));
        named.extend(entity.get::<LikedBy>().iter().flat_map(|it| &it.0));
        let has_landed = |&it: &Entity| world.get::<Name>(it).is_some();
        assert!(named.iter().all(has_landed), "seed {seed}");
    }
}

fn seeds() -> Range<u64> {
    env::var("LIFECYCLE_SEEDS").map_or(0..400, |range| {
        let (start, end) = range.split_once("..").expect("write `start..end`");
        start.parse().unwrap()..end.parse().unwrap()
    })
}

#[test]
fn a_prefab_gives_the_world_that_bevy_gives_and_no_frame_has_a_reference_that_dangles() {
    for seed in seeds() {
        let mut rng = Rng::with_seed(seed);
        let mut game = Game::new(rng.usize(1..4));
        (game
            .0
            .register_type::<(Plain, Needed, Sparse, Cached, NotClone)>())
        .register_type::<(Defaulted, Worldly, Joints, Likes, LikedBy)>();
        let asset = game.assets().add(asset(&mut rng));
        let bevys = game.world().spawn(WorldAssetRoot(asset.clone())).id();
        let ours = game.spawn(&asset);
        while game.count::<Streaming>() > 0 {
            assert_eq!(logged(|| game.frames(1)), [""; 0], "seed {seed}");
            assert_nothing_dangles(game.world(), ours, seed);
        }
        let [bevys, ours] = [bevys, ours].map(|it| describe(game.world(), it));
        assert_same(&bevys, &ours, &format!("seed {seed}"));
    }
}
