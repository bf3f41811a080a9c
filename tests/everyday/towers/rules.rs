//! What both versions of the tower defence share.

use crate::game::{Ctx, Deserialize, Entity, Kept, Serialize, Thing, name, say, spawn, things};

pub const BASE: u32 = 0;
pub const TOWERS: [u32; 2] = [1, 2];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Wave(pub u32);

pub fn spawn_creep(cx: Ctx, wave: u32, number: u32) -> Kept {
    spawn(cx, Thing { name: 10 * wave + number, hp: 2 + 3 * wave as i32, ..Thing::default() })
}

/// The living creep that has come furthest, if it is in range.
pub fn leader(cx: Ctx) -> Option<Kept> {
    let creeps = things(cx).into_iter().filter(|(_, it)| it.name >= 10 && it.hp > 0 && it.x > 2.1);
    creeps.min_by_key(|(_, it)| it.name).map(|(entity, _)| Kept(entity))
}

pub fn hp(cx: Ctx) -> i32 {
    cx.with(|it: &Thing| it.hp)
}

pub fn hurt(cx: Ctx, victim: Entity, damage: i32) {
    let hit = cx.with_entity(victim, |it: &mut Thing| (it.hp -= damage, it.name, it.hp));
    hit.into_iter().for_each(|((), name, hp)| say(cx, format_args!("{name}={hp}")));
}

pub fn walk(cx: Ctx, t: f32) {
    cx.with(|it: &mut Thing| it.x = 10.0 * t);
}

pub fn flash(cx: Ctx, t: f32) {
    // It is left open whether this comes before or after a creep notices its death.
    if hp(cx) > 0 {
        say(cx, format_args!("flash{}:{t}", name(cx)));
    }
}
