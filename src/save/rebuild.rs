//! Brings the nodes of a replayed script to the state that was saved.
//!
//! A replay leaves each frame at the `yield` where it stood, with all its arms made again. `match_up` ends the arms
//! that had ended, and pairs the nodes that wait with their saved waits. `put_waits` then has them wait.

use rustc_hash::FxHashSet;

use super::journal::Status;
use super::registry::Registry;
use super::state::{ScriptState, Wait, WaitState};
use crate::behaviour::{OwnerKey, Reason};
use crate::ecs::saving::watch_for_removal;
use crate::scheduler::{self, Parked, Scheduler};
use crate::tree::{Flags, Kind, Node, NodeKey, Role, Woken};

/// A node that waits for nothing yet, and what it is to wait for.
pub(super) type Waiter<'a> = (NodeKey, &'a WaitState);

/// Adds the nodes that wait to `waiters`, and says whether the script has the shape that was saved. `nodes` is a
/// list to work in.
pub(super) fn match_up<'a, 't>(
    scheduler: Scheduler<'t>,
    (root, saved): (Node<'t>, &'a ScriptState),
    nodes: &mut Vec<Node<'t>>,
    waiters: &mut Vec<Waiter<'a>>,
) -> bool {
    // The position of each node in this list is its seat.
    nodes.clear();
    nodes.push(root);
    for (seat, children) in
        [1].into_iter().chain(saved.journals.iter().map(|it| it.children)).enumerate()
    {
        let listed = nodes.len();
        nodes.extend(nodes[seat].parts().filter(|part| part.role() != Role::Wait));
        if nodes.len() - listed != children as usize {
            return false;
        }
    }
    for (node, journal) in nodes[1..].iter().zip(&saved.journals) {
        node.set_stay((node.waits_at(), journal.since.min(scheduler.moment())));
    }
    root.set_stay((root.waits_at(), nodes[1].stay().1));
    // What had been stopped is stopped again once it has its wait. Until then, the nodes below it stay as the replay has left them.
    let mut stopped = FxHashSet::default();
    for state in saved.waits.iter().filter(|state| state.wait == Wait::Cleanup) {
        let node = nodes[state.seat as usize];
        if !node.is(Flags::ANCHOR) {
            return false;
        }
        waiters.push((scheduler.tree().key_of(node), state));
        node.walk(|below| stopped.insert(below.address()));
    }

    // Children come before their parents, so that a parent sees which of them have ended.
    let mut waits = &saved.waits[..];
    nodes.iter().enumerate().rev().all(|(seat, &node)| {
        let status =
            seat.checked_sub(1).map_or(Status::Running, |journal| saved.journals[journal].status);
        let is_its = waits.last().is_some_and(|state| state.seat as usize == seat);
        match is_its.then(|| waits.split_off_last()).flatten() {
            _ if stopped.contains(&node.address()) => true,
            Some(state) => waiter_for(scheduler, node, status, state)
                .map(|waiter| waiters.push((scheduler.tree().key_of(waiter), state)))
                .is_some(),
            None if status == Status::Running => await_children(scheduler, node),
            None => {
                matches!(node.role(), Role::Arm(_)).then(|| scheduler.drop_lost_arm(node)).is_some()
            }
        }
    })
}

fn has_finished<'t>(scheduler: Scheduler<'t>, node: Node<'t>) -> bool {
    scheduler.wait_of(node).wait == scheduler::Wait::Parent
}

/// Has a node wait for its children, and says whether those can end that wait.
fn await_children<'t>(scheduler: Scheduler<'t>, node: Node<'t>) -> bool {
    let is_open = |part: Node<'t>| !(part.is(Flags::STOPPED) || has_finished(scheduler, part));
    let is_possible = |part: Node<'t>| match part.role() {
        Role::Arm(Kind::All) => !part.is(Flags::STOPPED),
        Role::Arm(Kind::During) if part.position() > 0 => !has_finished(scheduler, part),
        role => role != Role::Wait && is_open(part),
    };
    let fits = node.is_awaiting() && node.parts().all(is_possible) && node.parts().any(is_open);
    if fits {
        scheduler.put_wait(node, Parked::new(scheduler::Wait::Children, 0, false));
    }
    fits
}

