//! Night watch: gather the coins with the arrow keys, and keep away from the guards.
//!
//! With `--screenshot FILE`, it plays by itself for a few seconds, saves a picture and quits.

#![feature(coroutines)]

use std::f32::consts::TAU;
use std::time::Duration;

use bevy::prelude::*;
use bevy::render::view::screenshot::{Screenshot, save_to_disk};
use bevy::time::TimeUpdateStrategy;
use bevy_segue::prelude::*;

const YARD: Vec2 = Vec2::new(720.0, 460.0);
const SIGHT: f32 = 130.0;
const CALM: Color = Color::srgb(0.35, 0.55, 0.95);
const ANGRY: Color = Color::srgb(1.0, 0.25, 0.2);
const GOLD: Color = Color::srgb(1.0, 0.82, 0.2);

#[derive(States, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
enum Screen {
    #[default]
    Playing,
    Caught,
}

#[derive(Component)]
struct Thief;

#[derive(Resource, Default)]
struct Purse(u32);

/// Where the thief is. It is a resource because every guard and coin asks in every frame.
#[derive(Resource, Default)]
struct Trail(Vec2);

fn main() -> AppExit {
    let window = Window { title: "Night watch".into(), resolution: (800, 560).into(), ..default() };
    let mut app = App::new();
    app.add_plugins(DefaultPlugins.set(WindowPlugin { primary_window: Some(window), ..default() }))
        .add_plugins(SeguePlugin::default())
        .init_state::<Screen>()
        .insert_resource(ClearColor(Color::srgb(0.04, 0.05, 0.09)))
        .add_systems(Startup, |mut commands: Commands| _ = commands.spawn(Camera2d))
        .add_systems(OnEnter(Screen::Playing), build_yard)
        .add_systems(OnEnter(Screen::Caught), |mut commands: Commands| {
            commands.start(Start::global(), start_over())
        })
        .add_systems(Update, sneak.run_if(in_state(Screen::Playing)));
    if let Some(path) = std::env::args().skip_while(|argument| argument != "--screenshot").nth(1) {
        app.insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_secs(1) / 30));
        app.world_mut().resource_mut::<Coroutines>().start(Start::global(), pose_for(path));
    }
    app.run()
}

fn square(color: Color, size: f32, at: Vec2, layer: f32) -> impl Bundle {
    (
        Sprite::from_color(color, Vec2::splat(size)),
        Transform::from_translation(at.extend(layer)),
        DespawnOnExit(Screen::Playing),
    )
}

fn build_yard(mut commands: Commands) {
    commands.insert_resource(Purse::default());
    commands.insert_resource(Trail::default());
    commands.spawn((
        Sprite::from_color(Color::srgb(0.1, 0.14, 0.16), YARD),
        DespawnOnExit(Screen::Playing),
    ));
    commands.spawn((Thief, square(Color::WHITE, 22.0, Vec2::ZERO, 3.0)));
    for post in 0..4 {
        let corner = |turn: u8| Vec2::from_angle(TAU * (f32::from(turn) + 0.5) / 4.0) * YARD * 0.55;
        commands
            .spawn(square(CALM, 30.0, corner(post), 2.0))
            .start(guard([corner(post + 1), corner(post)]));
    }
    for index in 0..14 {
        let at = Vec2::from_angle(TAU * index as f32 / 14.0)
            * YARD
            * if index % 2 == 0 { 0.2 } else { 0.42 };
        commands.spawn(square(GOLD, 14.0, at, 1.0)).start(coin());
    }
}

fn sneak(
    keys: Res<ButtonInput<KeyCode>>,
    time: Res<Time>,
    mut thief: Single<&mut Transform, With<Thief>>,
    mut trail: ResMut<Trail>,
) {
    let axis = |less, more| f32::from(keys.pressed(more)) - f32::from(keys.pressed(less));
    let way = Vec2::new(
        axis(KeyCode::ArrowLeft, KeyCode::ArrowRight),
        axis(KeyCode::ArrowDown, KeyCode::ArrowUp),
    );
    trail.0 = (thief.translation.xy() + way.normalize_or_zero() * 190.0 * time.delta_secs())
        .clamp(-YARD / 2.0, YARD / 2.0);
    thief.translation = trail.0.extend(thief.translation.z);
}

