//! Describes the live behaviours, in time proportional to their number.

use std::panic::Location;

use super::{CoroutineInfo, HoldInfo, Waiting};
use crate::behaviour::{AnchorId, CoroutineId, Phase, Reason};
use crate::clock::{Clock, FRAME};
use crate::host::{Entity, entity_of};
use crate::raw::Holds;
use crate::scheduler::{Scheduler, Wait};
use crate::target::{Effect, Subject, Terms};
use crate::tree::{Flags, Node, Role, State, Woken};

/// Inspection lists this many of the holds on one target, so that its cost stays linear.
const MOST_LISTED: usize = 16;

/// Every live behaviour. Each is followed by the coroutines that it has started with `start_child`, the oldest
/// first, and then by the child or the arms that it awaits.
pub(super) fn rows(scheduler: Scheduler<'_>) -> Vec<CoroutineInfo> {
    let (mut rows, mut unlisted) = (Vec::with_capacity(scheduler.len()), Vec::new());
    for root in scheduler.targets.roots() {
        unlisted.push((scheduler.node_of(root), 0, 0.0));
        while let Some((node, depth, since)) = unlisted.pop() {
            // A script's root only runs its `Saved::run` again and again, so the two have one row.
            let (root, node) =
                (node, node.child().filter(|it| it.is_script_body()).unwrap_or(node));
            let since = [root, node]
                .into_iter()
                .rfind(|it| !it.shares_line())
                .map_or(since, |it| it.stay().1);
            rows.push(row(scheduler, (root, node), depth, since));
            let is_listed = |child: &Node<'_>| {
                !child.is(Flags::STOPPED)
                    && child.state() != State::Pending
                    && child.role() != Role::Wait
            };
            let start = unlisted.len();
            unlisted.extend(node.parts().filter(is_listed).map(|part| (part, depth + 1, since)));
            unlisted[start..].reverse();
            let started = node.children().filter(|child| child.role() == Role::Started);
            unlisted.extend(started.filter(is_listed).map(|child| (child, depth + 1, since)));
        }
    }
    rows
}

fn row<'t>(
    scheduler: Scheduler<'t>,
    (root, node): (Node<'t>, Node<'t>),
    depth: usize,
    since: f32,
) -> CoroutineInfo {
    let targets = &scheduler.targets;
    // A wait such as `until` has a node, but no row of its own unless it is an arm.
    let waiter = node
        .child()
        .filter(|child| node.is_awaiting() && child.role() == Role::Wait)
        .unwrap_or(node);
    let (wait, anchor) =
        (scheduler.wait_of(waiter).wait, node.anchor().expect("a live node has an anchor"));
    let waiting = waiting(scheduler, waiter, wait);
    let own_anchor = root.is(Flags::ANCHOR).then_some(anchor);
    let object = scheduler.object_of(node).unwrap_or_default();
    let awaited =
        if let Waiting::Ended(id) = waiting { name_and_owner(scheduler, id) } else { None };

    CoroutineInfo {
        id: scheduler.id_of(anchor),
        depth,
        name: scheduler.name_of(node),
        owner: node.owner().map(entity_of),
        tags: own_anchor.into_iter().flat_map(|anchor| targets.tags_of(anchor)).collect(),
        location: node.location(),
        home: scheduler.phases.get(node.home()).unwrap_or_default(),
        waiting,
        waits_at: (node.holds() == Holds::Body).then_some(node.waits_at()),
        waited: f64::from(scheduler.moment() - since).max(0.0),
        made_at: object.made_at,
        permits: object.permits.into_iter().map(|(id, line)| permit(scheduler, id, line)).collect(),
        is_script: node.is(Flags::SAVED),
        watching: if let Wait::Despawned(owner) = wait { Some(entity_of(owner)) } else { None },
        paused: node.is(Flags::PAUSED),
        speed: targets.stored_rate(anchor, &targets.anchors[anchor]).speed(),
        holds: own_anchor.map_or_else(Vec::new, |anchor| holds_of(scheduler, anchor)),
        never_run: never_run(scheduler, node, waiting),
        is_started: root.role().is_coroutine(),
        awaited,
    }
}

/// It gives `None` unless the coroutine is alive.
fn name_and_owner(
    scheduler: Scheduler<'_>,
    id: CoroutineId,
) -> Option<(&'static str, Option<Entity>)> {
    let root = scheduler.node_of(scheduler.find_live(id)?.id);
    Some((scheduler.name_of(root), root.owner().map(entity_of)))
}

