//! Drawing. It reads the game and never changes it.

mod hud;
mod scene;
mod stars;
mod table;

use crate::game::{ARENA, CENTRE, Game, Screen};
use crate::window::{lettering, look_at, neon, palette};
use macroquad::prelude::*;
use palette::NIGHT;
use segue::{Coroutines, Time};

pub struct View {
    pub show_table: bool,
    neon: Material,
    stars: stars::Stars,
    table: table::Table,
}

impl View {
    pub fn new() -> Self {
        get_default_font().set_filter(FilterMode::Nearest);
        Self {
            show_table: false,
            neon: neon::material(),
            stars: stars::Stars::new(),
            table: table::Table::default(),
        }
    }

    pub fn draw(&mut self, game: &Game) {
        let screen = game.resource::<Screen>();
        let mut coroutines = game.resource_mut::<Coroutines>();
        let time = game.resource::<Time>();

        clear_background(NIGHT);
        look_at(CENTRE + screen.shake, ARENA);
        if let Some(filled) = screen.loading {
            return self.in_neon(|| hud::loading(filled));
        }
        self.stars.draw(&game.world);
        scene::grid();
        scene::shadows(&game.world);
        self.in_neon(|| scene::entities(&game.world, time.time() as f32));

        look_at(CENTRE, ARENA);
        hud::footer(&coroutines, game.scheduler_time());
        self.in_neon(|| hud::status(&game.world, &screen));
        if let Some(menu) = &screen.menu {
            hud::shade(Rect::new(0.0, 0.0, ARENA.x, ARENA.y), 0.8 * menu.slide.min(1.0));
            self.in_neon(|| hud::menu(menu));
        }
        if self.show_table {
            self.table.draw(&mut coroutines, time.real_time());
        } else {
            self.table = table::Table::default();
        }
    }

    fn in_neon(&self, draw: impl FnOnce()) {
        gl_use_material(&self.neon);
        draw();
        gl_use_default_material();
    }
}
