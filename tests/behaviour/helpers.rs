//! `#[deferred]` on helpers and extension traits, and a recorder that passes through to Bevy.

use std::time::Duration;

use bevy_app::prelude::*;
use bevy_ecs::{lifecycle::HookContext, prelude::*, world::DeferredWorld};
use bevy_time::{DelayedCommandsExt, TimePlugin, TimeUpdateStrategy};
use lifecycle::prelude::*;
use lifecycle_tests::*;

#[deferred]
fn plant(commands: &mut Commands, i: u32) -> Entity {
    commands.spawn(A(i)).insert(B(i)).id()
}

/// The same, for code that names our type.
fn plant_ours(commands: &mut DeferredCommands, i: u32) -> Entity {
    commands.spawn(A(i)).insert(B(i)).id()
}

#[test]
fn one_helper_serves_every_kind_of_caller() {
    #[derive(Component)]
    #[component(on_add = hook)]
    struct Seed;

    fn hook(mut world: DeferredWorld, _: HookContext) {
        plant(&mut world.commands(), 2);
        plant_ours(&mut DeferredCommands::from(&mut world.commands()), 12);
    }

    #[deferred]
    fn attributed(mut commands: Commands) {
        plant(&mut commands, 0);
        commands.spawn(Seed).with_children(|parent| {
            plant(parent.commands_mut(), 4);
            plant_ours(&mut parent.commands_mut().into(), 14);
        });
    }

    fn plain(mut commands: Commands) {
        plant(&mut commands, 1);
        plant(&mut &mut commands, 11);
        plant(&mut commands.delayed().secs(0.1), 3);
        plant_ours(&mut (&mut commands.delayed().secs(0.1)).into(), 13);
    }

    let mut app = App::new();
    app.add_plugins(TimePlugin)
        .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_millis(
            100,
        )))
        .add_systems(Startup, (attributed, plain));
    let id = plant(&mut app.world_mut().commands(), 5);
    app.world_mut().flush();
    assert_eq!(app.world().get(id), Some(&A(5)));
    (0..4).for_each(|_| app.update());
    let expected = [0, 1, 2, 3, 4, 5, 11, 12, 13, 14];
    assert_eq!(values::<A>(app.world_mut()), expected.map(A));
    assert_eq!(values::<B>(app.world_mut()), expected.map(B));
}

struct Nursery(u32);

impl Nursery {
    #[deferred]
    fn raise(&self, commands: &mut Commands) -> &u32 {
        commands.spawn(A(self.0));
        &self.0
    }
}

trait Grower {
    #[deferred]
    fn grow<'a>(&self, commands: &'a mut Commands) -> EntityCommands<'a>;
}

impl Grower for Nursery {
    #[deferred]
    fn grow<'a>(&self, commands: &'a mut Commands) -> EntityCommands<'a> {
        commands.spawn(A(self.0 + 1))
    }
}

#[deferred]
fn branch(commands: &mut Commands, parent: Option<Entity>, depth: u32) {
    let mut twig = commands.spawn(C(depth));
    if let Some(parent) = parent {
        twig.insert(ChildOf(parent));
    }
    let id = twig.id();
    for _ in 0..depth {
        branch(commands, Some(id), depth - 1);
    }
}

#[deferred]
fn sprout<'a>(commands: &'a mut Commands, i: u32) -> EntityCommands<'a> {
    if i == 0 {
        return commands.spawn_empty();
    }
    let mut sprout = commands.spawn(A(i));
    sprout.insert(Tag);
    sprout
}

#[deferred]
fn sprout_twice<'a>(commands: &'a mut Commands, i: u32) -> EntityCommands<'a> {
    sprout(commands, 0);
    sprout(commands, i)
}

fn bevys_sprout<'a>(commands: &'a mut Commands) -> EntityCommands<'a> {
    commands.spawn(A(8))
}

#[deferred]
fn sprout_through_bevy<'a>(commands: &'a mut Commands) -> EntityCommands<'a> {
    bevys_sprout(commands)
}

#[deferred]
fn sow<'a, T: Bundle + Default>(commands: &'a mut Commands<'_, '_>) -> EntityCommands<'a> {
    commands.spawn(T::default())
}

#[deferred]
fn water<const N: u32>(entity: &mut EntityCommands, extra: impl Bundle) {
    entity.insert(B(N)).insert(extra);
}

#[deferred]
fn prune<'a, 'b>(entity: &'a mut EntityCommands<'b>) -> &'a mut EntityCommands<'b> {
    entity.remove::<Tag>()
}

