//! The call in the game that a change comes from.

use core::{
    hash::{Hash, Hasher},
    panic::Location,
    ptr,
};

use super::Shape;

/// Who recorded a set of changes, and under which ordering rule.
pub struct Origin {
    /// The system's path, or nothing where it is unknown.
    pub system: &'static str,
    /// Whether the attribute says `relaxed`.
    pub relaxed: bool,
}

impl Default for &Origin {
    fn default() -> Self {
        Origin::UNKNOWN
    }
}

impl Origin {
    pub(crate) const UNKNOWN: &'static Self = &Self::named("");

    pub(crate) const fn named(system: &'static str) -> Self {
        let relaxed = false;
        Self { system, relaxed }
    }

    pub(crate) fn site(&self, operation: &'static str, location: Caller) -> Site {
        Site {
            system: self.system,
            location,
            operation,
        }
    }
}

/// The line of a call, if it has one.
pub(crate) type Caller = Option<&'static Location<'static>>;

/// A call, as the messages and the report name it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Site {
    pub(crate) system: &'static str,
    pub(crate) location: Caller,
    pub(crate) operation: &'static str,
}

/// All that the changes from one call have in common.
#[derive(Clone, Copy)]
pub(crate) struct Call {
    pub(crate) shape: &'static Shape,
    pub(crate) origin: &'static Origin,
    pub(crate) line: Caller,
    /// For a chain, the line of each part that reports a dead entity.
    pub(crate) chain: &'static [Caller],
    /// Whether a change that is no chain reports one.
    pub(crate) is_loud: bool,
}

impl Call {
    /// A quiet one, of no system.
    #[inline]
    pub(crate) const fn new(shape: &'static Shape, line: Caller) -> Self {
        Self {
            shape,
            origin: Origin::UNKNOWN,
            line,
            chain: &[],
            is_loud: false,
        }
    }

    /// The line of this part, if it reports a dead entity.
    pub(crate) fn caller(&self, part: usize) -> Caller {
        let own = self.line.filter(|_| self.is_loud);
        self.chain.get(part).map_or(own, |&it| it)
    }

    pub(crate) fn site(&self) -> Site {
        self.origin.site(self.shape.kind.name(), self.line)
    }

    /// Two copies of one constant may differ in their address, which costs only another lane. The
    /// calls that one macro writes share a line.
    #[inline]
    fn identity(&self) -> impl Eq + Hash {
        let line = self.line.map(ptr::from_ref);
        let (shape, origin) = (ptr::from_ref(self.shape), ptr::from_ref(self.origin));
        (line, shape, origin, self.chain.as_ptr(), self.is_loud)
    }
}

impl PartialEq for Call {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Call {}

impl Hash for Call {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}
