//! The sequences of bundle types that have been merged, as a tree in which each adds one type.

use core::{any::TypeId, ops::Index};

use bevy_ecs::{bundle::BundleId, component::ComponentId, prelude::*};

use super::{
    row::{Block, Cell},
    slots::{self, Slot},
};
use crate::{
    bundle::{BundleType, Effect},
    plan::{Audience, ChangeOrder, Subject, Verdict},
};

/// Slots are few, so a recipe gets one only when it has made this many entities.
const BUSY: usize = 16;
/// However small the entity, an archetype move costs as much as moving this many components.
const MIN_MOVE: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct RecipeId(u32);

impl RecipeId {
    pub(super) const EMPTY: Self = Self(0);
}

/// A bundle's id, and the recipe with that bundle added. `None` if it can never be added.
type Step = Option<(BundleId, RecipeId)>;

/// A sequence of bundle types, and the layout of a row that is made from them.
pub(super) struct Recipe {
    cells: Box<[Cell]>,
    /// The component of each cell.
    pub(super) ids: Box<[ComponentId]>,
    /// The first cell of the last bundle.
    last: usize,
    blocks: usize,
    /// About how many components an entity of it has, required ones included.
    width: usize,
    /// How many components would be moved if its bundles arrived one by one.
    pub(super) saved: usize,
    /// The effect of the last bundle.
    pub(super) effect: Effect,
    /// Who sees the last bundle, unless anybody does.
    verdict: Option<Verdict>,
    /// The epoch of that verdict.
    judged: u64,
    /// The last epoch in which that verdict held for any entity, if the last bundle has no effect.
    plain_in: u64,
    /// What each further type leads to.
    next: Vec<(TypeId, Step)>,
    uses: usize,
    slot: Option<&'static Slot>,
}

impl Recipe {
    fn new(cells: Vec<Cell>, last: usize, effect: Effect) -> Self {
        Self {
            blocks: end_of(&cells).div_ceil(size_of::<Block>()),
            ids: cells.iter().map(|cell| cell.id).collect(),
            cells: cells.into(),
            last,
            width: 0,
            saved: 0,
            effect,
            verdict: None,
            judged: 0,
            plain_in: 0,
            next: Vec::new(),
            uses: 0,
            slot: None,
        }
    }

    #[inline]
    pub(super) fn cells(&self) -> &[Cell] {
        &self.cells
    }

    #[inline]
    pub(super) fn last_cells(&self) -> &[Cell] {
        &self.cells[self.last..]
    }

    #[inline]
    pub(super) fn blocks(&self) -> usize {
        self.blocks
    }

    /// What adding `bundle` leads to, if that has been tried before.
    #[inline(always)]
    fn known_step(&self, bundle: &BundleType) -> Option<&Step> {
        let (_, step) = self.next.iter().find(|(ty, _)| *ty == bundle.id)?;
        Some(step)
    }

    #[inline]
    pub(super) fn links(&self) -> bool {
        self.verdict.is_some_and(|verdict| verdict.links)
    }
}

fn end_of(cells: &[Cell]) -> usize {
    cells.last().map_or(0, |cell| cell.offset + cell.size)
}

/// Every recipe that a world has met. The first is the empty one.
pub(super) struct Recipes {
    all: Vec<Recipe>,
    /// Goes up whenever the watchers may have changed. A permission holds only in the epoch in
    /// which it was given.
    epoch: u64,
    /// A refusal is always safe, so it holds for a whole flush. This is that flush's first epoch.
    flush: u64,
    /// Whether the world allows merging at all, once that has been asked in this epoch.
    enabled: Option<bool>,
}

impl Default for Recipes {
    fn default() -> Self {
        Self {
            all: vec![Recipe::new(Vec::new(), 0, Effect::None)],
            epoch: 1,
            flush: 1,
            enabled: None,
        }
    }
}

impl Recipes {
    #[inline]
    pub(super) fn doubt(&mut self) {
        self.epoch += 1;
        self.enabled = None;
    }

    pub(super) fn forget(&mut self) {
        self.doubt();
        self.flush = self.epoch;
    }

    /// The recipe with `bundle` added, if nobody could tell that it arrives on `target` with
    /// others.
    #[inline(always)]
    pub(super) fn extend(
        &mut self,
        world: &mut World,
        from: RecipeId,
        bundle: &BundleType,
        target: Entity,
    ) -> Option<RecipeId> {
        let (bundle, id) = self.step(world, from, bundle)?;
        let recipe = &self[id];
        let is_plain = |verdict: &Verdict| recipe.judged == self.epoch && !verdict.is_personal();
        (recipe.verdict.as_ref().is_some_and(is_plain) || self.allows(world, id, bundle, target))
            .then_some(id)
    }

