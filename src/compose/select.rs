//! `select!`, and what it expands to.

use std::marker::PhantomData;
use std::panic::Location;

use super::arms::{Arm, launch, winner};
use super::child_result;
use crate::behaviour::Kind;
use crate::behaviour::{Behaviour, YieldInstruction};
use crate::scheduler::finished;
use crate::tree;

/// Runs several behaviours until one ends, and lets the earlier ones interrupt the later ones.
///
/// Each arm is `pattern = behaviour => handler`. The winner's result is bound to its pattern, which
/// must always match, and the value of its handler is that of the `select!`. A handler runs in the
/// caller, after the losers have cleaned up, so it may `yield`, `break`, `continue` or `return`.
///
/// ```
/// #![feature(coroutines)]
/// # use segue::prelude::*;
/// struct Hp(i32);
///
/// fn fight(stuns: Subscription<f32>) -> impl Behaviour<u32> {
///     #[coroutine]
///     move |_: Ctx| {
///         let mut dealt = 0;
///         loop {
///             select! {
///                 () = wait::until(|cx| cx.with(|hp: &Hp| hp.0 <= 0)) => return dealt,
///                 seconds = stuns.next() => yield wait::seconds(seconds),
///                 damage = after(0.5, |_| 10) => dealt += damage,
///             }
///         }
///     }
/// }
/// ```
///
/// Just before an arm takes a step, each earlier arm that can go on does so first. That holds for the
/// arm's first step, and for those of its children. An earlier arm's condition is asked at that moment,
/// and a message that is ready for it is taken, in any phase and even in the frame in which its wait
/// began. So the enemy above never hits once it is dead or stunned, as it could in a
/// [`race`](crate::race). The first arm to end wins at once.
///
/// All the behaviours are made before any begins, in the order listed. A step costs one check for each
/// earlier arm, and for each arm that is inside one of those.
#[doc(alias = "interrupt")]
#[macro_export]
macro_rules! select {
    () => {
        ::core::compile_error!("`select!` needs at least one arm: `pattern = behaviour => handler`")
    };
    ($($arms:tt)+) => {
        $crate::__select!([{__select}] 0; $($arms)+)
    };
}

/// Reads one arm of a [`select!`] at a time. Each step names two variables, which hygiene keeps apart
/// from those of the other arms. The name in braces is that of the macro whose `@open` makes a `Select`, or its counterpart for scripts.
#[doc(hidden)]
#[macro_export]
macro_rules! __select {
    (@open $($arm:expr),+) => {
        $crate::__private::Select::open()
    };
    ([{$opener:ident} $(($at:expr, $arm:ident, $choice:ident, $pattern:pat, $behaviour:expr, $handler:expr))+] $count:expr;) => {{
        let (select, $($choice,)+) = {
            // The arms' temporaries are dropped before the scope is opened.
            $(let $arm = $behaviour;)+
            let select = $crate::$opener!(@open $($behaviour),+);
            (select, $(select.seat($at, &$arm).fill($arm),)+)
        };
        yield select.launch();
        let winner = select.winner();
        $(if winner == $at {
            let $pattern = select.close($at, $choice);
            $handler
        } else)+ {
            ::core::unreachable!("one of the arms has won")
        }
    }};
    // The label of a script's arm stays among its tokens, where `Callee` finds it.
    ([{__script_select} $($read:tt)*] $at:expr; $pattern:pat = $label:literal : $behaviour:expr => $($rest:tt)*) => {
        $crate::__select!([{__script_select} $($read)*] $at; $pattern = ($label, $behaviour).1 => $($rest)*)
    };
    ([$($read:tt)*] $at:expr; $pattern:pat = yield_from! $arm:tt => $($rest:tt)*) => {
        ::core::compile_error!("an arm of `select!` is the behaviour itself: leave out `yield_from!`")
    };
    ([$($read:tt)*] $at:expr; $pattern:pat = yield $($rest:tt)*) => {
        ::core::compile_error!("an arm of `select!` is the wait itself: leave out `yield`")
    };
    ([$($read:tt)*] $at:expr; $pattern:pat = $behaviour:expr, if $($rest:tt)*) => {
        ::core::compile_error!("an arm of `select!` cannot have an `if` guard: test the value in its handler")
    };
    // A `yield` gives a `Ctx`, which nobody wants as the value of the `select!`.
    ([$($read:tt)*] $at:expr; $pattern:pat = $behaviour:expr => yield $wait:expr $(, $($rest:tt)*)?) => {
        $crate::__select!([$($read)*] $at; $pattern = $behaviour => { yield $wait; } $($($rest)*)?)
    };
    ([$($read:tt)*] $at:expr; $pattern:pat = $behaviour:expr => $handler:block, $($rest:tt)*) => {
        $crate::__select!([$($read)* ($at, arm, choice, $pattern, $behaviour, $handler)] $at + 1; $($rest)*)
    };
    ([$($read:tt)*] $at:expr; $pattern:pat = $behaviour:expr => $handler:block $($rest:tt)*) => {
        $crate::__select!([$($read)* ($at, arm, choice, $pattern, $behaviour, $handler)] $at + 1; $($rest)*)
    };
    ([$($read:tt)*] $at:expr; $pattern:pat = $behaviour:expr => $handler:expr $(, $($rest:tt)*)?) => {
        $crate::__select!([$($read)* ($at, arm, choice, $pattern, $behaviour, $handler)] $at + 1; $($($rest)*)?)
    };
    ([$($read:tt)*] $at:expr; $($rest:tt)+) => {
        ::core::compile_error!(::core::concat!(
            "write each arm of `select!` as `pattern = behaviour => handler,` with its comma, and use `() = ..` for a wait; found `",
            ::core::stringify!($($rest)+),
            "`",
        ))
    };
}

/// The steps of a [`select!`], as methods that its expansion calls. It holds nothing.
#[derive(Clone, Copy)]
pub struct Select(());

/// The place of an arm of type `B`. It is taken before the arm is moved, as a child's is.
#[must_use]
pub struct Seat<B>(Arm<B>);

/// Remembers the type of an arm's result.
pub struct Choice<T>(PhantomData<fn() -> T>);

impl Select {
    /// Begins a `select!`.
    #[inline]
    pub fn open() -> Self {
        Self(())
    }

    /// Takes the place of the arm at `position`. The behaviour is only looked at.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn seat<B: Behaviour<T>, T: Send + 'static>(self, position: u32, behaviour: &B) -> Seat<B> {
        Seat(Arm::new(tree::Seat::arm(Kind::Select, position), behaviour))
    }

    /// Hands over to the arms.
    #[inline]
    pub fn launch(self) -> YieldInstruction {
        launch()
    }

    /// The position of the arm that has won.
    #[inline]
    pub fn winner(self) -> u32 {
        finished(winner())
    }

    /// Takes the result of the arm that has won, which is at this position.
    #[inline]
    pub fn close<T: Send + 'static>(self, _: u32, _: Choice<T>) -> T {
        child_result()
    }
}

impl<B> Seat<B> {
    /// Moves the arm into its place.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn fill<T: Send + 'static>(self, behaviour: B) -> Choice<T>
    where
        B: Behaviour<T>,
    {
        self.0.fill_from(behaviour, Some(Location::caller()));
        Choice(PhantomData)
    }
}
