//! What a journal notes of each call site between recording and the end of its flush.

use core::{cell::Cell, mem, ops::Range, panic::Location, ptr, time::Duration};

use bevy_ecs::{archetype::ArchetypeId, prelude::*};
use bevy_platform::time::Instant;

use super::sites::{self, Entry, Key};
use crate::ledger::Ledger;

/// What has happened since the lap before.
#[derive(Clone, Copy, Default)]
pub(crate) struct Lap {
    pub(super) time: Duration,
    pub(super) unbatched: u64,
    /// The archetype of an entity whose despawn was watched.
    pub(super) watched: Option<ArchetypeId>,
}

pub(crate) struct Stopwatch(Instant);

impl Stopwatch {
    #[inline]
    pub(crate) fn start() -> Self {
        Self(Instant::now())
    }

    #[inline]
    pub(crate) fn lap(&mut self) -> Lap {
        let now = Instant::now();
        Lap {
            time: now - mem::replace(&mut self.0, now),
            ..Lap::default()
        }
    }
}

/// A system, and a line that it has reached. Work of our own has a name, and no line.
type Call = (&'static str, Option<&'static Location<'static>>);

/// The calls behind a lane. Spawns of one type share a lane, and so do all despawns.
#[derive(Default)]
pub(crate) struct LaneMeter {
    calls: Vec<(Call, u64)>,
    total: Lap,
}

impl LaneMeter {
    #[inline]
    pub(crate) fn note_call(
        &mut self,
        system: &'static str,
        location: Option<&'static Location<'static>>,
    ) {
        self.add_calls((system, location), 1);
    }

    #[inline]
    fn add_calls(&mut self, call: Call, count: u64) {
        let line = |call: Call| call.1.map(ptr::from_ref);
        let is_same = |known: Call| line(known) == line(call) && ptr::eq(known.0, call.0);
        match self.calls.iter_mut().find(|it| is_same(it.0)) {
            Some((_, calls)) => *calls += count,
            None => self.calls.push((call, count)),
        }
    }

    pub(crate) fn absorb(&mut self, other: &mut Self) {
        for (call, count) in other.calls.drain(..) {
            self.add_calls(call, count);
        }
    }

    #[inline]
    pub(crate) fn add(&mut self, lap: Lap) {
        self.total.time += lap.time;
        self.total.unbatched += lap.unbatched;
        self.total.watched = lap.watched.or(self.total.watched);
    }

    /// Shares the lane's totals out among its calls, but for the last `pending` changes. `explain`
    /// is given a watched despawn's archetype.
    #[inline]
    pub(crate) fn book(
        &mut self,
        world: &mut World,
        work: &'static str,
        pending: usize,
        explain: impl Fn(&World, Option<ArchetypeId>) -> String,
    ) {
        let all: u64 = self.calls.iter().map(|it| it.1).sum();
        let landed = all.saturating_sub(pending as u64);
        let (total, mut left) = (mem::take(&mut self.total), landed);
        self.calls.retain_mut(|((system, location), calls)| {
            let changes = left.min(*calls);
            if changes > 0 {
                let entry = Entry {
                    changes,
                    slow: (total.unbatched.min(landed) * changes).div_ceil(landed),
                    time: total.time.mul_f64(changes as f64 / landed as f64),
                };
                let key = Key {
                    system,
                    work,
                    location: *location,
                };
                sites::book(world, key, entry, 0, |world| explain(world, total.watched));
            }
            left -= changes;
            *calls -= changes;
            *calls > 0
        });
    }
}

/// The first call of each stretch, which stands for all of them.
#[derive(Default)]
pub(crate) struct StretchMeter(Vec<Stretch>);

thread_local! {
    /// There can be thousands of observers, so those share their meters' memory.
    static SPARE: Cell<Vec<Stretch>> = const { Cell::new(Vec::new()) };
}

/// The first call of a stretch, and the totals of all its calls.
#[derive(Clone, Copy)]
struct Stretch {
    system: &'static str,
    location: &'static Location<'static>,
    work: &'static str,
    entry: Entry,
    /// Whether it has been started only to be timed apart from the one before.
    is_split: bool,
}

impl Stretch {
    /// Books what has not been booked yet.
    fn book(&mut self, world: &mut World) {
        let entry = mem::take(&mut self.entry);
        if entry.changes == 0 && entry.time.is_zero() {
            return;
        }
        let key = Key {
            system: self.system,
            work: self.work,
            location: Some(self.location),
        };
        sites::book(world, key, entry, 0, |_| super::reasons::bevys_commands());
    }
}

impl StretchMeter {
    /// Whether the caller's line is another than that of the current stretch.
    #[inline]
    #[track_caller]
    pub(crate) fn is_new_site(&self) -> bool {
        (self.0.last()).is_some_and(|it| it.location != Location::caller())
    }

    /// How many of the first `count` stretches exist only to be timed.
    #[inline]
    pub(crate) fn splits(&self, count: u32) -> u32 {
        (self
            .0
            .iter()
            .take(count as usize)
            .map(|it| u32::from(it.is_split)))
        .sum()
    }

    /// Notes a call in the stretch of this number.
    #[inline]
    #[track_caller]
    pub(crate) fn note_call(
        &mut self,
        stretch: u32,
        system: &'static str,
        unbatched: bool,
        is_split: bool,
    ) {
        if self.0.capacity() == 0 {
            self.0 = SPARE.take();
        }
        if self.0.len() < stretch as usize {
            self.0.push(Stretch {
                system,
                location: Location::caller(),
                work: if unbatched {
                    "Bevy's commands"
                } else {
                    "a whole batch"
                },
                entry: Entry::default(),
                is_split,
            });
        }
        if let Some(Stretch { entry, .. }) = self.0.last_mut() {
            entry.changes += 1;
            entry.slow += u64::from(unbatched);
        }
    }

    /// Notes the stretch of a tree that goes gradually.
    pub(crate) fn note_tree(&mut self, system: &'static str, location: &'static Location<'static>) {
        self.0.push(Stretch {
            system,
            location,
            work: "despawn a tree",
            entry: Entry {
                changes: 1,
                ..Entry::default()
            },
            is_split: false,
        });
    }

    pub(crate) fn absorb(&mut self, other: &mut Self) {
        self.0.append(&mut other.0);
    }

    #[inline]
    pub(crate) fn add(&mut self, stretch: u32, lap: Lap) {
        if let Some(stretch) = self.0.get_mut(stretch as usize - 1) {
            stretch.entry.time += lap.time;
        }
    }

    #[inline]
    pub(crate) fn book(&mut self, world: &mut World) {
        self.0.drain(..).for_each(|mut stretch| stretch.book(world));
    }

    /// Books the stretches of these numbers, while others are left.
    pub(crate) fn book_some(&mut self, world: &mut World, stretches: Range<u32>) {
        let later = self.0.iter_mut().skip(stretches.start as usize - 1);
        (later.take(stretches.len())).for_each(|stretch| stretch.book(world));
    }

    /// Lets `append` queue the one stretch between two commands that time it.
    pub(crate) fn book_around(
        &mut self,
        commands: &mut Commands,
        append: impl FnOnce(&mut Commands),
    ) {
        let Some(mut stretch) = self.0.pop() else {
            return append(commands);
        };
        SPARE.set(mem::take(&mut self.0));
        commands.queue(|world: &mut World| {
            Ledger::with(world, |ledger| ledger.sites.started.push(Instant::now()));
        });
        append(commands);
        commands.queue(move |world: &mut World| {
            let start = Ledger::with(world, |ledger| ledger.sites.started.pop());
            stretch.entry.time = start.map_or(Duration::ZERO, |it| it.elapsed());
            stretch.book(world);
        });
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        self.0.capacity() * size_of::<Stretch>()
    }
}
