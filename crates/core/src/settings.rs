//! The checks that the settings of all learners share. Each error names the setting.

use std::ops::RangeInclusive;

use crate::error::{Result, ensure};

pub(crate) fn within(name: &str, value: usize, range: RangeInclusive<usize>) -> Result<()> {
    let (least, most) = (*range.start(), *range.end());
    ensure!(range.contains(&value), "{name} must be from {least} to {most}, not {value}");
    Ok(())
}

pub(crate) fn at_least_one(name: &str, value: usize) -> Result<()> {
    ensure!(value > 0, "{name} must be at least 1, not 0");
    Ok(())
}

pub(crate) fn not_negative(name: &str, value: f64) -> Result<()> {
    ensure!(value.is_finite() && value >= 0.0, "{name} must be finite and not negative, not {value}");
    Ok(())
}

pub(crate) fn a_share(name: &str, value: f64) -> Result<()> {
    ensure!(value > 0.0 && value <= 1.0, "{name} must be above 0 and at most 1, not {value}");
    Ok(())
}
