//! A job: what its root has yet to do, and one slice of that.

use core::{
    fmt, mem,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};
use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, PoisonError},
};

use bevy_ecs::prelude::*;

use super::{Flow, Kind, Pace, Slice, Source, Streamer, query_all};
use crate::{
    apply::{Felling, Manner, catch, despawn_entity},
    buffer::Site,
    report,
};

#[cfg(feature = "_engine")]
use bevy_camera::visibility::Visibility;

/// The most items of one job between two looks at the agenda.
const SLICE: usize = 64;

/// A root has this component while it [loads or unloads](super::StreamExt), and while a job under it
/// still loads.
///
/// Removing it ends the job for good, and keeps what has landed. For a loading screen, wait until no entity
/// has it.
#[derive(Component)]
#[component(storage = "SparseSet")]
pub struct Streaming {
    /// How many jobs have begun before it.
    pub(super) number: u64,
    work: Work,
}

/// Triggered for a root when all that it [loads](super::StreamExt::stream_in) has landed, including
/// what the jobs under it load. The root has lost [`Streaming`] by then.
///
/// It is not triggered after a cancel, nor after the root's own iterator has panicked.
#[derive(EntityEvent, Clone, Copy, Debug, PartialEq, Eq)]
pub struct StreamedIn {
    /// The root.
    pub entity: Entity,
}

enum Work {
    Load(Box<Load>),
    Unload(Box<(Site, Felling)>),
}

#[derive(Default)]
struct Load {
    sources: Mutex<VecDeque<Box<dyn Source>>>,
    /// In place of the first source, while that is at work.
    lease: Option<Lease>,
    landed: usize,
    total: usize,
    is_open_ended: bool,
    has_failed: bool,
}

/// Raises its flag when it is dropped, and so tells a slice that its job has been cancelled.
struct Lease(Arc<AtomicBool>);

impl Drop for Lease {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

impl Streaming {
    /// Whether the root is loading.
    pub fn is_loading(&self) -> bool {
        matches!(self.work, Work::Load(_))
    }

    /// Whether the root is being taken apart.
    pub fn is_unloading(&self) -> bool {
        !self.is_loading()
    }

    /// The share of the root's own items that has landed, from 0 to 1. It is `None` while unloading,
    /// and if an iterator's `size_hint` was not exact.
    pub fn progress(&self) -> Option<f32> {
        match &self.work {
            Work::Load(load) if load.is_open_ended => None,
            Work::Load(load) if load.landed >= load.total => Some(1.0),
            Work::Load(load) => Some(load.landed as f32 / load.total as f32),
            Work::Unload(_) => None,
        }
    }

    fn load_of(world: &mut World, root: Entity) -> Option<&mut Load> {
        match &mut world.get_mut::<Self>(root)?.into_inner().work {
            Work::Load(load) => Some(load),
            Work::Unload(_) => None,
        }
    }

    fn unload_of(world: &mut World, root: Entity) -> Option<&mut (Site, Felling)> {
        match &mut world.get_mut::<Self>(root)?.into_inner().work {
            Work::Unload(unload) => Some(unload),
            Work::Load(_) => None,
        }
    }

    fn begin(mut root: EntityWorldMut, work: Work) {
        let id = root.id();
        let number = root.world_scope(|world| Streamer::note_job(world, id));
        let job = Self { number, work };
        match root.get_mut::<Self>() {
            Some(mut earlier) => drop(mem::replace(&mut *earlier, job)),
            None => _ = root.insert(job),
        }
    }
}

impl fmt::Debug for Streaming {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Streaming")
            .field("is_loading", &self.is_loading())
            .field("progress", &self.progress())
            .finish()
    }
}

impl Load {
    /// The lock is never taken. It only makes the component `Sync`.
    fn sources(&mut self) -> &mut VecDeque<Box<dyn Source>> {
        (self.sources.get_mut()).unwrap_or_else(PoisonError::into_inner)
    }
    fn push(&mut self, source: Box<dyn Source>) {
        // What is given after all else has ended is a new load.
        self.has_failed &= self.lease.is_some() || !self.sources().is_empty();
        let len = source.len();
        self.total = self.total.saturating_add(len.unwrap_or(0));
        self.is_open_ended |= len.is_none();
        self.sources().push_back(source);
    }
}

/// Adds a source behind those that the root has.
pub(crate) fn load(mut root: EntityWorldMut, source: Box<dyn Source>) {
    let job = root.get_mut::<Streaming>();
    match job.map(|it| &mut it.into_inner().work) {
        Some(Work::Load(load)) => load.push(source),
        Some(Work::Unload(_)) => {}
        None => {
            let mut load = Box::<Load>::default();
            // Most roots only ever have one.
            load.sources().reserve_exact(1);
            load.push(source);
            Streaming::begin(root, Work::Load(load));
        }
    }
}

pub(super) fn unload(mut root: EntityWorldMut, site: Site) {
    #[cfg(feature = "_engine")]
    if let Some(mut visibility) = root.get_mut::<Visibility>() {
        visibility.set_if_neq(Visibility::Hidden);
    }
    if root.get().is_some_and(Streaming::is_loading) {
        root.world_scope(|it| Streamer::with(it, |it| it.has_cut_short = true));
    }
    if root.get().is_none_or(Streaming::is_loading) {
        Streaming::begin(root, Work::Unload(Box::new((site, Felling::default()))));
    }
}

