//! Counts what a recycling queue has done, and tells a game, once for each cause, that it gains next
//! to nothing.

use bevy_ecs::{prelude::*, utils::prelude::ShortName};

use super::{Losses, Member, Pairing, Refusal};
use crate::{apply::ChangeOrder, report::reasons::names};

/// A few refusals are part of any game. A cause is reported once it has stopped this many entities,
/// and nine in ten of all.
const MIN_REFUSED: u64 = 8;
/// How often despawns and spawns must have taken turns, with nothing reused.
const MIN_TURNS: u32 = 100;

const REFUSALS: [Refusal; 6] = {
    use Refusal::*;
    [Gained, Lost, Linked, Watched, Unsuited, Late]
};

/// The cause of a refusal, and its cure.
fn words(refusal: Refusal, member: &Member) -> (&'static str, &'static str) {
    match (refusal, member.renews()) {
        (Refusal::Gained, false) => (
            "they have gained components since their spawn",
            "Use `commands.spawn_recycled`, which takes those off again. Only what may last into \
             the next life belongs in `Keep`.",
        ),
        (Refusal::Gained, true) => (
            "a hook or an observer has set them up in a way that cannot be done again",
            "For Bevy's sprites, meshes, text, lights and UI, turn on lifecycle's feature `2d`, `3d` \
             or `ui`, and give those at the spawn or to a child. For anything else, use `spawn`.",
        ),
        (Refusal::Lost, _) => (
            "they have lost components since their spawn",
            "Leave those on the entity, or make them optional fields that are not set.",
        ),
        (Refusal::Linked, false) => (
            "they have children, observers of their own or relationships that their value did not set",
            "Use `commands.spawn_recycled`, with `with_child` for the children.",
        ),
        (Refusal::Linked, true) => (
            "a pointer, a camera with motion vectors or an observer remembers them by their ids",
            "For a pointer, add `Pickable::IGNORE`. Under motion blur or TAA, use `spawn` for meshes. \
             Give each its own observer, of an event such as `LifetimeExpired`.",
        ),
        (Refusal::Watched, _) => (
            "a hook or an observer would miss their removal or arrival",
            "If it is the engine's, use `trust_earlier_plugins`, with lifecycle's feature `2d`, `3d` \
             or `ui`. If it is yours, do its work where you retire and spawn, or on \
             `LifetimeExpired`.",
        ),
        (Refusal::Unsuited | Refusal::Foreign, _) => (
            "their values cannot be written over others",
            "Take out what has an effect. In place of `children![]`, use `commands.spawn_recycled` \
             and its `with_child`.",
        ),
        (Refusal::Late, _) => (
            "their flush comes after the engine has worked out what to draw",
            "Retire and spawn before `PostUpdate`, and leave `flush_between_stages` on.",
        ),
    }
}

/// What a game has written to get this queue.
fn title(member: &Member) -> String {
    let bundle = ShortName((member.name)());
    match (member.renews(), member.is_child()) {
        (false, _) => format!("`RecycleQueue<{bundle}>`"),
        (true, false) => format!("`spawn_recycled` of `{bundle}`"),
        (true, true) => format!("`with_child` of `{bundle}`"),
    }
}

/// What one queue has warned of, and what it has seen on the way to a warning.
#[derive(Default)]
pub(super) struct Advice {
    warned: [bool; REFUSALS.len()],
    seen: RecycleCounters,
    /// How often a flush that spawned has come after one with a surplus.
    turns: u32,
    has_surplus: bool,
    has_warned_of_losses: bool,
}

impl Advice {
    /// To be called after each flush of a queue.
    pub(super) fn review(
        &mut self,
        world: &World,
        member: &Member,
        mut counters: RecycleCounters,
        pairing: &Pairing,
    ) {
        let retired = counters.retired();
        for (refusal, warned) in REFUSALS.into_iter().zip(&mut self.warned) {
            let refused = *counters.of(refusal);
            if refused >= MIN_REFUSED.max(retired - retired / 10)
                && !*warned
                && !ChangeOrder::is_exact(world)
            {
                *warned = true;
                let names = names(world, &pairing.blame(world, refusal));
                let (title, (cause, cure)) = (title(member), words(refusal, member));
                log::warn!(
                    "{title} could not reuse {refused} of its {retired} retired entities, because \
                     {cause}{names}. {cure}"
                );
            }
        }
        if self.takes_another_turn(counters) && self.turns == MIN_TURNS {
            log::warn!(
                "{} has reused nothing, because its entities are never retired in a flush that has \
                 new values. Retire and spawn in the same schedule. `DespawnAfter::new` runs out in \
                 `Update`, and `DespawnAfter::ticks` in `FixedUpdate`.",
                title(member)
            );
        }
    }

