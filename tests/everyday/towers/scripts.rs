//! The tower defence as scripts. There are stored saves of them, so they must not change.

use std::ops::ControlFlow;

use super::rules::*;
use crate::game::*;

#[derive(Serialize, Deserialize)]
struct Kill(u32);

impl Message for Kill {
    const NAME: &'static str = "kill";
}

pub fn release(co: &mut Coroutines) -> &mut Coroutines {
    co.register_script::<Director>().register_script::<Creep>().register_script::<Tower>();
    co.register_script::<Poison>().register_script::<Quest>().register_script::<Hud>();
    co.register_tag_type::<Wave>("wave")
}

pub fn start(co: &mut Coroutines, base: Entity, towers: [Entity; 2]) {
    co.start_script(base, Director);
    co.start_script(base, Quest);
    co.start_script(Start::on(base).home(Phase::LateUpdate), Hud);
    for (entity, reload) in towers.into_iter().zip([0.93, 1.27]) {
        co.start_script(Start::on(entity).tag(Tag::of(base, "defence")), Tower { reload });
    }
}

saved!(Director = "director", || director());
fn director() -> impl Script {
    #[coroutine]
    move |sx: Sx| {
        for wave in 1..=3 {
            yield_from!(next_message::<Press>());
            sx.run(|cx| cx.set_speed(Wave(wave), 1.0 + f64::from(wave) / 4.0));
            for number in 0..4 {
                let start = Start::on(sx.run(|cx| spawn_creep(cx, wave, number)).0).tag(Wave(wave));
                sx.start(start, Creep { base: Kept(sx.entity()) });
                yield wait::seconds(0.4);
            }
        }
        let _jammed = sx.hold_pause(Tag::of(sx.entity(), "defence"));
        yield wait::seconds(4.0);
    }
}

saved!(Creep = "creep", |base: Kept| creep(base));
fn creep(base: Kept) -> impl Script {
    #[coroutine]
    move |sx: Sx| {
        yield_from!(race(wait::until(|cx| hp(cx) <= 0), besiege(base)));
        sx.send(base.0, Kill(sx.run(name)));
        sx.run(|cx| despawn(cx, cx.entity()));
    }
}

fn besiege(base: Kept) -> impl Script {
    #[coroutine]
    move |sx: Sx| {
        yield_from!(tween(3.0, walk));
        loop {
            let _token = yield_from!(acquire(Tag::of(base.0, "gate"), 2));
            yield wait::seconds(0.6);
            sx.run(|cx| hurt(cx, base.0, 1));
        }
    }
}

saved!(Tower = "tower", |reload: f64| tower(reload));
fn tower(reload: f64) -> impl Script {
    #[coroutine]
    move |sx: Sx| loop {
        yield wait::seconds(reload);
        let Some(target) = sx.run(leader) else { continue };
        sx.run(|cx| hurt(cx, target.0, 1));
        sx.start(Start::on(target.0).replacing("poison"), Poison { damage: 1 });
        yield_from!(on(target.0, tween_frames(4, flash)));
    }
}

saved!(Poison = "poison", |damage: i32| {
    timeout(1.0, every(0.31, move |cx| hurt(cx, cx.entity(), damage)))
});

saved!(Quest = "quest", || quest(); const RECEIVES: &[&str] = &[Kill::NAME];);
fn quest() -> impl Script {
    #[coroutine]
    move |sx: Sx| {
        yield wait::seconds(8.0);
        sx.clear_inbox::<Kill>();
        for _ in 0..3 {
            let trophy = format!("ear of {}", yield_from!(recv::<Kill>()).0);
            sx.with(|base: &mut Thing| base.bag.push(trophy.clone()));
        }
        sx.run(|cx| say(cx, "quest"));
    }
}

saved!(Hud = "hud", || hud());
fn hud() -> impl Script {
    #[coroutine]
    |sx: Sx| {
        while yield_from!(changed(hp)) > 95 {
            sx.run(|cx| say(cx, "hud"));
        }
        yield_from!(every_pass(Phase::EndOfFrame, |cx| {
            say(cx, "alarm");
            if hp(cx) < 92 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        }));
    }
}
