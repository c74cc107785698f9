//! Refuses a query parameter or a body that a route does not declare. Ignoring a misspelt filter would give a wrong
//! answer or delete too much, and a name that is ignored today could never be given a meaning.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{FromRequest, FromRequestParts, MatchedPath, Request, State};
use axum::http::{Method, StatusCode};
use axum::middleware::{self, Next};
use axum::response::Response;
use axum::{Router, body};
use utoipa::openapi::RefOr;
use utoipa::openapi::path::{Operation, Parameter, ParameterIn};

use crate::app::{App, Routes};
use crate::extract::{Query, Text};
use crate::problem::{Answer, Problem};

struct Inputs {
    query: Vec<String>,
    has_body: bool,
}

/// By method and path.
type Declared = HashMap<(Method, String), Inputs>;

impl Inputs {
    fn of(operation: Operation) -> Self {
        let query = operation.parameters.into_iter().flatten().filter_map(|parameter| match parameter {
            RefOr::T(Parameter { parameter_in: ParameterIn::Query, name, .. }) => Some(name),
            _ => None,
        });
        Self { query: query.collect(), has_body: operation.request_body.is_some() }
    }
}

pub fn strict(prefix: &str, routes: Routes) -> Router<App> {
    let (router, document) = routes.split_for_parts();
    let mut declared = Declared::new();
    for (path, item) in document.paths.paths {
        let operations = [
            (Method::GET, item.get),
            (Method::PUT, item.put),
            (Method::POST, item.post),
            (Method::DELETE, item.delete),
        ];
        for (method, operation) in operations {
            declared.extend(operation.map(|operation| ((method, format!("{prefix}{path}")), Inputs::of(operation))));
        }
    }
    router.route_layer(middleware::from_fn_with_state(Arc::new(declared), check))
}

async fn check(State(all): State<Arc<Declared>>, path: MatchedPath, request: Request, next: Next) -> Answer<Response> {
    let Some(inputs) = all.get(&(request.method().clone(), path.as_str().into())) else {
        return Ok(next.run(request).await);
    };
    let refuse = |detail: String| Err(Problem::new(StatusCode::BAD_REQUEST, detail));
    let (mut parts, mut body) = request.into_parts();
    let Query(given) = Query::<Vec<(String, String)>>::from_request_parts(&mut parts, &()).await?;
    if let Some((name, _)) = given.iter().find(|(name, _)| !inputs.query.contains(name)) {
        let known = if inputs.query.is_empty() { "none".into() } else { inputs.query.join(", ") };
        return refuse(format!("the parameter {name:?} is not known; this route takes {known}"));
    }
    if !inputs.has_body {
        let Text(text) = Text::from_request(Request::from_parts(parts.clone(), body), &()).await?;
        if !text.trim().is_empty() && text.split_whitespace().collect::<String>() != "{}" {
            return refuse("this route takes no body".into());
        }
        body = body::Body::empty();
    }
    Ok(next.run(Request::from_parts(parts, body)).await)
}
