//! Writes values for a schema, and edits them for better or worse.

use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::strings;

const RULES: &str = "x-kubernetes-validations";

/// The fields of a resource that the caller sets.
const ENVELOPE: [&str; 3] = ["apiVersion", "kind", "metadata"];

/// A schema node's address: field names, with `None` for any item of a list or map.
type Place<'s> = Vec<Option<&'s str>>;

pub struct Generator<'s> {
    rng: Rng,
    root: &'s Value,
    /// Every node, listed more often the more it constrains.
    places: Vec<Place<'s>>,
    /// The strings in the rules of the nodes on the way to the one in hand.
    words: Vec<&'s str>,
}

impl<'s> Generator<'s> {
    pub fn new(root: &'s Value, seed: u64) -> Self {
        let mut places = Vec::new();
        list_places(root, &mut Vec::new(), &mut places);
        places.retain(|place| place.first().is_some_and(|top| top.is_some_and(|top| !ENVELOPE.contains(&top))));
        places.push(vec![Some("spec")]);
        Self { rng: Rng::with_seed(seed), root, places, words: Vec::new() }
    }

    pub fn one_in(&mut self, chances: usize) -> bool {
        self.rng.usize(..chances) == 0
    }

    pub fn pick<'v, T>(&mut self, choices: &'v [T]) -> &'v T {
        &choices[self.rng.usize(..choices.len())]
    }

    /// A small object that has a fair chance of being valid.
    pub fn object(&mut self) -> Value {
        self.value(self.root, 0)
    }

    /// Changes one to three places, under the top-level fields that `allows` passes if there are any.
    pub fn edit(&mut self, object: &mut Value, allows: impl Fn(&str) -> bool) {
        for _ in 0..*self.pick(&[1, 1, 1, 2, 3]) {
            let must_exist = self.one_in(2);
            let suits = |place: &Place| place[0].is_some_and(&allows) && (!must_exist || exists(object, place));
            let mut candidates = std::iter::repeat_with(|| &self.places[self.rng.usize(..self.places.len())]).take(200);
            let place = candidates.find(|place| suits(place)).unwrap_or(&self.places[0]).clone();
            self.edit_at(object, self.root, &place);
            self.words.clear();
        }
    }

    /// Goes down to the place, making what is missing on the way.
    fn edit_at(&mut self, value: &mut Value, schema: &'s Value, place: &[Option<&'s str>]) {
        self.words.extend(strings::in_rules(&schema[RULES]));
        let Some((step, rest)) = place.split_first() else { return self.change(value, schema) };
        let inner = step.map_or(each(schema), |name| &schema["properties"][name]);
        let removes = rest.is_empty() && self.one_in(6);
        match value {
            Value::Object(fields) => {
                let some_key = self.rng.choice(fields.keys()).cloned();
                let key = step.map(str::to_owned).or(some_key).unwrap_or_else(|| self.key());
                if removes && fields.remove(&key).is_some() {
                    return;
                }
                let is_new = !fields.contains_key(&key);
                let field = fields.entry(key).or_insert_with(|| self.value(inner, usize::from(rest.is_empty())));
                if !(is_new && rest.is_empty() && self.one_in(2)) {
                    self.edit_at(field, inner, rest);
                }
            }
            Value::Array(items) if step.is_none() && !items.is_empty() => {
                let index = self.rng.usize(..items.len());
                if removes { drop(items.remove(index)) } else { self.edit_at(&mut items[index], inner, rest) }
            }
            _ => *value = self.value(schema, 1),
        }
    }

    fn change(&mut self, value: &mut Value, schema: &'s Value) {
        match self.rng.usize(..16) {
            0 => *value = Value::Null,
            1 => *value = self.anything(),
            2..8 => *value = self.value(schema, 2),
            _ => self.nudge(value, schema),
        }
    }

    /// A small step from the present value, which finds the edges of what is valid.
    fn nudge(&mut self, value: &mut Value, schema: &'s Value) {
        match value {
            Value::Null => *value = self.value(schema, 1),
            Value::Bool(flag) => *flag = !*flag,
            Value::Number(number) => {
                let step = *self.pick(&[-1, 1, 2]);
                *value = match number.as_i64() {
                    _ if self.one_in(5) => self.extreme_number(),
                    Some(whole) => whole.saturating_add(step).into(),
                    None => json!(number.as_f64().unwrap() + step as f64 / 10.0),
                };
            }
            Value::String(text) => match self.bound(schema, ["minLength", "maxLength"]) {
                Some(length) if self.one_in(4) => *text = text.chars().cycle().take(length).collect(),
                _ => strings::misspell(&mut self.rng, text),
            },
            Value::Array(items) => match (self.rng.usize(..4), self.bound(schema, ["minItems", "maxItems"])) {
                (0, Some(length)) if length <= 20 => items.resize_with(length, || self.value(each(schema), 0)),
                (1, _) => items.extend(items.first().cloned()),
                (2, _) => items.reverse(),
                _ => items.insert(self.rng.usize(..=items.len()), self.value(each(schema), 1)),
            },
            Value::Object(fields) => drop(fields.insert(self.key(), self.value(each(schema), 1))),
        }
    }

    /// A value that keeps the simpler keywords, with some optional parts down to `richness` levels.
    fn value(&mut self, schema: &'s Value, richness: usize) -> Value {
        let listed = schema["enum"].as_array().filter(|choices| !choices.is_empty());
        if let Some(choices) = listed {
            return self.pick(choices).clone();
        }
        if let Some(known) = schema.get("example").or(schema.get("default"))
            && !self.one_in(3)
        {
            return known.clone();
        }
        let outer_words = self.words.len();
        self.words.extend(strings::in_rules(&schema[RULES]));
        let value = match schema["type"].as_str() {
            Some("object") => self.fields(schema, richness).into(),
            Some("array") => {
                let length = self.count(schema, ["minItems", "maxItems"], richness);
                (0..length).map(|_| self.value(each(schema), richness.saturating_sub(1))).collect()
            }
            Some("boolean") => self.rng.bool().into(),
            Some("number") if self.one_in(2) => json!(self.integer(schema) as f64 + self.pick(&[0.0, 0.1, 0.5])),
            Some("integer" | "number") => self.integer(schema).into(),
            Some(_) => strings::for_schema(&mut self.rng, schema, &self.words).into(),
            None if schema["x-kubernetes-int-or-string"] != true => self.anything(),
            None if self.one_in(2) => self.integer(schema).into(),
            None => strings::for_schema(&mut self.rng, schema, &self.words).into(),
        };
        self.words.truncate(outer_words);
        value
    }

    fn fields(&mut self, schema: &'s Value, richness: usize) -> Map<String, Value> {
        let branch = ["oneOf", "anyOf"].iter().find_map(|keyword| self.rng.choice(schema[keyword].as_array()?));
        let lists = [Some(schema), branch].into_iter().flatten().filter_map(|node| node["required"].as_array());
        let required: Vec<_> = lists.flatten().filter_map(Value::as_str).collect();
        let mut fields = Map::new();
        if schema["x-kubernetes-embedded-resource"] == true {
            fields.extend([("apiVersion".into(), "v1".into()), ("kind".into(), "Pod".into())]);
        }
        if let Some(properties) = schema["properties"].as_object() {
            // A rule often needs fields that are not required.
            let wants_more = richness > 0 || (schema[RULES].is_array() && self.one_in(2));
            for (name, inner) in properties {
                if required.contains(&name.as_str()) || (wants_more && self.rng.usize(..=properties.len()) < 2) {
                    fields.entry(name).or_insert_with(|| self.value(inner, richness.saturating_sub(1)));
                }
            }
        } else if schema["additionalProperties"].is_object() {
            for _ in 0..self.count(schema, ["minProperties", "maxProperties"], richness) {
                fields.insert(self.key(), self.value(each(schema), richness.saturating_sub(1)));
            }
        }
        fields
    }

    fn count(&mut self, schema: &Value, [least, most]: [&str; 2], richness: usize) -> u64 {
        let wanted = self.rng.u64(..=richness as u64 + 1);
        wanted.max(schema[least].as_u64().unwrap_or(0)).min(schema[most].as_u64().unwrap_or(u64::MAX))
    }

    /// A length at one of the bounds, or next to it.
    fn bound(&mut self, schema: &Value, keywords: [&str; 2]) -> Option<usize> {
        let bound = schema[self.pick(&keywords)].as_u64().filter(|&bound| bound <= 5000)?;
        Some((bound as usize).saturating_add_signed(self.rng.isize(-1..=1)))
    }

    fn integer(&mut self, schema: &Value) -> i64 {
        let [least, most] = ["minimum", "maximum"].map(|keyword| schema[keyword].as_f64().map(|bound| bound as i64));
        let small = self.rng.i64(0..5) * schema["multipleOf"].as_i64().unwrap_or(1);
        let wanted = self.pick(&[least, most, None, None]).unwrap_or(small);
        wanted.max(least.unwrap_or(i64::MIN)).min(most.unwrap_or(i64::MAX))
    }

    fn extreme_number(&mut self) -> Value {
        let extremes = json!([-1, 2.0, 0.3, 2147483648_i64, 9007199254740993_i64, i64::MAX, i64::MIN, 1e19, -1e40]);
        self.pick(extremes.as_array().unwrap()).clone()
    }

    fn anything(&mut self) -> Value {
        let values = json!(["", "1", 0, 1.5, true, [], ["a"], [null], {}, {"a": 1}, {"a": null}]);
        self.pick(values.as_array().unwrap()).clone()
    }

    fn key(&mut self) -> String {
        strings::word(&mut self.rng, &self.words)
    }
}

