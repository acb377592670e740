//! Decides how changes may be applied: who watches them, which of them conflict, and in what order
//! they are cheapest. It is given entities and bundle ids, and knows nothing of their values.

mod change_order;
mod despawns;
mod fit;
mod look_ahead;
mod marks;
mod moments;
mod pairing;
mod planner;
pub(crate) mod relations;
mod row_order;
mod trees;
mod trust;
mod watchers;

pub use change_order::ChangeOrder;
pub(crate) use fit::{Keep, Refusal};
pub(crate) use look_ahead::{is_scattered, look_ahead, prefetch_cell, sample};
pub(crate) use pairing::{Match, Outfit, Pairing};
pub(crate) use planner::{Lists, Planner};
pub(crate) use row_order::RowOrder;
pub(crate) use trees::descendants;
pub(crate) use trust::cure;
pub use trust::trust_watchers;
pub(crate) use watchers::{Audience, Subject, Verdict, may_be_watched};
