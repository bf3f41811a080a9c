//! Drawing. It reads the game and never changes it.

use crate::game::{ARENA, Body, Bullet, CENTRE, Game, Player, Pulse, Turret};
use crate::window::lettering::{Align, write};
use crate::window::{look_at, neon, neon::pen, palette::*};
use legion::{IntoQuery, World};
use macroquad::prelude::*;

const KEYS: &str =
    "Arrows: move   Space: stun, then ram   R: rewind   F5: save   F9: load   Enter: new game";

pub struct View {
    neon: Material,
    notice: String,
    notice_ends: f64,
}

impl View {
    pub fn new() -> Self {
        get_default_font().set_filter(FilterMode::Nearest);
        Self { neon: neon::material(), notice: String::new(), notice_ends: 0.0 }
    }

    /// Shows a line of text for a few seconds, in place of the list of keys.
    pub fn announce(&mut self, notice: String) {
        (self.notice, self.notice_ends) = (notice, get_time() + 4.0);
    }

    pub fn draw(&self, game: &Game, rewinding: bool) {
        clear_background(NIGHT);
        look_at(CENTRE, ARENA);
        for ring in 1..10 {
            draw_poly_lines(CENTRE.x, CENTRE.y, 96, ring as f32 * 64.0, 0.0, 2.0, GRID);
        }
        gl_use_material(&self.neon);
        entities(&game.world, rewinding);
        hud(game, rewinding);
        gl_use_default_material();

        let noticed = get_time() < self.notice_ends;
        let (text, colour) = if noticed { (&*self.notice, TEXT) } else { (KEYS, MUTED) };
        let width = measure_text(text, None, 16, 1.0).width;
        draw_text(text, (CENTRE.x - width / 2.0).round(), ARENA.y - 14.0, 16.0, colour);
    }
}

fn entities(world: &World, rewinding: bool) {
    for (body, _) in <(&Body, &Bullet)>::query().iter(world) {
        let colour = if rewinding { IRIS } else { ROSE };
        let tail = body.at - Vec2::from_angle(body.angle) * 26.0;
        pen(colour.with_alpha(0.35), 2.0).line(tail, body.at);
        pen(colour, body.radius * 2.0).dot(body.at);
    }
    for (body, turret) in <(&Body, &Turret)>::query().iter(world) {
        let pen = pen(if turret.stunned { MINT } else { AMBER }, 2.5);
        pen.polygon(body.at, body.radius, 6, body.angle);
        pen.polygon(body.at, body.radius * 0.5, 3, -body.angle);
    }
    for (body, pulse) in <(&Body, &Pulse)>::query().iter(world) {
        pen(CYAN.with_alpha(pulse.strength), 3.0).ring(body.at, body.radius);
    }
    for (body, player) in <(&Body, &Player)>::query().iter(world) {
        pen(CYAN, 2.5).polygon(body.at, 13.0, 3, body.angle);
        if player.charged {
            pen(CYAN.with_alpha(0.5), 1.0).ring(body.at, 22.0);
        }
    }
}

fn hud(game: &Game, rewinding: bool) {
    let status = game.status();
    write(&format!("WAVE {}", status.wave), vec2(24.0, 30.0), Align::Left, 16.0, ICE);
    write(&status.score.to_string(), vec2(ARENA.x - 24.0, 30.0), Align::Right, 16.0, ICE);

    let (left, right) = (vec2(180.0, ARENA.y - 44.0), vec2(ARENA.x - 180.0, ARENA.y - 44.0));
    let now = left.lerp(right, game.history_filled());
    pen(ICE.with_alpha(0.25), 2.0).line(left, right);
    pen(if rewinding { IRIS } else { CYAN }, 5.0).line(left, now);

    if rewinding {
        write("REWINDING", vec2(CENTRE.x, 30.0), Align::Centre, 20.0, IRIS);
    } else if status.hit {
        write("HIT", CENTRE - vec2(0.0, 50.0), Align::Centre, 56.0, ROSE);
        write("HOLD R TO REWIND", CENTRE + vec2(0.0, 30.0), Align::Centre, 24.0, TEXT);
    }
}
