//! `Prefab`, against `WorldAssetRoot`.

mod faults;
mod gltf;
mod life;
mod random;

use bevy::{
    ecs::{entity::EntityHashMap, schedule::SingleThreadedExecutor},
    prelude::*,
    world_serialization::WorldSerializationPlugin,
};
use lifecycle::{StreamBudget, StreamedIn, Streaming, prelude::*};

use crate::logged;

/// The roots of the `StreamedIn` events.
#[derive(Resource, Default)]
struct Finished(Vec<Entity>);

/// An app without the renderer, on one thread, whose error handler logs.
struct Game(App);

impl Game {
    fn new(items: usize) -> Self {
        let mut app = App::new();
        app.set_error_handler(|error, _| log::error!("{error}"))
            .add_plugins((TaskPoolPlugin::default(), AssetPlugin::default()))
            .add_plugins((WorldSerializationPlugin, LifecyclePlugin::default()))
            .register_type::<(Name, ChildOf, Children)>()
            .insert_resource(StreamBudget::Items(items))
            .init_resource::<Finished>()
            .add_observer(|end: On<StreamedIn>, mut all: ResMut<Finished>| all.0.push(end.entity));
        for (_, schedule) in app.world_mut().resource_mut::<Schedules>().iter_mut() {
            schedule.set_executor(SingleThreadedExecutor::new());
        }
        Self(app)
    }

    fn world(&mut self) -> &mut World {
        self.0.world_mut()
    }

    fn assets(&mut self) -> Mut<'_, Assets<WorldAsset>> {
        self.world().resource_mut()
    }

    fn spawn(&mut self, model: &Handle<WorldAsset>) -> Entity {
        self.world().spawn(Prefab(model.clone())).id()
    }

    fn frames(&mut self, count: usize) {
        (0..count).for_each(|_| self.0.update());
    }

    fn count<C: Component>(&mut self) -> usize {
        let world = self.world();
        world.query::<&C>().iter(world).len()
    }

    /// Plays until no job is left, and returns for how many frames.
    fn drain(&mut self) -> usize {
        let is_done = |_: &usize| {
            self.frames(1);
            self.count::<Streaming>() == 0
        };
        (1..10_000).find(is_done).expect("a job never ends")
    }

    fn names(&self, root: Entity) -> Vec<&str> {
        let world = self.0.world();
        let name = |it| world.get::<Name>(it).unwrap().as_str();
        descendants(world, root).into_iter().map(name).collect()
    }

    fn finished(&self) -> &[Entity] {
        &self.0.world().resource::<Finished>().0
    }
}

/// A model of so many entities: one with this name, and its children.
fn model(name: &'static str, entities: usize) -> WorldAsset {
    let mut world = World::new();
    let children = (1..entities).map(|it| Name::new(it.to_string()));
    world.spawn((
        Name::new(name),
        Children::spawn(children.collect::<Vec<_>>()),
    ));
    WorldAsset::new(world)
}

fn descendants(world: &World, root: Entity) -> Vec<Entity> {
    let children = world.get::<Children>(root).into_iter().flatten();
    let line = |&it| [vec![it], descendants(world, it)].concat();
    children.flat_map(line).collect()
}

/// Each component under the root, with the entities numbered in the order of their names.
fn describe(world: &World, root: Entity) -> Vec<String> {
    struct Numbers(EntityHashMap<Entity>);

    impl EntityMapper for Numbers {
        fn get_mapped(&mut self, entity: Entity) -> Entity {
            let next = Entity::from_raw_u32(self.0.len() as u32).unwrap();
            *self.0.entry(entity).or_insert(next)
        }

        fn set_mapped(&mut self, _: Entity, _: Entity) {}
    }

    let mut entities = descendants(world, root);
    entities.sort_by_key(|&it| world.get::<Name>(it).map(Name::as_str));
    let mut numbers = Numbers(default());
    for &entity in [root].iter().chain(&entities) {
        numbers.get_mapped(entity);
    }
    let (registry, mut lines) = (world.resource::<AppTypeRegistry>().read(), Vec::new());
    for entity in entities.into_iter().map(|it| world.entity(it)) {
        for id in entity
            .archetype()
            .iter_components()
            .collect::<std::collections::BTreeSet<_>>()
        {
            let info = world.components().get_info(id).unwrap();
            let reflected = registry.get_type_data::<ReflectComponent>(info.type_id().unwrap());
            let value = reflected.map(|component| {
                let value = component.reflect(entity).unwrap();
                match value.reflect_clone() {
                    Ok(mut value) => {
                        component.map_entities(&mut *value, &mut numbers);
                        format!("{value:?}")
                    }
                    Err(_) => format!("{value:?}"),
                }
            });
            lines.push(format!(
                "{:?}: {} {value:?}",
                entity.get::<Name>(),
                info.name()
            ));
        }
    }
    lines
}

