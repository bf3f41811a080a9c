//! What behaviours are called, in reports and in inspection.

use super::Runtime;
use crate::fiber::{Fiber, Flags, FrameView};

/// The function or type in a type's name: `flash` in `game::flash<u8>::{{closure}}`.
fn short_name(type_name: &'static str) -> &'static str {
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

/// If this is the type of a repeat, an `after` or a tween, the function that wrote its closure.
fn maker_of_repeat(type_name: &'static str) -> Option<&'static str> {
    let path = ["segue::compose::repeat::", "segue::compose::tween::"]
        .into_iter()
        .find_map(|module| type_name.strip_prefix(module))?;
    let arguments = path.split_once('<')?.1.strip_suffix(">::{{closure}}")?;
    // The closure is the last argument.
    let mut depth = 0;
    let start = arguments.rfind(|symbol| {
        depth += i32::from(symbol == '>') - i32::from(symbol == '<');
        depth == 0 && symbol == ','
    });
    Some(short_name(arguments[start.map_or(0, |comma| comma + 1)..].trim_start()))
}

/// The type of the behaviour in a frame. The wrapper of a task or a script goes by the name of what it wraps.
fn type_name_of(frame: &FrameView) -> &'static str {
    let name = (frame.name)();
    let wrapped = ["segue::message::task::Reporting<", "segue::save::stepped::Stepped<"]
        .into_iter()
        .find_map(|wrapper| name.strip_prefix(wrapper));
    wrapped.and_then(|wrapped| wrapped.strip_suffix('>')).unwrap_or(name)
}

/// What the behaviour in a frame is called.
pub(super) fn frame_name(frame: &FrameView) -> &'static str {
    let type_name = type_name_of(frame);
    match short_name(type_name) {
        name if !type_name.starts_with("segue::") => name,
        "YieldInstruction" => "wait",
        "timeout_with" => "timeout",
        "Boxed" => "boxed",
        "Job" => "job",
        "Next" => "Signal::next",
        "wait" => "Latch::wait",
        "Recv" => "Channel::recv",
        "NextKept" => "Subscription::next",
        "Acquire" => "Semaphore::acquire",
        "Outcome" => "Task::wait",
        name => name,
    }
}

impl Runtime {
    /// The name that a fiber was given, or else that of its bottom frame.
    pub(super) fn name_of(&self, fiber: &Fiber) -> &'static str {
        let given = fiber.is(Flags::LABELLED).then(|| self.labels.of(fiber.id()).name).flatten();
        given.unwrap_or_else(|| {
            let frames = fiber.stack.frames();
            let Some(bottom) = frames.first() else { return "wait" };
            let maker = maker_of_repeat(type_name_of(bottom)).filter(|_| !fiber.is(Flags::ARM));
            maker.unwrap_or_else(|| frame_name(bottom))
        })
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
