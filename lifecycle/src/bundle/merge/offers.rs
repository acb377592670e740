//! How an archetype's optional fields reach a merger.
//!
//! Generic code can talk to a bundle only through Bevy's traits, which have no place for this. So
//! while a merger takes an archetype's components, the archetype lists its optional fields here.

use core::{cell::Cell, mem::MaybeUninit, ptr::NonNull};

use bevy_ecs::prelude::*;

use super::row::{self, Block, CopyOut, copy_out};
use crate::bundle::{BundleType, Effect, One};

/// An optional field that is set. In a list of these, `None` is an effect that needs its entity.
pub(super) struct Offer {
    pub(super) field: *mut u8,
    pub(super) bundle: &'static BundleType,
    /// It leaves `None` in the field.
    pub(super) copy: CopyOut,
}

// SAFETY: An offer is used only by the call that gathers it.
unsafe impl Send for Offer {}

/// The optional fields that one bundle has listed.
#[derive(Default)]
pub(super) struct Offers {
    pub(super) list: Vec<Option<Offer>>,
    /// Whether an archetype has answered at all. One from another version of this crate does not.
    pub(super) heard: bool,
}

thread_local! {
    static OFFERS: Cell<Option<NonNull<Offers>>> = const { Cell::new(None) };
}

impl Offers {
    /// Holds from now on the offers that a bundle makes while `take` moves its components out.
    #[inline]
    pub(super) fn gather(&mut self, take: impl FnOnce()) {
        struct Close;
        impl Drop for Close {
            #[inline]
            fn drop(&mut self) {
                OFFERS.set(None);
            }
        }

        self.list.clear();
        self.heard = false;
        let _close = Close;
        OFFERS.set(Some(NonNull::from(self)));
        take();
    }
}

#[inline]
fn offer(make: impl FnOnce(&mut Vec<Option<Offer>>)) {
    if let Some(mut offers) = OFFERS.get() {
        // SAFETY: `gather` holds them, unused, for as long as the pointer is set.
        let offers = unsafe { offers.as_mut() };
        offers.heard = true;
        make(&mut offers.list);
    }
}

/// Notes the effect of a field that is not optional, unless that makes its own offers.
#[inline]
pub(in crate::bundle) fn offer_effect<B: Bundle>() {
    offer(|offers| {
        if Effect::of::<B>() == Effect::Other {
            offers.push(None);
        }
    });
}

/// # Safety
/// `field` must point to a valid `Option`, in a bundle whose components are being taken.
#[inline]
pub(in crate::bundle) unsafe fn offer_optional<B: Bundle>(field: *mut Option<B>) {
    offer(|offers| {
        // SAFETY: The caller vouches for the pointer.
        if unsafe { &*field }.is_some() {
            offers.push(Some(Offer {
                field: field.cast(),
                bundle: const { &BundleType::of_list::<One<B>>() },
                copy: copy_some::<B>,
            }));
        }
    });
}

/// # Safety
/// As for [`copy_out`], but `field` is an `Option<B>`.
unsafe fn copy_some<B: Bundle>(field: *mut u8, row: *mut Block, cells: &[row::Cell]) {
    // SAFETY: The caller vouches for the pointer.
    let bundle = unsafe { &mut *field.cast::<Option<B>>() }.take();
    let mut bundle = MaybeUninit::new(bundle.expect("only a field that is set is offered"));
    // SAFETY: Nothing else drops the bundle. The caller upholds the rest.
    unsafe { copy_out::<One<B>>(bundle.as_mut_ptr().cast(), row, cells) };
}
