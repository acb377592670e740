//! The question that every kind of change is asked: who sees it? In doubt, anybody does.
//!
//! Bevy does not tell when its observers change, and any of them can add another. So an answer is
//! kept for one batch at most.

use core::{any::TypeId, cell::OnceCell};

use bevy_ecs::{
    archetype::ArchetypeId, bundle::BundleId, component::ComponentId, observer::ObserverMap,
    prelude::*,
};

use super::{ChangeOrder, Trust, orphans::Lookout};
use crate::{
    buffer::{Kind, Shape},
    compat::{components::with_required, moments::Moments, relations},
};

/// The hooks and observers that see a change.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Audience {
    #[default]
    Nobody,
    Trusted,
    Anybody,
}

/// A kind of change, and the components that it touches.
#[derive(Clone, Copy)]
pub(crate) enum Subject {
    Spawn(BundleId),
    Insert(BundleId),
    Remove(BundleId),
    Despawn(ArchetypeId),
    /// An insert whose bundle has no id yet.
    Unregistered,
    /// A new value on an old entity, which stands for a despawn and a spawn.
    Reuse,
}

impl Subject {
    /// For a spawn, an insert or a remove whose bundle is registered.
    pub(super) fn of(world: &World, shape: &Shape) -> Option<Self> {
        let bundle = shape.id_in(world)?;
        match shape.kind {
            Kind::Spawn if shape.len == 1 => Some(Self::Spawn(bundle)),
            Kind::Spawn | Kind::Insert => Some(Self::Insert(bundle)),
            Kind::Remove => Some(Self::Remove(bundle)),
            Kind::Despawn | Kind::Fell => None,
        }
    }

    fn moments(self) -> Moments {
        match self {
            Self::Spawn(_) => Moments::ARRIVAL,
            // Required components count for `Discard` too, as a later part of a chain may replace
            // one.
            Self::Insert(_) | Self::Unregistered => Moments::ARRIVAL | Moments::DISCARD,
            Self::Remove(_) => Moments::REMOVAL,
            Self::Despawn(_) => Moments::REMOVAL | Moments::DESPAWN,
            Self::Reuse => Moments::all(),
        }
    }

    pub(crate) fn components(self, world: &World) -> &[ComponentId] {
        let bundle = |id| world.bundles().get(id).expect("the id is from this world");
        match self {
            Self::Spawn(id) | Self::Insert(id) => bundle(id).contributed_components(),
            Self::Remove(id) => bundle(id).explicit_components(),
            Self::Despawn(id) => world.archetypes()[id].components(),
            Self::Unregistered | Self::Reuse => &[],
        }
    }

    /// The first component that a watcher which is not trusted sees.
    pub(crate) fn first_watched(self, world: &World) -> Option<ComponentId> {
        let mut components = self.components(world).iter().copied();
        components.find(|&it| self.judge_for(world, &[it]).audience == Audience::Anybody)
    }

    /// Whether a watcher that is not trusted sees the change on `entity`.
    pub(super) fn is_watched(self, world: &World, entity: Entity) -> bool {
        self.judge(world).audience_of(world, entity) == Audience::Anybody
    }

    pub(crate) fn judge(self, world: &World) -> Verdict {
        match self {
            Self::Despawn(id) if !Moments::any_on_despawn(&world.archetypes()[id]) => {
                Inquiry::new(world, self).verdict
            }
            _ => self.judge_for(world, self.components(world)),
        }
    }

    fn judge_for(self, world: &World, components: &[ComponentId]) -> Verdict {
        let mut inquiry = Inquiry::new(world, self);
        inquiry.ask(self.moments(), components);
        if inquiry.verdict.links && inquiry.verdict.audience != Audience::Anybody {
            inquiry.ask_family();
        }
        inquiry.verdict
    }
}

/// Whether a watcher that is not trusted may see these components arrive, on a new entity or on
/// any. It is for a bundle that is not registered.
pub(crate) fn may_be_watched(world: &World, explicit: &[ComponentId], spawns: bool) -> bool {
    let verdict = Subject::Unregistered.judge_for(world, &with_required(world, explicit));
    verdict.audience == Audience::Anybody || (verdict.is_personal && !spawns)
}

/// Who would miss that an entity of these components is reused, apart from its own observers.
pub(crate) fn audience_of_reuse(world: &World, components: &[ComponentId]) -> Audience {
    Subject::Reuse.judge_for(world, components).audience
}

/// Who watches these very components at these moments, apart from the observers of single entities.
pub(crate) fn audience_at(world: &World, moments: Moments, components: &[ComponentId]) -> Audience {
    let mut inquiry = Inquiry::new(world, Subject::Unregistered);
    inquiry.ask(moments, components);
    inquiry.verdict.audience
}

/// Who sees the changes of a [`Subject`].
#[derive(Clone, Copy)]
pub(crate) struct Verdict {
    subject: Subject,
    /// Who sees the change on any entity, or on one that is only now spawned.
    pub(super) audience: Audience,
    /// Whether Bevy's hierarchy hooks run, whose result depends on the order of changes.
    pub(crate) links: bool,
    /// Whether some entity has an observer of its own that may see such a change.
    pub(super) is_personal: bool,
}

