//! Makes programs, and the input of each frame, from a seed.

use fastrand::Rng;

use super::PLAIN;
use super::program::{Action, Aim, Plan, Program};

/// Each game leaves out some kinds of plan and action, so that the others meet more often.
pub struct Generator {
    rng: Rng,
    left_out: u64,
    /// Whether it also uses what format 1 cannot hold, such as `on` and semaphores.
    is_rich: bool,
}

impl Generator {
    pub fn new(game: u64, frame: u64) -> Self {
        let mut rng = Rng::with_seed(game);
        let left_out =
            rng.u64(..) & (rng.u64(..) | if game.is_multiple_of(2) { 0 } else { u64::MAX });
        let is_rich = !game.is_multiple_of(4) && !PLAIN.contains(&game);
        Self {
            rng: Rng::with_seed(rng.u64(..) ^ frame.wrapping_mul(0x9e37_79b9)),
            left_out,
            is_rich,
        }
    }

    /// A number in a range. Its bit of `left_out` is clear, unless it is the first.
    fn kind(&mut self, kinds: std::ops::Range<u8>) -> u8 {
        loop {
            let kind = self.rng.u8(kinds.clone());
            if kind == kinds.start || self.left_out >> kind & 1 == 0 {
                return kind;
            }
        }
    }

    fn one_of<T: Copy>(&mut self, all: &[T]) -> T {
        all[self.rng.u32(..all.len() as u32) as usize]
    }

    pub fn dt(&mut self) -> f64 {
        self.one_of(&[0.05, 0.05, 1.0 / 60.0, 1.0 / 60.0, 0.1, 0.033, 0.0])
    }

    fn time(&mut self) -> f64 {
        self.one_of(&[0.0, 0.01, 0.05, 0.1, 0.1, 0.15, 0.3, 0.3, 0.7])
    }

    fn speed(&mut self) -> f64 {
        self.one_of(&[0.0, 0.3, 0.5, 1.0, 1.0, 1.7, 3.0])
    }

    fn number(&mut self) -> u8 {
        self.rng.u8(..8)
    }

    fn aim(&mut self) -> Aim {
        match self.rng.u8(..10 + u8::from(self.is_rich)) {
            0 => Aim::All,
            1..4 => Aim::Script(self.number()),
            4..7 => Aim::Actor(self.number()),
            7..9 => Aim::Tag(self.number()),
            9 => Aim::Tagged(self.number(), self.number()),
            _ => Aim::Crew(self.number()),
        }
    }

    pub fn start(&mut self, depth: u8) -> Action {
        Action::Start {
            actor: (self.rng.u8(..4) > 0).then(|| self.number()),
            tag: self.rng.bool().then(|| (self.number(), self.number())),
            home: if self.rng.bool() { 0 } else { self.number() },
            program: Box::new(Program { plan: self.plan(depth), rounds: self.rng.u8(..3) }),
        }
    }

    /// What the game's own code does between this frame and the next.
    pub fn input_after(game: u64, frame: u64) -> Vec<Action> {
        let mut this = Self::new(game, frame);
        this.dt();
        let start = (this.rng.u8(..4) == 0).then(|| this.start(4));
        let others = (0..this.one_of(&[0, 0, 0, 1, 1, 3])).map(|_| this.action(4));
        start.into_iter().chain(others).collect()
    }

    fn action(&mut self, depth: u8) -> Action {
        match self.kind(40..60) {
            40..42 => Action::Spawn,
            42 if self.is_rich && self.rng.bool() => Action::Enlist(
                self.number(),
                Box::new(Program { plan: self.plan(depth), rounds: 1 }),
            ),
            42 => self.start(depth),
            43 => Action::Stop(self.aim()),
            44 => Action::Ask(self.aim(), self.time()),
            45 => Action::Pause(self.aim()),
            46..48 => Action::Unpause(self.aim()),
            48..50 => Action::Speed(self.aim(), self.speed()),
            50 => Action::Scale(self.speed()),
            51 => Action::Skip(self.aim(), self.time()),
            52 => Action::Retime(self.number(), self.time()),
            53..56 => Action::Send(self.aim(), self.rng.u32(..100)),
            56 => Action::Despawn(self.number()),
            57 => Action::Deactivate(self.number()),
            _ => Action::PauseSelf,
        }
    }

    fn plan(&mut self, depth: u8) -> Plan {
        let is_leaf = depth == 0 || self.rng.u8(..5) == 0;
        let depth = depth.saturating_sub(1);
        let one = |this: &mut Self| Box::new(this.plan(depth));
        let two = |this: &mut Self| Box::new([this.plan(depth), this.plan(depth)]);
        let some = |this: &mut Self| (0..this.rng.u8(1..4)).map(|_| this.plan(depth)).collect();
        if self.is_rich && self.rng.u8(..3) == 0 {
            return match self.rng.u8(if is_leaf { 0..6 } else { 6..13 }) {
                0 => Plan::Changed(self.rng.u32(2..5)),
                1 => Plan::EveryPass(self.number(), self.rng.u32(2..9)),
                2 => Plan::TweenFrames(self.rng.u32(..6)),
                3..5 => Plan::NextMessage,
                5 => Plan::ClearInbox,
                6..9 => Plan::On(self.number(), one(self)),
                9..12 => Plan::Acquire(self.number(), one(self)),
                _ => Plan::TryAcquire(self.number(), one(self)),
            };
        }
        match self.kind(if is_leaf { 0..18 } else { 18..39 }) {
            0..2 => Plan::Seconds(self.time()),
            2..4 => Plan::Say(self.rng.u32(..100)),
            4..7 if depth > 0 || self.rng.u8(..4) > 0 => Plan::Act(self.action(depth)),
            4..8 => Plan::Frames(self.rng.u32(..4)),
            8 => Plan::RealSeconds(self.time()),
            9 => Plan::Phase(self.number()),
            10 => Plan::Until(self.rng.u32(2..5)),
            11 => Plan::Ended(self.number()),
            12 => Plan::Despawned(self.number()),
            13 => Plan::Asked,
            14 => Plan::Recv,
            15 => Plan::Tween(self.time()),
            16 => Plan::Every(self.time(), self.rng.u32(2..5)),
            17 => Plan::After(self.time()),
            18..22 => Plan::Sequence(some(self)),
            22 => Plan::If(two(self)),
            23 => Plan::Race(two(self)),
            24 => Plan::All(two(self)),
            25 => Plan::During(two(self)),
            26 => Plan::Select(Box::new([*one(self), *one(self), *one(self)])),
            27 => Plan::RaceOf(some(self)),
            28 => Plan::AllOf(some(self)),
            29 => Plan::Timeout(
                if self.number() == 0 { f64::INFINITY } else { self.time() },
                one(self),
            ),
            30 => Plan::NoDrift(one(self)),
            31 => Plan::RealTime(one(self)),
            32 => Plan::Defer(self.rng.u32(..100), one(self)),
            33 => Plan::HoldSpeed(self.aim(), self.speed(), one(self)),
            34 => Plan::HoldPause(self.aim(), one(self)),
            35 => Plan::HoldScale(self.speed(), one(self)),
            36 => Plan::DeferAction(Action::PauseSelf, one(self)),
            _ => Plan::DeferAction(self.action(0), one(self)),
        }
    }
}
