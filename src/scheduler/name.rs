//! What behaviours are called and where they stand in the source, for reports and for inspection.

use std::any::type_name;
use std::panic::Location;
use std::pin::Pin;

use super::Scheduler;
use crate::behaviour::{CoroutineId, YieldInstruction};
use crate::raw::Name;
use crate::tree::{Flags, Node, Role};

/// The signal, latch, channel, subscription, semaphore or task that a behaviour waits for.
#[derive(Default)]
pub(crate) struct Object {
    pub made_at: Option<&'static Location<'static>>,
    /// Who has taken each permit of a semaphore, if a coroutine has, and on which line.
    pub permits: Vec<(Option<CoroutineId>, &'static Location<'static>)>,
}

impl From<&'static Location<'static>> for Object {
    fn from(made_at: &'static Location<'static>) -> Self {
        Self { made_at: Some(made_at), permits: Vec::new() }
    }
}

/// Gives every type a name. By default that is the function that made it, or else the type's own.
pub(crate) trait Named {
    fn name() -> Name;

    fn object(self: Pin<&mut Self>) -> Option<Object>;
}

impl<B> Named for B {
    default fn name() -> Name {
        Name { title: None, body: type_name::<B>(), maker: type_name::<B>() }
    }

    default fn object(self: Pin<&mut Self>) -> Option<Object> {
        None
    }
}

impl Named for YieldInstruction {
    fn name() -> Name {
        "wait".into()
    }
}

impl From<&'static str> for Name {
    fn from(title: &'static str) -> Self {
        Self { title: Some(title), body: "", maker: "" }
    }
}

impl Name {
    pub fn own(self) -> &'static str {
        self.title.unwrap_or_else(|| split_name(self.body).1)
    }

    /// What a coroutine that was started with it is called.
    pub fn started(self) -> &'static str {
        if self.has_users_code() { split_name(self.maker).1 } else { self.own() }
    }

    fn has_users_code(self) -> bool {
        !self.maker.is_empty() && !self.maker.starts_with(concat!(env!("CARGO_CRATE_NAME"), "::"))
    }
}

/// The function or type in a type's name, with and without its path: `game::flash` and `flash` in
/// `game::flash<u8>::{{closure}}`.
fn split_name(type_name: &'static str) -> (&'static str, &'static str) {
    let (mut names, mut start, mut depth) = ((type_name, type_name), 0, 0);
    let mut previous = ' ';
    for (at, symbol) in type_name.char_indices().chain([(type_name.len(), ':')]) {
        if depth == 0 && matches!(symbol, ':' | '<') {
            let word = &type_name[start..at];
            if word.starts_with(|first: char| first.is_alphabetic() || first == '_') {
                names = (&type_name[..at], word);
            }
            start = at + 1;
        }
        if symbol == '<' {
            depth += 1;
        } else if symbol == '>' && previous != '-' {
            depth -= 1;
            start = at + 1;
        }
        previous = symbol;
    }
    names
}

/// The user's behaviour that a step is counted for. A step of a condition or of a race counts for the behaviour around it, and
/// one of a tween or a repeat for the function that wrote its closure. It is quick to make, since it parses no names.
#[derive(Clone, Copy)]
pub(crate) struct Author {
    name: Name,
    /// The name that its coroutine was given, and the `Name::maker` of that coroutine's behaviour.
    label: Option<(&'static str, &'static str)>,
}

impl Author {
    /// Two authors that have the same key have the same `names`.
    pub fn key(self) -> [usize; 4] {
        let (label, root) = self.label.unwrap_or_default();
        [self.name.title.unwrap_or(self.name.body), self.name.maker, label, root]
            .map(|text| text.as_ptr().addr().wrapping_add(text.len() << 20))
    }

    /// A path that tells it from others of the same name, and that name.
    pub fn names(self) -> (&'static str, &'static str) {
        let path = split_name(self.name.maker).0;
        match self.label {
            Some((label, root)) if split_name(root).0 == path => ("", label),
            _ => (path, self.name.started()),
        }
    }
}

impl Node<'_> {
    /// Whether it runs the `Saved::run` of a script. Reports show it and the script's root as one.
    #[inline]
    pub fn is_script_body(self) -> bool {
        self.is(Flags::SAVED) && self.parent().is_some_and(|parent| parent.role() == Role::Root)
    }

    /// The line that started or awaited it.
    pub fn location(self) -> &'static Location<'static> {
        match self.parent().filter(|_| !self.role().is_coroutine()) {
            Some(root) if self.is_script_body() => root.location(),
            Some(parent) => parent.waits_at(),
            None => self.started_at().unwrap_or(self.waits_at()),
        }
    }
}

impl<'t> Scheduler<'t> {
    fn label_of(self, node: Node<'t>) -> Option<&'static str> {
        self.targets.label_of(&self.targets.anchors[self.coroutine_of(node)?])?.name()
    }

    /// The name that a coroutine was given, or else that of the node's behaviour.
    pub fn name_of(self, node: Node<'t>) -> &'static str {
        if node.is(Flags::BARE_WAIT) && node.role() != Role::Wait {
            YieldInstruction::name().own()
        } else if node.role().is_coroutine() || node.is_script_body() {
            self.label_of(node).unwrap_or_else(|| node.name().started())
        } else {
            node.name().own()
        }
    }

    pub fn author_of(self, mut node: Node<'t>) -> Author {
        let label = self.label_of(node);
        while !(node.role().is_coroutine() || node.is_script_body() || node.name().has_users_code())
            && let Some(parent) = node.parent()
        {
            node = parent;
        }
        let root = || match self.coroutine_of(node).map(|root| self.node_of(root)) {
            Some(root) if !node.is_script_body() => root,
            _ => node,
        };
        Author { name: node.name(), label: label.map(|label| (label, root().name().maker)) }
    }

    /// The object that a blocked node waits for.
    pub fn object_of(self, node: Node<'t>) -> Option<Object> {
        match node.is(Flags::SAVED) {
            true => self.object_of_script(node),
            false => Some(*node.describe()?.downcast().ok()?),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::split_name;

    #[test]
    fn names_the_function_that_made_a_behaviour() {
        let name = |type_name| split_name(type_name).1;
        assert_eq!(split_name("game::ai::flash<u8>::{{closure}}"), ("game::ai::flash", "flash"));
        assert_eq!(name("segue::race<a::b::{{closure}}, fn() -> u8>::{{closure}}"), "race");
        assert_eq!(name("<game::Boss as game::Script>::run::{{closure}}::{{closure}}"), "run");
        assert_eq!(name("game::Patrol<u8>"), "Patrol");
    }
}