/// The schema of a list's items or a map's values.
fn each(schema: &Value) -> &Value {
    schema.get("items").unwrap_or(&schema["additionalProperties"])
}

fn exists(value: &Value, place: &[Option<&str>]) -> bool {
    match (place, value) {
        ([], _) => true,
        ([Some(name), rest @ ..], _) => value.get(name).is_some_and(|field| exists(field, rest)),
        ([None, rest @ ..], Value::Array(items)) => items.iter().any(|item| exists(item, rest)),
        ([None, rest @ ..], Value::Object(fields)) => fields.values().any(|field| exists(field, rest)),
        _ => false,
    }
}

fn list_places<'s>(schema: &'s Value, place: &mut Place<'s>, places: &mut Vec<Place<'s>>) {
    let plain = ["type", "description", "properties", "items", "additionalProperties"];
    let constraints = schema.as_object().unwrap().keys().filter(|keyword| !plain.contains(&keyword.as_str())).count();
    let rules = schema[RULES].as_array().map_or(0, Vec::len);
    places.extend(std::iter::repeat_n(place.clone(), 1 + 2 * constraints + 4 * rules));
    let fields = schema["properties"].as_object().into_iter().flatten().map(|(name, inner)| (Some(&**name), inner));
    for (step, inner) in fields.chain([(None, each(schema))]).filter(|(_, inner)| inner.is_object()) {
        place.push(step);
        list_places(inner, place, places);
        place.pop();
    }
}
