//! The outcome of each training row, and its weight.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::weights::{Repeats, are_whole, as_counts};
use crate::error::{Result, ensure, invalid};
use crate::schema::Label;

/// Beyond these, weighted sums of squares or of exponentials would overflow.
const MAX_NUMBER: f64 = 1e100;
const MAX_EXPONENT: f64 = 100.0;

/// A number this many standard deviations from the mean is sampled as a rare class is.
const EXTREME: f64 = 3.0;

/// What a fit minimises.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Loss {
    /// The log-loss of two or more classes.
    LogLoss,
    /// Half the squared error.
    SquaredError,
    /// Half the Poisson deviance, for counts. Margins are logarithms.
    Poisson,
    /// Half the gamma deviance, for positive amounts. Margins are logarithms.
    Gamma,
}

#[derive(Clone, Copy, Debug)]
enum Outcome<'a> {
    Flags(&'a [bool]),
    Positions(&'a [u32]),
    /// A probability per row and output.
    Shares(&'a [f64]),
    Numbers(&'a [f64]),
}

/// What a model should predict for each row: a class, class probabilities or a number.
#[derive(Clone, Debug)]
pub struct Target<'a> {
    outcome: Outcome<'a>,
    weights: Option<Cow<'a, [f64]>>,
    repeats: Repeats<'a>,
    /// A margin per row and output.
    pub(crate) offsets: Option<&'a [f64]>,
    pub(crate) loss: Loss,
    pub(crate) classes: Vec<Label>,
    /// The total weight of each stratum; see [`Target::class`].
    pub(crate) totals: Vec<f64>,
    /// The mean and standard deviation of [`Target::value`], for numbers.
    pub(crate) moments: [f64; 2],
}

impl<'a> Target<'a> {
    /// Rows of the classes `false` and `true`.
    pub fn binary(positive: &'a [bool]) -> Self {
        Self::new(Outcome::Flags(positive), Loss::LogLoss, [false, true].map(Label::Boolean).into())
    }

    /// Rows of the `classes` at these positions.
    pub fn classes(positions: &'a [u32], classes: Vec<Label>) -> Result<Self> {
        let (count, last) = (classes.len(), positions.iter().copied().max().unwrap_or(0));
        ensure!(count >= 2, "y holds only one class; a fit needs two");
        ensure!((last as usize) < count, "there is no class {last}: y has {count}");
        Ok(Self::new(Outcome::Positions(positions), Loss::LogLoss, classes))
    }

    /// Probabilities in place of labels, row after row: of the second class where there are two, else
    /// of every class.
    pub fn soft(shares: &'a [f64], classes: Vec<Label>) -> Result<Self> {
        ensure!(classes.len() >= 2, "y holds only one class; a fit needs two");
        let width = outputs(classes.len());
        ensure!(shares.len().is_multiple_of(width), "y_soft needs {width} probabilities for each row");
        for (row, shares) in shares.chunks_exact(width).enumerate() {
            let sound = shares.iter().all(|share| (0.0..=1.0).contains(share))
                && (width == 1 || (shares.iter().sum::<f64>() - 1.0).abs() < 1e-4);
            ensure!(sound, "y_soft must hold probabilities, but row {row} has {shares:?}");
        }
        Ok(Self::new(Outcome::Shares(shares), Loss::LogLoss, classes))
    }

    /// Numbers, to be fitted under `loss`.
    pub fn numbers(numbers: &'a [f64], loss: Loss) -> Result<Self> {
        let (least, demand) = match loss {
            Loss::LogLoss => return Err(invalid!("the log-loss needs classes, not numbers")),
            Loss::SquaredError => (-MAX_NUMBER, "finite and within ±1e100"),
            Loss::Poisson => (0.0, "from 0 to 1e100 under the Poisson loss"),
            Loss::Gamma => (MAX_NUMBER.recip(), "positive, from 1e-100 to 1e100, under the gamma loss"),
        };
        if let Some(row) = numbers.iter().position(|number| !(least..=MAX_NUMBER).contains(number)) {
            return Err(invalid!("y must be {demand}, but row {row} has {:?}", numbers[row]));
        }
        Ok(Self::new(Outcome::Numbers(numbers), loss, Vec::new()))
    }

    fn new(outcome: Outcome<'a>, loss: Loss, classes: Vec<Label>) -> Self {
        let (totals, moments) = (Vec::new(), [0.0, 1.0]);
        Self {
            outcome,
            weights: None,
            repeats: Repeats::ItsWeight,
            offsets: None,
            loss,
            classes,
            totals,
            moments,
        }
        .summed_up()
    }

    /// Names the class of the `false` rows of a binary target and that of the `true` rows.
    #[must_use]
    pub fn with_classes(mut self, classes: [Label; 2]) -> Self {
        self.classes.iter_mut().zip(classes).for_each(|(old, new)| *old = new);
        self
    }

    /// Weights the rows, as [`as_counts`] says. Unless all weights are whole, a sum of trees takes each
    /// row for one observation, whatever it weighs.
    pub fn with_weights(self, weights: &'a [f64]) -> Result<Self> {
        let (given, rows) = (weights.len(), self.n_rows());
        ensure!(given == rows, "sample_weight has {given} values for {rows} rows");
        let weights = as_counts(weights)?;
        let repeats = if are_whole(&weights) { Repeats::ItsWeight } else { Repeats::One };
        Ok(Self { weights: Some(weights), repeats, ..self }.summed_up())
    }

    /// Says that the fractional weights already given are these counts of rows times factors, such as
    /// those of classes. Counts that are not whole change nothing.
    pub fn with_counts(self, counts: &'a [f64]) -> Result<Self> {
        let (given, rows) = (counts.len(), self.n_rows());
        ensure!(given == rows, "there are {given} counts for {rows} rows");
        let applies = matches!(self.repeats, Repeats::One) && are_whole(counts);
        Ok(if applies { Self { repeats: Repeats::Given(counts), ..self } } else { self })
    }

    /// Adds a fixed margin to each row and output. The fitted model then needs one to predict.
    pub fn with_offsets(self, offsets: &'a [f64]) -> Result<Self> {
        let (given, rows, width) = (offsets.len(), self.n_rows(), self.n_outputs());
        ensure!(given == rows * width, "offset has {given} values for {rows} rows of {width}");
        let most = if self.loss == Loss::SquaredError { MAX_NUMBER } else { MAX_EXPONENT };
        if let Some(at) = offsets.iter().position(|offset| !(0.0..=most).contains(&offset.abs())) {
            let (row, offset) = (at / width, offsets[at]);
            return Err(invalid!("offset must be a margin within ±{most:e}, but row {row} has {offset:?}"));
        }
        Ok(Self { offsets: Some(offsets), ..self }.summed_up())
    }

    fn summed_up(mut self) -> Self {
        let rows = self.n_rows();
        if let (Outcome::Flags(flags), None) = (self.outcome, &self.weights) {
            let count = flags.iter().map(|&flag| usize::from(flag)).sum::<usize>();
            return Self { totals: vec![(rows - count) as f64, count as f64], ..self };
        }
        if let Outcome::Numbers(_) = self.outcome {
            self.moments = self.measured();
        }
        let mut totals = vec![0.0; self.classes.len().max(2)];
        (0..rows).for_each(|row| totals[self.class(row)] += self.weight(row));
        Self { totals, ..self }
    }

    /// Measured from one of the values and in units of their reach, so that no shift or scale costs digits.
    fn measured(&self) -> [f64; 2] {
        let kept = || (0..self.n_rows()).filter(|&row| self.weight(row) > 0.0);
        let origin = kept().next().map_or(0.0, |row| self.value(row));
        let reach = kept().map(|row| (self.value(row) - origin).abs()).fold(0.0, f64::max);
        if reach < f64::MIN_POSITIVE {
            return [origin, 1.0];
        }
        let total: f64 = kept().map(|row| self.weight(row)).sum();
        let scaled = || kept().map(|row| (self.weight(row) / total, (self.value(row) - origin) / reach));
        let mean: f64 = scaled().map(|(share, value)| share * value).sum();
        let variance: f64 = scaled().map(|(share, value)| share * (value - mean).powi(2)).sum();
        [origin + mean * reach, (variance.sqrt() * reach).max(f64::MIN_POSITIVE)]
    }

    /// Refuses a target that does not belong to a table of `rows` rows, or that leaves nothing to fit.
    pub(crate) fn check(&self, rows: usize) -> Result<()> {
        self.check_rows(rows)?;
        if let Some(class) = self.class_totals().iter().position(|&total| total <= 0.0) {
            ensure!(self.classes.len() > 2, "only one class has any weight; a fit needs rows of both");
            return Err(invalid!("the class {} has no row with any weight", self.classes[class]));
        }
        ensure!(
            self.loss != Loss::Poisson || self.moments[0] > 0.0,
            "y is zero throughout; the Poisson loss needs a positive count"
        );
        Ok(())
    }

    /// Refuses a target that does not belong to a table of `rows` rows, or that only a sum can fit.
    pub(crate) fn check_plain(&self, rows: usize) -> Result<()> {
        self.check_rows(rows)?;
        let plain = !matches!(self.outcome, Outcome::Shares(_)) && self.offsets.is_none();
        let plain = plain && matches!(self.loss, Loss::LogLoss | Loss::SquaredError);
        ensure!(plain, "soft labels, offsets and the Poisson and gamma losses need a sum of trees");
        Ok(())
    }

    fn check_rows(&self, rows: usize) -> Result<()> {
        let given = self.n_rows();
        ensure!(given == rows, "X and y have inconsistent numbers of samples: {rows} and {given}");
        ensure!(rows > 0, "the table has no rows");
        Ok(())
    }

    /// The total weight of each class.
    pub(crate) fn class_totals(&self) -> Vec<f64> {
        let mut totals = vec![0.0; self.classes.len()];
        match self.outcome {
            Outcome::Shares(_) => (0..self.n_rows()).for_each(|row| {
                self.each_share(row, |class, share| totals[class] += share * self.weight(row));
            }),
            _ => totals.iter_mut().zip(&self.totals).for_each(|(total, known)| *total = *known),
        }
        totals
    }

    pub(crate) fn n_rows(&self) -> usize {
        match self.outcome {
            Outcome::Flags(flags) => flags.len(),
            Outcome::Positions(positions) => positions.len(),
            Outcome::Shares(values) | Outcome::Numbers(values) => values.len() / self.n_outputs(),
        }
    }

    /// The number of margins per row.
    #[inline(always)]
    pub(crate) fn n_outputs(&self) -> usize {
        outputs(self.classes.len())
    }

    /// The row's stratum: its class, its likeliest class, or for numbers whether it is extreme.
    #[inline(always)]
    pub(crate) fn class(&self, row: usize) -> usize {
        match self.outcome {
            Outcome::Flags(flags) => usize::from(flags[row]),
            Outcome::Positions(positions) => positions[row] as usize,
            Outcome::Shares(_) => {
                let mut best = (0, 0.0);
                self.each_share(row, |class, share| {
                    best = if share >= best.1 { (class, share) } else { best }
                });
                best.0
            }
            Outcome::Numbers(_) => {
                usize::from((self.value(row) - self.moments[0]).abs() > EXTREME * self.moments[1])
            }
        }
    }

    /// The outcome as one number: the probability of the second of two classes, the position among
    /// more, or the number itself, less its offset where the two simply add up.
    #[inline(always)]
    pub(crate) fn value(&self, row: usize) -> f64 {
        match self.outcome {
            Outcome::Numbers(numbers) if self.loss == Loss::SquaredError => {
                numbers[row] - self.offset(row, 0)
            }
            Outcome::Numbers(values) | Outcome::Shares(values) if self.n_outputs() == 1 => values[row],
            Outcome::Flags(flags) => f64::from(flags[row]),
            Outcome::Positions(positions) => f64::from(positions[row]),
            _ => self.likeliest(row),
        }
    }

    #[inline(never)]
    fn likeliest(&self, row: usize) -> f64 {
        self.class(row) as f64
    }

    /// Visits the classes that the row may have, with their probabilities.
    #[inline(always)]
    pub(crate) fn each_share(&self, row: usize, mut visit: impl FnMut(usize, f64)) {
        match (self.outcome, self.n_outputs()) {
            (Outcome::Flags(flags), _) => visit(usize::from(flags[row]), 1.0),
            (Outcome::Positions(positions), _) => visit(positions[row] as usize, 1.0),
            (Outcome::Shares(shares), 1) => {
                visit(0, 1.0 - shares[row]);
                visit(1, shares[row]);
            }
            (Outcome::Shares(shares), width) => {
                shares[row * width..][..width]
                    .iter()
                    .enumerate()
                    .for_each(|(class, &share)| visit(class, share));
            }
            (Outcome::Numbers(_), _) => {}
        }
    }

    #[inline(always)]
    pub(crate) fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    /// The independent rows that a row with any weight stands for.
    pub(crate) fn repeats(&self, row: usize) -> f64 {
        match self.repeats {
            Repeats::ItsWeight => self.weight(row),
            Repeats::One => 1.0,
            Repeats::Given(counts) => counts[row].max(1.0),
        }
    }

    /// The weight that holds the evidence of one independent row, after Kish.
    pub(crate) fn row_weight(&self) -> f64 {
        if let Repeats::ItsWeight = self.repeats {
            return 1.0;
        }
        let squares = (0..self.n_rows()).map(|row| self.weight(row).powi(2) / self.repeats(row));
        squares.sum::<f64>() / self.totals.iter().sum::<f64>()
    }

    #[inline(always)]
    pub(crate) fn offset(&self, row: usize, output: usize) -> f64 {
        self.offsets.map_or(0.0, |offsets| offsets[row * self.n_outputs() + output])
    }
}

/// Two classes share one margin, as a number has one.
#[inline(always)]
fn outputs(classes: usize) -> usize {
    if classes > 2 { classes } else { 1 }
}
