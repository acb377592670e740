//! A loader that is faster than its budget.

use lifecycle::TrySpawnError;

use super::*;

#[test]
fn at_the_limit_only_try_spawn_refuses_and_it_gives_the_bundle_back() {
    let (mut world, handle) = level(Some(1));
    queue(&world).set_limit(Some(2));
    let first = handle.try_spawn(A(0)).unwrap();
    handle.try_spawn(A(1)).unwrap();
    assert!(matches!(
        handle.try_spawn(A(2)),
        Err(TrySpawnError::Full(A(2)))
    ));
    handle.insert(first, Tag);
    assert_eq!((handle.len(), handle.is_empty()), (3, false));

    flush_queue::<Level>(&mut world);
    assert_eq!(handle.try_spawn(A(2)).unwrap_err().into_inner(), A(2));
    flush_queue::<Level>(&mut world);
    handle.try_spawn(A(2)).unwrap();
    queue(&world).set_limit(None);
    handle.try_spawn(A(3)).unwrap();
    drain(&mut world);
    assert_eq!(values::<A>(&mut world), [A(0), A(1), A(2), A(3)]);

    drop(world);
    assert!(matches!(
        handle.try_spawn(A(4)),
        Err(TrySpawnError::Closed(A(4)))
    ));
}

/// What is logged in 300 frames, in each of which a loader offers so many tiles.
fn warnings(budget: usize, limit: Option<usize>, tiles: fn(u32) -> u32) -> Vec<String> {
    let (mut world, handle) = level(Some(budget));
    queue(&world).set_limit(limit);
    logged(|| {
        for frame in 0..300 {
            (0..tiles(frame)).for_each(|i| _ = handle.try_spawn(A(i)));
            flush_queue::<Level>(&mut world);
        }
    })
}

#[test]
fn a_backlog_that_keeps_growing_warns_once_and_names_its_queue() {
    let warnings = warnings(10, None, |_| 100);
    assert_eq!(warnings.len(), 1);
    assert!(warnings[0].contains("`EntityQueue<Level>`") && warnings[0].contains("`set_limit`"));
}

#[test]
fn one_that_is_limited_or_paused_or_worked_off_does_not() {
    assert_eq!(warnings(10, Some(20_000), |_| 100), [""; 0]);
    assert_eq!(warnings(0, None, |_| 100), [""; 0]);
    assert_eq!(
        warnings(10, None, |frame| if frame < 30 { 300 } else { 9 }),
        [""; 0]
    );
    assert_eq!(
        warnings(10, None, |frame| if frame % 10 < 3 {
            frame / 10
        } else {
            0
        }),
        [""; 0]
    );
}

#[test]
fn nor_does_a_trickle_behind_a_large_tree() {
    let (mut world, handle) = level(Some(5));
    let root = world.spawn_empty().id();
    (world.spawn_batch((0..500).map(|_| ChildOf(root)))).for_each(drop);
    handle.despawn_gradually(root);
    quietly(|| {
        for i in 0..150 {
            handle.spawn(A(i));
            flush_queue::<Level>(&mut world);
        }
    });
    assert!(handle.is_empty());
}
