//! What `#[deferred]` turns a helper's parameters into: Bevy's type or ours, lent to the body as
//! ours.

use core::marker::PhantomData;

use bevy_ecs::prelude::*;

use super::{Bookmark, DeferredCommands, DeferredEntityCommands};

/// Gives a handle that a helper has made to its caller, as the caller's own type.
pub trait Resume: Sealed {
    /// `EntityCommands` or `DeferredEntityCommands`.
    type Entity<'a>: Into<Resumed<'a>>
    where
        Self: 'a;

    /// Nothing may have been recorded since the bookmark was made.
    fn resume(&mut self, bookmark: Bookmark) -> Self::Entity<'_>;
}

/// `Commands` or `DeferredCommands`.
#[diagnostic::on_unimplemented(
    message = "a `#[deferred]` helper cannot take `{Self}`",
    label = "this is neither `Commands` nor `DeferredCommands`",
    note = "if it dereferences to one of them, dereference it in the call: `&mut *value`"
)]
pub trait AnyCommands: Resume {
    /// The recorder for the helper's body.
    fn lend(&mut self) -> DeferredCommands<'_, '_>;
}

/// `EntityCommands` or `DeferredEntityCommands`.
#[diagnostic::on_unimplemented(
    message = "a `#[deferred]` helper cannot take `{Self}`",
    label = "this is neither `EntityCommands` nor `DeferredEntityCommands`",
    note = "if it dereferences to one of them, dereference it in the call: `&mut *value`"
)]
pub trait AnyEntityCommands: Resume {
    /// The handle for the helper's body.
    fn lend(&mut self) -> DeferredEntityCommands<'_>;
}

#[diagnostic::do_not_recommend]
impl AnyCommands for Commands<'_, '_> {
    fn lend(&mut self) -> DeferredCommands<'_, '_> {
        self.into()
    }
}

#[diagnostic::do_not_recommend]
impl AnyCommands for DeferredCommands<'_, '_> {
    fn lend(&mut self) -> DeferredCommands<'_, '_> {
        self.into()
    }
}

#[diagnostic::do_not_recommend]
impl<T: AnyCommands> AnyCommands for &mut T {
    fn lend(&mut self) -> DeferredCommands<'_, '_> {
        T::lend(self)
    }
}

#[diagnostic::do_not_recommend]
impl AnyEntityCommands for EntityCommands<'_> {
    fn lend(&mut self) -> DeferredEntityCommands<'_> {
        DeferredEntityCommands::passing_to(self.reborrow())
    }
}

#[diagnostic::do_not_recommend]
impl AnyEntityCommands for DeferredEntityCommands<'_> {
    fn lend(&mut self) -> DeferredEntityCommands<'_> {
        self.sibling(self.id())
    }
}

#[diagnostic::do_not_recommend]
impl<T: AnyEntityCommands> AnyEntityCommands for &mut T {
    fn lend(&mut self) -> DeferredEntityCommands<'_> {
        T::lend(self)
    }
}

// A helper that passes through gives each spawn its id at once.
const NAMED: &str = "the handle is from the helper's own parameter";

macro_rules! resume {
    ($($commands:ty => $handle:ident: |$this:ident, $bookmark:ident| $body:expr;)*) => {$(
        impl Resume for $commands {
            type Entity<'a> = $handle<'a> where Self: 'a;

            fn resume(&mut $this, $bookmark: Bookmark) -> $handle<'_> {
                $body
            }
        }
    )*};
}

resume! {
    Commands<'_, '_> => EntityCommands:
        |self, it| self.entity(it.entity.expect(NAMED));
    EntityCommands<'_> => EntityCommands:
        |self, it| self.commands_mut().resume(it);
    DeferredCommands<'_, '_> => DeferredEntityCommands:
        |self, it| self.handle(it.entity, it.is_attached);
    DeferredEntityCommands<'_> => DeferredEntityCommands:
        |self, it| self.handle(it.entity, it.is_attached);
}

impl<T: Resume> Resume for &mut T {
    type Entity<'a>
        = T::Entity<'a>
    where
        Self: 'a;

    fn resume(&mut self, bookmark: Bookmark) -> T::Entity<'_> {
        T::resume(self, bookmark)
    }
}

/// Either handle as ours, for a helper whose signature has no room to name its caller's type.
pub struct Resumed<'a>(pub DeferredEntityCommands<'a>);

impl<'a> From<DeferredEntityCommands<'a>> for Resumed<'a> {
    fn from(entity: DeferredEntityCommands<'a>) -> Self {
        Self(entity)
    }
}

impl<'a> From<EntityCommands<'a>> for Resumed<'a> {
    fn from(entity: EntityCommands<'a>) -> Self {
        Self(DeferredEntityCommands::passing_to(entity))
    }
}

/// Ends the borrow of a handle that a helper returns.
pub fn bookmark<'a>(entity: impl Handle<'a>) -> Bookmark {
    entity.into().0.bookmark()
}

/// Ends the borrow of the reference that a helper returns.
pub fn forget_borrow(_: &mut impl Resume) {}

/// For an extension method, whose trait names Bevy's type.
#[cfg_attr(feature = "perf-counters", track_caller)]
pub fn bevys_handle<'a>(entity: impl Handle<'a>) -> EntityCommands<'a> {
    EntityCommands::from(entity.into().0)
}

/// `EntityCommands` or `DeferredEntityCommands`, by value.
#[diagnostic::on_unimplemented(
    message = "this helper must return an entity's handle, and not `{Self}`",
    note = "for a handle behind `&mut`, bind it with `let` and return that name"
)]
pub trait Handle<'a>: Into<Resumed<'a>> {}

impl<'a> Handle<'a> for EntityCommands<'a> {}
impl<'a> Handle<'a> for DeferredEntityCommands<'a> {}

/// Keeps the user's import of a replaced type in use.
pub const fn mention<T: Sealed>() -> PhantomData<T> {
    PhantomData
}

/// Bevy's commands and entity handle, ours, and references to those.
pub trait Sealed {}

impl Sealed for Commands<'_, '_> {}
impl Sealed for DeferredCommands<'_, '_> {}
impl Sealed for EntityCommands<'_> {}
impl Sealed for DeferredEntityCommands<'_> {}
impl<T: Sealed> Sealed for &mut T {}
