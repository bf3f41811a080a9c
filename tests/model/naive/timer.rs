//! The countdown of one task's timed wait, in its own time.

/// How much sooner than its length a wait may end.
pub fn tolerance(length: f64) -> f64 {
    (length / 1e6).min(1e-3)
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Timer {
    /// The time until the deadline. It goes on falling after that.
    pub left: f64,
    /// The length of all the waits in a row that lead to the deadline.
    pub length: f64,
    pub real: bool,
    /// How many waits or periods have been added to the first.
    pub added: usize,
    /// Whether something has moved its deadline, and so rounded it anew.
    pub moved: bool,
    /// Whether `set_time_left` has given it a new time.
    pub is_retimed: bool,
    /// The frames left, if `set_time_left` has cut it to nothing.
    pub cut: Option<u32>,
    /// Whether the task's latest wait ended at this deadline.
    pub is_over: bool,
}

impl Timer {
    pub fn new(length: f64, real: bool) -> Self {
        Self { left: length - tolerance(length), length, real, ..Self::default() }
    }

    pub fn is_due(&self) -> bool {
        self.cut.map_or(self.left <= 0.0, |frames| frames == 0)
    }

    /// Ends the wait. One that was cut to nothing has its deadline now.
    pub fn expire(&mut self) {
        if self.cut.take().is_some() {
            self.left = 0.0;
        }
        self.is_over = true;
    }

    /// Adds a wait that counts from the deadline. The whole row has one tolerance.
    pub fn extend(&mut self, more: f64) {
        self.left += more + tolerance(self.length) - tolerance(self.length + more);
        self.length += more;
        self.added += 1;
        self.is_over = false;
    }
}

/// A tween that is under way. Its end is its task's deadline.
#[derive(Clone, Copy)]
pub enum Tween {
    Plain {
        length: f64,
    },
    /// It had come to `from` when it was given this much time.
    Moved {
        from: f64,
        given: f64,
    },
}

impl Tween {
    pub fn progress(self, timer: &Timer) -> f64 {
        // An endless tween divides infinities, and `min` makes that 1.
        let share = |left: f64, whole: f64| (left / whole).min(1.0);
        match self {
            Self::Plain { length } => {
                1.0 - share(timer.left.max(0.0) + tolerance(timer.length), length)
            }
            Self::Moved { from, given } => {
                let to_go = timer.cut.map_or(share(timer.left.max(0.0), given), f64::from);
                1.0 - (1.0 - from) * to_go
            }
        }
    }
}
