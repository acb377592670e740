//! An asset that is late, fails, is reloaded or goes, and a root that changes.

use bevy::ecs::entity_disabling::Disabled;

use super::*;

#[test]
fn models_that_wait_for_their_asset_hold_up_no_others_and_are_spread_out_when_it_comes() {
    let mut game = Game::new(50);
    let late = game.assets().reserve_handle();
    (0..1_000).for_each(|_| _ = game.spawn(&late));
    let ready = game.assets().add(model("ready", 1));
    let ready = game.spawn(&ready);
    game.frames(30);
    assert_eq!(
        (game.count::<Streaming>(), game.finished()),
        (1_000, &[ready][..])
    );

    game.assets().insert(&late, model("late", 3)).unwrap();
    for frames in 1..=20 {
        game.frames(1);
        assert_eq!(game.count::<Name>(), 1 + 150 * frames);
    }
    assert_eq!(game.finished().len(), 1_001);
}

#[test]
fn an_asset_that_fails_to_load_is_named_once_and_its_jobs_end() {
    let mut game = Game::new(50);
    let missing = game.world().load_asset("no/such.glb#Scene0");
    let chunk = game
        .world()
        .spawn(())
        .stream_in(vec![Prefab(missing); 100])
        .id();
    let log = logged(|| {
        let start = std::time::Instant::now();
        // The load fails on another thread.
        while game.count::<Streaming>() > 0 && start.elapsed().as_secs() < 60 {
            game.frames(1);
        }
    });
    assert!(
        matches!(&log[..], [line] if line.contains("`no/such.glb#Scene0`")),
        "{log:?}"
    );
    assert_eq!(game.finished(), [chunk]);
}

#[test]
fn an_unregistered_type_is_named_once_and_nothing_lands_until_the_asset_is_mended() {
    #[derive(Component)]
    struct Secret;

    #[derive(Component, Reflect)]
    struct Halfway;

    let cases: [(fn(&mut World) -> Entity, _); 2] = [
        (|it| it.spawn(Secret).id(), ["Secret`", "register_type"]),
        (
            |it| it.spawn(Halfway).id(),
            ["Halfway`", "#[reflect(Component)]"],
        ),
    ];
    for (spoil, words) in cases {
        let (mut game, mut asset) = (Game::new(1), model("house", 500));
        game.0.register_type::<Halfway>();
        let culprit = spoil(&mut asset.world);
        let house = game.assets().add(asset);
        let roots = [(); 3].map(|()| game.spawn(&house));
        let log = logged(|| game.frames(9));
        assert!(
            matches!(&log[..], [line] if words.iter().all(|it| line.contains(it))),
            "{log:?}"
        );
        assert_eq!((game.count::<Name>(), game.finished()), (0, &[][..]));

        game.assets()
            .get_mut(&house)
            .unwrap()
            .world
            .despawn(culprit);
        game.frames(2);
        game.drain();
        assert_eq!((game.count::<Name>(), game.finished()), (1_500, &roots[..]));
    }
}

#[test]
fn a_changed_handle_replaces_the_instance_in_the_same_frame_and_spares_the_games_own_children() {
    let ways: [fn(EntityWorldMut, Handle<WorldAsset>); 2] = [
        |mut root, new| _ = root.insert(Prefab(new)),
        |mut root, new| root.get_mut::<Prefab>().unwrap().0 = new,
    ];
    for (change, frames) in ways.into_iter().flat_map(|it| [(it, 0), (it, 1), (it, 40)]) {
        let mut game = Game::new(1);
        let [old, new] = [model("old", 300), model("new", 2)].map(|it| game.assets().add(it));
        let root = game.spawn(&old);
        game.world().spawn((Name::new("own"), ChildOf(root)));
        game.frames(frames);
        let before = game.finished().len();
        change(game.world().entity_mut(root), new);
        game.frames(1);
        assert_eq!(game.names(root), ["own", "new", "1"]);
        game.frames(5);
        assert_eq!(
            (game.count::<Name>(), game.finished().len()),
            (3, before + 1)
        );
    }
}

#[test]
fn a_reload_replaces_every_instance_whole_or_not() {
    let ways: [fn(&mut Assets<WorldAsset>, &Handle<WorldAsset>); 2] = [
        |assets, id| assets.insert(id, model("new", 200)).unwrap(),
        |assets, id| {
            let mut asset = assets.get_mut(id).unwrap();
            let mut tops = asset.world.query_filtered::<Entity, With<Children>>();
            let top = tops.single(&asset.world).unwrap();
            let surplus = asset.world.get::<Children>(top).unwrap()[199..].to_vec();
            surplus
                .into_iter()
                .for_each(|it| _ = asset.world.despawn(it));
            asset.world.entity_mut(top).insert(Name::new("new"));
        },
    ];
    for reload in ways {
        let mut game = Game::new(1);
        let house = game.assets().add(model("old", 300));
        let roots = [(); 3].map(|()| game.spawn(&house));
        game.frames(7);
        assert_eq!(game.finished().len(), 1);
        reload(&mut game.assets(), &house);
        assert_eq!(logged(|| (game.frames(2), game.drain()).0), [""; 0]);
        for root in roots {
            assert_eq!((game.names(root)[0], game.names(root).len()), ("new", 200));
        }
        assert_eq!(game.count::<Name>(), 600);
    }
}

