//! Reads an AdmissionReview, building only what a verdict needs.
//!
//! Derived `Deserialize` would pass over unknown fields at any depth. Here the limit on nesting holds for all of a body
//! but `managedFields`.

use std::fmt;

use crdgate_core::engine::{FieldValidation, Operation, Review};
use crdgate_core::json::{Map, Nested, Skip, Text, Value};
use crdgate_core::schema::Gvk;
use crdgate_core::text;
use jiff::Timestamp;
use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, Visitor};

const API_VERSIONS: [&str; 2] = ["admission.k8s.io/v1", "admission.k8s.io/v1beta1"];

/// What the answer must repeat.
#[derive(Debug)]
pub struct Echo {
    pub api_version: &'static str,
    pub uid: Text,
}

/// The error says why the body is no AdmissionReview. It can quote the body.
pub fn parse(body: &[u8], now: Timestamp) -> Result<(Echo, Review), String> {
    // One check of the whole body is quicker than serde's check of each string.
    let json = std::str::from_utf8(body).map_err(|_| "it is not UTF-8")?;
    let mut parser = serde_json::Deserializer::from_str(json.trim_start_matches('\u{feff}'));
    parser.disable_recursion_limit();
    let mut envelope = Envelope::default();
    Fill(&mut envelope).deserialize(&mut parser).and_then(|_| parser.end()).map_err(|error| error.to_string())?;
    envelope.finish(now)
}

/// A JSON object that is read field by field.
trait Fields {
    /// What the object is called in an error.
    const NAME: &'static str;

    /// Takes the value that follows `key` from `map`.
    fn read<'de, A: MapAccess<'de>>(&mut self, key: Text, map: &mut A) -> Result<(), A::Error>;
}

/// Reads an object, or null, into [`Fields`], and tells whether it was an object.
struct Fill<'a, F>(&'a mut F);

impl<'de, F: Fields> DeserializeSeed<'de> for Fill<'_, F> {
    type Value = bool;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<bool, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de, F: Fields> Visitor<'de> for Fill<'_, F> {
    type Value = bool;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} as a JSON object", F::NAME)
    }

    fn visit_unit<E: Error>(self) -> Result<bool, E> {
        Ok(false)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<bool, A::Error> {
        while let Some(key) = map.next_key()? {
            self.0.read(key, &mut map)?;
        }
        Ok(true)
    }
}

/// A string, or null for an empty one.
fn string<'de, A: MapAccess<'de>>(map: &mut A) -> Result<Text, A::Error> {
    map.next_value::<Option<Text>>().map(Option::unwrap_or_default)
}

#[derive(Default)]
struct Envelope {
    api_version: Text,
    kind: Text,
    has_request: bool,
    request: Request,
}

impl Fields for Envelope {
    const NAME: &'static str = "an AdmissionReview";

    fn read<'de, A: MapAccess<'de>>(&mut self, key: Text, map: &mut A) -> Result<(), A::Error> {
        match key.as_str() {
            "apiVersion" => self.api_version = string(map)?,
            "kind" => self.kind = string(map)?,
            "request" => self.has_request = map.next_value_seed(Fill(&mut self.request))?,
            _ => map.next_value_seed(Skip(1))?,
        }
        Ok(())
    }
}

impl Envelope {
    fn finish(self, now: Timestamp) -> Result<(Echo, Review), String> {
        if self.kind != "AdmissionReview" {
            return Err(format!("its kind is {}", text::quote(&self.kind)));
        }
        let api_version = API_VERSIONS.into_iter().find(|version| *version == self.api_version).ok_or_else(|| {
            format!("its apiVersion is {}, not \"{}\"", text::quote(&self.api_version), API_VERSIONS[0])
        })?;
        let request = self.request;
        let operation = Operation::parse(&request.operation);
        let needs = |operations: &[Operation]| operation.is_some_and(|operation| operations.contains(&operation));
        let missing = [
            ("request", !self.has_request),
            ("request.uid", request.uid.is_empty()),
            ("request.kind", request.kind.kind.is_empty()),
            ("request.object", request.object.is_none() && needs(&[Operation::Create, Operation::Update])),
            ("request.oldObject", request.old_object.is_none() && needs(&[Operation::Update])),
        ];
        if let Some((field, _)) = missing.iter().find(|(_, is_missing)| *is_missing) {
            return Err(format!("it has no {field}"));
        }
        let operation = operation.ok_or_else(|| {
            format!("request.operation is {}, not CREATE, UPDATE, DELETE or CONNECT", text::quote(&request.operation))
        })?;
        let review = Review {
            kind: request.kind,
            operation,
            sub_resource: request.sub_resource,
            namespace: request.namespace,
            dry_run: request.dry_run,
            user_info: request.user_info,
            field_validation: request.field_validation,
            object: request.object.filter(|_| operation != Operation::Delete),
            old_object: request.old_object.filter(|_| operation != Operation::Create),
            now,
        };
        Ok((Echo { api_version, uid: request.uid }, review))
    }
}

