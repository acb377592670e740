//! Runs down each [`DespawnAfter`].
//!
//! A countdown is a schedule of its own, between its stage and that stage's flush. So it has one
//! place among the game's systems, and what runs out meets the values that the stage has enqueued.
//! It is added when the component is first registered. That is noticed when the next frame or tick
//! begins, which is early enough, since a lifetime does not count the one that it was inserted in.

use core::mem;

use bevy_app::{App, FixedMain, FixedMainScheduleOrder, FixedUpdate, MainScheduleOrder, Update};
use bevy_ecs::{
    change_detection::Tick,
    prelude::*,
    schedule::{InternedScheduleLabel, ScheduleLabel, SingleThreadedExecutor},
};
use bevy_time::{Time, Virtual};

use super::LifecycleSystems;
use crate::{
    queues::{flush_entity_queues, flush_unbudgeted},
    recycle::lifetime::{self, Clock, DespawnAfter, Lifetimes, nanoseconds},
};

/// The label of a clock's countdown.
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
struct CountdownOf(Clock);

/// One for each clock.
#[derive(Resource, Default)]
struct Countdowns([Countdown; 2]);

impl Countdown {
    fn of(world: &mut World, clock: Clock) -> &mut Self {
        &mut world.get_resource_or_init::<Countdowns>().into_inner().0[clock as usize]
    }
}

#[derive(Default)]
struct Countdown {
    /// When the current frame began, or the current tick.
    began: Option<Tick>,
    /// Whether the game's run conditions have held in this stage, if it has any.
    is_let: Option<bool>,
    /// By [`count_down_ticks`].
    is_replaced: bool,
}

/// Returns the labels of the countdowns, and what must be called before each frame. Without
/// `flush_follows`, a countdown flushes what has run out by itself.
pub(super) fn add(
    app: &mut App,
    flush_follows: bool,
) -> ([InternedScheduleLabel; 2], impl FnMut(&mut World) + use<>) {
    let begin_tick = prepare(Clock::Fixed, flush_follows).before(FixedMain::run_fixed_main);
    app.add_systems(FixedMain, begin_tick.ambiguous_with_all());
    let labels = [Clock::Virtual, Clock::Fixed].map(|clock| CountdownOf(clock).intern());
    (labels, prepare(Clock::Virtual, flush_follows))
}

fn prepare(clock: Clock, flush_follows: bool) -> impl FnMut(&mut World) {
    let countdown = CountdownOf(clock).intern();
    let stage = match clock {
        Clock::Virtual => Update.intern(),
        Clock::Fixed => FixedUpdate.intern(),
    };
    move |world| {
        if world.component_id::<DespawnAfter>().is_none() {
            return;
        }
        let now = world.increment_change_tick();
        let state = Countdown::of(world, clock);
        let (is_first, has_gate) = (state.began.replace(now).is_none(), state.is_let.is_some());
        if !has_gate {
            add_gate(world, clock, stage);
        }
        if is_first {
            let mut schedule = Schedule::new(countdown);
            schedule
                .set_executor(SingleThreadedExecutor::new())
                .add_systems(count_down(clock, flush_follows));
            world.add_schedule(schedule);
        }
        if let Some(labels) = stages(world, clock)
            && !labels.windows(2).any(|pair| pair == [stage, countdown])
        {
            labels.retain(|&label| label != countdown);
            let place = labels.iter().position(|&label| label == stage);
            labels.insert(place.map_or(labels.len(), |place| place + 1), countdown);
        }
    }
}

/// Gives [`LifecycleSystems::Countdown`] a system, if the game has named that set in the `stage`. In
/// any other game, it would only move systems whose order is left open.
fn add_gate(world: &mut World, clock: Clock, stage: InternedScheduleLabel) {
    let set = LifecycleSystems::Countdown;
    let is_named = |it: &Schedule| it.graph().system_sets.contains(set.clone());
    if (world.resource::<Schedules>().get(stage)).is_some_and(is_named) {
        let gate = move |mut it: ResMut<Countdowns>| it.0[clock as usize].is_let = Some(true);
        (world.resource_mut::<Schedules>())
            .add_systems(stage, gate.in_set(set).ambiguous_with_all());
        Countdown::of(world, clock).is_let = Some(false);
    }
}

