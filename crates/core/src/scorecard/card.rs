//! The scorecard, and scoring with it.

use std::collections::HashSet;
use std::ops::Range;

use super::blocks::{Columns, by_task, each_block};
use super::cells::Cells;
use super::characteristic::{Characteristic, Leaf};
use super::points::{MOST_POINTS, Scale};
use crate::context::Context;
use crate::data::{Encoded, Table};
use crate::error::{Result, ensure};
use crate::model::{Combine, Link, Model, Tree};
use crate::score::{Block, Scorer};
use crate::simd::vectorized;

/// Far more than anyone reads, and few enough that a card is made at once.
const MOST_CUTS: usize = 20_000;

/// A model of two classes as whole points: a row's score is the base plus the points of its bin in
/// each characteristic.
#[derive(Clone, Debug)]
pub struct Scorecard {
    scorer: Scorer,
    scale: Scale,
    base: i64,
    characteristics: Vec<Characteristic>,
    /// The cells of each feature that the model reads. A feature's position here is its slot.
    pub(super) cells: Vec<Cells>,
}

impl Scorecard {
    /// The card of a sum of log-odds whose cuts each read one feature. Any other model is refused.
    pub fn new(model: &Model, scale: Scale) -> Result<Self> {
        check(model)?;
        scale.check()?;
        let (scorer, features) = (Scorer::new(model), &model.schema().features);
        let divisor = if model.parts().combine == Combine::Mean { model.trees().len().max(1) } else { 1 };
        let factor = scale.per_margin() / divisor as f64;
        let leaves: Vec<_> = model.trees().iter().map(|tree| Leaf::all(tree, features, factor)).collect();
        let read: Vec<_> = model.trees().iter().map(features_of).collect();

        let (mut cells, mut characteristics) = (Vec::new(), Vec::new());
        for &feature in scorer.used_features() {
            let conditions: Vec<_> =
                leaves.iter().flatten().filter_map(|leaf| leaf.region.on(feature)).collect();
            let own = Cells::new(feature, &features[feature], &conditions);
            let trees: Vec<_> = (0..read.len()).filter(|&tree| read[tree] == [feature]).collect();
            if !trees.is_empty() {
                characteristics.push(Characteristic::of_feature(&own, trees, &leaves, features));
            }
            cells.push(own);
        }
        let mut base = scale.at_even_odds() + scale.per_margin() * model.base()[0];
        for (index, features) in read.into_iter().enumerate() {
            match features.len() {
                0 => base += factor * model.trees()[index].value(0)[0],
                1 => {}
                _ => characteristics.push(Characteristic::of_tree(model, index, features, &leaves[index])?),
            }
        }
        name(&mut characteristics, model);

        base += characteristics.iter().map(|each| each.left_over).sum::<f64>();
        let span: f64 = characteristics.iter().map(|each| most_points(each) as f64).sum();
        ensure!(
            base >= -MOST_POINTS && base + span <= MOST_POINTS,
            "scores must stay within {MOST_POINTS} points of zero; choose smaller points or a smaller pdo"
        );
        Ok(Self { scorer, scale, base: base.round() as i64, characteristics, cells })
    }

    /// The scorer of the model, whose [`Scorer::encode`] prepares a row.
    pub fn scorer(&self) -> &Scorer {
        &self.scorer
    }

    /// How scores and odds relate.
    pub fn scale(&self) -> &Scale {
        &self.scale
    }

    /// The points that every row starts with.
    pub fn base(&self) -> i64 {
        self.base
    }

    /// The features that have trees of their own, in training order, and then the interactions.
    pub fn characteristics(&self) -> &[Characteristic] {
        &self.characteristics
    }

    /// The bin of an encoded row in each characteristic.
    pub fn bins_of_row(&self, row: &[f64]) -> Result<impl Iterator<Item = usize>> {
        self.check_row(row)?;
        let model = self.scorer.model();
        Ok(self.characteristics.iter().map(move |each| {
            let place = if each.is_interaction() {
                model.trees()[each.trees[0]].route(&model.schema().features, &|feature| row[feature])
            } else {
                self.cells[self.slot(each.features[0])].of_row(row)
            };
            each.bin_of[place] as usize
        }))
    }

    /// The score of an encoded row.
    pub fn score_row(&self, row: &[f64]) -> Result<i64> {
        let points =
            self.bins_of_row(row)?.zip(&self.characteristics).map(|(bin, each)| each.bins[bin].points);
        Ok(self.base + points.sum::<i64>())
    }