    /// One loss, however large, is the end of a level. A child may go with its parent.
    pub(super) fn review_losses(&mut self, member: &Member, losses: Losses) {
        if losses.sweeps > 1
            && losses.entities > self.seen.retired().max(MIN_REFUSED)
            && (member.renews() && !member.is_child())
            && !core::mem::replace(&mut self.has_warned_of_losses, true)
        {
            log::warn!(
                "{} could not reuse {} entities, because they were despawned. End them with \
                 `commands.entity(..).retire()` instead.",
                title(member),
                losses.entities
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

/// The place in [`REFUSALS`] of what has stopped most entities, unless more have found no value.
pub(super) fn main_cause(mut counters: RecycleCounters) -> usize {
    let surplus = counters.surplus + counters.foreign;
    let refused = (REFUSALS.iter().map(|&it| *counters.of(it))).chain([surplus]);
    let most = refused.enumerate().max_by_key(|it| it.1);
    most.map_or(0, |it| it.0)
}

/// The text of a [`main_cause`] and its cure, for the report.
pub(super) fn explain(world: &World, member: &Member, cause: usize, pairing: &Pairing) -> String {
    match REFUSALS.get(cause) {
        _ if ChangeOrder::is_exact(world) => "`ChangeOrder::Exact` turns reuse off".to_owned(),
        Some(&refusal) => {
            let (cause, cure) = words(refusal, member);
            let names = names(world, &pairing.blame(world, refusal));
            format!("its entities are despawned, because {cause}{names}. {cure}")
        }
        None => "too few entities of this bundle type were retired in the same flush".to_owned(),
    }
}

/// Totals over every flush of one [`RecycleQueue`](crate::RecycleQueue).
///
/// Each queued value counts as `reused` or `spawned`. Each retired entity that was alive counts as
/// `reused`, or was despawned for the reason that one of the other fields gives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RecycleCounters {
    /// Values that were written over a retired entity.
    pub reused: u64,
    /// Values that found no entity to reuse, and were spawned.
    pub spawned: u64,
    /// Entities that could have been reused, but their flush had no value left.
    pub surplus: u64,
    /// Entities that this queue had not made.
    pub foreign: u64,
    /// Entities that had gained a component: one that their value did not have or require, and that
    /// is not in `Keep`.
    pub gained: u64,
    /// Entities that had lost a component that their value had or required.
    pub lost: u64,
    /// Entities with children, with an observer of their own, or in a relationship that their value
    /// had not given them.
    pub linked: u64,
    /// Entities with a component that has a hook or an observer which is not
    /// [trusted](crate::trust_watchers).
    ///
    /// An entity also counts here if the values that were left had other optional fields, and any
    /// hook or observer would have seen those come or go.
    pub watched: u64,
    /// Entities whose value cannot be written over another, such as one with `children![]`. Under
    /// [`ChangeOrder::Exact`](crate::ChangeOrder::Exact), all of the queue's own entities count
    /// here.
    pub unsuited: u64,
    /// Entities with a trusted hook or observer, as all with a `Transform` have, whose flush came in
    /// `PostUpdate` or later. Bevy's renderer would have shown the new value in the old one's place.
    pub late: u64,
}

impl RecycleCounters {
    pub(super) fn of(&mut self, refusal: Refusal) -> &mut u64 {
        match refusal {
            Refusal::Foreign => &mut self.foreign,
            Refusal::Gained => &mut self.gained,
            Refusal::Lost => &mut self.lost,
            Refusal::Linked => &mut self.linked,
            Refusal::Watched => &mut self.watched,
            Refusal::Unsuited => &mut self.unsuited,
            Refusal::Late => &mut self.late,
        }
    }

    /// How many of the queue's own entities have been retired.
    pub(super) fn retired(&self) -> u64 {
        let refused = self.gained + self.lost + self.linked + self.watched + self.unsuited;
        self.reused + self.surplus + self.late + refused
    }
}
