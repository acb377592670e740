//! A lane: the changes of one kind, one bundle type and one call site.

use core::{
    any::{Any, TypeId},
    cell::RefCell,
    hash::{Hash, Hasher},
    panic::Location,
    ptr,
};

use bevy_ecs::entity::Entity;

use crate::apply::{Changes, UNNAMED};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Spawn,
    /// An insert or a remove.
    Edit,
    Despawn,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct LaneKey {
    ty: TypeId,
    /// The call site's address. Locations are aligned, which leaves the lowest bit for `chained`.
    site: usize,
}

impl LaneKey {
    /// `chained` changes follow a spawn through its handle, and count as part of it.
    #[inline]
    pub(super) fn of<T: 'static>(site: Option<&'static Location<'static>>, chained: bool) -> Self {
        Self {
            ty: TypeId::of::<T>(),
            site: site.map_or(0, |site| ptr::from_ref(site).addr()) | usize::from(chained),
        }
    }

    pub(super) fn is_chained(&self) -> bool {
        self.site & 1 == 1
    }
}

impl Hash for LaneKey {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.ty.hash(state);
        self.site.hash(state);
    }
}

pub(super) struct Lane {
    pub(super) key: LaneKey,
    pub(super) kind: Kind,
    /// The lane that came next the last time, so that a loop over several needs no lookup.
    pub(super) successor: u32,
    pub(super) changes: Box<dyn Changes>,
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
    pub(super) fn new(key: LaneKey, kind: Kind, changes: Box<dyn Changes>) -> Self {
        Self {
            key,
            kind,
            successor: 0,
            changes,
            targets: RefCell::default(),
            applied: 0,
            planned: 0,
            turn: 0,
        }
    }

    #[inline]
    pub(super) fn typed<C: Changes>(&mut self) -> &mut C {
        let changes: &mut dyn Any = &mut *self.changes;
        changes
            .downcast_mut()
            .expect("a lane's key names the type of its changes")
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
