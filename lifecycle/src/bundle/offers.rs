//! How an archetype tells where its optional fields are.
//!
//! Generic code can talk to a bundle only through Bevy's traits, which have no place for this. So
//! while an archetype's components are being taken, it lists its optional fields here.

use core::{any::TypeId, cell::RefCell, mem::ManuallyDrop, ops::DerefMut};

use bevy_ecs::{
    component::{ComponentId, ComponentsRegistrator},
    prelude::*,
};

use super::{
    Effect,
    field::{list_components, own},
};
use crate::{
    compat::row::Receiver,
    unwind::{attempt, resume},
};

/// An optional field. In a list of these, `None` is an effect of another kind.
pub(crate) struct Offer {
    /// Its address, at first.
    pub(crate) place: usize,
    /// Of the bundle in the `Option`, as the next two are.
    pub(crate) id: TypeId,
    pub(crate) effect: Effect,
    pub(crate) components: fn(&mut ComponentsRegistrator, &mut Vec<ComponentId>),
    /// Whether it is set, which it must be given such a field for. With a receiver, that takes over
    /// the components of the bundle, which must have no effect.
    pub(crate) visit: unsafe fn(*mut u8, Option<&mut Receiver>) -> bool,
}

thread_local! {
    /// Without a destructor, a look at this costs a spawn next to nothing.
    static OFFERS: RefCell<Option<ManuallyDrop<Vec<Option<Offer>>>>> = const { RefCell::new(None) };
}

/// The offers that a bundle makes while `take` moves its components out.
pub(crate) fn gather(take: impl FnOnce()) -> Vec<Option<Offer>> {
    OFFERS.set(Some(ManuallyDrop::default()));
    let (outcome, offers) = (attempt(take), OFFERS.take().map(ManuallyDrop::into_inner));
    resume(outcome);
    offers.unwrap_or_default()
}

fn offer(make: impl FnOnce(&mut Vec<Option<Offer>>)) {
    OFFERS.with_borrow_mut(|offers| offers.as_deref_mut().map(make));
}

/// Notes the effect of a field that is not optional, unless that makes its own offers.
pub(super) fn offer_effect<B: Bundle>() {
    offer(|offers| {
        if Effect::of::<B>() == Effect::Other {
            offers.push(None);
        }
    });
}

pub(super) fn offer_optional<B: Bundle>(field: *mut Option<B>) {
    offer(|offers| {
        offers.push(Some(Offer {
            place: field.addr(),
            id: TypeId::of::<B>(),
            effect: Effect::of::<B>(),
            components: list_components::<B>,
            // SAFETY: The caller vouches for the pointer. The bundle has one owner at a time.
            visit: |field, receive| unsafe {
                let field = &mut *field.cast::<Option<B>>();
                if let Some(mut receive) = receive
                    && let Some(bundle) = field.take()
                {
                    B::get_components(own(ManuallyDrop::new(bundle).deref_mut()), &mut receive);
                }
                field.is_some()
            },
        }));
    });
}
