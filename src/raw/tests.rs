//! Tests of nodes and queues, and the helpers with which other parts test themselves on real nodes.

use std::cell::Cell;
use std::collections::VecDeque;
use std::ops::CoroutineState;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::Pin;
use std::sync::Arc;

use super::*;

thread_local!(static PANICS: Cell<u32> = const { Cell::new(0) });

/// Calls its closure on each resume, with the arena's running node.
struct Calls<F>(F);

impl<R, P, F, T> Body<R, P> for Calls<F>
where
    F: for<'t> FnMut(Handle<'t, R, P>) -> CoroutineState<u8, T> + Send + Unpin + 'static,
    T: Send + 'static,
{
    type Yield = u8;
    type Output = T;

    fn name() -> Name {
        "calls".into()
    }

    fn resume<'t>(
        self: Pin<&mut Self>,
        handle: Handle<'t, R, P>,
        _: Node<'t, R>,
    ) -> CoroutineState<u8, T> {
        (self.get_mut().0)(handle)
    }

    /// Gives the node back if it has yielded.
    fn follow<'t>(
        _: Handle<'t, R, P>,
        node: Node<'t, R>,
        resumed: Resumed<u8>,
    ) -> Option<Node<'t, R>> {
        matches!(resumed, Resumed::Yielded(_)).then_some(node)
    }

    fn sweep<'t>(_: Handle<'t, R, P>, _: &Cursor<'t, R>, _: bool) {}

    fn note_panic() {
        PANICS.set(PANICS.get() + 1);
    }
}

fn calling<'t, R: Default, P, T: Send + 'static>(
    handle: Handle<'t, R, P>,
    body: impl for<'a> FnMut(Handle<'a, R, P>) -> CoroutineState<u8, T> + Send + Unpin + 'static,
) -> Node<'t, R> {
    handle.adopt(handle.vacancy().fill(Calls(body)))
}

pub fn arena() -> Arena<(), ()> {
    Arena::new(|_| ())
}

/// A node that has nothing to drop.
pub fn idle_node<R: Default, P>(handle: Handle<'_, R, P>) -> Node<'_, R> {
    calling(handle, |_| CoroutineState::<_, ()>::Yielded(0))
}

pub fn free<'t, R>(tree: Tree<'t, R>, node: Node<'t, R>) {
    tree.remove(node);
    node.clear().expect("its destructor does not panic");
    assert!(tree.try_free(node));
}

#[test]
fn an_output_is_taken_once_and_only_as_its_own_type() {
    arena().enter(|handle| {
        let node = calling(handle, |_| CoroutineState::Complete(String::from("done")));
        let tree = handle.tree();
        assert_eq!(tree.take_output::<String>(node), None);
        assert!(handle.step_or(node, || unreachable!()).is_none());
        assert!(handle.step_or(node, || Some(node)).is_some() && !tree.try_free(node));
        assert_eq!(tree.take_output::<usize>(node), None);
        assert_eq!([(); 2].map(|()| tree.take_output::<String>(node)), [Some("done".into()), None]);
        assert!(!node.is_allocated() && !tree.try_free(node));
    });
}

#[test]
fn newcomers_are_merged_into_a_sorted_queue_while_others_leave() {
    let mut rng = fastrand::Rng::with_seed(2);
    arena().enter(|handle| {
        let (tree, mut model) = (handle.tree(), std::collections::BTreeMap::new());
        let queue = tree.add_queues(1);
        for round in 0..60 {
            let entry = |order| Entry { node: idle_node(handle), key: rng.u64(..90), order };
            let mut entries = Vec::from_iter((30 * round..30 * round + round % 30).map(entry));
            entries.sort_by_key(|entry| entry.key);
            model.extend(entries.iter().map(|entry| ((entry.key, entry.order), entry.node)));
            tree.merge(queue, &mut entries);
            let mut expected = model.iter();
            tree.scan(queue, |Entry { node, key, order }| {
                assert!(expected.next() == Some((&(key, order), &node)));
                true
            });
            assert!(expected.next().is_none() && tree.is_whole());
            model.extract_if(.., |_, _| rng.u8(..10) == 0).for_each(|(_, node)| free(tree, node));
        }
        model.into_values().for_each(|node| free(tree, node));
        assert!(tree.is_empty(queue));
    });
}

