//! Trees that each tell one class from the rest, and how the classes then compete.

use serde::{Deserialize, Serialize};

use super::ensemble::Model;
use super::split::Test;
use super::tree::Tree;
use crate::error::{Result, ensure};

/// What each class puts forward; the largest wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    /// The sigmoids of its trees' scores.
    Softmax,
    /// Its score.
    Max,
    /// Its trees' scores, each less the tree's Youden threshold.
    Youden,
}

/// How a one-versus-rest forest picks a class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Vote {
    /// What is compared.
    pub decision: Decision,
    /// The position of the class that [`Decision::Youden`] falls back on.
    pub majority: usize,
}

/// The class that a tree speaks for.
#[derive(Clone, Debug, PartialEq)]
pub struct Tally {
    /// The class's position.
    pub class: usize,
    /// For each node, the training rows of that class and of all others.
    pub counts: Vec<[u32; 2]>,
}

impl Tree {
    /// The leaf score that, as a cut-off, best parts the counted rows; 0 if none beats chance.
    pub fn youden_threshold(&self) -> f64 {
        let Some(Tally { counts, .. }) = self.tally() else { return 0.0 };
        let mut leaves: Vec<_> =
            self.leaves().map(|leaf| (self.value(leaf)[0], counts[leaf].map(i128::from))).collect();
        leaves.sort_by(|a, b| b.0.total_cmp(&a.0));
        let [targets, others] = [0, 1].map(|side| leaves.iter().map(|leaf| leaf.1[side]).sum::<i128>());
        // TPR - FPR times both totals, in whole numbers so that ties are exact.
        let (mut lead, mut best) = (0, (0, 0.0));
        for tied in leaves.chunk_by(|a, b| a.0 == b.0) {
            lead += tied.iter().map(|(_, [target, other])| target * others - other * targets).sum::<i128>();
            if lead > best.0 {
                best = (lead, tied[0].0);
            }
        }
        best.1
    }

    /// Each node's branches from the root, joined by dots. A residual branch is `n`, and the leaf for
    /// rows that match no branch has the path of its parent.
    pub fn paths(&self) -> Vec<String> {
        let mut paths = vec![String::new(); self.n_nodes()];
        for (node, split) in self.cuts() {
            let above = paths[node].clone();
            let dot = if above.is_empty() { "" } else { "." };
            for (branch, child) in (0u16..=u16::MAX).zip(split.children()) {
                paths[child] = match split.test {
                    Test::Joint { unmatched, .. } if unmatched == Some(branch) => above.clone(),
                    Test::Joint { residual, .. } if residual == Some(branch) => format!("{above}{dot}n"),
                    _ => format!("{above}{dot}{branch}"),
                };
            }
        }
        paths
    }
}

impl Model {
    /// The class that each tree speaks for; empty unless the trees vote.
    pub fn tree_classes(&self) -> Vec<usize> {
        self.trees().iter().filter_map(|tree| Some(tree.tally()?.class)).collect()
    }

    /// Refuses an `action` that needs trees which add up to one margin.
    pub fn ensure_no_vote(&self, action: &str) -> Result<()> {
        ensure!(
            self.parts().vote.is_none(),
            "{action} does not apply to a joint-split forest, whose trees vote for classes by their row counts"
        );
        Ok(())
    }
}
