use std::any::Any;
use std::fmt::{self, Debug};
use std::hash::{Hash, Hasher};

use super::{CoroutineId, OwnerKey};
use crate::collections::hash_of;
use crate::raw::{Describes, InlineValue};

/// Holds for types with no id, entity or [`Tag`] inside. It keeps the conversions to `Tag` and
/// `Target` from overlapping, and stops an `Option<CoroutineId>` from passing as a tag.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be part of a tag",
    note = "a target is a `CoroutineId`, an `Entity`, a tag or `(Entity, tag)`; unwrap an `Option` first",
    note = "to make an entity part of a tag, use `Tag::of(entity, value)`"
)]
#[expect(unnameable_types, reason = "it seals `TagValue`")]
pub auto trait Plain {}

impl !Plain for CoroutineId {}
impl !Plain for Tag {}

/// What a [`Tag`] can be made from: a small `Copy` value that has no entity, id or tag inside.
pub trait TagValue: Plain + Copy + Eq + Hash + Debug + Send + Sync + 'static {}

impl<T: Plain + Copy + Eq + Hash + Debug + Send + Sync + 'static> TagValue for T {}

/// A label for stopping, pausing or slowing several coroutines at once.
///
/// Make one from a `&'static str`, or from a value of your own type that derives `Clone, Copy,
/// PartialEq, Eq, Hash, Debug` and takes at most 16 bytes. Values of different types never match. To make an entity
/// part of a tag, use [`Tag::of`].
///
/// The value's `Hash` runs once, when the tag is made. Its `Eq` runs whenever the scheduler looks the tag up.
///
/// ```
/// # use segue::Tag;
/// #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
/// enum Layer { Ui, Wave(u32) }
///
/// assert_eq!(Tag::from(Layer::Wave(2)), Tag::from(Layer::Wave(2)));
/// assert_ne!(Tag::from(Layer::Wave(2)), Tag::from(Layer::Wave(3)));
/// assert_ne!(Tag::from(Layer::Ui), Tag::from("Ui"));
/// ```
#[derive(Clone, Copy)]
pub struct Tag {
    value: InlineValue<Methods>,
    /// It is worked out where the type is known, so that it folds to a constant for a constant tag.
    hash: u64,
    /// See `Tag::of`.
    pub(crate) entity: Option<OwnerKey>,
}

/// The traits of the value in a tag.
struct Methods {
    eq: fn(&Tag, &Tag) -> bool,
    fmt: fn(&Tag, &mut fmt::Formatter<'_>) -> fmt::Result,
}

impl<T: TagValue> Describes<T> for Methods {
    const INFO: &'static Self = &Self {
        eq: eq::<T>,
        fmt: |tag, f| tag.value.get::<T>().map_or(Ok(()), |value| value.fmt(f)),
    };
}

#[inline(always)]
fn eq<T: TagValue>(a: &Tag, b: &Tag) -> bool {
    match (a.value.get::<T>(), b.value.get::<T>()) {
        (Some(a), Some(b)) => is_same_text(&a, &b) || a == b,
        _ => false,
    }
}

/// Whether both are the very same string, which is quicker to see than that they are equal.
#[inline(always)]
fn is_same_text(a: &dyn Any, b: &dyn Any) -> bool {
    a.downcast_ref::<&str>()
        .zip(b.downcast_ref::<&str>())
        .is_some_and(|(a, b)| std::ptr::eq(*a, *b))
}

impl<T: TagValue> From<T> for Tag {
    #[inline(always)]
    fn from(tag: T) -> Self {
        Self { value: InlineValue::new(tag), hash: hash_of(tag), entity: None }
    }
}

impl Tag {
    /// The value that it was made from, if that is a `T`.
    #[cfg(feature = "save")]
    pub(crate) fn value<T: TagValue>(self) -> Option<T> {
        self.value.get()
    }

    pub(crate) fn fmt_value(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (self.value.info().fmt)(self, f)
    }

    #[inline]
    pub(crate) fn with_entity(self, entity: Option<OwnerKey>) -> Self {
        Self { entity, ..self }
    }
}

impl PartialEq for Tag {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        (self.value.info().eq)(self, other) && self.entity == other.entity
    }
}

impl Eq for Tag {}

impl Hash for Tag {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash ^ self.entity.map_or(0, |entity| entity.0.get()));
    }
}