    /// [`extend`](Self::extend), where that has been allowed on any entity, and there is no effect.
    #[inline(always)]
    pub(super) fn extend_known(&self, from: RecipeId, bundle: &BundleType) -> Option<RecipeId> {
        let (_, id) = (*self[from].known_step(bundle)?)?;
        (self[id].plain_in == self.epoch).then_some(id)
    }

    /// The bundle's id and the recipe with it added, whoever watches. It must be sure to land,
    /// since this registers it.
    #[inline(always)]
    pub(super) fn step(&mut self, world: &mut World, from: RecipeId, bundle: &BundleType) -> Step {
        match self[from].known_step(bundle) {
            Some(&step) => step,
            None => self.add(world, from, bundle),
        }
    }

    /// Whether the world allows merging at all.
    pub(super) fn is_enabled(&mut self, world: &World) -> bool {
        // Merging skips archetypes, and a query goes through them in the order of their creation.
        let ask = || !ChangeOrder::is_exact(world) && !slots::is_spoiled(world);
        *self.enabled.get_or_insert_with(ask)
    }

    #[inline(never)]
    fn allows(&mut self, world: &World, id: RecipeId, bundle: BundleId, target: Entity) -> bool {
        let recipe = &self[id];
        if recipe.judged != self.epoch && (recipe.verdict.is_some() || recipe.judged < self.flush) {
            let enabled = recipe.effect != Effect::Other && self.is_enabled(world);
            let recipe = &mut self.all[id.0 as usize];
            let verdict = enabled.then(|| Subject::Insert(bundle).judge(world));
            recipe.verdict = verdict.filter(|it| it.audience() != Audience::Anybody);
            recipe.judged = self.epoch;
            if recipe.effect == Effect::None && recipe.verdict.is_some_and(|it| !it.is_personal()) {
                recipe.plain_in = self.epoch;
            }
        }
        (self[id].verdict).is_some_and(|it| it.audience_of(world, target) != Audience::Anybody)
    }

    #[cold]
    fn add(&mut self, world: &mut World, from: RecipeId, bundle: &BundleType) -> Step {
        let effect = (bundle.effect)();
        let next = (bundle.id_in(world))
            .or_else(|| bundle.register(world, &|_, _| true))
            .and_then(|id| {
                let cells = lay_out(world, self[from].cells(), id)?;
                let before = &self[from];
                let moved = if from == RecipeId::EMPTY {
                    0
                } else {
                    before.width.max(MIN_MOVE)
                };
                self.all.push(Recipe {
                    width: before.width + Subject::Insert(id).components(world).len(),
                    saved: before.saved + moved,
                    ..Recipe::new(cells, before.cells.len(), effect)
                });
                Some((id, RecipeId(self.all.len() as u32 - 1)))
            });
        self.all[from.0 as usize].next.push((bundle.id, next));
        next
    }

    /// Notes that `uses` more rows of this recipe are to be written, and returns its slot.
    #[inline]
    pub(super) fn slot(
        &mut self,
        world: &mut World,
        id: RecipeId,
        uses: usize,
    ) -> Option<&'static Slot> {
        let recipe = &mut self.all[id.0 as usize];
        if recipe.uses < BUSY {
            // A spoiled world has no other way to write a row whole.
            recipe.uses += if slots::is_spoiled(world) { BUSY } else { uses };
            if recipe.uses >= BUSY {
                recipe.slot = slots::claim(world, &recipe.ids);
            }
        }
        recipe.slot
    }
}

impl Index<RecipeId> for Recipes {
    type Output = Recipe;

    #[inline]
    fn index(&self, id: RecipeId) -> &Recipe {
        &self.all[id.0 as usize]
    }
}

/// The cells with those of `bundle` after them, unless a component repeats or cannot be aligned.
fn lay_out(world: &World, cells: &[Cell], bundle: BundleId) -> Option<Vec<Cell>> {
    let mut cells = cells.to_vec();
    for id in world.bundles().get(bundle)?.iter_explicit_components() {
        let info = world.components().get_info(id)?;
        if info.layout().align() > align_of::<Block>() || cells.iter().any(|cell| cell.id == id) {
            return None;
        }
        cells.push(Cell::after(end_of(&cells), id, info));
    }
    Some(cells)
}
