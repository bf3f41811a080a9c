//! Finds a type that a tuple of components has twice. legion may abort the process on such a tuple.

use std::any::type_name;
use std::panic::{AssertUnwindSafe, catch_unwind};

use legion::storage::{ArchetypeSource, IntoComponentSource};

/// The name of a type that the tuple `T` has twice. For any other tuple, this compiles to nothing.
#[inline(always)]
pub(super) fn repeated_component<T>() -> Option<&'static str>
where
    Option<T>: IntoComponentSource,
{
    // Two different types can have the same name. legion's layout panics only if they are one type.
    let layout = || IntoComponentSource::into(None::<T>).layout();
    const { repeated_name(type_name::<T>()) }
        .filter(|_| catch_unwind(AssertUnwindSafe(layout)).is_err())
}

/// The first element that comes again, in a tuple's name such as `(A, B<C, D>, A)`.
const fn repeated_name(tuple: &str) -> Option<&str> {
    let Some((_, mut rest)) = tuple.split_at_checked(1) else { return None };
    while let Some((name, after)) = split_element(rest) {
        let mut later = after;
        while let Some((other, after)) = split_element(later) {
            if is_same(name.as_bytes(), other.as_bytes()) {
                return Some(name);
            }
            later = after;
        }
        rest = after;
    }
    None
}

/// Splits `A, B)` into `A` and `B)`.
const fn split_element(elements: &str) -> Option<(&str, &str)> {
    let (bytes, mut at, mut depth) = (elements.as_bytes(), 0, 0);
    while at < bytes.len() {
        match bytes[at] {
            b',' | b')' if depth == 0 => {
                let rest = elements.split_at(at + 1).1;
                return Some((elements.split_at(at).0, rest.trim_ascii_start()));
            }
            // This passes over the `>` of a function's arrow.
            b'-' => at += 1,
            // A `char` argument may be a bracket.
            b'\'' if at + 2 < bytes.len() && bytes[at + 2] == b'\'' => at += 2,
            b'(' | b'<' | b'[' => depth += 1,
            b')' | b'>' | b']' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
    None
}

const fn is_same(a: &[u8], b: &[u8]) -> bool {
    let mut at = 0;
    while at < a.len() && a.len() == b.len() && a[at] == b[at] {
        at += 1;
    }
    at == a.len() && at == b.len()
}

#[cfg(test)]
mod tests {
    use super::repeated_name;

    #[test]
    fn only_whole_elements_count() {
        assert_eq!(repeated_name("(a::Hp, b::Hp, a::Hp)"), Some("a::Hp"));
        assert_eq!(repeated_name("(fn(u8, u8) -> u8, u8, u8)"), Some("u8"));
        assert_eq!(repeated_name("(K<'>'>, K<'\\''>, R<'_, '_>, K<'>'>)"), Some("K<'>'>"));
        assert_eq!(
            repeated_name("(M<(u8, u8), [u8; 2]>, M<(u8, u8), [u8; 2]>)").map(str::len),
            Some(20)
        );
        for distinct in ["()", "(Hp,)", "(Hp, HpMax)", "(M<u8, u8>, (u8, u8), u8)"] {
            assert_eq!(repeated_name(distinct), None, "{distinct}");
        }
    }
}
