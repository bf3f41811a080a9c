//! The crowd's enemies as state machines, which name no ECS.

use super::rules::*;
use crate::basics::{Clock, Dice, Event, Pose, Position, count};

#[derive(Clone, Copy)]
pub enum GuardState {
    Patrol { goal: Position, rest: f64 },
    Rest { end: f64 },
    Chase { spot: Position, end: f64 },
    Lunge { spot: Position, end: f64 },
    Recover { end: f64 },
}

pub struct Guard {
    pub state: GuardState,
    pub dice: Dice,
    pub squad: u32,
    /// How often the alarm had sounded when this round of the patrol began.
    pub heard: u32,
}

impl Guard {
    pub fn begin_round(&mut self, Alarm(heard, _): Alarm) -> GuardState {
        self.heard = heard;
        GuardState::Patrol { goal: self.dice.spot(ARENA), rest: self.dice.seconds(30, 180) }
    }

    /// Returns where it has struck, if it has.
    #[inline]
    pub fn update(
        &mut self,
        at: &mut Position,
        pose: &mut Pose,
        legs: Legs,
        alarm: Alarm,
        clock: &Clock,
    ) -> Option<Position> {
        use GuardState::*;
        loop {
            self.state = match self.state {
                Patrol { .. } | Rest { .. } if alarm.0 != self.heard => {
                    count(Event::Interrupted);
                    Chase { spot: alarm.1, end: clock.now + self.dice.seconds(40, 100) }
                }
                Patrol { goal, rest } if legs.step(at, goal, clock.dt) => {
                    Rest { end: clock.now + rest }
                }
                Rest { end } if clock.now >= end => {
                    count(Event::Finished);
                    self.begin_round(alarm)
                }
                Chase { spot, .. } if legs.step(at, spot, clock.dt) => {
                    Lunge { spot, end: clock.now + LUNGE }
                }
                Chase { end, .. } if clock.now >= end => {
                    count(Event::TimedOut);
                    self.begin_round(alarm)
                }
                Lunge { spot, end } => {
                    pose.0 = clock.progress(end, LUNGE);
                    return (clock.now >= end).then(|| {
                        self.state = Recover { end: clock.now + self.dice.seconds(15, 60) };
                        spot
                    });
                }
                Recover { end } if clock.now >= end => self.begin_round(alarm),
                _ => return None,
            };
        }
    }
}

#[derive(Clone, Copy)]
pub enum ArcherState {
    Look,
    Draw,
    Rest,
}

pub struct Archer {
    pub state: ArcherState,
    pub end: f64,
    pub dice: Dice,
    pub faction: u8,
}

impl Archer {
    /// Returns where it has shot at, if it has.
    #[inline]
    pub fn update(&mut self, eye: &mut Eye, pose: &mut Pose, clock: &Clock) -> Option<Position> {
        let (is_over, mut goal) = (clock.now >= self.end, None);
        let (state, length) = match self.state {
            ArcherState::Look if eye.sees_target() => {
                pose.0 = 0.0;
                (ArcherState::Draw, DRAW)
            }
            ArcherState::Look if is_over => {
                count(Event::TimedOut);
                (ArcherState::Rest, self.dice.seconds(60, 240))
            }
            ArcherState::Draw => {
                pose.0 = clock.progress(self.end, DRAW);
                goal = Some(is_over.then(|| self.dice.spot(ARENA))?);
                (ArcherState::Rest, self.dice.seconds(60, 240))
            }
            ArcherState::Rest if is_over => (ArcherState::Look, self.dice.seconds(40, 120)),
            _ => return None,
        };
        (self.state, self.end) = (state, clock.now + length);
        goal
    }
}

pub struct Spark {
    pub end: f64,
}

pub struct Arrow {
    pub goal: Position,
}
