//! `saved!`, and what it expands to.

use std::marker::PhantomData;
use std::ops::{Coroutine, CoroutineState};
use std::panic::Location;
use std::pin::Pin;

use super::journal::same_type;
use super::script::{Saved, Script, Sx, Value};
use crate::behaviour::YieldInstruction;
use crate::scheduler::Scheduler;

/// Declares a script that can be started: a struct, and its [`Saved`](crate::save::Saved) implementation.
///
/// Give it the struct's name, the script's `NAME`, and a closure that makes the script. The closure's parameters become the
/// struct's fields.
///
/// ```
/// # use segue::save::prelude::*;
/// saved!(Alarm = "alarm", |word: char| timeout(4.0, every(1.0, move |_| println!("{word}"))));
///
/// let mut co = Coroutines::new();
/// co.register_script::<Alarm>().start_script(Start::global(), Alarm { word: '!' });
/// ```
///
/// If the script's result is an `Option` of that struct, `Some` is a checkpoint to go on from. Any other result ends the script.
///
/// The struct may have attributes and a visibility, and a parameter may have attributes such as `#[serde(default)]`. Other items of
/// `Saved` follow a `;`, as in `saved!(Tower = "tower", || tower(); const RECEIVES: &[&str] = &[Order::NAME];)`. Your crate must
/// depend on `serde`, with its `derive` feature.
#[doc(hidden)]
#[macro_export]
macro_rules! __saved {
    ($(#[$outer:meta])* $vis:vis $type:ident = $name:literal, || $script:expr $(,)? $(; $($items:tt)*)?) => {
        #[derive(::serde::Serialize, ::serde::Deserialize)]
        $(#[$outer])*
        $vis struct $type;

        $crate::__saved!(@impl $type $name [] $script, $($($items)*)?);
    };
    (
        $(#[$outer:meta])* $vis:vis $type:ident = $name:literal,
        |$($(#[$inner:meta])* $field:ident: $of:ty),+ $(,)?| $script:expr $(,)? $(; $($items:tt)*)?
    ) => {
        #[derive(::serde::Serialize, ::serde::Deserialize)]
        $(#[$outer])*
        $vis struct $type {
            $($(#[$inner])* $vis $field: $of,)+
        }

        $crate::__saved!(@impl $type $name [$($field)+] $script, $($($items)*)?);
    };
    (@impl $type:ident $name:literal [$($field:ident)*] $script:expr, $($items:tt)*) => {
        impl $crate::save::Saved for $type {
            const NAME: &'static str = $name;
            $($items)*

            fn run(self) -> impl $crate::save::Script<::core::option::Option<Self>> {
                let Self { $($field),* } = self;
                $crate::__private::script::with_checkpoints($script)
            }
        }
    };
    ($($other:tt)*) => {
        ::core::compile_error!("write `saved!(Type = \"name\", |field: Type, ..| script);`, with a name and a type for each field");
    };
}

/// Runs a script, whose result is the next checkpoint if it has that type.
#[track_caller]
pub fn with_checkpoints<C: Saved, T: Value>(script: impl Script<T>) -> impl Script<Option<C>> {
    WithCheckpoints { script, line: Some(Location::caller()), checkpoint: PhantomData }
}

/// Moves a script that is still on the line that started it. Its combinators have no lines of their own, and take this one.
fn begin_at(line: &'static Location<'static>) {
    Scheduler::current(|scheduler| {
        let node = scheduler.running();
        let is_at_start = node.parent().is_some_and(|root| root.location() == node.waits_at());
        scheduler.note_line(node, is_at_start.then_some(line));
    });
}

pin_project_lite::pin_project! {
    struct WithCheckpoints<S, C> {
        #[pin]
        script: S,
        // That of the `saved!`, until the first step.
        line: Option<&'static Location<'static>>,
        checkpoint: PhantomData<fn() -> C>,
    }
}

impl<S: Coroutine<Sx, Yield = YieldInstruction, Return: 'static>, C: 'static> Coroutine<Sx>
    for WithCheckpoints<S, C>
{
    type Yield = YieldInstruction;
    type Return = Option<C>;

    #[inline(always)]
    fn resume(self: Pin<&mut Self>, sx: Sx) -> CoroutineState<YieldInstruction, Option<C>> {
        let this = self.project();
        if let Some(line) = this.line.take() {
            begin_at(line);
        }
        match this.script.resume(sx) {
            CoroutineState::Yielded(wait) => CoroutineState::Yielded(wait),
            CoroutineState::Complete(result) => {
                CoroutineState::Complete(same_type(result).flatten())
            }
        }
    }
}
