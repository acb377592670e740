//! Where in the game a change was made: its system, and its line.

use core::{panic::Location, ptr};

/// Who recorded a set of changes, and under which ordering rule.
pub struct Origin {
    /// The system's path, or nothing where it is unknown.
    pub system: &'static str,
    /// Whether the attribute says `relaxed`.
    pub relaxed: bool,
    /// Whether the system looks like an observer.
    pub observes: bool,
}

impl Origin {
    pub(crate) const UNKNOWN: &'static Self = &Self {
        system: "",
        relaxed: false,
        observes: false,
    };

    #[inline]
    pub(crate) fn site(
        &self,
        operation: &'static str,
        location: &'static Location<'static>,
    ) -> Site {
        Site {
            system: self.system,
            location,
            operation,
        }
    }
}

/// The line of a call. One that is quiet about dead entities has none.
pub(crate) type Caller = Option<&'static Location<'static>>;

/// The line of a change, or of each part of a chain.
#[derive(Clone, Copy)]
pub(crate) enum Callers {
    One(Caller),
    Chain(&'static [Caller]),
}

impl Callers {
    pub(crate) const QUIET: Self = Self::One(None);

    /// Tells this call from others of its type. It is zero, or aligned like a pointer.
    #[inline]
    pub(crate) fn address(self) -> usize {
        match self {
            Self::One(caller) => caller.map_or(0, |location| ptr::from_ref(location).addr()),
            Self::Chain(callers) => callers.as_ptr().addr(),
        }
    }

    /// The line of the first part that has one.
    #[inline]
    pub(crate) fn first(self) -> Caller {
        match self {
            Self::One(caller) => caller,
            Self::Chain(callers) => callers.iter().find_map(|&it| it),
        }
    }

    pub(super) fn of_part(self, part: usize) -> Caller {
        match self {
            Self::One(caller) => caller,
            Self::Chain(callers) => *callers.get(part)?,
        }
    }
}

/// A call in the user's code.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Site {
    pub(crate) system: &'static str,
    pub(crate) location: &'static Location<'static>,
    pub(crate) operation: &'static str,
}
