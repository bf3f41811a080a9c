//! Glowing lines and rings. Each is one quad, lit by its distance from the shape.

use macroquad::miniquad::{BlendFactor, BlendState, BlendValue, Equation};
use macroquad::prelude::*;

const VERTEX: &str = "#version 100
attribute vec3 position;
attribute vec2 texcoord;
attribute vec4 color0;
attribute vec4 normal;
uniform mat4 Model;
uniform mat4 Projection;
varying vec2 point;
varying vec4 colour;
varying vec4 shape;
void main() {
    gl_Position = Projection * Model * vec4(position, 1);
    point = texcoord;
    colour = color0 / 255.0;
    shape = normal;
}";

const FRAGMENT: &str = "#version 100
precision highp float;
varying vec2 point;
varying vec4 colour;
varying vec4 shape; // half length, ring radius, half width, reach of the glow
void main() {
    float d = abs(length(vec2(max(abs(point.x) - shape.x, 0.0), point.y)) - shape.y);
    float body = 1.0 - smoothstep(shape.z - 0.6, shape.z + 0.8, d);
    float core = 1.0 - smoothstep(shape.z * 0.3, shape.z * 0.8 + 0.3, d);
    float halo = pow(max(1.0 - d / shape.w, 0.0), 3.0);
    gl_FragColor = vec4((colour.rgb * max(body, 0.6 * halo) + 0.6 * core) * colour.a, 0.0);
}";

/// The material that a [`Pen`] needs. Its light adds up where shapes overlap.
pub fn material() -> Material {
    let screen = BlendFactor::OneMinusValue(BlendValue::SourceColor);
    let pipeline_params = PipelineParams {
        color_blend: Some(BlendState::new(Equation::Add, BlendFactor::One, screen)),
        ..Default::default()
    };
    let shader = ShaderSource::Glsl { vertex: VERTEX, fragment: FRAGMENT };
    let params = MaterialParams { pipeline_params, ..Default::default() };
    load_material(shader, params).expect("the neon shader compiles")
}

#[derive(Clone, Copy)]
pub struct Pen {
    pub colour: Color,
    pub width: f32,
}

pub fn pen(colour: Color, width: f32) -> Pen {
    Pen { colour, width }
}

impl Pen {
    pub fn dot(self, at: Vec2) {
        self.capsule(at, at, 0.0);
    }

    pub fn line(self, from: Vec2, to: Vec2) {
        self.capsule(from, to, 0.0);
    }

    pub fn ring(self, centre: Vec2, radius: f32) {
        self.capsule(centre, centre, radius);
    }

    pub fn path(self, points: impl IntoIterator<Item = Vec2>) {
        points.into_iter().reduce(|from, to| {
            self.line(from, to);
            to
        });
    }

    pub fn polygon(self, centre: Vec2, radius: f32, sides: u8, angle: f32) {
        let step = std::f32::consts::TAU / f32::from(sides);
        self.path(
            (0..=sides).map(|i| centre + Vec2::from_angle(angle + step * f32::from(i)) * radius),
        );
    }

    fn capsule(self, from: Vec2, to: Vec2, radius: f32) {
        let along = (to - from).try_normalize().unwrap_or(Vec2::X);
        let half_length = from.distance(to) / 2.0;
        let reach = 8.0 + self.width * 2.8;
        let extent = vec2(half_length, 0.0) + radius + reach;
        let vertices = [(-1.0, -1.0), (1.0, -1.0), (1.0, 1.0), (-1.0, 1.0)].map(|corner| {
            let uv = extent * Vec2::from(corner);
            Vertex {
                position: (from.midpoint(to) + along.rotate(uv)).extend(0.0),
                uv,
                color: self.colour.into(),
                normal: vec4(half_length, radius, self.width / 2.0, reach),
            }
        });
        draw_mesh(&Mesh {
            vertices: vertices.into(),
            indices: vec![0, 1, 2, 0, 2, 3],
            texture: None,
        });
    }
}