impl Verdict {
    /// Who sees the change on `entity`.
    #[inline]
    pub(crate) fn audience_of(&self, world: &World, entity: Entity) -> Audience {
        if !self.is_personal {
            return self.audience;
        }
        let mut inquiry = Inquiry::new(world, self.subject);
        inquiry.ask_entity(
            entity,
            self.subject.moments(),
            self.subject.components(world),
        );
        if self.links
            && let Some(&ChildOf(parent)) = world.get(entity)
        {
            let children = world.component_id::<Children>();
            inquiry.ask_entity(parent, Moments::REMOVAL, children.as_slice());
        }
        self.audience.max(inquiry.verdict.audience)
    }

    /// Whether the change takes `entity` to another archetype.
    pub(super) fn moves(&self, world: &World, entity: Entity) -> bool {
        let removes = matches!(self.subject, Subject::Remove(_));
        let entity = world.entity(entity);
        (self.subject.components(world).iter()).any(|&id| entity.contains_id(id) == removes)
    }
}

/// A verdict in the making.
struct Inquiry<'w> {
    world: &'w World,
    /// Looked up when the first watcher is found.
    trust: OnceCell<Option<&'w Trust>>,
    verdict: Verdict,
}

impl<'w> Inquiry<'w> {
    fn new(world: &'w World, subject: Subject) -> Self {
        Self {
            world,
            trust: OnceCell::new(),
            verdict: Verdict {
                subject,
                audience: Audience::Nobody,
                links: false,
                is_personal: false,
            },
        }
    }

    /// Adds a watcher to the audience.
    fn hear(&mut self, is_covered: impl FnOnce(&Trust) -> bool) {
        let trust = self.trust.get_or_init(|| {
            (self.world.get_resource()).filter(|_| !ChangeOrder::is_exact(self.world))
        });
        let audience = match trust.is_some_and(is_covered) {
            true => Audience::Trusted,
            false => Audience::Anybody,
        };
        self.verdict.audience = self.verdict.audience.max(audience);
    }

    fn hear_observers(&mut self, observers: &ObserverMap) {
        let world = self.world;
        let mut others = (observers.keys()).filter(|&&it| world.get::<Lookout>(it).is_none());
        if let Some(first) = others.next() {
            self.hear(|trust| others.chain([first]).all(|&it| trust.covers_observer(it)));
        }
    }

    fn ask(&mut self, moments: Moments, components: &[ComponentId]) {
        for &component in components {
            self.ask_hooks(moments, component);
            if self.verdict.audience == Audience::Anybody {
                return;
            }
        }
        for observers in moments.observers(self.world) {
            // Those that name no component may fire for any.
            self.hear_observers(observers.global_observers());
            self.verdict.is_personal |= !observers.entity_observers().is_empty();
            let by_component = observers.component_observers();
            for observers in components.iter().filter_map(|it| by_component.get(it)) {
                self.hear_observers(observers.global_observers());
                self.verdict.is_personal |= !observers.entity_component_observers().is_empty();
            }
        }
    }

    fn ask_hooks(&mut self, moments: Moments, component: ComponentId) {
        let Some(info) = self.world.components().get_info(component) else {
            return self.hear(|_| false);
        };
        let mut hooks = Moments::hooked(info) & moments;
        // A reused entity's relationships are inserted again, and what dies with it is despawned. So
        // their hooks miss nothing.
        if let (Subject::Reuse, Some(link)) = (self.verdict.subject, info.relationship_accessor()) {
            hooks -= Moments::REPLACEMENT;
            if link.linked_spawn() && relations::is_list(link) {
                hooks -= Moments::DESPAWN;
            }
        }
        if hooks.is_empty() {
            return;
        }
        let is_parent = info.type_id() == Some(TypeId::of::<Children>());
        if is_parent || info.type_id() == Some(TypeId::of::<ChildOf>()) {
            self.verdict.links = true;
            // Despawns leave the same hierarchy in any order, so there Bevy's hooks need no trust.
            if let Subject::Despawn(_) = self.verdict.subject {
                hooks -= Moments::DISCARD;
                if is_parent {
                    hooks -= Moments::DESPAWN;
                }
            }
        }
        if !hooks.is_empty() {
            let world = self.world;
            self.hear(|trust| trust.covers_hooks(world, component, hooks));
        }
    }

    /// Adds those who see what the hierarchy's hooks do to the other side of the link.
    fn ask_family(&mut self) {
        let children = self.world.component_id::<Children>();
        if let Subject::Despawn(_) = self.verdict.subject {
            // A parent loses `Children` with its last child.
            return self.ask(Moments::REMOVAL, children.as_slice());
        }
        let own = core::mem::take(&mut self.verdict.is_personal);
        for side in [children, self.world.component_id::<ChildOf>()] {
            self.ask(Moments::ARRIVAL | Moments::REMOVAL, side.as_slice());
        }
        // Which entity is on that side, only the bundle's value says.
        if core::mem::replace(&mut self.verdict.is_personal, own) {
            self.hear(|_| false);
        }
    }

    fn ask_entity(&mut self, entity: Entity, moments: Moments, components: &[ComponentId]) {
        for observers in moments.observers(self.world) {
            let by_entity = (components.iter())
                .filter_map(|it| observers.component_observers().get(it))
                .map(|observers| observers.entity_component_observers())
                .chain([observers.entity_observers()]);
            for observers in by_entity.filter_map(|it| it.get(&entity)) {
                self.hear_observers(observers);
            }
        }
    }
}
