//! The swarm, gathered into two textures: a pixel for each star, over a haze where they crowd.

use crate::game::{ARENA, CENTRE, Star};
use legion::{IntoQuery, World};
use macroquad::prelude::*;

const CORE: Vec3 = vec3(0.72, 0.3, 1.0);
const RIM: Vec3 = vec3(0.15, 0.55, 1.0);

pub struct Stars {
    haze: Layer,
    points: Layer,
}

impl Stars {
    pub fn new() -> Self {
        Self { haze: Layer::new(16.0), points: Layer::new(1.0) }
    }

    pub fn draw(&mut self, world: &World) {
        let mut stars = <&Star>::query();
        if stars.iter(world).next().is_none() {
            return;
        }
        for star in stars.iter(world) {
            self.haze.count(star.at);
            self.points.count(star.at);
        }
        self.haze.draw(|stars| 0.55 * stars / (stars + 90.0));
        self.points.draw(|stars| 0.9 * stars / (stars + 1.6));
    }
}

/// How many stars lie in each cell of a grid over the arena.
struct Layer {
    cell: f32,
    counts: Vec<u16>,
    image: Image,
    texture: Texture2D,
}

impl Layer {
    fn new(cell: f32) -> Self {
        let size = ARENA / cell;
        let mut image = Image::gen_image_color(size.x as u16, size.y as u16, BLANK);
        let width = image.width();
        for (i, pixel) in image.get_image_data_mut().iter_mut().enumerate() {
            let at = vec2((i % width) as f32, (i / width) as f32) * cell;
            let tint = CORE.lerp(RIM, (at.distance(CENTRE) / 480.0).min(1.0));
            *pixel = Color::from_vec(tint.extend(0.0)).into();
        }
        Self {
            cell,
            counts: vec![0; width * image.height()],
            texture: Texture2D::from_image(&image),
            image,
        }
    }

    fn count(&mut self, star: Vec2) {
        if star.cmpge(Vec2::ZERO).all() && star.cmplt(ARENA).all() {
            let cell = (star / self.cell).as_uvec2();
            self.counts[cell.y as usize * self.image.width() + cell.x as usize] += 1;
        }
    }

    /// Draws the counts, and resets them.
    fn draw(&mut self, opacity: impl Fn(f32) -> f32) {
        for ([.., alpha], count) in self.image.get_image_data_mut().iter_mut().zip(&mut self.counts)
        {
            *alpha = (255.0 * opacity(std::mem::take(count).into())) as u8;
        }
        self.texture.update(&self.image);
        let params = DrawTextureParams { dest_size: Some(ARENA), ..Default::default() };
        draw_texture_ex(&self.texture, 0.0, 0.0, WHITE, params);
    }
}
