//! Tells a game, once for each cause, that it gains next to nothing from recycling.

use bevy_ecs::{prelude::*, utils::prelude::ShortName};

use super::{RecycleCounters, fit::Refusal, pairing::Pairing};
use crate::{apply::ChangeOrder, report::reasons::names};

/// A few refusals are part of any game. A cause is reported once it has stopped this many entities,
/// and nine in ten of all.
const MIN_REFUSED: u64 = 8;
/// How often despawns and spawns must have taken turns, with nothing reused.
const MIN_TURNS: u32 = 100;

const CAUSES: [(Refusal, &str, &str); 6] = [
    (
        Refusal::Gained,
        "they have gained components since their spawn",
        "If those may stay on a reused entity, add them to `Keep` in \
         `with_recycling::<T, Keep>()`.",
    ),
    (
        Refusal::Lost,
        "they have lost components since their spawn",
        "Leave those on the entity, or make them optional fields that are not set.",
    ),
    (
        Refusal::Linked,
        "they have children, observers of their own or relationships that their value did not set",
        "Such an entity is never reused. Recycle its parts in queues of their own instead.",
    ),
    (
        Refusal::Watched,
        "a hook or an observer would miss their removal or arrival",
        "If it is the engine's, use `trust_earlier_plugins`. If it is yours, do its work where \
         you retire and enqueue.",
    ),
    (
        Refusal::Unsuited,
        "their values cannot be written over others",
        "Take out what has an effect, as `children![]` does.",
    ),
    (
        Refusal::Late,
        "their flush comes after the engine has worked out what to draw",
        "Retire and enqueue before `PostUpdate`, and leave `flush_between_stages` on.",
    ),
];

/// What one queue has warned of, and what it has seen on the way to a warning.
#[derive(Default)]
pub(super) struct Advice {
    warned: [bool; CAUSES.len()],
    seen: RecycleCounters,
    /// How often a flush that spawned has come after one with a surplus.
    turns: u32,
    has_surplus: bool,
}

impl Advice {
    /// To be called after each flush of the queue for `bundle`.
    pub(super) fn review(
        &mut self,
        world: &World,
        bundle: &str,
        mut counters: RecycleCounters,
        pairing: &Pairing,
    ) {
        let (bundle, retired) = (ShortName(bundle), counters.retired());
        for (&(refusal, cause, cure), warned) in CAUSES.iter().zip(&mut self.warned) {
            let refused = *counters.of(refusal);
            if refused >= MIN_REFUSED.max(retired - retired / 10)
                && !*warned
                && !ChangeOrder::is_exact(world)
            {
                *warned = true;
                let names = names(world, &pairing.blame(world, refusal));
                log::warn!(
                    "`RecycleQueue<{bundle}>` could not reuse {refused} of its {retired} retired \
                     entities, because {cause}{names}. {cure}"
                );
            }
        }
        if self.takes_another_turn(counters) && self.turns == MIN_TURNS {
            log::warn!(
                "`RecycleQueue<{bundle}>` has reused nothing, because its entities are never \
                 retired in a flush that has new values. Retire and enqueue in the same schedule. \
                 `DespawnAfter::new` runs out in `Update`, and `DespawnAfter::ticks` in \
                 `FixedUpdate`."
            );
        }
    }

    fn takes_another_turn(&mut self, counters: RecycleCounters) -> bool {
        let before = core::mem::replace(&mut self.seen, counters);
        let turns = counters.reused == 0 && self.has_surplus && counters.spawned > before.spawned;
        self.has_surplus = (self.has_surplus && !turns) || counters.surplus > before.surplus;
        self.turns = self.turns.saturating_add(turns.into());
        turns
    }
}

/// The place in [`CAUSES`] of what has stopped most entities, unless more have found no value.
pub(super) fn main_cause(mut counters: RecycleCounters) -> usize {
    let surplus = counters.surplus + counters.foreign;
    let refused = (CAUSES.iter().map(|cause| *counters.of(cause.0))).chain([surplus]);
    let most = refused.enumerate().max_by_key(|it| it.1);
    most.map_or(0, |it| it.0)
}

/// The text of a [`main_cause`] and its cure, for the report.
pub(super) fn explain(world: &World, cause: usize, pairing: &Pairing) -> String {
    match CAUSES.get(cause) {
        _ if ChangeOrder::is_exact(world) => "`ChangeOrder::Exact` turns reuse off".to_owned(),
        Some(&(refusal, cause, cure)) => {
            let names = names(world, &pairing.blame(world, refusal));
            format!("its entities are despawned, because {cause}{names}. {cure}")
        }
        None => "too few of the queue's own entities were retired in the same flush".to_owned(),
    }
}
