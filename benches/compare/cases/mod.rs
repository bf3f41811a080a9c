//! The rows of the table: what each contender is asked to do, and what segue should achieve.

/// Adds every scheduler to a row, each set up by a function that is generic over `Scheduler`.
macro_rules! with_schedulers {
    ($row:expr, $set_up:ident $(::<$generic:ty>)? ($($arg:expr),*)) => {{
        use crate::contenders::boxed::{Boxed, Heap, Scan};
        use crate::harness::Contender::{BoxedHeap, BoxedScan};
        with_libraries!($row, $set_up $(::<$generic>)? ($($arg),*))
            .with(BoxedScan, move || $set_up::<Boxed<Scan>, $($generic)?>($($arg),*))
            .with(BoxedHeap, move || $set_up::<Boxed<Heap>, $($generic)?>($($arg),*))
    }};
}

/// Adds segue and the three async executors to a row.
macro_rules! with_libraries {
    ($row:expr, $set_up:ident $(::<$generic:ty>)? ($($arg:expr),*)) => {{
        use crate::contenders::libraries::{AsyncExecutor, Cosync, Library, LocalPool};
        use crate::harness::Contender as C;
        $row.with(C::Segue, move || $set_up::<segue::Coroutines, $($generic)?>($($arg),*))
            .with(C::LocalPool, move || $set_up::<Library<LocalPool>, $($generic)?>($($arg),*))
            .with(C::AsyncExecutor, move || $set_up::<Library<AsyncExecutor>, $($generic)?>($($arg),*))
            .with(C::Cosync, move || $set_up::<Library<Cosync>, $($generic)?>($($arg),*))
    }};
}

mod compose;
mod idle;
mod life;
mod owners;
mod resume;
mod timers;

use crate::harness::{Contender, Group, Method, Row, Totals, Workload};

const K: u32 = 1_000;
const MILLION: u32 = 1_000_000;

/// The most that an operation may cost at a million, relative to a hundred thousand.
const GROWTH: f64 = 2.0;
const GROWTH_LABEL: &str = "the cost at 100,000";

pub fn all() -> Vec<Group> {
    [
        life::groups(),
        resume::groups(),
        timers::groups(),
        compose::groups(),
        life::scale_groups(),
        resume::scale_groups(),
        compose::scale_groups(),
        owners::groups(),
        // Last, because one of these starts threads, after which glibc's malloc is slower for good.
        idle::groups(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// A count as it appears in a row's name, and in its title.
fn spell(count: u32) -> (String, String) {
    match count {
        MILLION => ("1m".to_owned(), "1,000,000".to_owned()),
        _ => (format!("{}k", count / K), format!("{},000", count / K)),
    }
}

/// segue alone, at a hundred thousand and at a million.
fn scale(id: &str, title: &str, unit: &'static str, set_up: fn(u32) -> Box<dyn Workload>) -> Group {
    let row = |count| {
        let (short, long) = spell(count);
        Row::new(format!("scale/{id}/{short}"), format!("{title}, {long}"), unit)
            .method(Method::FewTurns)
            .with(Contender::Segue, move || set_up(count))
    };
    let small = row(100 * K);
    // A million outgrow the caches, so there is nothing to refill.
    let large = row(MILLION).cycle(0).within(GROWTH, &small.id, GROWTH_LABEL);
    vec![small, large]
}

/// The audit of `count` bodies that should each tick `ticks_in(frames)` times.
fn each_ticks<S>(count: u32, ticks_in: fn(u64) -> u64) -> impl Fn(Totals<S>) -> (u64, u64) {
    move |run| (run.ticks, u64::from(count) * ticks_in(run.frames))
}
