//! A change's type as a value, so that the code which handles changes is compiled once.

use core::{alloc::Layout, iter, mem};

use bevy_ecs::{entity::SpawnError, prelude::*};

use super::{
    BundleType, Values,
    list::{self, List, One},
    merge::{CopyOut, copy_out},
};

/// The four changes that can take a lane.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Spawn,
    Insert,
    Remove,
    Despawn,
}

/// The call of Bevy's that makes one change.
#[derive(Clone, Copy)]
pub(super) enum Write {
    Spawn(unsafe fn(&mut World, Entity, *mut u8) -> Result<(), SpawnError>),
    Insert(unsafe fn(&mut EntityWorldMut, *mut u8)),
    Remove(fn(&mut EntityWorldMut)),
    Despawn,
}

/// What it takes to merge a bundle with others.
#[derive(Clone, Copy)]
pub(super) struct Pieces {
    pub(super) copy_out: CopyOut,
    /// Applies the effect.
    pub(super) finish: unsafe fn(*mut u8, &mut EntityWorldMut),
}

/// A kind of change, and the type of its value: a [`List`], or nothing for a remove or a despawn.
/// Each function in here is for that type.
pub struct Shape {
    pub(crate) ty: BundleType,
    pub(crate) layout: Layout,
    pub(super) drop: Option<unsafe fn(*mut u8)>,
    pub(super) write: Write,
    pub(super) batch: Option<unsafe fn(&mut World, &mut Values, &mut [Entity], usize)>,
    /// For a list of one bundle.
    pub(super) pieces: Option<Pieces>,
    /// For a list of several.
    pub(super) chain: Option<&'static Node>,
    /// For a whole chain: an insert of all but its first bundle.
    pub(super) tail: Option<&'static Shape>,
    len: usize,
}

/// One bundle of a chain.
pub struct Node {
    pub(super) shape: &'static Shape,
    /// From this bundle to the next, in bytes.
    pub(super) rest_offset: usize,
    pub(super) rest: Option<&'static Node>,
}

// Only the functions that end up in a constant are compiled, so the branches here save build time.
impl Shape {
    pub(crate) const DESPAWN: &'static Self = &Self::taking::<()>(Write::Despawn);

    /// A spawn or an insert of one bundle.
    #[inline]
    pub(crate) fn of<B: Bundle, const SPAWN: bool>() -> &'static Self {
        const { &Self::adding::<One<B>>(SPAWN) }
    }

    /// A spawn or an insert.
    pub(crate) const fn adding<L: List>(spawns: bool) -> Self {
        let mut shape = Self::part::<L>(spawns);
        shape.batch = Some(if spawns {
            list::spawn_batch::<L>
        } else {
            list::insert_batch::<L>
        });
        if L::LEN > 1 {
            shape = shape.chained(if spawns {
                L::SPAWN_AND_INSERTS
            } else {
                L::INSERTS
            });
            shape.tail = L::TAIL;
        }
        shape
    }

    pub(super) const fn tail<L: List>() -> Self {
        let shape = Self::part::<L>(false);
        if L::LEN > 1 {
            shape.chained(L::INSERTS)
        } else {
            shape
        }
    }

    const fn chained(self, chain: Option<&'static Node>) -> Self {
        Self {
            pieces: None,
            chain,
            ..self
        }
    }

    /// Part of a chain, which is never batched by itself.
    pub(super) const fn part<L: List>(spawns: bool) -> Self {
        Self {
            ty: BundleType::of_list::<L>(),
            layout: Layout::new::<L>(),
            drop: if mem::needs_drop::<L>() {
                Some(list::drop::<L>)
            } else {
                None
            },
            write: if spawns {
                Write::Spawn(list::spawn::<L>)
            } else {
                Write::Insert(list::insert::<L>)
            },
            batch: None,
            pieces: Some(Pieces {
                copy_out: copy_out::<L>,
                finish: list::finish::<L>,
            }),
            chain: None,
            tail: None,
            len: L::LEN,
        }
    }

    pub(crate) const fn removing<B: Bundle>() -> Self {
        Self::taking::<B>(Write::Remove(|entity| _ = entity.remove::<B>()))
    }

    const fn taking<B: Bundle>(write: Write) -> Self {
        Self {
            ty: BundleType::of_removal::<B>(),
            layout: Layout::new::<()>(),
            drop: None,
            write,
            batch: None,
            pieces: None,
            chain: None,
            tail: None,
            len: 1,
        }
    }

    #[inline]
    pub(crate) fn kind(&self) -> Kind {
        match self.write {
            Write::Spawn(_) => Kind::Spawn,
            Write::Insert(_) => Kind::Insert,
            Write::Remove(_) => Kind::Remove,
            Write::Despawn => Kind::Despawn,
        }
    }

    /// The number of calls that such a change stands for.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(crate) fn is_chain(&self) -> bool {
        self.chain.is_some()
    }

    /// Where the value of each of those calls begins, in bytes.
    pub(super) fn part_offsets(&self) -> impl Iterator<Item = usize> {
        let nodes = iter::successors(self.chain, |node| node.rest);
        iter::once(0).chain(nodes.scan(0, |offset, node| {
            *offset += node.rest_offset;
            Some(*offset)
        }))
    }

    /// The shape of each of those calls.
    pub(crate) fn parts(&'static self) -> impl Iterator<Item = &'static Self> {
        let chain = iter::successors(self.chain, |node| node.rest).map(|node| node.shape);
        chain.chain((!self.is_chain()).then_some(self))
    }
}
