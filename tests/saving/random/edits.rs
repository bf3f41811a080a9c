//! Random scripts are saved, edited at random, and loaded. No effect may happen twice, no cleanup may be lost in silence, and no
//! result may be misread.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ops::ControlFlow;

use fastrand::Rng;

use super::seeds;
use crate::game::*;

/// One statement. Its `id` stays the same through the edits.
#[derive(Clone, Debug)]
struct Line {
    id: usize,
    kind: Kind,
}

#[derive(Clone, Debug)]
enum Kind {
    Effect,
    /// An effect that gives its id, as a number or as text.
    Roll {
        is_text: bool,
    },
    Read,
    Defer,
    /// A `defer` whose guard is dropped at once.
    BriefDefer,
    Wait(u32),
    /// The function's number is the child's name.
    Child(usize, Vec<Line>),
    All(Vec<Line>, Vec<Line>),
    On(Vec<Line>),
    /// It keeps a permit until its function ends.
    Acquire,
    TweenFrames(u32),
    Changed,
    EveryPass,
}

thread_local! {
    /// The code of the release that is running, and whether its calls have labels.
    static CODE: RefCell<(Vec<Line>, bool)> = RefCell::default();
    /// The position of the latest top line that has begun.
    static REACHED: Cell<usize> = const { Cell::new(0) };
}

#[derive(Serialize, Deserialize)]
struct Edited;

impl Saved for Edited {
    const NAME: &'static str = "edited";

    fn run(self) -> impl Script<Option<Self>> {
        #[coroutine]
        |_: Sx| {
            yield_from!(run(CODE.with_borrow(|code| code.0.clone()), true));
            None
        }
    }
}

saved!(Audit = "audit", || #[coroutine]
|sx: Sx| {
    let is_free = sx.try_acquire("permit", 1).is_some();
    sx.run(|cx| say(cx, is_free));
});

const FUNCTIONS: usize = 12;
const PERMITS: usize = 50;

fn label(id: usize) -> &'static str {
    const LETTERS: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    &LETTERS[id % 26..id % 26 + 1 + id / 26]
}

fn run(lines: Vec<Line>, is_top: bool) -> impl Script {
    #[coroutine]
    move |sx: Sx| {
        let (mut guards, has_labels) = (Vec::new(), CODE.with_borrow(|code| code.1));
        let mut permits = Vec::new();
        for (at, Line { id, kind }) in lines.into_iter().enumerate() {
            if is_top {
                REACHED.set(at);
            }
            let calls = sx.label(if has_labels { label(id) } else { "" });
            let effect = move |cx| say(cx, format_args!("effect{id}"));
            macro_rules! call {
                ($function:ident, $body:ident, $($name:literal)*) => {
                    $(if $function.to_string() == $name {
                        yield_from!($name: run($body.clone(), false));
                    })*
                };
            }
            match kind {
                Kind::Effect => calls.run(effect),
                Kind::Roll { is_text } => {
                    let rolled = match is_text {
                        true => {
                            calls.run(|cx| (effect(cx), id.to_string()).1).parse().unwrap_or(id)
                        }
                        false => calls.run(|cx| (effect(cx), id).1),
                    };
                    if has_labels && rolled != id {
                        sx.label("misread").run(|cx| say(cx, "misread"));
                    }
                }
                Kind::Read => _ = sx.with(|hp: &Hp| hp.0),
                Kind::Defer | Kind::BriefDefer => {
                    let guard = calls.defer(move |cx| say(cx, format_args!("cleanup{id}")));
                    guards.extend(matches!(kind, Kind::Defer).then_some(guard));
                }
                Kind::Wait(frames) => _ = yield wait::frames(frames),
                Kind::Child(function, body) => {
                    call!(function, body, "0" "1" "2" "3" "4" "5" "6" "7" "8" "9" "10" "11");
                }
                Kind::All(a, b) => _ = yield_from!(all(left(a), right(b))),
                Kind::On(body) => _ = yield_from!(on(sx.entity(), inner(body))),
                Kind::Acquire => {
                    let permit = yield_from!(acquire("permit", PERMITS));
                    permits.push(permit);
                }
                Kind::TweenFrames(count) => yield_from!(tween_frames(count, |_, _| ())),
                Kind::Changed => _ = yield_from!(changed(|cx| cx.frame() / 3)),
                Kind::EveryPass => {
                    yield_from!(every_pass(Phase::LateUpdate, |_| ControlFlow::Break(())))
                }
            }
        }
    }
}

fn left(lines: Vec<Line>) -> impl Script {
    run(lines, false)
}

use {left as right, left as inner};

struct Author {
    rng: Rng,
    ids: usize,
    functions: usize,
    has_labels: bool,
    has_all: bool,
    has_on: bool,
}

impl Author {
    fn new(seed: u64, has_labels: bool) -> Self {
        Self {
            rng: Rng::with_seed(seed),
            ids: 0,
            functions: 0,
            has_labels,
            has_all: false,
            has_on: false,
        }
    }

