//! Where the items of a load come from, and how they land.

use core::{
    panic::Location,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use bevy_ecs::{entity::EntityHashSet, prelude::*};

use super::{budget::Allowance, pace::Kind};
use crate::{
    apply::{
        Manner, apply_run, catch,
        orphans::{self, Wait},
    },
    buffer::{Call, End, Lane, Link, Origin, Shape, Site},
    report,
};

const NOT_BATCHED: &str = "the commands of `stream_in_with` go to Bevy's own. \
    Where an item is one bundle, use `stream_in`";

/// The items of one call.
pub(crate) trait Source: Send {
    fn kind(&self) -> Kind;

    /// How many items are left, if that is known.
    fn len(&self) -> Option<usize>;

    /// While it is not, its job stands still.
    fn is_ready(&self, _: &World, _root: Entity) -> bool {
        true
    }

    /// Lands as many items as the slice admits.
    fn land(&mut self, world: &mut World, slice: &mut Slice);
}

/// Whether a source goes on after a slice.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Flow {
    More,
    Ended,
    Failed,
}

/// The items that one source lands in one go.
pub(crate) struct Slice<'a> {
    pub(crate) root: Entity,
    quota: usize,
    allowance: &'a Allowance<'a>,
    cancelled: &'a AtomicBool,
    /// How many it has taken.
    pub(crate) items: usize,
    pub(crate) flow: Flow,
}

impl<'a> Slice<'a> {
    pub(super) fn new(
        root: Entity,
        quota: usize,
        allowance: &'a Allowance,
        cancelled: &'a AtomicBool,
    ) -> Self {
        Self {
            root,
            quota,
            allowance,
            cancelled,
            items: 0,
            flow: Flow::More,
        }
    }

    pub(crate) fn has_room(&self) -> bool {
        self.items < self.quota
            && !self.cancelled.load(Relaxed)
            && (self.items == 0 || !self.allowance.is_overdue())
    }

    /// Hands over items while there is room. An iterator that panics is not asked again.
    fn take<T>(
        &mut self,
        world: &mut World,
        items: &mut impl Iterator<Item = T>,
        mut land: impl FnMut(&mut World, T),
    ) {
        let is_sound = catch(world, |world| {
            while self.has_room() {
                let Some(item) = items.next() else {
                    return self.flow = Flow::Ended;
                };
                self.items += 1;
                land(world, item);
            }
            if exact_len(items) == Some(0) {
                self.flow = Flow::Ended;
            }
        });
        if !is_sound {
            self.flow = Flow::Failed;
        }
    }

    /// Applies a lane of spawns, and drops those that a cancel has left.
    fn spawn(&self, world: &mut World, mut lane: Lane) {
        let manner = Manner {
            cancelled: Some(self.cancelled),
            ..Manner::default()
        };
        apply_run(world, &mut lane, self.items, manner);
        catch(world, |_| drop(lane));
    }
}

fn exact_len(items: &impl Iterator) -> Option<usize> {
    let (least, most) = items.size_hint();
    most.filter(|&it| it == least)
}

/// The source of `stream_in`.
pub(super) struct Bundles<I> {
    pub(super) items: I,
    pub(super) origin: &'static Origin,
    pub(super) line: &'static Location<'static>,
}

impl<I: Iterator<Item: Bundle> + Send + 'static> Source for Bundles<I> {
    fn kind(&self) -> Kind {
        Kind::of::<Self>(self.origin.site("spawn", Some(self.line)))
    }

    fn len(&self) -> Option<usize> {
        exact_len(&self.items)
    }

    fn land(&mut self, world: &mut World, slice: &mut Slice) {
        let mut lane = Lane::new(Call {
            origin: self.origin,
            ..Call::new(Shape::of::<(I::Item, ChildOf), true>(), Some(self.line))
        });
        let root = slice.root;
        slice.take(world, &mut self.items, |_, bundle| {
            lane.push_list(None, Link((bundle, ChildOf(root)), End));
        });
        slice.spawn(world, lane);
    }
}

/// The source of `stream_in_with`.
pub(super) struct Scripted<I, F> {
    pub(super) items: I,
    pub(super) spawn: F,
    pub(super) site: Site,
}

impl<I, F> Source for Scripted<I, F>
where
    I: Iterator + Send + 'static,
    F: FnMut(&mut ChildSpawnerCommands, I::Item) + Send + 'static,
{
    fn kind(&self) -> Kind {
        Kind::of::<Self>(self.site)
    }

    fn len(&self) -> Option<usize> {
        exact_len(&self.items)
    }

    fn land(&mut self, world: &mut World, slice: &mut Slice) {
        let (root, site, spawn) = (slice.root, self.site, &mut self.spawn);
        let land = |world: &mut World, item| {
            catch(world, |world| {
                spawn(&mut ChildSpawnerCommands::new(world.commands(), root), item);
            });
            // What it has queued before a panic lands too, as a system's commands do.
            world.flush();
        };
        // The root may die among an item's commands.
        let wait = Wait::Sheltered(EntityHashSet::from([root]), world.change_tick());
        orphans::enforce(world, &mut Some(wait), |world| {
            slice.take(world, &mut self.items, land);
        });
        report::book(world, site, [slice.items; 2], 0, |_| NOT_BATCHED.to_owned());
    }
}
