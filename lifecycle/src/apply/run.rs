//! A run of changes from one lane: as a batch where nobody can tell, and else one by one.

use bevy_ecs::prelude::*;

use super::{
    Audience, ChangeOrder, MAX_BATCH, Manner, Planner, Subject, Verdict, apply_one, catch,
    count_landed, despawn, explain, is_scattered, look_ahead, orphans::parents,
};
use crate::{
    buffer::{Call, End, Kind, Lane, Owned, ParentPlace, Shape, UNNAMED},
    report,
};

/// Fewer changes than this do not repay asking who watches.
const MIN_BATCH: usize = 8;
/// After a batch has been refused, this many changes go one by one before the next try.
const PAUSE: usize = 64;

/// Applies the lane's next `count` changes, unless their queue is cleared meanwhile. Returns how
/// many of them were spawns that have been dropped with their parent.
pub(crate) fn apply_run(world: &mut World, lane: &mut Lane, count: usize, manner: Manner) -> usize {
    let end = lane.values.taken() + count;
    let mut run = Run {
        world,
        lane,
        end,
        manner,
        dropped: 0,
    };
    while run.left() > 0 && !manner.is_cancelled() {
        // The first change goes alone. That registers its bundle when Bevy would, and runs the
        // commands that a panic has left in the world's queue.
        run.manner = manner;
        if run.one_by_one(1)
            && let before @ MIN_BATCH.. = run.left()
        {
            run.batch();
            // The watchers of the next changes may add others, so only a refusal still holds.
            run.manner.is_trusted.take_if(|it| *it);
            if before - run.left() < MIN_BATCH {
                run.one_by_one(run.left().min(PAUSE));
            }
        }
    }
    run.dropped
}

/// [`queue_single`](super::queue_single), for a value whose type is not known.
pub(crate) fn queue_lane(mut commands: Commands, call: &Call, target: Entity, value: Owned) {
    let mut lane = Lane::new(*call);
    lane.push(Some(target), value);
    commands.queue(move |world: &mut World| {
        let (call, target, value) = lane.take(world);
        apply_one(world, call, value, target, Manner::default());
    });
}

/// Despawns `targets` at once, in batches where that is allowed.
pub(crate) fn despawn_now(world: &mut World, targets: impl IntoIterator<Item = Entity>) {
    let mut lane = Lane::new(Call::new(Shape::DESPAWN, None));
    for target in targets {
        lane.push_list(Some(target), End);
    }
    let (count, manner) = (lane.pending(), Manner::default());
    world.flush();
    report::scope(world, |world| apply_run(world, &mut lane, count, manner));
}

/// A run that is being applied.
struct Run<'a> {
    world: &'a mut World,
    lane: &'a mut Lane,
    /// Its end in the lane.
    end: usize,
    manner: Manner<'a>,
    dropped: usize,
}

