//! Learns from the frames how many items fit into a time.
//!
//! An item's own time can be measured. Its *aftermath* cannot: that is what other systems do for it,
//! in the rest of its frame and in the start of the next. So those two parts are compared with the
//! same parts of frames *at rest*. Both leave out the wait for the screen. They are compared apart,
//! since a game's own swings lie mostly in one and the engine's work in the other.
//!
//! A frame at rest lands up to one item. That way it includes what any number of them costs, such
//! as a walk over the root's other children, and that cannot starve a job. The frames at rest differ,
//! so the comparison gives a range, and a cost changes only as far as it lies outside of that.

use core::{any::TypeId, mem, time::Duration};
use std::collections::VecDeque;

use bevy_platform::{collections::HashMap, time::Instant};

use super::StreamBudget;
use crate::buffer::Site;

/// After so many frames that have used their budget, one is at rest.
const FULL_FRAMES: u32 = 4;
/// How many frames at rest are kept.
const RESTS: usize = 4;
/// The seconds of aftermath that an unknown item is taken to have.
const FIRST_GUESS: f64 = 250e-6;
/// The share of the budget that a frame is planned for, since costs scatter around their estimate.
const AIM: f64 = 0.7;
/// What a frame leaves of the most items that a kind has had in one.
const PEAK_DECAY: f64 = 0.8;
/// What a frame leaves of a cost if it has had [`FEW`] items, and has told nothing.
const COST_DECAY: f64 = 0.9;
const FEW: usize = 12;
/// No aftermath is taken to be less, so that it can be scaled.
const LEAST: f64 = 1e-9;

/// Items that are taken to cost the same.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Kind {
    pub(crate) site: Site,
    /// A generic function has one line for all its types.
    source: TypeId,
}

impl Kind {
    pub(crate) fn of<S: 'static>(site: Site) -> Self {
        let source = TypeId::of::<S>();
        Self { site, source }
    }
}

/// What is known of a kind. All times in this file are seconds.
struct Cost {
    own: f64,
    aftermath: f64,
    /// The most items in one of its latest frames. The next may have twice as many.
    peak: f64,
    /// How many the current shift has had, and their own time.
    spent: (usize, f64),
}

impl Cost {
    const UNKNOWN: Self = Self {
        own: 0.0,
        aftermath: FIRST_GUESS,
        peak: 0.0,
        spent: (0, 0.0),
    };
}

/// The work of all jobs in one frame.
struct Shift {
    budget: f64,
    began: Instant,
    /// The last look at the clock.
    lap: Instant,
    items: usize,
    /// What they are taken to cost.
    reckoned: f64,
    is_resting: bool,
    /// Whether an item has been refused.
    is_full: bool,
    /// How long the frame has gone on after it.
    rest_of_frame: f64,
}

#[derive(Default)]
pub(super) struct Pace {
    pub(super) clock: Clock,
    costs: HashMap<Kind, Cost>,
    /// The two parts of the latest frames at rest.
    rests: VecDeque<[f64; 2]>,
    /// How many shifts have been full since the last of them.
    full_frames: u32,
    /// The current shift, or the last one. Without one, the clock is not read.
    shift: Option<Shift>,
    /// What is left of a budget that is a count, which has no shift.
    items: usize,
}

/// The real one, but for tests.
pub(super) struct Clock(pub(super) fn() -> Instant);

impl Default for Clock {
    fn default() -> Self {
        Self(Instant::now)
    }
}

impl Pace {
    /// The time since the last call.
    fn lap(&mut self) -> f64 {
        self.shift.as_mut().map_or(0.0, |shift| {
            let now = self.clock.0();
            (now - mem::replace(&mut shift.lap, now)).as_secs_f64()
        })
    }

    pub(super) fn begin_frame(&mut self) {
        self.lap();
    }

    pub(super) fn end_frame(&mut self) {
        let time = self.lap();
        (self.shift.iter_mut()).for_each(|it| it.rest_of_frame = time);
    }

    /// Stops watching the frames. Only the costs are kept.
    pub(super) fn stop(&mut self) {
        if self.shift.take().is_some() {
            (self.costs.values_mut()).for_each(|it| it.spent = (0, 0.0));
            self.rests.clear();
            self.full_frames = 0;
        }
    }

    pub(super) fn begin_shift(&mut self, budget: StreamBudget) {
        let budget = match budget {
            StreamBudget::Time(time) => time,
            StreamBudget::Items(items) => {
                self.items = items;
                return self.stop();
            }
        };
        let start_of_frame = self.lap();
        if let Some(last) = self.shift.take() {
            self.learn(&last, [last.rest_of_frame, start_of_frame]);
        }
        let now = self.clock.0();
        self.shift = Some(Shift {
            budget: budget.as_secs_f64(),
            began: now,
            lap: now,
            items: 0,
            reckoned: 0.0,
            is_resting: self.full_frames >= FULL_FRAMES.min(self.rests.len().max(1) as u32),
            is_full: false,
            rest_of_frame: 0.0,
        });
    }

