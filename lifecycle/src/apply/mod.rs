//! Applies changes to a world: a long run as a batch where its watchers allow, and all else one by
//! one, as Bevy would.

mod chain;
mod change_order;
mod dead_target;
pub(crate) mod despawn;
mod explain;
mod look_ahead;
pub(crate) mod orphans;
mod planner;
mod run;
mod single;
mod trust;
mod watchers;

pub(crate) use self::despawn::{Felling, Marks, Plan, Waiting};
pub use self::orphans::OnDeadParent;
use self::{chain::*, look_ahead::*};
pub use self::{change_order::*, dead_target::*, single::*, trust::*};
pub(crate) use self::{planner::*, run::*, watchers::*};
