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

pub use self::call::*;
pub(crate) use self::{
    abandoned::*, anatomy::*, flagged::*, journal::*, lane::*, list::*, memo::*, owned::*,
    retention::*, shape::*, stretches::*, values::*,
};