/// Takes the node that is to have a wait out of the one that the replay has left it in. That is `node` or its condition.
fn waiter_for<'t>(
    scheduler: Scheduler<'t>,
    node: Node<'t>,
    status: Status,
    state: &WaitState,
) -> Option<Node<'t>> {
    let condition = node.child().filter(|child| child.role() == Role::Wait);
    let waiter = if state.is_in_condition { condition? } else { node };
    let is_over = |part: Node<'t>| part.is(Flags::STOPPED) || has_finished(scheduler, part);
    let is_turn = matches!(state.wait, Wait::Turn { .. });
    let fits = match state.wait {
        Wait::Start | Wait::Cleanup | Wait::Children => false,
        _ if status == Status::Returned => {
            (is_turn || state.wait == Wait::Parent) && scheduler.return_again(node)
        }
        Wait::Parent => false,
        Wait::Timer if state.timing.is_none() && !waiter.has_deadline() => false,
        _ if waiter.child().is_none() => status != Status::Dropped,
        // A pause keeps it from going on after its condition, its child or its arms.
        _ if is_turn && (condition.is_some() || node.parts().all(is_over)) => {
            scheduler.end_wait_for_children(node);
            true
        }
        _ => {
            node.is(Flags::LIMITED)
                && (is_turn || state.wait == Wait::Timer)
                && !node.parts().any(is_over)
        }
    };
    fits.then(|| {
        scheduler.take_wait(waiter);
        if state.wait == Wait::Parent {
            scheduler.put_wait(waiter, Parked::new(scheduler::Wait::Parent, 0, false));
        }
        waiter
    })
}

/// Gives nodes their saved waits. They must have their speeds and their deadlines already.
pub(super) fn put_waits(
    scheduler: Scheduler<'_>,
    registry: &Registry,
    mut waiters: Vec<Waiter<'_>>,
    departed: &FxHashSet<OwnerKey>,
) {
    // Timers and next-frame waiters go by their order wherever they are put. The others must join their queues in it.
    let is_queued =
        |(_, state): &mut Waiter<'_>| !matches!(state.wait, Wait::Timer | Wait::NextFrame { .. });
    let mut queued = Vec::from_iter(waiters.extract_if(.., is_queued));
    queued.sort_by_key(|(_, state)| state.order);
    for (key, state) in waiters.into_iter().chain(queued) {
        let Some(node) = scheduler.tree().find_live(key) else { continue };
        let woken = scheduler::Wait::Turn(Woken::Plain);
        let phase = |name| scheduler.phase_id(registry.phase(name).unwrap_or_default());
        let wait = match state.wait {
            Wait::Start => scheduler::Wait::Start,
            Wait::Cleanup => scheduler::Wait::Cleanup,
            Wait::NextFrame { due_in } => {
                let is_due =
                    due_in.is_some_and(|tick| state.is_aside || tick == scheduler.tick_of(node));
                scheduler::Wait::Frame { is_due }
            }
            Wait::Timer => scheduler::Wait::Timer,
            Wait::Phase(ref name) => scheduler::Wait::Phase(phase(name)),
            Wait::Listener { phase: ref name, .. } => scheduler::Wait::Listener(phase(name)),
            Wait::NextMessage => scheduler::Wait::Message(Reason::Signal),
            Wait::Permit => scheduler::Wait::Message(Reason::Semaphore),
            Wait::Turn { is_receiver: true } => scheduler::Wait::Turn(Woken::Receiver),
            Wait::Message => scheduler::Wait::Message(Reason::Subscription),
            Wait::Ended(number) => {
                scheduler.find_script(number).map_or(woken, scheduler::Wait::Ended)
            }
            Wait::Despawned(owner) if watch_for_removal(owner) || departed.contains(&owner) => {
                scheduler::Wait::Despawned(owner)
            }
            Wait::Turn { .. } | Wait::Despawned(_) => woken,
            Wait::AskedToStop => scheduler::Wait::AskedToStop,
            Wait::Forever => scheduler::Wait::Forever,
            Wait::Children | Wait::Parent => continue,
        };
        let mut parked = Parked::new(wait, state.order, state.is_aside);
        if let Wait::Listener { phase: name, is_new: true } = &state.wait {
            parked = scheduler.as_new_listener(parked, phase(name));
        }
        scheduler.put_wait(node, parked);
    }
}
