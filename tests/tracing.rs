//! The spans of the `tracing` feature.

#![cfg(feature = "tracing")]
#![feature(coroutines)]

#[macro_use]
#[path = "support/game.rs"]
mod game;

use game::*;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

struct Spans(Log);

impl Subscriber for Spans {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        span.record(&mut |_: &tracing::field::Field, value: &dyn std::fmt::Debug| {
            self.0.say(format!("{}:{value:?}", span.metadata().name()));
        });
        Id::from_u64(1)
    }

    fn exit(&self, _: &Id) {
        self.0.say("end");
    }

    fn enter(&self, _: &Id) {}
    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn event(&self, _: &Event<'_>) {}
}

#[test]
fn a_pass_has_a_span_with_one_inside_for_each_step() {
    let (mut game, log) = game();
    tracing::subscriber::with_default(Spans(log.clone()), || {
        game.start(Start::global().name("timer"), wait::seconds(0.1));
        game.start(Start::global().name("every"), every(0.0, |_| {}));
        log.take();
        segue::begin_frame(&mut game.resources, 0.1);
        game.pass(Phase::Update);
    });
    assert_eq!(log.take(), "pass:Update behaviour:\"timer\" end behaviour:\"every\" end end");
}
