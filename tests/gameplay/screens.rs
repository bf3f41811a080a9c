//! The manual's recipe for a pause menu, and for screens that open over each other.

use segue::Target;

use crate::game::*;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
struct Layer(u8);

fn screen(layer: u8, content: impl Behaviour) -> impl Behaviour {
    #[coroutine]
    move |cx: Ctx| {
        let _below: Vec<Hold> = (0..layer).map(|lower| cx.hold_pause(Layer(lower))).collect();
        let _stopped = cx.hold_time_scale(0.0);
        if !cx.is_paused(Target::all()) {
            yield wait::next_frame();
        }
        let _paused = cx.hold_pause(Target::all());
        yield_from!(real_time(content));
    }
}

fn open(game: &mut Game, layer: u8, content: impl Behaviour) -> CoroutineId {
    game.co().start(Start::global().tag(Layer(layer)), screen(layer, content))
}

#[test]
fn a_sum_of_dt_agrees_with_game_time_however_often_the_menu_is_opened() {
    let (mut game, log) = game();
    let sums =
        [Phase::EarlyUpdate, Phase::FixedUpdate, Phase::Update, Phase::EndOfFrame].map(|home| {
            let entity = game.world.push((Of(0.0_f64),));
            let sum = every(0.0, |cx| cx.with(|sum: &mut Of<f64>| sum.0 += f64::from(cx.dt())));
            game.start(Start::on(entity).home(home), sum);
            entity
        });
    for round in 0..30 {
        let closed = Latch::new();
        open(&mut game, 0, closed.wait());
        game.run(1 + round % 4, 0.02);
        closed.set(());
        game.run(10, 0.02);
    }
    game.go(log.result(now(|cx| cx.time())));
    let time: f64 = log.take().split_once('@').unwrap().0.parse().unwrap();
    assert!((5.0..7.0).contains(&time));
    for entity in sums {
        crate::assert_near(game.get::<Of<f64>>(entity).0, time);
    }
}

#[test]
fn a_menu_pauses_the_dialogue_below_it_and_closing_it_resumes_only_that() {
    // The menu may open before the dialogue has paused the game.
    for head_start in 0..4 {
        let (mut game, log) = game();
        let [dialogue_closed, menu_closed] = [(); 2].map(|()| Latch::new());
        let running = |game: &mut Game| {
            game.tenths(3);
            log.take();
            game.tenths(1);
            log.take()
                .split(' ')
                .map(|said| said.split('@').next().unwrap())
                .collect::<Vec<_>>()
                .join(" ")
        };
        game.go(log.ticking("orc"));
        open(&mut game, 0, during(dialogue_closed.wait(), log.ticking("dialogue")));
        game.tenths(head_start);
        open(&mut game, 1, during(menu_closed.wait(), log.ticking("menu")));
        assert_eq!(running(&mut game), "menu");
        menu_closed.set(());
        assert_eq!((running(&mut game), game.co().time_scale()), ("dialogue".into(), 0.0));
        dialogue_closed.set(());
        assert_eq!((running(&mut game), game.co().time_scale()), ("orc".into(), 1.0));
    }
}
