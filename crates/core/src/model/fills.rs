//! The values that stood in for missing ones in training, made part of the model.

use std::collections::HashMap;

use super::ensemble::Model;
use super::split::{Side, Split, Test};
use crate::error::{Result, invalid};
use crate::schema::{Feature, UNKNOWN_LEVEL};

impl Model {
    /// A model that sends a missing value where this one sends the feature's fill. `fills` holds encoded
    /// values by position, with NaN for an unknown level.
    pub fn with_fills(&self, fills: &HashMap<usize, f64>) -> Result<Self> {
        let mut parts = self.parts().clone();
        for tree in &mut parts.trees {
            for node in 0..tree.n_nodes() {
                let Some(split) = tree.split_at_mut(node) else { continue };
                fill(split, fills, &self.schema().features)?;
            }
            *tree = tree.reachable(None);
        }
        Self::new(parts)
    }
}

fn fill(split: &mut Split, fills: &HashMap<usize, f64>, features: &[Feature]) -> Result<()> {
    if let Test::Joint { axes, branches, unmatched, .. } = &mut split.test {
        let mut stride = branches.len();
        for axis in axes {
            let bins = axis.n_bins();
            stride /= bins;
            let Some(&value) = fills.get(&axis.feature()) else { continue };
            let first = axis.bin(if value.is_nan() { UNKNOWN_LEVEL } else { value }) * stride;
            for cells in branches.chunks_mut(bins * stride) {
                cells.copy_within(first..first + stride, (bins - 1) * stride);
            }
        }
        *unmatched = unmatched.filter(|branch| branches.contains(branch));
        return Ok(());
    }
    if let Test::Oblique { terms, .. } = &split.test
        && let Some(term) = terms.iter().find(|term| fills.contains_key(&(term.0 as usize)))
    {
        let name = &features[term.0 as usize].name;
        return Err(invalid!("an oblique cut adds {name:?}, and cannot state a fill for it"));
    }
    // The first test that reads a filled feature can always tell, so no surrogate after it is asked.
    let told = split.tests().enumerate().find_map(|(rank, test)| {
        let value = *fills.get(&test.feature()?).filter(|value| !value.is_nan())?;
        Some((rank, test.branch(features, &|_| value)?))
    });
    if let Some((rank, branch)) = told {
        let mirror = rank > 0 && split.surrogates[rank - 1].mirror;
        split.missing = Side::left_if((branch == 0) != mirror);
        split.surrogates = split.surrogates[..rank].into();
    }
    Ok(())
}