#[derive(Default)]
struct Request {
    uid: Text,
    kind: Gvk,
    operation: Text,
    sub_resource: Text,
    namespace: Text,
    dry_run: bool,
    user_info: Value,
    field_validation: FieldValidation,
    object: Option<Value>,
    old_object: Option<Value>,
}

impl Fields for Request {
    const NAME: &'static str = "the request";

    fn read<'de, A: MapAccess<'de>>(&mut self, key: Text, map: &mut A) -> Result<(), A::Error> {
        match key.as_str() {
            "uid" => self.uid = string(map)?,
            "kind" => drop(map.next_value_seed(Fill(&mut self.kind))?),
            "operation" => self.operation = string(map)?,
            "subResource" => self.sub_resource = string(map)?,
            "namespace" => self.namespace = string(map)?,
            "dryRun" => self.dry_run = map.next_value::<Option<bool>>()?.unwrap_or_default(),
            "userInfo" => self.user_info = map.next_value_seed(Nested(2))?,
            "options" => drop(map.next_value_seed(Fill(&mut self.field_validation))?),
            "object" => self.object = Object::next(map)?,
            "oldObject" => self.old_object = Object::next(map)?,
            _ => map.next_value_seed(Skip(2))?,
        }
        Ok(())
    }
}

impl Fields for Gvk {
    const NAME: &'static str = "request.kind";

    fn read<'de, A: MapAccess<'de>>(&mut self, key: Text, map: &mut A) -> Result<(), A::Error> {
        match key.as_str() {
            "group" => self.group = string(map)?,
            "version" => self.version = string(map)?,
            "kind" => self.kind = string(map)?,
            _ => map.next_value_seed(Skip(3))?,
        }
        Ok(())
    }
}

impl Fields for FieldValidation {
    const NAME: &'static str = "request.options";

    fn read<'de, A: MapAccess<'de>>(&mut self, key: Text, map: &mut A) -> Result<(), A::Error> {
        if key != "fieldValidation" {
            return map.next_value_seed(Skip(3));
        }
        *self = match string(map)?.as_str() {
            "Strict" => FieldValidation::Strict,
            "Ignore" => FieldValidation::Ignore,
            _ => FieldValidation::Warn,
        };
        Ok(())
    }
}

/// The object under review, without its `managedFields`, which are often half of it.
struct Object(Map);

impl Object {
    fn next<'de, A: MapAccess<'de>>(map: &mut A) -> Result<Option<Value>, A::Error> {
        let mut object = Object(Map::default());
        Ok(map.next_value_seed(Fill(&mut object))?.then_some(Value::Map(object.0)))
    }
}

impl Fields for Object {
    const NAME: &'static str = "the object under review";

    fn read<'de, A: MapAccess<'de>>(&mut self, key: Text, map: &mut A) -> Result<(), A::Error> {
        let value = if key == "metadata" {
            let mut metadata = Metadata(Map::default());
            if map.next_value_seed(Fill(&mut metadata))? { Value::Map(metadata.0) } else { Value::Null }
        } else {
            map.next_value_seed(Nested(3))?
        };
        self.0.insert(key, value);
        Ok(())
    }
}

struct Metadata(Map);

impl Fields for Metadata {
    const NAME: &'static str = "metadata";

