//! The CRD under test, and its objects in the API server.

use serde_json::{Value, json};

use crate::common::Server;
use crate::harness::{Cluster, eventually, without_schema};

const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

pub struct Subject {
    /// With its storage version alone.
    crd: Value,
    is_built_in: bool,
}

impl Subject {
    pub fn built_in(crd: Value) -> Self {
        Self { is_built_in: true, ..Self::given(crd) }
    }

    pub fn given(mut crd: Value) -> Self {
        crd["spec"]["versions"].as_array_mut().unwrap().retain(|version| version["storage"] == true);
        crd["spec"]["versions"][0]["deprecated"] = false.into();
        crd["spec"]["versions"][0]["deprecationWarning"] = Value::Null;
        crd["spec"]["conversion"] = json!({"strategy": "None"});
        Self { crd, is_built_in: false }
    }

    pub fn name(&self) -> &str {
        self.text("/metadata/name")
    }

    pub fn schema(&self) -> &Value {
        &self.crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    }

    pub fn has_status(&self) -> bool {
        self.crd["spec"]["versions"][0]["subresources"]["status"].is_object()
    }

    /// The path of its objects.
    pub fn collection(&self) -> String {
        let namespace = if self.is_namespaced() { "namespaces/default/" } else { "" };
        format!("/apis/{}/{namespace}{}", self.api_version(), self.text("/spec/names/plural"))
    }

    pub fn name_object(&self, object: &mut Value, name: &str) {
        object["apiVersion"] = self.api_version().into();
        object["kind"] = self.text("/spec/names/kind").into();
        object["metadata"] = json!({"name": name});
        if self.is_namespaced() {
            object["metadata"]["namespace"] = "default".into();
        }
    }

    pub fn install(&self, cluster: &Cluster) -> Result<(), String> {
        cluster.request("POST", CRDS, Some(&self.crd)).success().map(drop).map_err(|refusal| refusal.messages)
    }

    pub fn serve(&self) -> Server {
        if self.is_built_in {
            return Server::start(&["--no-guardrails"]);
        }
        Server::with_files(&[("crd.json", &self.crd.to_string())], &["--no-guardrails", "--schema", "crd.json"])
    }

    /// Stores objects as if from before the schema was tightened, and gives them as they read afterwards.
    pub fn store_unchecked(&self, cluster: &Cluster, objects: impl Iterator<Item = Value>) -> Vec<Value> {
        let mut loose = without_schema(self.crd.clone());
        loose["spec"]["versions"][0]["subresources"] = json!({});
        loose["spec"]["versions"][0]["selectableFields"] = json!([]);
        loose["spec"]["versions"][0]["deprecated"] = true.into();
        self.switch_to(cluster, &loose);
        let paths: Vec<_> = (0..).zip(objects).map(|(number, object)| self.store(cluster, number, object)).collect();
        self.switch_to(cluster, &self.crd);
        // An embedded resource whose kind is no string, for one, makes its object unreadable.
        paths.iter().filter_map(|path| Some(cluster.request("GET", path, None).success().ok()?.json())).collect()
    }

    /// Waits until this version of the CRD is in force, which its deprecation warning, or the lack of one, shows.
    pub fn await_in_force(&self, cluster: &Cluster, is_deprecated: bool) {
        eventually("the CRD is in force", || {
            let outcome = cluster.request("GET", &format!("{}/absent", self.collection()), None);
            let is_served = outcome.messages.contains("\"absent\" not found");
            if is_served && outcome.messages.contains("deprecated") == is_deprecated { Ok(()) } else { Err(outcome) }
        });
    }

    fn store(&self, cluster: &Cluster, number: usize, mut object: Value) -> String {
        let name = format!("stored-{number}");
        self.name_object(&mut object, &name);
        cluster.request("POST", &self.collection(), Some(&object)).ok();
        format!("{}/{name}", self.collection())
    }

    fn switch_to(&self, cluster: &Cluster, crd: &Value) {
        let versions = &crd["spec"]["versions"];
        cluster
            .request("PATCH", &format!("{CRDS}/{}", self.name()), Some(&json!({"spec": {"versions": versions}})))
            .ok();
        self.await_in_force(cluster, versions[0]["deprecated"] == true);
    }

    fn api_version(&self) -> String {
        format!("{}/{}", self.text("/spec/group"), self.text("/spec/versions/0/name"))
    }

    fn is_namespaced(&self) -> bool {
        self.text("/spec/scope") == "Namespaced"
    }

    fn text(&self, pointer: &str) -> &str {
        self.crd.pointer(pointer).and_then(Value::as_str).unwrap()
    }
}
