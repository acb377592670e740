//! A lane: the changes of one kind, one bundle type and one call site.

use core::{any::TypeId, cell::RefCell, panic::Location, ptr};

use bevy_ecs::entity::Entity;

use crate::apply::{Applier, Changes, UNNAMED};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Spawn,
    /// An insert or a remove.
    Edit,
    Despawn,
}

/// A location's address. Locations are aligned, which leaves the lowest bit for `chained`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct CallSite(usize);

impl CallSite {
    /// `chained` changes follow a spawn through its handle, and count as part of it.
    #[inline]
    pub(super) fn new(location: Option<&'static Location<'static>>, chained: bool) -> Self {
        Self(location.map_or(0, |location| ptr::from_ref(location).addr()) | usize::from(chained))
    }

    pub(super) fn is_chained(self) -> bool {
        self.0 & 1 == 1
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct LaneKey {
    ty: TypeId,
    pub(super) site: CallSite,
}

impl LaneKey {
    #[inline]
    pub(super) fn of<C: Changes>(site: CallSite) -> Self {
        Self {
            ty: TypeId::of::<C>(),
            site,
        }
    }
}

pub(super) struct Lane {
    key: LaneKey,
    pub(super) kind: Kind,
    /// The lane that came next the last time, so that a loop over several needs no lookup.
    pub(super) successor: u32,
    changes: Box<dyn Changes>,
    /// One entity for each change. A spawn lane has them only up to the last id that was asked
    /// for, and asking takes `&self`.
    pub(super) targets: RefCell<Vec<Entity>>,
    pub(super) applied: usize,
    /// How many changes are in the batch being planned.
    pub(super) planned: usize,
    /// The lane's turn within that batch.
    pub(super) turn: usize,
}

impl Lane {
    pub(super) fn new<C: Changes>(site: CallSite, kind: Kind, changes: C) -> Self {
        Self {
            key: LaneKey::of::<C>(site),
            kind,
            successor: 0,
            changes: Box::new(changes),
            targets: RefCell::default(),
            applied: 0,
            planned: 0,
            turn: 0,
        }
    }

    #[inline]
    pub(super) fn key(&self) -> LaneKey {
        self.key
    }

    /// The targets and the changes, if this is the lane for `C` at `site`.
    #[inline]
    #[expect(
        unsafe_code,
        reason = "`dyn Any` would cost each recorded change a virtual call"
    )]
    pub(super) fn open<C: Changes>(
        &mut self,
        site: CallSite,
    ) -> Option<(&mut Vec<Entity>, &mut C)> {
        (self.key == LaneKey::of::<C>(site)).then(|| {
            // SAFETY: `new` takes `key` from the type that it boxes, and neither field is ever
            // assigned again. So `changes` is a `C`.
            let changes = unsafe { &mut *ptr::from_mut(&mut *self.changes).cast::<C>() };
            (self.targets.get_mut(), changes)
        })
    }

    pub(super) fn is_quiet(&self, cx: &mut Applier) -> bool {
        self.changes.is_quiet(cx)
    }

    /// The targets of the `count` changes after those that are applied or planned.
    #[inline]
    pub(super) fn upcoming(&mut self, count: usize) -> &[Entity] {
        window(self.targets.get_mut(), self.applied + self.planned, count)
    }

    /// Counts the next changes as applied, and returns what applying them takes.
    #[inline]
    pub(super) fn take(&mut self, count: usize) -> (&mut dyn Changes, &mut [Entity]) {
        let targets = window(self.targets.get_mut(), self.applied, count);
        self.applied += count;
        (&mut *self.changes, targets)
    }

    /// Empties a lane whose changes are all applied.
    #[inline]
    pub(super) fn rewind(&mut self) {
        if self.applied > 0 {
            self.applied = 0;
            self.targets.get_mut().clear();
            self.changes.rewind();
        }
    }

    /// The ids that this lane reserved.
    pub(super) fn reserved_ids(&mut self) -> impl Iterator<Item = Entity> {
        let ids = match self.kind {
            Kind::Spawn => &self.targets.get_mut()[..],
            Kind::Edit | Kind::Despawn => &[],
        };
        ids.iter().copied().filter(|&id| id != UNNAMED)
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.changes.heap_bytes() + self.targets.borrow().capacity() * size_of::<Entity>()
    }
}

#[inline]
fn window(targets: &mut [Entity], start: usize, count: usize) -> &mut [Entity] {
    let end = targets.len().min(start + count);
    &mut targets[start.min(end)..end]
}
