//! One interpreter for programs, compiled with and without the attribute.

use bevy_ecs::prelude::*;
use lifecycle::prelude::*;
use lifecycle_tests::{A, B, C, Counted, Tag, schedule};

use crate::{
    components::*,
    program::{Op, Step},
    stage::Script,
    watchers::{look, watch, watch_one},
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Route {
    Bevy,
    /// Bevy, with each chain written as one tuple.
    BevyTuples,
    Deferred,
    /// Through the world's own command queue, as for an observer.
    OneShot,
    /// Through a recorder that is made from Bevy's `Commands`.
    Passed,
    Parallel,
    Staged,
    Budgeted,
    Relaxed,
}

/// Returns what runs one frame.
pub fn prepare(world: &mut World, route: Route, budget: usize) -> Box<dyn FnMut(&mut World)> {
    let mut schedule = match route {
        Route::Bevy => schedule(bevy),
        Route::BevyTuples => schedule(bevy_tuples),
        Route::Deferred => schedule(plain),
        Route::Passed => schedule(|mut commands: Commands, script: ResMut<Script>| {
            plain((&mut commands).into(), script);
        }),
        Route::Parallel => schedule(parallel),
        Route::Staged | Route::Budgeted => schedule(staged),
        Route::Relaxed => schedule(relaxed),
        Route::OneShot => {
            let id = world.register_system(plain);
            return Box::new(move |world| world.run_system(id).unwrap());
        }
    };
    if route == Route::Budgeted {
        let queue = world.get_resource_or_init::<EntityQueue>();
        queue.set_budget(Some(budget));
        // It never runs out, but the flush goes in slices.
        queue.set_time_budget((budget % 2 == 1).then_some(core::time::Duration::from_secs(3_600)));
    }
    schedule.initialize(world).unwrap();
    Box::new(move |world| {
        schedule.run(world);
        while has_pending_entities(world) {
            flush_entity_queues(world);
        }
    })
}

/// Writes out the body first, since the attribute cannot see into a macro call.
macro_rules! interpreter {
    ($(#[$attr:meta])* $name:ident($commands:ident: $ty:ty), $route:expr $(, $scope:ident)?) => {
        interpreter!(@emit $(#[$attr])* $name($commands: $ty) script step $($scope)? {
            let Step { op, value: v, .. } = step;
            let pick = |index: usize| script.known[index % script.known.len()].0;
            let (target, other, label) = (pick(step.target), pick(step.other), Label(v));
            let counted = || script.drops.value();
            let tuples = $route == Route::BevyTuples;
            let mut kept = None;
            let mut keep = |wanted: bool, id: &dyn Fn() -> Entity| kept = wanted.then(id);

            match op {
                Op::Spawn(bundle, wanted) => {
                    let entity = match bundle {
                        0 => $commands.spawn(label),
                        1 => $commands.spawn((label, A(v))),
                        2 => $commands.spawn((label, A(v), B(v))),
                        3 => $commands.spawn((label, C(v))),
                        4 => $commands.spawn((label, Tag)),
                        5 => $commands.spawn((label, NeedsOne)),
                        6 => $commands.spawn((label, NeedsTwo, C(v))),
                        7 => $commands.spawn((label, counted())),
                        8 => $commands.spawn((label, A(v), Hooked(v))),
                        _ => $commands.spawn((label, Strikes(other))),
                    };
                    keep(wanted, &|| entity.id());
                }
                // A chain that repeats a type cannot be one tuple, but its tail can.
                Op::SpawnChain(chain, wanted) if tuples => {
                    let id = match chain {
                        0 => $commands.spawn((label, A(v), B(v))).id(),
                        1 => $commands.spawn((label, NeedsOne, NeedsTwo)).id(),
                        2 => $commands.spawn((label, NeedsTwo, NeedsOne, B(v))).id(),
                        3 => $commands.spawn((label, NeedsOne, Required(v), C(v))).id(),
                        4 => $commands.spawn((label, A(0))).insert((B(v), A(v))).id(),
                        5 => $commands.spawn((label, counted(), Tag)).id(),
                        6 => $commands.spawn((label, Hooked(v), A(v), B(v))).id(),
                        _ => $commands.spawn((label, children![Label(!v)], A(v))).id(),
                    };
                    keep(wanted, &|| id);
                }
                Op::SpawnChain(chain, wanted) => {
                    let id = |entity: &EntityCommands| entity.id();
                    match (chain, wanted) {
                        (0, false) => _ = $commands.spawn(label).insert(A(v)).insert(B(v)),
                        (1, false) => _ = $commands.spawn((label, NeedsOne)).insert(NeedsTwo),
                        _ => {
                            let id = match chain {
                                0 => $commands.spawn(label).insert(A(v)).insert(B(v)).id(),
                                1 => id($commands.spawn((label, NeedsOne)).insert(NeedsTwo)),
                                2 => $commands.spawn((label, NeedsTwo)).insert(NeedsOne).insert(B(v)).id(),
                                3 => $commands.spawn((label, NeedsOne)).insert(Required(v)).try_insert(C(v)).id(),
                                4 => $commands.spawn((label, A(0))).insert(B(v)).insert(A(v)).id(),
                                5 => $commands.spawn_empty().insert((label, counted())).insert(Tag).id(),
                                6 => $commands.spawn((label, Hooked(v))).insert(A(v)).insert(B(v)).id(),
                                _ => $commands.spawn(label).insert(children![Label(!v)]).insert(A(v)).id(),
                            };
                            keep(wanted, &|| id);
                        }
                    }
                }
                Op::SpawnThenEdit => {
                    let mut entity = $commands.spawn((label, A(v)));
                    entity.insert_if(B(v), || v % 2 == 0);
                    if v % 3 == 0 {
                        entity.remove::<A>();
                    }
                    if v % 5 == 0 {
                        entity.insert(A(!v));
                    }
                    keep(v % 4 == 0, &|| entity.id());
                    if v % 11 == 0 {
                        entity.despawn();
                    }
                }
                Op::SpawnShuffled => {
                    let (mut entity, mut order) = ($commands.spawn(label), [0, 1, 2, 3, 4]);
                    fastrand::Rng::with_seed(v.into()).shuffle(&mut order);
                    for part in order {
                        match part {
                            0 => entity.insert(A(v)),
                            1 => entity.insert(B(v)),
                            2 => entity.insert(NeedsOne),
                            3 => entity.insert(NeedsTwo),
                            _ => entity.insert(counted()),
                        };
                    }
                }
                Op::SpawnStatements(shape, wanted) => {
                    let mut entity = $commands.spawn((label, NeedsOne));
                    match shape {
                        0 => _ = entity.insert(A(v)),
                        1 => {
                            entity.insert_if(A(v), || v % 2 == 0);
                            entity.try_insert(C(v));
                            entity.insert_if(counted(), || v % 3 == 0);
                        }
                        2 => {
                            entity.insert(NeedsTwo);
                            entity.insert(B(v));
                            entity.insert(Required(v));
                        }
                        3 => {
                            (0..3).for_each(|i| _ = entity.insert((A(v + i), counted())));
                            entity.insert(Tag);
                        }
                        4 => {
                            entity.insert(ChildOf(target));
                            entity.insert(A(v));
                        }
                        5 => {
                            entity.insert(Kit::of(v, counted()));
                            entity.insert(A(!v));
                        }
                        6 => {
                            entity.insert(A(v));
                            entity.insert(Hooked(v));
                            entity.insert(B(v));
                        }
                        _ => {
                            entity.insert(B(v));
                            entity.insert(children![Label(!v)]);
                            entity.insert(C(v));
                        }
                    }
                    let id = entity.id();
                    $commands.entity(id).insert_if(Tag, || v % 5 == 0);
                    keep(wanted, &|| id);
                }
                Op::SpawnKit(shape, wanted) => {
                    let kit = Kit::of(v, counted());
                    match shape {
                        0 | 1 => _ = $commands.spawn((label, kit)),
                        2 => _ = $commands.spawn((kit, label, A(0), NeedsOne)),
                        3 if tuples => _ = $commands.spawn((label, kit, NeedsOne, A(0))),
                        3 => _ = $commands.spawn((label, kit)).insert(NeedsOne).insert(A(0)),
                        4 => _ = $commands.spawn((label, Squad { kit, parent: (v % 4 > 0).then_some(ChildOf(target)) })),
                        5 => {
                            let entity = $commands.spawn((label, kit));
                            keep(wanted, &|| entity.id());
                        }
                        6 => _ = $commands.spawn((label, Mixed::of(v, Hooked(v), counted()))),
                        _ => _ = $commands.spawn((label, Mixed::of(v, children![Label(!v)], counted()))),
                    }
                }
                Op::InsertKit(shape) => {
                    let mut entity = $commands.entity(target);
                    match shape {
                        0..6 => entity.insert(Kit::of(v, counted())),
                        6 => entity.insert(Mixed::of(v, Hooked(v), counted())),
                        _ => entity.insert(Mixed::of(v, (), counted())),
                    };
                }
                Op::SpawnChild(wanted, with_parent) => {
                    let parent = if with_parent { $commands.spawn((Label(!v), B(v))).id() } else { target };
                    let child = $commands.spawn((label, ChildOf(parent)));
                    keep(wanted, &|| child.id());
                }
                Op::SpawnTree(shape) => {
                    let mut root = $commands.spawn(label);
                    match shape {
                        0 => root.insert(children![(Label(!v), A(v)), (Label(!v - 500_000), Hooked(v))]),
                        1 => root.with_child((Label(!v), B(v))).insert(Tag),
                        _ => root.insert(A(v)).with_children(|root| _ = root.spawn((Label(!v), counted()))),
                    };
                    keep(true, &|| root.id());
                }
                Op::SpawnBatch => {
                    // Under a budget a batch is a loop of spawns, which a lone bundle cannot tell.
                    $commands.spawn_batch([(label, A(v), counted())]);
                }
                Op::Insert(bundle) => {
                    let mut entity = $commands.entity(target);
                    match bundle {
                        0 => entity.insert(A(v)),
                        1 => entity.try_insert(B(v)),
                        2 => entity.insert((A(v), B(v))),
                        3 => entity.insert(C(v)),
                        4 => entity.insert(Tag),
                        5 => entity.insert(NeedsOne),
                        6 => entity.insert(NeedsTwo),
                        7 => entity.insert(counted()),
                        8 => entity.insert(Hooked(v)),
                        _ => entity.insert(Strikes(other)),
                    };
                }
                Op::InsertChain(chain) if tuples => {
                    let mut entity = $commands.entity(target);
                    match chain {
                        0 => entity.insert((A(v), B(v))),
                        1 => entity.insert((NeedsOne, NeedsTwo)),
                        2 => entity.insert((NeedsTwo, NeedsOne, B(v))),
                        3 => entity.insert((NeedsOne, Required(v), C(v))),
                        4 => entity.insert(A(0)).insert((B(v), A(v))),
                        5 => entity.remove::<A>().insert((counted(), Tag)),
                        6 => entity.insert((Hooked(v), A(v), B(v))),
                        _ => entity.insert((Tag, Hooked(v), C(v))),
                    };
                }
                Op::InsertChain(chain) => {
                    let mut entity = $commands.entity(target);
                    match chain {
                        0 => entity.insert(A(v)).insert(B(v)),
                        1 => entity.insert(NeedsOne).insert(NeedsTwo),
                        2 => entity.try_insert(NeedsTwo).insert(NeedsOne).insert(B(v)),
                        3 => entity.insert(NeedsOne).insert(Required(v)).insert(C(v)),
                        4 => entity.insert(A(0)).insert(B(v)).insert(A(v)),
                        5 => entity.remove::<A>().insert(counted()).insert(Tag),
                        6 => entity.insert(Hooked(v)).insert(A(v)).insert(B(v)),
                        _ => entity.insert(Tag).insert(Hooked(v)).insert(C(v)),
                    };
                }
                Op::Remove(bundle) => {
                    let mut entity = $commands.entity(target);
                    match bundle {
                        0 | 1 => entity.remove::<A>(),
                        2 => entity.try_remove::<B>(),
                        3 => entity.remove::<C>(),
                        4 => entity.remove::<(A, Tag)>(),
                        5 => entity.remove::<Required>(),
                        6 => entity.remove::<(NeedsOne, NeedsTwo)>(),
                        7 => entity.remove::<Counted>(),
                        8 => entity.remove::<Hooked>(),
                        _ => entity.remove::<ChildOf>(),
                    };
                }
                Op::Despawn => $commands.entity(target).try_despawn(),
                // Bevy panics on a dead child, where the recorder leaves it out.
                Op::Hierarchy(0) if matches!($route, Route::Bevy | Route::BevyTuples) => {
                    $commands.entity(target).queue(move |mut parent: EntityWorldMut| {
                        if parent.world().entities().contains_spawned(other) {
                            parent.add_child(other);
                        }
                    });
                }
                Op::Hierarchy(edit) => {
                    let mut entity = $commands.entity(target);
                    match edit {
                        0 => entity.add_child(other),
                        1 | 2 => entity.insert(ChildOf(other)),
                        3 => entity.detach_child(other),
                        4 => entity.detach_all_children(),
                        _ => entity.despawn_children(),
                    };
                }
                Op::Relate(0) => _ = $commands.spawn((label, Aboard(target))),
                Op::Relate(edit) => {
                    let mut entity = $commands.entity(target);
                    match edit {
                        1 | 2 => entity.insert(Aboard(other)),
                        3 => entity.insert(Flies(other)),
                        4 => entity.remove::<(Aboard, Flies)>(),
                        _ => entity.despawn_related::<Crew>(),
                    };
                }
                Op::Late(case) => {
                    let mut target = target;
                    if case < 2 {
                        // These miss, so Bevy does not register their bundles.
                        target = $commands.spawn(label).id();
                        $commands.entity(target).despawn();
                    } else if case < 4 {
                        $commands.queue(|world: &mut World| _ = world.try_register_required_components::<Late, Echo>());
                    }
                    match v % 2 {
                        0 => _ = $commands.entity(target).try_insert(Late),
                        _ if tuples => _ = $commands.entity(target).try_insert((Tag, Late)),
                        _ => _ = $commands.entity(target).try_insert(Tag).try_insert(Late),
                    }
                }
                Op::Fallback(method) => {
                    let helper = |entity: &mut EntityCommands| _ = entity.insert(B(v));
                    let mut entity = $commands.entity(target);
                    match method {
                        0 => _ = entity.insert_if_new(A(v)),
                        1 => _ = entity.entry::<A>().and_modify(|mut a| a.0 ^= 1).or_insert(A(v)),
                        2 => _ = entity.insert(B(0)).reborrow().insert(B(v)),
                        3 => _ = entity.retain::<(Label, A, ChildOf, Children, Aboard, Crew, Flies, Pilot)>(),
                        4 => _ = entity.insert_if_neq(A(v % 2)).remove_with_requires::<NeedsOne>(),
                        5 => {
                            helper(&mut entity);
                            entity.insert(B(!v));
                            entity.commands().spawn(label);
                        }
                        _ => _ = $commands.reborrow().entity(target).insert(C(v)),
                    }
                }
                Op::Look => $commands.queue(move |world: &mut World| look(&mut world.into(), "command", target)),
                Op::WatchOne(which) => $commands.queue(move |world: &mut World| watch_one(world, target, which)),
                Op::Watch(which) => $commands.queue(move |world: &mut World| watch(world, which)),
            }
            script.known.extend(kept.map(|id| (id, v)));
        });
    };
    (@emit $(#[$attr:meta])* $name:ident($commands:ident: $ty:ty) $script:ident $step:ident $body:block) => {
        $(#[$attr])*
        fn $name(mut $commands: $ty, mut $script: ResMut<Script>) {
            for $step in std::mem::take(&mut $script.steps) $body
        }
    };
    (@emit $(#[$attr:meta])* $name:ident($commands:ident: $ty:ty) $script:ident $step:ident $scope:ident $body:block) => {
        $(#[$attr])*
        fn $name($commands: $ty, mut $script: ResMut<Script>) {
            for $step in std::mem::take(&mut $script.steps) {
                $commands.$scope(|mut $commands| $body);
            }
        }
    };
}

interpreter!(bevy(commands: Commands), Route::Bevy);
interpreter!(bevy_tuples(commands: Commands), Route::BevyTuples);
interpreter!(#[deferred] plain(commands: Commands), Route::Deferred);
interpreter!(#[deferred] parallel(commands: ParallelCommands), Route::Parallel, command_scope);
interpreter!(#[deferred(staged)] staged(commands: Commands), Route::Staged);
interpreter!(#[deferred(relaxed)] relaxed(commands: Commands), Route::Relaxed);
