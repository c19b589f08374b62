//! One GitHub server, through octocrab.
//!
//! Responses are taken raw. octocrab's typed ones drop the headers that tell of rate limits, read a body of any size, discard
//! GraphQL's partial data, and fail a whole page over one odd issue.

use http_body_util::{BodyExt, LengthLimitError, Limited};
use octocrab::Octocrab;
use reqwest::StatusCode;
use reqwest::header::{ACCEPT, HeaderMap, USER_AGENT};
use serde_json::Value;
use url::Url;

use crate::error::{Error, Result};
use crate::http::{self, Failure, Network};

const MAX_RESPONSE_MIB: usize = 128;

pub(crate) struct Api(Octocrab);

/// A response, as it came.
pub(crate) struct Response {
    pub(crate) status: StatusCode,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Vec<u8>,
}

impl Api {
    /// Must be called within the runtime. The reqwest client underneath brings the proxy and the time-outs.
    pub(crate) fn new(base: &Url, token: Option<&str>, network: Network) -> Result<Self> {
        let unusable = |error| Error::Argument(format!("cannot use {base}: {}", http::causes(&error)));
        let mut builder = Octocrab::builder()
            .base_uri(base.as_str().trim_end_matches('/'))
            .map_err(unusable)?
            .add_header(ACCEPT, "application/vnd.github+json".to_owned())
            .add_header(USER_AGENT, http::USER_AGENT.to_owned());
        if let Some(token) = token {
            builder = builder.personal_token(token);
        }
        builder.build_with_reqwest(network.client_for_token(base)?).map(Self).map_err(unusable)
    }

    /// A GET of `route`, which starts with a slash, or a POST of `json` to it.
    pub(crate) async fn send(&self, route: &str, json: Option<&Value>) -> std::result::Result<Response, Failure> {
        let sent = if json.is_some() { self.0._post(route, json).await } else { self.0._get(route).await };
        let (head, body) = sent.map_err(|error| Failure::transport(&error))?.into_parts();
        match Limited::new(body, MAX_RESPONSE_MIB << 20).collect().await {
            Ok(body) => Ok(Response { status: head.status, headers: head.headers, body: body.to_bytes().into() }),
            Err(error) if error.is::<LengthLimitError>() => {
                Err(Failure::passing(format!("the response is over the limit of {MAX_RESPONSE_MIB} MiB")))
            }
            Err(error) => Err(Failure::transport(&*error)),
        }
    }
}
