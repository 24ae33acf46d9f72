//! Changes to a model's JSON that often leave it valid.

use fastrand::Rng;
use serde_json::{Value, json};

const WHOLE: [u64; 12] = [0, 1, 2, 3, 31, 64, 255, 256, 65_534, 65_535, u32::MAX as u64, u64::MAX];
const REAL: [f64; 14] =
    [0.0, -0.0, 0.5, -1.0, 5e-324, 1e-300, 1e-35, 710.0, 7.9e18, -7.9e18, 4e38, 1e300, f64::MAX, f64::MIN];
/// The words that can stand for one another.
const WORDS: [&[&str]; 7] = [
    &["identity", "logit", "softmax", "log", "one_vs_rest"],
    &["sum", "mean", "max"],
    &["softmax", "max", "youden"],
    &["left", "right"],
    &["number", "boolean", "date", "timestamp", "text", "code"],
    &["poisson", "gamma", "log_loss", "squared_error"],
    &["increasing", "decreasing"],
];

/// `document` after one change.
pub fn damaged(mut document: Value, random: &mut Rng) -> Value {
    let mut places = Vec::new();
    list_places(&document, "", &mut places);
    let Some(place) = random.choice(&places) else { return document };
    let key = |place: &str| place.replace(|letter: char| letter.is_ascii_digit(), "");
    let peers: Vec<_> = places.iter().filter(|other| key(other) == key(place)).collect();
    let peer = random.choice(peers).and_then(|peer| document.pointer(peer)).cloned();
    let features = document.get("features").and_then(Value::as_array).cloned().unwrap_or_default();
    let new_test = test(&features, random);
    if random.u8(..4) == 0 {
        rewire(&mut document, new_test, random);
    } else if let Some(value) = document.pointer_mut(place) {
        match peer.filter(|_| random.u8(..4) == 0) {
            Some(peer) => *value = peer,
            None => change(value, random),
        }
    }
    document
}

/// The JSON pointer of everything inside `value`.
fn list_places(value: &Value, place: &str, places: &mut Vec<String>) {
    let listed = value.as_array().into_iter().flatten().enumerate().map(|(at, item)| (at.to_string(), item));
    let named = value.as_object().into_iter().flatten().map(|(key, item)| (key.clone(), item));
    for (key, item) in listed.chain(named) {
        let inner = format!("{place}/{key}");
        list_places(item, &inner, places);
        places.push(inner);
    }
}

fn pick<T: Copy>(items: &[T], random: &mut Rng) -> T {
    items[random.usize(..items.len())]
}

fn change(value: &mut Value, random: &mut Rng) {
    match value {
        Value::Null => *value = json!(pick(&REAL, random)),
        Value::Bool(flag) => *flag ^= true,
        Value::Number(number) => {
            *value = match (number.as_u64(), number.as_f64().unwrap_or(0.0), random.bool()) {
                (Some(_), _, true) => json!(pick(&WHOLE, random)),
                (Some(whole), _, false) => json!(whole.saturating_add_signed(random.i64(-2..3))),
                (None, _, true) => json!(pick(&REAL, random)),
                (None, real, false) => json!(pick(&[-real, real.next_up(), real.next_down()], random)),
            }
        }
        Value::String(text) => {
            let words = WORDS.into_iter().filter(|words| words.contains(&text.as_str())).collect::<Vec<_>>();
            *text = pick(random.choice(words).unwrap_or(&["", " or ", "\0", "é\"'", "1"]), random).to_owned();
        }
        Value::Array(items) if !items.is_empty() => {
            let (one, other) = (random.usize(..items.len()), random.usize(..items.len()));
            match random.u8(..4) {
                0 => items.truncate(one),
                1 => drop(items.remove(one)),
                2 => items.swap(one, other),
                _ => items.extend_from_within(one.min(other)..),
            }
        }
        Value::Array(items) => items.push(json!([random.u8(..4), pick(WORDS[6], random)])),
        Value::Object(fields) if fields.contains_key("kind") && random.bool() => {
            let (key, field) = match random.u8(..4) {
                0 => ("zero_within", json!(pick(&REAL, random))),
                1 => ("special", json!([pick(&REAL, random)])),
                2 => ("truncate", json!(pick(&["double", "single"], random))),
                _ => ("levels", (0..pick(&[0, 1, 33, 65, 300], random)).collect()),
            };
            fields.insert(key.to_owned(), field);
            fields.remove("profile");
        }
        Value::Object(fields) => {
            let dropped = random.choice(fields.keys()).cloned();
            fields.retain(|key, _| Some(key) != dropped.as_ref());
        }
    }
}

/// A two-way test of any type.
fn test(features: &[Value], random: &mut Rng) -> Value {
    let (feature, other) = (random.usize(..features.len().max(1)), random.usize(..features.len().max(1)));
    let list = |key| features.get(feature).and_then(|found| found[key].as_array()).into_iter().flatten();
    let codes: Vec<_> = list("special").filter(|_| random.bool()).collect();
    let levels: Vec<_> = (0..list("levels").count()).filter(|_| random.bool()).collect();
    let (at, by) = (pick(&REAL, random), pick(&REAL, random));
    match random.u8(..7) {
        0 => json!({"type": "threshold", "feature": feature, "at": at, "codes_left": codes}),
        1 => json!({"type": "categories", "feature": feature, "left": levels}),
        2 => json!({"type": "codes", "feature": feature, "left": codes}),
        3 => json!({"type": "is_missing", "feature": feature}),
        4 => json!({"type": "oblique", "terms": [[feature, by], [other, 1.0]], "at": at}),
        5 => {
            let listed: Vec<_> = levels.iter().map(|level| json!([level, random.u8(..2)])).collect();
            let axis = json!({"type": "levels", "feature": feature, "listed": listed, "others": 1});
            json!({"type": "joint", "axes": [axis], "branches": [0, 1, random.u8(..2)]})
        }
        _ => {
            let axes = [feature, other].map(|axis| json!({"type": "edges", "feature": axis, "edges": [at]}));
            let branches: Vec<_> = (0..9).map(|_| random.u8(..2)).collect();
            json!({"type": "joint", "axes": axes, "branches": branches})
        }
    }
}

/// Gives a node `test`: as its own, as a surrogate, or as a new cut with two leaves.
fn rewire(document: &mut Value, test: Value, random: &mut Rng) -> Option<()> {
    let nodes = random.choice(document.get_mut("trees")?.as_array_mut()?)?.as_array_mut()?;
    let first_child = nodes.len();
    let node = random.choice(nodes.iter_mut())?.as_object_mut()?;
    match node.get_mut("split").and_then(Value::as_object_mut) {
        Some(split) if random.bool() => split.insert("test".to_owned(), test),
        Some(split) => {
            let surrogate = json!({"test": test, "mirror": random.bool(), "association": 0.5});
            split.insert("surrogates".to_owned(), json!([surrogate]))
        }
        None => {
            let leaf = Value::Object(node.clone());
            let split = json!({"test": test, "missing": pick(WORDS[3], random), "first_child": first_child});
            node.insert("split".to_owned(), split);
            nodes.extend([leaf.clone(), leaf]);
            None
        }
    };
    Some(())
}