    fn read<'de, A: MapAccess<'de>>(&mut self, key: Text, map: &mut A) -> Result<(), A::Error> {
        if key == "managedFields" {
            // Whoever may patch an object can store these at any depth. Passing over them does not recurse.
            return map.next_value().map(|IgnoredAny| ());
        }
        self.0.insert(key, map.next_value_seed(Nested(4))?);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crdgate_core::json::MAX_DEPTH;

    fn update() -> serde_json::Value {
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
            "uid": "u", "kind": {"group": "g", "version": "v1", "kind": "K"}, "operation": "UPDATE",
            "subResource": "status", "namespace": "ns", "dryRun": true, "userInfo": {"username": "dev"},
            "options": {"fieldValidation": "Ignore"}, "oldObject": {},
            "object": {"metadata": {"managedFields": [{}], "name": "a"}, "spec": {"managedFields": 1}}}})
    }

    fn parse_with(parent: &str, key: &str, value: serde_json::Value) -> Result<(Echo, Review), String> {
        let mut review = update();
        review.pointer_mut(parent).unwrap()[key] = value;
        parse(review.to_string().as_bytes(), Timestamp::UNIX_EPOCH)
    }

    #[test]
    fn everything_but_the_managed_fields_reaches_the_engine() {
        let (echo, review) = parse(format!("\u{feff}{:#}\r\n", update()).as_bytes(), Timestamp::UNIX_EPOCH).unwrap();
        assert_eq!((echo.api_version, echo.uid.as_str()), ("admission.k8s.io/v1", "u"));
        assert_eq!((review.kind.to_string().as_str(), review.operation), ("g/v1 K", Operation::Update));
        assert_eq!((review.sub_resource.as_str(), review.namespace(), review.dry_run), ("status", "ns", true));
        assert_eq!((review.user_info["username"].text(), review.field_validation), ("dev", FieldValidation::Ignore));
        assert_eq!(review.object.unwrap().to_string(), r#"{"metadata":{"name":"a"},"spec":{"managedFields":1}}"#);
    }

    #[test]
    fn null_stands_for_an_absent_field() {
        for key in ["subResource", "namespace", "dryRun", "userInfo", "options"] {
            parse_with("/request", key, json!(null)).unwrap();
        }
    }

    #[test]
    fn what_is_no_admission_review_is_told_why() {
        for (parent, key, value, why) in [
            ("", "kind", json!("Pod"), "its kind is \"Pod\""),
            ("", "apiVersion", json!("v1"), "its apiVersion is \"v1\""),
            ("", "request", json!(null), "it has no request"),
            ("", "request", json!([]), "expected the request as a JSON object"),
            ("/request", "uid", json!(""), "it has no request.uid"),
            ("/request", "kind", json!({}), "it has no request.kind"),
            ("/request", "operation", json!("PATCH"), "request.operation is \"PATCH\""),
            ("/request", "object", json!(null), "it has no request.object"),
            ("/request", "oldObject", json!(null), "it has no request.oldObject"),
            ("/request", "object", json!(7), "expected the object under review as a JSON object"),
        ] {
            let error = parse_with(parent, key, value).unwrap_err();
            assert!(error.contains(why), "{error}");
        }
    }

    #[test]
    fn managed_fields_may_nest_to_any_depth() {
        let deep = format!("[{}0{}]", r#"{"f:a":"#.repeat(100_000), "}".repeat(100_000));
        let body = update().to_string().replace("[{}]", &deep);
        assert!(body.contains(&deep));
        parse(body.as_bytes(), Timestamp::UNIX_EPOCH).unwrap();
    }

    #[test]
    fn nesting_is_limited_in_what_is_kept_and_in_what_is_passed_over() {
        let nested = |depth| (0..depth).fold(json!(0), |inner, _| json!([inner]));
        for (parent, key) in [
            ("", "extra"),
            ("/request", "extra"),
            ("/request", "userInfo"),
            ("/request/kind", "extra"),
            ("/request/options", "extra"),
            ("/request/object", "spec"),
            ("/request/object/metadata", "labels"),
        ] {
            let room = MAX_DEPTH - parent.split('/').count();
            parse_with(parent, key, nested(room)).unwrap();
            assert!(parse_with(parent, key, nested(room + 1)).unwrap_err().contains("nests deeper than 128"));
        }
    }
}
