//! The lines on which the inserts of a chain were written, for messages.

use core::panic::Location;

/// Where the inserts of a chain were written: `((), first)`, then `(((), first), second)`.
///
/// A `try_insert` has `()` for its location.
pub trait Callers: Send + 'static {
    /// The location of the insert that has `later` inserts after it, unless that is a `try_insert`.
    fn get(&self, later: usize) -> Option<&'static Location<'static>>;

    /// The last location, which tells this chain from others of its type.
    fn last(&self) -> Option<&'static Location<'static>>;
}

impl Callers for () {
    fn get(&self, _: usize) -> Option<&'static Location<'static>> {
        None
    }

    #[inline]
    fn last(&self) -> Option<&'static Location<'static>> {
        None
    }
}

impl<S: Callers> Callers for (S, &'static Location<'static>) {
    fn get(&self, later: usize) -> Option<&'static Location<'static>> {
        later
            .checked_sub(1)
            .map_or(Some(self.1), |later| self.0.get(later))
    }

    #[inline]
    fn last(&self) -> Option<&'static Location<'static>> {
        Some(self.1)
    }
}

impl<S: Callers> Callers for (S, ()) {
    fn get(&self, later: usize) -> Option<&'static Location<'static>> {
        self.0.get(later.checked_sub(1)?)
    }

    #[inline]
    fn last(&self) -> Option<&'static Location<'static>> {
        self.0.last()
    }
}
