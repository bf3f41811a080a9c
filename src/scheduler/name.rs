//! What behaviours are called, in reports and in inspection.

use std::any::type_name;

use super::Scheduler;
use crate::behaviour::YieldInstruction;
use crate::raw::Name;
use crate::tree::{Flags, Node};

/// Gives every type a name. By default that is the function that made it, or else the type's own.
pub(crate) trait Named {
    fn name() -> Name;
}

impl<B> Named for B {
    default fn name() -> Name {
        short_name(type_name::<B>()).into()
    }
}

impl Named for YieldInstruction {
    fn name() -> Name {
        "wait".into()
    }
}

impl From<&'static str> for Name {
    fn from(name: &'static str) -> Self {
        Self { own: name, started: name }
    }
}

/// The function or type in a type's name: `flash` in `game::flash<u8>::{{closure}}`.
pub(crate) fn short_name(type_name: &'static str) -> &'static str {
    let (mut name, mut start, mut depth) = (type_name, 0, 0);
    let mut previous = ' ';
    for (at, symbol) in type_name.char_indices().chain([(type_name.len(), ':')]) {
        if depth == 0 && matches!(symbol, ':' | '<') {
            let word = &type_name[start..at];
            if word.starts_with(|first: char| first.is_alphabetic() || first == '_') {
                name = word;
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
    name
}

impl<'t> Scheduler<'t> {
    /// The name that a coroutine was given, or else that of the node's behaviour.
    pub fn name_of(self, node: Node<'t>) -> &'static str {
        if node.is(Flags::BARE_WAIT) && node.role() != crate::tree::Role::Wait {
            return YieldInstruction::name().own;
        }
        let Some(anchor) = node.anchor().filter(|_| node.role().is_coroutine()) else {
            return node.name().own;
        };
        let label = self.targets.label_of(&self.targets.anchors[anchor]);
        label.and_then(|label| label.name()).unwrap_or_else(|| node.name().started)
    }
}

#[cfg(test)]
mod tests {
    use super::short_name;

    #[test]
    fn names_the_function_that_made_a_behaviour() {
        assert_eq!(short_name("game::enemies::flash::{{closure}}"), "flash");
        assert_eq!(short_name("segue::race<a::b::{{closure}}, fn() -> u8>::{{closure}}"), "race");
        assert_eq!(
            short_name("<game::Boss as game::Script>::run::{{closure}}::{{closure}}"),
            "run"
        );
        assert_eq!(short_name("game::Patrol<u8>"), "Patrol");
    }
}
