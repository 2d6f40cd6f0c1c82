//! `crdgate serve` without `--cluster`, registered by URL.

use std::net::Ipv4Addr;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::process::{Process, free_addresses};
use super::{Cluster, crdgate, eventually, https_client};

impl Cluster {
    /// Starts a server with these flags, and sends it every write to the API groups until the result is dropped.
    #[must_use]
    pub fn serve(&self, groups: &[&str], flags: &[&str]) -> Process {
        let [address] = free_addresses(Ipv4Addr::LOCALHOST);
        let mut command = crdgate();
        command.args(["serve", "--listen", &address.to_string(), "--cert-dir"]).arg(self.path("certs")).args(flags);
        let mut server = Process::start(&mut command, &self.path("crdgate.log"));
        let ca = eventually("the server is ready", || {
            server.assert_running();
            std::net::TcpStream::connect(address)?;
            let ca = std::fs::read(self.path("certs/ca.crt"))?;
            let status = https_client(&ca).get(format!("https://{address}/readyz")).call()?.status();
            anyhow::ensure!(status.is_success(), "{status}");
            Ok(BASE64_STANDARD.encode(ca))
        });

        for (route, kind) in [("mutate", "Mutating"), ("validate", "Validating")] {
            let entry = |route: &str, groups: &[&str], resource: &str| {
                json!({
                    "name": format!("{route}.crdgate.dev"),
                    "clientConfig": {"url": format!("https://{address}/{route}"), "caBundle": ca},
                    "rules": [{"apiGroups": groups, "apiVersions": ["*"], "resources": [resource], "operations": ["*"]}],
                    "admissionReviewVersions": ["v1"], "sideEffects": "None", "timeoutSeconds": 30,
                })
            };
            // The API server takes up a configuration a moment after storing it. This entry, which fails, shows when.
            let mut probe = entry("probe", &[""], "configmaps");
            probe["objectSelector"] = json!({"matchLabels": {"probe": route}});
            let configuration =
                json!({"metadata": {"name": "crdgate"}, "webhooks": [entry(route, groups, "*/*"), probe]});
            let path = format!("/apis/admissionregistration.k8s.io/v1/{}webhookconfigurations", kind.to_lowercase());
            self.request("POST", &path, Some(&configuration)).ok();
            let labelled = json!({"metadata": {"name": "probe", "labels": {"probe": route}}});
            eventually("the API server calls the webhook", || {
                let outcome = self.request("POST", "/api/v1/namespaces/default/configmaps?dryRun=All", Some(&labelled));
                if outcome.messages.contains("probe.crdgate.dev") { Ok(()) } else { Err(outcome) }
            });
        }
        server
    }
}
