//! Counts a world's entities by what they are, and by where they came from.

use core::{cmp::Reverse, fmt, mem, panic::Location};
use std::{collections::BTreeMap, sync::Arc};

use bevy_ecs::{
    archetype::{Archetype, ArchetypeId},
    component::ComponentId,
    entity::EntityLocation,
    prelude::*,
    resource::IsResource,
    utils::prelude::ShortName,
};
use bevy_platform::collections::HashMap;

use super::{place, write_table};
use crate::{
    buffer::Caller,
    compat::{HAS_NAMES, TRACKING, components::info, engine, resident::Lodger},
};

/// How many components name a group in the table.
const SHOWN: usize = 4;

/// Under `track_location`, the line of a spawn for which Bevy knows only ours.
#[derive(Component)]
pub(crate) struct SpawnedAt(pub(crate) &'static Location<'static>);

/// The living entities of a world, in groups. `Display` prints them as a table, the largest first,
/// and `{:#}` shortens no name.
///
/// A group's entities have the same components, leaving out those that are required or that the
/// engine derives. Under Bevy's `track_location`, they are also from the same line. Descendants are
/// counted under their root. Disabled entities count, and those behind resources do not.
///
/// ```
/// # use bevy_ecs::prelude::*;
/// use lifecycle::EntityCensus;
///
/// #[derive(Component)]
/// struct Footstep;
///
/// let mut world = World::new();
/// let before = EntityCensus::take(&world);
/// world.spawn((Footstep, children![Name::new("echo")]));
/// let left = EntityCensus::take(&world).grown_since(&before);
/// assert_eq!(left.total(), 2);
/// println!("{left}");
/// ```
#[derive(Clone, Default, PartialEq, Eq)]
pub struct EntityCensus {
    pub(crate) groups: BTreeMap<Group, usize>,
}

/// Some roots, or some of their descendants.
pub(crate) type Group = (Kind, Option<Kind>);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Kind {
    /// The most telling first.
    components: Arc<[String]>,
    line: Caller,
}

impl EntityCensus {
    /// Counts every entity, however it was spawned.
    pub fn take(world: &World) -> Self {
        Self::take_where(world, |_| true)
    }

    /// Leaves out the entities of an archetype that does not count, and those under such a root.
    pub(crate) fn take_where(world: &World, counts: impl Fn(&Archetype) -> bool) -> Self {
        let counts = |it| counts(it) && !has::<IsResource>(world, it) && !has::<Lodger>(world, it);
        let (mut names, mut census) = (HashMap::new(), Self::default());
        let mut kind = |(id, line): Tag| {
            let archetype = Some(&world.archetypes()[id]).filter(|&it| counts(it))?;
            let components =
                Arc::clone(names.entry(id).or_insert_with(|| telling(world, archetype)));
            Some(Kind { components, line })
        };
        for ((root, member), count) in tally(world) {
            let (root, member) = (kind(root), member.map(&mut kind));
            if let (Some(root), None | Some(Some(_))) = (root, &member) {
                *census.groups.entry((root, member.flatten())).or_default() += count;
            }
        }
        census
    }

    /// The groups that are larger than in an `earlier` census of the same world, with what they have
    /// gained. An entity that has changed its components is new to its group.
    #[must_use]
    pub fn grown_since(&self, earlier: &Self) -> Self {
        let mut groups = self.groups.clone();
        groups.retain(|group, count| {
            *count = count.saturating_sub(earlier.groups.get(group).copied().unwrap_or(0));
            *count > 0
        });
        Self { groups }
    }

    /// The number of entities in all groups.
    pub fn total(&self) -> usize {
        self.groups.values().sum()
    }
}

/// A [`Kind`] that is quick to find.
type Tag = (ArchetypeId, Caller);

fn has<C: Component>(world: &World, archetype: &Archetype) -> bool {
    (world.component_id::<C>()).is_some_and(|it| archetype.contains(it))
}

/// The entities of one archetype that have been counted.
#[derive(Clone, Default)]
struct Streak {
    all: usize,
    /// The latest ones, which are of one group and not in the map yet.
    group: Option<(Tag, Option<Tag>)>,
    len: usize,
    are_parents: bool,
}

