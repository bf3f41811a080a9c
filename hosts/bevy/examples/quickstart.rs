//! A Bevy system starts behaviours that wait, change components and can be interrupted. It needs no window.
//!
//! `cargo run -p bevy_segue --example quickstart`

#![feature(coroutines)]

use std::time::Duration;

// With the whole engine, take these from `bevy::prelude` and `bevy::time`.
use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_segue::prelude::*;
use bevy_time::{TimePlugin, TimeUpdateStrategy};

#[derive(Component)]
struct Fuse(f32);

#[derive(Component)]
struct Wet;

#[derive(Message, Clone)]
struct Spark;

#[derive(Resource, Default)]
struct Blasts(u32);

/// The first arm interrupts the second, so a keg that gets wet never goes off.
fn keg() -> impl Behaviour {
    #[coroutine]
    |cx: Ctx| {
        yield_from!(next_message::<Spark>());
        select! {
            () = wait::until(|cx| cx.with(|wet: Option<&Wet>| wet.is_some())) => say(cx, "fizzles out"),
            () = tween(1.0, |cx, t| cx.with(|fuse: &mut Fuse| fuse.0 = 1.0 - t)) => {
                say(cx, "explodes");
                cx.resource(|blasts: &mut Blasts| blasts.0 += 1);
                cx.despawn(cx.entity());
            }
        }
    }
}

fn say(cx: Ctx, what: &str) {
    cx.with(|name: &Name| println!("{:.1} s  the {name} {what}", cx.time()));
}

fn set_up(mut commands: Commands) {
    commands.spawn((Name::new("keg in the cellar"), Fuse(1.0))).start(keg());
    let outside = commands.spawn((Name::new("keg in the yard"), Fuse(1.0))).start(keg()).id();
    commands.start(
        Start::global(),
        #[coroutine]
        move |cx: Ctx| {
            yield wait::seconds(0.5);
            cx.system(|mut sparks: MessageWriter<Spark>| _ = sparks.write(Spark));
            yield wait::seconds(0.5);
            cx.world(|world| _ = world.entity_mut(outside).insert(Wet));
        },
    );
}

fn main() {
    let mut app = App::new();
    app.add_plugins((TimePlugin, SeguePlugin::default()))
        .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_millis(20)))
        .init_resource::<Blasts>()
        .add_message::<Spark>()
        .add_systems(Startup, set_up);
    (0..100).for_each(|_| app.update());

    assert_eq!(app.world().resource::<Blasts>().0, 1);
    assert!(app.world().resource::<Coroutines>().is_empty());
    println!("All three behaviours have ended.");
}

#[test]
fn only_the_dry_keg_explodes() {
    main();
}