#[test]
fn a_running_frame_cannot_be_resumed_cleared_or_freed() {
    let value = Arc::new(());
    let held = value.clone();
    arena().enter(|handle| {
        let node = calling(handle, move |handle| {
            let node = handle.tree().running();
            assert!(handle.step_or(node, || None).is_none() && !handle.tree().try_free(node));
            assert!(catch_unwind(AssertUnwindSafe(|| node.clear())).is_err());
            assert_eq!(Arc::strong_count(&held), 2);
            CoroutineState::<_, ()>::Yielded(0)
        });
        assert!(handle.step_or(node, || None).is_some());
        free(handle.tree(), node);
    });
    assert_eq!(Arc::strong_count(&value), 1);
}

#[test]
fn an_output_survives_a_panic_in_the_destructor_of_its_body() {
    struct Bomb;

    impl Drop for Bomb {
        fn drop(&mut self) {
            resume_unwind(Box::new(()));
        }
    }

    arena().enter(|handle| {
        let bomb = Bomb;
        let node = calling(handle, move |_| CoroutineState::Complete(Box::new(size_of_val(&bomb))));
        assert!(catch_unwind(AssertUnwindSafe(|| handle.step_or(node, || None))).is_err());
        assert!(PANICS.take() == 1 && handle.tree().running() == node);
        assert_eq!(handle.tree().take_output(node), Some(Box::new(0_usize)));
    });
}