trait Garden<T> {
    const ROWS: u32;
    fn row(&mut self, from: u32, _: T) -> Vec<Entity>;
    fn bed<M: Bundle + Default>(&mut self) -> EntityCommands<'_>;
    fn again(&mut self) -> &mut Self;
}

#[deferred]
impl<T> Garden<T> for Commands<'_, '_> {
    const ROWS: u32 = 2;

    fn row(&mut self, mut from: u32, _: T) -> Vec<Entity> {
        from += 20;
        (from..from + <Self as Garden<T>>::ROWS)
            .map(|i| plant(self, i))
            .collect()
    }

    fn bed<M: Bundle + Default>(&mut self) -> EntityCommands<'_> {
        self.spawn((A(30), M::default()))
    }

    fn again(&mut self) -> &mut Self {
        self.spawn(A(31));
        self
    }
}

trait Tend {
    fn label(&mut self, pair: (u32, u32)) -> &mut Self;
    fn who(&self) -> Entity;
    fn finish(self) -> Entity;
}

#[deferred]
impl Tend for EntityCommands<'_> {
    fn label(&mut self, (b, c): (u32, u32)) -> &mut Self {
        self.insert(B(b)).insert(C(c))
    }

    fn who(&self) -> Entity {
        self.id()
    }

    fn finish(mut self) -> Entity {
        self.remove::<C>().who()
    }
}

fn takes_bevys(mut entity: EntityCommands) {
    entity.insert(B(9));
}

