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
    /// An issue that cannot be served, and how that shows.
    poison: Option<(u64, Poison)>,
    /// What the schema lacks.
    missing_fields: Vec<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Poison {
    /// A 502 for any query that wants its text.
    Timeout,
    /// A 502 for any query that wants anything of it.
    Nameless,
    /// A 502 for any query that wants its comments.
    Thread,
    /// A null in its place, and an error.
    Null,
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
        let issue = fixtures::with(
            json!({ "id": format!("node {}", issue["url"]), "updatedAt": "2024-01-01T00:00:00Z", "author": { "login": "ann" } }),
            issue,
        );
        let issues = &mut self.state.lock().unwrap().issues;
        issues.retain(|other| other["url"] != issue["url"]);
        issues.push(issue);
        issues.sort_by_key(|issue| issue["number"].as_u64());
    }

    pub fn delete(&self, number: u64) {
        self.state.lock().unwrap().issues.retain(|issue| issue["number"] != number);
    }

    pub fn script(&self, replies: impl IntoIterator<Item = Option<Reply>>) {
        self.state.lock().unwrap().script = replies.into_iter().collect();
    }

    pub fn poison(&self, poison: Option<(u64, Poison)>) {
        self.state.lock().unwrap().poison = poison;
    }

    pub fn lack(&self, fields: &[&'static str]) {
        self.state.lock().unwrap().missing_fields = fields.to_vec();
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
        let request = request.json();
        let (query, variables) = (request["query"].as_str().unwrap(), &request["variables"]);
        let missing = self.missing_fields.iter().filter(|field| query.contains(*field));
        let errors: Vec<Value> = missing
            .map(|field| json!({ "message": format!("Field '{field}' doesn't exist on type 'Issue'") }))
            .collect();
        if !errors.is_empty() {
            return Reply::ok(json!({ "errors": errors }).to_string());
        }
        let repository = format!("/{}/{}/", variables["owner"].as_str().unwrap(), variables["name"].as_str().unwrap());
        let mut issues: Vec<&Value> =
            self.issues.iter().filter(|issue| issue["url"].as_str().unwrap().contains(&repository)).collect();
        if variables["direction"] == "DESC" {
            issues.reverse();
        }
        let not_found = |data: Value| {
            Reply::ok(
                json!({ "data": data, "errors": [{ "type": "NOT_FOUND", "message": "Could not resolve" }] })
                    .to_string(),
            )
        };
        if issues.is_empty() {
            return not_found(json!({ "repository": null }));
        }
        let size = variables["n"].as_u64().unwrap() as usize;
        let has_label = |issue: &Value, name: &Value| {
            issue["labels"].as_array().unwrap().iter().any(|label| label["name"] == *name)
        };
        let as_node = |issue: &Value| {
            let comments = page(issue["comments"].as_array().unwrap(), &Value::Null, 30);
            let mut node =
                fixtures::with(issue.clone(), json!({ "labels": { "nodes": issue["labels"] }, "comments": comments }));
            node.as_object_mut().unwrap().retain(|field, _| query.contains(field.as_str()));
            node
        };
        let mut repository = match issues.iter().find(|issue| issue["number"] == variables["number"]) {
            Some(issue) if query.contains("title") => json!({ "issue": as_node(issue) }),
            Some(issue) => {
                json!({ "issue": { "comments": page(issue["comments"].as_array().unwrap(), &variables["after"], size) } })
            }
            None if variables["ids"].is_array() => {
                let with_id = |id: &Value| issues.iter().find(|issue| issue["id"] == *id).map(|issue| as_node(issue));
                json!({ "nodes": variables["ids"].as_array().unwrap().iter().map(with_id).collect::<Vec<_>>() })
            }
            None if variables["number"].is_number() => return not_found(json!({ "repository": { "issue": null } })),
            None if variables["label"].is_string() => {
                json!({ "label": issues.iter().any(|issue| has_label(issue, &variables["label"])).then(|| json!({ "name": variables["label"] })) })
            }
            None => {
                let is_wanted = |issue: &&Value| {
                    let labels = variables["labels"].as_array();
                    labels.is_none_or(|names| names.iter().any(|name| has_label(issue, name)))
                        && issue["updatedAt"].as_str() >= variables["since"].as_str()
                };
                json!({ "issues": page(&issues.into_iter().filter(is_wanted).map(as_node).collect::<Vec<_>>(), &variables["after"], size) })
            }
        };
        if let Some(page) = repository.get_mut("issues").filter(|_| !query.contains("nodes")) {
            page["nodes"].take();
        }
        let mut errors = Value::Null;
        let is_poisoned = |poison| match poison {
            Poison::Nameless => true,
            Poison::Thread => query.contains("timelineItems"),
            Poison::Timeout | Poison::Null => query.contains("title"),
        };
        if repository["nodes"].as_array().is_some_and(|nodes| nodes.contains(&Value::Null)) {
            errors = json!([{ "type": "NOT_FOUND", "message": "Could not resolve to a node" }]);
        }
        if let Some((number, poison)) = self.poison.filter(|&(_, poison)| is_poisoned(poison)) {
            let nodes: Vec<&mut Value> = match repository.as_object_mut().unwrap().iter_mut().next().unwrap() {
                (key, page) if key == "issues" => page["nodes"].as_array_mut().into_iter().flatten().collect(),
                (_, Value::Array(nodes)) => nodes.iter_mut().collect(),
                (_, single) => vec![single],
            };
            match (nodes.into_iter().find(|node| node["number"] == number), poison) {
                (Some(node), Poison::Null) => {
                    (*node, errors) = (Value::Null, json!([{ "message": "Something went wrong" }]))
                }
                (Some(_), _) => return Reply::new(502, &[], "<html>"),
                (None, _) => {}
            }
        }
        let data = if variables["ids"].is_array() { repository } else { json!({ "repository": repository }) };
        let data = fixtures::with(data, json!({ "rateLimit": { "remaining": 4000 } }));
        Reply::ok(json!({ "data": data, "errors": errors }).to_string())
    }
}

pub fn page(items: &[Value], after: &Value, size: usize) -> Value {
    let start = after.as_str().map_or(0, |cursor| cursor.parse().unwrap());
    let end = items.len().min(start + size);
    json!({ "totalCount": items.len(), "pageInfo": { "hasNextPage": end < items.len(), "endCursor": end.to_string() }, "nodes": items[start..end] })
}