    /// Writes the score of each row.
    pub fn scores(&self, table: &Table<'_>, out: &mut [i64], context: &Context) -> Result<()> {
        out.fill(self.base);
        self.each_characteristic(table, out, 1, context, |index, places, out, rows| {
            let Characteristic { bins, bin_of, .. } = &self.characteristics[index];
            for (out, &place) in out[0][rows].iter_mut().zip(places) {
                *out += bins[bin_of[place as usize] as usize].points;
            }
        })
    }

    /// Writes the bins of all rows in the first characteristic, then in the second, and so on.
    pub fn bins(&self, table: &Table<'_>, out: &mut [u32], context: &Context) -> Result<()> {
        let width = self.characteristics.len();
        self.each_characteristic(table, out, width, context, |index, places, out, rows| {
            let bin_of = &self.characteristics[index].bin_of;
            out[index][rows].iter_mut().zip(places).for_each(|(out, &place)| *out = bin_of[place as usize]);
        })
    }

    /// Gives `fill` each characteristic's position with the cells or leaves of some rows.
    fn each_characteristic<T: Send>(
        &self,
        table: &Table<'_>,
        out: &mut [T],
        width: usize,
        context: &Context,
        fill: impl Fn(usize, &[u32], &mut Columns<'_, T>, Range<usize>) + Sync,
    ) -> Result<()> {
        let data = self.encoded(table)?;
        let tasks = by_task(out, table.n_rows(), width)?.into_iter().enumerate();
        let has_interactions = self.characteristics.iter().any(Characteristic::is_interaction);
        context.map(table.n_rows() * self.characteristics.len(), tasks, |(task, mut out)| {
            let mut block = Block::new(&self.scorer, &data);
            each_block(&self.cells, &data, task, |first, rows, cells| {
                if has_interactions {
                    block.load(first, rows.len());
                }
                for (index, each) in self.characteristics.iter().enumerate() {
                    let places = if each.is_interaction() {
                        vectorized!(block.leaves(each.trees[0]))
                    } else {
                        &cells[self.slot(each.features[0]) * rows.len()..][..rows.len()]
                    };
                    fill(index, places, &mut out, rows.clone());
                }
            });
        })?;
        Ok(())
    }

    pub(super) fn encoded<'a>(&'a self, table: &'a Table<'a>) -> Result<Encoded<'a>> {
        Encoded::new(table, self.scorer.model().schema(), self.scorer.used_features().iter().copied())
    }

    pub(super) fn slot(&self, feature: usize) -> usize {
        self.cells.partition_point(|cells| cells.feature < feature)
    }

    pub(super) fn check_row(&self, row: &[f64]) -> Result<()> {
        let (given, expected) = (row.len(), self.scorer.model().schema().features.len());
        ensure!(given == expected, "the row has {given} values, but the model has {expected} features");
        Ok(())
    }
}

fn check(model: &Model) -> Result<()> {
    model.ensure_no_vote("a scorecard")?;
    let (classes, cuts) = (model.schema().classes.len(), model.n_cuts());
    ensure!(classes != 0, "a scorecard needs a model of two classes, but this one predicts a number");
    ensure!(classes == 2, "a scorecard needs a model of two classes, but this one has {classes}");
    ensure!(
        model.parts().link == Link::Logit,
        "a scorecard needs a sum of trees that adds up log-odds, as BudgetClassifier fits; \
         the leaves of this model hold a value for each class"
    );
    ensure!(!model.parts().offset, "a scorecard cannot hold the offset that this model needs for each row");
    ensure!(cuts <= MOST_CUTS, "a scorecard holds at most {MOST_CUTS} cuts, but this model has {cuts}");
    for (index, tree) in model.trees().iter().enumerate() {
        for (node, split) in tree.cuts() {
            ensure!(
                split.test.feature().is_some() && split.surrogates.is_empty(),
                "a scorecard needs cuts on one feature each, but the cut at ({index}, {node}) reads several"
            );
        }
    }
    Ok(())
}

/// The features that a tree reads, in the order of first use.
fn features_of(tree: &Tree) -> Vec<usize> {
    let mut seen = HashSet::new();
    tree.cuts()
        .filter_map(|(_, split)| split.test.feature())
        .filter(|&feature| seen.insert(feature))
        .collect()
}

fn most_points(characteristic: &Characteristic) -> i64 {
    characteristic.bins.iter().map(|bin| bin.points).max().unwrap_or(0)
}

fn name(characteristics: &mut [Characteristic], model: &Model) {
    let mut taken = HashSet::new();
    for each in characteristics {
        let names: Vec<&str> =
            each.features.iter().map(|&at| model.schema().features[at].name.as_str()).collect();
        let (joined, mut count) = (names.join(" & "), 1);
        each.name.clone_from(&joined);
        while !taken.insert(each.name.clone()) {
            count += 1;
            each.name = format!("{joined} ({count})");
        }
    }
}
