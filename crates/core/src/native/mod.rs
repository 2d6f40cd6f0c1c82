//! Kubernetes' own kinds, such as Deployment and Service.

mod release;

pub use release::{Release, Releases};
