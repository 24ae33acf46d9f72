//! Conditions in words. Applying the words by hand reaches the same leaf as the router.

use chrono::{DateTime, NaiveTime};

use super::cells::Span;
use super::region::{Condition, Interval};
use super::split::{Split, Test};
use crate::schema::{Feature, Kind};

pub(super) fn sentence(conditions: &[String]) -> String {
    let bracketed =
        |words: &String| if words.contains(" or ") { format!("({words})") } else { words.clone() };
    match conditions {
        [] => "always".to_owned(),
        [only] => only.clone(),
        several => several.iter().map(bracketed).collect::<Vec<_>>().join(" and "),
    }
}

impl Feature {
    /// The name, quoted if it could be mistaken for part of a condition.
    pub fn label(&self) -> String {
        let is_word = |word: &str| {
            !matches!(word, "" | "and" | "or" | "not" | "in" | "is" | "missing" | "code" | "codes")
                && word.chars().all(|letter| letter.is_alphanumeric() || "_.-/%#$".contains(letter))
        };
        let plain = self.name.split(' ').all(is_word) && self.name.parse::<f64>().is_err();
        if plain { self.name.clone() } else { quoted(&self.name) }
    }

    /// An encoded value as the user knows it, with every digit that matters.
    pub fn show(&self, value: f64) -> String {
        let shown = match &self.kind {
            Kind::Text { levels } => levels.get(value as usize).map(|level| quoted(level)),
            Kind::Code { levels } => levels.get(value as usize).copied().map(number),
            Kind::Date => time(value, false),
            Kind::Timestamp { utc } => time(value, *utc),
            Kind::Number { .. } | Kind::Boolean => None,
        };
        shown.unwrap_or_else(|| number(value))
    }
}

impl Condition {
    /// The condition in words, such as `30 < age <= 45 or missing`.
    pub fn describe(&self, features: &[Feature]) -> String {
        let feature = &features[self.feature];
        let name = feature.label();
        let mut options = Vec::new();
        if let Some(count) = feature.n_levels() {
            // A reader cannot tell an unknown level from a known one, so the list always holds the
            // levels that part from the missing values.
            let listed =
                (0..count as u32).filter(|level| self.levels.binary_search(level).is_ok() != self.missing);
            let list = join(listed.map(|level| feature.show(f64::from(level))));
            options.push(match (self.missing, list.is_empty()) {
                (true, true) => return format!("{name} is anything"),
                (true, false) => format!("{name} not in {{{list}}}"),
                (false, _) => format!("{name} in {{{list}}}"),
            });
        }
        let mut codes = self.codes.clone();
        if let Some(interval) = self.interval {
            let inside = feature.special().iter().copied().filter(|&code| interval.contains(code));
            let barred: Vec<f64> = inside.filter(|code| !codes.contains(code)).collect();
            let except = code_list(&barred).map_or(String::new(), |list| format!(" (except {list})"));
            options.push(format!("{}{except}", describe_interval(interval, feature)));
            if interval == Interval::default() {
                codes.clear();
            }
        }
        for rest in code_list(&codes).into_iter().chain(self.missing.then(|| "missing".to_owned())) {
            options.push(if options.is_empty() { format!("{name} is {rest}") } else { rest });
        }
        if options.is_empty() { format!("{name} is nothing") } else { options.join(" or ") }
    }
}

fn describe_interval(interval: Interval, feature: &Feature) -> String {
    let name = feature.label();
    match (interval.above, interval.up_to) {
        (None, None) => format!("{name} is present"),
        _ if feature.kind == Kind::Boolean => format!("{name} is {}", interval.contains(1.0)),
        (None, Some(high)) => format!("{name} <= {}", feature.show(high)),
        (Some(low), None) => format!("{name} > {}", feature.show(low)),
        (Some(low), Some(high)) => format!("{} < {name} <= {}", feature.show(low), feature.show(high)),
    }
}

impl Split {
    /// What a row must satisfy to take `branch`, in words.
    pub fn describe(&self, branch: usize, features: &[Feature]) -> String {
        if let Some(condition) = Condition::of_branch(self, branch, features) {
            return condition.describe(features);
        }
        let words = describe_test(&self.test, branch, features);
        if !self.surrogates.is_empty() {
            return format!("{words} [if missing: {}]", self.fallbacks(branch, features));
        }
        let takes_missing = self.missing as usize == branch && !matches!(self.test, Test::Joint { .. });
        if takes_missing { words + " or missing" } else { words }
    }

    /// What each surrogate in turn asks of a row for `branch`, and the answer when none can tell.
    pub(super) fn fallbacks(&self, branch: usize, features: &[Feature]) -> String {
        let asked = self
            .surrogates
            .iter()
            .map(|each| describe_test(&each.test, branch ^ usize::from(each.mirror), features));
        let last = if self.missing as usize == branch { "yes" } else { "no" };
        asked.chain([last.to_owned()]).collect::<Vec<_>>().join(", then ")
    }
}

pub(super) fn describe_test(test: &Test, branch: usize, features: &[Feature]) -> String {
    match test {
        Test::Oblique { terms, at } => {
            let sum = super::oblique::formula(terms, features);
            format!("{sum} {} {}", ["<=", ">"][branch], number(*at))
        }
        Test::Joint { .. } => {
            let boxes = test.boxes(branch, features);
            let describe_box = |spans: &Vec<Span>| {
                let words = sentence(&spans.iter().map(|span| span.describe(features)).collect::<Vec<_>>());
                let compound = spans.len() > 1 || words.contains(" or ");
                if compound && boxes.len() > 1 { format!("[{words}]") } else { words }
            };
            let words = boxes.iter().map(describe_box).collect::<Vec<_>>().join(" or ");
            if boxes.is_empty() { "never".to_owned() } else { words }
        }
        _ => Condition::of_test(test, branch, features).map_or(String::new(), |c| c.describe(features)),
    }
}

impl Span {
    fn describe(&self, features: &[Feature]) -> String {
        let (feature, listed, negated, missing) = match self {
            Self::Plain(condition) => return condition.describe(features),
            Self::Levels { feature, listed, negated, missing } => {
                (&features[*feature], listed, *negated, *missing)
            }
        };
        let (name, list) =
            (feature.label(), join(listed.iter().map(|&level| feature.show(f64::from(level)))));
        match (negated, missing, list.is_empty()) {
            (true, true, _) => format!("{name} not in {{{list}}}"),
            (true, false, true) => format!("{name} is present"),
            (true, false, false) => format!("{name} is present but not in {{{list}}}"),
            (false, true, true) => format!("{name} is missing"),
            (false, true, false) => format!("{name} in {{{list}}} or missing"),
            (false, false, _) => format!("{name} in {{{list}}}"),
        }
    }
}

fn code_list(codes: &[f64]) -> Option<String> {
    let noun = if codes.len() == 1 { "code" } else { "codes" };
    (!codes.is_empty()).then(|| format!("{noun} {}", join(codes.iter().copied().map(number))))
}

fn join(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

pub(super) fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// The shortest text that reads back as exactly `value`.
pub(super) fn number(value: f64) -> String {
    if value == 0.0 || (1e-6..1e16).contains(&value.abs()) {
        format!("{value}")
    } else {
        format!("{value:e}")
    }
}

fn time(microseconds: f64, utc: bool) -> Option<String> {
    let time = DateTime::from_timestamp_micros(microseconds as i64)?.naive_utc();
    Some(match (utc, time.time() == NaiveTime::MIN) {
        (true, _) => format!("{time} UTC"),
        (false, true) => time.date().to_string(),
        (false, false) => time.to_string(),
    })
}
