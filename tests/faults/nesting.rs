//! Nesting of any kind takes no room on the stack.

use crate::nests::{self, Level};

/// A depth at which a call for each level would overflow the stack of a test's thread.
const DEEP: usize = if cfg!(debug_assertions) { 50_000 } else { 250_000 };

#[test]
fn nested_children_do_not_overflow() {
    nests::of_one_kind(Level::Child, DEEP);
}

#[test]
fn races_nested_in_first_arms_do_not_overflow() {
    nests::of_one_kind(Level::FirstArm, DEEP);
}

#[test]
fn races_nested_in_later_arms_do_not_overflow() {
    nests::of_one_kind(Level::LaterArm, DEEP);
}

#[test]
fn nested_alls_do_not_overflow() {
    nests::of_one_kind(Level::All, DEEP);
}

#[test]
fn nested_durings_do_not_overflow() {
    nests::of_one_kind(Level::During, DEEP);
}

#[test]
fn nested_timeouts_do_not_overflow() {
    nests::of_one_kind(Level::Timeout, DEEP);
}

#[test]
fn nested_ons_do_not_overflow() {
    nests::of_one_kind(Level::On, DEEP);
}

#[test]
fn nested_real_times_do_not_overflow() {
    nests::of_one_kind(Level::RealTime, DEEP);
}

#[test]
fn nested_started_children_do_not_overflow() {
    nests::of_one_kind(Level::StartedChild, DEEP);
}

#[test]
fn ons_nested_over_many_held_entities_do_not_overflow() {
    nests::ons_over_held_entities(DEEP);
}

#[test]
fn ons_nested_over_many_slowed_and_busy_entities_do_not_overflow() {
    nests::ons_over_busy_entities(DEEP);
}

#[test]
fn nested_races_that_all_have_a_leader_in_one_pass_do_not_overflow() {
    nests::races_with_leaders(DEEP);
}

#[test]
fn inspecting_deep_children_with_many_arms_at_the_bottom_does_not_overflow() {
    nests::inspected_children(DEEP);
}

#[test]
fn depth_inside_one_later_arm_does_not_overflow() {
    nests::inside_a_later_arm(DEEP);
}

#[test]
fn selects_nested_in_first_arms_do_not_overflow() {
    nests::selects_in_first_arms(DEEP);
}
