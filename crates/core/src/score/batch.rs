//! Scoring tables, a cache-sized block of rows at a time.

use super::key;
use super::plan::{Plan, Probe, Source, Step};
use super::scorer::{Scorer, apply_link};
use super::sets::Sets;
use super::walk::Walk;
use crate::context::Context;
use crate::data::{Encoded, Table};
use crate::error::{Result, ensure, invalid};
use crate::model::Decision;
use crate::simd::{add_scaled, vectorized};

/// The rows of one block: few enough that a row-major matrix stays in cache between its columns.
pub(crate) const BLOCK_ROWS: usize = 256;
const TASK_ROWS: usize = 32 * BLOCK_ROWS;
/// Deep trees take longer blocks, so that each is fetched into cache once for many rows. A power of
/// two would put all keys of a row into the same few cache sets.
const LONG_BLOCK_ROWS: usize = 1040;
/// The keys of a long block must stay in cache beside the tree.
const MOST_KEYS: usize = 1 << 17;

/// The used columns of a few rows, ready to be routed through each tree.
pub(crate) struct Block<'a> {
    scorer: &'a Scorer,
    data: &'a Encoded<'a>,
    /// A run of the block's rows for each of the scorer's slots.
    values: Vec<f64>,
    /// The keys of `values`, if any tree is walked.
    keys: Vec<u32>,
    nodes: Vec<u32>,
    /// Room for the sums of an oblique cut.
    sums: Vec<f64>,
    walk: Walk,
    sets: Sets,
}

impl<'a> Block<'a> {
    pub fn new(scorer: &'a Scorer, data: &'a Encoded<'a>) -> Self {
        Self {
            scorer,
            data,
            values: Vec::new(),
            keys: Vec::new(),
            nodes: Vec::new(),
            sums: Vec::new(),
            walk: Walk::default(),
            sets: Sets::default(),
        }
    }

    /// Reads `rows` rows from row `start` on.
    pub fn load(&mut self, start: usize, rows: usize) {
        self.nodes.resize(rows, 0);
        self.values.resize(rows * self.scorer.used.len(), 0.0);
        let set_plans = self.scorer.set_plans.as_ref().filter(|plans| plans.takes(rows));
        self.keys.resize(if self.scorer.walks && set_plans.is_none() { self.values.len() } else { 0 }, 0);
        let features = &self.scorer.model().schema().features;
        for first in (0..rows).step_by(BLOCK_ROWS) {
            for (slot, &feature) in self.scorer.used.iter().enumerate() {
                let run = slot * rows + first..slot * rows + rows.min(first + BLOCK_ROWS);
                let values = &mut self.values[run.clone()];
                self.data.read(feature, start + first, values);
                if let Some(keys) = self.keys.get_mut(run) {
                    vectorized!(key::fill(&features[feature], values, keys));
                }
            }
        }
        if let Some(plans) = set_plans {
            plans.load(features, &self.values, &mut self.sets);
        }
    }

    /// [`Block::leaves`] for a tree without steps, kept apart so that it is compiled once.
    #[inline(never)]
    fn walk(&mut self, index: usize) -> &[u32] {
        let (model, rows) = (self.scorer.model(), self.nodes.len());
        let (tree, features) = (&model.trees()[index], &model.schema().features);
        let value = |row: usize, feature: usize| self.values[self.scorer.slots[feature] * rows + row];
        if let Some(plans) = self.scorer.set_plans.as_ref().filter(|plans| plans.takes(rows)) {
            plans.leaves(index, &mut self.sets, &mut self.nodes);
        } else if let Plan::Walk(compact) = &self.scorer.plans[index] {
            self.walk.run(compact, &self.keys, &mut self.nodes, &|row, node| {
                let Some(split) = tree.split_at(node) else { return node };
                split.first_child as usize + split.branch(features, &|feature| value(row, feature))
            });
        } else if let Plan::Joint(joint) = &self.scorer.plans[index] {
            vectorized!(joint.run(&self.values, &mut self.nodes));
        } else {
            for (row, node) in self.nodes.iter_mut().enumerate() {
                *node = tree.route(features, &|feature| value(row, feature)) as u32;
            }
        }
        &self.nodes
    }

