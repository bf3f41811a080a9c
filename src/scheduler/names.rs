//! What behaviours are called, in reports and in inspection.

use super::Scheduler;
use super::slot::Flags;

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

/// If this is the type of an `every`, `every_pass` or `tween`, the function that wrote its closure.
fn maker_of_repeat(type_name: &'static str) -> Option<&'static str> {
    let arguments =
        type_name.strip_prefix("segue::compose::repeat::")?.strip_suffix(">::{{closure}}")?;
    // The closure is the last argument.
    let mut depth = 0;
    let start = arguments.rfind(|symbol| {
        depth += i32::from(symbol == '>') - i32::from(symbol == '<');
        depth == 0 && symbol == ','
    })?;
    Some(short_name(arguments[start + 1..].trim_start()))
}

/// What a behaviour of this type is called.
pub(super) fn behaviour_name(type_name: &'static str) -> &'static str {
    match short_name(type_name) {
        name if !type_name.starts_with("segue::") => name,
        "YieldInstruction" => "wait",
        "Boxed" => "boxed",
        "Timeout" => "timeout",
        "Job" => "job",
        "Next" => "Signal::next",
        "wait" => "Latch::wait",
        "recv" => "Channel::recv",
        name => name,
    }
}

impl Scheduler {
    pub(super) fn frame_name(&self, site: u32) -> &'static str {
        behaviour_name((self.sites[site].frame_type.name)())
    }

    /// The name of the behaviour that a fiber's top frame runs.
    #[cfg(feature = "tracing")]
    pub(super) fn top_name(&self, fiber: u32) -> &'static str {
        let slot = &self.slots[fiber];
        let alarm = self.alarms_of(slot).next().filter(|alarm| alarm.is_on(slot.top().block));
        match alarm.and_then(|alarm| alarm.frame) {
            Some((_, inner)) => behaviour_name((inner.name)()),
            None if self.link(slot.top()).is_some() => self.frame_name(slot.site),
            None => self.name_of(fiber),
        }
    }

    /// The name that a fiber was given, or that of its first frame.
    pub(super) fn name_of(&self, fiber: u32) -> &'static str {
        let slot = &self.slots[fiber];
        let given = self.details.get(slot.detail).and_then(|detail| detail.name);
        given.unwrap_or_else(|| {
            let site = self.frames(slot).last().map_or(slot.site, |first| first.site);
            let type_name = (self.sites[site].frame_type.name)();
            let is_started = !slot.flags.has(Flags::ARM);
            maker_of_repeat(type_name)
                .filter(|_| is_started)
                .unwrap_or_else(|| self.frame_name(site))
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