macro_rules! caller {
    ($(#[$attr:meta])? $name:ident) => {
        $(#[$attr])?
        fn $name(mut commands: Commands) {
            assert_eq!(*Nursery(1).raise(&mut commands), 1);
            Nursery(1).grow(&mut commands).insert(B(2));
            branch(&mut commands, None, 2);
            prune(sprout(&mut commands, 3).insert(B(3))).insert(B(4));
            let id = sprout_twice(&mut commands, 5).id();
            water::<5>(&mut commands.entity(id), ());
            takes_bevys(sprout_through_bevy(&mut commands).reborrow());
            sow::<A>(&mut commands).insert(B(0));
            assert_eq!(commands.row(0, ()).len(), 2);
            Garden::<()>::bed::<Tag>(Garden::<()>::again(&mut commands)).label((6, 7));
            let mut last = commands.spawn(A(40));
            let id = last.label((8, 9)).who();
            assert_eq!(last.finish(), id);
        }
    };
}
caller!(plain_caller);
caller!(
    #[deferred]
    attributed_caller
);
caller!(
    #[deferred(staged)]
    staged_caller
);

#[test]
fn each_form_does_the_same_for_bevys_type_and_for_ours() {
    for mut system in [
        schedule(plain_caller),
        schedule(attributed_caller),
        schedule(staged_caller),
    ] {
        let mut world = World::new();
        system.run(&mut world);
        force_flush(&mut world);
        let mut all = world.query::<(&A, Option<&B>, Has<Tag>)>();
        let mut all: Vec<_> = (all.iter(&world))
            .map(|(a, b, tag)| (a.0, b.map(|it| it.0), tag))
            .collect();
        all.sort_unstable();
        let expected = [
            (0, Some(0), false),
            (1, None, false),
            (2, Some(2), false),
            (3, Some(4), false),
            (5, Some(5), true),
            (8, Some(9), false),
            (20, Some(20), false),
            (21, Some(21), false),
            (30, Some(6), true),
            (31, None, false),
            (40, Some(8), false),
        ];
        assert_eq!(all, expected);
        assert_eq!(values::<C>(&mut world), [0, 0, 1, 1, 2, 7].map(C));
        assert_eq!(
            (count::<With<ChildOf>>(&mut world), count::<()>(&mut world)),
            (4, 17)
        );
    }
}

#[test]
fn a_plain_caller_gets_bevys_handle_back() {
    let mut world = World::new();
    takes_bevys(sprout(&mut world.commands(), 1));
    world.flush();
    assert_eq!(values::<B>(&mut world), [B(9)]);
}

#[test]
#[cfg(not(feature = "track_location"))]
fn given_ours_a_helper_records_to_lanes_and_its_chains_fuse() {
    #[deferred]
    fn forest(mut commands: Commands, old: Query<Entity, With<Tag>>) {
        for i in 1..=100 {
            plant(&mut commands, i);
            commands.row(i, ());
        }
        for entity in &old {
            commands.entity(entity).label((0, 0));
        }
        for _ in 0..100 {
            sow::<Tag>(&mut commands);
        }
    }

    let mut world = World::new();
    world.spawn(Tag);
    run(&mut world, forest);
    assert_counters!(&world, spawned: 400, inserted: 302, unbatched: 0);
    let [a, b, c] = [
        world.component_id::<A>(),
        world.component_id::<B>(),
        world.component_id::<C>(),
    ]
    .map(Option::unwrap);
    let is_halfway =
        |it: &bevy_ecs::archetype::Archetype| it.contains(b) != (it.contains(a) || it.contains(c));
    assert!(!world.archetypes().iter().any(is_halfway));
}

#[test]
fn a_dead_entity_in_a_helper_warns_of_the_helpers_line_whoever_calls() {
    const LINE: u32 = line!() + 3;
    #[deferred]
    fn ignite(commands: &mut Commands, entity: Entity) {
        commands.entity(entity).insert(Tag);
    }

    let callers: [fn(&mut World, Entity); 2] = [
        |world, dead| {
            run(world, move |mut commands: Commands| {
                ignite(&mut commands, dead)
            })
        },
        |world, dead| {
            run(world, move |mut commands: DeferredCommands| {
                ignite(&mut commands, dead)
            })
        },
    ];
    for call in callers {
        let mut world = World::new();
        let dead = dead_entity(&mut world);
        let warnings = logged(|| call(&mut world, dead));
        assert_eq!(warnings.len(), 1);
        assert!(
            warnings[0].contains(&format!("helpers.rs:{LINE}:")),
            "{warnings:?}"
        );

        let warnings = logged(|| {
            run(&mut world, move |mut commands: Commands| {
                _ = commands.entity(dead).label((0, 0))
            })
        });
        assert_eq!(warnings.len(), 2);
    }
}

#[test]
fn a_recorder_that_passes_through_takes_any_chain_and_drops_each_value_once() {
    #[derive(Component)]
    #[repr(align(64))]
    struct Large([u8; 5_000]);

    #[deferred]
    fn build(commands: &mut Commands, drops: &Drops) -> Entity {
        commands.spawn(drops.value()).despawn_gradually();
        commands.spawn_batch((0..300).map(A));
        (300..900).for_each(|i| _ = commands.spawn(A(i)));
        assert!(commands.get_spawned_entity(Entity::PLACEHOLDER).is_err());
        commands
            .spawn(drops.value())
            .insert(Large([7; 5_000]))
            .with_child(Tag)
            .id()
    }

    let (mut world, drops) = (World::new(), Drops::default());
    let id = build(&mut world.commands(), &drops);
    world.flush();
    assert_eq!(
        (world.get::<Large>(id).unwrap().0[4_999], drops.alive()),
        (7, 1)
    );
    assert!(values::<A>(&mut world).into_iter().eq((0..900).map(A)));
    assert_eq!(count::<()>(&mut world), 902);

    let mut queue = bevy_ecs::world::CommandQueue::silent();
    build(&mut Commands::new(&mut queue, &world), &drops);
    drop(queue);
    assert_eq!(drops.alive(), 1);
}

#[test]
fn what_is_passed_by_value_becomes_bevys_type_only_where_that_is_expected() {
    struct Holder<'w, 's> {
        commands: Commands<'w, 's>,
    }

    impl Holder<'_, '_> {
        fn spawn(&mut self, mut other: Commands) {
            self.commands.spawn(A(0));
            other.spawn(A(1));
        }
    }

    fn bevys(mut commands: Commands) -> Entity {
        commands.spawn(A(2)).id()
    }

    fn ours(mut commands: DeferredCommands) {
        commands.spawn(A(3));
    }

    #[deferred]
    fn system(
        commands: Commands,
        second: Commands,
        mut third: Commands,
        fourth: Commands,
        fifth: ParallelCommands,
    ) {
        Holder { commands }.spawn(second);
        takes_bevys(third.spawn(A(4)));
        let entity = third.spawn(A(5));
        takes_bevys(entity);
        let mut annotated: EntityCommands = third.spawn(A(6));
        annotated.insert(B(9));
        let _: Entity = bevys(third);

        let mut same = std::convert::identity(fourth);
        let _: DeferredEntityCommands = Some(same.spawn(A(7))).into_iter().next().unwrap();
        ours(same);
        fifth.command_scope(|commands| bevys(commands));
    }

    let mut world = World::new();
    run(&mut world, system);
    assert_eq!(values::<A>(&mut world), [0, 1, 2, 2, 3, 4, 5, 6, 7].map(A));
    assert_eq!(values::<B>(&mut world), [B(9); 3]);
}

#[test]
fn a_handle_from_a_lookup_becomes_bevys_type_too() {
    #[deferred]
    fn mark(commands: &mut Commands, ids: [Entity; 4]) -> Result {
        takes_bevys(commands.get_entity(ids[0])?);
        if let Ok(entity) = commands.get_entity(ids[1]) {
            takes_bevys(entity);
        }
        match commands.get_entity(ids[2]) {
            Ok(entity) => takes_bevys(entity),
            Err(error) => return Err(error.into()),
        }
        let Some(entity) = commands.get_entity(ids[3]).ok() else {
            return Ok(());
        };
        takes_bevys(entity);
        Ok(())
    }

    let mut world = World::new();
    let ids = [(); 4].map(|()| world.spawn_empty().id());
    run(&mut world, move |mut commands: DeferredCommands| {
        mark(&mut commands, ids).unwrap()
    });
    assert_eq!(values::<B>(&mut world), [B(9); 4]);
}

#[test]
fn an_extension_method_may_end_in_bevys_type_take_self_or_return_a_borrow() {
    trait Foreign {
        fn foreign(&mut self) -> &mut Self;
    }
    impl Foreign for EntityCommands<'_> {
        fn foreign(&mut self) -> &mut Self {
            self.insert(B(1))
        }
    }

    struct Builder<'b, 'a>(&'b mut EntityCommands<'a>);

    trait Ext<'a> {
        fn dress(&mut self, i: u32) -> &mut Self;
        fn when(&mut self, condition: bool, change: impl FnOnce(&mut Self)) -> &mut Self;
        fn builder(&mut self) -> Builder<'_, 'a>;
    }
    #[deferred]
    impl<'a> Ext<'a> for EntityCommands<'a> {
        fn dress(&mut self, i: u32) -> &mut Self {
            if i == 0 {
                return self;
            }
            self.insert(A(i)).foreign()
        }

        fn when(&mut self, condition: bool, change: impl FnOnce(&mut Self)) -> &mut Self {
            if condition {
                change(self);
            }
            self
        }

        fn builder(&mut self) -> Builder<'_, 'a> {
            Builder(self)
        }
    }

    macro_rules! call {
        ($commands:ty) => {
            |mut commands: $commands| {
                let mut entity = commands.spawn_empty();
                let entity = entity.dress(0).when(true, |it| _ = it.dress(1));
                entity.builder().0.insert(C(2));
            }
        };
    }
    let mut world = World::new();
    run(&mut world, call!(Commands));
    run(&mut world, call!(DeferredCommands));
    assert_eq!(values::<A>(&mut world), [A(1); 2]);
    assert_eq!(count::<(With<A>, With<B>, With<C>)>(&mut world), 2);
}

