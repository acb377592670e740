//! The bundles of one chain, `spawn(a).insert(b).insert(c)`, kept as `(a, (b, (c,)))`.
//!
//! The list is itself a bundle, and so is each of its tails. The longest tail that nobody can tell
//! from its parts is applied in one archetype move.

use core::panic::Location;

use bevy_ecs::{
    error::{BevyError, ErrorContext},
    prelude::*,
    utils::DebugName,
};

use super::{Applier, report_missed, watchers};
use crate::bundle::may_have_effect;

/// A list of one or more bundles.
pub trait Parts: Bundle {
    /// The number of bundles.
    const LEN: usize;

    /// This list with one more bundle.
    type Push<B: Bundle>: Parts;

    /// The list as Bevy should see it. A lone bundle is faster without a tuple around it.
    type Bare: Bundle;

    /// Unwraps a lone bundle.
    fn bare(self) -> Self::Bare;

    /// Appends a bundle.
    fn push<B: Bundle>(self, bundle: B) -> Self::Push<B>;

    /// Spawns the first bundle and inserts the rest. Without `FUSE`, no code for tails is built.
    fn spawn<const FUSE: bool>(self, id: Entity, delivery: &mut Delivery);

    /// Inserts each bundle.
    fn insert<const FUSE: bool>(self, target: Entity, delivery: &mut Delivery);
}

impl<A: Bundle> Parts for (A,) {
    const LEN: usize = 1;

    type Push<B: Bundle> = (A, (B,));

    type Bare = A;

    #[inline]
    fn bare(self) -> A {
        self.0
    }

    #[inline]
    fn push<B: Bundle>(self, bundle: B) -> Self::Push<B> {
        (self.0, (bundle,))
    }

    #[inline]
    fn spawn<const FUSE: bool>(self, id: Entity, delivery: &mut Delivery) {
        delivery.spawn(self, id);
    }

    #[inline]
    fn insert<const FUSE: bool>(self, target: Entity, delivery: &mut Delivery) {
        delivery.insert(self, target, 0);
    }
}

impl<A: Bundle, Tail: Parts> Parts for (A, Tail) {
    const LEN: usize = 1 + Tail::LEN;

    type Push<B: Bundle> = (A, Tail::Push<B>);

    type Bare = Self;

    #[inline]
    fn bare(self) -> Self {
        self
    }

    #[inline]
    fn push<B: Bundle>(self, bundle: B) -> Self::Push<B> {
        (self.0, self.1.push(bundle))
    }

    #[inline]
    fn spawn<const FUSE: bool>(self, id: Entity, delivery: &mut Delivery) {
        if FUSE && delivery.fuses::<Self>() {
            delivery.spawn(self, id);
        } else {
            delivery.spawn((self.0,), id);
            self.1.insert::<FUSE>(id, delivery);
        }
    }

    #[inline]
    fn insert<const FUSE: bool>(self, target: Entity, delivery: &mut Delivery) {
        if FUSE && delivery.fuses::<Self>() {
            delivery.insert(self, target, 0);
        } else {
            delivery.insert((self.0,), target, Tail::LEN);
            self.1.insert::<FUSE>(target, delivery);
        }
    }
}

/// Where the inserts of a chain were written: `((), first)`, then `(((), first), second)`.
///
/// A `try_insert` has `()` for its location.
pub trait Sites: Send + 'static {
    /// The location of the insert that has `later` inserts after it, unless that one is quiet.
    fn get(&self, later: usize) -> Option<&'static Location<'static>>;

    /// The last location, which tells this chain from others of its type.
    fn last(&self) -> Option<&'static Location<'static>>;
}

impl Sites for () {
    fn get(&self, _: usize) -> Option<&'static Location<'static>> {
        None
    }

    #[inline]
    fn last(&self) -> Option<&'static Location<'static>> {
        None
    }
}

impl<S: Sites> Sites for (S, &'static Location<'static>) {
    fn get(&self, later: usize) -> Option<&'static Location<'static>> {
        later
            .checked_sub(1)
            .map_or(Some(self.1), |later| self.0.get(later))
    }

