//! Whether a bundle has an effect, such as spawning children.

use core::{any::type_name, marker::PhantomData};

use bevy_ecs::bundle::{Bundle, DynamicBundle, NoBundleEffect};

/// What a bundle does once its components are written.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// Nothing.
    None,
    /// Only what `SpawnBundle` generates, which tells of its optional fields.
    Derived,
    /// Anything else.
    Other,
}

impl Effect {
    /// Generic code cannot ask for `NoBundleEffect`, and an effect can be zero-sized. A name made
    /// of nothing but empty tuples is proof of no effect; any other name costs speed at worst.
    pub(crate) fn of<B: Bundle>() -> Self {
        let name = type_name::<B::Effect>();
        if name.bytes().all(|byte| TUPLE.contains(&char::from(byte))) {
            Self::None
        } else {
            Self::named(name)
        }
    }

    fn named(name: &str) -> Self {
        let derived = type_name::<OptionalFieldOrChildren>();
        if name == derived || name.split(TUPLE).all(|it| it.is_empty() || it == derived) {
            Self::Derived
        } else {
            Self::Other
        }
    }
}

const TUPLE: [char; 4] = ['(', ')', ',', ' '];

/// The effect of an archetype that has an optional field, or a field with an effect.
pub struct OptionalFieldOrChildren;

/// Implemented for nothing. It is what rustc finds missing when a batch is given such an archetype.
#[diagnostic::on_unimplemented(
    message = "an archetype with an optional field, or with children, cannot be part of a batch \
               call",
    label = "`spawn_batch` and `insert_batch` would lose those",
    note = "call `spawn` or `insert` in a loop instead, which `#[deferred]` batches"
)]
pub trait FitsBatch {}

impl NoBundleEffect for OptionalFieldOrChildren where for<'any> &'any (): FitsBatch {}

/// Asks a concrete type whether it has an effect: the inherent constant exists only if it has none.
///
/// An archetype cannot name `<Field as DynamicBundle>::Effect`, since the field's type may be
/// private while the archetype is public.
pub struct EffectOf<T>(PhantomData<T>);

impl<T: DynamicBundle<Effect: NoBundleEffect>> EffectOf<T> {
    /// Shadows [`AssumeEffect::EXISTS`].
    pub const EXISTS: bool = false;
}

/// The other half of [`EffectOf`].
pub trait AssumeEffect: sealed::Sealed {
    /// Whether the type has an effect.
    const EXISTS: bool = true;
}

impl<T> AssumeEffect for EffectOf<T> {}

/// Turns the answer of [`EffectOf`] into a type.
pub trait EffectIf<const EXISTS: bool>: sealed::Sealed {
    /// The archetype's effect.
    type Effect;
}

impl EffectIf<true> for () {
    type Effect = OptionalFieldOrChildren;
}

impl EffectIf<false> for () {
    type Effect = ();
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for () {}
    impl<T> Sealed for super::EffectOf<T> {}
}
