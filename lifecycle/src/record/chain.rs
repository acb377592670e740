//! What `#[deferred]` turns a chain of inserts into, so that it is recorded as one change.
//!
//! `commands.spawn(a).insert(b)` becomes `commands.__spawn_chain(a, ..).insert(b).end()`. The first
//! call is given a temporary with room for all the bundles, and each link fills its own place. The
//! compiler infers the temporary's type backwards, from `end`.

#![expect(unsafe_code, reason = "a list is filled one bundle at a time")]

use core::{
    marker::PhantomData,
    mem::{ManuallyDrop, MaybeUninit, offset_of},
};

use bevy_ecs::prelude::*;

use super::{DeferredEntityCommands, Way};
use crate::{
    apply::{queue_lane, queue_single},
    buffer::{Call, Caller, End, Link, List, Owned, Shape},
    compat::TRACKING,
};

/// Any bundle. The rest of a chain knows it only as `Checked`, which rustc leaves open after an
/// error, so a wrong argument is reported once and not at every link. `M` makes room for [`Decoy`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a `Bundle`",
    label = "invalid `Bundle`",
    note = "add `#[derive(Component)]` or `#[derive(SpawnBundle)]` to `{Self}`"
)]
pub trait Part<M> {
    /// `Self`.
    type Checked: Bundle;

    /// Returns `self`.
    fn checked(self) -> Self::Checked;
}

#[diagnostic::do_not_recommend]
impl<B: Bundle> Part<()> for B {
    type Checked = B;

    fn checked(self) -> B {
        self
    }
}

/// Implemented for nothing. A lone impl of [`Part`] would be taken even where its bound fails.
pub trait Decoy {}

#[diagnostic::do_not_recommend]
impl<D: Decoy> Part<[(); 0]> for D {
    type Checked = ();

    fn checked(self) {}
}

/// A chain whose bundles in `Left` are still to come.
pub struct Chain<'h, 'a, 'p, Left> {
    draft: Draft<'h, 'a, 'p>,
    left: *mut Left,
}

// SAFETY: The pointers stand for a `&mut` to bundles, which are `Send`.
unsafe impl<'h, 'a: 'h, Left: Send> Send for Chain<'h, 'a, '_, Left> where
    &'h mut DeferredEntityCommands<'a>: Send
{
}

/// Owns the first `filled` bundles of `list`, whose type is that of `shape`.
struct Draft<'h, 'a, 'p> {
    /// `None` only while the chain ends.
    entity: Option<&'h mut DeferredEntityCommands<'a>>,
    shape: &'static Shape,
    queue: fn(Commands, &Call, Entity, Owned),
    callers: &'static [Caller],
    list: *mut u8,
    filled: usize,
    memory: PhantomData<&'p mut ()>,
}

impl<'h, 'a, 'p, L: List> Chain<'h, 'a, 'p, L> {
    /// With `SPAWN`, the first bundle spawns the handle's entity.
    pub(super) fn new<const SPAWN: bool>(
        entity: &'h mut DeferredEntityCommands<'a>,
        list: &'p mut MaybeUninit<L>,
        callers: &'static [Caller],
    ) -> Self {
        let left = list.as_mut_ptr();
        let draft = Draft {
            entity: Some(entity),
            shape: shape_of::<L, SPAWN>(),
            queue: |commands, call, target, value| {
                let chain = call.chain;
                queue_single(commands, call, target, value.into_list::<L>(), move || {
                    (shape_of::<L, SPAWN>(), chain)
                });
            },
            callers,
            list: left.cast(),
            filled: 0,
            memory: PhantomData,
        };
        Self { draft, left }
    }
}