    #[inline]
    fn last(&self) -> Option<&'static Location<'static>> {
        Some(self.1)
    }
}

impl<S: Sites> Sites for (S, ()) {
    fn get(&self, later: usize) -> Option<&'static Location<'static>> {
        self.0.get(later.checked_sub(1)?)
    }

    #[inline]
    fn last(&self) -> Option<&'static Location<'static>> {
        self.0.last()
    }
}

/// Applies chains that were written in one place, one entity at a time.
pub struct Delivery<'a, 'w> {
    cx: &'a mut Applier<'w>,
    sites: &'a dyn Sites,
    /// No longer tail fuses. A refusal is always safe, so it is remembered; a permission is not,
    /// because any observer can add another.
    longest: usize,
    /// The length of the tail that is known to be a valid bundle with no effect in the way.
    checked: usize,
    may_have_effect: bool,
}

impl<'a, 'w> Delivery<'a, 'w> {
    #[inline]
    pub(crate) fn new(
        cx: &'a mut Applier<'w>,
        sites: &'a dyn Sites,
        may_have_effect: bool,
    ) -> Self {
        Self {
            cx,
            sites,
            longest: usize::MAX,
            checked: 0,
            may_have_effect,
        }
    }

    #[inline]
    pub(super) fn reserve_id(&self) -> Entity {
        self.cx.world.entity_allocator().alloc()
    }

    /// Whether `P` may be applied as one tuple.
    ///
    /// Required components need no check: in a tuple, as in a chain, the first to be named wins.
    #[inline]
    fn fuses<P: Parts>(&mut self) -> bool {
        if P::LEN > self.longest {
            return false;
        }
        let relaxed = self.cx.origin.relaxed;
        let fuses = (self.checked == P::LEN
            || ((relaxed || !self.may_have_effect || !may_have_effect::<P>())
                && watchers::is_valid::<P>(self.cx)))
            && (relaxed || watchers::insert_is_quiet::<P>(self.cx.world));
        if fuses {
            self.checked = P::LEN;
        } else {
            self.longest = P::LEN - 1;
        }
        fuses
    }

    /// Bevy's spawn and insert run the commands of hooks and observers, but not those of effects.
    #[inline]
    fn command(&mut self, change: impl FnOnce(&mut Applier)) {
        self.cx.catch(|cx| {
            change(cx);
            if self.may_have_effect {
                cx.world.flush();
            }
        });
    }

    #[inline]
    pub(super) fn spawn<P: Parts>(&mut self, bundle: P, id: Entity) {
        self.command(|cx| {
            if let Err(error) = cx.world.spawn_at(id, bundle.bare()) {
                return spawn_failed(cx.world, error.into());
            }
            count_spawns::<P>(cx, 1);
        });
    }

    /// Inserts a stretch of the chain, which has `later` more inserts after it.
    #[inline]
    fn insert<P: Parts>(&mut self, bundle: P, target: Entity, later: usize) {
        let sites = self.sites;
        self.command(|cx| {
            if let Ok(mut entity) = cx.world.get_entity_mut(target) {
                entity.insert(bundle.bare());
                cx.count(|counters| counters.inserted += P::LEN as u64);
            } else {
                inserts_missed(cx, target, sites, later..later + P::LEN);
            }
        });
    }
}

#[inline]
pub(super) fn count_spawns<P: Parts>(cx: &mut Applier, spawns: usize) {
    cx.count(|counters| {
        counters.spawned += spawns as u64;
        counters.inserted += (spawns * (P::LEN - 1)) as u64;
    });
}

#[cold]
fn spawn_failed(world: &mut World, error: BevyError) {
    let name = DebugName::borrowed("spawn");
    world.fallback_error_handler()(error, ErrorContext::Command { name });
}

#[cold]
fn inserts_missed(
    cx: &mut Applier,
    target: Entity,
    sites: &dyn Sites,
    inserts: core::ops::Range<usize>,
) {
    for later in inserts.rev() {
        let site = sites.get(later).map(|at| cx.origin.site("insert", at));
        report_missed(cx.world, target, site);
    }
}
