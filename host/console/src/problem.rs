//! Errors as `application/problem+json`.

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use insula_core::{Error, ErrorKind};
use insula_runtime::MountError;
use insula_sandbox::Grant;
use serde::Serialize;
use utoipa::ToSchema;

#[derive(Debug, Serialize, ToSchema)]
pub struct Problem {
    title: &'static str,
    status: u16,
    /// What went wrong, and what to do about it.
    detail: String,
    /// When a mount needs approval: what is to be approved.
    #[serde(skip_serializing_if = "Option::is_none")]
    grants: Option<Vec<Grant>>,
    /// With `grants`: the file that asks for them.
    #[serde(skip_serializing_if = "Option::is_none")]
    digest: Option<String>,
}

pub type Answer<T> = Result<T, Problem>;

impl Problem {
    pub fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        let title = status.canonical_reason().unwrap_or("Error");
        Self { title, status: status.as_u16(), detail: detail.into(), grants: None, digest: None }
    }

    fn needs_approval(grants: Vec<Grant>, digest: String) -> Self {
        let detail = "the plugin asks for grants; look at them, and mount it again with \"approve\": true";
        Self { grants: Some(grants), digest: Some(digest), ..Self::new(StatusCode::CONFLICT, detail) }
    }
}

impl From<MountError> for Problem {
    fn from(why: MountError) -> Self {
        match why {
            MountError::NeedsApproval { grants, digest } => Self::needs_approval(grants, digest),
            MountError::Refused(why) => why.into(),
        }
    }
}

impl From<Error> for Problem {
    fn from(why: Error) -> Self {
        let status = match why.kind {
            ErrorKind::Denied => StatusCode::FORBIDDEN,
            ErrorKind::Invalid => StatusCode::BAD_REQUEST,
            ErrorKind::NotFound => StatusCode::NOT_FOUND,
            ErrorKind::Conflict => StatusCode::CONFLICT,
            ErrorKind::Limit => StatusCode::PAYLOAD_TOO_LARGE,
            ErrorKind::Unavailable | ErrorKind::Cancelled => StatusCode::SERVICE_UNAVAILABLE,
            ErrorKind::TimedOut => StatusCode::GATEWAY_TIMEOUT,
            ErrorKind::Crashed => StatusCode::BAD_GATEWAY,
            ErrorKind::Failed => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, why.message)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let challenge = (status == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        (status, challenge, [(header::CONTENT_TYPE, "application/problem+json")], axum::Json(self)).into_response()
    }
}
