//! One recycling queue, reached without its type.

use core::{
    any::{TypeId, type_name},
    mem,
};

use bevy_ecs::prelude::*;

use super::{LifeId, RecycleQueue, Roster, State};
use crate::{
    buffer::{Kind, One, Peek, Shape},
    queues::{DespawnQueue, exclusively, is_flushing},
    unwind::{attempt, resume},
};

/// All that is compiled for each type of queue.
pub(super) struct Member {
    pub(super) id: TypeId,
    pub(super) name: fn() -> &'static str,
    pub(super) spawn: &'static Shape,
    pub(super) insert: &'static Shape,
    home: Home,
}

enum Home {
    /// A [`RecycleQueue`].
    Resource {
        get: fn(&World) -> Option<&State>,
        get_mut: fn(&mut World) -> Option<Mut<'_, State>>,
    },
    /// The roster holds the values of `spawn_recycled`, and those of its `with_child`.
    Roster {
        is_child: bool,
        name: fn(Peek, Entity),
    },
}

impl Member {
    pub(super) const fn of_queue<T: Bundle>() -> Self {
        Self {
            id: TypeId::of::<RecycleQueue<T>>(),
            name: type_name::<T>,
            spawn: Shape::of::<T, true>(),
            insert: const { &Shape::part::<One<T>>(Kind::Insert) },
            home: Home::Resource {
                get: |world| Some(&world.get_resource::<RecycleQueue<T>>()?.state),
                get_mut: |world| {
                    let queue = world.get_resource_mut::<RecycleQueue<T>>()?;
                    Some(queue.map_unchanged(|queue| &mut queue.state))
                },
            },
        }
    }

    /// Its values are of the type `(LifeId, T)`.
    pub(super) const fn of_lives<T: Bundle, const IS_CHILD: bool>() -> Self {
        struct Role<const IS_CHILD: bool>;
        Self {
            id: TypeId::of::<(T, Role<IS_CHILD>)>(),
            name: type_name::<T>,
            spawn: Shape::of::<(LifeId, T), true>(),
            insert: const { &Shape::part::<One<(LifeId, T)>>(Kind::Insert) },
            home: Home::Roster {
                is_child: IS_CHILD,
                name: |value, entity| value.bundle::<(LifeId, T)>().0.entity = entity,
            },
        }
    }

    /// Whether its entities are made as good as new. Otherwise they keep what they have.
    pub(super) fn renews(&self) -> bool {
        matches!(self.home, Home::Roster { .. })
    }

    pub(super) fn is_child(&self) -> bool {
        matches!(self.home, Home::Roster { is_child: true, .. })
    }

    /// Writes an entity into the [`LifeId`] of a value, and returns whether that has one.
    pub(super) fn name_life(&self, value: Peek, entity: Entity) -> bool {
        if let Home::Roster { name, .. } = self.home {
            name(value, entity);
        }
        self.renews()
    }

    /// Those in the roster share one, so that no nested flush comes between parents and children.
    pub(super) fn lock(&self) -> TypeId {
        match self.renews() {
            true => TypeId::of::<LifeId>(),
            false => self.id,
        }
    }

    /// The queue, if it is a resource.
    pub(super) fn resource<'w>(&self, world: &'w World) -> Option<&'w State> {
        match self.home {
            Home::Resource { get, .. } => get(world),
            Home::Roster { .. } => None,
        }
    }

    /// Changes the queue, if it is there, in a way that is nothing to the game's systems.
    pub(super) fn edit<R>(&self, world: &mut World, f: impl FnOnce(&mut State) -> R) -> Option<R> {
        match self.home {
            Home::Resource { get_mut, .. } => Some(f(get_mut(world)?.bypass_change_detection())),
            Home::Roster { .. } => Roster::with(world, |it| it.state_mut(self).map(f)),
        }
    }

    /// Returns whether the queue held work. A call from within its own flush does nothing.
    pub(super) fn flush(&'static self, world: &mut World, round: &mut Option<u32>) -> bool {
        let (mut has_work, mut untidy) = (false, None);
        self.edit(world, |state| {
            has_work = state.len() > 0;
            if !has_work {
                state.values.rest();
                untidy = state.recycler.take_if(|it| it.idle(&mut state.retired));
            }
        });
        if let Some(mut recycler) = untidy {
            recycler.births.tidy(world);
            self.edit(world, |state| state.recycler = Some(recycler));
        }
        // The despawns that are left of an outer flush would hit the successors of their targets.
        has_work
            && !is_flushing(world, TypeId::of::<DespawnQueue>())
            && exclusively(world, self.lock(), |world| {
                let round = *round.get_or_insert_with(|| Roster::begin_round(world));
                self.apply(world, round);
            })
    }

    /// The queue stays in the world meanwhile, so that observers can add to it.
    fn apply(&'static self, world: &mut World, round: u32) {
        if let Home::Resource { get_mut, .. } = self.home {
            get_mut(world).expect("it has work").set_changed();
        }
        let take = |state: &mut State| {
            // Two copies of a member can differ in their address, and all values must take one lane.
            let job = mem::replace(state, State::new(state.member));
            state.counters = job.counters;
            State { round, ..job }
        };
        let mut job = self.edit(world, take).expect("it has work");
        let recycler = job.recycler.take_if(|it| it.pairing.is_for(world));
        let mut recycler = recycler.unwrap_or_default();
        let outcome = attempt(|| recycler.flush(world, &mut job));
        self.edit(world, |state| {
            (state.counters, state.recycler) = (job.counters, Some(recycler));
            // A panic that the error handler has let through costs what is left, as in Bevy.
            if outcome.is_ok() {
                state.values.take_back(job.values);
                job.retired.append(&mut state.retired);
                state.retired = job.retired;
            }
        });
        resume(outcome);
    }
}
