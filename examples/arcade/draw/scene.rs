//! The arena and what moves in it.

use super::neon::pen;
use super::palette::*;
use crate::game::{ARENA, Blast, Body, Health, Kind};
use legion::{IntoQuery, World};
use macroquad::prelude::*;
use std::f32::consts::{PI, TAU};

pub fn grid() {
    for i in (0..=ARENA.x as u32).step_by(80) {
        let i = i as f32;
        draw_rectangle(i, 0.0, 1.0, ARENA.y, GRID);
        draw_rectangle(0.0, i + 40.0, ARENA.x, 1.0, GRID);
    }
}

/// Blots out the stars behind whatever has a hull.
pub fn shadows(world: &World) {
    for (body, _) in <(&Body, &Health)>::query().iter(world) {
        draw_circle(body.at.x, body.at.y, body.kind.radius() * 0.9, NIGHT);
    }
}

pub fn entities(world: &World, time: f32) {
    <&Body>::query().for_each(world, |body| self::body(body, time));
    <&Blast>::query().for_each(world, blast);
}

fn colour_of(kind: Kind) -> Color {
    match kind {
        Kind::Player | Kind::Shot => CYAN,
        Kind::Ghost => ICE,
        Kind::Robot | Kind::RobotBullet => MINT,
        Kind::Boss | Kind::SpiralBullet => ROSE,
        Kind::RingBullet => AMBER,
    }
}

fn body(body: &Body, time: f32) {
    let Body { at, facing, .. } = *body;
    let colour = colour_of(body.kind);
    let colour = if body.hurt { WHITE } else { colour };
    let colour = colour.with_alpha(if body.faint { 0.3 } else { 1.0 });
    match body.kind {
        Kind::Player => {
            ship(at, 1.0, colour);
            let flame = vec2(0.0, 25.0 + 4.0 * (time * 50.0).sin());
            pen(AMBER.with_alpha(colour.a), 4.0).line(at + vec2(0.0, 16.0), at + flame);
        }
        Kind::Ghost => ghost(at, facing, time, colour),
        Kind::Robot => robot(at, facing, colour),
        Kind::Boss => boss(at, facing, time, colour),
        Kind::Shot => pen(colour, 3.0).line(at, at - facing * 18.0),
        Kind::SpiralBullet => pen(colour, 9.0).dot(at),
        Kind::RingBullet => pen(colour, 2.4).ring(at, 5.0),
        Kind::RobotBullet => pen(colour, 5.0).line(at, at - facing * 9.0),
    }
}

pub fn ship(at: Vec2, scale: f32, colour: Color) {
    let hull = [(0, -22), (7, -2), (19, 15), (0, 8), (-19, 15), (-7, -2), (0, -22)];
    pen(colour, 2.4 * scale).path(hull.map(|xy| at + IVec2::from(xy).as_vec2() * scale));
    pen(colour, 5.0 * scale).dot(at);
}

fn ghost(at: Vec2, facing: Vec2, time: f32, colour: Color) {
    let head = (0..=6).map(|i| Vec2::from_angle(PI + PI * i as f32 / 6.0) * 16.0);
    let sway = 1.5 * (time * 8.0).sin();
    let hem = (0..=6).map(|i| vec2(16.0 - i as f32 * 16.0 / 3.0, [19.0 + sway, 13.0][i % 2]));
    let outline = head.chain(hem).chain([vec2(-16.0, 0.0)]);
    pen(colour, 1.8).path(outline.map(|point| at + point));
    for x in [-6.0, 6.0] {
        pen(colour, 4.5).dot(at + vec2(x, -1.0) + facing * 2.5);
    }
}

fn robot(at: Vec2, facing: Vec2, colour: Color) {
    let place = |x: f32, y: f32| at + facing.rotate(vec2(x, y));
    pen(colour, 2.0).polygon(at, 16.0, 4, facing.to_angle() + PI / 4.0);
    for y in [-18.0, 18.0] {
        pen(colour, 3.5).line(place(-15.0, y), place(15.0, y));
    }
    pen(colour, 4.0).line(place(4.0, -4.0), place(4.0, 4.0));
}

fn boss(at: Vec2, facing: Vec2, time: f32, colour: Color) {
    let spin = time * 0.7;
    pen(colour, 3.0).polygon(at, 54.0, 6, spin);
    for i in 0..12 {
        let out = Vec2::from_angle(-spin + TAU * i as f32 / 12.0);
        pen(IRIS, 3.0).line(at + out * 29.0, at + out * 38.0);
    }
    for i in 0..6 {
        let out = Vec2::from_angle(spin + TAU * (i as f32 + 0.5) / 6.0);
        let spike = [vec2(56.0, -11.0), vec2(74.0, 0.0), vec2(56.0, 11.0)];
        pen(colour, 2.0).path(spike.map(|point| at + out.rotate(point)));
    }
    pen(AMBER, 2.0).ring(at, 18.0);
    pen(AMBER, 15.0).dot(at + facing * 5.0);
}

fn blast(blast: &Blast) {
    let colour = colour_of(blast.of).with_alpha(1.0 - blast.age);
    let radius = (16.0 + blast.of.radius() * 3.0) * simple_easing::cubic_out(blast.age);
    pen(colour, 1.5).ring(blast.at, radius * 0.6);
    for i in 0..14 {
        let spark = Vec2::from_angle(i as f32 * 2.4) * radius * (0.8 + 0.2 * (i % 3) as f32);
        pen(colour, 2.0).line(blast.at + spark, blast.at + spark * (0.7 + 0.3 * blast.age));
    }
}
