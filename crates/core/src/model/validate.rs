//! The one validator. Whatever passes it can be routed, printed and saved without further checks.

use super::ensemble::{Combine, Link, Parts};
use super::split::{Axis, Side, Split, Test};
use super::tree::Tree;
use crate::data::Loss;
use crate::error::{Result, ensure, invalid};
use crate::schema::{Kind, Schema, ascends};
use crate::simd::largest_magnitude;

pub(super) fn validate(parts: &Parts) -> Result<()> {
    let schema = &parts.schema;
    schema.validate()?;
    let (outputs, classes) = (parts.base.len(), schema.classes.len());
    let shaped = match parts.link {
        Link::Logit => outputs == 1 && classes == 2,
        Link::Softmax | Link::OneVsRest => outputs == classes && classes >= 2,
        Link::Identity => outputs == classes.max(1),
        Link::Log => outputs == 1 && classes == 0,
    };
    ensure!(shaped, "the {:?} link cannot have {outputs} outputs and {classes} classes", parts.link);
    let logarithmic = |loss| parts.link == Link::Log && matches!(loss, Loss::Poisson | Loss::Gamma);
    ensure!(parts.loss.is_none_or(logarithmic), "only the log link names a loss: poisson or gamma");
    ensure!(parts.lam.is_none_or(|lam| lam.is_finite() && lam >= 0.0), "lam must be finite and not negative");
    ensure!(parts.monotone.is_sorted_by(|a, b| a.0 < b.0), "a monotone feature appears twice");
    ensure!(
        classes <= 2 || parts.monotone.is_empty(),
        "monotone constraints need two classes, not {classes}"
    );
    for &(feature, _) in &parts.monotone {
        ordered(schema, feature)?;
    }
    ensure!(parts.base.iter().all(|base| base.is_finite()), "the base must be finite");
    validate_vote(parts)?;
    let width = if parts.vote.is_some() { 1 } else { outputs };
    let mut reach = largest_magnitude(&parts.base);
    for (index, tree) in parts.trees.iter().enumerate() {
        validate_tree(tree, schema, width).map_err(|error| invalid!("tree {index}: {error}"))?;
        reach += largest_magnitude(tree.values());
    }
    ensure!(reach.is_finite(), "the leaf values are so large that their sum overflows");
    Ok(())
}

fn validate_vote(parts: &Parts) -> Result<()> {
    ensure!(
        parts.vote.is_some() == (parts.link == Link::OneVsRest),
        "a vote and the one_vs_rest link go together"
    );
    let Some(vote) = parts.vote else {
        ensure!(parts.combine != Combine::Max, "only trees that vote can be combined by their maximum");
        ensure!(parts.trees.iter().all(|tree| tree.tally().is_none()), "only trees that vote have a class");
        return Ok(());
    };
    let classes = parts.schema.classes.len();
    ensure!(vote.majority < classes, "there is no class {} to be the majority", vote.majority);
    ensure!(
        parts.combine != Combine::Sum
            && !parts.offset
            && parts.monotone.is_empty()
            && parts.base.iter().all(|&base| base == 0.0),
        "trees that vote are combined by mean or max, with a base of 0, no offset and no monotone features"
    );
    for (index, tree) in parts.trees.iter().enumerate() {
        let tally =
            tree.tally().filter(|tally| tally.class < classes && tally.counts.len() == tree.n_nodes());
        ensure!(tally.is_some(), "tree {index} needs one of the classes, and two counts in every node");
    }
    Ok(())
}

fn validate_tree(tree: &Tree, schema: &Schema, outputs: usize) -> Result<()> {
    let nodes = tree.n_nodes();
    ensure!(nodes > 0, "it has no nodes");
    ensure!(tree.width() == outputs, "its nodes need {outputs} values each");
    let mut has_parent = vec![false; nodes];
    for node in 0..nodes {
        ensure!(node == 0 || has_parent[node], "node {node} has no parent");
        ensure!(tree.value(node).iter().all(|v| v.is_finite()), "node {node} needs a finite value");
        let weight = tree.weight(node);
        ensure!(weight.is_finite() && weight >= 0.0, "node {node} has the weight {weight}");
        let Some(split) = tree.split_at(node) else { continue };
        validate_split(split, schema).map_err(|error| invalid!("node {node}: {error}"))?;
        for child in split.children() {
            ensure!(node < child && child < nodes, "node {node} cannot have node {child} as a child");
            ensure!(!has_parent[child], "node {child} has two parents");
            has_parent[child] = true;
        }
    }
    Ok(())
}

