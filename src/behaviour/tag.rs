use std::fmt::{self, Debug};
use std::hash::{Hash, Hasher};

use super::CoroutineId;
use crate::collections::hash_of;
use crate::raw::{Describes, InlineValue};

/// Holds for types with no id, entity or [`Tag`] inside. It keeps the conversions to `Tag` and
/// `Target` from overlapping, and stops an `Option<CoroutineId>` from passing as a tag.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be part of a tag",
    note = "a target is a `CoroutineId`, an `Entity`, a tag or `(Entity, tag)`; unwrap an `Option` first"
)]
pub auto trait Plain {}

impl !Plain for CoroutineId {}
impl !Plain for Tag {}

/// What a tag can be made from.
pub trait TagValue: Plain + Copy + Eq + Hash + Debug + Send + Sync + 'static {}

impl<T: Plain + Copy + Eq + Hash + Debug + Send + Sync + 'static> TagValue for T {}

/// A label for stopping, pausing or slowing several coroutines at once.
///
/// Make one from a `&'static str`, or from a value of your own type that derives `Clone, Copy,
/// PartialEq, Eq, Hash, Debug` and takes at most 16 bytes. Values of different types never match.
///
/// ```
/// use segue::Tag;
///
/// #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
/// enum Layer { Ui, Wave(u32) }
///
/// assert_eq!(Tag::from(Layer::Wave(2)), Tag::from(Layer::Wave(2)));
/// assert_ne!(Tag::from(Layer::Wave(2)), Tag::from(Layer::Wave(3)));
/// assert_ne!(Tag::from(Layer::Ui), Tag::from("Ui"));
/// ```
#[derive(Clone, Copy)]
pub struct Tag(InlineValue<Methods>);

/// The traits of the value in a tag.
struct Methods {
    eq: fn(&Tag, &Tag) -> bool,
    hash: fn(&Tag) -> u64,
    fmt: fn(&Tag, &mut fmt::Formatter<'_>) -> fmt::Result,
}

impl<T: TagValue> Describes<T> for Methods {
    const INFO: &'static Self = &Self {
        eq: |a, b| a.0.get::<T>() == b.0.get::<T>(),
        hash: |tag| tag.0.get::<T>().map_or(0, hash_of),
        fmt: |tag, f| tag.0.get::<T>().map_or(Ok(()), |value| value.fmt(f)),
    };
}

impl<T: TagValue> From<T> for Tag {
    #[inline]
    fn from(tag: T) -> Self {
        Self(InlineValue::new(tag))
    }
}

#[cfg(feature = "save")]
impl Tag {
    /// The string that it was made from, if it was.
    pub(crate) fn text(self) -> Option<&'static str> {
        self.0.get()
    }
}

impl PartialEq for Tag {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        (self.0.info().eq)(self, other)
    }
}

impl Eq for Tag {}

impl Hash for Tag {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64((self.0.info().hash)(self));
    }
}

impl Debug for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (self.0.info().fmt)(self, f)
    }
}
