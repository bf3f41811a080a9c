//! Why a closure was not given what it asked for.

use std::fmt;

use crate::host::{self, Entity};

/// Why a closure that borrows components was not called.
pub(crate) enum Refusal {
    NoEntity,
    NoComponent(&'static str),
    Conflict(Conflict),
}

/// A borrow that would overlap another, or would not be safe for another reason.
#[cfg_attr(not(segue_tables), expect(dead_code, reason = "its closures do not nest"))]
pub(crate) enum Conflict {
    NamedTwice(&'static str),
    EntityIsLent(Entity),
    ResourceIsLent(&'static str),
    WorldIsLent,
    InsideWith,
    WorldIsDamaged,
}

impl From<Conflict> for Refusal {
    #[inline]
    fn from(conflict: Conflict) -> Self {
        Self::Conflict(conflict)
    }
}

impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NamedTwice(name) => write!(
                f,
                "the closure borrows the component `{name}` twice; name each component once"
            ),
            Self::EntityIsLent(entity) => write!(
                f,
                "{entity:?} is already borrowed by an outer `with` closure; \
                 name all its components in one closure, or take only `&` in both"
            ),
            Self::ResourceIsLent(name) => write!(
                f,
                "the resource `{name}` is already borrowed by an outer closure; use that borrow"
            ),
            Self::WorldIsLent => f.write_str(host::WORLD_IS_LENT),
            Self::WorldIsDamaged => f.write_str(
                "an earlier panic interrupted the ECS and left the world half changed, so it cannot \
                 be used any more; do not let a component's `Drop` or `Clone` panic",
            ),
            Self::InsideWith => f.write_str(host::INSIDE_WITH),
        }
    }
}