    /// The leaf of each loaded row in the tree at `index`.
    #[inline(always)]
    pub fn leaves(&mut self, index: usize) -> &[u32] {
        let Plan::Steps(steps) = &self.scorer.plans[index] else { return self.walk(index) };
        let rows = self.nodes.len();
        let column = |feature: usize| &self.values[self.scorer.slots[feature] * rows..][..rows];
        self.nodes.fill(0);
        for step in steps {
            let values = match &step.source {
                Source::Feature(feature) => column(*feature),
                Source::Sum(terms) => {
                    self.sums.clear();
                    self.sums.resize(rows, 0.0);
                    for &(feature, by) in terms {
                        add_scaled(&mut self.sums, by, column(feature as usize));
                    }
                    &self.sums
                }
            };
            let nodes = &mut self.nodes;
            // Rebuilding the common probes as constants lets each get a vector loop of its own.
            match step.probe {
                Probe::Above(at) => advance(step, &Probe::Above(at), values, nodes),
                Probe::NotUpTo(at) => advance(step, &Probe::NotUpTo(at), values, nodes),
                Probe::Present => advance(step, &Probe::Present, values, nodes),
                _ => advance(step, &step.probe, values, nodes),
            }
        }
        &self.nodes
    }

    #[inline(always)]
    fn margins(&mut self, out: &mut [f64]) {
        let model = self.scorer.model();
        let base = model.base();
        out.fill(0.0);
        for (index, tree) in model.trees().iter().enumerate() {
            let leaves = self.leaves(index);
            match tree.values() {
                &[_, left, right] if base.len() == 1 => {
                    for (out, &leaf) in out.iter_mut().zip(leaves) {
                        *out += if leaf == 1 { left } else { right };
                    }
                }
                values if base.len() == 1 => {
                    out.iter_mut().zip(leaves).for_each(|(out, &leaf)| *out += values[leaf as usize]);
                }
                values if base.len() == 2 => add_leaves::<2>(out, values, leaves),
                values if base.len() == 3 => add_leaves::<3>(out, values, leaves),
                values if base.len() == 4 => add_leaves::<4>(out, values, leaves),
                _ => {
                    for (out, &leaf) in out.chunks_exact_mut(base.len()).zip(leaves) {
                        add_scaled(out, 1.0, tree.value(leaf as usize));
                    }
                }
            }
        }
        let divisor = self.scorer.divisor();
        if divisor != 1.0 {
            out.iter_mut().for_each(|out| *out /= divisor);
        }
        match base {
            [base] => out.iter_mut().for_each(|out| *out += base),
            _ => out.chunks_exact_mut(base.len()).for_each(|out| add_scaled(out, 1.0, base)),
        }
    }
}

#[inline(always)]
fn add_leaves<const WIDTH: usize>(out: &mut [f64], values: &[f64], leaves: &[u32]) {
    let values = values.as_chunks::<WIDTH>().0;
    for (out, &leaf) in out.as_chunks_mut::<WIDTH>().0.iter_mut().zip(leaves) {
        add_scaled(out, 1.0, &values[leaf as usize]);
    }
}

#[inline(always)]
fn advance(step: &Step, probe: &Probe, values: &[f64], nodes: &mut [u32]) {
    for (node, &value) in nodes.iter_mut().zip(values) {
        *node = step.advance(*node, probe.goes_right(value));
    }
}

/// Each method fills `out` row after row, and refuses an `out` of another length.
impl Scorer {
    /// The margins: one per row and output.
    pub fn margins(&self, table: &Table<'_>, out: &mut [f64], context: &Context) -> Result<()> {
        let width = self.model().base().len();
        self.each_block(table, out, width, context, |block, out| match &self.ballot {
            Some(ballot) => ballot.standings(Decision::Max, block, out),
            None => vectorized!(block.margins(out)),
        })
    }