fn stages(world: &mut World, clock: Clock) -> Option<&mut Vec<InternedScheduleLabel>> {
    use {FixedMainScheduleOrder as Tick, MainScheduleOrder as Frame};
    Some(match clock {
        Clock::Virtual => &mut world.get_resource_mut::<Frame>()?.into_inner().labels,
        Clock::Fixed => &mut world.get_resource_mut::<Tick>()?.into_inner().labels,
    })
}

fn count_down(clock: Clock, flush_follows: bool) -> impl FnMut(&mut World, &mut Lifetimes) {
    let mut warned = false;
    move |world, lifetimes| {
        let countdown = Countdown::of(world, clock);
        let is_stopped = countdown.is_let.as_mut().is_some_and(|it| !mem::take(it));
        let (Some(began), false) = (countdown.began, is_stopped || countdown.is_replaced) else {
            return;
        };
        let step = match (clock, world.get_resource::<Time<Virtual>>()) {
            (Clock::Fixed, _) => 1,
            (Clock::Virtual, Some(time)) => nanoseconds(time.delta()),
            (Clock::Virtual, None) => {
                warned = warned || report_missing_time(world, lifetimes);
                return;
            }
        };
        let now = world.change_tick();
        let is_old = |_, start: Tick| !start.is_newer_than(began, now);
        if lifetime::count_down(world, lifetimes, (clock, step), is_old) && !flush_follows {
            flush_entity_queues(world);
        }
    }
}

/// Counts one tick of each [`DespawnAfter::ticks`], for a game that simulates in a schedule of its
/// own. It then flushes, so that what has ended is gone, and what is recycled has landed.
///
/// Put it last in that schedule. From its first run on, `FixedUpdate` counts no ticks. The tick of
/// a spawn counts too. So a tick that is played again has the same result, although a rollback makes
/// each lifetime look new.
///
/// ```
/// # use bevy_ecs::prelude::*;
/// use lifecycle::{count_down_ticks, prelude::*};
///
/// let (mut world, mut simulation) = (World::new(), Schedule::default());
/// simulation.add_systems(count_down_ticks);
/// let shell = world.spawn(DespawnAfter::ticks(2)).id();
/// simulation.run(&mut world);
/// assert_eq!(world.get::<DespawnAfter>(shell).unwrap().remaining_ticks(), Some(1));
/// simulation.run(&mut world);
/// assert!(world.get_entity(shell).is_err());
/// ```
pub fn count_down_ticks(
    world: &mut World,
    lifetimes: &mut QueryState<(Entity, &'static mut DespawnAfter)>,
) {
    Countdown::of(world, Clock::Fixed).is_replaced = true;
    lifetime::count_down(world, lifetimes, (Clock::Fixed, 1), |_, _| true);
    let before = world.increment_change_tick();
    flush_unbudgeted(world);
    let now = world.change_tick();
    let has_landed = |added: Tick, _| added.is_newer_than(before, now);
    if lifetime::count_down(world, lifetimes, (Clock::Fixed, 1), has_landed) {
        flush_unbudgeted(world);
    }
}

/// Returns whether any lifetime stands still for want of `Time`.
fn report_missing_time(world: &World, lifetimes: &mut Lifetimes) -> bool {
    // A game may run its fixed ticks by itself.
    let ticks = &world.resource::<Countdowns>().0[Clock::Fixed as usize];
    let has_ticks = ticks.began.is_some() || ticks.is_replaced;
    let is_missed = (lifetimes.iter(world)).any(|it| it.1.remaining().is_some() || !has_ticks);
    if is_missed {
        log::error!(
            "`DespawnAfter` cannot run down, because the world has no `Time<Virtual>` resource. \
             Add Bevy's `TimePlugin`, which `DefaultPlugins` and `MinimalPlugins` include."
        );
    }
    is_missed
}
