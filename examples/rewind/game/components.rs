//! The state of the game. All of it but the input is copied for the history and written to a save.

use macroquad::math::Vec2;
use serde::{Deserialize, Serialize};

/// Tells serde how to store a `Vec2`.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Vec2")]
struct Xy {
    x: f32,
    y: f32,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Body {
    #[serde(with = "Xy")]
    pub at: Vec2,
    pub radius: f32,
    pub angle: f32,
}

impl Body {
    pub fn touches(&self, other: &Body) -> bool {
        self.at.distance(other.at) < self.radius + other.radius
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Player {
    pub charged: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Turret {
    pub stunned: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pulse {
    pub strength: f32,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Bullet;

/// The one resource of the game's own that outlives a frame.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Status {
    pub wave: u32,
    pub score: u32,
    pub hit: bool,
}

#[derive(Clone, Copy)]
pub struct Input {
    pub steer: Vec2,
    pub pulse: bool,
}