#[track_caller]
fn assert_same(bevys: &[String], ours: &[String], context: &str) {
    for line in 0..bevys.len().max(ours.len()) {
        assert_eq!(bevys.get(line), ours.get(line), "{context}");
    }
}

#[test]
fn small_models_that_are_spawned_in_play_land_in_the_frame_in_which_bevys_do() {
    let mut game = Game::new(0);
    game.0
        .insert_resource(StreamBudget::Time(std::time::Duration::from_secs(60)));
    let house = game.assets().add(model("house", 48));
    game.frames(40);
    let build = move |mut commands: Commands| {
        for _ in 0..3 {
            commands.spawn(Prefab(house.clone()));
            commands.spawn(WorldAssetRoot(house.clone()));
        }
    };
    game.0.add_systems(Update, build);
    for frames in 1..20 {
        game.frames(1);
        assert_eq!(
            (game.count::<Name>(), game.finished().len()),
            (6 * 48 * frames, 3 * frames)
        );
    }
}

#[test]
fn a_large_model_is_spread_out_and_tells_its_progress() {
    let mut game = Game::new(10);
    let level = game.assets().add(model("level", 20_000));
    let root = game.spawn(&level);
    while let Some(job) = game.world().get::<Streaming>(root) {
        let (progress, before) = (job.progress().unwrap(), game.count::<Name>());
        assert!(
            (progress - before as f32 / 20_000.0).abs() < 0.01,
            "{progress} at {before}"
        );
        game.frames(1);
        assert!((1..2_000).contains(&(game.count::<Name>() - before)));
    }
    assert_eq!(
        (game.names(root).len(), game.finished()),
        (20_000, &[root][..])
    );
}

#[test]
fn a_chunk_ends_after_its_prefabs_and_those_after_the_prefabs_in_their_assets() {
    let mut game = Game::new(3);
    let door = game.assets().add(model("door", 2));
    let mut house = model("house", 4);
    house.world.spawn((Name::new("porch"), Prefab(door)));
    game.0
        .register_type::<(Transform, GlobalTransform, TransformTreeChanged)>();
    game.0
        .register_type::<(Visibility, InheritedVisibility, ViewVisibility)>();
    let house = Prefab(game.assets().add(house));
    let check = |_: On<StreamedIn>, all: Query<&Name>| assert_eq!(all.count(), 70);
    let chunk = game
        .world()
        .spawn(())
        .observe(check)
        .stream_in(vec![house; 10])
        .id();
    assert_eq!(logged(|| assert_eq!(game.drain(), 10)), [""; 0]);
    assert_eq!((game.finished().len(), game.finished()[20]), (21, chunk));
}

#[test]
fn an_observer_sees_each_entity_once_and_under_its_parent() {
    #[derive(Resource, Default)]
    struct Seen(Vec<Entity>);

    let mut game = Game::new(1);
    let watch = |new: On<Insert<Name>>,
                 parents: Query<&ChildOf>,
                 lists: Query<&Children>,
                 mut seen: ResMut<Seen>| {
        let parent = parents.get(new.entity).unwrap().parent();
        assert!(seen.0.is_empty() || lists.get(parent).unwrap().contains(&new.entity));
        seen.0.push(new.entity);
    };
    game.0.init_resource::<Seen>().add_observer(watch);
    let house = game.assets().add(model("house", 200));
    let root = game.spawn(&house);
    let before = game.world().entities().count_spawned();
    assert_eq!(logged(|| _ = game.drain()), [""; 0]);
    let world = game.world();
    assert_eq!(world.resource::<Seen>().0, descendants(world, root));
    assert!((200..210).contains(&(world.entities().count_spawned() - before)));
}