/// How a job stands after a slice.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Outcome {
    /// It may have more to do.
    Going,
    /// The budget has no room for its next item.
    Refused,
    /// It has nothing more to do by itself.
    Idle,
}

/// Whether the root's next items wait for something.
pub(super) fn is_waiting(world: &mut World, root: Entity) -> bool {
    let first = Streaming::load_of(world, root).and_then(|it| it.sources().pop_front());
    first.is_some_and(|source| {
        let is_ready = source.is_ready(world, root);
        if let Some(load) = Streaming::load_of(world, root) {
            load.sources().push_front(source);
        }
        !is_ready
    })
}

/// Lands some of the root's next items.
pub(super) fn load_slice(world: &mut World, root: Entity, pace: &mut Pace) -> Outcome {
    let load = Streaming::load_of(world, root);
    let Some((kind, load)) = load.and_then(|it| Some((it.sources().front()?.kind(), it))) else {
        return Outcome::Idle;
    };
    let quota = pace.quota(kind).min(SLICE);
    let Some(mut source) = load.sources().pop_front_if(|_| quota > 0) else {
        return Outcome::Refused;
    };
    let expected = source.len().unwrap_or(0);
    let cancelled = Arc::new(AtomicBool::new(false));
    load.lease = Some(Lease(cancelled.clone()));

    let mut slice = Slice {
        root,
        quota,
        pace,
        cancelled: &cancelled,
        items: 0,
        flow: Flow::More,
    };
    report::begin(world, kind.site);
    source.land(world, &mut slice);
    let Slice { items, flow, .. } = slice;
    pace.spend(kind, items);
    let left = (flow == Flow::More).then(|| source.len()).flatten();

    let (mut source, mut outcome) = (Some(source), Outcome::Idle);
    if let Some(load) = Streaming::load_of(world, root).filter(|_| !cancelled.load(Relaxed)) {
        (load.lease, load.landed) = (None, load.landed + items);
        load.total =
            (load.total.saturating_sub(expected) + items).saturating_add(left.unwrap_or(0));
        load.has_failed |= flow == Flow::Failed;
        if let Some(source) = source.take_if(|_| flow == Flow::More) {
            load.sources().push_front(source);
        }
        if !load.sources().is_empty() {
            outcome = Outcome::Going;
        }
    } else if !world.entities().contains_spawned(root) {
        despawn_unlinked_children(world, root);
    }
    catch(world, |_| drop(source));
    outcome
}

/// Bevy links a child by a command, which comes too late if the child's observer despawns the root.
#[cold]
fn despawn_unlinked_children(world: &mut World, root: Entity) {
    let mut children = query_all::<(Entity, &ChildOf)>(world);
    let unlinked = children.iter(world).filter(|it| it.1.parent() == root);
    let unlinked = unlinked.map(|it| it.0).collect();
    despawn_each(world, unlinked);
}

/// The newest goes first, since Bevy searches a list of children from its back.
pub(crate) fn despawn_each(world: &mut World, entities: Vec<Entity>) {
    for entity in entities.into_iter().rev() {
        catch(world, |world| _ = despawn_entity(world, entity));
    }
}

/// Ends the root's load if it has one without items left, and returns whether it did.
pub(super) fn finish(world: &mut World, root: Entity) -> bool {
    let Some(load) = Streaming::load_of(world, root) else {
        return false;
    };
    let (is_done, has_failed) = (load.sources().is_empty(), load.has_failed);
    if is_done {
        catch(world, |it| _ = it.entity_mut(root).remove::<Streaming>());
        if !has_failed && world.entities().contains_spawned(root) {
            catch(world, |world| world.trigger(StreamedIn { entity: root }));
        }
    }
    is_done
}

/// Despawns some of the root's tree, but no more than `share`, which it counts down.
pub(super) fn unload_slice(
    world: &mut World,
    root: Entity,
    pace: &mut Pace,
    share: &mut usize,
) -> Outcome {
    let Some((site, felling)) = Streaming::unload_of(world, root) else {
        return Outcome::Idle;
    };
    let kind = Kind::of::<Felling>(*site);
    let quota @ 1.. = pace.quota(kind).min(*share).min(SLICE) else {
        return Outcome::Refused;
    };
    let mut felling = mem::take(felling);
    report::begin(world, kind.site);
    let felled = felling.advance(world, root, quota, Manner::default());
    report::book(world, kind.site, [felled, 0], 0, |_| String::new());
    pace.spend(kind, felled);
    *share -= felled;

    match Streaming::unload_of(world, root) {
        Some(unload) if felling.is_under_way() => {
            unload.1 = felling;
            return Outcome::Going;
        }
        // The root has survived its despawn by a panic.
        Some(_) => _ = catch(world, |it| _ = it.entity_mut(root).remove::<Streaming>()),
        None => {}
    }
    Outcome::Idle
}
