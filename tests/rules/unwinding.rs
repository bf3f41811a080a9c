//! Code that panics or starts coroutines where the scheduler does not expect to be interrupted.

use std::hash::{Hash, Hasher};
use std::ops::{Coroutine, CoroutineState};
use std::panic::{AssertUnwindSafe, catch_unwind};

use segue::YieldInstruction;

use crate::game::*;

/// What a listener yields in another scheduler, for a phase that only that one knows.
fn foreign_listen() -> YieldInstruction {
    let (mut other, _) = game();
    let out = Channel::new();
    let sender = out.clone();
    other.go(now(move |cx| {
        let mut listener = Box::pin(every_pass(Phase::Custom("elsewhere"), |_| ()));
        if let CoroutineState::Yielded(instruction) = listener.as_mut().resume(cx) {
            sender.send(instruction);
        }
    }));
    out.try_recv().unwrap()
}

#[test]
fn a_listen_from_another_scheduler_does_not_unwind_the_pass() {
    let (mut game, log) = game();
    game.co().start(Start::global(), foreign_listen());
    game.co().start(Start::global(), log.after("next", wait::next_frame()));
    game.tenths(2);
    game.co().take_failures();
    assert_eq!(log.take(), "next@2");
}

#[test]
fn a_bad_wait_in_an_immediate_start_leaves_its_starter_stoppable() {
    let (mut game, log) = game();
    let listen = foreign_listen();
    let starting = co!(|cx| {
        cx.start(Start::global(), listen);
        yield wait::forever();
    });
    let starter = game.co().start(Start::global(), log.holding("cleaned", starting));
    game.tenths(1);
    game.co().stop(starter);
    game.tenths(2);
    game.co().take_failures();
    assert_eq!(log.take(), "cleaned");
}

#[test]
fn a_starter_that_catches_a_bad_start_is_still_the_one_that_fails() {
    let (mut game, _) = game();
    let listen = foreign_listen();
    let starter = game.go(co!(|_| {
        yield_from!(co!(|cx| {
            yield wait::next_frame();
            _ = catch_unwind(AssertUnwindSafe(|| cx.start(Start::global(), listen)));
        }));
        yield wait::seconds(f64::NAN);
    }));
    game.tenths(3);
    let failures = game.co().take_failures();
    assert!(failures.iter().any(|failure| failure.id == Some(starter)), "{failures:#?}");
}

#[test]
fn a_temporary_in_the_argument_of_yield_from_may_start_a_coroutine() {
    fn child(_: &OnDrop) -> impl Behaviour<u32> + use<> {
        now(|_| 7)
    }

    let (mut game, log) = game();
    let other = log.after("other", wait::next_frame());
    game.go(co!([log] | cx | {
        let start = move || _ = cx.start(Start::global(), other);
        let result = yield_from!(child(&OnDrop::new(start)));
        log.say(result);
    }));
    game.tenths(1);
    game.expect_failures(&[]);
    assert_eq!(log.take(), "7 other@1");
}

#[test]
fn a_tag_that_panics_when_hashed_leaves_no_coroutine_behind() {
    #[derive(Clone, Copy, PartialEq, Eq, Debug)]
    struct Unhashable;

    impl Hash for Unhashable {
        fn hash<H: Hasher>(&self, _: &mut H) {
            panic!("no hash");
        }
    }

    let (mut game, _) = game();
    expect_panic("no hash", || game.co().start(Start::global().tag(Unhashable), now(|_| ())));
    game.tenths(2);
    assert_eq!(game.co().len(), 0);
}

#[cfg(feature = "tracing")]
mod subscriber {
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

    use tracing::span::{Attributes, Id, Record};
    use tracing::{Event, Metadata, Subscriber};

    use super::*;

    /// Panics when the first step's span is left.
    struct PanicsOnExit(AtomicBool);

    impl Subscriber for PanicsOnExit {
        fn enabled(&self, metadata: &Metadata<'_>) -> bool {
            metadata.name() == "behaviour"
        }

        fn new_span(&self, _: &Attributes<'_>) -> Id {
            Id::from_u64(1)
        }

        fn record(&self, _: &Id, _: &Record<'_>) {}

        fn record_follows_from(&self, _: &Id, _: &Id) {}

        fn event(&self, _: &Event<'_>) {}

        fn enter(&self, _: &Id) {}

        fn exit(&self, _: &Id) {
            assert!(self.0.swap(true, Relaxed), "the subscriber failed");
        }
    }

    /// Ends at once, and keeps its guard until it is dropped.
    struct Ends {
        _guard: OnDrop,
        _heap: Box<u32>,
    }

    impl Coroutine<Ctx> for Ends {
        type Yield = YieldInstruction;
        type Return = ();

        fn resume(self: std::pin::Pin<&mut Self>, _: Ctx) -> CoroutineState<YieldInstruction, ()> {
            CoroutineState::Complete(())
        }
    }

    #[test]
    fn a_panic_on_leaving_a_last_step_drops_the_behaviour_once() {
        let (mut game, log) = game();
        game.co().start(Start::global(), Ends { _guard: log.guard("dropped"), _heap: Box::new(1) });
        tracing::subscriber::with_default(PanicsOnExit(AtomicBool::new(false)), || {
            _ = catch_unwind(AssertUnwindSafe(|| game.tenths(1)));
        });
        game.co().take_failures();
        drop(game);
        assert_eq!(log.take(), "dropped");
    }
}

#[test]
fn a_start_that_is_refused_may_own_a_guard() {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    struct Unhashable;

    impl std::hash::Hash for Unhashable {
        fn hash<H: std::hash::Hasher>(&self, _: &mut H) {
            panic!("no hash");
        }
    }

    let (mut game, log) = game();
    game.start(Start::global().tag("t"), wait::forever());
    let trace = log.clone();
    game.go(now(|cx| {
        let guard = cx.defer(move |_| trace.say("cleanup"));
        cx.start(Start::global().replacing(Unhashable), now(|_| drop(guard)))
    }));
    assert_eq!(log.take(), "cleanup");
    game.expect_failures(&["no hash"]);
}