impl<'h, 'a, 'p, B: Bundle, Rest: List> Chain<'h, 'a, 'p, Link<B, Rest>> {
    /// Adds or replaces components, like [`EntityCommands::insert`].
    #[track_caller]
    pub fn insert<T: Part<M, Checked = B>, M>(self, bundle: T) -> Chain<'h, 'a, 'p, Rest> {
        self.push(bundle.checked())
    }

    /// Like [`insert`](Self::insert), but reports nothing if the entity is dead.
    #[track_caller]
    pub fn try_insert<T: Part<M, Checked = B>, M>(self, bundle: T) -> Chain<'h, 'a, 'p, Rest> {
        self.push(bundle.checked())
    }

    #[track_caller]
    pub(super) fn push(mut self, bundle: B) -> Chain<'h, 'a, 'p, Rest> {
        let entity = self.draft.entity.as_mut();
        if let Some(entity) = entity.filter(|it| const { TRACKING } && !it.route.origin.relaxed) {
            let part = self.draft.shape.len - 1 - Rest::LEN;
            // For a budget, the later parts go with the first.
            let mut entity = entity.handle(Some(entity.id()), entity.route.is_attached || part > 0);
            entity.insert_tracked(bundle, self.draft.callers[part].is_some());
        } else {
            // SAFETY: `left` is the part of the list after the bundles that are filled.
            unsafe { (&raw mut (*self.left).0).write(bundle) };
            self.draft.filled += 1;
        }
        self.skip()
    }

    /// Moves on to the next place. This one must be filled, unless none of the chain will be, as
    /// under `track_location` in a system that is not relaxed.
    pub(super) fn skip(self) -> Chain<'h, 'a, 'p, Rest> {
        Chain {
            left: (self.left.wrapping_byte_add(offset_of!(Link<B, Rest>, 1))).cast(),
            draft: self.draft,
        }
    }
}

impl<'h, 'a> Chain<'h, 'a, '_, End> {
    /// Records the chain, and returns what its last `insert` would have.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn end(self) -> &'h mut DeferredEntityCommands<'a> {
        let mut draft = ManuallyDrop::new(self.draft);
        let entity = draft.entity.take().expect("a chain has its handle");
        if draft.filled == draft.shape.len {
            let call = call(entity, draft.shape, draft.callers);
            let way = entity.way(&call);
            // SAFETY: The whole list is filled, and the draft is never dropped.
            let value = unsafe { Owned::from_raw(draft.list, draft.shape) };
            match way {
                Way::Lane(lane, target) => lane.push(target, value),
                Way::Single(commands, target) => (draft.queue)(commands, &call, target, value),
            }
        }
        entity
    }
}

/// Under `track_location`, the spawn has come before the chain.
fn shape_of<L: List, const SPAWN: bool>() -> &'static Shape {
    const { &Shape::adding::<L>(SPAWN && !TRACKING) }
}

/// A chain has the line of its first part that reports a dead entity.
#[inline]
#[track_caller]
fn call(entity: &DeferredEntityCommands, shape: &'static Shape, chain: &'static [Caller]) -> Call {
    let mut call = entity.call(shape, false);
    (call.line, call.chain) = (chain.iter().find_map(|&it| it).or(call.line), chain);
    call
}

/// An argument that returns early or panics ends the chain. What came before it still counts.
impl Drop for Draft<'_, '_, '_> {
    #[cold]
    fn drop(&mut self) {
        let Some(entity) = self.entity.take() else {
            return;
        };
        let (was_attached, mut place, mut rest) = (entity.route.is_attached, self.list, self.shape);
        for callers in self.callers.chunks(1).take(self.filled) {
            let shape = rest.split.map_or(rest, |it| it.first);
            // SAFETY: This part is filled, and the draft is used no more.
            let part = unsafe { Owned::from_raw(place, shape) };
            let call = call(entity, shape, callers);
            match entity.way(&call) {
                Way::Lane(lane, target) => lane.push(target, part),
                Way::Single(commands, target) => queue_lane(commands, &call, target, part),
            }
            // For a budget, they are one change.
            entity.route.is_attached = true;
            if let Some(split) = rest.split {
                (place, rest) = (place.wrapping_add(split.tail_offset), split.tail);
            }
        }
        entity.route.is_attached = was_attached;
    }
}