    /// The position of the class that wins the vote of a one-versus-rest forest: one per row.
    pub fn winners(&self, table: &Table<'_>, out: &mut [i64], context: &Context) -> Result<()> {
        let ballot = self.ballot.as_ref().ok_or_else(|| invalid!("the trees of this model do not vote"))?;
        self.each_block(table, out, 1, context, |block, out| ballot.winners(block, out))
    }

    /// The predictions: [`Scorer::prediction_width`] per row.
    pub fn predict(&self, table: &Table<'_>, out: &mut [f64], context: &Context) -> Result<()> {
        self.refuse_offset()?;
        let (link, width) = (self.model().parts().link, self.model().base().len());
        self.each_block(table, out, self.prediction_width(), context, |block, out| {
            if let Some(ballot) = &self.ballot {
                return ballot.probabilities(block, out);
            }
            let mut margins = vec![0.0; block.nodes.len() * width];
            vectorized!({
                block.margins(&mut margins);
                apply_link(link, width, &margins, out);
            });
        })
    }

    /// The leaf that each row reaches: one node number per row and tree.
    pub fn leaves(&self, table: &Table<'_>, out: &mut [i64], context: &Context) -> Result<()> {
        let trees = self.model().trees().len();
        self.each_block(table, out, trees, context, |block, out| {
            for index in 0..trees {
                let leaves = vectorized!(block.leaves(index));
                out.chunks_exact_mut(trees).zip(leaves).for_each(|(out, &leaf)| out[index] = leaf.into());
            }
        })
    }

    /// What each tree adds to the base: one value per row, tree and output.
    pub fn contributions(&self, table: &Table<'_>, out: &mut [f64], context: &Context) -> Result<()> {
        self.model().ensure_no_vote("predict_contributions")?;
        let (trees, width) = (self.model().trees(), self.model().base().len());
        let divisor = self.divisor();
        self.each_block(table, out, trees.len() * width, context, |block, out| {
            for (index, tree) in trees.iter().enumerate() {
                let leaves = vectorized!(block.leaves(index));
                for (out, &leaf) in out.chunks_exact_mut(trees.len() * width).zip(leaves) {
                    let parts = out[index * width..].iter_mut().zip(tree.value(leaf as usize));
                    parts.for_each(|(out, value)| *out = value / divisor);
                }
            }
        })
    }

    /// The encoded rows, as [`Scorer::margin`] takes them: one value per row and feature, NaN for
    /// the features that the model does not read.
    pub fn encode_table(&self, table: &Table<'_>, out: &mut [f64], context: &Context) -> Result<()> {
        let width = self.model().schema().features.len();
        self.each_block(table, out, width, context, |block, out| {
            out.fill(f64::NAN);
            for (&feature, values) in self.used.iter().zip(block.values.chunks_exact(block.nodes.len())) {
                out.chunks_exact_mut(width).zip(values).for_each(|(out, &value)| out[feature] = value);
            }
        })
    }

    fn each_block<T: Send>(
        &self,
        table: &Table<'_>,
        out: &mut [T],
        width: usize,
        context: &Context,
        fill: impl Fn(&mut Block<'_>, &mut [T]) + Sync,
    ) -> Result<()> {
        let data = Encoded::new(table, self.model().schema(), self.used.iter().copied())?;
        let needed = table.n_rows() * width;
        ensure!(out.len() == needed, "the output has room for {} values, not {needed}", out.len());
        let is_deep = (self.walks || self.ballot.is_some()) && self.set_plans.is_none();
        let is_long = is_deep && self.used.len() * LONG_BLOCK_ROWS <= MOST_KEYS;
        let block_rows = if is_long { LONG_BLOCK_ROWS } else { BLOCK_ROWS };
        let tasks = out.chunks_mut(TASK_ROWS * width.max(1)).enumerate();
        context.map(table.n_rows() * self.plans.len(), tasks, |(task, out)| {
            let mut block = Block::new(self, &data);
            for (index, out) in out.chunks_mut(block_rows * width).enumerate() {
                block.load(task * TASK_ROWS + index * block_rows, out.len() / width);
                fill(&mut block, out);
            }
        })?;
        Ok(())
    }
}
