//! Begins an instance again when its `Prefab` or its asset has changed.

use bevy_asset::{AssetEvent, AssetId};
use bevy_ecs::{entity_disabling::Disabled, prelude::*};
use bevy_platform::collections::HashMap;
use bevy_world_serialization::WorldAsset;

use super::{
    Prefab, Workshop,
    instance::{Instance, begin},
};

/// A file is loaded once more for each of its parts that the game asks for. So Bevy takes a change
/// for an echo if it comes within so many frames of the last, and leaves its instances alone.
const ECHO: u8 = 3;

/// Which of an asset's instances are outdated.
#[derive(Clone, Copy, PartialEq)]
enum Outdated {
    Unfinished,
    All,
}

pub(super) fn watch(
    mut commands: Commands,
    roots: Query<(Entity, Ref<Prefab>, &Instance, Has<Disabled>)>,
    mut events: If<MessageReader<AssetEvent<WorldAsset>>>,
    mut workshop: If<ResMut<Workshop>>,
    mut ages: Local<HashMap<AssetId<WorldAsset>, u8>>,
) {
    ages.values_mut().for_each(|age| *age += 1);
    ages.retain(|_, age| *age <= ECHO);
    let (faults, mut outdated, mut unused) = (&mut workshop.faults, HashMap::new(), None);
    for event in events.read() {
        match *event {
            AssetEvent::Added { id } => {
                ages.insert(id, 0);
                // An asset is there a frame before this event, and may have been found unfit since.
                if (faults.get(&id)).is_some_and(|it| it.is_removed || !it.is_unfit) {
                    faults.remove(&id);
                    outdated.entry(id).or_insert(Outdated::Unfinished);
                }
            }
            AssetEvent::Modified { id } => {
                faults.remove(&id);
                let which = outdated.entry(id).or_insert(Outdated::Unfinished);
                if ages.insert(id, 0).is_none() {
                    *which = Outdated::All;
                }
            }
            AssetEvent::Unused { id } => {
                faults.remove(&id);
                unused = Some(id);
            }
            AssetEvent::Removed { id } if unused != Some(id) => {
                faults.entry(id).or_default().is_removed = true;
            }
            _ => {}
        }
    }

    for (root, prefab, instance, is_disabled) in &roots {
        let is_outdated = instance.attempt.map_or(!is_disabled, |attempt| {
            attempt.asset != prefab.id()
                || (prefab.is_changed() && attempt.tick != prefab.last_changed())
                || (outdated.get(&attempt.asset))
                    .is_some_and(|&it| it == Outdated::All || !instance.is_whole)
        });
        if is_outdated {
            commands.queue(move |world: &mut World| begin(world, root));
        }
    }
}
