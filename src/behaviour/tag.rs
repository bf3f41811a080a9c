use std::any::TypeId;
use std::fmt::{self, Debug};
use std::hash::{Hash, Hasher};
use std::mem::MaybeUninit;

use super::CoroutineId;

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

type Storage = MaybeUninit<[u64; 2]>;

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
pub struct Tag {
    /// Holds a value of the type that `kind` was made for.
    value: Storage,
    kind: &'static Kind,
}

struct Kind {
    type_id: TypeId,
    eq: fn(&Tag, &Tag) -> bool,
    hash: fn(&Tag, &mut dyn Hasher),
    fmt: fn(&Tag, &mut fmt::Formatter<'_>) -> fmt::Result,
}

impl Tag {
    fn get<T: TagValue>(&self) -> Option<T> {
        // SAFETY: `kind` says that `from` wrote a `T` here, and a `T` is `Copy`.
        (self.kind.type_id == TypeId::of::<T>())
            .then(|| unsafe { self.value.as_ptr().cast::<T>().read_unaligned() })
    }
}

impl<T: TagValue> From<T> for Tag {
    #[inline]
    fn from(tag: T) -> Self {
        const { assert!(size_of::<T>() <= size_of::<Storage>(), "a tag takes at most 16 bytes") };
        let mut value = Storage::uninit();
        // SAFETY: the assertion shows that a `T` fits, and the write needs no alignment.
        unsafe { value.as_mut_ptr().cast::<T>().write_unaligned(tag) };
        let kind = const {
            &Kind {
                type_id: TypeId::of::<T>(),
                eq: |a, b| a.get::<T>() == b.get::<T>(),
                hash: |tag, mut state| tag.get::<T>().hash(&mut state),
                fmt: |tag, f| tag.get::<T>().map_or(Ok(()), |value| value.fmt(f)),
            }
        };
        Self { value, kind }
    }
}

impl PartialEq for Tag {
    fn eq(&self, other: &Self) -> bool {
        (self.kind.eq)(self, other)
    }
}

impl Eq for Tag {}

impl Hash for Tag {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.kind.hash)(self, state);
    }
}

impl Debug for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (self.kind.fmt)(self, f)
    }
}