fn validate_split(split: &Split, schema: &Schema) -> Result<()> {
    validate_test(&split.test, schema)?;
    ensure!(split.gain.is_finite() && split.gain >= 0.0, "the gain must be finite and not negative");
    let always_tells = |test: &Test| matches!(test, Test::IsMissing { .. } | Test::Joint { .. });
    ensure!(
        !always_tells(&split.test) || (split.surrogates.is_empty() && split.missing == Side::Left),
        "a test that places missing values itself has no surrogates and the missing side \"left\""
    );
    for surrogate in &split.surrogates {
        validate_test(&surrogate.test, schema)?;
        ensure!(
            surrogate.test.feature().is_some() && surrogate.association.is_finite(),
            "a surrogate needs a test on one feature and a finite association"
        );
    }
    Ok(())
}

fn validate_test(test: &Test, schema: &Schema) -> Result<()> {
    let known_codes = |feature: u32, codes: &[f64]| {
        let feature = schema.feature(feature as usize)?;
        let known = ascends(codes) && codes.iter().all(|code| feature.special().contains(code));
        ensure!(known, "{codes:?} are not ascending special codes of {:?}", feature.name);
        Ok(())
    };
    match test {
        Test::Threshold { feature, at, codes_left } => {
            ordered(schema, *feature as usize)?;
            ensure!(at.is_finite(), "a threshold must be finite, not {at}");
            known_codes(*feature, codes_left)?;
            let feature = schema.feature(*feature as usize)?;
            let name = &feature.name;
            match feature.kind {
                Kind::Boolean => {
                    ensure!((0.0..1.0).contains(at), "{at} does not part false from true in {name:?}");
                }
                Kind::Date | Kind::Timestamp { .. } => {
                    let printable = at.fract() == 0.0 && at.abs() < 8e18;
                    ensure!(printable, "{at} is not a time in whole microseconds, as {name:?} needs");
                }
                _ => {}
            }
        }
        Test::Categories { feature, left } => {
            let levels = n_levels(schema, *feature as usize)?;
            let known = left.last().is_none_or(|&last| (last as usize) < levels);
            ensure!(known && left.is_sorted_by(|a, b| a < b), "levels must be known and ascending");
        }
        Test::Codes { feature, left } => {
            ensure!(!left.is_empty(), "a test on special codes needs at least one");
            known_codes(*feature, left)?;
        }
        Test::IsMissing { feature } => drop(schema.feature(*feature as usize)?),
        Test::Oblique { terms, at } => {
            let finite = at.is_finite() && terms.iter().all(|term| term.1.is_finite());
            ensure!(finite && !terms.is_empty(), "an oblique test needs finite terms and threshold");
            terms.iter().try_for_each(|term| ordered(schema, term.0 as usize))?;
        }
        Test::Joint { axes, branches, residual, unmatched } => {
            ensure!(
                residual.iter().chain(unmatched).all(|branch| branches.contains(branch)),
                "the residual and unmatched branches of a joint test must have cells"
            );
            axes.iter().try_for_each(|axis| validate_axis(axis, schema))?;
            let cells = axes.iter().try_fold(1, |cells, axis| axis.n_bins().checked_mul(cells));
            ensure!(
                cells == Some(branches.len()) && test.n_branches() >= 2,
                "a joint test needs a branch for each cell, and two branches or more"
            );
        }
    }
    Ok(())
}

fn validate_axis(axis: &Axis, schema: &Schema) -> Result<()> {
    let sound = match axis {
        Axis::Edges { edges, .. } => ordered(schema, axis.feature()).map(|()| ascends(edges))?,
        Axis::Groups { bins, .. } => bins.len() == n_levels(schema, axis.feature())?,
        Axis::Levels { listed, .. } => {
            let levels = n_levels(schema, axis.feature())?;
            listed.is_sorted_by(|a, b| a.0 < b.0) && listed.iter().all(|level| (level.0 as usize) < levels)
        }
    };
    ensure!(sound, "an axis needs ascending edges, a bin for each level, or known and ascending levels");
    Ok(())
}

/// Refuses a categorical feature.
pub(super) fn ordered(schema: &Schema, feature: usize) -> Result<()> {
    let feature = schema.feature(feature)?;
    ensure!(feature.n_levels().is_none(), "{:?} is categorical and has no order", feature.name);
    Ok(())
}

fn n_levels(schema: &Schema, feature: usize) -> Result<usize> {
    let feature = schema.feature(feature)?;
    feature.n_levels().ok_or_else(|| invalid!("{:?} is not categorical", feature.name))
}
