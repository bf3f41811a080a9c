//! Scripts as data, and the script that runs one.

use std::ops::ControlFlow;

use crate::game::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Team(pub u8);

/// Unlike a `Team`, it is registered as a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Crew(u8);

/// Numbers pick from the lists of the `Stage`, and wrap around.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Aim {
    All,
    Script(u8),
    Actor(u8),
    Tag(u8),
    Tagged(u8, u8),
    /// A tag that holds an actor.
    Crew(u8),
}

/// What a script does to others, or the game's own code does between frames.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Action {
    Start {
        actor: Option<u8>,
        tag: Option<(u8, u8)>,
        home: u8,
        program: Box<Program>,
    },
    Stop(Aim),
    Ask(Aim, f64),
    Pause(Aim),
    Unpause(Aim),
    Speed(Aim, f64),
    Scale(f64),
    Skip(Aim, f64),
    Retime(u8, f64),
    Send(Aim, u32),
    Spawn,
    Despawn(u8),
    Deactivate(u8),
    /// Only a script can do this.
    PauseSelf,
    /// Starts a global script with the tag of `Aim::Crew`.
    Enlist(u8, Box<Program>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Plan {
    Say(u32),
    Act(Action),
    Frames(u32),
    Seconds(f64),
    RealSeconds(f64),
    Phase(u8),
    Until(u32),
    Ended(u8),
    Despawned(u8),
    Asked,
    Recv,
    Tween(f64),
    Every(f64, u32),
    After(f64),
    Sequence(Vec<Plan>),
    /// Which of the two runs depends on the world.
    If(Box<[Plan; 2]>),
    Race(Box<[Plan; 2]>),
    All(Box<[Plan; 2]>),
    During(Box<[Plan; 2]>),
    Select(Box<[Plan; 3]>),
    RaceOf(Vec<Plan>),
    AllOf(Vec<Plan>),
    Timeout(f64, Box<Plan>),
    NoDrift(Box<Plan>),
    RealTime(Box<Plan>),
    Defer(u32, Box<Plan>),
    HoldSpeed(Aim, f64, Box<Plan>),
    HoldPause(Aim, Box<Plan>),
    HoldScale(f64, Box<Plan>),
    DeferAction(Action, Box<Plan>),
    On(u8, Box<Plan>),
    Changed(u32),
    EveryPass(u8, u32),
    TweenFrames(u32),
    NextMessage,
    ClearInbox,
    Acquire(u8, Box<Plan>),
    TryAcquire(u8, Box<Plan>),
}

/// Runs its plan some times, with a checkpoint after each.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Program {
    pub plan: Plan,
    pub rounds: u8,
}

impl Saved for Program {
    const NAME: &'static str = "program";
    const VERSION: u32 = 1;
    const RECEIVES: &'static [&'static str] = &[Hit::NAME];

    fn run(self) -> impl Script<Option<Self>> {
        #[coroutine]
        move |sx: Sx| {
            let result = yield_from!(run(self.plan.clone()));
            sx.run(|cx| say(cx, format_args!("round{}={result}", self.rounds)));
            Some(Self { rounds: self.rounds.checked_sub(1)?, ..self })
        }
    }
}

pub fn release(co: &mut Coroutines) -> &mut Coroutines {
    co.register_script::<Program>().register_phase(PHYSICS).register_phase(CAMERA);
    co.register_tag("red", Team(0)).register_tag("blue", Team(1)).register_tag_type::<Crew>("crew")
}

const PHASES: [Phase; 8] = [
    Phase::Update,
    Phase::FixedUpdate,
    Phase::LateUpdate,
    Phase::EarlyUpdate,
    Phase::EndOfFrame,
    Phase::LateFixedUpdate,
    PHYSICS,
    CAMERA,
];

fn tag(number: u8) -> segue::Tag {
    [Team(0).into(), "green".into(), Team(1).into()][usize::from(number) % 3]
}

fn crew(stage: &Stage, number: u8) -> segue::Tag {
    segue::Tag::of(pick(&stage.actors, number), Crew(number % 2))
}

/// The name of a semaphore, and its number of permits.
fn semaphore(sx: Sx, number: u8) -> (segue::Tag, usize) {
    match number {
        0..5 => ("door".into(), 1),
        5..7 => (Team(0).into(), 2),
        _ => (crew(&staged(sx, Stage::clone), number), 1),
    }
}

/// One of the latest in a list that is not empty.
fn pick<T: Copy>(list: &[T], number: u8) -> T {
    list[list.len() - 1 - usize::from(number) % list.len()]
}

impl Aim {
    fn target(self, stage: &Stage) -> Target {
        match self {
            Self::All => Target::all(),
            Self::Script(n) => pick(&stage.scripts, n).into(),
            Self::Actor(n) => pick(&stage.actors, n).into(),
            Self::Tag(n) => tag(n).into(),
            Self::Tagged(actor, n) => (pick(&stage.actors, actor), tag(n)).into(),
            Self::Crew(n) => crew(stage, n).into(),
        }
    }
}

