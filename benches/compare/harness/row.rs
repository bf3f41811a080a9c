//! What a row of the table is made of.

use std::collections::HashMap;

use super::Workload;

/// A column of the table.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Contender {
    Segue,
    BoxedScan,
    BoxedHeap,
    LocalPool,
    AsyncExecutor,
    Cosync,
    System,
    Floor,
}

impl Contender {
    pub const ALL: [Self; 8] = [
        Self::Segue,
        Self::BoxedScan,
        Self::BoxedHeap,
        Self::LocalPool,
        Self::AsyncExecutor,
        Self::Cosync,
        Self::System,
        Self::Floor,
    ];

    pub fn id(self) -> &'static str {
        match self {
            Self::Segue => "segue",
            Self::BoxedScan => "boxed-scan",
            Self::BoxedHeap => "boxed-heap",
            Self::LocalPool => "LocalPool",
            Self::AsyncExecutor => "async-executor",
            Self::Cosync => "cosync",
            Self::System => "system",
            Self::Floor => "floor",
        }
    }
}

/// The contenders that segue is held against. The fastest of them counts.
#[derive(Clone, Copy, PartialEq)]
pub enum Rival {
    Boxed,
    BoxedHeap,
    Library,
    Only(Contender),
}

impl Rival {
    pub fn contenders(self) -> Vec<Contender> {
        use Contender::*;
        match self {
            Self::Boxed => vec![BoxedScan, BoxedHeap],
            Self::BoxedHeap => vec![BoxedHeap],
            Self::Library => vec![LocalPool, AsyncExecutor, Cosync],
            Self::Only(contender) => vec![contender],
        }
    }
}

/// Something that the table says about segue's figure in a row.
pub enum Comparison {
    /// How many times faster it is than a rival, and the least that should be.
    Speedup(Rival, Option<f64>),
    /// How many times its figure in another row it is, and the most that may be.
    Growth { row: String, label: &'static str, limit: f64 },
    /// How much more it is than another contender's.
    Surplus(Contender),
    /// The most that the figure itself may be.
    Limit(f64),
    /// The share at which segue and the system cost the same, from rows at rising shares.
    BreakEven(Vec<(f64, String)>),
}

/// How a row's figures are taken.
#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    /// The median of many turns.
    Turns,
    /// The median of fewer turns, for steps that take a large part of a second.
    FewTurns,
    /// The 99th-percentile frame. The median frame is kept under `Row::median_id`.
    WorstFrames,
}

type SetUp = Box<dyn Fn() -> Box<dyn Workload>>;

/// Rows whose contenders all take turns with each other.
pub type Group = Vec<Row>;

pub struct Row {
    pub id: String,
    pub title: String,
    pub unit: &'static str,
    pub method: Method,
    /// The steps it takes to touch most of a contender's memory, and so to refill the caches.
    pub cycle: u64,
    pub entries: Vec<(Contender, SetUp)>,
    pub comparisons: Vec<Comparison>,
    pub charted: bool,
}

impl Row {
    pub fn new(id: impl Into<String>, title: impl Into<String>, unit: &'static str) -> Self {
        Self {
            id: id.into(),
            title: title.into(),
            unit,
            method: Method::Turns,
            cycle: 1,
            entries: Vec::new(),
            comparisons: Vec::new(),
            charted: false,
        }
    }

    /// Adds a contender. `set_up` is called only if the command line selects it.
    pub fn with(
        mut self,
        contender: Contender,
        set_up: impl Fn() -> Box<dyn Workload> + 'static,
    ) -> Self {
        self.entries.push((contender, Box::new(set_up)));
        self
    }

    pub fn compare(mut self, comparison: Comparison) -> Self {
        self.comparisons.push(comparison);
        self
    }

    /// segue should be at least `factor` times faster than `rival`.
    pub fn goal(self, rival: Rival, factor: f64) -> Self {
        self.compare(Comparison::Speedup(rival, Some(factor)))
    }

    /// Reports the ratio to `rival`, with no goal.
    pub fn beside(self, rival: Rival) -> Self {
        self.compare(Comparison::Speedup(rival, None))
    }

    /// segue should cost at most `limit` times what it does in `row`.
    pub fn within(self, limit: f64, row: &str, label: &'static str) -> Self {
        let row = row.to_owned();
        self.compare(Comparison::Growth { row, label, limit })
    }

    pub fn method(self, method: Method) -> Self {
        Self { method, ..self }
    }

    pub fn cycle(self, cycle: u64) -> Self {
        Self { cycle, ..self }
    }

    pub fn charted(mut self) -> Self {
        self.charted = true;
        self
    }

    pub fn median_id(&self) -> String {
        format!("{}/median", self.id)
    }

    pub(super) fn set_up(&self, contender: Contender) -> Box<dyn Workload> {
        let entry = self.entries.iter().find(|(entered, _)| *entered == contender);
        entry.expect("the contender is in this row").1()
    }
}

/// What was measured, by row and contender.
#[derive(Default)]
pub struct Figures(HashMap<(String, Contender), f64>);

impl Figures {
    pub fn insert(&mut self, row: &str, contender: Contender, figure: f64) {
        self.0.insert((row.to_owned(), contender), figure);
    }

    pub fn get(&self, row: &str, contender: Contender) -> Option<f64> {
        self.0.get(&(row.to_owned(), contender)).copied()
    }

    pub fn has(&self, row: &str) -> bool {
        self.0.keys().any(|(measured, _)| measured == row)
    }

    /// The fastest of a rival's contenders, if all of them ran.
    pub fn best(&self, row: &str, rival: Rival) -> Option<(Contender, f64)> {
        let figure = |contender| Some((contender, self.get(row, contender)?));
        let all: Option<Vec<_>> = rival.contenders().into_iter().map(figure).collect();
        all?.into_iter().min_by(|a, b| a.1.total_cmp(&b.1))
    }
}
