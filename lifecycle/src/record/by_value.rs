//! Lets a recorder or a handle that is passed by value become Bevy's type, where that is expected.
//!
//! `into()` would leave the type open where the callee is generic. So the attribute writes
//! `pass(&mut hold(value).0)`. A type that is expected of the call becomes an expectation for its
//! argument, which a dereference meets. Without one, the value stays ours.

use core::ops::{Deref, DerefMut};

use bevy_ecs::prelude::*;

use super::{DeferredCommands, DeferredEntityCommands};

/// A value, and room for what it can become.
pub struct Passed<T: Passable>(Option<T>, T::Next);

/// A type that a [`Passed`] can hold.
pub trait Passable: Sized {
    /// The room for Bevy's type, if this is ours.
    type Next: Default;
}

/// A type that [`pass`] can give.
#[diagnostic::on_unimplemented(
    message = "mismatched types: a reference is expected here",
    label = "write `&mut` before this"
)]
pub trait ByValue: Passable {}

/// Only so that a forgotten `&mut` gets as far as the error above.
impl<T> Passable for &mut T {
    type Next = ();
}

impl Passable for Commands<'_, '_> {
    type Next = ();
}

impl Passable for EntityCommands<'_> {
    type Next = ();
}

impl<'w, 's> Passable for DeferredCommands<'w, 's> {
    type Next = Passed<Commands<'w, 's>>;
}

impl<'a> Passable for DeferredEntityCommands<'a> {
    type Next = Passed<EntityCommands<'a>>;
}

impl<T: Passable> Default for Passed<T> {
    fn default() -> Self {
        Self(None, T::Next::default())
    }
}

/// The result is in a tuple, since no expectation passes through the access to a field.
pub fn hold<T: Passable>(value: T) -> (Passed<T>,) {
    (Passed(Some(value), T::Next::default()),)
}

macro_rules! becomes {
    ($ours:ident, $bevys:ident, $reference:ty, $($lifetime:lifetime),*) => {
        impl<$($lifetime),*> Deref for Passed<$ours<$($lifetime),*>> {
            type Target = Passed<$bevys<$($lifetime),*>>;

            fn deref(&self) -> &Self::Target {
                &self.1
            }
        }

        impl<$($lifetime),*> DerefMut for Passed<$ours<$($lifetime),*>> {
            #[cfg_attr(feature = "perf-counters", track_caller)]
            fn deref_mut(&mut self) -> &mut Self::Target {
                if let Some(value) = self.0.take() {
                    self.1.0 = Some($bevys::from(value));
                }
                &mut self.1
            }
        }

        #[diagnostic::do_not_recommend]
        impl<$($lifetime),*> ByValue for $ours<$($lifetime),*> {}
        #[diagnostic::do_not_recommend]
        impl<$($lifetime),*> ByValue for $bevys<$($lifetime),*> {}

        impl<$($lifetime),*> Deref for Passed<$bevys<$($lifetime),*>> {
            type Target = Passed<&'static mut $reference>;

            fn deref(&self) -> &Self::Target {
                unreachable!("a reference is not `ByValue`")
            }
        }

        impl<$($lifetime),*> DerefMut for Passed<$bevys<$($lifetime),*>> {
            fn deref_mut(&mut self) -> &mut Self::Target {
                unreachable!("a reference is not `ByValue`")
            }
        }
    };
}
becomes!(DeferredCommands, Commands, Commands<'static, 'static>, 'w, 's);
becomes!(DeferredEntityCommands, EntityCommands, EntityCommands<'static>, 'a);

/// Takes the value out.
pub fn pass<T: ByValue>(passed: &mut Passed<T>) -> T {
    passed.0.take().expect("a value is passed once")
}
