//! Each public method of Bevy's `Commands` and `EntityCommands`, with and without the attribute.

use bevy_ecs::{
    error::ignore, prelude::*, schedule::ScheduleLabel, system::BoxedSystem, world::CommandQueue,
};
use lifecycle::prelude::*;
use lifecycle_tests::*;

use crate::call_shapes::{Note, Score, same};

#[derive(Event)]
struct Ping(u32);

#[derive(EntityEvent)]
struct Poke(Entity);

#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
struct Extra;

#[derive(Component)]
#[require(B(7))]
struct NeedsB;

fn spawn_five(mut commands: Commands) {
    commands.spawn(A(5));
}

fn spawn_given(In(value): In<u32>, mut commands: Commands) {
    commands.spawn(A(value));
}

same! { |commands, ids|
    spawns {
        commands.spawn::<A>(A(5));
        commands.spawn_empty();
        commands.spawn_batch((6..9).map(A));
        commands.spawn_batch(vec![(A(9), Tag)]);
    }

    lookups {
        let pending = commands.spawn(A(5)).id();
        commands.get_entity(pending).unwrap().insert(Tag);
        assert!(commands.get_spawned_entity(pending).is_err());
        commands.get_spawned_entity(ids[0]).unwrap().insert(Tag);
        let stale = Entity::from_index_and_generation(ids[0].index(), ids[0].generation().after_versions(1));
        assert!(commands.get_entity(stale).is_err());
    }

    custom_commands {
        commands.spawn(B(0));
        commands.queue(|world: &mut World| {
            let seen = count::<With<B>>(world) as u32;
            world.insert_resource(Score(seen));
        });
        commands.spawn(B(1));
        commands.queue_handled(|_: &mut World| -> Result { Err("handled".into()) }, ignore);
        commands.queue_silenced(|_: &mut World| -> Result { Err("silenced".into()) });
        let mut queue = CommandQueue::default();
        commands.rebound_to(&mut queue).entity(ids[0]).insert(B(2));
        commands.entity(ids[0]).insert(B(3));
        commands.append(&mut queue);
    }

    batches {
        commands.insert_batch([(ids[0], B(0)), (ids[1], B(1))]);
        commands.insert_batch_if_new([(ids[0], B(9)), (ids[2], B(2))]);
        commands.try_insert_batch([(ids[1], C(1))]);
        commands.try_insert_batch_if_new([(ids[1], C(9)), (ids[2], C(2))]);
    }

    filtered_despawns {
        commands.entity(ids[0]).insert(Tag);
        commands.despawn_all::<With<Tag>>();
        commands.despawn_all_where::<&A, ()>(|a| a.0 == 2);
    }

    resources {
        commands.insert_resource(Score(1));
        commands.remove_resource::<Score>();
        commands.init_resource::<Score>();
        commands.queue(|world: &mut World| {
            let Score(score) = *world.resource();
            world.spawn(B(score));
        });
        commands.insert_resource_if_neq(Score(3));
    }

    one_shot_systems {
        let id = commands.register_system(spawn_five);
        commands.run_system(id);
        commands.unregister_system(id);
        let boxed: BoxedSystem<In<u32>> = Box::new(IntoSystem::into_system(spawn_given));
        let id = commands.register_boxed_system(boxed);
        commands.run_system_with(id, 6);
        commands.run_system_cached(spawn_five);
        commands.run_system_cached_with(spawn_given, 7);
        commands.unregister_system_cached(spawn_five);
    }

    schedules {
        commands.queue(|world: &mut World| {
            world.get_resource_or_init::<Schedules>().add_systems(Extra, spawn_five);
        });
        commands.run_schedule(Extra);
    }

    events_and_messages {
        commands.add_observer(|ping: On<Ping>, mut commands: Commands| _ = commands.spawn(A(ping.0))).insert(Tag);
        commands.trigger(Ping(5));
        commands.trigger_with(Ping(6), Default::default());
        commands.write_message(Note).write_message(Note).spawn(A(7));
        commands
            .spawn(A(8))
            .observe(|poke: On<Poke>, mut commands: Commands| _ = commands.entity(poke.0).insert(B(1)))
            .trigger(Poke);
    }

    inserts {
        commands.entity(ids[0]).insert_if(B(1), || true).insert_if(C(1), || false).try_insert(Tag);
        commands.entity(ids[1]).try_insert_if(B(1), || true).try_insert_if(C(1), || false);
        commands.entity(ids[2]).insert_if_new((A(9), B(1))).insert_if_new_and(C(1), || true).insert_if_new_and(Tag, || false);
        commands.entity(ids[3]).try_insert_if_new((A(9), B(1))).try_insert_if_new_and(C(1), || true).try_insert_if_new_and(Tag, || false);
    }

    insert_if_neq {
        commands.add_observer(|_: On<Insert<A>>, mut commands: Commands| _ = commands.spawn(Tag));
        commands.entity(ids[0]).insert_if_neq(A(0)).insert_if_neq(A(5)).insert_if_neq(B(1));
    }

    removes {
        let full = (B(1), C(1), Tag);
        commands.entity(ids[0]).insert(full).remove::<B>().remove_if::<C>(|| false).remove_if::<Tag>(|| true);
        commands.entity(ids[1]).insert(full).try_remove::<B>().try_remove_if::<C>(|| false).try_remove_if::<Tag>(|| true);
        commands.entity(ids[2]).insert(NeedsB).remove_with_requires::<NeedsB>();
        commands.entity(ids[3]).insert(full).retain::<(A, C)>().log_components();
        commands.spawn(full).clear();
        commands.spawn(full).despawn();
        commands.spawn(full).try_despawn();
    }

    entries {
        commands.entity(ids[0]).entry::<A>().and_modify(|mut a| a.0 += 10).or_insert(A(9));
        commands.entity(ids[0]).entry::<B>().and_modify(|mut b| b.0 += 10).or_insert(B(9)).entity().insert(B(8));
        commands.entity(ids[1]).entry().or_try_insert(B(1)).or_insert_with(|| B(2));
        commands.entity(ids[2]).entry().or_try_insert_with(|| B(3)).reborrow().and_modify(|mut b| b.0 += 1);
        commands.entity(ids[3]).entry::<B>().or_default();
        commands.spawn(A(5)).entry::<C>().or_from_world();
    }

    entity_commands {
        let mut entity = commands.spawn(A(5));
        entity.queue(|mut entity: EntityWorldMut| _ = entity.insert(B(1))).insert(B(2));
        entity.queue_handled(|_: EntityWorldMut| -> Result<(), &str> { Err("handled") }, ignore);
        entity.queue_silenced(|mut entity: EntityWorldMut| _ = entity.insert(Tag));
        entity.commands().spawn(A(6));
        entity.commands_mut().spawn(A(7));
    }

    clones {
        commands.entity(ids[0]).insert((B(1), C(1), Tag));
        commands.entity(ids[0]).clone_with_opt_out(ids[1], |builder| _ = builder.deny::<(A, B)>());
        commands.entity(ids[0]).clone_with_opt_in(ids[2], |builder| _ = builder.allow::<B>());
        commands.entity(ids[0]).clone_and_spawn().insert(A(5));
        commands.entity(ids[0]).clone_and_spawn_with_opt_out(|builder| _ = builder.deny::<C>()).insert(A(6));
        commands.entity(ids[0]).clone_and_spawn_with_opt_in(|builder| _ = builder.allow::<C>()).insert(A(7));
        commands.entity(ids[0]).clone_components::<B>(ids[3]).move_components::<Tag>(ids[3]);
    }

    children {
        let more = [5, 6, 7, 8].map(|i| commands.spawn(A(i)).id());
        commands.entity(ids[0]).add_children(&ids[1..3]).insert_child(0, ids[3]).insert_children(1, &more[..2]).detach_child(ids[1]);
        commands.entity(ids[1]).add_child(more[2]).replace_children(&[more[3], more[2]]).detach_children(&[more[3]]);
        commands.entity(ids[2]).with_child(A(9)).detach_all_children();
        commands.entity(ids[3]).with_child(A(10)).despawn_children();
        commands.entity(ids[1]).replace_children_with_difference(&[more[2]], &[more[3]], &[more[3]]);
    }

    relationships {
        let more = [5, 6, 7, 8].map(|i| commands.spawn(A(i)).id());
        commands.entity(ids[0]).add_related::<ChildOf>(&ids[1..3]).insert_related::<ChildOf>(1, &more[..2]).remove_related::<ChildOf>(&ids[1..2]);
        commands.entity(ids[1]).add_one_related::<ChildOf>(more[2]).replace_related::<ChildOf>(&more[2..]);
        commands.entity(ids[1]).replace_related_with_difference::<ChildOf>(&[more[2]], &[more[3]], &[]);
        commands.entity(ids[2]).with_related::<ChildOf>(A(9)).detach_all_related::<ChildOf>();
        commands.entity(ids[3]).with_related_entities::<ChildOf>(|it| _ = it.spawn(A(10))).despawn_related::<Children>();
        commands.entity(ids[0]).insert_recursive::<Children>((Tag, B(1))).remove_recursive::<Children, B>();
    }
}

#[test]
#[expect(unsafe_code, reason = "the methods under test are unsafe")]
fn changes_by_component_id() {
    let mut world = World::new();
    let (a, b, c) = (
        world.register_component::<A>(),
        world.register_component::<B>(),
        world.register_component::<C>(),
    );
    run(&mut world, move |mut commands: DeferredCommands| {
        let mut entity = commands.spawn(A(0));
        // SAFETY: Each id is that of the value's type.
        unsafe { entity.insert_by_id(b, B(1)).try_insert_by_id(c, C(2)) }.remove_by_id(a);
    });
    assert_eq!(
        (values(&mut world), values(&mut world)),
        (vec![B(1)], vec![C(2)])
    );
    assert_eq!(count::<With<A>>(&mut world), 0);
}
