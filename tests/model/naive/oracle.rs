//! The real trace, read one event at a time as the model makes its own.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::fmt;
use std::rc::Rc;

use crate::trace::{Event, Task};

/// The most ways of filling in unseen choices that are tried in vain for one program. An attempt
/// that gets further than all before it does not count.
const MOST_ATTEMPTS: usize = 20_000;
/// One attempt costs about the square of the trace's length. A long trace gets only as many as fit
/// in this, so that a crowd which differs is reported soon.
const MOST_WORK: usize = 1_000_000_000;
/// Even the longest trace gets this many, since it also has the most choices to guess.
const FEWEST_ATTEMPTS: usize = 64;

#[derive(Default)]
pub struct Oracle<'a> {
    trace: &'a [Event],
    matched: usize,
    /// What the model did from the first difference on.
    instead: Vec<Event>,
    /// Each guess so far, with the number of options that it had.
    guesses: Vec<(usize, usize)>,
    guesses_used: usize,
    /// How many passes have ended, and how many had ended when each task was dropped.
    passes: usize,
    drops: BTreeMap<Task, usize>,
}

/// A run still to be tried, which repeats an earlier run's guesses up to one that it changes.
/// The greatest goes first.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Attempt {
    /// How many guesses have been changed since a run last got further than all before it.
    changes: Reverse<usize>,
    /// How far the earlier run got.
    matched: usize,
    /// How many of its guesses are used.
    length: usize,
    earlier: Rc<[(usize, usize)]>,
}

/// Runs the model until it matches `trace`. A few steps leave no event, so the trace cannot say
/// when they were taken; each further run guesses their order differently.
pub fn search<'a, T>(
    trace: &'a [Event],
    run: impl Fn(Oracle<'a>) -> (Oracle<'a>, T),
) -> Result<T, Mismatch> {
    let mut attempts = BinaryHeap::from([Attempt::default()]);
    let (mut furthest, mut model) = (0, Vec::new());
    let mut left = (MOST_WORK / trace.len() / trace.len()).clamp(FEWEST_ATTEMPTS, MOST_ATTEMPTS);
    while left > 0
        && let Some(attempt) = attempts.pop()
    {
        let mut guesses = attempt.earlier[..attempt.length].to_vec();
        guesses.last_mut().into_iter().for_each(|(guess, _)| *guess += 1);
        let (Oracle { matched, instead, guesses, .. }, result) = run(Oracle::new(trace, guesses));
        if matched == trace.len() && instead.is_empty() {
            return Ok(result);
        }
        left -= usize::from(matched <= furthest);
        let changes = Reverse(if matched > furthest { 0 } else { attempt.changes.0 + 1 });
        if matched >= furthest {
            (furthest, model) = (matched, instead);
        }
        let earlier = Rc::<[_]>::from(guesses);
        for length in attempt.length.max(1)..=earlier.len() {
            let (guess, options) = earlier[length - 1];
            if guess + 1 < options {
                attempts.push(Attempt { changes, matched, length, earlier: earlier.clone() });
            }
        }
    }
    let (agreed, real) = trace.split_at(furthest);
    Err(Mismatch { agreed: agreed.to_vec(), real: real.to_vec(), model })
}

impl<'a> Oracle<'a> {
    fn new(trace: &'a [Event], guesses: Vec<(usize, usize)>) -> Self {
        let mut drops = BTreeMap::new();
        for (pass, events) in trace.split(|event| matches!(event, Event::Alive(_))).enumerate() {
            for event in events {
                if let Event::Dropped(task) = *event {
                    drops.insert(task, pass);
                }
            }
        }
        Self { trace, guesses, drops, ..Self::default() }
    }

    /// Picks one of several options that the trace cannot tell apart.
    pub fn guess<T: Copy>(&mut self, options: &[T]) -> Option<T> {
        if options.len() < 2 || !self.instead.is_empty() {
            return options.first().copied();
        }
        if self.guesses_used == self.guesses.len() {
            self.guesses.push((0, options.len()));
        }
        self.guesses_used += 1;
        Some(options[self.guesses[self.guesses_used - 1].0])
    }

    /// What the real scheduler did next, while the two still agree.
    fn peek(&self) -> Option<&'a Event> {
        self.trace.get(self.matched).filter(|_| self.instead.is_empty())
    }

    /// The task that the real scheduler resumed next, if that is what it did.
    pub fn sees_step(&self) -> Option<Task> {
        self.peek()?.task().filter(|_| self.sees_drop().is_none())
    }

    /// The task that the real scheduler dropped next, if that is what it did.
    pub fn sees_drop(&self) -> Option<Task> {
        if let Event::Dropped(task) = self.peek()? { Some(*task) } else { None }
    }

    /// Whether the real scheduler dropped this task at any point of the pass that is under way.
    pub fn sees_drop_in_pass(&self, task: Task) -> bool {
        self.drops.get(&task) == Some(&self.passes)
    }

    pub fn expect(&mut self, event: Event) {
        self.passes += usize::from(matches!(event, Event::Alive(_)));
        if self.peek() == Some(&event) {
            self.matched += 1;
        } else {
            self.instead.push(event);
        }
    }
}

pub struct Mismatch {
    agreed: Vec<Event>,
    real: Vec<Event>,
    model: Vec<Event>,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let next = |events: &[Event]| format!("{:?}", &events[..events.len().min(10)]);
        let skipped = self.agreed.len().saturating_sub(300);
        writeln!(f, "both, after {skipped} events: {:?}", &self.agreed[skipped..])?;
        writeln!(f, "segue: {}", next(&self.real))?;
        write!(f, "model: {}", next(&self.model))
    }
}
