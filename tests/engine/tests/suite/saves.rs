//! The features `reflect` and `serialize`.

use std::time::Duration;

use bevy::{ecs::entity::EntityHashMap, prelude::*};
use lifecycle::{LifeId, StreamBudget, StreamPriority, prelude::*};
use lifecycle_engine::{FRAME, Mode, app};

#[test]
fn a_save_that_is_loaded_in_mid_fade_goes_on_from_there() {
    let mut before = app(Mode::Trust);
    let fading = (DespawnAfter::new(FRAME * 8), StreamPriority(2.0), Permanent);
    before.world_mut().commands().spawn_recycled(fading);
    (0..4).for_each(|_| before.update());
    let world = before.world_mut();
    let life = *world.query::<&LifeId>().single(world).unwrap();
    let lifetime = *world.get::<DespawnAfter>(life.entity()).unwrap();
    let registry = world.resource::<AppTypeRegistry>().read();
    let save = DynamicWorldBuilder::from_world(world, &registry)
        .extract_entity(life.entity())
        .build();

    let (mut after, mut ids) = (app(Mode::Trust), EntityHashMap::default());
    after.world_mut().spawn_batch([(); 50]).count();
    save.write_to_world(after.world_mut(), &mut ids).unwrap();
    let loaded = after.world().entity(ids[&life.entity()]);
    assert_eq!(loaded.get::<LifeId>().unwrap().entity(), loaded.id());
    assert_eq!(
        loaded.components::<(&DespawnAfter, &StreamPriority, &Permanent)>(),
        (&lifetime, &fading.1, &Permanent)
    );

    let (id, left) = (loaded.id(), lifetime.remaining().unwrap());
    let frames = (1..9).find(|_| {
        after.update();
        after.world().get_entity(id).is_err()
    });
    assert!(left < FRAME * 8);
    assert_eq!(frames.map(|it| FRAME * it), Some(left));
}

/// Games have these in their files, so the text must keep its meaning.
#[test]
fn stored_values_keep_their_form() {
    macro_rules! pin {
        ($($value:expr => $text:literal,)*) => {$(
            assert_eq!(ron::to_string(&$value).unwrap(), $text);
            let both = [ron::from_str($text).unwrap(), $value];
            assert_eq!(both[0], both[1]);
        )*};
    }
    let mut paused = DespawnAfter::ticks(3);
    paused.pause();
    pin! {
        paused => "(elapsed:0,total:3,clock:Fixed,is_paused:true)",
        DespawnAfter::new(Duration::from_micros(1)) => "(elapsed:0,total:1000,clock:Virtual,is_paused:false)",
        StreamBudget::Items(5) => "Items(5)",
        StreamPriority(1.5) => "(1.5)",
        ChangeOrder::Exact => "Exact",
        OnDeadParent::Despawn => "Despawn",
        OnDeadTarget::Warn => "Warn",
        Permanent => "()",
    }
    let text = "(number:7,entity:4294967290)";
    let life: LifeId = ron::from_str(text).unwrap();
    assert_eq!(
        (life.entity().index_u32(), &*ron::to_string(&life).unwrap()),
        (5, text)
    );
}
