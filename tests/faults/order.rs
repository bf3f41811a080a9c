//! A long queue keeps its order when members leave it and come back.

use crate::queues;

const CROWD: usize = 5000;

#[test]
fn receivers_that_were_passed_over_keep_their_places_in_whatever_order_they_return() {
    queues::pass_over_receivers(CROWD);
}

#[test]
fn listeners_that_were_skipped_one_by_one_are_called_in_that_order() {
    queues::skip_listeners_from_both_ends(CROWD);
}

#[test]
fn a_skip_keeps_the_order_of_starts_that_are_queued_among_a_crowd() {
    queues::skip_around_a_queued_crowd(CROWD);
}
