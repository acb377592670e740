//! The order of one frame's jobs, and which of them lie under which.
//!
//! It is drawn up anew in each frame, so the game may change priorities and parents as it likes.

use core::cmp::Reverse;
use std::collections::BinaryHeap;

use bevy_ecs::{
    entity::EntityHashMap, entity_disabling::DefaultQueryFilters, prelude::*, query::QueryData,
};

use super::Streaming;

/// Orders the [jobs](super::StreamExt): the highest goes first, and of equal ones the oldest.
///
/// Put it on a root, and change it whenever you like. A job without one has the priority of the job
/// that it lies under, or else zero. It goes before that job's further items.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
#[cfg_attr(feature = "reflect", derive(bevy_reflect::Reflect), reflect(Component))]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub struct StreamPriority(pub f32);

impl StreamPriority {
    /// A number in the same order. Both zeros are equal, and a NaN comes last.
    fn rank(self) -> i32 {
        let size = self.0.abs().to_bits().cast_signed();
        match self.0 {
            0.0.. => size,
            ..0.0 => -size,
            _ => i32::MIN,
        }
    }
}

pub(super) type Job<'a> = (
    Entity,
    &'a Streaming,
    Option<&'a StreamPriority>,
    Option<&'a ChildOf>,
);

/// Like `Allow<Disabled>`, but for the game's own disabling components too.
pub(crate) fn allow_disabled<D: QueryData>(query: &mut QueryBuilder<D>) {
    let filters = query.world().get_resource::<DefaultQueryFilters>();
    for id in Vec::from_iter(filters.into_iter().flat_map(|it| it.disabling_ids())) {
        query.or(|either| _ = either.with_id(id).without_id(id));
    }
}

pub(super) fn query_all<D: QueryData>(world: &mut World) -> QueryState<D> {
    let mut query = QueryBuilder::new(world);
    allow_disabled(&mut query);
    query.build()
}

/// A job's place. The greatest goes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Turn {
    priority: i32,
    /// The number of the outermost job that it lies under.
    family: Reverse<u64>,
    depth: u32,
    number: Reverse<u64>,
    pub(super) root: Entity,
    /// The root of the job that it lies under.
    pub(super) outer: Option<Entity>,
    /// Whether it, or one that it lies under, is unloading.
    is_doomed: bool,
}

impl Turn {
    fn new((root, job, priority, _): Job, outer: Option<Self>) -> Self {
        let inherited = outer.map_or(0, |it| it.priority);
        Self {
            priority: priority.map_or(inherited, |it| it.rank()),
            family: outer.map_or(Reverse(job.number), |it| it.family),
            depth: outer.map_or(0, |it| it.depth + 1),
            number: Reverse(job.number),
            root,
            outer: outer.map(|it| it.root),
            is_doomed: job.is_unloading() || outer.is_some_and(|it| it.is_doomed),
        }
    }
}

/// When a job that has begun during a frame's work gets its first turn.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Start {
    Now,
    NextFrame,
}

#[derive(Default)]
pub(super) struct Agenda {
    pub(super) loads: BinaryHeap<Turn>,
    pub(super) unloads: BinaryHeap<Turn>,
    /// For each ancestor of a root, the innermost job at or above it.
    ancestors: EntityHashMap<Option<Turn>>,
    /// How many loads lie directly under each job.
    inner: EntityHashMap<u32>,
}

impl Agenda {
    pub(super) fn new(world: &World, jobs: &mut QueryState<Job<'static>>) -> Self {
        let mut agenda = Self::default();
        let (mut loads, mut unloads) = (Vec::new(), Vec::new());
        jobs.iter(world).for_each(|job| {
            let turn = agenda.enrol(world, job);
            match job.1.is_loading() {
                true => loads.extend(turn),
                false => unloads.extend(turn),
            }
        });
        (agenda.loads, agenda.unloads) = (loads.into(), unloads.into());
        agenda
    }

    pub(super) fn is_empty(&self) -> bool {
        self.loads.is_empty() && self.unloads.is_empty()
    }

    /// Adds a job that has begun meanwhile. It holds up the one that it lies under at once.
    pub(super) fn admit(&mut self, world: &World, root: Entity, start: Start) {
        let Some(job) = job_of(world, root) else {
            return;
        };
        let turn = self.enrol(world, job).filter(|_| start == Start::Now);
        if job.1.is_loading() {
            return self.loads.extend(turn);
        }
        self.unloads.extend(turn);
        // Some of the loads are doomed now. The next frame knows which.
        if self.ancestors.contains_key(&root) {
            self.loads.clear();
        }
    }

    /// `None` for a load under a root that is unloading. It stands still until its own root goes.
    fn enrol(&mut self, world: &World, job: Job) -> Option<Turn> {
        let outer = job.3.and_then(|it| self.innermost(world, it.parent()));
        // In a cycle, the walk has met this job too, and has chosen which is the outermost.
        let met = self.ancestors.get(&job.0).copied().flatten();
        let met = met.filter(|it| it.number.0 == job.1.number);
        let turn = met.unwrap_or_else(|| Turn::new(job, outer));
        match (job.1.is_loading(), turn.outer) {
            (true, _) if turn.is_doomed => return None,
            (true, Some(outer)) => *self.inner.entry(outer).or_default() += 1,
            _ => {}
        }
        Some(turn)
    }

    fn innermost(&mut self, world: &World, ancestor: Entity) -> Option<Turn> {
        let (mut next, mut path, mut found) = (Some(ancestor), Vec::new(), None);
        while let Some(entity) = next {
            if let Some(&known) = self.ancestors.get(&entity) {
                found = known;
                break;
            }
            // This ends the walk around a cycle.
            self.ancestors.insert(entity, None);
            path.push(entity);
            next = world.get(entity).map(ChildOf::parent);
        }
        for entity in path.into_iter().rev() {
            found = (job_of(world, entity).map(|job| Turn::new(job, found))).or(found);
            self.ancestors.insert(entity, found);
        }
        found
    }

    /// Whether a load lies under this root.
    pub(super) fn is_held_up(&self, root: Entity) -> bool {
        self.inner.get(&root).is_some_and(|&it| it > 0)
    }

    /// Notes that a load has ended, and returns the one that it lay under.
    pub(super) fn strike(&mut self, turn: Turn) -> Option<Turn> {
        let outer = turn.outer?;
        let count = self.inner.get_mut(&outer)?;
        *count = count.saturating_sub(1);
        *self.ancestors.get(&outer)?
    }
}

fn job_of(world: &World, root: Entity) -> Option<Job<'_>> {
    let entity = world.get_entity(root).ok()?;
    Some((root, entity.get()?, entity.get(), entity.get()))
}