    /// How many more items of this kind fit into the shift, which is full if none does.
    pub(super) fn quota(&mut self, kind: Kind) -> usize {
        let Some(shift) = &mut self.shift else {
            return self.items;
        };
        let cost = self.costs.get(&kind).unwrap_or(&Cost::UNKNOWN);
        let used = (shift.reckoned).max((shift.lap - shift.began).as_secs_f64());
        let by_time = (AIM * shift.budget - used) / (cost.own + cost.aftermath);
        let by_growth = (2.0 * cost.peak).max(shift.budget / FIRST_GUESS) - cost.spent.0 as f64;
        let quota = match shift.is_resting {
            true => 0,
            false => by_time.min(by_growth) as usize,
        };
        shift.is_full |= quota == 0;
        quota.max(usize::from(shift.items == 0))
    }

    pub(super) fn spend(&mut self, kind: Kind, items: usize) {
        let time = self.lap();
        let Some(shift) = &mut self.shift else {
            return self.items -= items;
        };
        let cost = self.costs.entry(kind).or_insert(Cost::UNKNOWN);
        cost.spent = (cost.spent.0 + items, cost.spent.1 + time);
        shift.items += items;
        shift.reckoned += time.max(items as f64 * cost.own) + items as f64 * cost.aftermath;
    }

    /// Does not count the time since the last items, so that jobs which wait cannot starve others.
    pub(super) fn excuse(&mut self) {
        let time = Duration::from_secs_f64(self.lap());
        self.shift.iter_mut().for_each(|it| it.began += time);
    }

    /// Whether the jobs' own work has used up the time.
    pub(super) fn is_overdue(&self) -> bool {
        let is_overdue = |it: &Shift| (self.clock.0() - it.began).as_secs_f64() >= it.budget;
        self.shift.as_ref().is_some_and(is_overdue)
    }

    /// Takes in the two `parts` that have followed the shift.
    fn learn(&mut self, shift: &Shift, parts: [f64; 2]) {
        let reckon = |cost: &Cost| cost.spent.0 as f64 * cost.aftermath;
        let reckoned: f64 = self.costs.values().map(reckon).sum();
        let seen = self.aftermath(shift, parts);
        let ratio = seen.map_or(1.0, |[least, most]| reckoned.clamp(least, most) / reckoned);
        let room_for_two = AIM * shift.budget / 2.5;

        for cost in self.costs.values_mut() {
            let share = reckon(cost) / reckoned;
            let (items, time) = mem::take(&mut cost.spent);
            if items == 0 || shift.is_resting {
                continue;
            }
            cost.own = time / items as f64;
            cost.peak = (PEAK_DECAY * cost.peak).max(items as f64);
            let old = cost.aftermath;
            cost.aftermath = match ratio {
                // So few items are lost in the noise, so more are tried until they show.
                1.0 if shift.items <= FEW && shift.is_full => COST_DECAY * old,
                // Only a kind that has made up much of the shift can be shown to be cheap.
                ..=1.0 => old * (1.0 - share * (1.0 - ratio)),
                // One long frame may have had another cause. Two items in the next will tell.
                _ if old < 0.8 * room_for_two => (old * ratio).min(room_for_two),
                // So may two. A cost beyond the budget would only put off the next try.
                _ => (old * ratio).min(AIM * shift.budget),
            }
            .max(LEAST);
        }

        if shift.items > 1 {
            self.full_frames += u32::from(shift.is_full);
        } else {
            self.full_frames = 0;
            self.rests.truncate(RESTS - 1);
            self.rests.push_front(parts);
        }
    }

    /// The least and the most that the shift's aftermath can have been.
    fn aftermath(&self, shift: &Shift, parts: [f64; 2]) -> Option<[f64; 2]> {
        let beyond_the_first = shift.items.checked_sub(1).filter(|&it| it > 0)?;
        let (mut least, mut most) = (0.0, 0.0);
        for (place, part) in parts.into_iter().enumerate() {
            let rests = self.rests.iter().map(|it| it[place]);
            let (short, long) = (rests.clone().reduce(f64::min)?, rests.reduce(f64::max)?);
            // One frame in five is longer than the four before it, so they must differ by less.
            least += (part - long - (long - short)).max(0.0);
            // If it is shorter than at rest, the game has changed, and could hide as much.
            most += (part - short).abs();
        }
        Some([least, most].map(|it| it * shift.items as f64 / beyond_the_first as f64))
    }
}
