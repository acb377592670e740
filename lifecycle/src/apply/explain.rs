//! What the report says of a change: whether something has kept it out of a batch, and what.

use bevy_ecs::{archetype::ArchetypeId, prelude::*};

use super::{Subject, cure};
use crate::{
    buffer::{Call, Kind},
    bundle::Effect,
    report::{self, reasons},
};

const EFFECT_RUNS: &str =
    "an effect, such as `children![]`, runs for each: spawn the children with `ChildOf`";
const OPTIONAL_FIELDS: &str =
    "optional fields and children arrive one by one: use a bundle type for each common case";
const INTERRUPTED: &str = "other calls come between its changes: give it a loop of its own";

/// Begins the time of a change that is applied alone. Returns the entity's archetype if the change
/// is a despawn that is watched.
#[inline]
pub(super) fn start(world: &mut World, call: &Call, target: Entity) -> Option<ArchetypeId> {
    report::IS_ON.then(|| report::begin(world, call.site()))?;
    let archetype = world.entities().get_spawned(target).ok()?.archetype_id;
    let is_watched = |it: &_| Subject::Despawn(*it).is_watched(world, target);
    Some(archetype).filter(|it| call.shape.kind == Kind::Despawn && is_watched(it))
}

/// Books that change. The first of a bundle type is what registers it, so that is judged afterwards.
pub(super) fn finish(world: &mut World, call: &Call, target: Entity, watched: Option<ArchetypeId>) {
    let is_slow = watched.is_some()
        || (call.shape.effect)() != Effect::None
        || subjects(world, call).any(|it| it.is_watched(world, target));
    if !is_slow && report::is_interrupted(world, call.site()) {
        return report::book(world, call.site(), [1, 1], 1, |_| INTERRUPTED.to_owned());
    }
    book(world, call, [1, is_slow.into()], watched);
}

/// Books a batch. Only relaxed despawns can have been `watched`.
pub(super) fn book_batch(world: &mut World, call: &Call, changes: usize, watched: usize) {
    if report::IS_ON {
        book(world, call, [changes, watched], None);
    }
}

/// A chain may be registered as a whole, or part by part.
fn subjects(world: &World, call: &Call) -> impl Iterator<Item = Subject> {
    let whole = Subject::of(world, call.shape);
    let parts = call.shape.parts().filter(move |_| whole.is_none());
    (whole.into_iter()).chain(parts.filter_map(|it| Subject::of(world, it)))
}

fn book(world: &mut World, call: &Call, figures: [usize; 2], watched: Option<ArchetypeId>) {
    report::count(world, |it| it.unbatched += figures[1] as u64);
    report::book(world, call.site(), figures, 0, |world| {
        let mut subjects = (watched.map(Subject::Despawn).into_iter()).chain(subjects(world, call));
        let (component, cure) = (subjects.find_map(|it| it.first_watched(world)), cure(world));
        match (component, (call.shape.effect)()) {
            (_, Effect::Other) => EFFECT_RUNS.to_owned(),
            (Some(component), _) => {
                let name = reasons::names(world, &[component]);
                format!("a component{name} has a hook or an observer: {cure}")
            }
            (None, Effect::Derived) => OPTIONAL_FIELDS.to_owned(),
            (None, Effect::None) => {
                format!("the entity or a descendant has a hook or an observer: {cure}")
            }
        }
    });
}
