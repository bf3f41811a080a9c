//! The data that gameplay writes and drawing reads.

use legion::{IntoQuery, World};
use macroquad::math::{Vec2, vec2};

pub const ARENA: Vec2 = vec2(1280.0, 720.0);
pub const CENTRE: Vec2 = vec2(ARENA.x / 2.0, ARENA.y / 2.0);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Player,
    Ghost,
    Robot,
    Boss,
    Shot,
    SpiralBullet,
    RingBullet,
    RobotBullet,
}

impl Kind {
    pub fn radius(self) -> f32 {
        match self {
            Kind::Ghost | Kind::Robot => 18.0,
            Kind::Boss => 52.0,
            _ => 5.0,
        }
    }

    pub fn points(self) -> u32 {
        match self {
            Kind::Ghost => 100,
            Kind::Robot => 250,
            Kind::Boss => 5000,
            _ => 0,
        }
    }

    pub fn is_friendly(self) -> bool {
        matches!(self, Kind::Player | Kind::Shot)
    }
}

/// Anything that can hit or be hit.
#[derive(Clone, Copy)]
pub struct Body {
    pub kind: Kind,
    pub at: Vec2,
    pub facing: Vec2,
    /// Whether it takes part in collisions.
    pub solid: bool,
    /// Whether it is in the faint half of a flash.
    pub faint: bool,
    /// Whether it is reeling from a hit.
    pub hurt: bool,
}

impl Body {
    pub fn new(kind: Kind, at: Vec2, facing: Vec2) -> Self {
        Self { kind, at, facing, solid: true, faint: false, hurt: false }
    }

    pub fn touches(&self, other: &Body) -> bool {
        let reach = self.kind.radius() + other.kind.radius();
        self.solid && other.solid && self.at.distance(other.at) < reach
    }
}

#[derive(Clone, Copy)]
pub struct Health {
    pub left: u32,
    pub full: u32,
}

impl Health {
    pub fn new(full: u32) -> Self {
        Self { left: full, full }
    }
}

/// The first living thing of this kind.
pub fn find(world: &World, kind: Kind) -> Option<(Body, Health)> {
    <(&Body, &Health)>::query()
        .iter(world)
        .find(|(body, _)| body.kind == kind)
        .map(|(body, health)| (*body, *health))
}

/// An explosion; `age` runs from 0 to 1.
pub struct Blast {
    pub of: Kind,
    pub at: Vec2,
    pub age: f32,
}

/// One of the swarm.
pub struct Star {
    pub at: Vec2,
}

/// The resource that holds the player's wishes for this frame.
#[derive(Default)]
pub struct Input {
    pub steer: Vec2,
    pub fire: bool,
    pub pressed: Vec<Button>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Button {
    Pause,
    Swarm,
    Up,
    Down,
    Confirm,
}

/// The resource that holds everything on screen that is no entity.
#[derive(Default)]
pub struct Screen {
    /// How full the loading bar is, until the game starts.
    pub loading: Option<f32>,
    pub level: u32,
    pub score: u32,
    pub shake: Vec2,
    pub banner: Option<Banner>,
    pub menu: Option<Menu>,
    pub quit: bool,
}

pub struct Banner {
    pub text: String,
    pub opacity: f32,
}

#[derive(Default)]
pub struct Menu {
    /// 0 when off the screen, 1 when in place.
    pub slide: f32,
    /// Swings between 0 and 1.
    pub pulse: f32,
    pub choice: Choice,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Choice {
    #[default]
    Resume,
    Restart,
    Quit,
}

impl Choice {
    pub const ALL: [Choice; 3] = [Choice::Resume, Choice::Restart, Choice::Quit];
}