impl Run<'_> {
    fn left(&self) -> usize {
        self.end - self.lane.values.taken()
    }

    /// Returns whether there was no panic. One ends it, for the next change to go alone.
    fn one_by_one(&mut self, count: usize) -> bool {
        let (lane, manner) = (&mut *self.lane, self.manner);
        let may_look = count > 1 && lane.kind() != Kind::Spawn;
        let looks = may_look && is_scattered(self.world, lane.upcoming(count).1);
        catch(self.world, |world| {
            for left in (0..count).rev().take_while(|_| !manner.is_cancelled()) {
                looks.then(|| look_ahead(world, &lane.upcoming(count).1[1..]));
                let (call, target, value) = lane.take(world);
                self.dropped += usize::from(!apply_one(world, call, value, target, manner));
                if left > 0 && manner.is_trusted != Some(true) {
                    world.flush();
                }
            }
        })
    }

    /// Applies as many changes as only the trusted watch. `None` if it has stopped short.
    fn batch(&mut self) -> Option<()> {
        let call = self.lane.call;
        if let Kind::Despawn | Kind::Fell = call.shape.kind {
            let relaxed = call.origin.relaxed && call.shape.kind == Kind::Despawn;
            let (values, targets) = self.lane.upcoming(self.left());
            let done = despawn::batch(self.world, targets, relaxed, |it| values.skip(it))?;
            count_landed(self.world, Kind::Despawn, 1, done.found);
            explain::book_batch(self.world, &call, done.admitted, done.watched);
            return Some(());
        }
        let subject = Subject::of(self.world, call.shape).filter(|_| call.shape.has_batch());
        let verdict = subject?.judge(self.world);
        self.manner.is_trusted = Some(verdict.audience != Audience::Anybody);
        match call.shape.kind {
            _ if verdict.audience == Audience::Anybody => None,
            Kind::Spawn => self.spawn_batch(),
            // The hooks of an edit to the hierarchy act partly at once and partly by commands, so
            // two of them could interfere.
            _ if verdict.links || ChangeOrder::is_exact(self.world) => None,
            _ => self.edit_batch(&verdict),
        }
    }

    /// Only ids of Bevy's choice make a batch fast, so spawns that have one go one by one in
    /// between. So do the children of a parent that is not alive.
    fn spawn_batch(&mut self) -> Option<()> {
        // Whether its type is known depends on other worlds, and the ids must not. Only a whole chain
        // makes it known, and the first may have gone part by part.
        if self.lane.call.shape.len > 1 {
            self.one_by_one(1).then_some(())?;
        }
        let place = parents::known_place(self.world, self.lane.call.shape);
        while let left @ 1.. = self.left()
            && !self.manner.is_cancelled()
        {
            let (values, ids) = self.lane.upcoming(left);
            let is_named = |&it: &usize| ids.get(it).is_some_and(|&id| id != UNNAMED);
            let is_dead = |it: &mut Entity| !self.world.entities().contains_spawned(*it);
            let mut is_orphan = |it, place| values.peek(it).parent(place).is_some_and(is_dead);
            let unfit = match place {
                None => Some(0),
                Some(ParentPlace::NOWHERE) => (0..ids.len()).find(is_named),
                Some(place) => (0..left).find(|it| is_named(it) || is_orphan(*it, place)),
            };
            let alone = 1 + (1..left).take_while(is_named).count();
            match unfit.unwrap_or(left) {
                count @ 2.. => write_batch(self.world, self.lane, count),
                _ => self.one_by_one(alone).then_some(())?,
            }
        }
        Some(())
    }

    /// Takes the inserts or removes up to the first whose entity is dead, or has an observer of its
    /// own.
    fn edit_batch(&mut self, verdict: &Verdict) -> Option<()> {
        let mut is_one_call = self.lane.kind() == Kind::Insert;
        let (values, targets) = self.lane.upcoming(self.left().min(MAX_BATCH));
        let is_fit = |&&target: &&Entity| {
            self.world.entities().contains_spawned(target)
                && verdict.audience_of(self.world, target) != Audience::Anybody
        };
        let count =
            Some(targets.iter().take_while(is_fit).count()).filter(|&it| it >= MIN_BATCH)?;
        // A change that only overwrites values gains nothing from sorting.
        let mut sample = targets[..count].iter().step_by(count / 4);
        if sample.any(|&target| verdict.moves(self.world, target)) {
            Planner::lend(self.world, count, |world, planner| {
                let locate = |&target| world.entities().get_spawned(target).ok();
                (targets[..count].iter().map(locate)).for_each(|it| planner.order.push(it));
                planner.order.arrange(|a, b| {
                    targets.swap(a, b);
                    values.swap(a, b);
                });
            });
            // Bevy's batch leaves no chance to look ahead.
            is_one_call &= !is_scattered(self.world, targets);
        }
        match is_one_call {
            true => catch(self.world, |world| write_batch(world, self.lane, count)),
            false => self.one_by_one(count),
        }
        .then_some(())
    }
}

fn write_batch(world: &mut World, lane: &mut Lane, count: usize) {
    lane.write_batch(world, count);
    count_landed(world, lane.kind(), lane.call.shape.len, count);
    explain::book_batch(world, &lane.call, count, 0);
}
