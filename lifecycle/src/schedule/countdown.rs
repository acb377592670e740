//! Runs down each [`DespawnAfter`].
//!
//! A countdown is a schedule of its own, between its stage and that stage's flush. So it has one
//! place among the game's systems, and what runs out meets the values that the stage has enqueued.
//! It is added when the component is first registered. That is noticed when the next frame or tick
//! begins, which is early enough, since a lifetime does not count the one that it was inserted in.

use bevy_app::{App, FixedMain, FixedMainScheduleOrder, FixedUpdate, MainScheduleOrder, Update};
use bevy_ecs::{
    change_detection::Tick,
    prelude::*,
    schedule::{InternedScheduleLabel, ScheduleLabel, SingleThreadedExecutor},
};
use bevy_time::{Time, Virtual};

use crate::{
    queues::flush_entity_queues,
    recycle::{
        Expired,
        lifetime::{Clock, DespawnAfter, nanoseconds},
    },
};

/// The label of a clock's countdown.
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
struct CountdownOf(Clock);

/// When the current frame began, and the current tick.
#[derive(Resource, Default)]
struct Beginnings([Option<Tick>; 2]);

impl Beginnings {
    fn of(world: &World, clock: Clock) -> Option<Tick> {
        world.get_resource::<Self>()?.0[clock as usize]
    }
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
        let beginning = &mut world.get_resource_or_init::<Beginnings>().into_inner().0;
        if beginning[clock as usize].replace(now).is_none() {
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

fn stages(world: &mut World, clock: Clock) -> Option<&mut Vec<InternedScheduleLabel>> {
    Some(match clock {
        Clock::Virtual => &mut (world.get_resource_mut::<MainScheduleOrder>()?.into_inner()).labels,
        Clock::Fixed => {
            &mut (world
                .get_resource_mut::<FixedMainScheduleOrder>()?
                .into_inner())
            .labels
        }
    })
}

type Lifetimes = QueryState<(Entity, &'static mut DespawnAfter)>;

fn count_down(clock: Clock, flush_follows: bool) -> impl FnMut(&mut World, &mut Lifetimes) {
    let mut warned = false;
    move |world, lifetimes| {
        let Some(began) = Beginnings::of(world, clock) else {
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
        let any = Expired::collect(world, |world, expired| {
            lifetimes
                .iter_mut(world)
                .for_each(|(entity, mut lifetime)| {
                    if lifetime.clock() == clock
                        && !lifetime.last_changed().is_newer_than(began, now)
                    {
                        if step > 0 {
                            lifetime.advance(step);
                        }
                        if lifetime.has_run_out() {
                            expired.push(entity);
                        }
                    }
                });
        });
        if any && !flush_follows {
            flush_entity_queues(world);
        }
    }
}

/// Returns whether any lifetime stands still for want of `Time`.
fn report_missing_time(world: &World, lifetimes: &mut Lifetimes) -> bool {
    // A game may run its fixed ticks by itself.
    let has_ticks = Beginnings::of(world, Clock::Fixed).is_some();
    let mut clocks = lifetimes.iter(world).map(|(_, lifetime)| lifetime.clock());
    let is_missed = clocks.any(|clock| clock == Clock::Virtual || !has_ticks);
    if is_missed {
        log::error!(
            "`DespawnAfter` cannot run down, because the world has no `Time<Virtual>` resource. \
             Add Bevy's `TimePlugin`, which `DefaultPlugins` and `MinimalPlugins` include."
        );
    }
    is_missed
}
