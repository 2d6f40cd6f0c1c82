//! The paths that the server answers.

use std::sync::Arc;

use axum::extract::{self, Request};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Router};

use super::webhook::{Caller, Webhook};
use crate::replica::{Route, State};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub fn reviews(webhook: Webhook) -> Router {
    Router::new().route("/mutate", post(mutate)).route("/validate", post(validate)).with_state(Arc::new(webhook))
}

/// The routes that need no client certificate.
pub fn monitoring(state: Arc<State>) -> Router {
    Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(readiness))
        .route("/metrics", get(metrics))
        .with_state(state)
}

async fn mutate(webhook: extract::State<Arc<Webhook>>, caller: Extension<Caller>, request: Request) -> Response {
    webhook.handle(Route::Mutate, request, &caller).await
}

async fn validate(webhook: extract::State<Arc<Webhook>>, caller: Extension<Caller>, request: Request) -> Response {
    webhook.handle(Route::Validate, request, &caller).await
}

async fn readiness(state: extract::State<Arc<State>>) -> impl IntoResponse {
    match (state.is_ready(), state.is_stopping()) {
        (true, _) => (StatusCode::OK, "ok\n"),
        (false, true) => (StatusCode::SERVICE_UNAVAILABLE, "shutting down\n"),
        (false, false) => (StatusCode::SERVICE_UNAVAILABLE, "waiting for the cluster\n"),
    }
}

async fn metrics(state: extract::State<Arc<State>>) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, OPEN_METRICS)], state.metrics.text())
}