/// Makes the calls that `Ctx` and `Coroutines` both have.
macro_rules! act {
    ($action:expr, $co:expr, $stage:expr) => {{
        let mut stage: Stage = $stage;
        match *$action {
            Action::Start { actor, tag: label, home, ref program } => {
                let start = actor.map_or(Start::global(), |n| Start::on(pick(&stage.actors, n)));
                let start = match label {
                    None => start,
                    Some((n, 0)) => start.replacing(tag(n)),
                    Some((n, 1)) => start.unless_running(tag(n)),
                    Some((n, _)) => start.tag(tag(n)),
                };
                let id =
                    $co.start_script(start.home(PHASES[usize::from(home)]), (**program).clone());
                stage.scripts.clear();
                stage.scripts.push(id);
            }
            Action::Enlist(n, ref program) => {
                _ = $co.start_script(Start::global().tag(crew(&stage, n)), (**program).clone())
            }
            Action::Stop(aim) => $co.stop(aim.target(&stage)),
            Action::Ask(aim, grace) => $co.ask_to_stop(aim.target(&stage), grace),
            Action::Pause(aim) => $co.pause(aim.target(&stage)),
            Action::Unpause(aim) => $co.unpause(aim.target(&stage)),
            Action::Speed(aim, speed) => $co.set_speed(aim.target(&stage), speed),
            Action::Scale(scale) => $co.set_time_scale(scale),
            Action::Skip(aim, seconds) => $co.skip_ahead(aim.target(&stage), seconds),
            Action::Retime(n, left) => _ = $co.set_time_left(pick(&stage.scripts, n), left),
            Action::Send(aim, hit) => $co.send(aim.target(&stage), Hit(hit)),
            Action::Spawn | Action::Despawn(_) | Action::Deactivate(_) | Action::PauseSelf => {}
        }
        stage.scripts.pop().filter(|_| matches!($action, Action::Start { .. }))
    }};
}

impl Action {
    pub fn between_frames(&self, game: &mut Game) {
        let started = act!(self, game.co(), game.stage().clone());
        let mut stage = game.resources.get_mut::<Stage>().unwrap();
        self.finish(started, &mut game.world, &mut stage);
    }

    fn in_script(&self, cx: Ctx) {
        if let Self::PauseSelf = self {
            cx.pause(cx.id());
        }
        let started = act!(self, cx, cx.resource(|stage: &Stage| stage.clone()));
        cx.resource(|stage: &mut Stage| cx.world(|world| self.finish(started, world, stage)));
    }

    fn finish(&self, started: Option<CoroutineId>, world: &mut World, stage: &mut Stage) {
        stage.scripts.extend(started);
        stage.scripts.drain(..stage.scripts.len().saturating_sub(8));
        stage.actors.drain(..stage.actors.len().saturating_sub(4));
        match *self {
            Self::Spawn => stage.actors.push(world.push((Hp(stage.counter % 100),))),
            Self::Despawn(n) => _ = world.remove(pick(&stage.actors, n)),
            Self::Deactivate(n) => {
                world
                    .entry(pick(&stage.actors, n))
                    .iter_mut()
                    .for_each(|it| it.add_component(Inactive));
            }
            _ => {}
        }
    }
}

fn mix(a: u32, b: u32) -> u32 {
    a.wrapping_mul(31).wrapping_add(b) % 10_007
}

/// Changes the counter, so that all later results depend on the order of these calls.
fn count(cx: Ctx, what: u32) -> u32 {
    cx.try_with(|hp: &mut Hp| hp.0 = mix(hp.0, what));
    cx.resource(|stage: &mut Stage| {
        stage.counter = mix(stage.counter, what);
        stage.counter
    })
}

fn until_multiple_of(n: u32) -> impl Fn(Ctx) -> ControlFlow<u32> {
    move |cx| match count(cx, n) {
        counter if counter.is_multiple_of(n) => ControlFlow::Break(counter),
        _ => ControlFlow::Continue(()),
    }
}

fn staged<R: segue::save::Value>(sx: Sx, read: impl Fn(&Stage) -> R + Copy) -> R {
    sx.resource(|stage: &Stage| read(stage))
}

