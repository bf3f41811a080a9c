//! Nesting of any kind costs time in proportion to its depth.

use crate::counter::{expect_linear, expect_nearly_linear};
use crate::nests::{self, Level};

#[test]
fn nested_children_take_linear_time() {
    expect_linear(|size| nests::of_one_kind(Level::Child, size));
}

#[test]
fn races_nested_in_first_arms_take_linear_time() {
    expect_linear(|size| nests::of_one_kind(Level::FirstArm, size));
}

#[test]
fn races_nested_in_later_arms_take_linear_time() {
    expect_linear(|size| nests::of_one_kind(Level::LaterArm, size));
}

#[test]
fn nested_alls_take_linear_time() {
    expect_linear(|size| nests::of_one_kind(Level::All, size));
}

#[test]
fn nested_durings_take_linear_time() {
    expect_linear(|size| nests::of_one_kind(Level::During, size));
}

#[test]
fn nested_timeouts_take_linear_time() {
    expect_linear(|size| nests::of_one_kind(Level::Timeout, size));
}

#[test]
fn nested_ons_take_linear_time() {
    expect_linear(|size| nests::of_one_kind(Level::On, size));
}

#[test]
fn nested_real_times_take_linear_time() {
    expect_linear(|size| nests::of_one_kind(Level::RealTime, size));
}

#[test]
fn nested_started_children_take_linear_time() {
    expect_linear(|size| nests::of_one_kind(Level::StartedChild, size));
}

#[test]
fn ons_nested_over_many_held_entities_take_linear_time() {
    expect_linear(nests::ons_over_held_entities);
}

#[test]
fn ons_nested_over_many_slowed_and_busy_entities_take_linear_time() {
    expect_linear(nests::ons_over_busy_entities);
}

/// The races wait in a heap, and comparing two of them takes time logarithmic in their depth.
#[test]
fn nested_races_that_all_have_a_leader_in_one_pass_settle_in_nearly_linear_time() {
    expect_nearly_linear(nests::races_with_leaders);
}

#[test]
fn inspecting_deep_children_with_many_arms_at_the_bottom_takes_linear_time() {
    expect_linear(nests::inspected_children);
}

#[test]
fn depth_inside_one_later_arm_takes_linear_time() {
    expect_linear(nests::inside_a_later_arm);
}

#[test]
fn selects_nested_in_first_arms_take_linear_time() {
    expect_linear(nests::selects_in_first_arms);
}