fn waiting<'t>(scheduler: Scheduler<'t>, node: Node<'t>, wait: Wait) -> Waiting {
    match wait {
        Wait::Start => Waiting::Start,
        Wait::Frame { .. } if node.is(Flags::CONDITION) => Waiting::Condition,
        Wait::Frame { .. } => Waiting::NextFrame,
        Wait::Timer => {
            let left = scheduler.time_until(node, node.deadline()).max(0.0);
            match node.deadline().clock {
                Clock::Frames | Clock::Steps => Waiting::Frames((left / FRAME) as u32),
                Clock::Real => Waiting::RealSeconds(left),
                Clock::Game | Clock::Fixed => Waiting::Seconds(left),
            }
        }
        Wait::Phase(phase) | Wait::Listener(phase) => {
            Waiting::Phase(scheduler.phases.get(phase).unwrap_or_default())
        }
        Wait::Message(Reason::Signal) => Waiting::Signal,
        Wait::Message(Reason::Latch) => Waiting::Latch,
        Wait::Message(Reason::Channel) => Waiting::Channel,
        Wait::Message(Reason::Subscription) => Waiting::Subscription,
        Wait::Message(Reason::Semaphore) => Waiting::Semaphore,
        Wait::Message(Reason::Task) => Waiting::Task,
        Wait::Message(Reason::Future) => Waiting::Future,
        Wait::Ended(other) => Waiting::Ended(scheduler.id_of(other)),
        Wait::Despawned(_) => Waiting::Despawned,
        Wait::AskedToStop => Waiting::AskedToStop,
        Wait::Message(Reason::Job) | Wait::Turn(Woken::Job) => Waiting::Job,
        Wait::Children => Waiting::Children,
        Wait::Parent => Waiting::Parent,
        Wait::Forever => Waiting::Forever,
        Wait::Turn(_) | Wait::Nothing | Wait::Cleanup => Waiting::Turn,
    }
}

/// The phase that must run for a node to go on, if that is overdue for its first pass.
fn never_run<'t>(scheduler: Scheduler<'t>, node: Node<'t>, waiting: Waiting) -> Option<Phase> {
    let phase = match waiting {
        Waiting::Phase(phase) => phase,
        Waiting::Start if !node.is(Flags::FIXED) => return None,
        Waiting::Children | Waiting::Parent | Waiting::Forever => return None,
        _ => scheduler.phases.get(node.home())?,
    };
    // The frame under way may not have come to the phase, and short frames owe no fixed step.
    let time = scheduler.time();
    let before = time.time() - f64::from(time.dt());
    let had_chance =
        time.frame() > 1 && (!phase.is_fixed() || before > 2.0 * f64::from(time.fixed_dt()));
    (had_chance && scheduler.phases.last_ran(scheduler.phase_id(phase)).is_none()).then_some(phase)
}

/// The holds on the targets that name an anchor, except those that it is exempt from.
fn holds_of(scheduler: Scheduler<'_>, anchor: AnchorId) -> Vec<HoldInfo> {
    let (targets, mut list) = (&scheduler.targets, Vec::new());
    if targets.has_holds() {
        targets.for_each_naming(anchor, |aim| {
            let mut holds = holds_on(scheduler, Subject::Target(aim)).peekable();
            if holds.peek().is_some() && !targets.is_exempt(anchor, aim) {
                list.extend(holds);
            }
        });
    }
    list
}

pub(super) fn holds_on(
    scheduler: Scheduler<'_>,
    subject: Subject,
) -> impl Iterator<Item = HoldInfo> {
    let targets = &scheduler.parts().targets;
    targets.holds_on(subject).take(MOST_LISTED).map(
        move |Terms { effect, holder, location, .. }| {
            let holder =
                holder.map(|holder| holder.key).map(|key| match targets.anchors.find_live(key) {
                    Some(_) => scheduler.id_of(key.id),
                    None => scheduler.plain_id(key),
                });
            let speed = if let Effect::Speed(speed) = effect { Some(speed) } else { None };
            HoldInfo { speed, is_permit: false, ..permit(scheduler, holder, location) }
        },
    )
}

fn permit(
    scheduler: Scheduler<'_>,
    holder: Option<CoroutineId>,
    location: &'static Location<'static>,
) -> HoldInfo {
    let (holder_name, owner) = holder.and_then(|id| name_and_owner(scheduler, id)).unzip();
    HoldInfo {
        speed: None,
        holder,
        holder_name,
        holder_owner: owner.flatten(),
        location,
        is_permit: true,
    }
}