#[test]
fn a_frame_of_any_size_and_alignment_is_aligned() {
    fn check<A: Default + Send + Unpin + 'static>(handle: Handle<'_, (), ()>) {
        let nodes = [(); 3].map(|()| {
            let value = A::default();
            calling(handle, move |_| {
                CoroutineState::Complete(std::ptr::from_ref(&value).is_aligned())
            })
        });
        for node in nodes {
            handle.step_or(node, || None);
            assert_eq!(handle.tree().take_output(node), Some(true));
        }
    }

    #[derive(Default)]
    #[repr(align(32))]
    struct Wide(#[expect(dead_code, reason = "gives it a size")] u8);
    #[derive(Default)]
    #[repr(align(4096))]
    struct Page(#[expect(dead_code, reason = "gives it a size")] u8);

    arena().enter(|handle| {
        check::<Wide>(handle);
        check::<Page>(handle);
        check::<[[u128; 32]; 9]>(handle);
    });
}

#[test]
fn a_weak_finds_only_a_live_node_of_its_own_arena_even_after_a_shrink() {
    let (mut ours, theirs) = (arena(), arena());
    let weaks = ours.enter(|handle| {
        let nodes = Vec::from_iter((0..20_000).map(|_| idle_node(handle)));
        let weaks = Vec::from_iter(nodes.iter().map(|&node| handle.tree().downgrade(node)));
        nodes[1..].iter().for_each(|&node| free(handle.tree(), node));
        weaks
    });
    let found = |arena: &Arena<(), ()>| {
        arena.enter(|handle| {
            weaks.iter().filter(|&&weak| handle.tree().upgrade(weak).is_some()).count()
        })
    };
    assert_eq!((found(&ours), found(&theirs)), (1, 0));
    let before = ours.enter(|handle| handle.tree().pool_bytes());
    ours.shrink();
    assert!(found(&ours) == 1 && ours.enter(|handle| handle.tree().pool_bytes()) < before / 20);
    ours.enter(|handle| free(handle.tree(), handle.tree().upgrade(weaks[0]).unwrap()));
}

#[test]
fn a_shrink_frees_nothing_while_a_link_leads_to_a_freed_node() {
    let mut arena = arena();
    let survivor = arena.enter(|handle| {
        let [survivor, freed] = [(); 2].map(|()| idle_node(handle));
        survivor.set_parent(Some(freed));
        free(handle.tree(), freed);
        handle.tree().downgrade(survivor)
    });
    assert!(catch_unwind(AssertUnwindSafe(|| arena.shrink())).is_err());
    arena.enter(|handle| free(handle.tree(), handle.tree().upgrade(survivor).unwrap()));
    arena.shrink();
}

#[test]
fn a_frame_is_refused_by_another_arena() {
    let (ours, theirs) = (arena(), arena());
    let make = || {
        ours.enter(|handle| {
            handle
                .vacancy()
                .fill(Calls(|_: Handle<'_, (), ()>| CoroutineState::<_, ()>::Yielded(0)))
        })
    };
    let frame = make();
    let block = frame.block();
    assert!(
        catch_unwind(AssertUnwindSafe(|| theirs.enter(|handle| _ = handle.adopt(frame)))).is_err()
    );
    // The refused frame has leaked its block, which a leak checker would report.
    // SAFETY: the block was taken from this store for this class, and its body needs no drop.
    ours.enter(|handle| unsafe { handle.tree().store.give_back(block.0, block.1) });
}

#[test]
fn random_operations_on_queues_match_plain_lists() {
    arena().enter(|handle| {
        let (tree, mut rng) = (handle.tree(), fastrand::Rng::with_seed(1));
        let (first, mut model) = (tree.add_queues(3), [const { VecDeque::new() }; 3]);
        for order in 0..if cfg!(miri) { 500 } else { 20_000 } {
            let at = rng.usize(..3);
            let (queue, list) = (first.nth(at), &mut model[at]);
            match rng.u8(..100) {
                0 => {
                    tree.append(queue, first.nth((at + 1) % 3));
                    let moved = std::mem::take(&mut model[(at + 1) % 3]);
                    model[at].extend(moved);
                }
                1..4 => {
                    // Nodes leave while a cursor is on their queue.
                    tree.cursor(queue).for_each(
                        |_| true,
                        |place| {
                            let at = rng.usize(..=8 * list.len());
                            if let Some((node, _)) = list.remove(at) {
                                if place.node() == Some(node) {
                                    place.take();
                                }
                                free(tree, node);
                            }
                        },
                    );
                }
                4..15 => {
                    let expected = list.pop_front().map(|(node, _)| node);
                    assert!(tree.first(queue) == expected);
                    expected.into_iter().for_each(|node| free(tree, node));
                }
                15..40 => list
                    .remove(rng.usize(..=list.len()))
                    .into_iter()
                    .for_each(|it| free(tree, it.0)),
                _ => {
                    let node = idle_node(handle);
                    tree.push(node, Listing { queue, key: !order, order });
                    list.push_back((node, order));
                }
            }
            let mut listed = model[at].iter();
            tree.scan(queue, |entry| {
                let &(node, order) = listed.next().unwrap();
                assert!(
                    entry.node == node
                        && node.listing() == Some(Listing { queue, key: !order, order })
                );
                true
            });
            assert!(listed.next().is_none() && tree.is_empty(queue) == model[at].is_empty());
        }
        assert!(tree.is_whole());
        model.iter().flatten().for_each(|&(node, _)| free(tree, node));
        tree.for_each_node(|_| unreachable!("all have been freed"));
    });
}

/// Reads a freed frame in a second process, which the sanitizer must stop.
#[cfg(sanitize = "address")]
#[test]
fn the_sanitizer_sees_a_use_after_free() {
    const PLANT: &str = "SEGUE_PLANT_USE_AFTER_FREE";
    if std::env::var_os(PLANT).is_some() {
        return arena().enter(|handle| {
            let value = 7_u64;
            let node = calling(handle, move |_| CoroutineState::Complete(value));
            free(handle.tree(), node);
            // SAFETY: this breaks the rules on purpose. The memory is still allocated, so only the pool's marks
            // can tell.
            unsafe { node.0.add(1).cast::<u8>().read_volatile() };
        });
    }
    let output = std::process::Command::new(std::env::current_exe().unwrap())
        .arg("the_sanitizer_sees_a_use_after_free")
        .env(PLANT, "1")
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("use-after-poison"));
}
