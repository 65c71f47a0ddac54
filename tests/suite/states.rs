//! The diagram in the docs is the table of transitions.

use std::collections::BTreeSet;

use hookgate::domain::State;
use strum::VariantArray;

#[test]
fn the_diagram_shows_every_transition_and_no_other() {
    let arrows = include_str!("../../docs/at-most-once.md").lines().filter_map(|line| line.trim().split_once(" --> "));
    let drawn = arrows.filter(|(from, _)| *from != "[*]").map(|(from, to)| (from, to.split(':').next().unwrap()));

    let pairs = State::VARIANTS.iter().flat_map(|from| State::VARIANTS.iter().map(move |to| (*from, *to)));
    let allowed = pairs.filter(|(from, to)| from.may_become(*to)).map(|(from, to)| (from.as_str(), to.as_str()));

    assert_eq!(drawn.collect::<BTreeSet<_>>(), allowed.collect());
}
