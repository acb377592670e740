//! Holds changes between their recording and their flush: values without their types, the lanes
//! that they lie in, and the log of a queue's order.

mod abandoned;
mod anatomy;
mod call;
mod flagged;
mod journal;
mod lane;
mod list;
mod memo;
mod owned;
mod retention;
mod shape;
mod stretches;
mod values;

pub use self::call::Origin;
pub(crate) use self::{
    abandoned::Abandoned,
    anatomy::{Anatomy, ParentPlace, Peek},
    call::{Call, Caller, Site},
    flagged::{Flagged, Work},
    journal::Journal,
    lane::{Lane, UNNAMED},
    list::{End, Link, List, Moved, One},
    memo::Memo,
    owned::Owned,
    retention::{Retention, SMALL},
    shape::{Kind, Shape},
    stretches::{Lender, Shelves},
};
