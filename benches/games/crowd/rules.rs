//! The crowd's numbers and events, which name no ECS.

use crate::basics::{Clock, DT, Dice, Position, in_turn};

pub const FACTIONS: usize = 4;
pub const SQUAD_SIZE: usize = 50;
pub const ARENA: f32 = 8.0;
pub const LUNGE: f64 = 14.0 * DT;
pub const DRAW: f64 = 20.0 * DT;
pub const FADE: f64 = 18.0 * DT;
pub const ARROW: Legs = Legs(16.0);

/// A speed.
#[derive(Clone, Copy)]
pub struct Legs(pub f32);

impl Legs {
    /// Takes one step towards `goal`, and says whether it has arrived.
    #[inline]
    pub fn step(self, at: &mut Position, goal: Position, dt: f32) -> bool {
        let (dx, dy, reach) = (goal.x - at.x, goal.y - at.y, self.0 * dt);
        let distance = (dx * dx + dy * dy).sqrt();
        let share = if distance <= reach { 1.0 } else { reach / distance };
        *at = Position { x: at.x + dx * share, y: at.y + dy * share };
        distance <= reach
    }
}

pub struct Eye(pub Dice);

impl Eye {
    #[inline]
    pub fn sees_target(&mut self) -> bool {
        self.0.below(80) == 0
    }
}

pub fn squads(size: usize) -> usize {
    size / SQUAD_SIZE
}

/// The squads whose alarm sounds in this frame, and where.
pub fn alarms(frame: usize, squads: usize) -> impl Iterator<Item = (usize, Position)> {
    let mut dice = Dice::new(frame);
    in_turn(frame, squads, 256).map(move |squad| (squad, dice.spot(ARENA)))
}

/// The beginning or the end of an effect on a faction.
pub enum Order {
    Slow(f64),
    Pause,
    Release,
}

/// The faction that gets an order in this frame, and the order.
pub fn order(frame: usize) -> Option<(usize, Order)> {
    match frame % 320 {
        40 => Some((0, Order::Slow(0.5))),
        100 => Some((0, Order::Release)),
        200 => Some((1, Order::Pause)),
        230 => Some((1, Order::Release)),
        _ => None,
    }
}

pub fn follow_order(frame: usize, clocks: &mut [Clock]) {
    let Some((faction, order)) = order(frame) else { return };
    let clock = &mut clocks[faction];
    match order {
        Order::Slow(speed) => clock.speed = speed,
        Order::Pause => clock.paused = true,
        Order::Release => (clock.speed, clock.paused) = (1.0, false),
    }
}

/// A squad's alarm, where there is no `Signal`: how often it has sounded, and where it last did.
#[derive(Clone, Copy)]
pub struct Alarm(pub u32, pub Position);

pub const SILENT: Alarm = Alarm(0, Position { x: 0.0, y: 0.0 });
