//! Puts a queued value on a retired entity, in place of a despawn and a spawn.

use bevy_ecs::{prelude::*, relationship::RelationshipHookMode};

use super::Match;
use crate::{
    apply::{Marks, catch},
    buffer::{Lane, Owned},
    compat::{
        engine,
        overwrite::{Overwriter, mark_added},
        relations::LONG_LIST,
    },
};

/// Writes the lane's next value straight over a waiting entity, and tells `note` that entity
/// and its place first. The components must be the value's, and mutable. Without an anatomy, all
/// values have the same, so it goes on until those or the untouched entities run out.
#[expect(unsafe_code, reason = "through `insert`, it takes over twice as long")]
pub(super) fn overwrite(
    world: &mut World,
    lane: &mut Lane,
    found: &mut Match,
    mut note: impl FnMut(&mut Lane, Entity, usize),
) {
    let anatomy = found.outfits.anatomy.as_deref();
    let count = anatomy.map_or(lane.pending(), |_| 1);
    catch(world, |world| {
        let mut overwriter = Overwriter::new(world, found.waiting.archetype, found.components);
        for _ in 0..count {
            let world = overwriter.world();
            let Some((target, place)) = found.next_untouched(world) else {
                break;
            };
            note(lane, target, place);
            // SAFETY: The overwriter was made for the value's components.
            unsafe { overwriter.write(target, |to| lane.values.take().give(anatomy, to)) };
        }
    });
}

/// Reuses `target` through Bevy's `insert`. Returns whether it is whole, which a panic can prevent.
/// With `remakes`, a renewal has what the value requires constructed again.
pub(super) fn reinsert(
    world: &mut World,
    target: Entity,
    value: Owned,
    found: &Match,
    hooks: RelationshipHookMode,
    remakes: bool,
) -> bool {
    catch(world, |world| {
        // Bevy would keep a record of each list that is removed at once.
        for &component in &found.leaving {
            world.entity_mut(target).remove_by_id(component);
        }
        if let Some(renewal) = found.renewal {
            if remakes && !renewal.remade.is_empty() {
                world.entity_mut(target).remove_by_ids(&renewal.remade);
            }
            renewal.renew(world, target);
        }
        // First, so that the insert's watchers see it too.
        mark_added(world, target, found.components);
        _ = value.write(world, target, hooks);
        if let Some(renewal) = found.renewal.filter(|_| remakes) {
            engine::limit_classes(world, target, renewal.classes);
        }
    })
}

/// Children that must move to the end of their parent's list, as new ones would be.
///
/// Bevy's hooks search and shift the list for each. So where that is long, they are skipped for a
/// child that keeps its parent, and the list is put in order once.
#[derive(Default)]
pub(super) struct Newcomers {
    /// Parent, turn and child.
    all: Vec<(Entity, usize, Entity)>,
    marks: Marks,
}

impl Newcomers {
    /// Notes that `child` is about to be given to `parent`, and returns what the hooks must do.
    pub(super) fn add(
        &mut self,
        world: &World,
        child: Entity,
        parent: Entity,
        may_skip: bool,
    ) -> RelationshipHookMode {
        let skips = may_skip
            && world.get(child) == Some(&ChildOf(parent))
            && (world.get::<Children>(parent)).is_some_and(|it| it.len() >= LONG_LIST);
        if skips || !self.all.is_empty() {
            self.all.push((parent, self.all.len(), child));
        }
        match skips {
            true => RelationshipHookMode::Skip,
            false => RelationshipHookMode::Run,
        }
    }

    pub(super) fn settle(&mut self, world: &mut World) {
        (self.all).retain(|&(parent, _, child)| world.get(child) == Some(&ChildOf(parent)));
        self.all.sort_unstable();
        for family in self.all.chunk_by(|a, b| a.0 == b.0) {
            self.marks.clear();
            family.iter().for_each(|it| _ = self.marks.insert(it.2));
            if let Some(mut children) = world.get_mut::<Children>(family[0].0) {
                let children = children.collection_mut_risky();
                children.retain(|&child| !self.marks.contains(child));
                children.extend(family.iter().map(|it| it.2));
            }
        }
        self.all.clear();
    }
}
