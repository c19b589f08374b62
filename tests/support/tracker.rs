//! A loopback stand-in for GitHub's GraphQL API, with faults to order.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::http::{Message, Reply, Server};
use super::{TOKEN, fixtures};

pub struct Tracker {
    pub server: Server,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    issues: Vec<Value>,
    /// The next replies; `None` is a proper answer.
    script: VecDeque<Option<Reply>>,
}

impl Tracker {
    pub fn start(issues: Vec<Value>) -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let shared = state.clone();
        let tracker = Self { server: Server::start(move |request| shared.lock().unwrap().answer(request)), state };
        issues.into_iter().for_each(|issue| tracker.put(issue));
        tracker
    }

    /// Adds an issue, or replaces the one of its URL.
    pub fn put(&self, issue: Value) {
        let issue = fixtures::with(json!({ "updatedAt": "2024-01-01T00:00:00Z", "author": { "login": "ann" } }), issue);
        let issues = &mut self.state.lock().unwrap().issues;
        issues.retain(|other| other["url"] != issue["url"]);
        issues.push(issue);
        issues.sort_by_key(|issue| issue["number"].as_u64());
    }

    pub fn script(&self, replies: impl IntoIterator<Item = Option<Reply>>) {
        self.state.lock().unwrap().script = replies.into_iter().collect();
    }

    /// The arguments that import llvm/llvm-project from here.
    pub fn import<'a>(&'a self, more: &[&'a str]) -> Vec<&'a str> {
        [&["import", "github", "llvm/llvm-project", "--api-url", &self.server.url], more].concat()
    }
}

impl State {
    fn answer(&mut self, request: &Message) -> Reply {
        if request.header("authorization") != format!("Bearer {TOKEN}") {
            return Reply::new(401, &[], r#"{"message":"Bad credentials"}"#);
        }
        if let Some(Some(reply)) = self.script.pop_front() {
            return reply;
        }
        let variables = &request.json()["variables"];
        let repository = format!("/{}/{}/", variables["owner"].as_str().unwrap(), variables["name"].as_str().unwrap());
        let issues: Vec<&Value> =
            self.issues.iter().filter(|issue| issue["url"].as_str().unwrap().contains(&repository)).collect();
        if issues.is_empty() {
            return Reply::ok(json!({ "data": { "repository": null }, "errors": [{ "type": "NOT_FOUND", "message": "Could not resolve" }] }).to_string());
        }
        let size = variables["n"].as_u64().unwrap() as usize;
        let repository = match issues.iter().find(|issue| issue["number"] == variables["number"]) {
            Some(issue) => {
                json!({ "issue": { "comments": page(issue["comments"].as_array().unwrap(), &variables["after"], size) } })
            }
            None => {
                let has_label = |issue: &Value| {
                    variables["labels"].as_array().is_none_or(|wanted| {
                        issue["labels"].as_array().unwrap().iter().any(|label| wanted.contains(&label["name"]))
                    })
                };
                let wanted = issues
                    .into_iter()
                    .filter(|issue| has_label(issue) && issue["updatedAt"].as_str() >= variables["since"].as_str());
                let connections = |issue: &Value| json!({ "labels": { "nodes": issue["labels"] }, "comments": page(issue["comments"].as_array().unwrap(), &Value::Null, 30) });
                json!({ "issues": page(&wanted.map(|issue| fixtures::with(issue.clone(), connections(issue))).collect::<Vec<_>>(), &variables["after"], size) })
            }
        };
        Reply::ok(json!({ "data": { "rateLimit": { "remaining": 4000 }, "repository": repository } }).to_string())
    }
}

pub fn page(items: &[Value], after: &Value, size: usize) -> Value {
    let start = after.as_str().map_or(0, |cursor| cursor.parse().unwrap());
    let end = items.len().min(start + size);
    json!({ "totalCount": items.len(), "pageInfo": { "hasNextPage": end < items.len(), "endCursor": end.to_string() }, "nodes": items[start..end] })
}