    fn below(&mut self, end: usize) -> usize {
        self.rng.u32(..end as u32) as usize
    }

    fn with_id(&mut self, kind: Kind) -> Line {
        self.ids += 1;
        Line { id: self.ids, kind }
    }

    fn lines(&mut self, depth: u8) -> Vec<Line> {
        (0..2 + self.below(3 + 2 * usize::from(depth))).map(|_| self.line(depth)).collect()
    }

    fn line(&mut self, depth: u8) -> Line {
        let kind = match self.below(16) {
            0..3 => Kind::Effect,
            3 => Kind::Roll { is_text: self.rng.bool() },
            4 => Kind::Read,
            5 => Kind::Defer,
            6 => Kind::BriefDefer,
            // Without labels, all the calls of one function have the same lines.
            7..10 if !self.has_labels => {
                let function = self.below(3);
                let kinds = [Kind::Effect, Kind::Defer, Kind::Wait(3), Kind::Effect, Kind::Wait(2)];
                Kind::Child(
                    function,
                    kinds[function..].iter().map(|it| self.with_id(it.clone())).collect(),
                )
            }
            7..9 if depth > 0 && self.functions < FUNCTIONS => {
                self.functions += 1;
                Kind::Child(self.functions - 1, self.lines(depth - 1))
            }
            9 if depth > 0 && !std::mem::replace(&mut self.has_all, true) => {
                Kind::All(self.lines(depth - 1), self.lines(0))
            }
            13 if self.has_labels && depth > 0 && !std::mem::replace(&mut self.has_on, true) => {
                Kind::On(self.lines(depth - 1))
            }
            14 => Kind::Acquire,
            15 => [Kind::TweenFrames(3), Kind::Changed, Kind::EveryPass][self.below(3)].clone(),
            _ => Kind::Wait(self.rng.u32(1..5)),
        };
        self.with_id(kind)
    }

    /// Inserts, removes, moves or retypes one line, here or in a child.
    fn edit(&mut self, lines: &mut Vec<Line>) {
        let at = self.below(lines.len() + 1);
        match (self.below(5), lines.get_mut(at).map(|line| &mut line.kind)) {
            (0..3, Some(Kind::Child(_, body) | Kind::All(body, _) | Kind::On(body)))
                if self.has_labels =>
            {
                self.edit(body)
            }
            (0, Some(Kind::Roll { is_text })) => *is_text = !*is_text,
            (1, Some(_)) => _ = lines.remove(at),
            (2 | 3, Some(_)) => {
                let line = lines.remove(at);
                let to = self.below(lines.len() + 1);
                lines.insert(to, line);
            }
            _ => {
                let line = self.line(1);
                lines.insert(at, line);
            }
        }
    }
}

/// How often each effect and cleanup has happened.
#[derive(Clone, Debug, Default, PartialEq)]
struct Tally(BTreeMap<String, u32>);

impl Tally {
    fn add(&mut self, said: &str) {
        for word in said.split_whitespace() {
            *self.0.entry(word.split_once('@').unwrap().0.to_owned()).or_default() += 1;
        }
    }

    fn of(&self, what: &str, id: usize) -> u32 {
        self.0.get(&format!("{what}{id}")).copied().unwrap_or(0)
    }
}

fn release(code: &[Line], has_labels: bool) -> Game {
    CODE.set((code.to_vec(), has_labels));
    Game::new(|co| co.register_script::<Edited>())
}

/// Plays a script for some frames, and gives what happened and a save.
fn begin(code: &[Line], has_labels: bool, frames: usize) -> (Tally, Vec<u8>) {
    let (mut game, mut tally) = (release(code, has_labels), Tally::default());
    let actor = game.actor(1);
    game.co().start_script(actor, Edited);
    tally.add(&game.tenths(frames));
    (tally, game.save(Format::Own))
}

/// The cleanups that are pending in a save.
fn pending(code: &[Line], has_labels: bool, file: &[u8]) -> Tally {
    let (mut game, mut tally) = (release(code, has_labels), Tally::default());
    assert_eq!(game.load(Format::Own, file), Ok(Vec::new()));
    game.co().stop_all();
    tally.add(&game.tenths(1));
    tally
}

/// Loads a save and plays on, with a rollback or a replay in each frame if it `is_disturbed`.
fn go_on(
    game: &mut Game,
    file: &[u8],
    frames: usize,
    is_disturbed: bool,
) -> (String, Vec<Problem>) {
    let (mut problems, mut said) = (game.load(Format::Own, file).unwrap(), game.said());
    for frame in 0..frames {
        if game.co().is_empty() {
            break;
        } else if is_disturbed && frame % 2 == 0 {
            let moment = game.remember();
            game.tenths(2);
            game.rewind(&moment);
            game.co().take_problems();
        } else if is_disturbed {
            assert_eq!(
                segue::save::replay_all(&mut game.world, &mut game.resources),
                Ok(Vec::new())
            );
        }
        said = format!("{said} {}", game.tenths(1));
        problems.extend(game.co().take_problems());
    }
    if game.co().is_empty() {
        game.co().register_script::<Audit>().start_script(Start::global(), Audit);
        assert_eq!(game.tenths(1).split('@').next(), Some("true"), "a permit has not come back");
    }
    (said, problems)
}

