//! `yield_from!` and `select!` for scripts. In a replay, one that has ended is not run again.

use std::marker::PhantomData;

use super::entry::Call as Entry;
use super::recorder::with_journal;
use super::script::{Script, Value};
use super::stepped::Stepped;
use crate::behaviour::{Step, YieldInstruction};
use crate::compose::{self, Room, child_result, enter_child};

/// Runs a [`Script`](crate::save::Script) as a child of this one, and gives its result.
///
/// It is [`segue::yield_from!`](crate::yield_from) for scripts. When the child ends, its result takes the
/// place of its whole journal.
#[doc(hidden)]
#[macro_export]
macro_rules! __script_yield_from {
    ($script:expr $(,)?) => {{
        let call = {
            let child = $script;
            $crate::__private::script::Call::new(child)
        };
        yield call.enter();
        call.result()
    }};
}

/// Runs several scripts until one ends, and lets the earlier ones interrupt the later ones.
///
/// It is [`segue::select!`](crate::select) for scripts, and is written in the same way.
#[doc(hidden)]
#[macro_export]
macro_rules! __script_select {
    () => {
        $crate::select!()
    };
    ($($arms:tt)+) => {
        $crate::__select!([{$crate::__private::script::Select}] 0; $($arms)+)
    };
}

/// Notes that a child or a `select!` begins. Says whether it must run, which it need not if a replay
/// finds its result in the journal.
#[inline]
#[track_caller]
fn begin(call: Entry) -> bool {
    with_journal(|journals, journal| {
        journals.pass(journal, call);
        journals.is_at_end(journal)
    })
}

/// Takes the result of the child at this position, moves it into the journal, and frees all the children's journals.
/// If they have not run, the result comes from the journal.
#[inline]
fn take_result<T: Value>(has_run: bool, position: u32) -> T {
    if !has_run {
        return replayed(Entry::Result);
    }
    adopt_result(position);
    child_result()
}

fn adopt_result(position: u32) {
    with_journal(|journals, journal| {
        let result = journals[journal.children.borrow()[position as usize]].data.borrow();
        journal.record_with(Entry::Result, |data| {
            data.append_all(&result);
            Ok(())
        });
        drop(result);
        journals.release_children(journal);
    });
}

fn replayed<T: Value>(call: Entry) -> T {
    with_journal(|journals, journal| journals.replayed(journal, call))
}

/// A child. It holds `None` if that is not being run.
pub struct Call<T>(Option<PhantomData<fn() -> T>>);

impl<T: Value> Call<T> {
    /// Moves `child` into the pool, as a child of the running node.
    #[inline]
    #[track_caller]
    pub fn new(child: impl Script<T>) -> Self {
        if !begin(Entry::Child) {
            return Self(None);
        }
        let child = Stepped::child(child);
        Room::for_child(&child).call(child);
        Self(Some(PhantomData))
    }

    /// Hands over to the child.
    #[inline]
    pub fn enter(&self) -> YieldInstruction {
        if self.0.is_some() { enter_child() } else { Step::Spent.into() }
    }

    /// Takes the child's result.
    #[inline]
    pub fn result(self) -> T {
        take_result(self.0.is_some(), 0)
    }
}

/// The scope of a `select!`. It holds `None` if that is not being run.
#[derive(Clone, Copy)]
pub struct Select(Option<compose::Select>);

/// The place of an arm.
#[must_use]
pub struct Seat(Select, u32);

/// Remembers the type of an arm's result.
pub struct Choice<T>(PhantomData<fn() -> T>);

impl Select {
    /// Opens the scope.
    #[inline]
    #[track_caller]
    pub fn open() -> Self {
        Self(begin(Entry::Select).then(compose::Select::open))
    }

    /// The place of the arm at `position`.
    #[inline]
    pub fn seat<S>(self, position: u32, _: &S) -> Seat {
        Seat(self, position)
    }

    /// Hands over to the arms.
    #[inline]
    pub fn launch(self) -> YieldInstruction {
        self.0.map_or(Step::Spent.into(), compose::Select::launch)
    }

    /// The position of the arm that has won.
    pub fn winner(self) -> u32 {
        let Some(select) = self.0 else { return replayed(Entry::Winner) };
        let winner = select.winner();
        with_journal(|_, journal| journal.record(Entry::Winner, &winner));
        winner
    }

    /// Takes the result of the arm that has won, which is at `position`, and closes the scope.
    #[inline]
    pub fn close<T: Value>(self, position: u32, _: Choice<T>) -> T {
        take_result(self.0.is_some(), position)
    }
}

impl Seat {
    /// Moves the arm into its place.
    #[inline]
    #[track_caller]
    pub fn fill<T: Value>(self, arm: impl Script<T>) -> Choice<T> {
        if let Self(Select(Some(select)), position) = self {
            let arm = Stepped::child(arm);
            select.seat(position, &arm).fill(arm);
        }
        Choice(PhantomData)
    }
}
