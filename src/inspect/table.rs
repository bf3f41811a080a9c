use std::fmt;
use std::panic::Location;

use super::rows::{holds_on, rows};
use super::{HoldInfo, Waiting};
use crate::behaviour::{CoroutineId, Line, Phase, Tag};
use crate::ecs::Coroutines;
use crate::host::Entity;
use crate::target::Subject;

/// Deeper behaviours are printed at this depth.
const DEEPEST_INDENT: usize = 32;

/// One live behaviour: a started coroutine, an awaited child, or an arm.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct CoroutineInfo {
    /// The started coroutine that it is, or is part of.
    pub id: CoroutineId,
    /// How many parents it has.
    pub depth: usize,
    /// Its [`Start::name`](crate::Start::name), or else the function that made it.
    pub name: &'static str,
    /// The entity that it runs on.
    pub owner: Option<Entity>,
    /// The tags that it was started with.
    pub tags: Vec<Tag>,
    /// The line that started or awaited it.
    pub location: &'static Location<'static>,
    /// The phase in which its waits end.
    pub home: Phase,
    /// What it waits for.
    pub waiting: Waiting,
    /// The line on which it waits. For one of segue's own behaviours, such as a tween, that is the line which awaits it. One that
    /// has returned has none.
    pub waits_at: Option<&'static Location<'static>>,
    /// The real seconds since it began to wait on that line. A loop that has only one wait does not begin the count again.
    #[doc(alias = "age")]
    pub waited: f64,
    /// The line that made the signal, latch, channel, subscription, semaphore or task that it waits for.
    pub made_at: Option<&'static Location<'static>>,
    /// Who holds the permits of the semaphore that it waits for: up to 16 of them.
    pub permits: Vec<HoldInfo>,
    /// Whether it is a script, or a part of one.
    pub is_script: bool,
    /// The entity, if that is [`Waiting::Despawned`].
    pub watching: Option<Entity>,
    /// Whether any target that covers it is paused.
    pub paused: bool,
    /// The product of the speeds that cover it.
    pub speed: f64,
    /// The holds that slow or pause it and all below it: the oldest 16 of each target. They are listed
    /// here if this is the coroutine, or the arm of an [`on`](crate::on), that the target names.
    pub holds: Vec<HoldInfo>,
    /// The phase that it needs in order to go on, if the game loop has never run that.
    pub never_run: Option<Phase>,
    pub(super) is_started: bool,
    /// The name and the owner of the coroutine whose end it waits for.
    pub(super) awaited: Option<(&'static str, Option<Entity>)>,
}

/// A snapshot from [`Coroutines::inspect`]. It prints as a tree.
///
/// Each behaviour is followed by its descendants, one [`depth`](CoroutineInfo::depth) further in.
#[derive(Clone, Debug, PartialEq)]
pub struct Inspection {
    all: Vec<CoroutineInfo>,
    scale: f64,
    scale_holds: Vec<HoldInfo>,
}

impl Coroutines {
    /// Describes every live coroutine. To learn why an enemy is stuck:
    ///
    /// ```
    /// # use legion::*;
    /// # use segue::prelude::*;
    /// # let (mut world, mut resources) = (World::default(), Resources::default());
    /// # resources.insert(Coroutines::new());
    /// # let enemy = world.push(());
    /// # start_now(&mut world, &mut resources, enemy, timeout(5.0, Signal::<()>::new().next()));
    /// # let coroutines = resources.get::<Coroutines>().unwrap();
    /// println!("{}", coroutines.inspect().of(enemy));
    /// ```
    ///
    /// It allocates, and takes time in proportion to all that is alive.
    #[must_use]
    pub fn inspect(&self) -> Inspection {
        self.core.lock().with(|scheduler| Inspection {
            all: rows(scheduler),
            scale: scheduler.time_scale(),
            scale_holds: holds_on(scheduler, Subject::TimeScale).collect(),
        })
    }
}

impl Inspection {
    /// Keeps the trees in which something runs on `entity`.
    #[must_use]
    pub fn of(self, entity: Entity) -> Self {
        self.filter(|info| info.owner == Some(entity))
    }

    /// Keeps the trees in which `keep` picks something.
    #[must_use]
    pub fn filter(self, mut keep: impl FnMut(&CoroutineInfo) -> bool) -> Self {
        let all =
            self.trees().filter(|tree| tree.iter().any(&mut keep)).flatten().cloned().collect();
        Self { all, ..self }
    }

    /// Every behaviour, each before its children.
    pub fn iter(&self) -> std::slice::Iter<'_, CoroutineInfo> {
        self.all.iter()
    }

    /// The oldest 16 holds on the time scale.
    #[must_use]
    pub fn time_scale_holds(&self) -> &[HoldInfo] {
        &self.scale_holds
    }

    /// Each coroutine that has no parent, followed by its descendants.
    pub fn trees(&self) -> impl Iterator<Item = &[CoroutineInfo]> {
        self.all.chunk_by(|_, next| next.depth > 0)
    }
}

impl<'a> IntoIterator for &'a Inspection {
    type Item = &'a CoroutineInfo;
    type IntoIter = std::slice::Iter<'a, CoroutineInfo>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl fmt::Display for Inspection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.scale != 1.0 || !self.scale_holds.is_empty() {
            write!(f, "the time scale is {}", self.scale)?;
            self.scale_holds.iter().try_for_each(|hold| write!(f, ", {hold}"))?;
            writeln!(f)?;
        }
        if self.all.is_empty() {
            return writeln!(f, "no coroutines");
        }
        self.iter().try_for_each(|info| writeln!(f, "{info}"))
    }
}

/// One line, indented by its depth.
impl fmt::Display for CoroutineInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:1$}{2}", "", 2 * self.depth.min(DEEPEST_INDENT), self.name)?;
        if self.is_script && self.is_started {
            f.write_str(" (script)")?;
        }
        if let Some(owner) = self.owner {
            write!(f, " on {owner:?}")?;
        }
        if !self.tags.is_empty() {
            write!(f, " {:?}", self.tags)?;
        }
        if let Some(line) = self.waits_at {
            write!(f, ", {:.1} s at {}", self.waited, Line(line))?;
        }
        match (self.waiting, self.watching, self.awaited) {
            (_, Some(entity), _) => write!(f, ": waits for {entity:?} to despawn")?,
            (.., Some((name, Some(owner)))) => write!(f, ": waits for {name} on {owner:?} to end")?,
            (.., Some((name, None))) => write!(f, ": waits for {name} to end")?,
            (Waiting::Children, ..) => {}
            (Waiting::Parent, ..) => f.write_str(": has finished")?,
            (Waiting::Signal | Waiting::Subscription, ..) if self.made_at.is_none() => {
                f.write_str(": waits for a message")?
            }
            (waiting, ..) => write!(f, ": waits {waiting}")?,
        }
        if let Some(line) = self.made_at {
            write!(f, " made at {}", Line(line))?;
        }
        self.permits.iter().try_for_each(|permit| write!(f, ", {permit}"))?;
        if self.paused {
            f.write_str(", PAUSED")?;
        }
        if self.speed != 1.0 {
            write!(f, ", speed {}", self.speed)?;
        }
        self.holds.iter().try_for_each(|hold| write!(f, ", {hold}"))?;
        if let Some(phase) = self.never_run {
            write!(f, ", but the game loop NEVER RUNS {phase}")?;
        }
        if self.is_started {
            write!(f, "  (started at {})", Line(self.location))?;
        }
        Ok(())
    }
}
