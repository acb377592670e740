//! Applies the parts of a chain to one entity, in as few archetype moves as nobody can tell.

use core::ops::Range;

use bevy_ecs::{bundle::BundleId, prelude::*, ptr::MovingPtr};

use super::{Applier, Callers, Kind, Operation, Parts, report_missed};
use crate::{
    bundle::{self, BundleType, Effect},
    faults,
    plan::{Audience, ChangeOrder, Subject},
    report::Outcome,
};

/// Applies chains that were written in one place, one entity at a time.
pub struct Delivery<'a, 'w> {
    cx: &'a mut Applier<'w>,
    callers: &'a dyn Callers,
    /// No longer tail fuses. A refusal is always safe, so it is remembered.
    longest: usize,
    /// The length of the tail that nothing but a watcher could keep from fusing, and its id.
    fit: Option<(usize, BundleId)>,
    /// Whether the whole chain fuses on any entity. A tail is asked about each time, since a watcher
    /// of the parts before it can add another.
    whole: bool,
    has_effect: bool,
}

impl<'a, 'w> Delivery<'a, 'w> {
    #[inline]
    pub(crate) fn new(cx: &'a mut Applier<'w>, callers: &'a dyn Callers, effect: Effect) -> Self {
        Self {
            cx,
            callers,
            longest: usize::MAX,
            fit: None,
            whole: false,
            has_effect: effect != Effect::None,
        }
    }

    #[inline]
    pub(super) fn reserve_id(&self) -> Entity {
        self.cx.world.entity_allocator().alloc()
    }

    /// Whether `P` may be applied as one tuple: to `target`, or else as a spawn.
    #[inline]
    pub(super) fn fuses<P: Parts>(&mut self, target: Option<Entity>) -> bool {
        self.whole
            || (P::LEN <= self.longest && self.may_fuse(BundleType::of::<P>(), P::LEN, target))
    }

    fn may_fuse(&mut self, tuple: &BundleType, len: usize, target: Option<Entity>) -> bool {
        let is_first = self.fit.is_none() && self.longest == usize::MAX;
        if self.fit.is_none_or(|(fit, _)| fit != len) {
            self.fit = self.register(tuple).map(|bundle| (len, bundle));
        }
        if let Some((_, bundle)) = self.fit {
            if self.cx.origin.relaxed {
                return true;
            }
            let verdict = Subject::Insert(bundle).judge(self.cx.world);
            if verdict.audience() != Audience::Anybody {
                self.whole = is_first && !verdict.is_personal();
                return target
                    .is_none_or(|it| verdict.audience_of(self.cx.world, it) != Audience::Anybody);
            }
        }
        self.longest = len - 1;
        false
    }

    /// The tuple's id, unless it differs from its parts whoever watches. Required components need no
    /// check: in a tuple, as in a chain, the first to be named wins.
    fn register(&mut self, tuple: &BundleType) -> Option<BundleId> {
        if !self.cx.origin.relaxed && self.has_effect && (tuple.effect)() != Effect::None {
            return None;
        }
        // Fusing skips archetypes, and a query goes through them in the order of their creation.
        (self.cx.register(tuple)).filter(|_| !ChangeOrder::is_exact(self.cx.world))
    }

    /// Bevy's spawn and insert run the commands of hooks and observers, but not those of effects.
    #[inline]
    fn command(&mut self, change: impl FnOnce(&mut Applier)) {
        self.cx.catch(|cx| {
            change(cx);
            if self.has_effect {
                cx.world.flush();
            }
        });
    }

    /// Spawns the first `parts` bundles of the chain.
    #[inline]
    pub(super) fn spawn<B: Bundle>(&mut self, bundle: MovingPtr<'_, B>, id: Entity, parts: usize) {
        self.command(|cx| match bundle::spawn_at(cx.world, id, bundle) {
            Ok(()) => count_spawns(cx, 1, parts),
            Err(error) => faults::spawn_failed(cx.world, error),
        });
    }

    /// Inserts some `parts` of the chain, which are counted from its end.
    #[inline]
    pub(super) fn insert<B: Bundle>(
        &mut self,
        bundle: MovingPtr<'_, B>,
        target: Entity,
        parts: Range<usize>,
    ) {
        let callers = self.callers;
        self.command(|cx| {
            if let Ok(mut entity) = cx.world.get_entity_mut(target) {
                bundle::insert(&mut entity, bundle);
                cx.tally.add(Outcome::Inserted, parts.len());
            } else {
                inserts_missed(cx, target, callers, parts);
            }
        });
    }

    /// Adds one part, which has `later` more after it, to the merger's current row.
    #[inline]
    pub(super) fn merge<const SPAWN: bool, B: Bundle>(
        &mut self,
        bundle: MovingPtr<'_, B>,
        later: usize,
    ) {
        let mut refused = None;
        self.cx.catch(|cx| {
            let (merger, world) = cx.merger();
            match merger.add(world, bundle) {
                Ok(whole) => {
                    cx.tally.add(
                        if SPAWN {
                            Outcome::Spawned
                        } else {
                            Outcome::Inserted
                        },
                        1,
                    );
                    cx.tally.add(Outcome::Unbatched, usize::from(!whole));
                }
                Err(rest) => refused = Some(rest),
            }
        });
        if let Some((bundle, target)) = refused {
            if SPAWN {
                self.spawn(bundle, target, 1);
            } else {
                self.insert(bundle, target, later..later + 1);
            }
            self.cx.tally.add_with(Outcome::Unbatched, || {
                Operation::adding::<B>(Kind::Insert, Effect::of::<B>(), 1)
                    .unbatched(self.cx.world, &[target], 1)
                    .unwrap_or(0)
            });
            self.cx.doubt();
        }
    }
}

#[inline]
pub(super) fn count_spawns(cx: &mut Applier, spawns: usize, parts: usize) {
    cx.tally.add(Outcome::Spawned, spawns);
    cx.tally.add(Outcome::Inserted, spawns * (parts - 1));
}

#[cold]
fn inserts_missed(cx: &mut Applier, target: Entity, callers: &dyn Callers, inserts: Range<usize>) {
    for later in inserts.rev() {
        let site = callers.get(later).map(|at| cx.origin.site("insert", at));
        report_missed(cx.world, target, site);
    }
}
