//! Where the items of a load come from, and how they land.

use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bevy_ecs::prelude::*;

use super::{Kind, Pace};
use crate::{
    apply::{
        Manner, apply_run, catch,
        orphans::{self, Wait},
    },
    buffer::{Call, Caller, End, Lane, Link, Origin, Shape},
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
    pub(super) quota: usize,
    pub(super) pace: &'a Pace,
    pub(super) cancelled: &'a AtomicBool,
    /// How many it has taken.
    pub(crate) items: usize,
    pub(crate) flow: Flow,
}

impl Slice<'_> {
    pub(crate) fn has_room(&self) -> bool {
        self.items < self.quota
            && !self.cancelled.load(Relaxed)
            && (self.items == 0 || !self.pace.is_overdue())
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
}

fn exact_len(items: &impl Iterator) -> Option<usize> {
    let (least, most) = items.size_hint();
    most.filter(|&it| it == least)
}

/// The system and the line that have started a load.
pub(super) type Author = (&'static Origin, Caller);

/// An iterator, and what lands a slice of it.
struct Items<I, F>(Author, I, F);

impl<I, F> Source for Items<I, F>
where
    I: Iterator + Send + 'static,
    F: FnMut(&mut World, &mut Slice, &mut I) + Send + 'static,
{
    fn kind(&self) -> Kind {
        Kind::of::<Self>(self.0.0.site("spawn", self.0.1))
    }

    fn len(&self) -> Option<usize> {
        exact_len(&self.1)
    }

    fn land(&mut self, world: &mut World, slice: &mut Slice) {
        self.2(world, slice, &mut self.1);
    }
}

/// The source of `stream_in`.
pub(super) fn bundles<I>(items: I, author: Author) -> Box<dyn Source>
where
    I: Iterator<Item: Bundle> + Send + 'static,
{
    let land = move |world: &mut World, slice: &mut Slice, items: &mut I| {
        let mut call = Call::new(Shape::of::<(I::Item, ChildOf), true>(), author.1);
        call.origin = author.0;
        let (root, mut lane) = (slice.root, Lane::new(call));
        slice.take(world, items, |_, bundle| {
            lane.push_list(None, Link((bundle, ChildOf(root)), End));
        });
        let manner = Manner {
            cancelled: Some(slice.cancelled),
            ..Manner::default()
        };
        apply_run(world, &mut lane, slice.items, manner);
        // A cancel may have left some.
        catch(world, |_| drop(lane));
    };
    Box::new(Items(author, items, land))
}

/// The source of `stream_in_with`.
pub(super) fn scripted<I, F>(items: I, mut spawn: F, author: Author) -> Box<dyn Source>
where
    I: Iterator + Send + 'static,
    F: FnMut(&mut ChildSpawnerCommands, I::Item) + Send + 'static,
{
    let land = move |world: &mut World, slice: &mut Slice, items: &mut I| {
        let (root, site) = (slice.root, author.0.site("spawn", author.1));
        let land = |world: &mut World, item| {
            catch(world, |world| {
                spawn(&mut ChildSpawnerCommands::new(world.commands(), root), item);
            });
            // What it has queued before a panic lands too, as a system's commands do.
            world.flush();
        };
        // The root may die among an item's commands.
        let wait = Wait::Sheltered([root].into(), world.change_tick());
        orphans::enforce(world, &mut Some(wait), |it| slice.take(it, items, land));
        report::book(world, site, [slice.items; 2], 0, |_| NOT_BATCHED.to_owned());
    };
    Box::new(Items(author, items, land))
}
