//! An engine that keeps its own loop, with plain structs either side of each physics step.

use legion::*;
use segue::prelude::*;
use segue::{begin_frame, next_fixed_step, run_phase};

struct Rocket {
    thrust: f32,
    speed: f32,
}

/// Sets the thrust before each step, until its fuel is gone.
struct Throttle {
    fuel: u32,
}

impl Throttle {
    fn before_step(&mut self, rocket: &mut Rocket) {
        rocket.thrust = if self.fuel > 0 { 100.0 } else { 0.0 };
        self.fuel = self.fuel.saturating_sub(1);
    }
}

/// Notes the speed after each step.
struct Recorder {
    speeds: Channel<f32>,
}

impl Recorder {
    fn after_step(&self, rocket: &Rocket) {
        self.speeds.send(rocket.speed);
    }
}

#[system]
fn physics(#[resource] rocket: &mut Rocket, #[resource] time: &Time) {
    rocket.speed += rocket.thrust * time.fixed_dt();
}

/// Plays frames of these lengths, and gives the speeds recorded in each.
fn fly(frames: &[f64]) -> Vec<Vec<f32>> {
    let speeds = Channel::new();
    let mut throttle = Throttle { fuel: 3 };
    let recorder = Recorder { speeds: speeds.clone() };

    let mut coroutines = Coroutines::with_config(Config::new().fixed_step(0.02));
    coroutines.listen(Phase::EarlyFixedUpdate, move |cx| {
        cx.resource(|rocket: &mut Rocket| throttle.before_step(rocket));
    });
    coroutines.listen(Phase::LateFixedUpdate, move |cx| {
        cx.resource(|rocket: &Rocket| recorder.after_step(rocket));
    });

    let mut world = World::default();
    let mut resources = Resources::default();
    resources.insert(coroutines);
    resources.insert(Rocket { thrust: 0.0, speed: 0.0 });

    let mut fixed_step = Schedule::builder()
        .add_thread_local_fn(run_phase(Phase::EarlyFixedUpdate))
        .add_system(physics_system())
        .add_thread_local_fn(run_phase(Phase::LateFixedUpdate))
        .build();
    let mut update = Schedule::builder().add_thread_local_fn(run_phase(Phase::Update)).build();

    let mut recorded = Vec::new();
    for &dt in frames {
        begin_frame(&mut resources, dt);
        while next_fixed_step(&mut resources) {
            fixed_step.execute(&mut world, &mut resources);
        }
        update.execute(&mut world, &mut resources);
        recorded.push(std::iter::from_fn(|| speeds.try_recv()).collect());
    }
    recorded
}

fn main() {
    let frames = [0.01, 0.01, 0.06, 0.005];
    for (dt, speeds) in frames.iter().zip(fly(&frames)) {
        println!("a frame of {dt} s records {speeds:?}");
    }
}

#[test]
fn listeners_run_round_every_step_and_only_then() {
    let expected = [vec![], vec![2.0], vec![4.0, 6.0, 6.0], vec![]];
    assert_eq!(fly(&[0.01, 0.01, 0.06, 0.005]), expected);
}
