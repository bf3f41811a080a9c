//! Where the time of a frame goes.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::panic::Location;
use std::sync::Arc;
use std::time::Duration;

use crate::behaviour::Line;
use crate::collections::Lock;
use crate::ecs::Coroutines;
use crate::scheduler::Timings;

/// Counts and times the steps of each behaviour, from [`Coroutines::profile`] until it is dropped. It prints as a table.
#[must_use = "it measures only until it is dropped"]
pub struct Profile(Arc<Lock<Timings>>);

/// What one behaviour has cost, over all the coroutines that run it. See [`Profile::rows`].
///
/// It includes the behaviour's conditions, tweens and repeats, but not the children that it awaits or the coroutines that it starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProfileRow {
    /// Its [`Start::name`](crate::Start::name), or else the function that made it.
    pub name: &'static str,
    /// How often it was resumed.
    pub steps: u64,
    /// The time of all those steps.
    pub time: Duration,
    /// The most time that its steps have taken in one frame.
    pub worst_frame: Duration,
    /// The line that accounts for the most time. It is that of a condition, a tween or a repeat, or else of the wait that the
    /// slow code follows. For a first step, it is the line that started or awaited the behaviour.
    pub slowest_at: &'static Location<'static>,
}

impl Coroutines {
    /// Begins to measure each behaviour. Keep the result for some frames, and then print it:
    ///
    /// ```
    /// # use segue::prelude::*;
    /// # let mut coroutines = Coroutines::new();
    /// let profile = coroutines.profile();
    /// // Some frames later:
    /// println!("{profile}");
    /// ```
    ///
    /// Steps are slower while any profile is alive. Without one, nothing is measured.
    #[doc(alias = "profiler", alias = "benchmark")]
    pub fn profile(&mut self) -> Profile {
        Profile(self.with(|scheduler| scheduler.add_timings()))
    }
}

impl Profile {
    /// How many frames have begun since it was made.
    #[must_use]
    pub fn frames(&self) -> u64 {
        self.0.lock().frames
    }

    /// The behaviours that have run so far, the one that has taken the most time first.
    #[must_use]
    pub fn rows(&self) -> Vec<ProfileRow> {
        let (timings, mut lines) = (self.0.lock(), BTreeMap::new());
        let worst_frames = timings.worst_frames();
        for steps in timings.steps.values() {
            let (names @ (_, name), slowest_at) = (steps.author.names(), steps.line);
            let worst_frame = worst_frames.get(&names).copied().unwrap_or_default();
            let new = ProfileRow { name, steps: 0, time: Duration::ZERO, worst_frame, slowest_at };
            let line = lines.entry((names, slowest_at)).or_insert(new);
            line.add(steps.count, steps.time);
        }
        // A behaviour's slowest line comes first, and its other lines are added to that one.
        let (mut lines, mut rows) = (Vec::from_iter(lines), BTreeMap::new());
        lines.sort_by_key(|(_, line)| Reverse(line.time));
        for ((names, _), line) in lines {
            rows.entry(names)
                .and_modify(|row: &mut ProfileRow| row.add(line.steps, line.time))
                .or_insert(line);
        }
        let mut rows = Vec::from_iter(rows.into_values());
        rows.sort_by_key(|row| Reverse(row.time));
        rows
    }
}

impl ProfileRow {
    fn add(&mut self, steps: u64, time: Duration) {
        self.steps += steps;
        self.time += time;
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (rows, frames) = (self.rows(), self.frames().max(1) as f64);
        if rows.is_empty() {
            return writeln!(f, "no behaviour has run since `profile` was called");
        }
        let width = rows.iter().map(|row| row.name.chars().count()).fold(9, usize::max);
        writeln!(f, "{:width$}  ms/frame  worst frame  steps/frame  slowest line", "behaviour")?;
        for ProfileRow { name, steps, time, worst_frame, slowest_at } in rows {
            let [time, worst] = [time, worst_frame].map(|time| time.as_secs_f64() * 1e3);
            let (time, steps, at) = (time / frames, steps as f64 / frames, Line(slowest_at));
            writeln!(f, "{name:width$}  {time:8.3}  {worst:11.3}  {steps:11.1}  {at}")?;
        }
        Ok(())
    }
}

impl fmt::Debug for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (frames, rows) = (self.frames(), self.rows());
        f.debug_struct("Profile").field("frames", &frames).field("rows", &rows).finish()
    }
}