#[test]
fn with_labels_two_patches_repeat_nothing_misread_nothing_and_name_each_lost_cleanup() {
    let mut diverged = 0;
    for seed in seeds().flat_map(|seed| 4 * seed..4 * seed + 4) {
        let mut author = Author::new(seed, true);
        let mut code = author.lines(2);
        let (mut tally, mut file) = begin(&code, true, 1 + author.below(12));
        let (mut problems, mut cleanups) = (Vec::new(), Vec::new());
        // The second patch may come while the script is still catching up with the first.
        for frames in [author.below(6), 1000] {
            cleanups.extend(pending(&code, true, &file).0.into_keys());
            (0..=author.below(3)).for_each(|_| author.edit(&mut code));
            let (mut game, mut twin) = (release(&code, true), release(&code, true));
            let (said, found) = go_on(&mut game, &file, frames, false);
            assert_eq!(go_on(&mut twin, &file, frames, true).0, said, "seed {seed}");
            tally.add(&said);
            problems.extend(found);
            file = game.save(Format::Own);
        }
        let case = format!("seed {seed}: {tally:?} {problems:?}\n{code:?}");
        assert!(tally.0.iter().all(|(what, &count)| count == 1 && what != "misread"), "{case}");
        let is_reported = problems.iter().any(|it| it.to_string().contains("pending cleanups"));
        assert!(is_reported || cleanups.iter().all(|it| tally.0.contains_key(it)), "{case}");
        diverged += usize::from(!problems.is_empty());
    }
    assert!(diverged > seeds().count(), "only {diverged} edits were seen");
}

#[test]
fn with_labels_each_top_line_of_the_patched_script_happens_once() {
    for seed in seeds().flat_map(|seed| 4 * seed..4 * seed + 4) {
        let mut author = Author::new(seed, true);
        let mut code = author.lines(2);
        code.push(author.with_id(Kind::Wait(20)));
        let (mut tally, file) = begin(&code, true, 1 + author.below(12));
        (0..=author.below(4)).for_each(|_| author.edit(&mut code));
        let (said, problems) = go_on(&mut release(&code, true), &file, 1000, false);
        tally.add(&said);
        let has_left_out = problems.iter().any(|it| it.cause == Cause::LeftOut);
        for line in code.iter().filter(|_| problems.iter().all(|it| it.cause != Cause::Stopped)) {
            let count = match line.kind {
                Kind::Effect | Kind::Roll { .. } => tally.of("effect", line.id),
                // It may undo a child that did not run.
                Kind::Defer | Kind::BriefDefer if has_left_out => continue,
                Kind::Defer | Kind::BriefDefer => tally.of("cleanup", line.id),
                _ => 1,
            };
            assert_eq!(count, 1, "seed {seed}: {line:?}: {problems:?}\n{code:?}");
        }
    }
}

/// What a journal knows of a line that has no label.
fn identity(line: &Line) -> String {
    match line.kind {
        Kind::Child(function, _) => function.to_string(),
        Kind::Wait(_) => "wait".to_owned(),
        Kind::BriefDefer => "Defer".to_owned(),
        ref kind => format!("{kind:?}"),
    }
}

#[test]
fn without_labels_an_edit_that_can_be_seen_repeats_nothing() {
    let mut seen = 0;
    for seed in seeds().flat_map(|seed| 16 * seed..16 * seed + 16) {
        let mut author = Author::new(seed, false);
        let old = author.lines(3);
        let (mut tally, file) = begin(&old, false, 1 + author.below(12));
        let (reached, cleanups, mut new) =
            (REACHED.get(), pending(&old, false, &file), old.clone());
        author.edit(&mut new);

        // An edit cannot be seen if the calls up to the saved one look as they did, or if it swaps calls that look alike.
        let looks = |code: &[Line]| Vec::from_iter(code.iter().take(reached + 1).map(identity));
        let place = |id| new.iter().position(|line| line.id == id);
        let is_swapped = |(at, a): (usize, &Line)| {
            old[at..].iter().any(|b| {
                identity(a) == identity(b) && place(b.id).is_some() && place(a.id) > place(b.id)
            })
        };
        if looks(&old) == looks(&new) || old.iter().enumerate().any(is_swapped) {
            continue;
        }
        let (said, problems) = go_on(&mut release(&new, false), &file, 1000, seed % 2 == 0);
        tally.add(&said);
        let case = format!("seed {seed}, at {reached}: {tally:?} {problems:?}\n{old:?}\n{new:?}");
        assert!(tally.0.values().all(|&count| count == 1), "{case}");
        assert!(!problems.is_empty() || said.is_empty() && cleanups.0.is_empty(), "{case}");
        seen += 1;
    }
    assert!(seen > 4 * seeds().count(), "only {seen} edits could be seen");
}