fn tally(world: &World) -> HashMap<(Tag, Option<Tag>), usize> {
    let (entities, archetypes) = (world.entities(), world.archetypes());
    let line = |id| {
        let bevys = (entities.entity_get_spawned_or_despawned_by(id)).into_option()?;
        world.get(id).map(|it: &SpawnedAt| it.0).or(bevys)
    };
    let (mut counts, mut streaks) = (HashMap::new(), vec![Streak::default(); archetypes.len()]);
    let mut add = |group, count| *counts.entry(group).or_default() += count;
    // Returns whether the entity has children.
    let mut count = |group, archetype: ArchetypeId| {
        let streak = &mut streaks[archetype.index()];
        if streak.group != Some(group) {
            let (ended, len) = (streak.group.replace(group), mem::take(&mut streak.len));
            ended.into_iter().for_each(|it| add(it, len));
            streak.are_parents = has::<Children>(world, &archetypes[archetype]);
        }
        (streak.len, streak.all) = (streak.len + 1, streak.all + 1);
        streak.are_parents
    };
    let mut parents = Vec::new();
    let is_walked =
        |it: &&_| !has::<ChildOf>(world, it) && (TRACKING || has::<Children>(world, it));
    for archetype in archetypes.iter().filter(is_walked) {
        for entity in archetype.entities() {
            let root = (archetype.id(), line(entity.id()));
            parents.extend(count((root, None), archetype.id()).then_some(entity.id()));
            while let Some(parent) = parents.pop() {
                for &child in world.get::<Children>(parent).into_iter().flatten() {
                    if let Ok(EntityLocation { archetype_id, .. }) = entities.get_spawned(child)
                        && count((root, Some((archetype_id, line(child)))), archetype_id)
                    {
                        parents.push(child);
                    }
                }
            }
        }
    }
    for (archetype, streak) in archetypes.iter().zip(streaks) {
        streak.group.into_iter().for_each(|it| add(it, streak.len));
        // The rest have no family, or one that is a cycle.
        if let left @ 1.. = (archetype.len() as usize).saturating_sub(streak.all) {
            add(((archetype.id(), None), None), left);
        }
    }
    counts
}

/// The game's own before the engine's, and of each, those first that require the most.
fn telling(world: &World, archetype: &Archetype) -> Arc<[String]> {
    let (all, components) = (archetype.components(), world.components());
    let required = |id| info(world, id).required_components().iter_ids();
    let implied: Vec<_> = all.iter().copied().flat_map(required).collect();
    let name = |id: ComponentId| match components.get_name(id).filter(|_| HAS_NAMES) {
        Some(name) => name.to_string(),
        None => format!("#{}", id.index()),
    };
    let links = [
        world.component_id::<ChildOf>(),
        world.component_id::<Children>(),
        world.component_id::<SpawnedAt>(),
    ];
    let is_telling = |&&id: &&_| {
        !implied.contains(&id) && !links.contains(&Some(id)) && !engine::is_derived(world, id, all)
    };
    let rank = |id: &ComponentId| {
        let name = name(*id);
        let is_foreign = name.starts_with("bevy_") || name.starts_with("lifecycle::");
        (is_foreign, Reverse(required(*id).count()), name)
    };
    let mut ranked: Vec<_> = all.iter().filter(is_telling).map(rank).collect();
    ranked.sort();
    ranked.into_iter().map(|it| it.2).collect()
}

impl Kind {
    fn cells(&self, count: usize, indent: &str, most: usize) -> [String; 3] {
        let shown = self.components.iter().take(most);
        let names: Vec<_> = shown.map(|it| ShortName(it).to_string()).collect();
        let names = match (names.join(", "), self.components.len()) {
            (_, 0) => "no component of its own".to_owned(),
            (names, all) if all <= most => names,
            (names, all) => format!("{names} and {} more", all - most),
        };
        [
            count.to_string(),
            format!("{indent}{names}"),
            place(self.line),
        ]
    }
}

impl fmt::Display for EntityCensus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.groups.is_empty() {
            return writeln!(f, "No entities.");
        }
        let mut groups: Vec<_> = self.groups.iter().collect();
        let mut families: Vec<_> = groups.chunk_by_mut(|a, b| a.0.0 == b.0.0).collect();
        families.sort_by_key(|family| Reverse(family.iter().map(|it| it.1).sum::<usize>()));
        let (mut rows, most) = (Vec::new(), if f.alternate() { usize::MAX } else { SHOWN });
        for family in families {
            family.sort_by_key(|it| Reverse(it.1));
            // Descendants can grow under roots that do not.
            let roots = family.iter().find(|it| it.0.1.is_none());
            rows.push(family[0].0.0.cells(roots.map_or(0, |it| *it.1), "", most));
            for ((_, member), count) in &*family {
                rows.extend(member.as_ref().map(|it| it.cells(**count, "  └ ", most)));
            }
        }
        let lines = if TRACKING { "Spawned at" } else { "" };
        write_table(f, ["Entities", "Components", lines], 1, rows.into_iter())?;
        if !HAS_NAMES {
            f.write_str("Turn on Bevy's `debug` feature to see the components' names.\n")?;
        }
        if !TRACKING {
            f.write_str("Turn on Bevy's `track_location` feature to see the spawning lines.\n")?;
        }
        Ok(())
    }
}

impl fmt::Debug for EntityCensus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
