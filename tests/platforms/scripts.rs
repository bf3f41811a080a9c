//! Saves and restores scripts. On the web a panic cannot unwind, so this also covers the other way in
//! which a replay is left.

use legion::{Resources, World};
use segue::save::prelude::*;
use serde::{Deserialize, Serialize};

/// Adds up the resource's values. A patched one makes a call more.
#[derive(Serialize, Deserialize)]
struct Tally<const IS_PATCHED: bool>(u64);

impl<const IS_PATCHED: bool> Saved for Tally<IS_PATCHED> {
    const NAME: &'static str = "tally";
    const VERSION: u32 = 1;

    fn run(self) -> impl Script<Option<Self>> {
        #[coroutine]
        move |sx: Sx| {
            let extra = if IS_PATCHED { sx.frame() } else { 0 };
            let before = sx.resource(|total: &u64| *total);
            yield_from!(timeout(0.25, wait::forever()));
            sx.resource(|total: &mut u64| *total += before + self.0 + extra);
            Some(Self(self.0 + 1))
        }
    }
}

fn new_game<S: Saved>(total: u64) -> (World, Resources) {
    let (mut co, mut resources) = (Coroutines::new(), Resources::default());
    co.register_script::<S>();
    resources.insert(co);
    resources.insert(total);
    (World::default(), resources)
}

fn play((world, resources): &mut (World, Resources)) -> u64 {
    let mut game = GameLoop::new();
    (0..20).for_each(|_| game.frame(world, resources, 0.1));
    *resources.get().expect("it was inserted")
}

/// Gives the total after a restore in a patched game, and the problems.
pub fn report() -> String {
    let mut old = new_game::<Tally<false>>(0);
    old.1.get_mut::<Coroutines>().unwrap().start_script(Start::global(), Tally::<false>(1));
    let total = play(&mut old);
    let snapshot = Snapshot::take(&mut old.0, &old.1).unwrap();

    let mut same = new_game::<Tally<false>>(total);
    assert_eq!(snapshot.restore(&mut same.0, &mut same.1, Unsaved::Stop), []);
    assert_eq!(play(&mut same), play(&mut old));

    let mut patched = new_game::<Tally<true>>(total);
    let problems = snapshot.restore(&mut patched.0, &mut patched.1, Unsaved::Stop);
    assert_eq!(problems.len(), 1);
    format!("{} after {:?}", play(&mut patched), problems[0].cause)
}