fn thief_is_within(cx: Ctx, distance: f32) -> bool {
    cx.resource(|trail: &Trail| {
        cx.with(|at: &Transform| at.translation.xy().distance(trail.0) < distance)
    })
}

fn walk_to(goal: Vec2, speed: f32) -> impl Behaviour {
    #[coroutine]
    move |cx: Ctx| loop {
        let has_arrived = cx.with(|at: &mut Transform| {
            at.translation =
                at.translation.move_towards(goal.extend(at.translation.z), speed * cx.dt());
            at.translation.xy() == goal
        });
        if has_arrived {
            return;
        }
        yield wait::next_frame();
    }
}

fn patrol(posts: [Vec2; 2]) -> impl Behaviour {
    #[coroutine]
    move |_: Ctx| {
        for post in posts.into_iter().cycle() {
            yield_from!(walk_to(post, 90.0));
            yield wait::seconds(0.8);
        }
    }
}

fn guard(posts: [Vec2; 2]) -> impl Behaviour {
    #[coroutine]
    move |cx: Ctx| loop {
        select! {
            () = wait::until(|cx| thief_is_within(cx, SIGHT)) => {}
            () = patrol(posts) => {}
        }
        yield_from!(
            tween(0.5, |cx, t| cx.with(|sprite: &mut Sprite| sprite.color = CALM.mix(&ANGRY, t)))
        );
        select! {
            () = wait::until(|cx| thief_is_within(cx, 24.0)) => {
                let _hit_stop = cx.hold_time_scale(0.0);
                yield wait::real_seconds(0.4);
                cx.resource(|next: &mut NextState<Screen>| next.set(Screen::Caught));
            }
            () = walk_to(cx.resource(|trail: &Trail| trail.0), 420.0) => {}
        }
        yield wait::seconds(1.0);
        cx.with(|sprite: &mut Sprite| sprite.color = CALM);
    }
}

fn coin() -> impl Behaviour {
    #[coroutine]
    |cx: Ctx| {
        let spin = every(0.0, |cx| cx.with(|at: &mut Transform| at.rotate_z(2.0 * cx.dt())));
        yield_from!(race(wait::until(|cx| thief_is_within(cx, 22.0)), spin));
        let coins = cx.resource(|purse: &mut Purse| {
            purse.0 += 1;
            purse.0
        });
        // It flies to its place in the row above the yard.
        yield_from!(walk_to(
            Vec2::new(24.0 * coins as f32 - YARD.x / 2.0, YARD.y / 2.0 + 24.0),
            700.0
        ));
    }
}

fn start_over() -> impl Behaviour {
    after(1.0, |cx| cx.resource(|next: &mut NextState<Screen>| next.set(Screen::Playing)))
}

/// Walks the thief over two coins and towards a guard, and takes a picture.
fn pose_for(path: String) -> impl Behaviour {
    #[coroutine]
    move |cx: Ctx| {
        yield wait::seconds(0.5);
        let thief = cx.system(|thief: Single<Entity, With<Thief>>| *thief);
        for goal in [Vec2::new(144.0, 0.0), Vec2::new(90.0, 72.0), Vec2::new(-20.0, 80.0)] {
            yield_from!(on_entity(thief, walk_to(goal, 190.0)));
        }
        yield wait::seconds(0.2);
        let shot = cx.world(|world| {
            world.spawn(Screenshot::primary_window()).observe(save_to_disk(path)).id()
        });
        yield wait::despawned(shot);
        cx.world(|world| world.write_message(AppExit::Success));
    }
}
