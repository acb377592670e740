//! What the report says of an operation: how many of its changes missed a batch, and why.

use bevy_ecs::{archetype::ArchetypeId, prelude::*};

use super::Operation;
use crate::{
    bundle::{Effect, Kind, Shape},
    plan::{Audience, Subject, cure},
    report::reasons,
};

const EFFECT_RUNS: &str =
    "an effect, such as `children![]`, runs for each: spawn the children with `ChildOf`";
const ARRIVES_ALONE: &str = "an optional field or a child arrives by itself, since it has a \
     hook or an observer, or is seldom set: use a bundle type for each common case";

impl Operation {
    /// What the report calls these changes.
    pub(crate) fn name(&self) -> &'static str {
        match self.kind {
            Kind::Spawn => "spawn",
            Kind::Insert => "insert",
            Kind::Remove => "remove",
            Kind::Despawn => "despawn",
        }
    }

    /// Why some of them were [unbatched](Self::unbatched). For despawns, `watched` is one's
    /// archetype.
    pub(crate) fn explain(&self, world: &World, watched: Option<ArchetypeId>) -> String {
        let parts =
            (self.shape.parts()).filter_map(|part| Some(self.subject(part.ty.id_in(world)?)));
        let mut subjects = watched.map(Subject::Despawn).into_iter().chain(parts);
        let component = subjects.find_map(|it| it.first_watched(world));
        let cure = cure(world);
        match (component, self.effect) {
            (_, Effect::Other) => EFFECT_RUNS.to_owned(),
            (Some(component), _) => {
                let name = reasons::names(world, &[component]);
                format!("a component{name} has a hook or an observer: {cure}")
            }
            (None, Effect::Derived) => ARRIVES_ALONE.to_owned(),
            (None, Effect::None) => {
                format!("the entity or a descendant has a hook or an observer: {cure}")
            }
        }
    }

    /// How many of `count` changes to `targets` have an effect, or are seen by a watcher that is
    /// not trusted. Not for despawns. A bundle that is not registered yet has no answer.
    pub(crate) fn unbatched(
        &self,
        world: &World,
        targets: &[Entity],
        count: usize,
    ) -> Option<usize> {
        if self.effect != Effect::None {
            return Some(count);
        }
        let judge = |shape: &Shape| Some(self.subject(shape.ty.id_in(world)?).judge(world));
        // A chain that has only gone part by part is not registered as a whole.
        let verdict = judge(self.shape).or_else(|| {
            let mut parts = self.shape.parts().filter_map(judge);
            parts.find(|it| it.audience() == Audience::Anybody || it.is_personal())
        })?;
        let is_watched =
            |&&target: &&Entity| verdict.audience_of(world, target) == Audience::Anybody;
        Some(match verdict.audience() {
            Audience::Anybody => count,
            _ => targets.iter().filter(is_watched).count(),
        })
    }
}