#[test]
fn a_helper_may_list_its_captures_or_end_without_a_value() {
    #[deferred]
    fn child(commands: &mut Commands) -> impl Bundle + use<> {
        ChildOf(commands.spawn(A(0)).id())
    }

    #[deferred]
    fn endless<'a>(commands: &'a mut Commands, mut i: u32) -> EntityCommands<'a> {
        loop {
            if i.is_multiple_of(4) {
                return commands.spawn(A(i));
            }
            i += 1;
        }
    }

    #[deferred]
    fn even<'a>(commands: &'a mut Commands, i: u32) -> EntityCommands<'a> {
        if i.is_multiple_of(2) {
            return commands.spawn(A(i));
        }
        unreachable!()
    }

    let mut world = World::new();
    run(&mut world, |mut commands: DeferredCommands| {
        let (first, second) = (child(&mut commands), child(&mut commands));
        endless(&mut commands, 1).insert(first);
        even(&mut commands, 6).insert(second);
    });
    assert_eq!(values::<A>(&mut world), [0, 0, 4, 6].map(A));
    assert_eq!(count::<With<ChildOf>>(&mut world), 2);
}

#[test]
fn a_borrowed_handle_beside_commands_by_value_stays_bevys() {
    #[deferred]
    fn both(mut commands: Commands, entity: &mut EntityCommands) {
        entity.insert(A(0)).insert(B(0));
        commands.spawn(A(1));
    }

    let mut world = World::new();
    run(&mut world, |one: DeferredCommands, mut other: Commands| {
        both(one, &mut other.spawn_empty())
    });
    assert_eq!(values::<A>(&mut world), [A(0), A(1)]);
    assert_eq!(values::<B>(&mut world), [B(0)]);
}
