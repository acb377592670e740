//! Begins an instance again when its `Prefab` or its asset has changed.

use bevy_asset::{AssetEvent, AssetId};
use bevy_ecs::prelude::*;
use bevy_platform::collections::HashMap;
use bevy_world_serialization::WorldAsset;

use super::{
    Prefab,
    instance::{Instance, Workshop, begin},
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
    roots: Query<(Entity, Ref<Prefab>, &Instance)>,
    mut events: If<MessageReader<AssetEvent<WorldAsset>>>,
    mut workshop: If<ResMut<Workshop>>,
    mut ages: Local<HashMap<AssetId<WorldAsset>, u8>>,
) {
    ages.values_mut().for_each(|age| *age += 1);
    ages.retain(|_, age| *age <= ECHO);
    let (mut outdated, mut unused) = (HashMap::new(), None);
    for event in events.read() {
        match *event {
            AssetEvent::Added { id } | AssetEvent::Modified { id } => {
                let (is_echo, has_failed) = (ages.insert(id, 0).is_some(), workshop.forget(id));
                if event.is_modified(id) && !is_echo {
                    outdated.insert(id, Outdated::All);
                } else if event.is_modified(id) || has_failed {
                    outdated.entry(id).or_insert(Outdated::Unfinished);
                }
            }
            AssetEvent::Unused { id } => {
                workshop.forget(id);
                unused = Some(id);
            }
            AssetEvent::Removed { id } if unused != Some(id) => _ = workshop.removed.insert(id),
            _ => {}
        }
    }

    for (root, prefab, instance) in &roots {
        let is_current = instance.origin.is_some_and(|(id, tick)| {
            id == prefab.id() && (!prefab.is_changed() || tick == prefab.last_changed())
        });
        let is_outdated = match outdated.get(&prefab.id()) {
            Some(Outdated::All) => true,
            Some(Outdated::Unfinished) => !instance.is_whole,
            None => false,
        };
        if !is_current || is_outdated {
            commands.queue(move |world: &mut World| begin(world, root));
        }
    }
}
