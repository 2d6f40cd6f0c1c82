//! The HTTP errors that a review can get instead of a verdict.
//!
//! The API server counts each as a failed call.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use crdgate_core::text;
use serde_json::json;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// Holds the cause, which can quote the body and so stays out of the log.
    #[error("the body is not an AdmissionReview")]
    Malformed(String),
    #[error("the body broke off")]
    Truncated,
    #[error("a client certificate from the CA in --client-ca is required")]
    Uncertified,
    #[error("the body took too long to arrive")]
    TooSlow,
    #[error("the body is larger than 8 MiB")]
    TooLarge,
    #[error("the Content-Type must be application/json")]
    NotJson,
    #[error("too many large reviews are in flight: try again")]
    NoRoom,
    #[error("the review failed: this is a bug in crdgate")]
    Failed,
    #[error("too many costly reviews are waiting: try again")]
    Overloaded,
    #[error(transparent)]
    Unavailable(#[from] crate::replica::checks::Unavailable),
}

impl Refusal {
    pub fn status(&self) -> StatusCode {
        match self {
            Refusal::Malformed(_) | Refusal::Truncated => StatusCode::BAD_REQUEST,
            Refusal::Uncertified => StatusCode::FORBIDDEN,
            Refusal::TooSlow => StatusCode::REQUEST_TIMEOUT,
            Refusal::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Refusal::NotJson => StatusCode::UNSUPPORTED_MEDIA_TYPE,
            Refusal::NoRoom => StatusCode::TOO_MANY_REQUESTS,
            Refusal::Failed => StatusCode::INTERNAL_SERVER_ERROR,
            Refusal::Overloaded | Refusal::Unavailable(_) => StatusCode::SERVICE_UNAVAILABLE,
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let line = match &self {
            Refusal::Malformed(cause) => format!("{self}: {}\n", text::printable(&text::clip(cause, 512))),
            // Of a 503, the API server shows its client only a message that comes as a Status.
            Refusal::Unavailable(why) => {
                let status =
                    json!({"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": 503, "message": why.0});
                return (self.status(), [(header::CONTENT_TYPE, "application/json")], status.to_string())
                    .into_response();
            }
            _ => format!("{self}\n"),
        };
        let mut response = (self.status(), line).into_response();
        let headers = response.headers_mut();
        // The API server's client tries again only when it is told to.
        if matches!(self, Refusal::NoRoom | Refusal::Overloaded) {
            headers.insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
        }
        // The rest of the body was not read, so the connection cannot carry another request.
        if matches!(self, Refusal::Uncertified | Refusal::TooSlow | Refusal::TooLarge | Refusal::NoRoom) {
            headers.insert(header::CONNECTION, HeaderValue::from_static("close"));
        }
        response
    }
}