#[test]
fn a_reload_right_after_the_load_leaves_an_instance_alone_as_in_bevy() {
    for pause in 1..8 {
        let mut game = Game::new(9);
        let house = game.assets().add(model("old", 1));
        let roots = [
            game.spawn(&house),
            game.world().spawn(WorldAssetRoot(house.clone())).id(),
        ];
        game.frames(pause);
        game.assets().insert(&house, model("new", 1)).unwrap();
        game.frames(3);
        assert_eq!(
            game.names(roots[0]),
            game.names(roots[1]),
            "after {pause} frames"
        );
    }
}

#[test]
fn an_asset_that_is_removed_leaves_whole_instances_and_nothing_half_built() {
    let mut game = Game::new(1);
    let house = game.assets().add(model("house", 300));
    let roots = [(); 3].map(|()| game.spawn(&house));
    game.frames(7);
    game.assets().remove(&house);
    let log = logged(|| _ = game.drain());
    assert!(
        matches!(&log[..], [line] if line.contains("removed")),
        "{log:?}"
    );
    assert_eq!((game.count::<Name>(), game.finished()), (300, &roots[..1]));
}

#[test]
fn an_asset_goes_with_its_last_root_even_in_mid_load() {
    let mut game = Game::new(1);
    let house = game.assets().add(model("house", 300));
    let root = game.world().spawn(Prefab(house)).id();
    game.frames(2);
    game.world().entity_mut(root).stream_out();
    assert_eq!(logged(|| (_ = game.drain(), game.frames(2)).0), [""; 0]);
    assert_eq!((game.count::<Name>(), game.assets().len()), (0, 0));
}

#[test]
fn removing_the_component_keeps_what_has_landed_and_tells_no_end() {
    let mut game = Game::new(1);
    let house = game.assets().add(model("house", 300));
    let root = game.spawn(&house);
    game.frames(1);
    let landed = game.count::<Name>();
    game.world().entity_mut(root).remove::<Prefab>();
    assert_eq!(
        (game.drain(), game.count::<Name>(), game.finished()),
        (1, landed, &[][..])
    );
}

#[test]
fn a_disabled_root_gets_its_model_once_it_is_enabled_and_a_clone_gets_its_own() {
    let mut game = Game::new(9);
    let house = game.assets().add(model("house", 2));
    let root = game.world().spawn((Prefab(house), Disabled)).id();
    game.frames(30);
    assert_eq!(game.count::<Name>(), 0);
    let clone = game
        .world()
        .entity_mut(root)
        .remove::<Disabled>()
        .clone_and_spawn();
    game.frames(1);
    assert_eq!([root, clone].map(|it| game.names(it)), [["house", "1"]; 2]);
}

#[test]
fn a_reload_reaches_a_disabled_root_and_does_not_hurry_an_unload() {
    let mut game = Game::new(9);
    let house = game.assets().add(model("old", 100));
    let [disabled, going] = [(); 2].map(|()| game.spawn(&house));
    game.frames(9);
    game.world().entity_mut(disabled).insert(Disabled);
    game.world().entity_mut(going).stream_out();
    game.assets().insert(&house, model("new", 1)).unwrap();
    game.frames(3);
    assert_eq!(game.names(disabled), ["new"]);
    assert!(game.names(going).len() > 50);
}

#[test]
fn a_component_of_the_games_own_disables_a_root_in_the_same_way() {
    #[derive(Component)]
    struct Asleep;

    let mut game = Game::new(9);
    game.world().register_disabling_component::<Asleep>();
    let house = game.assets().add(model("old", 1));
    let early = game.spawn(&house);
    let late = game.world().spawn((Prefab(house.clone()), Asleep)).id();
    game.frames(9);
    game.world().entity_mut(early).insert(Asleep);
    game.assets().insert(&house, model("new", 1)).unwrap();
    game.frames(3);
    assert_eq!((game.names(early), game.names(late)), (vec!["new"], vec![]));
    game.world().entity_mut(late).remove::<Asleep>();
    game.frames(1);
    assert_eq!(game.names(late), ["new"]);
}

#[test]
fn a_recycled_root_has_only_the_model_of_its_present_life() {
    let mut game = Game::new(1);
    game.world().register_component::<Prefab>();
    trust_watchers(game.world());
    let models = [("rocket", 3), ("barge", 200), ("mine", 1), ("mine", 1)];
    let mut root = None;
    for (name, entities) in models {
        let prefab = Prefab(game.assets().add(model(name, entities)));
        let mut commands = game.world().commands();
        root.inspect(|&it| commands.entity(it).retire());
        commands.spawn_recycled(prefab);
        // Too few for the barge.
        game.frames(2);
        let world = game.world();
        let id = world.query::<(Entity, &Prefab)>().single(world).unwrap().0;
        assert_eq!(*root.get_or_insert(id), id);
        let count = game.count::<Name>();
        assert_eq!((game.names(id)[0], game.names(id).len()), (name, count));
        assert_eq!(count == entities, name != "barge");
    }
    assert_eq!(game.finished().len(), 3);
}

#[test]
fn a_model_that_stands_in_for_a_failed_one_tells_its_end_and_lands_once() {
    let mut game = Game::new(9);
    let [gone, spare] = ["gone", "spare"].map(|it| game.assets().add(model(it, 1)));
    let late = game.assets().reserve_handle();
    game.assets().remove(&gone);
    let root = game.spawn(&gone);
    let hat = game.world().spawn((Prefab(late), ChildOf(root))).id();
    assert_eq!(logged(|| game.frames(3)).len(), 1);

    for _ in 0..2 {
        let mut root = game.world().entity_mut(root);
        root.remove_with_requires::<Prefab>()
            .insert(Prefab(spare.clone()));
    }
    game.world().despawn(hat);
    game.drain();
    assert_eq!(
        (game.names(root), game.finished()),
        (vec!["spare"], &[root][..])
    );
}
