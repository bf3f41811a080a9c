//! The spans of the `tracing` feature.

#![cfg(feature = "tracing")]
#![feature(coroutines)]

#[cfg(segue_host = "bevy")]
extern crate bevy_segue as segue;
#[cfg(segue_host = "plain")]
extern crate segue_plain as segue;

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
        let mut text = span.metadata().name().to_owned();
        span.record(&mut |_: &tracing::field::Field, value: &dyn std::fmt::Debug| {
            text += &format!(":{value:?}")
        });
        self.0.say(text);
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
        let line = line!() + 1;
        game.start(Start::global().name("timer"), wait::seconds(0.1));
        game.start(Start::global().name("every"), every(0.0, |_| {}));
        log.take();
        game.begin_frame(0.1);
        game.pass(Phase::Update);
        let [timer, every] = [line, line + 1].map(|line| format!("{}:{line}", file!()));
        let spans = format!(
            "pass:Update behaviour:\"timer\":{timer} end behaviour:\"every\":{every} end end"
        );
        assert_eq!(log.take(), spans);
    });
}

#[test]
fn the_span_of_a_condition_or_a_repeat_has_the_behaviour_around_it_with_its_owner_and_line() {
    const LINE: u32 = line!() + 2;
    fn guard() -> impl Behaviour {
        co!(|_| _ = yield_from!(all(wait::until(|_| false), every(0.0, |_| ()))))
    }
    let (mut game, log) = game();
    let enemy = game.world.push(());
    tracing::subscriber::with_default(Spans(log.clone()), || {
        game.start(enemy, guard());
        log.take();
        game.begin_frame(0.1);
        game.pass(Phase::Update);
    });
    let span = format!("behaviour:\"guard\":\"{enemy:?}\":{}:{LINE} end", file!());
    assert_eq!(log.take(), format!("pass:Update {span} {span} end"));
}