fn run(plan: Plan) -> impl Script<u32> {
    #[coroutine]
    move |sx: Sx| {
        let target = move |aim: Aim| aim.target(&staged(sx, Stage::clone));
        match plan {
            Plan::Say(what) => {
                let times = (sx.dt(), sx.time(), sx.lateness(), sx.is_asked_to_stop());
                sx.run(|cx| say(cx, format_args!("{what}{times:?}")));
                return sx.run(|cx| count(cx, what));
            }
            Plan::Act(action) => sx.run(|cx| action.in_script(cx)),
            Plan::Frames(frames) => _ = yield wait::frames(frames),
            Plan::Seconds(time) => _ = yield wait::seconds(time),
            Plan::RealSeconds(time) => _ = yield wait::real_seconds(time),
            Plan::Phase(n) => _ = yield wait::phase(PHASES[usize::from(n)]),
            Plan::Until(n) => _ = yield wait::until(move |cx| count(cx, n).is_multiple_of(n)),
            Plan::Ended(n) => {
                let other = staged(sx, |stage| pick(&stage.scripts, n));
                if other != sx.id() {
                    yield wait::ended(other);
                }
            }
            Plan::Despawned(n) => {
                let actor = staged(sx, |stage| pick(&stage.actors, n));
                yield wait::despawned(actor);
            }
            Plan::Asked => _ = yield wait::asked_to_stop(),
            Plan::Recv => return yield_from!(recv::<Hit>()).0,
            Plan::Tween(time) => yield_from!(tween(time, |cx, t| say(cx, format_args!("t{t}")))),
            Plan::Every(period, n) => return yield_from!(every(period, until_multiple_of(n))),
            Plan::After(time) => return yield_from!(after(time, |cx| count(cx, 1))),
            Plan::Sequence(plans) => {
                let mut result = 0;
                for plan in plans {
                    result = mix(result, yield_from!(run(plan)));
                }
                return result;
            }
            Plan::If(plans) => {
                let hp = sx.try_with(|hp: &Hp| hp.0).unwrap_or(0);
                return yield_from!(run(plans[hp as usize % 2].clone()));
            }
            Plan::Race(plans) => {
                let [a, b] = *plans;
                let (Either::Left(won) | Either::Right(won)) = yield_from!(race(run(a), run(b)));
                return won;
            }
            Plan::All(plans) => {
                let [a, b] = *plans;
                let (a, b) = yield_from!(all(run(a), run(b)));
                return mix(a, b);
            }
            Plan::During(plans) => {
                let [main, side] = *plans;
                return yield_from!(during(run(main), run(side)));
            }
            Plan::Select(plans) => {
                let [a, b, c] = *plans;
                let won = select! {
                    a = run(a) => a + 1,
                    b = run(b) => {
                        yield wait::next_frame();
                        b + 2
                    }
                    c = run(c) => c + 3,
                };
                yield wait::next_frame();
                return won;
            }
            Plan::RaceOf(plans) => {
                let (position, won) = yield_from!(race_of(plans.into_iter().map(run).collect()));
                return mix(position as u32, won);
            }
            Plan::AllOf(plans) => {
                let results = yield_from!(all_of(plans.into_iter().map(run).collect()));
                return results.into_iter().fold(0, mix);
            }
            Plan::Timeout(time, plan) => {
                return yield_from!(timeout(time, run(*plan))).unwrap_or(7);
            }
            Plan::NoDrift(plan) => return yield_from!(no_drift(run(*plan))),
            Plan::RealTime(plan) => return yield_from!(real_time(run(*plan))),
            Plan::Defer(what, plan) => {
                let _cleanup =
                    sx.defer(move |cx| say(cx, format_args!("defer{}", count(cx, what))));
                return yield_from!(run(*plan));
            }
            Plan::DeferAction(action, plan) => {
                let _cleanup = sx.defer(move |cx| action.in_script(cx));
                return yield_from!(run(*plan));
            }
            Plan::HoldSpeed(aim, speed, plan) => {
                let _hold = sx.hold_speed(target(aim), speed);
                return yield_from!(run(*plan));
            }
            Plan::HoldPause(aim, plan) => {
                let _hold = sx.hold_pause(target(aim));
                return yield_from!(run(*plan));
            }
            Plan::HoldScale(scale, plan) => {
                let _hold = sx.hold_time_scale(scale);
                return yield_from!(run(*plan));
            }
            Plan::On(n, plan) => {
                let actor = staged(sx, |stage| pick(&stage.actors, n));
                return yield_from!(on(actor, run(*plan))).unwrap_or(8);
            }
            Plan::Changed(n) => {
                return yield_from!(changed(
                    move |cx| cx.resource(|stage: &Stage| stage.counter % n)
                ));
            }
            Plan::EveryPass(phase, n) => {
                return yield_from!(every_pass(PHASES[usize::from(phase)], until_multiple_of(n)));
            }
            Plan::TweenFrames(count) => {
                yield_from!(tween_frames(count, |cx, t| say(cx, format_args!("f{t}"))))
            }
            Plan::NextMessage => return yield_from!(next_message::<Hit>()).0,
            Plan::ClearInbox => sx.clear_inbox::<Hit>(),
            Plan::Acquire(n, plan) => {
                let (name, permits) = semaphore(sx, n);
                let _permit = yield_from!(acquire(name, permits));
                sx.run(|cx| count(cx, 3));
                return yield_from!(run(*plan));
            }
            Plan::TryAcquire(n, plan) => {
                let (name, permits) = semaphore(sx, n);
                let permit = sx.try_acquire(name, permits);
                return yield_from!(run(*plan)) + u32::from(permit.is_some());
            }
        }
        sx.run(|cx| count(cx, 2))
    }
}
