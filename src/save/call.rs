//! `yield_from!` and `select!` for scripts. In a replay, one that has ended is not run again.

use std::marker::PhantomData;
use std::panic::Location;

use super::journal::{self, Kind};
use super::recorder::Recorder;
use super::script::{Script, Value};
use super::stepped::Stepped;
use crate::behaviour::{Step, YieldInstruction};
use crate::compose::{self, Room, child_result, enter_child};
use crate::scheduler::Scheduler;
use crate::tree::Role;

/// Runs a [`Script`](crate::save::Script) as a child of this one, and gives its result.
///
/// It is the ordinary [`yield_from!`](crate::yield_from), for scripts. When the child ends, its result takes the
/// place of its whole journal.
///
/// A save knows the child by the name of the function that is called here. A label takes the place of that name, as in
/// `yield_from!("reward": pay(100))`. If you rename the function in a patch, give the call its old name as a label.
#[doc(hidden)]
#[macro_export]
macro_rules! __script_yield_from {
    (@ $name:expr, $script:expr) => {{
        let call = {
            let child = $script;
            $crate::__private::script::Call::new(const { $name }, child)
        };
        yield call.enter();
        call.result()
    }};
    ($label:literal : $script:expr $(,)?) => {
        $crate::__script_yield_from!(@ ::core::primitive::str::as_bytes($label), $script)
    };
    ($script:expr $(,)?) => {
        $crate::__script_yield_from!(
            @ {
                const NAME: &$crate::__private::script::Callee = &$crate::__private::script::Callee::of(::core::stringify!($script));
                NAME.as_bytes()
            },
            $script
        )
    };
}

/// Runs several scripts until one ends, and lets the earlier ones interrupt the later ones.
///
/// It is the ordinary [`select!`](crate::select), for scripts, and is written in the same way. An arm can have a label, as in
/// `() = "shoot": attack() => ..`.
#[doc(hidden)]
#[macro_export]
macro_rules! __script_select {
    () => {
        $crate::select!()
    };
    (@open $($arm:expr),+) => {{
        const NAME: &$crate::__private::script::Callee = &$crate::__private::script::Callee::of_arms(&[$(::core::stringify!($arm)),+]);
        $crate::__private::script::Select::open(NAME.as_bytes())
    }};
    ($($arms:tt)+) => {
        $crate::__select!([{__script_select}] 0; $($arms)+)
    };
}

/// Takes the result of the child at this position, moves it into the journal, and frees all the children's journals.
/// If they have not run, the result is known already.
#[inline]
fn take_result<T: Value>(has_run: bool, position: u32) -> T {
    if !has_run {
        return Recorder::current(|recorder| recorder.known_outcome(Kind::Result));
    }
    adopt_result(position);
    child_result()
}

fn adopt_result(position: u32) {
    Recorder::current(|recorder @ Recorder { scripts, journal, .. }| {
        let mut log = journal.log();
        log.bytes.extend_from_slice(
            &scripts.journals[journal.children.borrow()[position as usize]].log().bytes,
        );
        recorder.check_length(log.bytes.len(), None);
        scripts.journals.release_children(journal);
    });
}

/// A child. It holds `None` if that is not being run.
pub struct Call<T>(Option<PhantomData<fn() -> T>>);

impl<T: Value> Call<T> {
    /// Moves `child` into the pool, as a child of the running node.
    #[inline]
    #[track_caller]
    pub fn new(name: &'static [u8], child: impl Script<T>) -> Self {
        Self::at(name, child, Location::caller())
    }

    #[inline]
    pub(super) fn at(
        name: &'static [u8],
        child: impl Script<T>,
        line: &'static Location<'static>,
    ) -> Self {
        let call = journal::Call::named(Kind::Child, name);
        // A permit that the saved result holds is shown with this line.
        Scheduler::current(|scheduler| scheduler.note_line(scheduler.running(), Some(line)));
        let journal = Recorder::current(|recorder| {
            let must_run = recorder.begin_child::<T>(call, line);
            if !must_run {
                recorder.check_result::<T>(0);
            }
            must_run.then(|| recorder.child())
        });
        let Some(journal) = journal else { return Self(None) };
        let child = Stepped::new(child, journal);
        Room::for_child(&child).fill(child, Role::Called.into(), None);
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
    pub fn open(name: &'static [u8]) -> Self {
        let (call, line) = (journal::Call::named(Kind::Select, name), Location::caller());
        Self(
            Recorder::current(|recorder| recorder.begin_child::<()>(call, line))
                .then(compose::Select::open),
        )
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
        let winner = self.0.map(compose::Select::winner);
        Recorder::current(|recorder| match winner {
            Some(winner) => recorder.recorded(Kind::Winner.into(), winner),
            None => recorder.known_outcome(Kind::Winner),
        })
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
        match self {
            Self(Select(Some(select)), position) => {
                let arm = Stepped::child(arm);
                select.seat(position, &arm).fill(arm);
            }
            Self(_, position) => Recorder::current(|recorder| recorder.check_result::<T>(position)),
        }
        Choice(PhantomData)
    }
}
